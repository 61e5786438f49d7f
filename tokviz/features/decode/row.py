"""One row of ids as text, with masked ids (-100), ids outside the vocabulary and stray bytes marked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from tokviz.core.arrays import Flags, Ints, code_points, running_total, runs_of
from tokviz.core.findings import Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Segments, segments_of
from tokviz.core.vocab import Vocab, decoded_bytes, joining_spaces, spell, stripped_spaces
from tokviz.corpus.tokenized import IGNORED
from tokviz.features.decode.drift import Drift, drift_findings, drift_in
from tokviz.features.labels.findings import in_vocab
from tokviz.features.labels.labels import CheckedRow
from tokviz.picture.probabilities import Floats
from tokviz.runtime import lazy

NO_ID = -1
_ESCAPED_BYTE_LENGTH = len(r"\xf0")


@dataclass(frozen=True)
class Mark:
    """A span of `shown` that stands in for something other than text."""

    start: int
    end: int
    kind: str  # masked, invalid or bytes


@dataclass(frozen=True)
class Alternative:
    """One of the likeliest tokens at a position. The token that was chosen may be among them."""

    id: int | None
    token: str  # As it is drawn, with escapes for hidden characters and for stray bytes.
    logprob: float | None


@dataclass(frozen=True, eq=False)
class Candidates:
    """Tokens that the model chose or could have chosen."""

    ids: Ints  # NO_ID where the response has none.
    labels: list[str]
    logprobs: Floats  # NaN where it has none.


@dataclass(frozen=True, eq=False)
class Sampling:
    """What a row has only if it comes from a response."""

    title: str  # `Prompt` or `Choice 2`.
    tokens: Candidates
    others: Candidates  # The alternatives of all tokens, end to end.
    bounds: Ints  # Token `i` has those from `bounds[i]` up to `bounds[i + 1]`.
    ranking: Floats  # The tokens' log probabilities with the server's stand-ins, which are the least likely.
    merged: Flags  # Which are listed as one token but are several, with the last one's id and probability.
    spelled: bool  # The ids are the chosen tokenizer's.
    has_all_ids: bool
    stop: str | None  # Why generation stopped, in the server's word.
    count: int  # Of its tokens. The server may have counted more than it lists.

    @property
    def scored(self) -> int:
        """How many tokens have a probability."""
        return int(np.count_nonzero(~np.isnan(self.tokens.logprobs)))

    @property
    def perplexity(self) -> float | None:
        """That of the tokens that have a probability, unless there are none or no float holds it."""
        loss = -float(np.nanmean(self.tokens.logprobs)) if self.scored else math.inf
        return math.exp(loss) if loss < 700 else None

    def alternatives(self, first: int, end: int) -> list[list[Alternative]]:
        """Return the alternatives of each token from `first` up to `end`."""
        bounds = self.bounds[first : end + 1]
        part = slice(bounds[0], bounds[-1])
        ids = [None if each == NO_ID else each for each in self.others.ids[part].tolist()]
        flat = list(map(Alternative, ids, self.others.labels[part], _or_none(self.others.logprobs[part])))
        return [flat[start:stop] for start, stop in pairwise((bounds - bounds[0]).tolist())]


@dataclass(frozen=True, eq=False)
class Row:
    """One row of ids, decoded."""

    ids: Ints  # Of a response that leaves some out, a masked array, whose `tolist()` has None there.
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
    drift: list[Drift] = field(default_factory=list)
    sampling: Sampling | None = None  # Only a response's rows have it, and the four values below.

    @lazy
    def logprobs(self) -> list[float | None] | None:
        return _or_none(self.sampling.tokens.logprobs) if self.sampling else None

    @lazy
    def alternatives(self) -> list[list[Alternative]] | None:
        return self.sampling.alternatives(0, len(self.ids)) if self.sampling else None

    @property
    def perplexity(self) -> float | None:
        return self.sampling.perplexity if self.sampling else None

    @property
    def stop(self) -> str | None:
        return self.sampling.stop if self.sampling else None

    @lazy
    def segments(self) -> Segments:
        return segments_of(self.shown, self.starts, self.ends)


def decoded_row(
    tokenizer: Tokenizer, ids: Ints, checked: CheckedRow | None = None, alone: bool = True
) -> Row:
    """Return a row with its drift, and what was `checked` of its labels. It is `alone` unless in a batch."""
    vocab = tokenizer.vocab
    known = in_vocab(vocab, ids)
    text = _text(vocab, ids[known])
    invalid = list(dict.fromkeys(ids[~known & (ids != IGNORED)].tolist()))
    special = known & vocab.is_special[np.where(known, ids, 0)]
    row = Row(ids, text, *_shown(vocab, ids, known), invalid, text, False, None, special)
    if known.all():
        row = replace(row, **as_typed(tokenizer, ids, alone))
    if row.other_ids is not None or not known.all():
        drift = drift_in(tokenizer, ids, known)
        row = replace(row, drift=drift, findings=drift_findings(drift))
    if checked is None:
        return row
    target = checked.target
    return replace(
        row,
        objective=checked.objective,
        mask=None if checked.mask is None else checked.mask.astype(np.int8),
        padding=int(checked.padding.sum()),
        target=None if target is None else _shown(vocab, target, in_vocab(vocab, target))[0],
        findings=checked.findings + row.findings,
    )


def _or_none(logprobs: Floats) -> list[float | None]:
    """Return the values as a list, with None for NaN."""
    return [None if math.isnan(each) else each for each in logprobs.tolist()]


def _text(vocab: Vocab, ids: Ints) -> str:
    return decoded_bytes(vocab, ids).decode("utf-8", "replace")


def as_typed(tokenizer: Tokenizer, ids: Ints, alone: bool = True) -> dict[str, Any]:
    """Return a row's `input_text`, `add_special` and `other_ids`.

    Special tokens that stand where the tokenizer would add them are left for it to add, unless the row is
    one of several that will be typed as one text.
    """
    before, after = tokenizer.added_specials
    end = len(ids) - len(after)
    parts = [(ids, False)]
    if (before or after) and end >= len(before) and [*ids[: len(before)], *ids[end:]] == before + after:
        parts.insert(0 if alone else 1, (ids[len(before) : end], True))
    attempts: list[dict[str, Any]] = []
    for part, add_special in parts:
        for text in _spellings(tokenizer.vocab, part):
            again = tokenizer.encode(text, add_special).ids
            other_ids = None if np.array_equal(again, ids) else again
            attempts.append({"input_text": text, "add_special": add_special, "other_ids": other_ids})
            if other_ids is None:
                return attempts[-1]
    return min(attempts, key=lambda attempt: abs(len(attempt["other_ids"]) - len(ids)))


def _spellings(vocab: Vocab, ids: Ints) -> list[str]:
    """Return the ids' text, then that for a tokenizer that puts its space marker after each special token."""
    texts = [_text(vocab, ids)]
    if vocab.opening_spaces:
        parts = np.split(ids, np.flatnonzero(vocab.is_special[ids]) + 1)
        texts.append("".join(_text(vocab, part) for part in parts))
    return list(dict.fromkeys(texts))


