"""How a training reads: what was made, how it scores, and what other sizes would give."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tokviz.backends.split_patterns import BY_NAME
from tokviz.features.train.result import Change, Score, SweepPoint, Training
from tokviz.picture.visible import shortened
from tokviz.report.blocks import (
    TERMINAL,
    Block,
    Column,
    Facts,
    Group,
    Inline,
    Link,
    Meter,
    Notice,
    Only,
    Picture,
    Section,
    Span,
    Table,
    joined,
    suggestion_button,
    viewer_link,
)
from tokviz.runtime.settings import size_in_words
from tokviz.runtime.wording import pluralize

if TYPE_CHECKING:
    from tokviz.features.compare.each_tokenizer import Failed

_LONGEST_TOKEN = 60  # Characters.
_MOST_TOKENS = 40

# The curve's size, the edges of its plot, and the room that a point's labels need.
_WIDTH, _HEIGHT = 400, 220
_LEFT, _RIGHT, _TOP, _BOTTOM = 34, 376, 24, 180
_LABEL_ROOM = 44


def training_report(training: Training, beside: Sequence[str] = (), failed: Sequence["Failed"] = ()) -> Block:
    """Return the report. The viewer opens the sources in `beside` too; those in `failed` did not load."""
    blocks: list[Block] = []
    if training.replaced:
        blocks.append(Notice("It replaced the tokenizer that was in this folder.", "warn"))
    blocks.append(Notice(joined(training.notes, Span("\n", verbatim=True))))
    for row in failed:
        blocks.append(
            Notice(["Not compared: ", row.error, suggestion_button(row.suggestion, row.mistyped)], "warn")
        )
    if training.extension:
        columns = [Column("Text"), *_numbers("Tokens before", "Tokens after", "Change")]
        blocks.append(Table(columns, [_change_cells(change) for change in training.extension.changes]))
    if training.scores:
        numbers = _numbers("Bytes per token", "Tokens", "Vocabulary", "Unknown")
        columns = [Column("Tokenizer"), *numbers, Column("Round trip")]
        blocks.append(Table(columns, [_score_cells(score) for score in training.scores]))
    if training.sweep:
        drawn = Group([Picture(html=lambda: _curve(training)), _sweep_table(training)], "train-sweep")
        blocks.append(Section(_sweep_title(training), drawn, card=False))
    blocks.append(Section(None, _token_lists(training), card=False))
    link = Link(
        "Open old and new in the viewer" if training.extension else "Open in the viewer",
        viewer_link([training.source, *beside], text=training.sample.example or "Hello, world!"),
        css="train-open tv-end",
    )
    title = Span([Only(TERMINAL, f"Wrote {training.path}: "), _headline(training)], strong=True)
    return Section(title, blocks, aside=link, css="train-report")


def _headline(training: Training) -> str:
    size, plan = training.corpus, training.options
    if training.extension:
        added = pluralize(training.extension.added, "new token")
        made = f"{training.extension.base} with {added}, {training.vocab_size:,} in all"
    elif plan.like:
        made = f"{pluralize(training.vocab_size, 'token')} like {plan.like}"
    else:
        made = f"{plan.recipe} with {pluralize(training.vocab_size, 'token')}"
        if plan.pattern:
            made += f" and the split of {plan.pattern}" if plan.pattern in BY_NAME else " and your split"
    if not size.files:
        return made
    return f"{made}, from {size_in_words(size.bytes)} in {pluralize(size.lines, 'line')}"


def _numbers(*titles: str) -> list[Column]:
    return [Column(title, number=True) for title in titles]


def _score_cells(score: Score) -> list[str]:
    # Rounded up, so that one changed line in thousands does not read as none.
    changed = math.ceil(round((1 - score.exact_ratio) * 100, 6))
    return [
        score.tokenizer,
        f"{score.bytes_per_token:.2f}",
        f"{score.tokens:,}",
        f"{score.vocab_size:,}",
        "<0.01%" if 0 < score.unknown_ratio < 0.0001 else f"{score.unknown_ratio:.2%}",
        "exact" if score.exact else f"{changed}% of lines change: {', '.join(score.loss_kinds)}",
    ]


def _change_cells(change: Change) -> list[str]:
    share = change.after / change.before - 1 if change.before else 0
    rounded = f"{share:+.1%}" if abs(share) >= 0.001 else "under 0.1%"
    return [change.text, f"{change.before:,}", f"{change.after:,}", rounded if share else "none"]


def _token_lists(training: Training) -> Facts:
    longest = "Longest new tokens" if training.extension else "Longest tokens"
    lists = [
        (longest, training.longest_tokens, "train-longest"),
        ("Special tokens", list(training.options.specials), ""),
    ]
    return Facts([(title, _chips(tokens, css)) for title, tokens, css in lists if tokens], css="train-lists")


def _chips(tokens: list[str], css: str) -> Span:
    texts = (shortened(token.replace(" ", "·"), _LONGEST_TOKEN) for token in tokens[:_MOST_TOKENS])
    chips: list[Inline] = [Span(text, isolate=True) for text in texts]
    if len(tokens) > _MOST_TOKENS:
        chips.append(f"and {len(tokens) - _MOST_TOKENS:,} more")
    return Span(joined(chips, "  "), mono=True, css=f"train-tokens {css}")


# The sweep.


def _sweep_title(training: Training) -> str:
    by = "tokens added" if training.extension else "size"
    return f"Bytes per token on {'held-out' if training.sample.held_out else 'training'} text, by {by}"


def _size_reached(training: Training, point: SweepPoint) -> int:
    """Return the size that a point reached. Of an extension, only the new tokens count."""
    if training.extension:
        return point.vocab_size - (training.vocab_size - training.extension.added)
    return point.vocab_size


def _baseline(training: Training) -> float | None:
    """Return the bytes per token that an extension started from, or None for a new tokenizer."""
    return training.scores[1].bytes_per_token if training.extension else None


def _sweep_table(training: Training) -> Table:
    previous = _baseline(training)
    best = max(previous or 0, *(point.bytes_per_token for point in training.sweep)) or 1
    rows: list[list[Inline]] = []
    if previous is not None:
        rows.append(["0", f"{previous:.2f}", "", Meter(previous / best), "before"])
    for point in training.sweep:
        value, reached = point.bytes_per_token, _size_reached(training, point)
        gain = f"{value / previous - 1:+.1%}" if previous else ""
        remarks = [f"only {reached:,} filled"] if reached < point.size else []
        if point.size in (training.options.vocab_size, training.options.add):
            remarks.append("saved")
        rows.append([f"{point.size:,}", f"{value:.2f}", gain, Meter(value / best), ", ".join(remarks)])
        previous = value
    numbers = _numbers("Added" if training.extension else "Size", "Bytes per token", "Gain")
    return Table([*numbers, Column("", media=TERMINAL), Column("")], rows)


def _curve(training: Training) -> str:
    """Return the sweep as SVG: the sizes reached on a logarithmic axis, and bytes per token from zero."""
    from tokviz.report.html import tag

    points = sorted(training.sweep, key=lambda point: point.vocab_size)
    top = math.ceil(max(point.bytes_per_token for point in points)) or 1
    sizes = {point: _size_reached(training, point) for point in points}
    least = sizes[points[0]]
    spread = math.log(sizes[points[-1]] / least) if least else 0

    def y_of(value: float) -> float:
        return round(_BOTTOM - value / top * (_BOTTOM - _TOP), 1)

    def x_of(point: SweepPoint) -> float:
        share = math.log(sizes[point] / least) / spread if spread else 0.5
        return round(_LEFT + 20 + share * (_RIGHT - _LEFT - 20), 1)

    marks = []
    for value in range(0, top + 1, math.ceil(top / 5)):
        y = y_of(value)
        marks += [tag("line", x1=_LEFT, x2=_WIDTH, y1=y, y2=y), tag("text", value, x=_LEFT - 14, y=y + 4)]
    if (baseline := _baseline(training)) is not None:  # A logarithmic axis has no room for 0 tokens.
        y = y_of(baseline)
        marks.append(tag("line", css="train-before", x1=_LEFT, x2=_WIDTH, y1=y, y2=y))
        marks.append(tag("text", f"before: {baseline:.2f}", css="train-value", x=_WIDTH - 40, y=y + 17))
    marks.append(tag("polyline", points=" ".join(f"{x_of(p)},{y_of(p.bytes_per_token)}" for p in points)))
    last_label = -math.inf
    for point in points:
        x, y = x_of(point), y_of(point.bytes_per_token)
        saved = point.vocab_size == training.vocab_size
        marks.append(tag("circle", css="train-saved" if saved else "", cx=x, cy=y, r=4.5))
        if x - last_label >= _LABEL_ROOM:
            last_label = x
            marks.append(tag("text", f"{sizes[point]:,}", x=x, y=_BOTTOM + 17))
            marks.append(tag("text", f"{point.bytes_per_token:.2f}", css="train-value", x=x, y=y - 10))
    axis = "tokens added" if training.extension else "vocabulary size"
    marks.append(tag("text", axis, x=(_LEFT + _WIDTH) / 2, y=_HEIGHT - 4))
    return tag(
        "svg", *marks, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=_sweep_title(training)
    )
