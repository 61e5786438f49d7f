"""Seams: places where a picture can be cut and joined, as what is drawn on one side ignores the other.

An excerpt's own start and end are no guide: they get a dummy prefix or added specials, and lose spaces. But
between two cuts that a backend proves, the excerpt's ids are those of the whole text. A seam is a cut with
another on each side, across which neither a loss nor the choice of a color reaches.
"""

import heapq
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from tokviz.core.losses import KINDS
from tokviz.core.tokens import Tokens
from tokviz.picture.marks import own_colors

_DROPPED = KINDS.index("dropped")


def first_seam(tokens: Sequence[Tokens], start: int, end: int) -> int | None:
    """A seam of all these tokenizers in their text, whatever stands before `start` and after `end`."""
    cuts: deque[int] = deque(maxlen=3)
    for cut in _shared_cuts(tokens, start, end):
        cuts.append(cut)
        if len(cuts) == 3 and all(_is_seam(each, *cuts) for each in tokens):
            return cuts[1]
    return None


def _shared_cuts(tokens: Sequence[Tokens], start: int, end: int) -> Iterator[int]:
    cuts = heapq.merge(*(each.tokenizer.backend.cuts(each.text[start:end]) for each in tokens))
    return (start + cut for cut, same in groupby(cuts) if len(list(same)) == len(tokens))


def _is_seam(tokens: Tokens, earlier: int, place: int, later: int) -> bool:
    losses, bounds, firsts = tokens.losses, tokens.segments.bounds, tokens.segments.firsts
    # White space is paired with what came back from ink to ink, and a dropped letter has no ink.
    reaches = losses.ends + (losses.kinds == _DROPPED) > place
    if (reaches & (losses.starts < place)).any():
        return False
    first, middle, last = bounds.searchsorted([earlier, place, later])
    if bounds[middle] != place or not firsts[first] < firsts[middle] < firsts[last]:
        return False
    # Segments of one color take turns with another color, counted from the start of their run.
    previous = firsts[firsts.searchsorted(firsts[middle]) - 1]
    left, right = own_colors(tokens.ids[np.array([previous, firsts[middle]])])
    return bool(left != right)
