"""White space that an added token swallows. It is no token's, even where a space marker stands beside it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex

from tokviz.core.arrays import Ints


@dataclass(frozen=True)
class Stripping:
    """The added tokens that swallow the white space on their left, and those that do on their right."""

    left: frozenset[int] = frozenset()  # The ids with `lstrip`.
    right: frozenset[int] = frozenset()
    white_space: str = r"\p{White_Space}"  # What the library takes for it, as a pattern for one character.

    @classmethod
    def of(cls, added: Mapping[int, Any], white_space: str = white_space) -> "Stripping | None":
        """Return the stripping of some `AddedToken`s by id, or None if none of them strips."""
        left = frozenset(token_id for token_id, token in added.items() if token.lstrip)
        right = frozenset(token_id for token_id, token in added.items() if token.rstrip)
        return cls(left, right, white_space) if left or right else None

    def swallowed(self, text: str, ids: Ints, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """Return each token's span, widened by the white space that it swallows."""
        wide_starts, wide_ends = starts.copy(), ends.copy()
        if before := _indexes_of(ids, self.left):
            run = regex.compile(f"(?r){self.white_space}*").match
            wide_starts[before] = [start - _length(run(text, 0, start)) for start in starts[before].tolist()]
        if after := _indexes_of(ids, self.right):
            run = regex.compile(f"{self.white_space}*").match
            wide_ends[after] = [end + _length(run(text, end)) for end in ends[after].tolist()]
        return wide_starts, wide_ends

    def trimmed(self, text: str, ids: Ints, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
        """Return the spans without what their neighbors swallow.

        >>> ids, starts, ends = np.array([[7, 1], [0, 3], [3, 5]])
        >>> np.column_stack(Stripping(right=frozenset({7})).trimmed("<s> a", ids, starts, ends)).tolist()
        [[0, 3], [4, 5]]
        """
        wide_starts, wide_ends = self.swallowed(text, ids, starts, ends)
        if np.array_equal(wide_starts, starts) and np.array_equal(wide_ends, ends):
            return starts, ends
        # A span must lie after all that earlier tokens swallow, and before all that later ones do.
        floors, ceilings = np.zeros_like(starts), np.full_like(ends, len(text))
        floors[1:] = np.maximum.accumulate(np.where(wide_ends > ends, wide_ends, 0))[:-1]
        swallowed_from = np.where(wide_starts < starts, wide_starts, len(text))
        ceilings[:-1] = np.minimum.accumulate(swallowed_from[::-1])[::-1][1:]
        free = np.ones(len(ids), bool)  # A stripping token that is white space itself keeps its text.
        free[_indexes_of(ids, self.left | self.right)] = False
        trimmed_starts = np.where(free, np.minimum(np.maximum(starts, floors), ceilings), starts)
        trimmed_ends = np.where(free, np.minimum(np.maximum(ends, floors), ceilings), ends)
        trimmed_starts = np.maximum.accumulate(trimmed_starts)
        return trimmed_starts, np.maximum(trimmed_ends, trimmed_starts)


def _length(found: "regex.Match[str] | None") -> int:
    return len(found[0]) if found else 0


def _indexes_of(ids: Ints, wanted: frozenset[int]) -> list[int]:
    if not wanted:
        return []
    near = np.flatnonzero(ids >= min(wanted))  # Added tokens mostly come last, so few are left to look up.
    return [
        index for index, token_id in zip(near.tolist(), ids[near].tolist(), strict=True) if token_id in wanted
    ]
