"""What does not come back from a tokenizer, in columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np

from tokviz.core import findings
from tokviz.core.alignment.align import Edits
from tokviz.core.arrays import (
    Flags,
    Ints,
    any_in_each,
    code_points,
    indexes_in,
    is_white_space,
    running_total,
)

KINDS = ("unknown", "whitespace", "dropped", "case", "normalized")
_UNKNOWN, _WHITESPACE, _DROPPED, _CASE, _NORMALIZED = range(len(KINDS))
CAUSES = {kind: findings.KINDS[kind].title for kind in KINDS}
_IS_ERROR = np.array([findings.KINDS[kind].severity == findings.ERROR for kind in KINDS])


@dataclass(frozen=True)
class Loss:
    """A span of the text that did not come back as it was, and what came back in its place."""

    start: int
    end: int
    kind: str
    came_back: str


class Losses(Sequence[Loss]):
    """A text's losses, in order. Replacing each span with what came back gives the decoded text."""

    def __init__(self, edits: Edits, kinds: Ints, decoded: str) -> None:
        self.starts, self.ends, self.decoded_starts, self.decoded_ends = edits.columns
        self.kinds = kinds  # Indexes into KINDS.
        self._decoded = decoded

    @classmethod
    def none(cls) -> "Losses":
        return cls(Edits(*np.zeros((4, 0), np.int32)), np.zeros(0, np.int8), "")

    def __len__(self) -> int:
        return len(self.kinds)

    @overload
    def __getitem__(self, index: int) -> Loss: ...
    @overload
    def __getitem__(self, index: slice) -> list[Loss]: ...
    def __getitem__(self, index: int | slice) -> Loss | list[Loss]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        came_back = self._decoded[self.decoded_starts[index] : self.decoded_ends[index]]
        return Loss(int(self.starts[index]), int(self.ends[index]), KINDS[self.kinds[index]], came_back)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<Losses: {self.counts() or 'none'}>"

    def error_mask(self, length: int) -> Flags:
        """Return, for each of the text's `length` characters, whether it is in a loss that is an error."""
        errors = _IS_ERROR[self.kinds]
        flags = np.zeros(length, bool)
        flags[indexes_in(self.starts[errors], self.ends[errors])] = True
        return flags

    def counts(self) -> dict[str, int]:
        """Return how many losses there are of each kind that occurs."""
        totals = np.bincount(self.kinds, minlength=len(KINDS)).tolist()
        return {kind: total for kind, total in zip(KINDS, totals, strict=True) if total}


def losses_of(text: str, decoded: str, edits: Edits, unknown: Flags) -> Losses:
    """Turn the edits between a text and its decoding into losses. `unknown` marks the unknown tokens' edits.

    1. Narrow each edit to what really differs.
    2. Split a removal into its white space and the rest.
    3. Name each edit's kind.
    4. Join neighbors of one kind.

    Here `A` became `a`, `B` became `b`, and `c ~` became `c`:

    >>> edits = Edits(*np.array([[0, 1, 0, 1], [1, 2, 1, 2], [2, 5, 2, 3]]).T)
    >>> for loss in losses_of("ABc ~", "abc", edits, np.zeros(3, bool)):
    ...     print(loss)
    Loss(start=0, end=2, kind='case', came_back='ab')
    Loss(start=3, end=4, kind='whitespace', came_back='')
    Loss(start=4, end=5, kind='dropped', came_back='')
    """
    before, after = code_points(text), code_points(decoded)
    narrowed = edits[~unknown].narrowed(before, after)
    known = _split_removals(narrowed, before)
    kinds = np.concatenate([_kinds(known, before, after, text, decoded), np.full(unknown.sum(), _UNKNOWN)])
    return _join_neighbors(Edits.joined(known, edits[unknown]), kinds, decoded)


def _join_neighbors(edits: Edits, kinds: Ints, decoded: str) -> Losses:
    """Sort the edits, and join those of one kind that touch."""
    order = edits.order()
    edits, kinds = edits[order], kinds[order]
    other_kind, apart = kinds[1:] != kinds[:-1], edits.starts[1:] != edits.ends[:-1]
    opens = np.ones(len(edits), bool)
    opens[1:] = other_kind | apart
    return Losses(edits.fused(opens), kinds[opens].astype(np.int8), decoded)


def _split_removals(edits: Edits, before: Ints) -> Edits:
    """Cut each removal where white space meets anything else, since their kinds differ."""
    removal = edits.new_starts == edits.new_ends
    removed = edits[removal]
    lengths = removed.ends - removed.starts
    characters = indexes_in(removed.starts, removed.ends)
    is_space = is_white_space(before[characters])
    opens = np.zeros(len(characters), bool)
    opens[1:] = is_space[1:] != is_space[:-1]
    first_of_each_removal = running_total(lengths)[:-1]
    opens[first_of_each_removal] = True
    positions = np.repeat(removed.new_starts, lengths)
    return Edits.joined(edits[~removal], Edits(characters, characters + 1, positions, positions).fused(opens))


def _kinds(edits: Edits, before: Ints, after: Ints, text: str, decoded: str) -> Ints:
    """Return each edit's kind, as an index into KINDS. `before` and `after` are the texts' code points."""
    starts, ends, new_starts, new_ends = edits.columns
    kinds = np.full(len(edits), _NORMALIZED)
    kinds[new_starts == new_ends] = _DROPPED
    only_white_space = _all_white_space(before, starts, ends) & _all_white_space(after, new_starts, new_ends)
    kinds[only_white_space] = _WHITESPACE
    replaced = np.flatnonzero((kinds == _NORMALIZED) & (ends > starts))
    firsts, which = _distinct_replacements(edits[replaced], before, after)
    samples = zip(*(column.tolist() for column in edits[replaced[firsts]].columns), strict=True)
    recased = np.array([_only_case(text[a:b], decoded[c:d]) for a, b, c, d in samples], bool)
    kinds[replaced[recased[which]]] = _CASE
    return kinds


def _distinct_replacements(edits: Edits, before: Ints, after: Ints) -> tuple[Ints, Ints]:
    """Return the first edit of each distinct replacement, and for every edit, which of those it is like.

    Nearly all replace one character in one way, and are judged once. A longer one is like no other.
    """
    one_for_one = (edits.ends - edits.starts == 1) & (edits.new_ends - edits.new_starts == 1)
    both_characters = before[edits.starts].astype(np.int64) << 32 | after[edits.new_starts]
    keys = np.where(one_for_one, both_characters, -1 - np.arange(len(edits)))
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    return firsts, which


def _only_case(written: str, came_back: str) -> bool:
    recased = came_back in (written.lower(), written.upper())
    return recased or written in (came_back.lower(), came_back.upper())


def _all_white_space(points: Ints, starts: Ints, ends: Ints) -> Flags:
    """Return, for each range, whether it holds nothing but white space."""
    return ~any_in_each(~is_white_space(points[indexes_in(starts, ends)]), ends - starts)
