"""Compare texts and plain files, group their differences, and reduce an example of each group."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tokviz.core.arrays import Ints, shared_prefix
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.corpus.texts import LocatedText
from tokviz.features.diff.lines import END, ONLY_NUMBERS, GroupKey, LineDifference, differing_lines
from tokviz.features.diff.stretches import stretches_of
from tokviz.runtime.text_files import name_of, read_blocks
from tokviz.runtime.wording import Report

_MOST_GROUPS = 2_000
_BLOCK = 20_000  # Characters that are read at once.
_LONG_TEXT = 4_000  # Characters. Of a longer text, a group keeps only the part around the difference.
_NEAR = 200  # Characters on each side of that difference.
_LINES_AROUND = ((0, 0), (0, 1), (1, 0), (0, 2), (2, 2), (8, 8))  # How many before and after.
# Reducing an example stops at either of these.
_MOST_TRIALS = 2_000
_MOST_TRIED_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class Example:
    """A group of texts that first differ at the same pieces."""

    count: int
    only_numbers: bool  # The cuts agree. All such texts form one group, and have no differing pieces.
    first_piece: str | None  # None for a side that has no more tokens.
    second_piece: str | None
    found_in: str  # The file or the probe that holds the shortest of them.
    number: int | None  # Its line, its row in JSON, Parquet or Arrow, or its position among the texts.
    original: str  # That text, or the part of a long one around the difference.
    text: str  # The same, reduced.
    first_tokens: Tokens = field(repr=False)
    second_tokens: Tokens = field(repr=False)
    key: GroupKey = field(repr=False)  # The ids of the two pieces.


class _Mismatch(NamedTuple):
    """Where the ids of one text first differ."""

    text_index: int  # In its batch.
    token_index: int
    key: GroupKey


@dataclass(frozen=True)
class Pair:
    """Two tokenizers, compared a batch of texts at a time."""

    first: Tokenizer
    second: Tokenizer
    counterpart: Ints  # For each id of the first, the second's id for that token.
    parse_special: bool
    most_trials: int = _MOST_TRIALS

    def mismatches(self, texts: Sequence[str]) -> list[_Mismatch]:
        """Return a mismatch for each text whose ids differ."""
        found = []
        rows = zip(self._ids(self.first, texts), self._ids(self.second, texts), strict=True)
        for index, (ours, theirs) in enumerate(rows):
            if np.array_equal(ours, theirs):
                continue
            # Ids may differ where the pieces agree, so a text's group is decided by its first other piece.
            at = shared_prefix(self.counterpart[ours], theirs)
            key = (int(ours[at]) if at < len(ours) else END, int(theirs[at]) if at < len(theirs) else END)
            found.append(_Mismatch(index, shared_prefix(ours, theirs) if key == ONLY_NUMBERS else at, key))
        return found

    def excerpt(self, text: str, mismatch: _Mismatch) -> str:
        """Return the part of a long text near its mismatch if that shows it too, or else the whole text."""
        starts = self.first.encode(text, False, self.parse_special).starts
        at = int(starts[mismatch.token_index]) if mismatch.token_index < len(starts) else len(text)
        near = text[max(at - _NEAR, 0) : at + _NEAR]
        return near if self.is_in_group(near, mismatch.key) else text

    def reduced(self, text: str, key: GroupKey) -> str:
        """Remove ever smaller runs of characters for as long as the text stays in its group."""
        trials = tried = 0
        size = len(text) // 2
        while size:
            start, length_before = 0, len(text)
            while start < len(text):
                trials, tried = trials + 1, tried + len(text)
                if trials > self.most_trials or tried > _MOST_TRIED_CHARACTERS:
                    return text
                shorter = text[:start] + text[start + size :]
                if shorter and self.is_in_group(shorter, key):
                    text = shorter
                else:
                    start += size
            if size > 1 or len(text) == length_before:  # Single characters are tried until none can go.
                size //= 2
        return text

    def is_in_group(self, text: str, key: GroupKey) -> bool:
        return any(mismatch.key == key for mismatch in self.mismatches([text]))

    def _ids(self, tokenizer: Tokenizer, texts: Sequence[str]) -> list[Ints]:
        if len(texts) == 1:  # It may be a whole file, which `encode` spreads over the cores.
            return [tokenizer.encode(texts[0], False, self.parse_special).ids]
        return [np.asarray(row, np.int32) for row in tokenizer.batch_ids(texts, self.parse_special)]


@dataclass
class _Group:
    """The texts so far that first differ at the same pieces."""

    count: int = 0
    shortest: LocatedText = ("", "", None)
    shortest_length: float = float("inf")  # Before it was cut to an excerpt.


class Groups:
    """The texts compared so far, with those that differ in groups. A plain file's texts are its lines."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._groups = {ONLY_NUMBERS: _Group()}
        self.texts = self.differing = 0

    @property
    def only_numbers(self) -> int:
        return self._groups[ONLY_NUMBERS].count

    def add_texts(self, batch: list[LocatedText]) -> None:
        """Compare texts, each on its own."""
        self.texts += len(batch)
        for mismatch in self._pair.mismatches([text for text, _, _ in batch]):
            text, name, number = batch[mismatch.text_index]
            if group := self._count(mismatch.key, len(text)):
                shown = self._pair.excerpt(text, mismatch) if len(text) > _LONG_TEXT else text
                group.shortest = shown, name, number

    def add_file(self, path: Path, encoding: str) -> Iterator[str]:
        """Compare a plain file as one text, and yield each stretch of it once that is done."""
        pair, blocks = self._pair, read_blocks(path, encoding, _BLOCK)
        first_number, last_counted, ends_in_line = 1, 0, False
        for stretch in stretches_of(blocks, [pair.first, pair.second], pair.parse_special):
            text = stretch.text
            differences, bounds = differing_lines(stretch, pair.counterpart)
            for index, each in sorted(differences.items()):
                if first_number + index == last_counted:  # It began in the last stretch.
                    continue
                last_counted = first_number + index
                if group := self._count(each.key, bounds[index + 1] - bounds[index]):
                    line = bisect_right(bounds, each.position) - 1
                    shown = self._lines_showing(each, text, bounds, line)
                    group.shortest = shown, name_of(path), first_number + line
            line_ends = text.count("\n") + text.count("\r") - text.count("\r\n")
            first_number += line_ends
            self.texts += line_ends
            ends_in_line = not text.endswith(("\n", "\r"))
            yield text
        self.texts += ends_in_line

    def largest(self, most: int, report: Report) -> list[Example]:
        """Return a reduced example for each of the `most` largest groups."""
        groups = self._groups
        keys = sorted((key for key in groups if groups[key].count), key=lambda key: -groups[key].count)[:most]
        examples: list[Example] = []
        for key in keys:
            report("Reducing examples", len(examples), len(keys))
            examples.append(_example(self._pair, key, groups[key]))
        return examples

    def _count(self, key: GroupKey, length: int) -> _Group | None:
        """Count a differing text, and return its group if it is the shortest there."""
        self.differing += 1
        if key not in self._groups and len(self._groups) <= _MOST_GROUPS:
            self._groups[key] = _Group()
        if (group := self._groups.get(key)) is None:
            return None
        group.count += 1
        if length >= group.shortest_length:
            return None
        group.shortest_length = length
        return group

    def _lines_showing(self, difference: LineDifference, text: str, bounds: list[int], line: int) -> str:
        """Return a difference's line, with the lines around it without which it would not show."""
        at, last = difference.position, len(bounds) - 1
        for before, after in _LINES_AROUND:
            start, stop = bounds[max(line - before, 0)], bounds[min(line + after + 1, last)]
            shown = (
                text[start:stop] if stop - start <= _LONG_TEXT else text[max(at - _NEAR, start) : at + _NEAR]
            )
            if self._pair.is_in_group(shown, difference.key):
                return shown
        # An earlier difference hides it, so start at it, or at the space before its word.
        stop = min(at + _NEAR, bounds[min(line + 2, last)])
        rests = (text[start:stop] for start in (at, max(text.rfind(" ", 0, at), at - _NEAR, 0)))
        return next((rest for rest in rests if self._pair.is_in_group(rest, difference.key)), shown)


def _example(pair: Pair, key: GroupKey, group: _Group) -> Example:
    original, name, number = group.shortest
    text = pair.reduced(original, key)
    return Example(
        count=group.count,
        only_numbers=key == ONLY_NUMBERS,
        first_piece=None if key[0] == END else pair.first.vocab.piece(key[0]),
        second_piece=None if key[1] == END else pair.second.vocab.piece(key[1]),
        found_in=name,
        number=number,
        original=original,
        text=text,
        first_tokens=pair.first.encode(text, False, pair.parse_special),
        second_tokens=pair.second.encode(text, False, pair.parse_special),
        key=key,
    )
