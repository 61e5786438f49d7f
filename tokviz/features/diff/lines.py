"""Find the lines of a stretch in which two tokenizers' ids differ.

The two sides' tokens are walked in step. A *gap* opens at a pair of different tokens, and closes where both
sides have the same token in the same place again. A line differs if it holds part of a gap, or a token that
has another id on the other side.
"""

import re
from typing import NamedTuple

import numpy as np

from tokviz.core.arrays import Ints, code_points
from tokviz.features.diff.stretches import Stretch

# Differences are grouped by the ids of their first differing pieces. END is the end of a side's tokens.
GroupKey = tuple[int, int]
END = -1
ONLY_NUMBERS: GroupKey = (END, END)  # The pieces are the same throughout, and their ids are not.

_LINE_END = re.compile(r"\r\n?|\n")


class LineDifference(NamedTuple):
    key: GroupKey
    position: int  # Where in the text the difference begins, which may be in an earlier line.


class _Columns(NamedTuple):
    """One side's tokens. The last is END, which lies after all the others."""

    ids: list[int]
    ends: list[int]
    positions: list[int]
    lines: list[int]


def differing_lines(stretch: Stretch, counterpart: Ints) -> tuple[dict[int, LineDifference], list[int]]:
    """Return each line's first difference, by its index in the stretch, and the lines' bounds if any differs.

    `counterpart` has, for each id of the first side, the second's id for that token.
    """
    first, second = stretch.ids(0), stretch.ids(1)
    if np.array_equal(first, second):
        return {}, []
    bounds = [0, *(found.end() for found in _LINE_END.finditer(stretch.text)), len(stretch.text)]
    if np.array_equal(counterpart[first], second):  # Only numbers differ, which needs no walk.
        positions = _positions(stretch.text, *stretch.spans(0))[first != second]
        lines, firsts = np.unique(np.searchsorted(bounds, positions, "right") - 1, return_index=True)
        differences = (LineDifference(ONLY_NUMBERS, at) for at in positions[firsts].tolist())
        return dict(zip(lines.tolist(), differences, strict=True)), bounds
    ours, theirs = _columns(stretch, 0, bounds), _columns(stretch, 1, bounds)
    counterparts = [*counterpart[first].tolist(), END]
    renumbered: dict[int, LineDifference] = {}
    in_gaps: dict[int, LineDifference] = {}
    gap, here, there = None, 0, 0
    while (key := (ours.ids[here], theirs.ids[there])) != (END, END):
        our_end, their_end = ours.ends[here], theirs.ends[there]
        is_same = END not in key and key[1] in (key[0], counterparts[here])
        if is_same and (gap is None or our_end == their_end):
            if key[0] != key[1] and ours.lines[here] not in renumbered:
                renumbered[ours.lines[here]] = LineDifference(ONLY_NUMBERS, ours.positions[here])
            gap, here, there = None, here + 1, there + 1
            continue
        gap = gap or LineDifference(key, min(ours.positions[here], theirs.positions[there]))
        # The side that is behind moves on.
        if our_end <= their_end:
            in_gaps.setdefault(ours.lines[here], gap)
            here += 1
        if their_end <= our_end:
            in_gaps.setdefault(theirs.lines[there], gap)
            there += 1
    return renumbered | in_gaps, bounds


def _columns(stretch: Stretch, side: int, bounds: list[int]) -> _Columns:
    starts, ends = stretch.spans(side)
    positions = _positions(stretch.text, starts, ends)
    lines = np.searchsorted(bounds, positions, "right") - 1
    beyond = len(stretch.text) + 1
    ids = stretch.ids(side).tolist()
    return _Columns([*ids, END], [*ends.tolist(), beyond], [*positions.tolist(), beyond], lines.tolist())


def _positions(text: str, starts: Ints, ends: Ints) -> Ints:
    r"""Return the character of each token that tells its line: the first of `.\n`, the last of `\nword`."""
    lasts = np.maximum(ends - 1, starts).clip(0, len(text) - 1)
    return np.where(code_points(text)[lasts] <= ord(" "), np.minimum(starts, lasts), lasts)
