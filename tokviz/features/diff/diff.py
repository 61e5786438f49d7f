"""Compare two tokenizers' ids on a corpus, group the texts that differ, and reduce an example of each group.

It streams, so a corpus of any size takes the same memory.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

from tokviz.core.notebook import Drawable
from tokviz.core.probes import PROBES
from tokviz.corpus.inputs import inputs_of
from tokviz.corpus.records import ReadOptions
from tokviz.corpus.texts import Corpus, LocatedText, batches_of, corpus_of, expected_size, utf8_size
from tokviz.features.compare.each_tokenizer import load_all
from tokviz.features.diff.chats import ChatDifference, Renderings, chat_differences, render_probes
from tokviz.features.diff.groups import Example, Groups, Pair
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


@dataclass(frozen=True)
class Difference(Drawable):
    """How two tokenizers differ: in ids, vocabulary, special tokens and chats."""

    first: str
    second: str
    same: bool  # No text differs, and neither do the ids that are added around a text.
    probes: bool  # The texts are the built-in probes.
    texts: int  # A plain file counts its lines.
    differing: int
    only_numbers: int  # Differing texts that are cut into the same pieces.
    examples: list[Example]  # The largest groups.
    not_shown: int  # Differing texts in other groups.
    vocabulary: VocabDifference
    special_tokens: list[SpecialDifference]
    added_tokens: list[SpecialDifference]  # BOS, EOS and the like.
    columns: list[str]  # Those that were read.
    notes: list[str]  # How the files were read.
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
    plain: bool = False,
    examples: int = EXAMPLES,
    add_special: bool = True,
    parse_special: bool = True,
    access: Access | None = None,
    report: Report = silent,
    rendered_chats: Renderings | None = None,
) -> Difference:
    """Compare ids over plain files, the texts of rows, the given texts, or else the probes.

    A plain file has the ids of its whole text, and its differences are counted by line.
    Texts are compared without added specials. Those are compared once, and count if `add_special` is on.
    `rendered_chats` is the result of `render_probes`, for a caller that has run it already.
    """
    report("Loading tokenizers", 0, None)
    ours, theirs = (each.on_library for each in load_all([first, second], access))
    settings = (access or Access.local()).settings
    if rendered_chats is None:
        rendered_chats = render_probes(ours, theirs, settings, report)
    counterpart = counterparts(ours.vocab, theirs.vocab)
    groups, read = Groups(Pair(ours, theirs, counterpart, parse_special)), 0
    options = ReadOptions(field=field or None, encoding=encoding, plain=plain)
    with corpus_of(inputs_of(files), options) as corpus:
        _check_choices(corpus, texts, whole)
        size = expected_size(corpus)
        for step in _compare(groups, corpus, texts, whole):
            read += step
            report(
                f"{groups.differing:,} of {groups.texts:,} texts differ",
                read,
                None if corpus.columns else size,
            )
    differing = groups.differing
    if not groups.texts:
        raise InputError(
            "There is no text to compare. Give a file with text in it, or none to use the probes."
        )

    largest = groups.largest(examples, report)
    added = added_differences(ours, theirs)
    chats = chat_differences(ours, theirs, rendered_chats, compare_ids=not differing)
    return Difference(
        first=ours.source,
        second=theirs.source,
        same=not differing and not (add_special and added),
        probes=not corpus.files and texts is None,
        texts=groups.texts,
        differing=differing,
        only_numbers=groups.only_numbers,
        examples=largest,
        not_shown=differing - sum(example.count for example in largest),
        vocabulary=vocab_difference(ours.vocab, theirs.vocab, counterpart),
        special_tokens=special_differences(ours, theirs),
        added_tokens=added,
        columns=corpus.columns,
        notes=corpus.notes,
        chats_differ=bool(chats) if rendered_chats else None,
        chats=chats,
        has_template=(bool(ours.profile.chat_templates), bool(theirs.profile.chat_templates)),
        unreachable=unreachable_difference(ours, theirs, counterpart, settings, report),
    )


def _check_choices(corpus: Corpus, texts: Iterable[str] | None, whole: bool) -> None:
    paths, field = corpus.files, corpus.options.field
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


def _compare(groups: Groups, corpus: Corpus, texts: Iterable[str] | None, whole: bool) -> Iterator[int]:
    """Add all that is to be compared to `groups`, and yield the bytes of each step."""

    def add_texts(located: Iterable[LocatedText]) -> Iterator[int]:
        for batch in batches_of(located):
            size = sum(utf8_size(*each) for each in batch)  # First, since it names a row that is no text.
            groups.add_texts(batch)
            yield size

    encoding = corpus.options.encoding
    if texts is not None:
        numbered = enumerate([texts] if isinstance(texts, str) else texts, 1)
        yield from add_texts((text, "the texts", number) for number, text in numbered)
    elif not corpus.files:
        yield from add_texts((text, f"the probe “{name}”", None) for name, text in PROBES.items())
    elif whole:
        yield from add_texts((read_text(path, encoding), name_of(path), None) for path in corpus.files)
    else:
        for is_plain, paths in groupby(corpus.files, corpus.is_plain):
            if is_plain:
                yield from (len(text.encode()) for path in paths for text in groups.add_file(path, encoding))
            else:
                yield from add_texts(_row_texts(corpus, paths))


def _row_texts(corpus: Corpus, paths: Iterable[Path]) -> Iterator[LocatedText]:
    for path in paths:
        name = name_of(path)
        yield from ((text, name, number) for number, text in corpus.texts_of(path))
