"""Ink: what is left of a character once case, composition and white space are ignored.

A text and the text that its tokens spell hold the same ink in the same order, however the tokenizer
normalizes. Counting ink on both sides is what lines them up.
"""

import threading
import unicodedata
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise

import numpy as np
import regex

from tokviz.core.arrays import (
    CODE_POINTS,
    CharacterClass,
    Flags,
    Ints,
    code_points,
    indexes_in,
    is_white_space,
    running_total,
)
from tokviz.core.backend import Backend
from tokviz.core.vocab import spell

# Normalizing reorders combining marks, so they all count as this one.
_ANY_MARK = "\u0300"
_COMBINING, _WHITE_SPACE = regex.compile(r"\P{ccc=0}"), regex.compile(r"\p{White_Space}")
is_mark = CharacterClass(r"\p{M}")
_UNSEEN, _BLANK = -2, -1


@dataclass(frozen=True)
class Ink:
    """The ink of a text. That of `A ﬁ` has the values `a`, `f` and `i`, and the owners 0, 2 and 2."""

    values: Ints
    owners: Ints  # The character that each value comes from.
    blank: Flags  # By character: it is white space, or comes back as white space.

    def __getitem__(self, chosen: Ints) -> "Ink":
        return Ink(self.values[chosen], self.owners[chosen], self.blank)

    def matches(self, other: "Ink") -> bool:
        return np.array_equal(self.values, other.values)


class InkTable:
    """The ink that each character comes back with, learned by tokenizing it alone when it is first met.

    Without a backend, the ink of each character as it stands.
    """

    def __init__(self, backend: Backend | None = None) -> None:
        self._backend = backend
        self._lock = threading.Lock()
        # A code point's ink is `count` of the values, from its `first`. A negative count is a special case.
        self._counts = np.full(CODE_POINTS, _UNSEEN, np.int16)
        self._firsts = np.zeros(CODE_POINTS, np.int32)
        self._values: Ints = np.zeros(0, np.int32)
        self._unknown = np.zeros(CODE_POINTS, bool)  # Alone, it becomes the unknown token.

    def of(self, points: Ints) -> Ink:
        """Return the ink of the text with these code points."""
        counts = self._counts[points]
        if (unseen := counts == _UNSEEN).any():
            with self._lock:
                self._learn(np.unique(points[unseen]))
            counts = self._counts[points]
        inked = np.flatnonzero(counts > 0).astype(np.int32)
        firsts, lengths = self._firsts[points[inked]], counts[inked]
        if lengths.max(initial=0) <= 1:
            return Ink(self._values[firsts], inked, counts == _BLANK)
        values = self._values[indexes_in(firsts, firsts + lengths)]
        return Ink(values, np.repeat(inked, lengths), counts == _BLANK)

    def unknown_runs(self, points: Ints, count: int) -> tuple[Ints, Ints] | None:
        """Guess the spans behind `count` unknown tokens, or return None. `of` must have seen the text.

        Characters that are unknown alone stay so, and make one token each or one token a run.
        """
        visible = np.flatnonzero(self._counts[points])
        unknown = np.flatnonzero(self._unknown[points[visible]])
        one_token_each = len(unknown) == count
        opens = np.diff(unknown, prepend=-2) > (0 if one_token_each else 1)
        starts = visible[unknown[opens]]
        # A normalizer may join a mark to the letter before it, or drop it there.
        if len(starts) != count or is_mark(points[starts]).any():
            return None
        return starts, visible[unknown[np.roll(opens, -1)]] + 1

    def _learn(self, points: Ints) -> None:
        """Add these code points to the table."""
        points = points[self._counts[points] == _UNSEEN]
        characters = list(map(chr, points.tolist()))
        came_back, all_unknown = self._round_trip(characters)
        self._unknown[points] = all_unknown
        inks = list(map(_ink, came_back))
        counts = np.array(list(map(len, inks)), np.int16)
        self._firsts[points] = len(self._values) + running_total(counts)[:-1]
        self._values = np.concatenate([self._values, code_points("".join(inks))])
        # A tokenizer trims a lone space, so only neighbors tell "became a space" from "vanished".
        inkless = np.flatnonzero(counts == 0)
        (plain, *framed), _ = self._round_trip(["aa", *(f"a{characters[index]}a" for index in inkless)])
        became_space = np.array([len(text.split()) > len(plain.split()) for text in framed], bool)
        counts[inkless[became_space | is_white_space(points[inkless])]] = _BLANK
        self._counts[points] = counts  # Last, because other threads read without the lock.

    def _round_trip(self, texts: list[str]) -> tuple[list[str], list[bool]]:
        """Return what each text's tokens spell, with unknowns revealed, and whether it is one unknown."""
        backend = self._backend
        if backend is None:
            return texts, [False] * len(texts)
        vocab = backend.vocab
        rows = backend.encode(texts, False)
        lossy = [index for index, ids in enumerate(rows) if vocab.unknown_id in ids]
        behind = backend.unknown_texts([texts[index] for index in lossy], False) if lossy else []
        hidden = dict(zip(lossy, behind, strict=True))
        if vocab.denormalizer:  # Its rules would reach from one text into the next.
            spelled = [
                spell(vocab, np.array(ids, np.int32), hidden.get(n, ())).text for n, ids in enumerate(rows)
            ]
        else:
            whole = spell(vocab, np.fromiter(chain(*rows), np.int32), list(chain(*behind)))
            starts, ends = whole.starts.tolist(), whole.ends.tolist()
            spelled = [
                whole.text[starts[first] : ends[last - 1]] if last > first else ""
                for first, last in pairwise(accumulate(map(len, rows), initial=0))
            ]
        return spelled, [
            hidden.get(index) in ([text], [text.strip(" ")]) for index, text in enumerate(spelled)
        ]


def _ink(text: str) -> str:
    """Return `text` decomposed and case-folded, without white space, and with all marks alike."""
    # Marks go first, since case folding makes a letter of one (U+0345).
    marked = _COMBINING.sub(_ANY_MARK, unicodedata.normalize("NFKD", text))
    folded = unicodedata.normalize("NFKD", marked.casefold())
    return _COMBINING.sub(_ANY_MARK, _WHITE_SPACE.sub("", folded))


PLAIN_INK = InkTable()
