"""Turn ids back into text, marking masked ids (-100), ids outside the vocabulary and stray bytes."""

from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise, zip_longest
from typing import Any

import numpy as np

from tokviz.core.arrays import Flags, Ints, code_points, running_total, shared_prefix
from tokviz.core.findings import WARNING, Finding
from tokviz.core.notebook import Drawable
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Segments, segments_of
from tokviz.core.vocab import Vocab, decoded_bytes, joining_spaces, spell, stripped_spaces
from tokviz.corpus.tokenized import IGNORED
from tokviz.features.decode.reading import IdBatch, read_ids
from tokviz.features.labels.findings import in_vocab, some_ids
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
from tokviz.runtime import lazy
from tokviz.runtime.errors import InputError

_ROWS_LISTED = 8
_READ_AS = {
    MASKED_LM: "a masked LM's: the ids that the marked tokens hide",
    SEQ2SEQ: "an encoder-decoder model's: another text, so no token of the input is marked",
    TOKEN_CLASSES: "a class number for each marked token",
    ROW_CLASSES: "classes or scores, so no token is marked",
}
_ESCAPED_BYTE_LENGTH = len(r"\xf0")


@dataclass(frozen=True)
class Mark:
    """A span of `shown` that stands in for something other than text."""

    start: int
    end: int
    kind: str  # masked, invalid or bytes


@dataclass(frozen=True, eq=False)
class Row:
    """One row of ids, decoded."""

    ids: Ints
    text: str  # What the ids in the vocabulary decode to; bytes that form no character are U+FFFD.
    shown: str  # The same with `[masked ×3]`, `[no id 99999]` and `\xf0` in their places.
    starts: Ints  # Each id's span in `shown`. A run of masked ids shares one.
    ends: Ints
    marks: list[Mark]
    invalid: list[int]  # The ids outside the vocabulary, each once.
    # What to type, and whether to add special tokens, to get as near to these ids as a text can.
    input_text: str
    add_special: bool
    other_ids: Ints | None  # What that gives, if not `ids`. None too if any id is masked or invalid.
    special: Flags  # Which of the ids are special tokens.
    # The rest is known only where there are labels.
    objective: str | None = None  # causal, masked_lm, seq2seq, token_classes or row_classes
    mask: Ints | None = None  # 1 for each token that has a label.
    padding: int | None = None  # How many of the ids are padding.
    target: str | None = None  # What an encoder-decoder model's labels spell.
    findings: list[Finding] = field(default_factory=list)

    @lazy
    def segments(self) -> Segments:
        return segments_of(self.shown, self.starts, self.ends)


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
    """
    batch = read_ids(ids)
    tokenizer = load_with(source, access)
    checked = _checked_rows(tokenizer, batch)
    rows = [_row(tokenizer, np.array(ids, np.int64), each) for ids, each in zip_longest(batch.rows, checked)]
    notes = [] if batch.balanced else ["A bracket has no partner, so the ids may be incomplete."]
    notes += _objective_notes(rows) + _notes(rows)
    return Decoded(tokenizer.source, rows, notes, _error(tokenizer, rows), _batch_findings(rows))


def _row(tokenizer: Tokenizer, ids: Ints, checked: CheckedRow | None) -> Row:
    vocab = tokenizer.vocab
    known = in_vocab(vocab, ids)
    text = _text(vocab, ids[known])
    invalid = list(dict.fromkeys(ids[~known & (ids != IGNORED)].tolist()))
    typed = _as_typed(tokenizer, ids, text) if known.all() else (text, False, None)
    special = known & vocab.is_special[np.where(known, ids, 0)]
    row = Row(ids, text, *_shown(vocab, ids, known), invalid, *typed, special)
    if checked is None:
        return row
    target = checked.target
    return replace(
        row,
        objective=checked.objective,
        mask=None if checked.mask is None else checked.mask.astype(np.int8),
        padding=int(checked.padding.sum()),
        target=None if target is None else _shown(vocab, target, in_vocab(vocab, target))[0],
        findings=checked.findings,
    )


def _text(vocab: Vocab, ids: Ints) -> str:
    return decoded_bytes(vocab, ids).decode("utf-8", "replace")


def _as_typed(tokenizer: Tokenizer, ids: Ints, text: str) -> tuple[str, bool, Ints | None]:
    """Return a row's `input_text`, `add_special` and `other_ids`.

    Special tokens that stand where the tokenizer would add them are left for it to add.
    """
    before, after = tokenizer.added_specials
    end = len(ids) - len(after)
    attempts = [(text, False)]
    if (before or after) and end >= len(before) and [*ids[: len(before)], *ids[end:]] == before + after:
        attempts.insert(0, (_text(tokenizer.vocab, ids[len(before) : end]), True))
    results = []
    for typed, add_special in attempts:
        results.append(tokenizer.encode(typed, add_special).ids)
        if np.array_equal(results[-1], ids):
            return typed, add_special, None
    return *attempts[0], results[0]


def _shown(vocab: Vocab, ids: Ints, known: Flags) -> tuple[str, Ints, Ints, list[Mark]]:
    """Return a row's `shown`, `starts`, `ends` and `marks`."""
    data, holes = _bytes_by_token(vocab, ids, known)
    lengths = np.fromiter(map(len, data), np.int32, len(data))
    spaces = joining_spaces(vocab, np.where(known, ids, 0))
    spaces = np.zeros(len(ids), bool) if spaces is None else spaces & known
    raw = b"".join(np.insert(data, np.flatnonzero(spaces), b" ").tolist())
    byte_ends = running_total(lengths + spaces)[1:]

    # Each character's offset in the bytes and in what is shown. A stray byte counts as one character,
    # so b"a\xf0b" has the offsets 0, 1, 2, 3 and 0, 1, 5, 6.
    points = code_points(raw.decode("utf-8", "surrogateescape"))
    stray = (points >= 0xDC80) & (points <= 0xDCFF)
    utf8_lengths = np.searchsorted([0, 0x80, 0x800, 0x10000], points, "right")
    byte_offsets = running_total(np.where(stray, 1, utf8_lengths))
    shown_offsets = running_total(np.where(stray, _ESCAPED_BYTE_LENGTH, 1))
    # A token that holds a part of a character covers all of it.
    starts = shown_offsets[np.searchsorted(byte_offsets, byte_ends - lengths, "right") - 1]
    ends = shown_offsets[np.searchsorted(byte_offsets, byte_ends)]

    marks = [Mark(int(shown_offsets[first]), int(shown_offsets[end]), "bytes") for first, end in _runs(stray)]
    for first, end, kind in holes:
        starts[first:end] = starts[first]
        marks.append(Mark(int(starts[first]), int(ends[first]), kind))
    return raw.decode("utf-8", "backslashreplace"), starts, ends, sorted(marks, key=lambda mark: mark.start)


