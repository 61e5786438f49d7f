"""Do two tokenizers give the same ids? It streams, so a corpus of any size takes the same memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tokviz.core.notebook import Drawable
from tokviz.core.probes import PROBES
from tokviz.core.tokens import Tokens
from tokviz.corpus.given import corpus_of, given_as
from tokviz.corpus.placed import Placed, batches_of, expected_size, placed_texts, size_of
from tokviz.corpus.texts import Corpus
from tokviz.features.compare.each_tokenizer import load_all
from tokviz.features.diff.chats import ChatDifference, Renderings, chat_differences, render_probes
from tokviz.features.diff.pair import END, ONLY_NUMBERS, Pair, Parting
from tokviz.features.diff.unreachable import Unreachable, unreachable_difference
from tokviz.features.diff.vocab import (
    SpecialDifference,
    VocabDifference,
    added_differences,
    counterparts,
    special_differences,
    vocab_difference,
)
from tokviz.loading.access import Access
from tokviz.loading.load import Source
from tokviz.runtime.errors import InputError
from tokviz.runtime.progress import Report, silent
from tokviz.runtime.text_files import DEFAULT_ENCODING, name_of, read_text

EXAMPLES = 20
_MOST_GROUPS = 2_000
_LONG_TEXT = 4_000


@dataclass(frozen=True)
class Example:
    """A group of texts that first differ at the same pieces."""

    count: int
    only_numbers: bool  # The cuts agree. All such texts form one group, and have no differing pieces.
    first_piece: str | None  # None for a side that has no more tokens.
    second_piece: str | None
    found_in: str  # The file or the probe that holds the shortest of them.
    number: int | None  # Its line in text or CSV, its row in other files, or its place among the texts.
    original: str  # That text, or the part of a long one around the difference.
    text: str  # The same, reduced.
    first_tokens: Tokens = field(repr=False)
    second_tokens: Tokens = field(repr=False)


@dataclass(frozen=True)
class Difference(Drawable):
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
        """The ids, the probe chats and the special tokens' roles all agree."""
        return (
            self.same
            and not self.chats_differ
            and all(each.what == "special" for each in self.special_tokens)
        )

    def without_folders(self) -> "Difference":
        """For files whose place means nothing to the reader, such as uploads."""
        return replace(
            self, examples=[replace(each, found_in=Path(each.found_in).name) for each in self.examples]
        )


@dataclass
class _Group:
    count: int = 0
    length: float = float("inf")
    shortest: Placed = ("", "", None)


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
    probe_chats: Renderings | None = None,
    access: Access | None = None,
    report: Report = silent,
) -> Difference:
    """Compare ids over the files' lines or rows, whole files, the given texts, or else the probes.

    Texts are compared without added specials. Those are compared once, and count if `add_special` is on.
    `probe_chats` is for a caller that runs this in a worker, and has rendered them outside it.
    """
    with corpus_of(given_as(files), field or None, encoding) as corpus:
        paths = corpus.files
        placed = _placed_texts(corpus, texts, whole)
        size = expected_size(corpus)
        report("Loading tokenizers", 0, None)
        ours, theirs = (each.on_library for each in load_all([first, second], access))
        pair = Pair(ours, theirs, counterparts(ours.vocab, theirs.vocab), parse_special)

        groups: dict[Parting, _Group] = {ONLY_NUMBERS: _Group()}
        compared = differing = read = 0
        for batch in batches_of(placed):
            read += size_of(batch)
            differing += _tally(pair, batch, groups)
            compared += len(batch)
            total = None if corpus.columns else size
            report(f"{differing:,} of {compared:,} texts differ", read, total)
    if not compared:
        raise InputError(
            "There is no text to compare. Give a file with text in it, or none to use the probes."
        )

    largest = sorted((item for item in groups.items() if item[1].count), key=lambda item: -item[1].count)
    shown: list[Example] = []
    for parting, group in largest[:examples]:
        report("Reducing examples", len(shown), min(examples, len(largest)))
        shown.append(_example(pair, parting, group))
    added = added_differences(ours, theirs)
    settings = (access or Access.local()).settings
    if probe_chats is None:
        probe_chats = render_probes(ours, theirs, settings, report)
    chats = chat_differences(ours, theirs, probe_chats, compare_ids=not differing)
    return Difference(
        first=ours.source,
        second=theirs.source,
        same=not differing and not (add_special and added),
        probes=not paths and texts is None,
        texts=compared,
        differing=differing,
        only_numbers=groups[ONLY_NUMBERS].count,
        examples=shown,
        not_shown=differing - sum(example.count for example in shown),
        vocabulary=vocab_difference(ours.vocab, theirs.vocab, pair.counterpart),
        special_tokens=special_differences(ours, theirs),
        added_tokens=added,
        columns=corpus.columns,
        notes=corpus.notes,
        read_as_lines=corpus.read_as_lines,
        chats_differ=bool(chats) if probe_chats else None,
        chats=chats,
        has_template=(bool(ours.profile.chat_templates), bool(theirs.profile.chat_templates)),
        unreachable=unreachable_difference(pair, settings, report),
    )


def _placed_texts(corpus: Corpus, texts: Iterable[str] | None, whole: bool) -> Iterable[Placed]:
    paths, field = corpus.files, corpus.field
    if field and whole:
        raise InputError("Both whole files and a field are asked for. Choose one of them.")
    if whole and corpus.held:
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
    return placed_texts(corpus)


def _tally(pair: Pair, batch: list[Placed], groups: dict[Parting, _Group]) -> int:
    """Add the batch's differing texts to their groups, and tell how many there are."""
    splits = pair.splits([text for text, _, _ in batch])
    for split in splits:
        group = groups.get(split.parting)
        if group is None:
            if len(groups) > _MOST_GROUPS:
                continue
            group = groups[split.parting] = _Group()
        group.count += 1
        text, name, number = batch[split.text]
        if len(text) < group.length:
            group.length = len(text)
            group.shortest = (pair.around(text, split) if len(text) > _LONG_TEXT else text, name, number)
    return len(splits)


def _example(pair: Pair, parting: Parting, group: _Group) -> Example:
    original, name, number = group.shortest
    text = pair.reduced(original, parting)
    return Example(
        count=group.count,
        only_numbers=parting == ONLY_NUMBERS,
        first_piece=None if parting[0] == END else pair.first.vocab.piece(parting[0]),
        second_piece=None if parting[1] == END else pair.second.vocab.piece(parting[1]),
        found_in=name,
        number=number,
        original=original,
        text=text,
        first_tokens=pair.first.encode(text, False, pair.parse_special),
        second_tokens=pair.second.encode(text, False, pair.parse_special),
    )
