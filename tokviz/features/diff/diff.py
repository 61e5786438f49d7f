"""Compare two tokenizers' ids on a corpus, group the texts that differ, and reduce an example of each group.

It streams, so a corpus of any size takes the same memory.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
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
from tokviz.features.diff.server.causes import Cause
from tokviz.features.diff.server.comparison import server_comparison
from tokviz.features.diff.vocab import (
    SpecialDifference,
    Unreachable,
    VocabDifference,
    added_differences,
    counterparts,
    shared_tokens,
    special_differences,
    unreachable_difference,
    vocab_difference,
)
from tokviz.loading.access import Access
from tokviz.loading.load import Source
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.runtime.text_files import DEFAULT_ENCODING, name_of, read_text
from tokviz.runtime.wording import Report, silent

EXAMPLES = 20
_MOST_SERVER_TRIALS = 200  # In reducing one example. Each is a request.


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
    vocabulary: VocabDifference | None  # None for a server, as is `shared_tokens`.
    special_tokens: list[SpecialDifference] | None  # None for a server that shows no difference in them.
    added_tokens: list[SpecialDifference]  # BOS, EOS and the like.
    columns: list[str]  # Those that were read.
    notes: list[str]  # How the files were read.
    chats_differ: bool | None  # None where neither side has a chat template.
    chats: list[ChatDifference]
    has_template: tuple[bool, bool]
    unreachable: Unreachable | None = None  # None for unrelated vocabularies, or if it is unknown.
    shared_tokens: int | None = None  # How many spell the same bytes in both vocabularies.
    server: str | None = None  # `llama.cpp` or `vLLM`, if a side is one.
    causes: list[Cause] = field(default_factory=list)  # Why a server differs.

    @property
    def strictly_same(self) -> bool:
        """Whether the ids, the probe chats and the special tokens' roles all agree."""
        return self.same and not self.chats_differ and not self.other_roles

    @property
    def other_roles(self) -> list[str]:
        """The roles, such as `eos_token`, that the two give to different tokens."""
        return [each.what for each in self.special_tokens or [] if each.what != "special"]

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

    One of the two sources may be `server:URL`, a running llama.cpp or vLLM.
    A plain file has the ids of its whole text, and its differences are counted by line.
    Texts are compared without added specials. Those are compared once, and count if `add_special` is on.
    `rendered_chats` is the result of `render_probes`, for a caller that has run it already.
    """
    report("Loading tokenizers", 0, None)
    access = access or Access.local()
    options = ReadOptions(field=field or None, encoding=encoding, plain=plain)
    with server_comparison(first, second, access) as served:
        if served:
            pair = Pair(*served.sides, served.counterpart, parse_special, _MOST_SERVER_TRIALS)
        else:
            ours, theirs = (each.on_library for each in load_all([first, second], access))
            pair = Pair(ours, theirs, counterparts(ours.vocab, theirs.vocab), parse_special)
        with corpus_of(inputs_of(files), options) as corpus:
            groups = _grouped(pair, corpus, texts, whole, report)
        largest, notes = groups.largest(examples, report), list(corpus.notes)
        if served:
            setup = served.setup(largest, access.settings, notes)
        else:
            setup = _setup(pair, rendered_chats, not groups.differing, access.settings, report)
    added = added_differences(pair.first, pair.second)
    return Difference(
        first=pair.first.source,
        second=pair.second.source,
        same=not groups.differing and not (add_special and added),
        probes=not corpus.files and texts is None,
        texts=groups.texts,
        differing=groups.differing,
        only_numbers=groups.only_numbers,
        examples=largest,
        not_shown=groups.differing - sum(example.count for example in largest),
        added_tokens=added,
        columns=corpus.columns,
        notes=notes,
        **setup,
    )


def _grouped(pair: Pair, corpus: Corpus, texts: Iterable[str] | None, whole: bool, report: Report) -> Groups:
    """Compare all the texts, and return their groups."""
    _check_choices(corpus, texts, whole)
    groups, read, size = Groups(pair), 0, expected_size(corpus)
    for step in _compare(groups, corpus, texts, whole):
        read += step
        report(
            f"{groups.differing:,} of {groups.texts:,} texts differ", read, None if corpus.columns else size
        )
    if not groups.texts:
        raise InputError(
            "There is no text to compare. Give a file with text in it, or none to use the probes."
        )
    return groups


def _setup(
    pair: Pair, rendered: Renderings | None, texts_agree: bool, settings: Settings, report: Report
) -> dict[str, Any]:
    """Return the fields of a `Difference` that are not about the texts, for two local tokenizers."""
    ours, theirs = pair.first, pair.second
    if rendered is None:
        rendered = render_probes(ours, theirs, settings, report)
    chats = chat_differences(ours, theirs, rendered, compare_ids=texts_agree)
    return {
        "vocabulary": vocab_difference(ours.vocab, theirs.vocab, pair.counterpart),
        "shared_tokens": shared_tokens(ours.vocab, theirs.vocab),
        "special_tokens": special_differences(ours, theirs),
        "chats_differ": bool(chats) if rendered else None,
        "chats": chats,
        "has_template": (bool(ours.profile.chat_templates), bool(theirs.profile.chat_templates)),
        "unreachable": unreachable_difference(ours, theirs, pair.counterpart, settings, report),
    }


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
        for path in corpus.files:
            if corpus.is_plain(path):
                yield from (len(text.encode()) for text in groups.add_file(path, encoding))
            else:
                name = name_of(path)
                yield from add_texts((text, name, number) for number, text in corpus.texts_of(path))
