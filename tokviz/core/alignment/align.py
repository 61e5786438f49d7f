"""Line a text up with what its tokens spell, in linear time.

"Here" and "ours" are in the text; "there", "theirs" and "new" are in what is spelled. To line up `Hi  ﬁx`
with `hi fix`:

1. Pair the ink: `H` with `h`, `i` with `i`, the ligature `ﬁ` with both `f` and `i`, and `x` with `x`.
2. Find the gaps between the pairs (two spaces against one), and what was regrouped (`ﬁ`).
3. Pair the white space in each gap, from the right. The first space is left over.
4. Whatever was regrouped, paired with another character or left over is an edit.

>>> from tokviz.core.alignment.ink import PLAIN_INK
>>> from tokviz.core.arrays import code_points, text_of
>>> text, spelled = code_points("Hi  ﬁx"), code_points("hi fix")
>>> edits = align(text, spelled, PLAIN_INK.of(text), PLAIN_INK.of(spelled))
>>> [(text_of(text[a:b]), text_of(spelled[c:d])) for a, b, c, d in zip(*edits.columns)]
[('H', 'h'), (' ', ''), ('ﬁ', 'fi')]
"""

from dataclasses import dataclass

import numpy as np

from tokviz.core.alignment.ink import Ink
from tokviz.core.arrays import Flags, Ints, any_in_each, indexes_in, running_total

_SPACE = ord(" ")


@dataclass(frozen=True)
class Edits:
    """Where two texts differ, in order: `before[starts:ends]` became `after[new_starts:new_ends]`."""

    starts: Ints
    ends: Ints
    new_starts: Ints
    new_ends: Ints

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, chosen: Ints | Flags) -> "Edits":
        return Edits(*(column[chosen] for column in self.columns))

    @property
    def columns(self) -> tuple[Ints, Ints, Ints, Ints]:
        return self.starts, self.ends, self.new_starts, self.new_ends

    @classmethod
    def joined(cls, *parts: "Edits") -> "Edits":
        """Concatenate the parts, without sorting them."""
        return cls(*map(np.concatenate, zip(*(part.columns for part in parts), strict=True)))

    def order(self) -> Ints:
        """Return the indexes that sort the edits."""
        # Edits advance through both texts, so one sum orders them; stable sorting is linear on sorted runs.
        return np.argsort(self.starts + self.new_starts, kind="stable")

    def fused(self, opens: Flags) -> "Edits":
        """Return one edit for each run of edits. `opens` marks the first of each run."""
        firsts = np.flatnonzero(opens)
        if len(firsts) == len(self):
            return self
        return Edits(
            np.minimum.reduceat(self.starts, firsts),
            np.maximum.reduceat(self.ends, firsts),
            np.minimum.reduceat(self.new_starts, firsts),
            np.maximum.reduceat(self.new_ends, firsts),
        )

    def narrowed(self, before: Ints, after: Ints) -> "Edits":
        """Return the edits without the characters that both sides begin or end with."""
        starts, ends, new_starts, new_ends = (column.copy() for column in self.columns)
        for ours, theirs, step in ((starts, new_starts, 1), (ends, new_ends, -1)):
            look = min(step, 0)  # An end lies one past its character.
            active = np.arange(len(self))  # The edits whose last step found equal characters.
            while len(active):
                active = active[(ends[active] > starts[active]) & (new_ends[active] > new_starts[active])]
                active = active[before[ours[active] + look] == after[theirs[active] + look]]
                ours[active] += step
                theirs[active] += step
        return Edits(starts, ends, new_starts, new_ends)[(ends > starts) | (new_ends > new_starts)]

    def origins(self, new_starts: Ints, new_ends: Ints) -> tuple[Ints, Ints]:
        """Return where ranges of the new text come from. One that reaches into an edit takes all of it."""
        if not len(self):
            return new_starts, new_ends
        first, _ = self._origin(new_starts)
        _, last = self._origin(new_ends - 1)
        return first, np.where(new_ends > new_starts, last, first)

    def _origin(self, characters: Ints) -> tuple[Ints, Ints]:
        """Return the range of the old text that each of these positions of the new text comes from."""
        passed = np.searchsorted(self.new_ends, characters, side="right")  # Edits before each.
        shifts = np.concatenate([[0], self.ends - self.new_ends], dtype=np.int32)
        starts = characters + shifts[passed]
        ends = starts + 1
        upcoming = np.minimum(passed, len(self) - 1)
        inside = (passed < len(self)) & (self.new_starts[upcoming] <= characters)
        starts[inside], ends[inside] = self.starts[upcoming[inside]], self.ends[upcoming[inside]]
        return starts, ends


