"""How costs by language read: a table for each tokenizer in a terminal, and a heat map in HTML.

A language's premium is its tokens over those of the reference language, which comes first in every list.
A cost is `flagged` if any of its text became unknown or was dropped.

The page holds all four measures in one heat map and one chart. `compare.js` shows one at a time, and sorts.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from tokviz.features.compare.each_tokenizer import short_names
from tokviz.features.compare.report import (
    NOTEBOOK_TOKENIZERS,
    Record,
    failure_notice,
    only_the_first,
    records_csv,
    row_records,
)
from tokviz.features.languages.languages import Cost, Costs
from tokviz.report.blocks import (
    PAGE,
    TERMINAL,
    Block,
    Button,
    Column,
    Group,
    Inline,
    Meter,
    Notice,
    Only,
    Paragraph,
    Picture,
    Section,
    Span,
    Table,
    TableRow,
)
from tokviz.report.html import tag
from tokviz.runtime.wording import percent

_SAMPLE_NOTE = "The built-in sample is one model-translated passage, so its premiums are only a rough guide."
_FLAG_NOTE = "became unknown or was dropped, so the count is too low and is never ranked cheapest"
_NOTEBOOK_LANGUAGES = 250
_MOST_REASONS = 5
_BAR_WIDTH = 20
_BAR_COLORS = 6  # compare.css has `cmp-s0` to `cmp-s5`.


@dataclass(frozen=True)
class _Measure:
    """One of the figures that a `Cost` has."""

    title: str
    key: str  # The field of `Cost`.
    format: Callable[[float], str]
    more_is_dearer: bool = True
    starred: bool = False  # Whether the tokenizer with the fewest tokens is best by it, and so gets a ★.

    def value(self, cost: Cost) -> float:
        return getattr(cost, self.key) or 0

    def text(self, cost: Cost) -> str:
        return "–" if getattr(cost, self.key) is None else self.format(self.value(cost))


_PREMIUM = _Measure("Premium", "premium", "{:.2f}×".format)
_TOKENS = _Measure("Tokens", "tokens", "{:,}".format, starred=True)
_MEASURES = (
    _PREMIUM,
    _TOKENS,
    _Measure("Bytes per token", "bytes_per_token", "{:.2f}".format, more_is_dearer=False, starred=True),
    _Measure("Unknown ratio", "unknown_ratio", percent),
)


@dataclass(frozen=True)
class _Scale:
    """A measure with its range in one result."""

    measure: _Measure
    lowest: float  # Of those that are not flagged.
    highest: float
    hidden: bool  # Until the reader picks it.

    def share(self, cost: Cost) -> float:
        """Return the length of a bar, from 0 to 1."""
        return self.measure.value(cost) / (self.highest or 1)

    def heat(self, cost: Cost) -> float:
        """Return 0 for the cheapest, up to 1 for the dearest. Roots keep an outlier from paling the rest."""
        if getattr(cost, self.measure.key) is None or self.lowest == self.highest:
            return 0
        share = (self.measure.value(cost) ** 0.5 - self.lowest**0.5) / (self.highest**0.5 - self.lowest**0.5)
        return max(share if self.measure.more_is_dearer else 1 - share, 0)

    @property
    def attributes(self) -> dict[str, Any]:
        """What lets the page's script show and hide an element with this measure."""
        return {"data-measure": self.measure.key, "hidden": self.hidden}


def languages_report(result: Costs, by_tokens: bool = False) -> Block:
    """Return the report for a terminal or the page. `by_tokens` sorts a terminal's tables, cheapest first."""
    failures = [failure_notice(row) for row in result.failed]
    if not result.by_tokenizer:
        return failures
    tables = [_tokenizer_table(result, costs, by_tokens) for costs in result.by_tokenizer]
    notices = [failures, _notices(result)]
    return [Only(TERMINAL, [tables, notices, _table_notes(result)]), Only(PAGE, [notices, _page(result)])]


