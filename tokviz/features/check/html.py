"""The round trip on the page: a grid of tokenizers by probes, and a card for each tokenizer."""

from html import escape

from tokviz.features.check.check import RoundTrips, Trip, Verdict
from tokviz.features.compare import html_parts, words
from tokviz.features.compare.html_parts import Labels
from tokviz.runtime.wording import pluralize

_MOST_LINKED = 4_000  # Characters. Of a longer text, a link opens the part around the first difference.
_SIGNS = {"good": "✓", "warn": "≈", "bad": "✕"}


def check_html(result: RoundTrips, labels: Labels, live: bool = True) -> str:
    """Unless `live`, it has no links to the Tokenize tab."""
    verdicts = [row for row in result.rows if isinstance(row, Verdict)]
    cards = [
        _card(row, labels) if isinstance(row, Verdict) else html_parts.failure(row, labels, live)
        for row in result.rows
    ]
    grid = _grid(result, verdicts, labels, live) if verdicts else ""
    return html_parts.stack(
        f'<div class="cmp-check">{grid}<div class="tv-stack">{"".join(cards)}</div></div>'
    )


def _grid(result: RoundTrips, verdicts: list[Verdict], labels: Labels, live: bool) -> str:
    names = html_parts.names([row.tokenizer for row in verdicts], labels)
    head = "".join(f'<th scope="col">{name}</th>' for name in names)
    body = "".join(
        f'<tr><th scope="row">{escape(probe)}</th>'
        + "".join(_cell(row.tokenizer, row.probes[index], text, live) for row in verdicts)
        + "</tr>"
        for index, (probe, text) in enumerate(result.texts.items())
    )
    exact = f"{sum(row.exact for row in verdicts)} of {pluralize(len(result.rows), 'tokenizer')}"
    opens = ", and opens the text" * live
    return (
        f'<div class="tv-card"><h3>Exact: {exact}. A cell names the worst loss{opens}.</h3>'
        f'<div class="tv-scroll"><table class="tv-table cmp-grid"><thead><tr><th scope="col">Probe</th>{head}'
        f"</tr></thead><tbody>{body}</tbody></table></div></div>"
    )


def _cell(source: str, trip: Trip, text: str, live: bool) -> str:
    if len(text) > _MOST_LINKED:
        start = max((trip.first_difference or 0) - _MOST_LINKED // 10, 0)
        text = text[start : start + _MOST_LINKED]
    tone = words.tone(trip)
    tag, link = ("a", html_parts.link([source], text)) if live else ("span", "")
    return (
        f'<td><{tag} class="tv-{tone}" {link} '
        f'title="{words.losses_in_words(trip.losses)}">{_SIGNS[tone]} {words.worst_loss(trip)}</{tag}></td>'
    )


def _card(row: Verdict, labels: Labels) -> str:
    tone = words.tone(row)
    sides = "".join(
        f'<dt>{label}</dt><dd class="tv-mono cmp-side">'
        f"<bdi>{escape(same)}<mark>{escape(rest)}</mark></bdi></dd>"
        for label, same, rest in words.excerpt_sides(row)
    )
    return (
        f'<div class="tv-card cmp-verdict"><p class="cmp-head">'
        f"<b>{html_parts.full_name(row.tokenizer, labels)}</b>"
        f'<span class="tv-badge tv-{tone}">{_SIGNS[tone]} {words.losses_in_words(row.losses)}</span></p>'
        f"{html_parts.facts(words.verdict_facts(row), sides)}</div>"
    )
