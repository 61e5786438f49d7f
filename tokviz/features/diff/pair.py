"""Where two tokenizers part on a text, and the least text on which they part in that way."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from tokviz.core.arrays import Ints, indexes_in, running_total
from tokviz.core.tokenizer import Tokenizer

# The ids of the first differing pieces. END stands for a side that has run out of tokens.
Parting = tuple[int, int]
END = -1
ONLY_NUMBERS: Parting = (END, END)  # The pieces are the same throughout, and their ids are not.

_NEAR = 200  # Characters kept on each side of a difference in a long text.
_MOST_TRIALS = 2_000
_MOST_TRIED_CHARACTERS = 2_000_000


class Split(NamedTuple):
    text: int  # Its place in the batch.
    token: int  # How many tokens come before the difference.
    parting: Parting


@dataclass(frozen=True)
class Pair:
    first: Tokenizer
    second: Tokenizer
    counterpart: Ints  # For each id of the first, the second's id for that token.
    parse_special: bool

    def splits(self, texts: Sequence[str]) -> list[Split]:
        """The texts whose ids differ."""
        (ours, our_bounds), (theirs, their_bounds) = (
            self._ids(side, texts) for side in (self.first, self.second)
        )
        if np.array_equal(our_bounds, their_bounds) and np.array_equal(ours, theirs):
            return []
        # Each text's END is compared too, so a text that is only longer on one side differs there.
        lengths = np.minimum(np.diff(our_bounds), np.diff(their_bounds))
        ours = ours[indexes_in(our_bounds[:-1], our_bounds[:-1] + lengths)]
        theirs = theirs[indexes_in(their_bounds[:-1], their_bounds[:-1] + lengths)]
        bounds = running_total(lengths)
        other_id = _firsts(ours != theirs, bounds)
        differing = np.flatnonzero(other_id < bounds[1:])

        ended = ours == END
        unlike = np.where(ended, theirs != END, (theirs == END) | (self.counterpart[ours] != theirs))
        other_piece = _firsts(unlike, bounds)[differing]
        recut = other_piece < bounds[1:][differing]
        at = np.where(recut, other_piece, other_id[differing])
        partings = zip(*(np.where(recut, side[at], END).tolist() for side in (ours, theirs)), strict=True)
        return list(map(Split, differing.tolist(), (at - bounds[differing]).tolist(), partings))

    def around(self, text: str, split: Split) -> str:
        """The part of a long text near its difference, if that is enough to show it."""
        starts = self.first.encode(text, False, self.parse_special).starts
        at = int(starts[split.token]) if split.token < len(starts) else len(text)
        near = text[max(at - _NEAR, 0) : at + _NEAR]
        return near if self._parts_as(near, split.parting) else text

    def reduced(self, text: str, parting: Parting) -> str:
        """Remove ever smaller runs of characters for as long as the same pieces differ first."""
        trials = tried = 0
        size = len(text) // 2
        while size:
            start, length = 0, len(text)
            while start < len(text):
                trials, tried = trials + 1, tried + len(text)
                if trials > _MOST_TRIALS or tried > _MOST_TRIED_CHARACTERS:
                    return text
                shorter = text[:start] + text[start + size :]
                if shorter and self._parts_as(shorter, parting):
                    text = shorter
                else:
                    start += size
            size = size // 2 or int(len(text) < length)
        return text

    def _parts_as(self, text: str, parting: Parting) -> bool:
        return any(split.parting == parting for split in self.splits([text]))

    def _ids(self, tokenizer: Tokenizer, texts: Sequence[str]) -> tuple[Ints, Ints]:
        """All the ids in one array, with END after each text, and the bounds of the texts in it."""
        if len(texts) == 1:  # It may be a whole file, which `encode` spreads over the cores.
            rows: Sequence[Sequence[int] | Ints] = [tokenizer.encode(texts[0], False, self.parse_special).ids]
        else:
            rows = tokenizer.batch_ids(texts, self.parse_special)
        lengths = np.fromiter(map(len, rows), np.int32, len(rows))
        if isinstance(rows[0], np.ndarray):
            ids = np.concatenate(rows).astype(np.int32)
        else:
            ids = np.fromiter(chain.from_iterable(rows), np.int32, lengths.sum())
        return np.insert(ids, np.cumsum(lengths), END), running_total(lengths + 1)


def _firsts(flags: np.ndarray, bounds: Ints) -> Ints:
    """For each text, the first flagged place from its start on; it may lie in a later text, or past all."""
    flagged = np.append(np.flatnonzero(flags), len(flags))
    return flagged[np.searchsorted(flagged, bounds[:-1])]
