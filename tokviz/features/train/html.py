"""A training's report on the page."""

import math
from collections.abc import Sequence
from html import escape

from tokviz.features.compare.each_tokenizer import Failed
from tokviz.features.train.result import SweepPoint, Training
from tokviz.features.train.terminal import (
    CHANGE_HEADS,
    REPLACED,
    SCORE_HEADS,
    change_cells,
    headline,
    longest_title,
    reached,
    score_cells,
    sweep_cells,
    sweep_heads,
    sweep_title,
    unextended,
)
from tokviz.picture.links import viewer_link
from tokviz.picture.visible import visible
from tokviz.report.suggestion import suggestion_html

_WIDTH, _HEIGHT = 400, 220
_LEFT, _RIGHT, _TOP, _BOTTOM = 34, 376, 24, 180
_LABEL_ROOM = 44
_LONGEST_SHOWN = 60
_MOST_SPECIALS = 40


def training_html(training: Training, beside: Sequence[str], left_out: Sequence[Failed] = ()) -> str:
    """The viewer opens the sources in `beside` next to the new tokenizer. `left_out` did not load."""
    link = viewer_link([training.source, *beside], text=training.sample.example or "Hello, world!")
    opens = "Open old and new in the viewer" if training.extension else "Open in the viewer"
    parts = [
        f"<header><h3>{_text(headline(training))}</h3>"
        f'<a class="train-open" href="{escape(link)}">{opens}</a></header>',
        f'<p class="tv-notice tv-warn">{REPLACED}</p>' * training.replaced,
        f'<p class="tv-notice">{"<br>".join(map(_text, training.notes))}</p>' * bool(training.notes),
        *(
            f'<p class="tv-notice tv-warn">Not compared: {_text(row.error)}'
            f"{suggestion_html(row.suggestion, row.mistyped)}</p>"
            for row in left_out
        ),
    ]
    if training.extension:
        parts.append(_table(CHANGE_HEADS, list(map(change_cells, training.extension.changes)), range(1, 4)))
    if training.scores:
        parts.append(_table(SCORE_HEADS, list(map(score_cells, training.scores)), range(1, 5)))
    if training.sweep:
        table = _table(sweep_heads(training), sweep_cells(training), range(3))
        parts.append(_section(sweep_title(training), "train-sweep", _curve(training) + table))
    if training.longest_tokens:
        items = (f"<bdi>{_shortened(token.text)}</bdi>" for token in training.longest_tokens)
        parts.append(_section(longest_title(training), "train-tokens train-longest tv-mono", "".join(items)))
    if specials := training.options.specials:
        shown = "".join(f"<bdi>{_shortened(token)}</bdi>" for token in specials[:_MOST_SPECIALS])
        if len(specials) > _MOST_SPECIALS:
            shown += f"<span>and {len(specials) - _MOST_SPECIALS:,} more</span>"
        parts.append(_section("Special tokens", "train-tokens train-specials tv-mono", shown))
    return f'<div class="tv-card train-report">{"".join(parts)}</div>'


def _section(title: str, classes: str, body: str) -> str:
    return f'<section><h4 class="tv-title">{title}</h4><div class="{classes}">{body}</div></section>'


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]], numbers: range) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        kinds = [' class="tv-number"' if column in numbers else "" for column in range(len(cells))]
        drawn = (f"<{tag}{kind}>{escape(cell)}</{tag}>" for kind, cell in zip(kinds, cells, strict=True))
        return f"<tr>{''.join(drawn)}</tr>"

    return (
        f'<div class="tv-scroll" tabindex="0"><table class="tv-table"><thead>{row("th", heads)}</thead>'
        f"<tbody>{''.join(row('td', cells) for cells in rows)}</tbody></table></div>"
    )


def _curve(training: Training) -> str:
    """The sizes that were reached, on a logarithmic axis, and bytes per token from zero."""
    points = sorted(training.sweep, key=lambda point: point.vocab_size)
    top = math.ceil(max(point.bytes_per_token for point in points)) or 1
    sizes = {point: reached(training, point.vocab_size) for point in points}
    least = sizes[points[0]]
    spread = math.log(sizes[points[-1]] / least) if least else 0

    def height(value: float) -> float:
        return round(_BOTTOM - value / top * (_BOTTOM - _TOP), 1)

    def across(point: SweepPoint) -> float:
        share = math.log(sizes[point] / least) / spread if spread else 0.5
        return round(_LEFT + 20 + share * (_RIGHT - _LEFT - 20), 1)

    marks = [
        f'<line x1="{_LEFT}" x2="{_WIDTH}" y1="{height(value)}" y2="{height(value)}"/>'
        f'<text x="{_LEFT - 14}" y="{height(value) + 4}">{value}</text>'
        for value in range(0, top + 1, math.ceil(top / 5))
    ]
    if (before := unextended(training)) is not None:  # A logarithmic axis has no place for 0 tokens.
        level = height(before)
        marks.append(
            f'<line class="train-before" x1="{_LEFT}" x2="{_WIDTH}" y1="{level}" y2="{level}"/>'
            f'<text class="train-value" x="{_WIDTH - 40}" y="{level + 17}">before: {before:.2f}</text>'
        )
    path = " ".join(f"{across(point)},{height(point.bytes_per_token)}" for point in points)
    marks.append(f'<polyline points="{path}"/>')
    labelled = -math.inf
    for point in points:
        x, y = across(point), height(point.bytes_per_token)
        saved = ' class="train-saved"' if point.vocab_size == training.vocab_size else ""
        marks.append(f'<circle{saved} cx="{x}" cy="{y}" r="4.5"/>')
        if x - labelled >= _LABEL_ROOM:
            labelled = x
            marks.append(f'<text x="{x}" y="{_BOTTOM + 17}">{sizes[point]:,}</text>')
            marks.append(f'<text class="train-value" x="{x}" y="{y - 10}">{point.bytes_per_token:.2f}</text>')
    axis = "tokens added" if training.extension else "vocabulary size"
    marks.append(f'<text x="{(_LEFT + _WIDTH) / 2}" y="{_HEIGHT - 4}">{axis}</text>')
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="{sweep_title(training)}">'
        f"{''.join(marks)}</svg>"
    )


def _shortened(token: str) -> str:
    return _text(token[:_LONGEST_SHOWN].replace(" ", "·")) + "…" * (len(token) > _LONGEST_SHOWN)


def _text(text: str) -> str:
    return escape(visible(text))
