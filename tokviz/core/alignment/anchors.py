"""Pair the ink of a text with that of its spelling where the two differ, and keep each difference local.

They differ where a normalizer looks at several characters at once, as when two backticks become a quote.
Ink alone cannot tell which `the` is left of `<!-- the -->the`, nor where a long replacement ends. The
library knows, roughly: it may leave out a combining mark, and gives a replacement only the last character
of what it replaced. So its offsets only say where each token's ink is looked for. Without offsets, the
pairing goes on from the next position at which both sides agree.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from rapidfuzz.distance import Levenshtein, Postfix, Prefix

from tokviz.core.alignment.align import Edits, opens_run
from tokviz.core.alignment.ink import Ink, is_mark
from tokviz.core.arrays import Flags, Ints, any_in_each, code_points, indexes_in, running_total, text_of
from tokviz.core.backend import Encoded
from tokviz.core.vocab import Spelling

_STRIDE = 4096  # How much ink is compared at once.
_NEAR, _FAR = 32, 16_384  # How far ahead the next match is looked for.
_LONG_MATCH = 16  # A match this long is no accident.
Run = tuple[int, int, int]  # Paired ink: where it starts on each side, and its length.


def pair_differing_ink(ours: Ink, theirs: Ink, spelling: Spelling, encoded: Encoded) -> tuple[Ints, Ints]:
    """Return the indexes of the paired ink on each side."""
    our_ink, their_ink = text_of(ours.values), text_of(theirs.values)
    windows = _windows(ours, theirs, spelling, encoded)
    if windows is None:
        return _pair_by_search(our_ink, their_ink)
    # Tokens that share a character, on either side, make one block.
    opens = opens_run(windows)
    blocks, token_counts = windows.fused(opens), np.diff(np.flatnonzero(opens), append=len(opens))
    next_starts = np.append(blocks.starts, len(our_ink))[1:]
    same = _holds_its_ink(blocks, next_starts, ours, theirs)
    sizes = blocks.new_ends - blocks.new_starts
    previous_ends = np.append(0, np.where(same, blocks.starts + sizes, blocks.ends))[:-1]

    # An unchanged block is one run of pairs. A changed one is searched for several.
    same_runs = np.column_stack([blocks.starts, blocks.new_starts, sizes])[same]
    changed = np.column_stack([*blocks.columns, previous_ends, token_counts == 1])[~same].tolist()
    found = [run for block in changed for run in _runs_in_replacement(our_ink, their_ink, block)]
    runs = np.vstack([same_runs, np.array(found, np.int32).reshape(-1, 3)])
    here, there, sizes = runs[np.argsort(runs[:, 0] + runs[:, 1], kind="stable")].T
    return _off_dropped_marks(indexes_in(here, here + sizes), ours, encoded), indexes_in(there, there + sizes)


def _windows(ours: Ink, theirs: Ink, spelling: Spelling, encoded: Encoded) -> Edits | None:
    """Return the ranges of ink that belong together: a whole chunk where it agrees, else each token.

    Return None if the library has no offsets.
    """
    # Each chunk's range of ink, on both sides.
    bounds = running_total(np.array([len(chunk) for chunk, _ in encoded.chunks]))
    firsts = running_total(np.array([len(ids) for _, ids in encoded.chunks]))
    here = ours.owners.searchsorted(bounds)
    there = theirs.owners.searchsorted(np.append(spelling.starts, len(spelling.text))[firsts])
    whole = Edits(here[:-1], here[1:], there[:-1], there[1:])
    agrees = _holds_its_ink(whole, whole.ends, ours, theirs)

    # Each token's range of ink, in the chunks that differ.
    unsure = np.flatnonzero(~agrees)
    texts, counts = [encoded.chunks[number][0] for number in unsure.tolist()], np.diff(firsts)[unsure]
    offsets = encoded.backend.offsets(texts, encoded.parse_special)
    if offsets is None or list(map(len, offsets)) != counts.tolist():
        return None
    starts, ends = np.fromiter(chain.from_iterable(chain(*offsets)), np.int32).reshape(-1, 2).T
    shifts, tokens = np.repeat(bounds[unsure], counts), indexes_in(firsts[unsure], firsts[unsure + 1])
    by_token = Edits(
        ours.owners.searchsorted(starts + shifts),
        ours.owners.searchsorted(np.maximum(ends, starts + 1) + shifts),
        theirs.owners.searchsorted(spelling.starts[tokens]),
        theirs.owners.searchsorted(spelling.ends[tokens]),
    )
    windows = Edits.joined(whole[agrees], by_token)
    windows = windows[windows.new_ends > windows.new_starts]
    windows = windows[np.argsort(windows.new_starts, kind="stable")]
    starts = np.maximum.accumulate(windows.starts)  # Reordered marks can make offsets step back.
    return Edits(starts, np.maximum(windows.ends, starts), windows.new_starts, windows.new_ends)


def _off_dropped_marks(paired: Ints, ours: Ink, encoded: Encoded) -> Ints:
    """Move a pair from a dropped mark back to the character before it.

    `Precompiled` drops a mark after `´`, but its offsets put what is left of `´` on that mark.
    """
    late = np.diff(paired, prepend=np.int32(-1)) > 1  # The ink before it has no partner,
    late[late] = ours.values[paired[late] - 1] == ours.values[paired[late]]  # and would do as well.
    if late.any():
        points = code_points("".join(chunk for chunk, _ in encoded.chunks))
        bases, marks = ours.owners[paired[late] - 1], ours.owners[paired[late]]
        late[late] = (marks == bases + 1) & is_mark(points[marks]) & ~is_mark(points[bases])
    return paired - late


def _holds_its_ink(blocks: Edits, latest: Ints, ours: Ink, theirs: Ink) -> Flags:
    """Return which blocks' ink stands in the text unchanged. It may run past their end, up to `latest`."""
    reached = blocks.starts + (blocks.new_ends - blocks.new_starts)
    fits = (blocks.ends <= reached) & (reached <= latest)
    starts, _, new_starts, new_ends = blocks[fits].columns
    differs = (
        ours.values[indexes_in(starts, reached[fits])] != theirs.values[indexes_in(new_starts, new_ends)]
    )
    fits[fits] = ~any_in_each(differs, new_ends - new_starts)
    return fits