def _bytes_by_token(vocab: Vocab, ids: Ints, known: Flags) -> tuple[Any, list[tuple[int, int, str]]]:
    """Return an array of the bytes to show for each id, and the holes: ranges of masked or invalid ids."""
    safe, masked = np.where(known, ids, 0), ids == IGNORED  # Id 0 stands in for holes, to index tables.
    data = vocab.data_column[safe]
    if vocab.denormalizer:
        for first, end in _runs(known):
            spelled = spell(vocab, ids[first:end])
            if "\ufffd" not in spelled.text:  # Bytes that form no character are still to be shown.
                data[first:end] = [spelled.text[a:b].encode() for a, b in pairwise([0, *spelled.ends])]
    if known[:1].any():  # There is a first id, and it is no hole.
        data[0] = data[0][stripped_spaces(vocab, safe) :]
    holes = [(at, at + 1, "invalid") for at in np.flatnonzero(~known & ~masked).tolist()]
    holes += [(first, end, "masked") for first, end in _runs(masked)]
    data[masked] = b""
    for first, end, kind in holes:
        count = f" ×{end - first}" if end - first > 1 else ""
        data[first] = (f"[masked{count}]" if kind == "masked" else f"[no id {ids[first]}]").encode()
    return data, holes


def _runs(flags: Flags) -> list[list[int]]:
    """Return where each run of True starts and ends."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def _notes(rows: list[Row]) -> list[str]:
    notes = []
    if masked := sum(int((row.ids == IGNORED).sum()) for row in rows):
        places = "1 place is" if masked == 1 else f"{masked:,} places are"
        notes.append(f"{places} masked ({IGNORED}); the ids that stood there are not known.")
    if any(mark.kind == "bytes" for row in rows for mark in row.marks):
        notes.append(r"Some bytes form no character, and are shown as bytes (\xNN).")
    differing = [
        (number, row.ids, row.other_ids) for number, row in enumerate(rows, 1) if row.other_ids is not None
    ]
    if differing:
        number, own, other = differing[0]
        at = shared_prefix(own, other)
        subject = f"The text of row {number}" if len(rows) > 1 else "This text"
        difference = (
            f"from index {at}, {some_ids(other[at:].tolist())} instead of {some_ids(own[at:].tolist())}"
        )
        more = f" So would {len(differing) - 1:,} more." if len(differing) > 1 else ""
        notes.append(f"{subject} would encode to other ids: {difference}.{more}")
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
