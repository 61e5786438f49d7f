"""Patches: what an edit changes in the drawings of a text. `static/viewer/splice.js` applies them.

The page holds the text and its drawings, and the server nothing. A keystroke sends the edit, an excerpt
around it and the text's totals. The excerpt is drawn as a text of its own. Its ends are tokenized wrongly,
but between two cuts that a backend proves, its ids are those of the whole text. A *seam* is such a cut with
another on each side, across which neither a loss nor the choice of a color reaches. So the excerpt's rows
(tokens, segments and losses) between two seams replace the page's.
"""

import heapq
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from tokviz.core.arrays import Ints
from tokviz.core.losses import KINDS
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens, ink_agrees
from tokviz.features.compare.compare import differing_cuts
from tokviz.picture.marks import own_colors
from tokviz.web.viewer.drawing import Drawing, DrawRequest, text_drawing, text_summary

_NEAR = 100  # Prose has a seam within so many characters, and a short excerpt is drawn sooner.
_SHORT = 2000  # An excerpt would be all of such a text, so the work of finding a first cut is spared.


@dataclass(frozen=True)
class Edit:
    """An edit within an excerpt: `removed` became `typed`, between `before` and `after`."""

    before: str
    removed: str
    typed: str
    after: str
    skipped: int  # The length of the text before the excerpt.
    remaining: int  # And after it.

    @property
    def old(self) -> str:
        return self.before + self.removed + self.after

    @property
    def new(self) -> str:
        return self.before + self.typed + self.after

    @property
    def growth(self) -> int:
        return len(self.typed) - len(self.removed)

    @property
    def byte_growth(self) -> int:
        typed, removed = (each.encode(errors="surrogatepass") for each in (self.typed, self.removed))
        return len(typed) - len(removed)

    def narrowed(self, reach: int) -> "Edit":
        """Return the edit with no more than `reach` characters on either side.

        >>> Edit("green t", "e", "o", "a cup", 10, 0).narrowed(2)
        Edit(before=' t', removed='e', typed='o', after='a ', skipped=15, remaining=3)
        """
        before, after = self.before[-reach:], self.after[:reach]
        skipped = self.skipped + len(self.before) - len(before)
        remaining = self.remaining + len(self.after) - len(after)
        return Edit(before, self.removed, self.typed, after, skipped, remaining)


@dataclass(frozen=True)
class Totals:
    """The figures of the whole text, which an excerpt cannot tell. The page sends them with each edit."""

    key: str  # Of the tokenizer as it was loaded: it is another after a restart, or once a file has changed.
    bytes: int
    count: int
    added_before: int
    added_after: int
    losses: list[int]  # How many there are of each of KINDS.


def totals_of(tokens: Tokens) -> dict[str, Any] | None:
    """Return a text's `Totals` for the page, or None if it is too short to patch or can have no seam."""
    if len(tokens.text) < _SHORT or not tokens.spans_known or (tokens.losses and not ink_agrees(tokens)):
        return None
    if not any(tokens.tokenizer.backend.cuts(tokens.text)):
        return None
    sizes = len(tokens.text.encode()), len(tokens), tokens.added_before, tokens.added_after
    return vars(Totals(tokens.tokenizer.key, *sizes, _loss_counts(tokens.losses.kinds).tolist()))


def patch_for(
    edit: Edit, tokenizers: Sequence[Tokenizer], totals: Sequence[Totals], asked: DrawRequest
) -> dict[str, Any] | None:
    """Return the patch for an edit, or None if the whole text must be drawn again.

    The page replaces the rows that started from `from` up to `to`, and moves later ones by `growth`.
    """
    if [each.key for each in tokenizers] != [each.key for each in totals]:
        return None
    # Seams are looked for close to the edit first, and then in all that was sent.
    for excerpt in dict.fromkeys([edit.narrowed(_NEAR), edit]):
        tokens = [each.encode(excerpt.new, asked.add_special, asked.parse_special) for each in tokenizers]
        start = _first_seam(tokens, 0, len(excerpt.before)) if excerpt.skipped else 0
        length = len(excerpt.new)
        # Past the end, so that it takes in what stands there: an added special, or a loss of no length.
        end = _first_seam(tokens, length - len(excerpt.after), length) if excerpt.remaining else length + 1
        if start is not None and end is not None:
            break
    else:
        return None

    drawings = []
    for new, known in zip(tokens, totals, strict=True):
        old = new.tokenizer.encode(excerpt.old, asked.add_special, asked.parse_special)
        now = _totals_after(known, excerpt, old, new, start, end)
        if not _stays_local(known, now, old, new):
            return None
        whole = _summary(now, excerpt.skipped + length + excerpt.remaining, asked.limit)
        drawing = _rows_between(text_drawing(new, asked.chips), start, end, excerpt.skipped)
        drawings.append(drawing | {"whole": whole})
    starts, ends = differing_cuts(tokens)
    rows = _rows(starts, start, end)
    return {
        "from": excerpt.skipped + start,
        "to": excerpt.skipped + end - edit.growth,
        "growth": edit.growth,
        "drawings": drawings,
        "differing": {"starts": starts[rows] + excerpt.skipped, "ends": ends[rows] + excerpt.skipped},
    }


