"""Compare two tokenizers' ids on a corpus, group the texts that differ, and reduce an example of each group.

It streams, so a corpus of any size takes the same memory.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tokviz.core.arrays import Flags, Ints, indexes_in, joined_ids, running_total
from tokviz.core.notebook import Drawable
from tokviz.core.probes import PROBES
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.corpus.inputs import corpus_of, inputs_of
from tokviz.corpus.texts import Corpus, LocatedText, batches_of, expected_size, located_texts, utf8_size
from tokviz.features.compare.each_tokenizer import load_all
from tokviz.features.diff.chats import ChatDifference, Renderings, chat_differences, render_probes
from tokviz.features.diff.vocab import (
    SpecialDifference,
    Unreachable,
    VocabDifference,
    added_differences,
    counterparts,
    special_differences,
    unreachable_difference,
    vocab_difference,
)
from tokviz.loading.access import Access
from tokviz.loading.load import Source
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import DEFAULT_ENCODING, name_of, read_text
from tokviz.runtime.wording import Report, silent

EXAMPLES = 20
_MOST_GROUPS = 2_000
_LONG_TEXT = 4_000  # Characters. Of a longer text, a group keeps only the part around the difference.
_NEAR = 200  # Characters on each side of that difference.
# Reducing an example stops at either of these.
_MOST_TRIALS = 2_000
_MOST_TRIED_CHARACTERS = 2_000_000

# Texts are grouped by the ids of their first differing pieces. END stands for a side that has no more tokens.
GroupKey = tuple[int, int]
_END = -1
_ONLY_NUMBERS: GroupKey = (_END, _END)  # The pieces are the same throughout, and their ids are not.


@dataclass(frozen=True)
class Example:
    """A group of texts that first differ at the same pieces."""

    count: int
    only_numbers: bool  # The cuts agree. All such texts form one group, and have no differing pieces.
    first_piece: str | None  # None for a side that has no more tokens.
    second_piece: str | None
    found_in: str  # The file or the probe that holds the shortest of them.
    number: int | None  # Its line in text or CSV, its row in other files, or its position among the texts.
    original: str  # That text, or the part of a long one around the difference.
    text: str  # The same, reduced.
    first_tokens: Tokens = field(repr=False)
    second_tokens: Tokens = field(repr=False)


@dataclass(frozen=True)
class Difference(Drawable):
    """How two tokenizers differ: in ids, vocabulary, special tokens and chats."""

    first: str
    second: str
    same: bool  # No text differs, and neither do the ids that are added around a text.
    probes: bool  # The texts are the built-in probes.
    texts: int
    differing: int
    only_numbers: int  # Differing texts that are cut into the same pieces.
    examples: list[Example]  # The largest groups.
    not_shown: int  # Differing texts in other groups.
    vocabulary: VocabDifference
    special_tokens: list[SpecialDifference]
    added_tokens: list[SpecialDifference]  # BOS, EOS and the like.
    columns: list[str]  # Those that were read.
    notes: list[str]  # How the files were read.
    read_as_lines: bool  # A file that seemed to have columns was compared as raw lines.
    chats_differ: bool | None  # None where neither side has a chat template.
    chats: list[ChatDifference]
    has_template: tuple[bool, bool]
    unreachable: Unreachable | None = None  # None for unrelated vocabularies, or if it is unknown.

    @property
    def strictly_same(self) -> bool:
        """Whether the ids, the probe chats and the special tokens' roles all agree."""
        return (
            self.same
            and not self.chats_differ
            and all(each.what == "special" for each in self.special_tokens)
        )

    def _blocks(self) -> Any:
        from tokviz.features.diff.report import diff_notebook_report

        return diff_notebook_report(self)


