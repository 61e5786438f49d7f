"""Search, filter and page through a vocabulary."""

import re
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.core.vocab import Vocab
from tokviz.corpus.records import ReadOptions
from tokviz.features.vocab.index import FOUND_KINDS, KINDS, MakeUp, VocabIndex, index_of, script_pattern
from tokviz.features.vocab.unreachable import Cause, Causes, unreachable
from tokviz.features.vocab.usage import Counted, Usage, count_corpus
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_with
from tokviz.runtime.errors import InputError
from tokviz.runtime.numbers import without_thousands
from tokviz.runtime.text_files import DEFAULT_ENCODING
from tokviz.runtime.wording import Report, option, silent

_SEARCHES = ["text", "regex", "id", "variants"]
PAGE_SIZE = 50
_MOST_QUERY_CHARACTERS = 2_000
_ID_RANGE = re.compile(r"(?P<first>[0-9]{1,12})(?P<dash>-(?P<last>[0-9]{0,12}))?")


@dataclass(frozen=True)
class Entry:
    """One token of a page."""

    id: int
    piece: str
    text: str  # With `\xf0` for each byte that forms no character.
    length: int  # In characters; such a byte counts as one.
    kinds: list[str]
    count: int | None = None  # In the corpus, if there is one.
    cause: Cause | None = None  # In a list of unreachable tokens: the stage that keeps it from its text.


@dataclass(frozen=True)
class VocabPage:
    """A page of the tokens that match a search."""

    tokenizer: str
    size: int  # Of the whole vocabulary.
    total: int  # How many tokens match.
    offset: int
    tokens: list[Entry]
    make_up: MakeUp  # Of the whole vocabulary.
    logit_bias: dict[str, float] | None  # For variants: every match, as the OpenAI API takes them.
    usage: Usage | None = None  # Of the whole vocabulary, if there is a corpus.


def vocab(
    source: Source,
    query: str = "",
    *,
    by: str = "text",
    ignore_case: bool = False,
    kind: str | None = None,
    script: str | None = None,
    sort: str = "id",
    offset: int = 0,
    limit: int | None = PAGE_SIZE,
    bias: float = 100,
    corpus: Any = None,
    field: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    plain: bool = False,
    access: Access | None = None,
    report: Report = silent,
) -> VocabPage:
    """Return a page of the tokens whose text contains `query`.

    `by` reads the query as a `regex`, as `id` ranges, or as a word whose `variants` are wanted.
    A `limit` of 0 or None lists all matches.
    With a `corpus`, which is files or rows as for `train`, each token has its `count`.
    """
    _check_bounds(query, offset, limit, bias)
    if corpus is None:
        _check_needs_no_corpus(kind, sort, field)
    tokenizer, settings = load_with(source, access), (access or Access.local()).settings
    table, index = tokenizer.vocab, index_of(tokenizer.vocab)
    _one_of("sort", sort, [*index.orders, "count"])
    matches = index.used
    if kind and _one_of("kind", kind, [*KINDS, *FOUND_KINDS]) in KINDS:
        matches = matches & index.kinds[kind]
    if script:
        matches = matches & _of_script(index, script)
    match _one_of("search", by, _SEARCHES):
        case "variants":
            matches = matches & (index.variants(query.strip(" ")) if query.strip(" ") else False)
        case "text" if query:
            matches = matches & _containing(table, index, query, ignore_case)
        case "regex" if query:
            matches = matches & index.matching(query, ignore_case, settings)
        case "id" if query.strip():
            matches = matches & _in_ranges(index, query)

    # What is slow comes last, so that a mistyped option is refused at once.
    causes = unreachable(tokenizer, settings, report) if kind == "unreachable" else {}
    counted = corpus
    if corpus is not None and not isinstance(corpus, Counted):
        options = ReadOptions(field=field or None, encoding=encoding, plain=plain)
        counted = count_corpus(tokenizer, corpus, options, report)
    if kind == "unreachable":
        matches = matches & index.flags(list(causes))
    if kind in FOUND_KINDS and counted:
        matches = matches & (counted.counts == 0)
    order = counted.order if sort == "count" else index.orders[sort]
    ids = order[np.flatnonzero(matches[order])]
    entries = _entries(table, index, ids[offset:][: limit or None], counted, causes)
    bias = int(bias) if bias == int(bias) else bias  # Some clients take only whole numbers.
    logit_bias = dict.fromkeys(map(str, ids.tolist()), bias) if by == "variants" else None
    usage = counted.usage if counted else None
    return VocabPage(
        tokenizer.source, len(table), len(ids), offset, entries, index.make_up, logit_bias, usage
    )