def _first_seam(tokens: Sequence[Tokens], start: int, end: int) -> int | None:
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
    loss_ends = losses.ends + (losses.kinds == KINDS.index("dropped"))
    if ((losses.starts < cut) & (cut < loss_ends)).any():
        return False
    before, at, after = bounds.searchsorted([previous_cut, cut, next_cut])
    if bounds[at] != cut or not firsts[before] < firsts[at] < firsts[after]:
        return False
    # Segments of one color take turns with another color, counted from the start of their run.
    left_token = firsts[firsts.searchsorted(firsts[at]) - 1]
    left, right = own_colors(tokens.ids[np.array([left_token, firsts[at]])])
    return bool(left != right)


def _totals_after(known: Totals, edit: Edit, old: Tokens, new: Tokens, start: int, end: int) -> Totals:
    """Return the totals after the edit, from the excerpt's tokens before it (`old`) and after (`new`)."""
    removed = old.losses.kinds[_rows(old.losses.starts, start, end - edit.growth)]
    added = new.losses.kinds[_rows(new.losses.starts, start, end)]
    return Totals(
        key=known.key,
        bytes=known.bytes + edit.byte_growth,
        count=known.count + len(new) - len(old),
        added_before=known.added_before,
        added_after=known.added_after if edit.remaining else new.added_after,
        losses=(known.losses + _loss_counts(added) - _loss_counts(removed)).tolist(),
    )


def _stays_local(known: Totals, now: Totals, *excerpts: Tokens) -> bool:
    """Return whether the edit cannot move any span outside the excerpt.

    In a text with losses, ink that differs at one point changes how words far from it are aligned.
    """
    if any(known.losses):
        return all(map(ink_agrees, excerpts))
    # The ink of the rest has never been compared.
    return not any(now.losses) and all(ink_agrees(each) for each in excerpts if each.losses)


def _summary(totals: Totals, length: int, limit: int | None) -> Drawing:
    """Return the keys of a drawing that describe the whole text."""
    added = (totals.added_before, totals.added_after)
    losses = {kind: count for kind, count in zip(KINDS, totals.losses, strict=True) if count}
    sizes = {"length": length, "bytes": totals.bytes, "added": added, "totals": vars(totals)}
    return sizes | text_summary(totals.count, added, losses, limit)


def _rows_between(drawing: Drawing, start: int, end: int, skipped: int) -> Drawing:
    """Return the rows of an excerpt's drawing that start from `start` up to `end`.

    Positions count from the start of the whole text; `firsts` and `cameBackBounds` from the first row.
    """
    marks = drawing["marks"]
    tokens, segments, losses, hidden = (
        _rows(positions, start, end)
        for positions in (drawing["starts"], drawing["bounds"], marks["starts"], drawing["hidden"])
    )
    quoted = marks["cameBackBounds"]
    return {
        "ids": drawing["ids"][tokens],
        "starts": drawing["starts"][tokens] + skipped,
        "ends": drawing["ends"][tokens] + skipped,
        "bounds": drawing["bounds"][segments] + skipped,
        "firsts": drawing["firsts"][segments] - tokens.start,
        "styles": drawing["styles"][segments],
        "hidden": drawing["hidden"][hidden] + skipped,
        "labels": drawing["labels"],
        "marks": {
            "starts": marks["starts"][losses] + skipped,
            "ends": marks["ends"][losses] + skipped,
            "kinds": marks["kinds"][losses],
            "cameBack": marks["cameBack"][quoted[losses.start] : quoted[losses.stop]],
            "cameBackBounds": quoted[losses] - quoted[losses.start],
        },
    }


def _rows(positions: Ints, start: int, end: int) -> slice:
    """Return the slice of ascending `positions` that lie from `start` up to `end`."""
    return slice(*positions.searchsorted([start, end]).tolist())


def _loss_counts(kinds: Ints) -> Ints:
    return np.bincount(kinds, minlength=len(KINDS))
