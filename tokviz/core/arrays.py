"""Text, ranges and Unicode properties as NumPy arrays."""

import sys
from collections.abc import Sequence
from itertools import chain

import numpy as np
import regex
from numpy.typing import NDArray

CODE_POINTS = sys.maxunicode + 1
Ints = NDArray[np.signedinteger]
Flags = NDArray[np.bool_]


def code_points(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4")


def text_of(points: Ints) -> str:
    return points.astype("<i4").tobytes().decode("utf-32-le", "surrogatepass")


def running_total(counts: Ints | Flags) -> Ints:
    """Return the sums of the first 0, 1, … n counts: `[2, 3]` gives `[0, 2, 5]`."""
    totals = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=totals[1:])
    return totals


def any_in_each(flags: Flags, lengths: Ints) -> Flags:
    """Return which groups hold a true flag, where `flags` lie in groups of these `lengths`.

    >>> any_in_each(np.array([False, True, False]), np.array([2, 0, 1])).tolist()
    [True, False, False]
    """
    return np.diff(running_total(flags)[running_total(lengths)]) > 0


def indexes_in(starts: Ints, ends: Ints) -> Ints:
    """Return every index of every range, in order: `[0, 5]` to `[2, 6]` gives `[0, 1, 5]`."""
    lengths = ends - starts
    totals = running_total(lengths)
    return np.repeat(starts - totals[:-1], lengths) + np.arange(totals[-1], dtype=np.int32)


def runs_of(flags: Flags) -> list[list[int]]:
    """Return where each run of True starts and ends."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def joined_ids(rows: Sequence[Sequence[int] | Ints]) -> Ints:
    """Return one or more rows of ids, which are all lists or all arrays, end to end."""
    if isinstance(rows[0], np.ndarray):
        return np.concatenate(rows).astype(np.int32)
    return np.fromiter(chain.from_iterable(rows), np.int32)


def shared_prefix(first: Sequence[object] | Ints, second: Sequence[object] | Ints) -> int:
    """Return how many items agree from the start.

    >>> shared_prefix("tea", "ten")
    2
    """
    shorter = min(len(first), len(second))
    if isinstance(first, np.ndarray):
        return int(np.append(first[:shorter] != second[:shorter], True).argmax())
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (one, other) in pairs if one != other), shorter)


class CharacterClass:
    """Tests arrays of code points against a pattern. Each code point is matched once, then looked up."""

    def __init__(self, pattern: str) -> None:
        self._match = regex.compile(pattern).match
        self._answers = np.zeros(CODE_POINTS, np.int8)  # 0 not asked yet, 1 yes, -1 no

    def __call__(self, points: Ints) -> Flags:
        answers = self._answers[points]
        if not answers.all():
            new = np.unique(points[answers == 0])
            self._answers[new] = [1 if self._match(chr(point)) else -1 for point in new.tolist()]
            answers = self._answers[points]
        return answers > 0


is_white_space = CharacterClass(r"\p{White_Space}")
