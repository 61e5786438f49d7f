"""Segments: the smallest runs of whole grapheme clusters that hold whole tokens. They are what is drawn."""

from dataclasses import dataclass

import numpy as np
import regex

from tokviz.core.arrays import Flags, Ints, code_points, running_total, text_of
from tokviz.core.characters import CharacterClass

# `\X` alone counts back to the start of a run of flags at every flag.
_CLUSTER = regex.compile(r"\p{GCB=Regional_Indicator}{2}(?=\p{GCB=Regional_Indicator})|\X")
# Two neighbors never share a cluster unless one of them is in this class.
_may_join = CharacterClass(r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=LF}\p{GCB=LV}\p{GCB=LVT}]")


@dataclass(frozen=True)
class Segments:
    """Segment `i` is `text[bounds[i]:bounds[i + 1]]` and holds tokens `firsts[i]` up to `firsts[i + 1]`.

    It holds no token where text is not covered, and no text where a token stands for none.
    """

    bounds: Ints
    firsts: Ints

    def __len__(self) -> int:
        return len(self.bounds) - 1


def segments_of(text: str, starts: Ints, ends: Ints) -> Segments:
    breaks = cluster_breaks(text)
    if breaks.all():
        lefts, rights = starts, ends
    else:
        places, passed = np.flatnonzero(breaks), running_total(breaks)
        lefts, rights = places[passed[starts + 1] - 1], places[passed[ends]]
    reach = np.maximum.accumulate(rights)
    opens = np.ones(len(starts), bool)
    opens[1:] = lefts[1:] >= reach[:-1]
    firsts = np.append(np.flatnonzero(opens), len(starts))
    bounds = np.append(lefts[firsts[:-1]], len(text))
    covered = np.append(0, reach[firsts[1:] - 1])
    gaps = np.flatnonzero(covered < bounds)
    return Segments(np.insert(bounds, gaps, covered[gaps]), np.insert(firsts, gaps, firsts[gaps]))


def cluster_breaks(text: str) -> Flags:
    """For each of the `len(text) + 1` places: does it lie between two grapheme clusters?"""
    points = code_points(text)
    joins = _may_join(points)
    near = joins.copy()
    near[1:] |= joins[:-1]
    near[:-1] |= joins[1:]
    characters = np.flatnonzero(near)
    clusters = _CLUSTER.findall(text_of(points[characters]))
    breaks = np.append(~near, True)
    breaks[characters[running_total(np.fromiter(map(len, clusters), np.int32))[:-1]]] = True
    return breaks