def align(text: Ints, spelled: Ints, ours: Ink, theirs: Ink) -> Edits:
    """Return the edits that turn `text` into `spelled`, given the paired ink of the two."""
    here, there, blank, new_blank = ours.owners, theirs.owners, ours.blank, theirs.blank
    gaps, regrouped = _gaps_and_regrouped(here, there, len(text), len(spelled))
    gaps = _without_lone_matches(gaps, text, spelled)
    gaps = _cut_at_unchanged_blanks(gaps, text, spelled, blank, new_blank)
    space_here, space_there, leftovers = _paired_spaces(gaps, text, spelled, blank, new_blank)
    edits = Edits.joined(
        regrouped,
        _changed(here, there, text, spelled),
        _changed(space_here, space_there, text, spelled),
        _split_leftovers(leftovers.narrowed(text, spelled), new_blank),
    )
    edits = edits[edits.order()]
    return edits.fused(opens_run(edits))


def opens_run(edits: Edits) -> Flags:
    """Return which edits overlap none before them, in either text."""
    opens = np.ones(len(edits), bool)
    opens[1:] = (edits.starts[1:] >= np.maximum.accumulate(edits.ends)[:-1]) & (
        edits.new_starts[1:] >= np.maximum.accumulate(edits.new_ends)[:-1]
    )
    return opens


def _gaps_and_regrouped(here: Ints, there: Ints, length: int, new_length: int) -> tuple[Edits, Edits]:
    """Return the gaps between paired characters, and the ranges where one character pairs with several.

    From one pair to the next, each text moves on by a step. Here the steps are (1, 1), then (2, 1), which
    skips character 1 of the text, then (0, 1), which pairs character 2 a second time:

    >>> gaps, regrouped = _gaps_and_regrouped(np.array([0, 2, 2]), np.array([0, 1, 2]), 3, 3)
    >>> np.column_stack(gaps.columns).tolist(), np.column_stack(regrouped.columns).tolist()
    ([[1, 2, 1, 1]], [[2, 3, 1, 3]])
    """
    here = np.concatenate([[-1], here, [length]], dtype=np.int32)
    there = np.concatenate([[-1], there, [new_length]], dtype=np.int32)
    steps, new_steps = np.diff(here), np.diff(there)
    skips_a_character = steps > 1
    uneven = np.flatnonzero(skips_a_character | (steps != new_steps))
    one_stays = (steps[uneven] == 0) | (new_steps[uneven] == 0)
    gap, tie = uneven[~one_stays], uneven[one_stays]
    return (
        Edits(here[gap] + 1, here[gap + 1], there[gap] + 1, there[gap + 1]),
        Edits(here[tie], here[tie + 1] + 1, there[tie], there[tie + 1] + 1),
    )


def _changed(here: Ints, there: Ints, text: Ints, spelled: Ints) -> Edits:
    """Return an edit for each pair whose two characters differ."""
    differing = np.flatnonzero(text[here] != spelled[there])
    here, there = here[differing], there[differing]
    return Edits(here, here + 1, there, there + 1)


def _cut_at_unchanged_blanks(gaps: Edits, text: Ints, spelled: Ints, blank: Flags, new_blank: Flags) -> Edits:
    """Pair each line end or tab that came back with itself, not with a space that was added after it."""
    theirs, their_gaps = _blanks_in(gaps.new_starts, gaps.new_ends, new_blank)
    their_others = spelled[theirs] != _SPACE
    if not their_others.any():
        return gaps
    ours, our_gaps = _blanks_in(gaps.starts, gaps.ends, blank)
    our_others = text[ours] != _SPACE
    counts = np.bincount(our_gaps[our_others], minlength=len(gaps))
    as_many = counts == np.bincount(their_gaps[their_others], minlength=len(gaps))
    here, there = ours[our_others & as_many[our_gaps]], theirs[their_others & as_many[their_gaps]]
    same = text[here] == spelled[there]
    return _cut_at_pairs(gaps, here[same], there[same])