def _check_bounds(query: str, offset: int, limit: int | None, bias: float) -> None:
    if len(query) > _MOST_QUERY_CHARACTERS:
        raise InputError(f"The search has over {_MOST_QUERY_CHARACTERS:,} characters. Shorten it.")
    if offset < 0 or (limit or 0) < 0:
        raise InputError("The offset or the limit is negative. Give 0 or more.")
    if not -100 <= bias <= 100:
        raise InputError(
            f"The bias is {bias:g}. Give {option('bias')} a number from -100 (never) to 100 (always)."
        )


def _check_needs_no_corpus(kind: str | None, sort: str, field: str | None) -> None:
    for asked, what in (
        (kind == "unused", "Listing the unused tokens"),
        (sort == "count", "Sorting by count"),
        (field, "Reading a field"),
    ):
        if asked:
            raise InputError(f"{what} takes a corpus. Give one with {option('corpus')}.")


def _one_of(what: str, name: str, names: list[str]) -> str:
    """Return `name`, or raise if it is not among `names`."""
    if name not in names:
        raise InputError(f"There is no {what} {name!r:.40}. Choose one of: {', '.join(names)}.")
    return name


def _of_script(index: VocabIndex, script: str) -> Flags:
    """Return which tokens are of a script. None is, for a real script that the vocabulary lacks."""
    for name, ids in index.scripts.items():
        if name.lower() == script.strip().lower().replace("_", " "):
            return index.flags(ids)
    pattern = script_pattern(script)
    if pattern is None or pattern.search(index.alphabet):  # Unknown, or known here by another name.
        _one_of("script", script, list(index.scripts))
    return index.flags([])


def _containing(table: Vocab, index: VocabIndex, query: str, ignore_case: bool) -> Flags:
    """Return which tokens contain the query, or else the token whose piece it is, as `Ġthe` is."""
    found = index.containing(query, ignore_case)
    if not found.any() and (token_id := table.id_of(query)) is not None:
        found[token_id] = True
    return found


def _in_ranges(index: VocabIndex, query: str) -> Flags:
    """Return which ids lie in ranges such as `995, 100-200, 50000-`."""
    flags = index.flags([])
    ranges = without_thousands(re.sub(r"\s*(?:[-–]|\.\.)\s*", "-", query), len(flags))
    for part in re.findall(r"[^\s,;\[\]]+", ranges):
        found = _ID_RANGE.fullmatch(part)
        if not found or (found["last"] and int(found["last"]) < int(found["first"])):
            raise InputError(
                f"{part[:40]!r} is no id or range of ids. Write them as in 995, 100-200 or 50000-."
            )
        last = found["last"] or (len(flags) if found["dash"] else found["first"])
        flags[int(found["first"]) : int(last) + 1] = True
    return flags


def _entries(
    table: Vocab, index: VocabIndex, ids: Ints, counted: Counted | None, causes: Causes
) -> list[Entry]:
    kind_flags = np.column_stack([index.kinds[kind][ids] for kind in KINDS]).tolist()
    counts = counted.counts[ids].tolist() if counted else [None] * len(ids)
    columns = (ids.tolist(), index.lengths[ids].tolist(), kind_flags, counts)
    entries = []
    for token_id, length, flags, count in zip(*columns, strict=True):
        kinds = list(compress(KINDS, flags))
        if count == 0:
            kinds.append("unused")
        if token_id in causes:
            kinds.append("unreachable")
        text = table.data[token_id].decode("utf-8", "backslashreplace")
        entries.append(
            Entry(token_id, table.piece(token_id), text, length, kinds, count, causes.get(token_id))
        )
    return entries