def _runs_in_replacement(ours: str, theirs: str, block: list[int]) -> Iterator[Run]:
    """Yield the runs of pairs in a block that holds a replacement.

    No token has the ink from `earliest` to `start`, so the replacement may have begun there.
    """
    start, end, new_start, new_end, earliest, one_token = block
    if one_token and (tail := Postfix.similarity(ours[start:end], theirs[new_start:new_end])):
        end, new_end = end - tail, new_end - tail
        yield end, new_end, tail
    only_last_of_replaced = end - start == 1 and earliest < start
    if not only_last_of_replaced and (head := Prefix.similarity(ours[start:end], theirs[new_start:new_end])):
        if one_token:
            yield start, new_start, head
            start, new_start = start + head, new_start + head
        earliest = start
    if earliest == end or new_start == new_end:
        return
    if one_token and not only_last_of_replaced:  # It may hold text from between two replacements.
        here, there = _pair_by_search(ours[start:end], theirs[new_start:new_end])
        if len(here):
            yield from (
                (start + a, new_start + b, 1) for a, b in zip(here.tolist(), there.tolist(), strict=True)
            )
            return
    # Pairs that share an end are regrouped, so these three make one edit of it all.
    yield from ((earliest, new_start, 1), (end - 1, new_start, 1), (end - 1, new_end - 1, 1))


def _pair_by_search(ours: str, theirs: str) -> tuple[Ints, Ints]:
    """Return the indexes of the paired ink on each side, found without offsets."""
    runs = []
    here = there = 0
    while here < len(ours) and there < len(theirs):
        if same := Prefix.similarity(ours[here : here + _STRIDE], theirs[there : there + _STRIDE]):
            runs.append((here, there, same))
            here, there = here + same, there + same
            continue
        next_here, next_there = _next_anchor(ours, theirs, here, there)
        blocks = Levenshtein.opcodes(ours[here:next_here], theirs[there:next_there]).as_matching_blocks()
        runs += [(here + block.a, there + block.b, block.size) for block in blocks[:-1]]
        here, there = next_here, next_there
    firsts, seconds, sizes = np.array(runs, np.int32).reshape(-1, 3).T
    return indexes_in(firsts, firsts + sizes), indexes_in(seconds, seconds + sizes)


def _next_anchor(ours: str, theirs: str, here: int, there: int) -> tuple[int, int]:
    """Return the next position on each side at which both agree, preferring a long match to a near one."""
    surplus = (len(ours) - here) - (len(theirs) - there)
    if max(len(ours) - here, len(theirs) - there) <= 2 * _NEAR:
        return len(ours), len(theirs)
    past_removal = min(max(surplus, 0) + _NEAR, _FAR)  # As far as a long stretch that was removed may reach.
    for size, reach, skips in (
        (_LONG_MATCH, _NEAR, range(_NEAR)),
        (_LONG_MATCH, past_removal, (0, _LONG_MATCH)),
        (4, _NEAR, range(_NEAR)),
        (1, _NEAR, range(_NEAR)),
    ):
        size = min(size, len(theirs) - there)
        for skip in skips:
            sought = theirs[there + skip : there + skip + size]
            if len(sought) == size and (found := ours.find(sought, here, here + reach + size)) >= 0:
                return found, there + skip
    return (here + _NEAR, there) if surplus > 0 else (here, there + _NEAR)