def _notices(result: Costs) -> Block:
    """Return why some languages have no premium, and how the files were read."""
    reasons = list(dict.fromkeys(result.no_premium.values()))
    shown = [Notice(reason, "warn") for reason in reasons[:_MOST_REASONS]]
    if len(reasons) > _MOST_REASONS:
        shown.append(Notice(f"The same goes for {len(reasons) - _MOST_REASONS:,} more.", "warn"))
    return [shown, [Paragraph(note, "muted") for note in result.notes]]


def languages_notebook_report(result: Costs) -> Block:
    """Return a folded heat map for each measure, since no script runs. A large result is cut short."""
    blocks = [
        only_the_first(NOTEBOOK_TOKENIZERS, len(result.by_tokenizer), "tokenizers"),
        only_the_first(NOTEBOOK_TOKENIZERS, len(result.failed), "failures"),
        only_the_first(_NOTEBOOK_LANGUAGES, len(result.texts), "languages"),
        [failure_notice(row) for row in result.failed[:NOTEBOOK_TOKENIZERS]],
        _notices(result),
    ]
    costs = [each[:_NOTEBOOK_LANGUAGES] for each in result.by_tokenizer[:NOTEBOOK_TOKENIZERS]]
    if costs:
        drawn = replace(result, by_tokenizer=costs)
        blocks.append(Paragraph(_sample_badge(result)))
        for scale in _scales(drawn):
            heat_map = _heat_map(drawn, [replace(scale, hidden=False)])
            blocks.append(Section(scale.measure.title, heat_map, folded=scale.hidden))
    return blocks


def languages_json(result: Costs) -> list[Record]:
    shared = {"reference": result.reference, "model_translated": result.model_translated}
    return [
        record | shared | {"no_premium": result.no_premium.get(record["language"])}
        for record in row_records(result.rows, Cost)
    ]


def languages_csv(result: Costs) -> str:
    return records_csv(languages_json(result))


def _scales(result: Costs) -> list[_Scale]:
    """Return a scale for each measure. The first is shown: tokens, or else one tokenizer's premiums."""
    opening = _TOKENS if len(result.by_tokenizer) > 1 or result.no_premium else _PREMIUM
    return [_scale(result, each, hidden=each != opening) for each in dict.fromkeys([opening, *_MEASURES])]


def _scale(result: Costs, measure: _Measure, hidden: bool = False) -> _Scale:
    costs = [cost for each in result.by_tokenizer for cost in each]
    lowest = min((measure.value(cost) for cost in costs if not cost.flagged), default=0)
    return _Scale(measure, lowest, max(map(measure.value, costs)), hidden)


# In a terminal.


def _tokenizer_table(result: Costs, costs: list[Cost], by_tokens: bool) -> Block:
    scale = _scale(result, _TOKENS if result.no_premium else _PREMIUM)
    rows: list[list[Inline]] = []
    for cost in sorted(costs, key=lambda cost: (cost.flagged, cost.tokens)) if by_tokens else costs:
        remark = None
        if cost.flagged:
            remark = Span(f"{percent(cost.lost_ratio)} lost", "bad")
        elif cost.cheapest and len(result.by_tokenizer) > 1:
            remark = Span("cheapest", "good")
        bar = Meter(scale.share(cost), "muted" if cost.flagged else "", _BAR_WIDTH)
        rows.append([cost.name, *(measure.text(cost) for measure in _MEASURES), bar, remark])
    figures = [Column(measure.title, number=True) for measure in _MEASURES]
    return Section(costs[0].tokenizer, Table([Column("Language"), *figures, Column(""), Column("")], rows))


def _table_notes(result: Costs) -> Block:
    notes = [f"Premium: tokens over those of {result.by_tokenizer[0][0].name}."] if result.reference else []
    if any(cost.flagged for costs in result.by_tokenizer for cost in costs):
        notes.append(f"Lost: this share of the characters {_FLAG_NOTE}.")
    if result.model_translated:
        notes.append(_SAMPLE_NOTE)
    return [Paragraph(note) for note in notes]


# In HTML.


