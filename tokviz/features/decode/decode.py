"""Turn ids, a batch with labels or a server's response back into text."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, chain, islice, zip_longest
from typing import Any

import numpy as np

from tokviz.core.findings import WARNING, Finding
from tokviz.core.notebook import Drawable
from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.tokenized import IGNORED
from tokviz.features.decode.reading import IdBatch, read_ids
from tokviz.features.decode.response import is_response, read_response
from tokviz.features.decode.response_rows import response_rows
from tokviz.features.decode.row import Row, decoded_row
from tokviz.features.labels.findings import some_ids
from tokviz.features.labels.labels import (
    MASKED_LM,
    ROW_CLASSES,
    SEQ2SEQ,
    TOKEN_CLASSES,
    CheckedRow,
    check_labels,
)
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_with
from tokviz.runtime.errors import InputError, TokvizError

_ROWS_LISTED = 8
_READ_AS = {
    MASKED_LM: "a masked LM's: the ids that the marked tokens hide",
    SEQ2SEQ: "an encoder-decoder model's: another text, so no token of the input is marked",
    TOKEN_CLASSES: "a class number for each marked token",
    ROW_CLASSES: "classes or scores, so no token is marked",
}


@dataclass(frozen=True)
class Decoded(Drawable):
    """A batch of ids, decoded row by row."""

    tokenizer: str
    rows: list[Row]
    notes: list[str]  # What a reader should know, a sentence or two each.
    error: str | None  # Names the ids outside the vocabulary.
    # The rows' findings, merged by kind and severity. Their `tokens` index the rows laid end to end.
    findings: list[Finding] = field(default_factory=list)

    @property
    def labelled(self) -> bool:
        return any(row.objective for row in self.rows)

    @property
    def is_response(self) -> bool:
        return any(row.sampling for row in self.rows)

    @property
    def warned(self) -> bool:
        return any(finding.severity == WARNING for finding in self.findings)

    @property
    def text(self) -> str:
        return "\n".join(row.text for row in self.rows)

    def _blocks(self) -> Any:
        from tokviz.features.decode.report import decoded_report

        return decoded_report(self)


def decode(source: Source, ids: Any, *, access: Access | None = None) -> Decoded:
    """Turn ids back into text.

    `ids` is pasted text, a row, a batch of rows, a tokenizer's or collator's output, or tokenized rows.
    With `labels` beside `input_ids`, each row gets its mask, and the labels are checked.
    It may also be an inference server's response: JSON, a stream, or the client's object or chunks.
    """
    if isinstance(ids, Iterator):
        first = list(islice(ids, 1))
        ids = [*first, *ids] if any(map(is_response, first)) else chain(first, ids)
    if decoded := _decoded_response(source, ids, access):
        return decoded
    batch = read_ids(ids)
    tokenizer = load_with(source, access)
    checked = _checked_rows(tokenizer, batch)
    rows = [
        decoded_row(tokenizer, np.array(ids, np.int64), each, alone=len(batch.rows) == 1)
        for ids, each in zip_longest(batch.rows, checked)
    ]
    notes = [] if batch.balanced else ["A bracket has no partner, so the ids may be incomplete."]
    notes += _objective_notes(rows) + _notes(rows)
    return Decoded(tokenizer.source, rows, notes, _error(tokenizer, rows), _batch_findings(rows))


def _decoded_response(source: Source, pasted: Any, access: Access | None) -> Decoded | None:
    """Return the rows of a response, or None if this is no response."""
    try:
        if (response := read_response(pasted)) is None:
            return None
        tokenizer = load_with(source, access)
        rows, notes = response_rows(tokenizer, response)
    except TokvizError:
        raise
    except (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
        raise InputError(  # A key is missing, or a value has another type.
            f"This response is not as OpenAI, vLLM, llama.cpp or Ollama writes it ({error!r:.100}). "
            "Give it as the server sent it."
        ) from None
    findings, first = [], 0
    for row in rows:
        title = f"{row.sampling.title}: " if row.sampling and len(rows) > 1 else ""
        for each in row.findings:
            tokens = tuple(first + token for token in each.tokens)
            findings.append(replace(each, message=title + each.message, tokens=tokens))
        first += len(row.ids)
    return Decoded(tokenizer.source, rows, notes + _notes(rows), None, findings)


def _notes(rows: list[Row]) -> list[str]:
    notes = []
    if masked := sum(np.count_nonzero(np.asarray(row.ids) == IGNORED) for row in rows):
        places = "1 place is" if masked == 1 else f"{masked:,} places are"
        notes.append(f"{places} masked ({IGNORED}); the ids that stood there are not known.")
    if any(mark.kind == "bytes" for row in rows for mark in row.marks):
        notes.append(r"Some bytes form no character, and are shown as bytes (\xNN).")
    return notes


def _error(tokenizer: Tokenizer, rows: list[Row]) -> str | None:
    invalid = list(dict.fromkeys(token_id for row in rows for token_id in row.invalid))
    if not invalid:
        return None
    noun = "ids" if len(invalid) > 1 else "id"
    return (
        f"{tokenizer.source} has no {noun} {some_ids(invalid)}; "
        f"its ids end at {len(tokenizer.vocab.pieces) - 1}. Use the tokenizer that made these ids."
    )


# A batch's labels: matched to its rows, checked, and summed up.


def _checked_rows(tokenizer: Tokenizer, batch: IdBatch) -> list[CheckedRow]:
    """Check each row's labels. Return nothing for a batch without labels."""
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
            checked.append(check_labels(tokenizer, *row, encoder_decoder=batch.encoder_decoder))
        except InputError as error:
            raise InputError(f"Row {number:,}: {error}") from None
    return checked


def _is_square(attention: list[Any], rows: list[list[int]]) -> bool:
    """Return whether the attention mask has a row for each token, as a packed batch's may."""
    nested = any(isinstance(row[0], list) for row in attention if row)
    return nested or len(rows) < len(attention) == sum(map(len, rows))


def _batch_findings(rows: list[Row]) -> list[Finding]:
    """Merge the rows' findings into one for each kind and severity, in the first such row's words."""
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
            message = (
                f"{_rows_in_words(numbers).capitalize()}: {first.message}" if len(rows) > 1 else first.message
            )
        else:
            message = f"Row {numbers[0]:,}: {first.message} Likewise in {_rows_in_words(numbers[1:])}."
        tokens = tuple(firsts[index] + token for index, finding in group for token in finding.tokens)
        merged.append(replace(first, message=message, tokens=tokens))
    return sorted(merged, key=lambda finding: finding.severity != WARNING)


def _objective_notes(rows: list[Row]) -> list[str]:
    """Return notes on how labels were read, where they are not a causal model's."""
    notes = []
    for objective, words in _READ_AS.items():
        if numbers := [number for number, row in enumerate(rows, 1) if row.objective == objective]:
            whose = f" of {_rows_in_words(numbers)}" if len(numbers) < len(rows) else ""
            notes.append(f"The labels{whose} are read as {words}.")
    spelled = [(number, row.target) for number, row in enumerate(rows, 1) if row.target]
    return notes + [
        f"Row {number} is trained to give “{target}”." for number, target in spelled[:_ROWS_LISTED]
    ]


def _rows_in_words(numbers: list[int]) -> str:
    more = len(numbers) - _ROWS_LISTED
    listed = ", ".join(map(str, numbers[:_ROWS_LISTED]))
    if more > 0:
        listed += f" and {more:,} more"
    return f"rows {listed}" if len(numbers) > 1 else f"row {listed}"