def diff(
    first: Source,
    second: Source,
    files: str | Path | Iterable[Any] = (),
    *,
    texts: Iterable[str] | None = None,
    field: str | None = None,
    whole: bool = False,
    encoding: str = DEFAULT_ENCODING,
    examples: int = EXAMPLES,
    add_special: bool = True,
    parse_special: bool = True,
    access: Access | None = None,
    report: Report = silent,
    rendered_chats: Renderings | None = None,
) -> Difference:
    """Compare ids over the files' lines or rows, whole files, the given texts, or else the probes.

    Texts are compared without added specials. Those are compared once, and count if `add_special` is on.
    `rendered_chats` is the result of `render_probes`, for a caller that has run it already.
    """
    report("Loading tokenizers", 0, None)
    ours, theirs = (each.on_library for each in load_all([first, second], access))
    settings = (access or Access.local()).settings
    if rendered_chats is None:
        rendered_chats = render_probes(ours, theirs, settings, report)
    counterpart = counterparts(ours.vocab, theirs.vocab)
    pair = _Pair(ours, theirs, counterpart, parse_special)
    groups: dict[GroupKey, _Group] = {_ONLY_NUMBERS: _Group()}
    compared = differing = read = 0
    with corpus_of(inputs_of(files), field or None, encoding) as corpus:
        size = expected_size(corpus)
        for batch in batches_of(_texts_to_compare(corpus, texts, whole)):
            read += sum(utf8_size(*each) for each in batch)
            differing += _add_to_groups(pair, batch, groups)
            compared += len(batch)
            report(f"{differing:,} of {compared:,} texts differ", read, None if corpus.columns else size)
    if not compared:
        raise InputError(
            "There is no text to compare. Give a file with text in it, or none to use the probes."
        )

    largest = _largest_examples(pair, groups, examples, report)
    added = added_differences(ours, theirs)
    chats = chat_differences(ours, theirs, rendered_chats, compare_ids=not differing)
    return Difference(
        first=ours.source,
        second=theirs.source,
        same=not differing and not (add_special and added),
        probes=not corpus.files and texts is None,
        texts=compared,
        differing=differing,
        only_numbers=groups[_ONLY_NUMBERS].count,
        examples=largest,
        not_shown=differing - sum(example.count for example in largest),
        vocabulary=vocab_difference(ours.vocab, theirs.vocab, counterpart),
        special_tokens=special_differences(ours, theirs),
        added_tokens=added,
        columns=corpus.columns,
        notes=corpus.notes,
        read_as_lines=corpus.read_as_lines,
        chats_differ=bool(chats) if rendered_chats else None,
        chats=chats,
        has_template=(bool(ours.profile.chat_templates), bool(theirs.profile.chat_templates)),
        unreachable=unreachable_difference(ours, theirs, counterpart, settings, report),
    )


def _texts_to_compare(corpus: Corpus, texts: Iterable[str] | None, whole: bool) -> Iterable[LocatedText]:
    """Return each text with where it was found, or raise if the arguments contradict each other."""
    paths, field = corpus.files, corpus.field
    if field and whole:
        raise InputError("Both whole files and a field are asked for. Choose one of them.")
    if whole and corpus.in_memory:
        raise InputError(
            "Whole files are asked for, but the corpus is rows. Give files, or compare the rows."
        )
    if paths and texts is not None:
        raise InputError("There are both files and texts. Give one of them.")
    if field and not paths:
        raise InputError(f"There is no file to read the field {field!r} from. Give a file with that column.")
    if texts is not None:
        return (
            (text, "the texts", number)
            for number, text in enumerate([texts] if isinstance(texts, str) else texts, 1)
        )
    if not paths:
        return ((text, f"the probe “{name}”", None) for name, text in PROBES.items())
    if whole:
        return ((read_text(path, corpus.encoding), name_of(path), None) for path in paths)
    return located_texts(corpus)


class _Mismatch(NamedTuple):
    """Where the ids of one text first differ."""

    text_index: int  # In its batch.
    token_index: int
    key: GroupKey


