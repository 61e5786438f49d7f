"""The steps that tokviz takes for libraries that lack them: finding typed special tokens, and NFC."""

import os.path
import re
import unicodedata
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, islice

import numpy as np
import regex

from tokviz.core.alignment.stripping import Stripping
from tokviz.core.arrays import Ints
from tokviz.core.backend import Backend, Offsets
from tokviz.core.pipeline import Split
from tokviz.runtime import lazy
from tokviz.runtime.errors import InputError

_WHITE_SPACE = " \t\n\v\f\r"

_MOST_MARKS = 1000
_ENDLESS_MARKS = regex.compile(rf"(?<!\p{{M}})\p{{M}}{{{_MOST_MARKS + 1}}}")


class TypedSpecials:
    """Finds the names of special tokens in a text: the leftmost, and of those the longest.

    The ids in `lstrip` swallow the ASCII white space before them, and those in `rstrip` that after them.
    """

    def __init__(
        self,
        ids: Mapping[str, int],
        lstrip: frozenset[int] = frozenset(),
        rstrip: frozenset[int] = frozenset(),
    ) -> None:
        self.ids = ids
        lstrip, rstrip = lstrip.intersection(ids.values()), rstrip.intersection(ids.values())
        self.stripping = Stripping(lstrip, rstrip, f"[{_WHITE_SPACE}]") if lstrip or rstrip else None
        names = sorted(filter(None, ids))
        self._pattern = re.compile(f"({_any_of(names)})" if names else "(?!)")

    def split(self, text: str) -> list[str]:
        """Return plain text and names by turns, starting and ending with plain text, which may be empty."""
        parts = self._pattern.split(text)
        if self.stripping:
            for index in range(1, len(parts), 2):
                if self.ids[parts[index]] in self.stripping.left:
                    parts[index - 1] = parts[index - 1].rstrip(_WHITE_SPACE)
                if self.ids[parts[index]] in self.stripping.right:
                    parts[index + 1] = parts[index + 1].lstrip(_WHITE_SPACE)
        return parts

    def normalized(self, text: str, normalize: Callable[[str], str] = str) -> list[Split]:
        """Return the special tokens and the normalized text between them, as `Pipeline.normalized` does."""
        splits = (
            Split(part, self.ids[part]) if index % 2 else Split(normalize(part))
            for index, part in enumerate(self.split(text))
        )
        return [split for split in splits if split.text]

    def offsets(self, text: str, of_plain: Callable[[str], Offsets]) -> Offsets:
        """Return each token's span in `text`. `of_plain` gives the spans in a stretch between names."""
        spans: list[tuple[int, int]] = []
        position = 0
        parts = zip(self._pattern.split(text), self.split(text), strict=True)
        for index, (written, stripped) in enumerate(parts):
            shift = position + written.find(stripped)
            own = [(0, len(written))] if index % 2 else of_plain(stripped)
            spans += [(shift + start, shift + end) for start, end in own]
            position += len(written)
        return spans

    def joined(self, names: list[str], plain: Iterator[Ints]) -> Ints:
        """Return the ids of the next stretches in `plain`, with the ids of `names` between them."""
        stretches = list(islice(plain, len(names) + 1))
        positions = np.cumsum(list(map(len, stretches[:-1])))
        return np.insert(np.concatenate(stretches), positions, [self.ids[name] for name in names])


class PlainTextBackend(Backend):
    """A backend whose library reads only plain text. A text is cut at typed special tokens first."""

    user_defined: Mapping[str, int] = {}  # Tokens that are looked for even without `parse_special`.
    lstrip: frozenset[int] = frozenset()
    rstrip: frozenset[int] = frozenset()

    @abstractmethod
    def plain_ids(self, texts: Sequence[str]) -> list[Ints]:
        """Return the library's ids for each text, in which no special token is looked for."""

    def plain_unknowns(self, text: str) -> list[str]:
        """Return the normalized text behind each unknown token that `plain_ids` gives for `text`."""
        raise NotImplementedError

    def special_names(self) -> Mapping[str, int]:
        return {self.vocab.piece(token_id): token_id for token_id in self.vocab.special_ids}

    def typed(self, parse_special: bool) -> TypedSpecials:
        """Return the tokens at which a text is cut."""
        return self._typed[bool(parse_special)]

    def encode(self, texts: Sequence[str], parse_special: bool) -> list[Ints]:
        typed = self.typed(parse_special)
        if not typed.ids:
            return self.plain_ids(texts)
        splits = list(map(typed.split, texts))
        plain = iter(self.plain_ids([part for parts in splits for part in parts[::2]]))
        return [next(plain) if len(parts) == 1 else typed.joined(parts[1::2], plain) for parts in splits]

    def unknown_texts(self, texts: Sequence[str], parse_special: bool) -> list[list[str]]:
        typed = self.typed(parse_special)
        rows: list[list[str]] = [[] for _ in texts]
        for text, row in zip(texts, rows, strict=True):
            for split in typed.normalized(text):
                if split.added_id is None:
                    row += self.plain_unknowns(split.text)
                elif split.added_id == self.vocab.unknown_id:
                    row.append(split.text)
        return rows

    def stripping(self, parse_special: bool) -> Stripping | None:
        return self.typed(parse_special).stripping

    @lazy
    def _typed(self) -> dict[bool, TypedSpecials]:
        return {
            True: TypedSpecials({**self.special_names(), **self.user_defined}, self.lstrip, self.rstrip),
            False: TypedSpecials(self.user_defined, self.lstrip, self.rstrip),
        }


def _any_of(names: list[str]) -> str:
    """Return a pattern for sorted names, as a tree. In a flat list, all would be tried at each `<`."""
    shared = os.path.commonprefix(names)  # noqa: RUF071 (they are not paths)
    rests = [name[len(shared) :] for name in names if name != shared]
    if not rests:
        return re.escape(shared)
    branches = "|".join(_any_of(list(group)) for _, group in groupby(rests, key=lambda rest: rest[0]))
    return f"{re.escape(shared)}(?:{branches}){'?' if shared in names else ''}"


def composed(text: str) -> str:
    """Return `text` in Unicode's composed form, NFC."""
    if unicodedata.is_normalized("NFC", text):
        return text
    if _ENDLESS_MARKS.search(text):  # Python sorts them in quadratic time.
        raise InputError(
            f"The text has more than {_MOST_MARKS:,} combining marks in a row. Shorten that run."
        )
    return unicodedata.normalize("NFC", text)
