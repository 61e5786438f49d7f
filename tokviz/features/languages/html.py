"""Cost by language on the page: a heat map and a bar chart. compare.js sorts, and shows one measure."""

from html import escape

from tokviz.features.compare import html_parts, words
from tokviz.features.compare.html_parts import Labels
from tokviz.features.compare.words import BYTES_PER_TOKEN, MEASURES, PREMIUM, TOKENS, Measure
from tokviz.features.languages.languages import SAMPLE_NOTE, Cost, Costs
from tokviz.picture.visible import visible

Spans = dict[Measure, tuple[float, float]]  # The page opens on the first.
_SERIES = 6  # The colors in results.css.
# Each premium has its own tokenizer's base, so the cheapest tokenizer need not have the lowest.
_STARRED = (TOKENS, BYTES_PER_TOKEN)
_SAMPLE = f'<span class="tv-badge tv-warn">{SAMPLE_NOTE}</span>'


def languages_html(result: Costs, labels: Labels) -> str:
    failures = [html_parts.failure(row, labels) for row in result.failed]
    if not result.by_tokenizer:
        return html_parts.stack(*failures)
    names = html_parts.names([costs[0].tokenizer for costs in result.by_tokenizer], labels)
    spans = _spans(result)
    opening = next(iter(spans))
    switches = "".join(
        f'<button type="button" data-show="{measure.key}" aria-pressed="{str(measure is opening).lower()}">'
        f"{measure.title}</button>"
        for measure in spans
    )
    return html_parts.stack(
        *failures,
        f'<div class="cmp-head"><div class="cmp-switch" role="group" aria-label="Measure">{switches}</div>'
        f"{_SAMPLE * result.model_translated}</div>",
        f'<div class="tv-card"><p class="tv-muted">{_key(result, spans)}</p>'
        f'<div class="tv-scroll">{_heat_map(result, names, spans)}</div></div>',
        f'<div class="tv-card">{_chart(result, names, spans)}</div>',
    )


def languages_tables(result: Costs) -> str:
    """Where no script runs: a heat map for each measure, of which the first is open."""
    failures = [html_parts.failure(row, {}, live=False) for row in result.failed]
    if not result.by_tokenizer:
        return html_parts.stack(*failures)
    names = html_parts.names([costs[0].tokenizer for costs in result.by_tokenizer], {})
    tables = [
        f'<details class="tv-card"{" open" * (not place)}><summary>{measure.title}</summary>'
        f'<p class="tv-muted">{_key(result, {measure: span})}</p>'
        f'<div class="tv-scroll">{_heat_map(result, names, {measure: span}, live=False)}</div></details>'
        for place, (measure, span) in enumerate(_spans(result).items())
    ]
    return html_parts.stack(*failures, f"<p>{_SAMPLE}</p>" * result.model_translated, *tables)


def _spans(result: Costs) -> Spans:
    opening = TOKENS if len(result.by_tokenizer) > 1 else PREMIUM
    return {measure: measure.span(result.by_tokenizer) for measure in dict.fromkeys([opening, *MEASURES])}


def _key(result: Costs, spans: Spans) -> str:
    ranked = len(result.by_tokenizer) > 1
    meanings = dict.fromkeys(_STARRED, "★ The fewest tokens for this language. " * ranked)
    meanings[PREMIUM] = f"Tokens over the same tokenizer's for {_name(result.by_tokenizer[0][0])}. "
    key = "".join(
        f"<span {_shown(measure, spans)}>{meaning}</span>"
        for measure, meaning in meanings.items()
        if measure in spans
    )
    return f"{key}⚠ Some of the text {words.FLAG_NOTE}."


def _heat_map(result: Costs, names: list[str], spans: Spans, live: bool = True) -> str:
    title = '<button type="button" data-sort>{}</button>' if live else "{}"
    head = "".join(f'<th scope="col">{title.format(name)}</th>' for name in ["Language", *names])
    body = "".join(
        f'<tr data-language="{index}"><th scope="row">{_name(costs[0])}</th>'
        + "".join(_cell(cost, spans, len(names) > 1) for cost in costs)
        + "</tr>"
        for index, costs in enumerate(result.by_language)
    )
    return (
        f'<table class="tv-table cmp-heat" style="--columns:{len(names)}">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    )


def _cell(cost: Cost, spans: Spans, ranked: bool) -> str:
    flag = f"⚠ {escape(words.percent(cost.lost_ratio))} lost" * cost.flagged
    star = "★" * (cost.cheapest and ranked)
    values = "".join(
        f'<div {_shown(measure, spans)} data-value="{measure.of(cost) or 0:.9g}" '
        f'style="--heat:{measure.heat(cost, span):.2f}">'
        f"<small>{flag or star * (measure in _STARRED)}</small>{escape(measure.text(cost))}</div>"
        for measure, span in spans.items()
    )
    return f"<td{' data-flagged' * cost.flagged}>{values}</td>"


def _chart(result: Costs, names: list[str], spans: Spans) -> str:
    legend = "".join(
        f'<span><i class="cmp-s{index % _SERIES}"></i>{name}</span>' for index, name in enumerate(names)
    )
    groups = "".join(
        f'<div class="cmp-group" data-language="{index}"><span>{_name(costs[0])}</span><div>'
        + "".join(_bars(cost, place, names[place], spans) for place, cost in enumerate(costs))
        + "</div></div>"
        for index, costs in enumerate(result.by_language)
    )
    sample = "<span>Model-translated sample</span>" * result.model_translated
    return f'<p class="cmp-head cmp-legend">{legend}{sample}</p><div class="cmp-chart">{groups}</div>'


def _bars(cost: Cost, place: int, name: str, spans: Spans) -> str:
    return "".join(
        f'<div {_shown(measure, spans)} title="{name}"{" data-flagged" * cost.flagged}>'
        f'<i class="cmp-s{place % _SERIES}" '
        f'style="--share:{(measure.of(cost) or 0) / (highest or 1):.3f}"></i>'
        f"{escape(measure.text(cost))}{' ⚠' * cost.flagged}</div>"
        for measure, (_, highest) in spans.items()
    )


def _shown(measure: Measure, spans: Spans) -> str:
    return f'data-measure="{measure.key}"' + " hidden" * (measure is not next(iter(spans)))


def _name(cost: Cost) -> str:
    return escape(visible(cost.name))
