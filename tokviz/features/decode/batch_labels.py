"""A batch's labels: matched to its rows, checked, and summed up."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from tokviz.core.findings import WARNING, Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.decode.pasted_ids import PastedIds
from tokviz.features.labels.labels import CheckedRow, check_labels
from tokviz.features.labels.objective import MASKED_LM, ROW_CLASSES, SEQ2SEQ, TOKEN_CLASSES
from tokviz.runtime.errors import InputError

_ROWS_LISTED = 8
_READ_AS = {
    MASKED_LM: "a masked LM's: the ids that the marked tokens hide",
    SEQ2SEQ: "an encoder-decoder model's: another text, so no token of the input is marked",
    TOKEN_CLASSES: "a class number for each marked token",
    ROW_CLASSES: "classes or scores, so no token is marked",
}


def checked_rows(tokenizer: Tokenizer, batch: PastedIds) -> list[CheckedRow]:
    """Empty without labels."""
    if batch.labels is None:
        return []
    count, labels, attention = len(batch.rows), batch.labels, batch.attention_mask
    if count > 1 and len(labels) == 1 and len(labels[0]) == count:  # One class for each row.
        labels = labels[0]
    if attention is None or _is_square(attention, batch.rows):
        attention = [None] * count
    for name, column in (("labels", labels), ("attention_mask", attention)):
        if len(column) != count:
            raise InputError(
                f"The rows of input_ids ({count:,}) and of {name} ({len(column):,}) do not pair up. "
                "Give the whole batch."
            )
    checked = []
    for number, row in enumerate(zip(batch.rows, labels, attention, strict=True), 1):
        try:
            checked.append(check_labels(tokenizer, *row))
        except InputError as error:
            raise InputError(f"Row {number:,}: {error}") from None
    return checked


def _is_square(attention: list[Any], rows: list[list[int]]) -> bool:
    """A packed batch may have a row of its mask for each token."""
    nested = any(isinstance(row[0], list) for row in attention if row)
    return nested or len(rows) < len(attention) == sum(map(len, rows))


def batch_findings(rows: Sequence[CheckedRow]) -> list[Finding]:
    """One for each kind and severity, in the words of the first row that has it."""
    groups: dict[tuple[str, str], list[tuple[int, Finding]]] = {}
    for index, row in enumerate(rows):
        for finding in row.findings:
            groups.setdefault((finding.kind, finding.severity), []).append((index, finding))
    firsts = [0, *accumulate(len(row.ids) for row in rows)]
    merged = []
    for group in groups.values():
        first = group[0][1]
        numbers = list(dict.fromkeys(index + 1 for index, _ in group))
        if all(finding.message == first.message for _, finding in group) or len(numbers) == 1:
            message = f"{_named(numbers).capitalize()}: " * (len(rows) > 1) + first.message
        else:
            message = f"Row {numbers[0]:,}: {first.message} Likewise in {_named(numbers[1:])}."
        tokens = tuple(firsts[index] + token for index, finding in group for token in finding.tokens)
        merged.append(replace(first, message=message, tokens=tokens))
    return sorted(merged, key=lambda finding: finding.severity != WARNING)


def objective_notes(rows: Sequence[CheckedRow], targets: Sequence[str | None]) -> list[str]:
    """How labels were read, where they are not a causal model's."""
    notes = []
    for objective, words in _READ_AS.items():
        if numbers := [number for number, row in enumerate(rows, 1) if row.objective == objective]:
            whose = f" of {_named(numbers)}" * (len(numbers) < len(rows))
            notes.append(f"The labels{whose} are read as {words}.")
    spelled = [(number, target) for number, target in enumerate(targets, 1) if target]
    return notes + [
        f"Row {number} is trained to give “{target}”." for number, target in spelled[:_ROWS_LISTED]
    ]


def _named(numbers: list[int]) -> str:
    more = len(numbers) - _ROWS_LISTED
    listed = ", ".join(map(str, numbers[:_ROWS_LISTED])) + f" and {more:,} more" * (more > 0)
    return f"row{'s' * (len(numbers) > 1)} {listed}"
