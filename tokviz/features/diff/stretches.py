"""Encode a file of any size in stretches, which together have the ids that the whole file has.

Not every tokenizer can prove where a text may be cut, so each cut is tried instead. A passage is encoded
after a little of the text before it, its *context*. The cut holds if, for both tokenizers, the context has
the same ids alone, at the start of this passage and at the end of the last. Otherwise the two become one.

No cut can keep the rounding of a SentencePiece Unigram model, which sums its scores from the text's start.
Where two segmentations nearly tie, it may choose otherwise in a passage than in the whole file.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

import numpy as np

from tokviz.core.arrays import Flags, Ints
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


def stretches_of(
    blocks: Iterable[str], tokenizers: Sequence[Tokenizer], parse_special: bool
) -> Iterator["Stretch"]:
    """Yield the text of the blocks in stretches. Only text in which no cut holds is kept past `_STRETCH`."""
    text, start, enough = "", 0, _STRETCH  # What comes before `start` is the next passage's context.
    for block in chain(blocks, [None]):
        text += block or ""
        if len(text) == start or (block is not None and len(text) < enough):
            continue
        stretch = Stretch(text, start, tokenizers, parse_special)
        if block is not None:  # The last passage may go on in the next block.
            stretch.cuts.pop()
            context_start = stretch.context_starts[stretch.cuts[-1]]
            text, start = text[context_start:], stretch.cuts[-1] - context_start
            enough = max(_STRETCH, 2 * len(text))
        if len(stretch.cuts) > 1:
            yield stretch


class Stretch:
    """A text from `start` on, in passages between those cuts that hold. A `side` is a tokenizer's index."""

    def __init__(self, text: str, start: int, tokenizers: Sequence[Tokenizer], parse_special: bool) -> None:
        self._text, self._tokenizers, self._parse_special = text, tokenizers, parse_special
        self._ids: dict[_Range, list[Ints]] = {}  # By side.
        candidates = list(_candidates(text, start))
        self.context_starts = {start: 0} | {cut: _context_start(text, cut) for cut in candidates}
        self.cuts = [start, *candidates, len(text)]
        while True:
            self._encode([*self._windows(), *map(self._context, self.cuts[:-1])])
            around = zip(self.cuts[1:-1], pairwise(self._windows()), strict=True)
            holding = [cut for cut, (before, after) in around if self._holds(cut, before, after)]
            if len(holding) == len(self.cuts) - 2:
                break
            self.cuts = [start, *holding, len(text)]

    @property
    def text(self) -> str:
        return self._text[self.cuts[0] : self.cuts[-1]]

    def ids(self, side: int) -> Ints:
        return np.concatenate([self._ids[each][side] for each in self._windows()])[self._is_own(side)]

    def spans(self, side: int) -> tuple[Ints, Ints]:
        """Return where each of a side's ids starts and ends in `text`."""
        texts = [self._text[start:stop] for start, stop in self._windows()]
        rows = [self._ids[each][side] for each in self._windows()]
        by_chunk, ids = list(zip(texts, rows, strict=True)), np.concatenate(rows)
        tokens = Tokens(self._tokenizers[side], "".join(texts), ids, False, self._parse_special, by_chunk)
        # Take the contexts out again: their characters, and their tokens.
        context_lengths = [cut - self.context_starts[cut] for cut in self.cuts[:-1]]
        shifts, is_own = np.repeat(np.cumsum(context_lengths), list(map(len, rows))), self._is_own(side)
        starts, ends = (
            (each - shifts)[is_own].clip(0, len(self.text)) for each in (tokens.starts, tokens.ends)
        )
        return starts, ends

    def _is_own(self, side: int) -> Flags:
        """Return, for each of a side's ids in all the windows, whether it comes after the context's."""
        flags = [
            np.arange(len(self._ids[window][side])) >= len(self._ids[self._context(cut)][side])
            for cut, window in zip(self.cuts[:-1], self._windows(), strict=True)
        ]
        return np.concatenate(flags)

    def _context(self, cut: int) -> _Range:
        return self.context_starts[cut], cut

    def _windows(self) -> list[_Range]:
        """Return each passage with its context."""
        return [(self.context_starts[cut], stop) for cut, stop in pairwise(self.cuts)]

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
