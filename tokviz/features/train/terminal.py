"""A training's report: its wording, and the report in a terminal."""

import math

from rich.columns import Columns
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from tokviz.backends.split_patterns import BY_NAME
from tokviz.features.train.result import Change, Score, Training
from tokviz.picture.terminal import quoted
from tokviz.picture.visible import visible
from tokviz.runtime.settings import size_in_words
from tokviz.runtime.wording import pluralize

SCORE_HEADS = ("Tokenizer", "Bytes per token", "Tokens", "Vocabulary", "Unknown", "Round trip")
CHANGE_HEADS = ("Text", "Tokens before", "Tokens after", "Change")
REPLACED = "It replaced the tokenizer that was in this folder."
_LONGEST_BAR = 40


def headline(training: Training) -> str:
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


def score_cells(score: Score) -> tuple[str, ...]:
    return (
        visible(score.tokenizer),
        f"{score.bytes_per_token:.2f}",
        f"{score.tokens:,}",
        f"{score.vocab_size:,}",
        "<0.01%" if 0 < score.unknown_ratio < 0.0001 else f"{score.unknown_ratio:.2%}",
        "exact" if score.exact else _changes(score),
    )


def _changes(score: Score) -> str:
    # Rounded up, so that one changed line in thousands does not read as none.
    share = math.ceil(round((1 - score.exact_ratio) * 100, 6))
    return f"{share}% of lines change: {', '.join(score.loss_kinds)}"


def change_cells(change: Change) -> tuple[str, ...]:
    share = change.after / change.before - 1 if change.before else 0
    rounded = f"{share:+.1%}" if abs(share) >= 0.001 else "under 0.1%"
    return change.text, f"{change.before:,}", f"{change.after:,}", rounded if share else "none"


def longest_title(training: Training) -> str:
    return "Longest new tokens" if training.extension else "Longest tokens"


def sweep_title(training: Training) -> str:
    by = "tokens added" if training.extension else "size"
    return f"Bytes per token on {'held-out' if training.sample.held_out else 'training'} text, by {by}"


def sweep_heads(training: Training) -> tuple[str, ...]:
    return "Added" if training.extension else "Size", "Bytes per token", "Gain", ""


def reached(training: Training, vocab_size: int) -> int:
    """As the sweep counts: for an extension, only the new tokens."""
    return vocab_size - (training.vocab_size - training.extension.added if training.extension else 0)


def unextended(training: Training) -> float | None:
    """The bytes per token that an extension started from."""
    return training.scores[1].bytes_per_token if training.extension else None


def sweep_cells(training: Training) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    before = unextended(training)
    if before is not None:
        rows.append(("0", f"{before:.2f}", "", "before"))
    for point in training.sweep:
        gained, before = before and point.bytes_per_token / before - 1, point.bytes_per_token
        filled = reached(training, point.vocab_size)
        remarks = [f"only {filled:,} filled"] if filled < point.size else []
        remarks += ["saved"] if point.size in (training.options.vocab_size, training.options.add) else []
        gain = "" if gained is None else f"{gained:+.1%}"
        rows.append((f"{point.size:,}", f"{point.bytes_per_token:.2f}", gain, ", ".join(remarks)))
    return rows


def training_text(training: Training) -> Group:
    parts: list[RenderableType] = [
        Text(f"Wrote {visible(str(training.path))}: {visible(headline(training))}", "bold"),
        *([Text(REPLACED)] if training.replaced else []),
        *(Text(visible(note)) for note in training.notes),
    ]
    if training.extension:
        parts += [Text(), _table(CHANGE_HEADS, list(map(change_cells, training.extension.changes)))]
    if training.scores:
        parts += [Text(), _table(SCORE_HEADS, list(map(score_cells, training.scores)))]
    if training.sweep:
        values = [point.bytes_per_token for point in training.sweep]
        if (before := unextended(training)) is not None:
            values.insert(0, before)
        best = max(values) or 1
        rows = [
            (*cells[:-1], f"{'█' * round(value / best * _LONGEST_BAR)} {cells[-1]}")
            for value, cells in zip(values, sweep_cells(training), strict=True)
        ]
        parts += [Text(), Text(sweep_title(training), "bold"), _table(sweep_heads(training), rows)]
    if training.longest_tokens:
        longest = Columns([Text(quoted(token.text)) for token in training.longest_tokens], padding=(0, 2))
        parts += [Text(), Text(longest_title(training), "bold"), longest]
    return Group(*parts)


def _table(heads: tuple[str, ...], rows: list[tuple[str, ...]]) -> Table:
    table = Table(box=None, pad_edge=False)
    for head in heads:
        words = head in ("Tokenizer", "Text", "Round trip", "")
        table.add_column(head, justify="left" if words else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    return table
