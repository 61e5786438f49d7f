"""An index of a vocabulary, for searching by text, regular expression, kind and script.

All tokens' texts are joined in one array of code points, in which a search is a few NumPy operations.
"""

import threading
import unicodedata
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import regex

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
from tokviz.runtime import lazy
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.runtime.workers import budgets, pool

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
_LONGEST_CHARTED = 16
_NO_SCRIPT = "Common"  # Unicode's name for digits, punctuation, spaces and emoji.
_IN_NO_SCRIPT = regex.compile(r"[\p{Script=Common}\p{Script=Inherited}\p{Script=Unknown}]")
_END = 0xD800  # Follows each token. No text holds it: stray bytes decode to low surrogates.
_is_digit = CharacterClass(r"\p{Nd}")


@dataclass(frozen=True)
class MakeUp:
    """How many tokens there are of each sort. One with two scripts, or of two kinds, counts in both."""

    scripts: dict[str, int]  # The largest first.
    lengths: dict[str, int]  # In characters; the last holds all that are longer.
    kinds: dict[str, int]


class VocabIndex:
    """One vocabulary's texts, kinds and scripts. Each search returns a flag for each id."""

    def __init__(self, vocab: Vocab) -> None:
        texts = [data.decode("utf-8", "surrogateescape") for data in vocab.data]
        self.lengths = np.fromiter(map(len, texts), np.int32, len(texts))
        self._points = code_points(chr(_END).join([*texts, ""]))
        self._starts = running_total(self.lengths + 1)[:-1]
        self.used = vocab.used
        self._owners = np.repeat(np.arange(len(texts), dtype=np.int32), self.lengths + 1)  # Each point's id.
        self.alphabet = text_of(np.flatnonzero(np.bincount(self._points)))
        self._last_regex: tuple[tuple[str, bool], Flags] | None = None

        is_stray_byte = (self._points >= 0xDC80) & (self._points <= 0xDCFF)
        spaces, digits = self._count(is_white_space(self._points)), self._count(_is_digit(self._points))
        self.kinds = {
            "special": vocab.is_special,
            "added": self.flags(list(vocab.added_ids)),
            "byte": self.flags(list(vocab.byte_ids)),
            "partial": self._count(is_stray_byte) > 0,
            "whitespace": (spaces > 0) & (spaces == self.lengths),
            "digits": (digits > 0) & (digits + spaces == self.lengths),
        }

    def flags(self, ids: Ints | list[int]) -> Flags:
        """Return flags that are set for these ids."""
        flags = np.zeros(len(self.lengths), bool)
        flags[ids] = True
        return flags

    def containing(self, text: str, ignore_case: bool) -> Flags:
        """Return which tokens contain the text."""
        wanted = code_points(_folded(text) if ignore_case else text)
        if len(wanted) > self.lengths.max(initial=0) or _END in wanted:
            return self.flags([])
        points = self._folded_points if ignore_case else self._points
        starts = np.flatnonzero(points == wanted[0])
        for offset in range(1, len(wanted)):  # _END matches nothing, so no match runs past its token.
            starts = starts[points[offset:][starts] == wanted[offset]]
        return self.flags(self._owners[starts])

    def matching(self, pattern: str, ignore_case: bool, settings: Settings) -> Flags:
        """Return which tokens a user's regular expression matches in. It runs in a killable worker."""
        search, last = (pattern, ignore_case), self._last_regex
        if last is None or last[0] != search:  # Turning a page or sorting must not run it again.
            columns = (text_of(self._points), self._starts, self.lengths)
            found = pool.run(budgets.regex_search(settings), _regex_search, *search, *columns)
            last = self._last_regex = (search, found)
        return last[1]

    def variants(self, word: str) -> Flags:
        """Return which tokens are the word in any case, with or without a space before it."""
        bare, spaced = (
            self.containing(text, True) & (self.lengths == len(text)) for text in (word, f" {word}")
        )
        return bare | spaced

    @lazy
    def orders(self) -> dict[str, Ints]:
        """All ids, in each order that a page can be sorted by."""
        return {
            "id": np.arange(len(self.lengths)),
            "length": np.argsort(-self.lengths, kind="stable"),
            "shortest": np.argsort(self.lengths, kind="stable"),
        }

    @lazy
    def scripts(self) -> dict[str, Ints]:
        """The ids that contain a character of each script, largest script first. Specials are left out."""
        characters = by_script(self.alphabet)
        number_of = np.zeros(CODE_POINTS, np.uint8)  # Scripts are numbered from 1, and 0 is none.
        for number, letters in enumerate(characters.values(), 1):
            number_of[code_points(letters)] = number
        numbers = number_of[self._points]
        ordinary = self.used & ~self.kinds["special"]
        ids = {
            name: np.flatnonzero(self.flags(self._owners[numbers == number]) & ordinary)
            for number, name in enumerate(characters, 1)
        }
        ids[_NO_SCRIPT] = np.flatnonzero(ordinary & ~self.kinds["partial"] & (self._count(numbers > 0) == 0))
        return {name: each for name, each in sorted(ids.items(), key=lambda item: -len(item[1])) if len(each)}

    @lazy
    def make_up(self) -> MakeUp:
        counts = np.bincount(np.minimum(self.lengths[self.used], _LONGEST_CHARTED)).tolist()
        return MakeUp(
            {name: len(ids) for name, ids in self.scripts.items()},
            {
                f"{n}+" if n == _LONGEST_CHARTED else str(n): count
                for n, count in enumerate(counts)
                if n or count
            },
            {kind: int(flags.sum()) for kind, flags in self.kinds.items()},
        )

    @lazy
    def _folded_points(self) -> Ints:
        table = np.zeros(CODE_POINTS, np.int32)
        table[code_points(self.alphabet)] = code_points(_folded(self.alphabet))
        return table[self._points]

    def _count(self, characters: Flags) -> Ints:
        """Return how many of each token's characters are flagged."""
        return np.bincount(self._owners[characters], minlength=len(self.lengths))


