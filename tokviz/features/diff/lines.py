"""Find the lines of a stretch in which two tokenizers' ids differ.

A token is *shared* if the other side has the same one in the same place. A *gap* is a run of other tokens, of
either side, between two shared ones. A line differs if it holds part of a gap, or a shared token's other id.
"""

import re
from typing import NamedTuple

import numpy as np

from tokviz.core.arrays import Flags, Ints, code_points, indexes_in
from tokviz.features.diff.stretches import Stretch

# Differences are grouped by the ids of their first differing pieces. END is the end of a side's tokens.
GroupKey = tuple[int, int]
END = -1
ONLY_NUMBERS: GroupKey = (END, END)  # The pieces are the same throughout, and their ids are not.

_LINE_END = re.compile(r"\r\n?|\n")


class LineDifference(NamedTuple):
    line: int  # From 0, in the stretch.
    key: GroupKey
    position: int  # Where in the text the difference begins, which may be in an earlier line.


def line_bounds(text: str) -> list[int]:
    """Return where each line starts, and then where the last one ends. That one may be empty."""
    return [0, *(found.end() for found in _LINE_END.finditer(text)), len(text)]


def differing_lines(stretch: Stretch, counterpart: Ints) -> tuple[list[LineDifference], list[int]]:
    """Return the first difference of each line that has one, and the `line_bounds` if there are any.

    `counterpart` has, for each id of the first side, the second's id for that token.
    """
    first, second = stretch.sides
    ours, theirs = first.ids, second.ids
    if np.array_equal(ours, theirs):
        return [], []
    our_spans = stretch.spans(first)
    if len(ours) == len(theirs) and _are_same(ours, theirs, counterpart).all():
        their_spans, gaps = our_spans, np.zeros((4, 0), int)
    else:
        their_spans = stretch.spans(second)
        gaps = _gaps(ours, theirs, our_spans[1], their_spans[1], counterpart)
    gaps, keys = _with_keys(gaps, ours, theirs, counterpart)
    our_starts, our_stops, their_starts, their_stops = gaps
    in_our_gaps, in_their_gaps = indexes_in(our_starts, our_stops), indexes_in(their_starts, their_stops)
    our_positions, their_positions = (
        _positions(stretch.text, our_spans),
        _positions(stretch.text, their_spans),
    )

    # Each token in a gap, of either side: where it is, and which gap it is in.
    positions = np.concatenate([our_positions[in_our_gaps], their_positions[in_their_gaps]])
    numbers = np.arange(len(keys))
    gap_of = np.concatenate(
        [numbers.repeat(our_stops - our_starts), numbers.repeat(their_stops - their_starts)]
    )
    gap_positions = np.full(len(keys), len(stretch.text))
    np.minimum.at(gap_positions, gap_of, positions)

    bounds = line_bounds(stretch.text)
    is_renumbered = np.delete(ours, in_our_gaps) != np.delete(theirs, in_their_gaps)
    renumbered = np.delete(our_positions, in_our_gaps)[is_renumbered]
    found = {
        line: LineDifference(line, ONLY_NUMBERS, int(renumbered[at]))
        for line, at in _firsts(renumbered, bounds)
    }
    order = np.argsort(positions, kind="stable")
    for line, at in _firsts(positions[order], bounds):
        gap = gap_of[order[at]]
        found[line] = LineDifference(line, keys[gap], int(gap_positions[gap]))
    return sorted(found.values()), bounds


def _are_same(ours: Ints, theirs: Ints, counterpart: Ints) -> Flags:
    """Return which pairs of ids are equal, or stand for the same token."""
    is_counterpart: Flags = (counterpart[ours] == theirs) & (ours != END) & (theirs != END)
    return (ours == theirs) | is_counterpart


def _gaps(ours: Ints, theirs: Ints, our_ends: Ints, their_ends: Ints, counterpart: Ints) -> Ints:
    """Return four rows: where each gap starts and stops among the first side's tokens, then the second's."""
    _, here, there = np.intersect1d(_distinct(our_ends), _distinct(their_ends), True, return_indices=True)
    is_shared = _are_same(ours[here], theirs[there], counterpart)
    here, there = here[is_shared], there[is_shared]
    gaps = np.array(
        [
            np.append(0, here + 1),
            np.append(here, len(ours)),
            np.append(0, there + 1),
            np.append(there, len(theirs)),
        ]
    )
    return gaps[:, (gaps[0] < gaps[1]) | (gaps[2] < gaps[3])]


def _distinct(ends: Ints) -> Ints:
    """Return a number for each token's end. Those that end together, as a character's bytes do, count up."""
    ends = np.maximum.accumulate(ends).astype(np.int64)
    return (ends << 32) + np.arange(len(ends)) - ends.searchsorted(ends)


def _with_keys(gaps: Ints, ours: Ints, theirs: Ints, counterpart: Ints) -> tuple[Ints, list[GroupKey]]:
    """Return the gaps and the first differing ids of each, less any whose tokens only lie elsewhere."""
    ours, theirs = np.append(ours, END), np.append(theirs, END)
    our_starts, our_stops, their_starts, their_stops = gaps
    here, there = our_starts.copy(), their_starts.copy()
    is_even = our_stops - our_starts == their_stops - their_starts
    is_real = np.ones(len(here), bool)
    moving = np.arange(len(here))
    while len(moving := moving[_are_same(ours[here[moving]], theirs[there[moving]], counterpart)]):
        is_used_up = (ours[here[moving]] == END) | (is_even[moving] & (here[moving] + 1 == our_stops[moving]))
        is_real[moving[is_used_up]] = ~is_even[moving[is_used_up]]
        moving = moving[~is_used_up]
        here[moving] += 1
        there[moving] += 1
    return gaps[:, is_real], list(
        zip(ours[here[is_real]].tolist(), theirs[there[is_real]].tolist(), strict=True)
    )


def _positions(text: str, spans: tuple[Ints, Ints]) -> Ints:
    r"""Return the character of each token that tells its line: the first of `.\n`, the last of `\nword`."""
    starts, ends = spans
    lasts = np.maximum(ends - 1, starts).clip(0, len(text) - 1)
    return np.where(code_points(text)[lasts] <= ord(" "), np.minimum(starts, lasts), lasts)


def _firsts(positions: Ints, bounds: list[int]) -> list[tuple[int, int]]:
    """Return each line that holds one of these rising positions, with the index of its first."""
    firsts = np.maximum.accumulate(positions).searchsorted(bounds)
    lines = np.flatnonzero(np.diff(firsts))
    return list(zip(lines.tolist(), firsts[lines].tolist(), strict=True))