def _shown(vocab: Vocab, ids: Ints, known: Flags) -> tuple[str, Ints, Ints, list[Mark]]:
    """Return a row's `shown`, `starts`, `ends` and `marks`."""
    data, holes = _bytes_by_token(vocab, ids, known)
    spaces = joining_spaces(vocab, np.where(known, ids, 0))
    return laid_out(data, None if spaces is None else spaces & known, holes)


def laid_out(
    data: Any, spaces: Flags | None = None, holes: Sequence[tuple[int, int, str]] = ()
) -> tuple[str, Ints, Ints, list[Mark]]:
    """Return `shown`, `starts`, `ends` and `marks` for an array of each token's bytes."""
    lengths = np.fromiter(map(len, data), np.int32, len(data))
    spaces = np.zeros(len(data), bool) if spaces is None else spaces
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

    marks = [
        Mark(int(shown_offsets[first]), int(shown_offsets[end]), "bytes") for first, end in runs_of(stray)
    ]
    for first, end, kind in holes:
        starts[first:end] = starts[first]
        marks.append(Mark(int(starts[first]), int(ends[first]), kind))
    return raw.decode("utf-8", "backslashreplace"), starts, ends, sorted(marks, key=lambda mark: mark.start)


def _bytes_by_token(vocab: Vocab, ids: Ints, known: Flags) -> tuple[Any, list[tuple[int, int, str]]]:
    """Return an array of the bytes to show for each id, and the holes: ranges of masked or invalid ids."""
    safe, masked = np.where(known, ids, 0), ids == IGNORED  # Id 0 stands in for holes, to index tables.
    data = vocab.data_column[safe]
    if vocab.denormalizer:
        for first, end in runs_of(known):
            spelled = spell(vocab, ids[first:end])
            if "\ufffd" not in spelled.text:  # Bytes that form no character are still to be shown.
                data[first:end] = [spelled.text[a:b].encode() for a, b in pairwise([0, *spelled.ends])]
    if known[:1].any():  # There is a first id, and it is no hole.
        data[0] = data[0][stripped_spaces(vocab, safe) :]
    holes = [(at, at + 1, "invalid") for at in np.flatnonzero(~known & ~masked).tolist()]
    holes += [(first, end, "masked") for first, end in runs_of(masked)]
    data[masked] = b""
    for first, end, kind in holes:
        count = f" ×{end - first}" if end - first > 1 else ""
        data[first] = (f"[masked{count}]" if kind == "masked" else f"[no id {ids[first]}]").encode()
    return data, holes