@dataclass(frozen=True)
class _Pair:
    """Two tokenizers, compared a batch of texts at a time."""

    first: Tokenizer
    second: Tokenizer
    counterpart: Ints  # For each id of the first, the second's id for that token.
    parse_special: bool

    def mismatches(self, texts: Sequence[str]) -> list[_Mismatch]:
        """Return a mismatch for each text whose ids differ."""
        ours, our_bounds = self._joined_ids(self.first, texts)
        theirs, their_bounds = self._joined_ids(self.second, texts)
        if np.array_equal(our_bounds, their_bounds) and np.array_equal(ours, theirs):
            return []

        # Cut each text's ids to the shorter side's, so that the arrays line up. That side keeps its END:
        # [5, 6, END] and [5, END] become [5, 6] and [5, END], and so still differ.
        lengths = np.minimum(np.diff(our_bounds), np.diff(their_bounds))
        ours = ours[indexes_in(our_bounds[:-1], our_bounds[:-1] + lengths)]
        theirs = theirs[indexes_in(their_bounds[:-1], their_bounds[:-1] + lengths)]
        bounds = running_total(lengths)
        starts, ends = bounds[:-1], bounds[1:]

        first_other_id = _next_flagged(ours != theirs, starts)
        differing = np.flatnonzero(first_other_id < ends)

        # Ids may differ where the pieces agree, so a text's group is decided by its first other piece.
        other_piece = np.where(
            ours == _END, theirs != _END, (theirs == _END) | (self.counterpart[ours] != theirs)
        )
        first_other_piece = _next_flagged(other_piece, starts)[differing]
        pieces_differ = first_other_piece < ends[differing]
        at = np.where(pieces_differ, first_other_piece, first_other_id[differing])
        our_keys = np.where(pieces_differ, ours[at], _END).tolist()
        their_keys = np.where(pieces_differ, theirs[at], _END).tolist()
        keys = zip(our_keys, their_keys, strict=True)
        return list(map(_Mismatch, differing.tolist(), (at - starts[differing]).tolist(), keys))

    def excerpt(self, text: str, mismatch: _Mismatch) -> str:
        """Return the part of a long text near its mismatch if that shows it too, or else the whole text."""
        starts = self.first.encode(text, False, self.parse_special).starts
        at = int(starts[mismatch.token_index]) if mismatch.token_index < len(starts) else len(text)
        near = text[max(at - _NEAR, 0) : at + _NEAR]
        return near if self._is_in_group(near, mismatch.key) else text

    def reduced(self, text: str, key: GroupKey) -> str:
        """Remove ever smaller runs of characters for as long as the text stays in its group."""
        trials = tried = 0
        size = len(text) // 2
        while size:
            start, length_before = 0, len(text)
            while start < len(text):
                trials, tried = trials + 1, tried + len(text)
                if trials > _MOST_TRIALS or tried > _MOST_TRIED_CHARACTERS:
                    return text
                shorter = text[:start] + text[start + size :]
                if shorter and self._is_in_group(shorter, key):
                    text = shorter
                else:
                    start += size
            if size > 1 or len(text) == length_before:  # Single characters are tried until none can go.
                size //= 2
        return text

    def _is_in_group(self, text: str, key: GroupKey) -> bool:
        return any(mismatch.key == key for mismatch in self.mismatches([text]))

    def _joined_ids(self, tokenizer: Tokenizer, texts: Sequence[str]) -> tuple[Ints, Ints]:
        """Return all the ids in one array, with END after each text, and the bounds of the texts in it."""
        if len(texts) == 1:  # It may be a whole file, which `encode` spreads over the cores.
            rows: Sequence[Sequence[int] | Ints] = [tokenizer.encode(texts[0], False, self.parse_special).ids]
        else:
            rows = tokenizer.batch_ids(texts, self.parse_special)
        lengths = np.fromiter(map(len, rows), np.int32, len(rows))
        return np.insert(joined_ids(rows), np.cumsum(lengths), _END), running_total(lengths + 1)


def _next_flagged(flags: Flags, starts: Ints) -> Ints:
    """Return the first flagged index at or after each start, or `len(flags)` where there is none.

    >>> _next_flagged(np.array([False, True, False]), np.array([0, 2])).tolist()
    [1, 3]
    """
    flagged = np.append(np.flatnonzero(flags), len(flags))
    return flagged[np.searchsorted(flagged, starts)]


@dataclass
class _Group:
    """The texts so far that first differ at the same pieces."""

    count: int = 0
    shortest: LocatedText = ("", "", None)
    shortest_length: float = float("inf")  # Before it was cut to an excerpt.


def _add_to_groups(pair: _Pair, batch: list[LocatedText], groups: dict[GroupKey, _Group]) -> int:
    """Add the batch's differing texts to their groups, and return how many there are."""
    mismatches = pair.mismatches([text for text, _, _ in batch])
    for mismatch in mismatches:
        group = groups.get(mismatch.key)
        if group is None:
            if len(groups) > _MOST_GROUPS:
                continue
            group = groups[mismatch.key] = _Group()
        group.count += 1
        text, name, number = batch[mismatch.text_index]
        if len(text) < group.shortest_length:
            group.shortest_length = len(text)
            group.shortest = (pair.excerpt(text, mismatch) if len(text) > _LONG_TEXT else text, name, number)
    return len(mismatches)


def _largest_examples(
    pair: _Pair, groups: dict[GroupKey, _Group], most: int, report: Report
) -> list[Example]:
    """Return a reduced example for each of the `most` largest groups."""
    keys = sorted((key for key in groups if groups[key].count), key=lambda key: -groups[key].count)[:most]
    examples: list[Example] = []
    for key in keys:
        report("Reducing examples", len(examples), len(keys))
        examples.append(_example(pair, key, groups[key]))
    return examples


def _example(pair: _Pair, key: GroupKey, group: _Group) -> Example:
    original, name, number = group.shortest
    text = pair.reduced(original, key)
    return Example(
        count=group.count,
        only_numbers=key == _ONLY_NUMBERS,
        first_piece=None if key[0] == _END else pair.first.vocab.piece(key[0]),
        second_piece=None if key[1] == _END else pair.second.vocab.piece(key[1]),
        found_in=name,
        number=number,
        original=original,
        text=text,
        first_tokens=pair.first.encode(text, False, pair.parse_special),
        second_tokens=pair.second.encode(text, False, pair.parse_special),
    )