def _paired_spaces(
    gaps: Edits, text: Ints, spelled: Ints, blank: Flags, new_blank: Flags
) -> tuple[Ints, Ints, Edits]:
    """Pair the white space in each gap from the right. Return both sides' positions, and the gaps left."""
    ours, our_gaps = _blanks_in(gaps.starts, gaps.ends, blank)
    theirs, their_gaps = _blanks_in(gaps.new_starts, gaps.new_ends, new_blank)

    def per_gap(gap_numbers: Ints) -> Ints:
        return np.bincount(gap_numbers, minlength=len(gaps))

    # Where markup was removed, the white space that is left is after it, or before it, rather than inside.
    wanted = per_gap(their_gaps)
    leading, trailing = _at_the_edges(ours, our_gaps, gaps)
    usable = np.ones(len(ours), bool)
    for preferred in (leading | trailing, trailing):
        usable &= preferred | (per_gap(our_gaps[preferred]) < wanted)[our_gaps]
    ours, our_gaps = ours[usable], our_gaps[usable]

    # When a run collapses to spaces, they come from its spaces rather than from its tabs or line ends.
    is_space = text[ours] == _SPACE
    wants_only_spaces = per_gap(their_gaps[spelled[theirs] == _SPACE]) == wanted
    has_enough_spaces = per_gap(our_gaps[is_space]) >= wanted
    eligible = is_space | ~(wants_only_spaces & has_enough_spaces)[our_gaps]
    offered = per_gap(our_gaps[eligible])

    pairs = np.minimum(offered, wanted)
    here, there = _last_of_each(ours[eligible], offered, pairs), _last_of_each(theirs, wanted, pairs)
    return here, there, _cut_at_pairs(gaps, here, there)


def _at_the_edges(blanks: Ints, gap_numbers: Ints, gaps: Edits) -> tuple[Flags, Flags]:
    """Return which blanks have only blanks between them and their gap's start, and which its end."""
    bounds, ranks = running_total(np.bincount(gap_numbers, minlength=len(gaps))), np.arange(len(blanks))
    leading = blanks - gaps.starts[gap_numbers] == ranks - bounds[gap_numbers]
    trailing = gaps.ends[gap_numbers] - blanks == bounds[gap_numbers + 1] - ranks
    return leading, trailing


def _without_lone_matches(gaps: Edits, text: Ints, spelled: Ints) -> Edits:
    """Drop the gaps that are one unchanged character. Most are one space, and need no more work."""
    lone = (gaps.ends - gaps.starts == 1) & (gaps.new_ends - gaps.new_starts == 1)
    lone[lone] = text[gaps.starts[lone]] == spelled[gaps.new_starts[lone]]
    return gaps[~lone]


def _last_of_each(values: Ints, sizes: Ints, counts: Ints) -> Ints:
    """Return the last `counts` values of each group, where `values` lie in groups of these `sizes`.

    >>> _last_of_each(np.array([10, 11, 12, 20, 21]), np.array([3, 2]), np.array([2, 1])).tolist()
    [11, 12, 21]
    """
    ends = np.cumsum(sizes)
    return values[indexes_in(ends - counts, ends)]


def _cut_at_pairs(gaps: Edits, here: Ints, there: Ints) -> Edits:
    """Return what is left of the gaps on either side of each paired character."""

    def merged(*parts: Ints) -> Ints:
        return np.sort(np.concatenate(parts), kind="stable")

    rest = Edits(
        merged(gaps.starts, here + 1),
        merged(gaps.ends, here),
        merged(gaps.new_starts, there + 1),
        merged(gaps.new_ends, there),
    )
    return rest[(rest.ends > rest.starts) | (rest.new_ends > rest.new_starts)]


def _blanks_in(starts: Ints, ends: Ints, blank: Flags) -> tuple[Ints, Ints]:
    """Return the positions of the blanks inside the ranges, and the number of the range of each."""
    characters = indexes_in(starts, ends)
    gap_numbers = np.repeat(np.arange(len(starts), dtype=np.int32), ends - starts)
    chosen = blank[characters]
    return characters[chosen], gap_numbers[chosen]


def _split_leftovers(leftovers: Edits, new_blank: Flags) -> Edits:
    """Split what only vanished from the white space that was added beside it.

    Only a leftover that came back as ink is one replacement.
    """
    starts, ends, new_starts, new_ends = leftovers.columns
    replaced = any_in_each(~new_blank[indexes_in(new_starts, new_ends)], new_ends - new_starts)
    removed = ~replaced & (ends > starts)
    added = ~replaced & (new_ends > new_starts)
    return Edits.joined(
        leftovers[replaced],
        Edits(starts, ends, new_starts, new_starts)[removed],
        Edits(ends, ends, new_starts, new_ends)[added],
    )
