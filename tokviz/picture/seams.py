"""Finds seams: offsets where a picture can be cut and joined, since neither side affects the other.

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
    """Return the first offset in `start:end` that is a seam for all these tokenizers, or None.

    It stays one whatever text stands outside that range.
    """
    cuts: deque[int] = deque(maxlen=3)
    for cut in _shared_cuts(tokens, start, end):
        cuts.append(cut)
        if len(cuts) == 3 and all(_is_seam(each, *cuts) for each in tokens):
            return cuts[1]
    return None


def _shared_cuts(tokens: Sequence[Tokens], start: int, end: int) -> Iterator[int]:
    """Yield the offsets in `start:end` at which every tokenizer provably cuts, ascending."""
    cuts = heapq.merge(*(each.tokenizer.backend.cuts(each.text[start:end]) for each in tokens))
    return (start + cut for cut, same in groupby(cuts) if len(list(same)) == len(tokens))


def _is_seam(tokens: Tokens, previous_cut: int, cut: int, next_cut: int) -> bool:
    """Return whether `cut` has tokens on both sides, and no loss or run of one color reaches across it."""
    losses, bounds, firsts = tokens.losses, tokens.segments.bounds, tokens.segments.firsts
    # A dropped letter also affects how the white space after it is aligned, so it reaches one further.
    loss_ends = losses.ends + (losses.kinds == _DROPPED)
    if ((losses.starts < cut) & (cut < loss_ends)).any():
        return False
    before, at, after = bounds.searchsorted([previous_cut, cut, next_cut])
    if bounds[at] != cut or not firsts[before] < firsts[at] < firsts[after]:
        return False
    # Segments of one color take turns with another color, counted from the start of their run.
    left_token = firsts[firsts.searchsorted(firsts[at]) - 1]
    left, right = own_colors(tokens.ids[np.array([left_token, firsts[at]])])
    return bool(left != right)