def _folded(text: str) -> str:
    """Return the text without case, keeping its length: `ß` does not become `ss`."""
    return "".join(
        next((to for to in (each.casefold(), each.lower()) if len(to) == 1), each) for each in text
    )


_indexes: WeakKeyDictionary[Vocab, VocabIndex] = WeakKeyDictionary()
_building = threading.Lock()


def index_of(vocab: Vocab) -> VocabIndex:
    """Return the vocabulary's index, which is built once and cached for as long as the vocabulary lives."""
    if vocab not in _indexes:
        with _building:
            if vocab not in _indexes:
                _indexes[vocab] = VocabIndex(vocab)
    return _indexes[vocab]


def _regex_search(pattern: str, ignore_case: bool, joined: str, starts: Ints, lengths: Ints) -> Flags:
    try:
        search = regex.compile(pattern, regex.IGNORECASE if ignore_case else 0, cache_pattern=False).search
    except MemoryError:
        raise
    except Exception as error:  # Besides its own error, `regex` raises ValueError, RecursionError and more.
        raise InputError(
            f"The regular expression is not valid: {error}. Fix it, or search for plain text."
        ) from None
    spans = zip(starts.tolist(), (starts + lengths).tolist(), strict=True)
    return np.array([search(joined[start:end]) is not None for start, end in spans], bool)


def script_pattern(name: str) -> regex.Pattern[str] | None:
    """Return a pattern for the characters of a Unicode script, or None if there is no such script."""
    try:
        return regex.compile(rf"\p{{Script={name}}}") if regex.fullmatch(r"[A-Za-z _]{1,40}", name) else None
    except regex.error:
        return None


def by_script(characters: str) -> dict[str, str]:
    """Group the characters by Unicode script, leaving out those that all scripts share.

    `regex` knows the property but has no list of its values, so they are guessed from the characters' names.
    """
    left = _IN_NO_SCRIPT.sub("", characters)
    found = {}
    for character in left:
        if character not in left:
            continue
        for name in _script_candidates(character):
            if (pattern := script_pattern(name)) and pattern.match(character):
                found[name], left = "".join(pattern.findall(left)), pattern.sub("", left)
                break
    return found | {"Other": left} if left else found


def _script_candidates(character: str) -> list[str]:
    """Return names that the character's script may have. Most open its own: OL CHIKI LETTER LA."""
    words = unicodedata.name(character, "").title().split()
    return ["Han", "Canadian Aboriginal", *(" ".join(words[:count]) for count in (1, 2, 3))]
