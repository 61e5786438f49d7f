"""A vocabulary as one array of code points, in which a search is a few NumPy operations."""

import threading
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from tokviz.core.arrays import (
    CODE_POINTS,
    CharacterClass,
    Flags,
    Ints,
    code_points,
    is_white_space,
    running_total,
    text_of,
)
from tokviz.core.vocab import Vocab
from tokviz.features.vocab.scripts import NO_SCRIPT, by_script
from tokviz.runtime.lazy import lazy

KINDS = {
    "special": "special",
    "added": "added",
    "byte": "one raw byte",
    "partial": "part of a character",
    "whitespace": "white space",
    "digits": "digits",
}
# These are worked out only when they are asked for.
FOUND_KINDS = {"unused": "unused in the corpus", "unreachable": "unreachable"}
LONGEST_CHARTED = 16
_END = 0xD800  # Follows each token. No text holds it: stray bytes decode to low surrogates.
_is_digit = CharacterClass(r"\p{Nd}")


@dataclass(frozen=True)
class MakeUp:
    """How many tokens there are of each sort. One with two scripts, or of two kinds, counts in both."""

    scripts: dict[str, int]  # The largest first.
    lengths: dict[str, int]  # In characters; the last holds all that are longer.
    kinds: dict[str, int]


class VocabIndex:
    def __init__(self, vocab: Vocab) -> None:
        texts = [data.decode("utf-8", "surrogateescape") for data in vocab.data]
        self.lengths = np.fromiter(map(len, texts), np.int32, len(texts))
        self.points = code_points(chr(_END).join([*texts, ""]))
        self.starts = running_total(self.lengths + 1)[:-1]
        self.used = vocab.used
        self._owners = np.repeat(np.arange(len(texts), dtype=np.int32), self.lengths + 1)
        self.alphabet = text_of(np.flatnonzero(np.bincount(self.points)))

        spaces, digits = self._count(is_white_space(self.points)), self._count(_is_digit(self.points))
        self.kinds = {
            "special": vocab.is_special,
            "added": self.flags(list(vocab.added_ids)),
            "byte": self.flags(list(vocab.byte_ids)),
            "partial": self._count((self.points >= 0xDC80) & (self.points <= 0xDCFF)) > 0,
            "whitespace": (spaces > 0) & (spaces == self.lengths),
            "digits": (digits > 0) & (digits + spaces == self.lengths),
        }

    def flags(self, ids: Ints | list[int]) -> Flags:
        flags = np.zeros(len(self.lengths), bool)
        flags[ids] = True
        return flags

    def holding(self, text: str, ignore_case: bool) -> Flags:
        """Which tokens hold the text."""
        wanted = code_points(_folded(text) if ignore_case else text)
        if len(wanted) > self.lengths.max(initial=0) or _END in wanted:
            return self.flags([])
        points = self._folded_points if ignore_case else self.points
        places = np.flatnonzero(points == wanted[0])
        for offset in range(1, len(wanted)):  # A place is dropped at its token's end, so none runs past.
            places = places[points[offset:][places] == wanted[offset]]
        return self.flags(self._owners[places])

    def spelling(self, word: str) -> Flags:
        """Which tokens are the word in any case, with or without a space before it."""
        bare, spaced = (self.holding(text, True) & (self.lengths == len(text)) for text in (word, f" {word}"))
        return bare | spaced

    @lazy
    def orders(self) -> dict[str, Ints]:
        return {
            "id": np.arange(len(self.lengths)),
            "length": np.argsort(-self.lengths, kind="stable"),
            "shortest": np.argsort(self.lengths, kind="stable"),
        }

    @lazy
    def scripts(self) -> dict[str, Ints]:
        """The tokens that hold a character of each script. A special token's name is no text."""
        characters = by_script(self.alphabet)
        numbers = np.zeros(CODE_POINTS, np.uint8)
        for number, letters in enumerate(characters.values(), 1):
            numbers[code_points(letters)] = number
        column, ordinary = numbers[self.points], self.used & ~self.kinds["special"]
        ids = {
            name: np.flatnonzero(self.flags(self._owners[column == number]) & ordinary)
            for number, name in enumerate(characters, 1)
        }
        ids[NO_SCRIPT] = np.flatnonzero(ordinary & ~self.kinds["partial"] & (self._count(column > 0) == 0))
        return {name: each for name, each in sorted(ids.items(), key=lambda item: -len(item[1])) if len(each)}

    @lazy
    def make_up(self) -> MakeUp:
        counts = np.bincount(np.minimum(self.lengths[self.used], LONGEST_CHARTED)).tolist()
        return MakeUp(
            {name: len(ids) for name, ids in self.scripts.items()},
            {f"{n}{'+' * (n == LONGEST_CHARTED)}": count for n, count in enumerate(counts) if n or count},
            {kind: int(flags.sum()) for kind, flags in self.kinds.items()},
        )

    @lazy
    def _folded_points(self) -> Ints:
        table = np.zeros(CODE_POINTS, np.int32)
        table[code_points(self.alphabet)] = code_points(_folded(self.alphabet))
        return table[self.points]

    def _count(self, characters: Flags) -> Ints:
        """How many of each token's characters are flagged."""
        return np.bincount(self._owners[characters], minlength=len(self.lengths))


def _folded(text: str) -> str:
    """Without case, one character for each, so that places stay as they are."""
    return "".join(
        next((to for to in (each.casefold(), each.lower()) if len(to) == 1), each) for each in text
    )


_indexes: WeakKeyDictionary[Vocab, VocabIndex] = WeakKeyDictionary()
_building = threading.Lock()


def index_of(vocab: Vocab) -> VocabIndex:
    """Built once, and kept as long as the vocabulary is."""
    if vocab not in _indexes:
        with _building:
            if vocab not in _indexes:
                _indexes[vocab] = VocabIndex(vocab)
    return _indexes[vocab]
