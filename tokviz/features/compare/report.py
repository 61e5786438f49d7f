"""How a comparison reads, and the parts that the reports of check, diff and languages share with it."""

from collections.abc import Iterable
from dataclasses import fields
from functools import partial
from typing import Any

import numpy as np

from tokviz.core.tokens import Tokens
from tokviz.features.compare.compare import Comparison, Side
from tokviz.features.compare.each_tokenizer import Failed
from tokviz.features.show.report import summary_line, tokens_report
from tokviz.picture.visible import quoted, visible
from tokviz.report.blocks import (
    HTML,
    NOTEBOOK_TOKENS,
    TERMINAL,
    Block,
    Inline,
    Notice,
    Only,
    Paragraph,
    Section,
    Span,
    TokenText,
    suggestion_button,
)
from tokviz.report.export import csv_text
from tokviz.runtime.wording import pluralize

Record = dict[str, Any]

NOTEBOOK_TOKENIZERS = 12
_COMPARED_TOKENS = 3 * NOTEBOOK_TOKENS  # In a notebook, for all tokenizers together.
_LONGEST_IN_TERMINAL = 5_000  # Characters. A longer text would scroll the counts out of sight.
_SPANS_LISTED = 10


def compare_report(result: Comparison) -> Block:
    """Return each tokenizer's counts and tokens, then the spans that they cut differently."""
    several = sum(isinstance(row, Side) for row in result.rows) > 1
    return [
        Only(TERMINAL, [_terminal_side(row) for row in result.rows]),
        Only(HTML, _notebook_sides(result)),
        Notice(_differing_cuts(result)) if several else None,
    ]


def compare_json(result: Comparison) -> list[Record]:
    records = row_records(result.rows, Side)
    for record in records:
        tokens = record.pop("tokens")
        record |= {name: None if tokens is None else getattr(tokens, name) for name in ("ids", "pieces")}
    return records


def compare_csv(result: Comparison) -> str:
    return records_csv(row_records(result.rows, Side), leave_out=("tokens",))


def _terminal_side(row: Side | Failed) -> Block:
    if isinstance(row, Failed):
        return failure_notice(row)
    if 0 < len(row.tokens.text) <= _LONGEST_IN_TERMINAL:
        return Section(summary_line(row.tokens), TokenText(row.tokens))
    return Paragraph(summary_line(row.tokens))


def _notebook_sides(result: Comparison) -> Block:
    rows = result.rows[:NOTEBOOK_TOKENIZERS]
    most_tokens = min(NOTEBOOK_TOKENS, _COMPARED_TOKENS // len(rows))
    sides = [
        failure_notice(row)
        if isinstance(row, Failed)
        else tokens_report(row.tokens, most_tokens, classes_of=partial(_disputed_class, result, row.tokens))
        for row in rows
    ]
    return [only_the_first(NOTEBOOK_TOKENIZERS, len(result.rows), "tokenizers"), sides]


def _disputed_class(result: Comparison, tokens: Tokens, first: int, end: int) -> str:
    """Return the class that marks `tokens[first:end]` if they end in a span that is cut differently."""
    last = int(tokens.ends[end - 1]) - 1
    span = int(np.searchsorted(result.differing_starts, last, "right")) - 1
    inside = span >= 0 and tokens.starts[end - 1] <= last < result.differing_ends[span]
    return " tv-disputed" if inside else ""


def _differing_cuts(result: Comparison) -> Inline:
    starts, ends = result.differing_starts, result.differing_ends
    if not len(starts):
        return "The cuts agree."
    listed = [
        quoted(result.text[start:end]) for start, end in zip(starts[:_SPANS_LISTED], ends, strict=False)
    ]
    if len(starts) > len(listed):
        listed.append("…")
    legend = Span(Span("cut differently", css="tv-c0 tv-disputed"), css="tv-text tv-samples")
    return [
        f"The cuts differ in {pluralize(len(starts), 'place')}: {' '.join(listed)}",
        Only(HTML, [" ", legend]),
    ]


# Shared with check, diff and languages.


def failure_notice(row: Failed) -> Block:
    """Return a failed tokenizer's name and error. On the page, a button takes its “did you mean”."""
    name = Span(row.tokenizer, strong=True, css="tv-own-line")
    error: Inline = [Only(TERMINAL, "  failed: "), Span(row.error, verbatim=True)]
    return Notice([name, error, suggestion_button(row.suggestion, row.mistyped)], "bad", css="cmp-failed")


def only_the_first(most: int, count: int, what: str) -> Block:
    """Return a notice that only `most` of `count` things are drawn, or None if all are."""
    return Notice(f"Only the first {most} of {count:,} {what} are drawn.") if count > most else None


def row_records(rows: Iterable[Any], kind: type) -> list[Record]:
    """Return each row with all the fields of the dataclass `kind`, and `error`. A failed row's are None."""
    blank = dict.fromkeys([*(each.name for each in fields(kind)), "error"])
    return [
        blank | ({"tokenizer": row.tokenizer, "error": row.error} if isinstance(row, Failed) else vars(row))
        for row in rows
    ]


def records_csv(records: list[Record], leave_out: tuple[str, ...] = ()) -> str:
    """Return records that have the same keys as CSV, with hidden characters as escapes."""
    header = [name for name in records[0] if name not in leave_out]
    return csv_text(header, ([_csv_value(record[name]) for name in header] for record in records))


def _csv_value(value: Any) -> Any:
    if isinstance(value, dict):
        return ", ".join(f"{count} {kind}" for kind, count in value.items())
    if isinstance(value, list):
        return visible(" ".join(map(str, value)))
    return visible(value) if isinstance(value, str) else value
