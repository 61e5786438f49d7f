"""Encode a file of any size in stretches, which together have the ids that the whole file has.

Not every tokenizer can prove where a text may be cut, so each cut is tried instead. A passage is encoded
after a little of the text before it, its *context*. The cut holds if, for both tokenizers, the context has
the same ids alone, at the start of this passage and at the end of the last. Otherwise the two become one.

No cut can keep the rounding of a SentencePiece Unigram model, which sums its scores from the text's start.
Where two segmentations nearly tie, it may choose otherwise in a passage than in the whole file.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from tokviz.core.arrays import Ints, running_total
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens

# All in characters.
_STRETCH = 500_000
_PASSAGE = 4_000
_CONTEXT = 40
_SEARCHED = 1_000  # For a good cut, and for the start of the context's first word.
# Where a cut is likeliest to hold: between words, at the end of one, or anywhere but inside CR LF.
_CUTS = [re.compile(each) for each in (r"(?<=\w) (?=\S)", r"(?<=\w)\W", r"(?s)(?<!\r).")]

_Range = tuple[int, int]


@dataclass(frozen=True)
class Side:
    """One tokenizer's ids for the passages of a stretch."""

    tokenizer: Tokenizer
    passages: list[Ints]  # Each begins with the ids of its context.
    in_context: list[int]  # How many those are.

    @property
    def ids(self) -> Ints:
        return np.concatenate(
            [ids[count:] for ids, count in zip(self.passages, self.in_context, strict=True)]
        )


@dataclass(frozen=True)
class Stretch:
    """Consecutive passages of a file."""

    text: str
    passages: list[str]  # Each after its context.
    context_lengths: list[int]
    sides: list[Side]
    parse_special: bool

    def spans(self, side: Side) -> tuple[Ints, Ints]:
        """Return where each of a side's ids starts and ends in `text`."""
        by_chunk = list(zip(self.passages, side.passages, strict=True))
        all_ids = np.concatenate(side.passages)
        tokens = Tokens(side.tokenizer, "".join(self.passages), all_ids, False, self.parse_special, by_chunk)
        # Take the contexts out again: their tokens, and their characters.
        counts = np.array(list(map(len, side.passages)))
        is_own = np.arange(len(all_ids)) >= np.repeat(running_total(counts)[:-1] + side.in_context, counts)
        shifts = np.repeat(np.cumsum(self.context_lengths), counts)
        starts, ends = (
            (each - shifts)[is_own].clip(0, len(self.text)) for each in (tokens.starts, tokens.ends)
        )
        return starts, ends


def stretches_of(
    blocks: Iterable[str], tokenizers: Sequence[Tokenizer], parse_special: bool
) -> Iterator[Stretch]:
    """Yield the text of the blocks in stretches. Only text in which no cut holds is kept past `_STRETCH`."""
    text, start, enough = "", 0, _STRETCH  # What comes before `start` is the next passage's context.
    for block in chain(blocks, [None]):
        text += block or ""
        if len(text) == start or (block is not None and len(text) < enough):
            continue
        passages = _Passages(text, start, tokenizers, parse_special)
        # The last passage may go on in the next block.
        cuts = passages.cuts if block is None else passages.cuts[:-1]
        if len(cuts) > 1:
            yield passages.stretch(cuts)
        if block is not None:
            context_start = passages.context_starts[cuts[-1]]
            text, start = text[context_start:], cuts[-1] - context_start
            enough = max(_STRETCH, 2 * len(text))


class _Passages:
    """A text cut from `start` on, at those cuts that hold."""

    def __init__(self, text: str, start: int, tokenizers: Sequence[Tokenizer], parse_special: bool) -> None:
        self._text, self._tokenizers, self._parse_special = text, tokenizers, parse_special
        self._ids: dict[_Range, list[Ints]] = {}  # By each tokenizer.
        candidates = list(_candidates(text, start))
        self.context_starts = {start: 0} | {cut: _context_start(text, cut) for cut in candidates}
        self.cuts = [start, *candidates, len(text)]
        while True:
            self._encode([*self._windows(self.cuts), *map(self._context, self.cuts[:-1])])
            around = zip(self.cuts[1:-1], pairwise(self._windows(self.cuts)), strict=True)
            holding = [cut for cut, (before, after) in around if self._holds(cut, before, after)]
            if len(holding) == len(self.cuts) - 2:
                break
            self.cuts = [start, *holding, len(text)]

    def stretch(self, cuts: list[int]) -> Stretch:
        windows, contexts = self._windows(cuts), list(map(self._context, cuts[:-1]))
        sides = [
            Side(
                tokenizer,
                [self._ids[each][at] for each in windows],
                [len(self._ids[each][at]) for each in contexts],
            )
            for at, tokenizer in enumerate(self._tokenizers)
        ]
        passages = [self._text[start:stop] for start, stop in windows]
        context_lengths = [stop - start for start, stop in contexts]
        return Stretch(self._text[cuts[0] : cuts[-1]], passages, context_lengths, sides, self._parse_special)

    def _context(self, cut: int) -> _Range:
        return self.context_starts[cut], cut

    def _windows(self, cuts: list[int]) -> list[_Range]:
        """Return each passage with its context."""
        return [(self.context_starts[cut], stop) for cut, stop in pairwise(cuts)]

    def _encode(self, ranges: list[_Range]) -> None:
        new = [each for each in ranges if each not in self._ids]
        texts = [self._text[start:stop] for start, stop in new]
        by_tokenizer = [tokenizer.batch_ids(texts, self._parse_special) for tokenizer in self._tokenizers]
        for each, *rows in zip(new, *by_tokenizer, strict=True):
            self._ids[each] = [np.array(row, np.int32) for row in rows]

    def _holds(self, cut: int, before: _Range, after: _Range) -> bool:
        for context, earlier, later in zip(
            *map(self._ids.__getitem__, (self._context(cut), before, after)), strict=True
        ):
            # A context's first ids are those of a text's start, so only its second half must match.
            half = len(context) // 2
            if not half or not np.array_equal(later[: len(context)], context):
                return False
            if not np.array_equal(earlier[-half:], context[-half:]):
                return False
        return True


def _candidates(text: str, start: int) -> Iterator[int]:
    """Yield a place to cut after about every `_PASSAGE` characters, with enough text after it to try it."""
    for position in range(start + _PASSAGE, len(text) - 2 * _SEARCHED, _PASSAGE):
        matches = (pattern.search(text, position, position + _SEARCHED) for pattern in _CUTS)
        if found := next(filter(None, matches), None):
            yield found.start()


def _context_start(text: str, cut: int) -> int:
    """Return where a cut's context starts: with a word if it can, so that no run is entered halfway."""
    latest = cut - _CONTEXT
    space = max(text.rfind(each, max(latest - _SEARCHED, 0), latest) for each in " \n")
    return space + 1 if space >= 0 else latest