def _page(result: Costs) -> Block:
    scales = _scales(result)
    buttons = [
        Button(
            scale.measure.title,
            {"data-show": scale.measure.key, "aria-pressed": "false" if scale.hidden else "true"},
            css="",
        )
        for scale in scales
    ]
    switch = Span(buttons, css="cmp-switch", attributes={"role": "group", "aria-label": "Measure"})
    return [
        Paragraph([switch, _sample_badge(result)], css="tv-head"),
        Section(None, _heat_map(result, scales)),
        Section(None, Picture(html=lambda: _chart_html(result, scales))),
    ]


def _sample_badge(result: Costs) -> Inline:
    return Span(_SAMPLE_NOTE, "warn", badge=True) if result.model_translated else None


def _tokenizer_names(result: Costs) -> list[str]:
    return short_names([costs[0].tokenizer for costs in result.by_tokenizer])


def _heat_map(result: Costs, scales: list[_Scale]) -> Block:
    """Return a table of languages by tokenizers, under the key to its signs."""
    names = _tokenizer_names(result)
    several = len(names) > 1
    key: list[Inline] = []
    for scale in scales:
        if scale.measure is _PREMIUM and result.reference:
            meaning = f"Tokens over the same tokenizer's for {result.by_tokenizer[0][0].name}. "
            key.append(Span(meaning, attributes=scale.attributes))
        elif scale.measure.starred and several:
            key.append(Span("★ The fewest tokens for this language. ", attributes=scale.attributes))

    language, *others = (
        Button(name, {"data-sort": True}, keep_text=True, css="") for name in ["Language", *names]
    )
    columns = [Column(language, header=True), *(Column(each, number=True) for each in others)]
    rows = []
    for index, costs in enumerate(result.by_language):
        cells = [[_heat_cell(cost, scale, several) for scale in scales] for cost in costs]
        rows.append(TableRow([costs[0].name, *cells], attributes={"data-language": index}))
    return [
        Paragraph([key, f"⚠ Some of the text {_FLAG_NOTE}."], "muted"),
        Group(Table(columns, rows, css="tv-heat"), "", attributes={"style": f"--columns:{len(names)}"}),
    ]


def _heat_cell(cost: Cost, scale: _Scale, several: bool) -> Inline:
    sign = None
    if cost.flagged:
        sign = Span(f"⚠ {percent(cost.lost_ratio)} lost")
    elif cost.cheapest and several and scale.measure.starred:
        sign = Span("★")
    attributes = {
        "data-value": f"{scale.measure.value(cost):.9g}",
        "data-flagged": cost.flagged,
        "style": f"--heat:{scale.heat(cost):.2f}",
    }
    return Span([sign, scale.measure.text(cost)], attributes=scale.attributes | attributes)


def _chart_html(result: Costs, scales: list[_Scale]) -> str:
    """Return a legend, and for each language a bar for each tokenizer."""
    names = _tokenizer_names(result)
    legend = [tag("span", _swatch(series), name) for series, name in enumerate(names)]
    if result.model_translated:
        legend.append(tag("span", "Model-translated sample"))
    groups = []
    for index, costs in enumerate(result.by_language):
        bars = [
            _bar_html(cost, scale, name, series)
            for series, (cost, name) in enumerate(zip(costs, names, strict=True))
            for scale in scales
        ]
        label = tag("span", costs[0].name)
        groups.append(tag("div", label, tag("div", *bars), css="cmp-group", data_language=index))
    return tag("p", *legend, css="tv-head cmp-legend") + tag("div", *groups, css="cmp-chart")


def _swatch(series: int, style: str = "") -> str:
    """Return a box in a tokenizer's color. Past the palette it is striped, and has a hue of its own."""
    if series < _BAR_COLORS:
        return tag("i", css=f"cmp-s{series}", style=style or None)
    return tag("i", css="cmp-striped", style=f"--hue:{series * 137.5 + 90};{style}")


def _bar_html(cost: Cost, scale: _Scale, name: str, series: int) -> str:
    bar = _swatch(series, f"--share:{scale.share(cost):.3f}")
    figure = scale.measure.text(cost) + (" ⚠" if cost.flagged else "")
    return tag("div", bar, figure, title=name, data_flagged=cost.flagged, **scale.attributes)
