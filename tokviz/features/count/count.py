"""Count the tokens of whole files and folders, with each of several tokenizers."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from tokviz.core.notebook import Drawable
from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.reading import batched
from tokviz.corpus.whole_files import Found, Skipped, find_files, texts_of
from tokviz.features.chat.conversation import check_limit
from tokviz.features.compare.each_tokenizer import Sources, load_all
from tokviz.features.dataset.encoding import encode_each
from tokviz.loading.access import Access
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import DEFAULT_ENCODING, check_encoding
from tokviz.runtime.wording import Report, silent
from tokviz.runtime.workers.cores import CORES

_BATCH_CHARACTERS = 500_000
_FILE_WEIGHT = 250  # What a file costs to hold, in characters, however short it is.
_LONG = 50_000  # Characters. A longer file is cut into chunks, which keep all cores busy.

_File = tuple[str, str | Skipped]  # Its path, and its text or why it has none.


@dataclass(frozen=True)
class FileCount:
    path: str
    tokens: int


@dataclass(frozen=True)
class Count:
    """One tokenizer's count of all the files."""

    tokenizer: str
    total: int
    files: list[FileCount]  # The largest first.
    skipped: list[Skipped]
    ignored: list[str]  # By .gitignore. A folder ends in a separator, and stands for all that is in it.
    over_limit: bool | None  # None without a limit, or if a file that could not be read may decide it.
    engine: str  # The tokenizer's library, or fastokens.


@dataclass(frozen=True)
class Counts(Drawable):
    """The result of `count`. Indexing or iterating gives a `Count` for each tokenizer."""

    rows: list[Count]
    limit: int | None
    named: frozenset[str] = frozenset()  # The files that were named outright, not found under a folder.

    def check_read(self) -> None:
        """Raise InputError if a named file is unread, or if an unread one may decide the limit."""
        is_undecided = self.limit is not None and not any(row.over_limit for row in self)
        for each in (each for row in self for each in row.skipped if each.unread):
            if is_undecided or each.path in self.named:
                raise InputError(
                    f"{each.path} could not be counted, so the total is too low. Fix it, or leave it out."
                )

    def __getitem__(self, index: int) -> Count:
        return self.rows[index]

    def __iter__(self) -> Iterator[Count]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def _blocks(self) -> Any:
        from tokviz.features.count.report import count_report

        return count_report(self, most_files=50)


def count(
    paths: str | Path | Iterable[str | Path],
    sources: Sources,
    *,
    limit: int | None = None,
    add_special: bool = True,
    parse_special: bool = True,
    encoding: str = DEFAULT_ENCODING,
    gitignore: bool = True,
    access: Access | None = None,
    report: Report = silent,
) -> Counts:
    """Count the tokens of files and folders, with each tokenizer.

    Each file is one text. `limit` is for the total. Under a folder, what git would ignore is left out.
    Each file is read once, and only a batch of them is in memory.
    """
    checked = _checked_paths(paths)
    check_limit(limit)
    check_encoding(encoding)
    access = access or Access.local()
    settings = access.settings
    report("Finding files", 0, None)
    found = find_files(checked, gitignore)
    report("Loading tokenizers", 0, None)
    tokenizers = load_all(sources, access)
    batches = batched(texts_of(found, encoding, settings.max_input_bytes), _weight, _BATCH_CHARACTERS)
    first = next(batches, [])
    size = _estimated_size(found, first)
    tokenizers = [each.for_bulk(size, settings, CORES) for each in tokenizers]
    results: list[list[FileCount | Skipped]] = [[] for _ in tokenizers]
    for batch in chain([first], batches):
        report("Counting files", len(results[0]), len(found.files))
        for tokenizer, files in zip(tokenizers, results, strict=True):
            files += _count_batch(tokenizer, batch, add_special, parse_special)
    rows = [
        _total(tokenizer, [*files, *found.skipped], found.ignored, limit)
        for tokenizer, files in zip(tokenizers, results, strict=True)
    ]
    return Counts(rows, limit, frozenset(found.named))


def _weight(file: _File) -> int:
    _, text = file
    return len(text) + _FILE_WEIGHT if isinstance(text, str) else 0


def _estimated_size(found: Found, first_batch: list[_File]) -> int:
    """Return about how many bytes of text the files have. Their size on disk overstates it with images."""
    in_first = sum(len(text.encode(errors="replace")) for _, text in first_batch if isinstance(text, str))
    if len(first_batch) == len(found.files):
        return in_first
    on_disk = 0
    for path in found.files:
        with suppress(OSError):
            on_disk += os.stat(path).st_size  # noqa: PTH116 - A Path costs more than the call.
    extrapolated = in_first * len(found.files) // len(first_batch)
    return max(in_first, min(on_disk, extrapolated))  # A pipe has no size on disk.


def _checked_paths(paths: Any) -> list[Path]:
    is_several = isinstance(paths, Iterable) and not isinstance(paths, str | bytes)
    listed = list(paths) if is_several else [paths]
    if not listed or not all(isinstance(each, str | os.PathLike) and each != "" for each in listed):
        raise InputError("count takes the paths of files and folders. Give at least one, and no empty one.")
    return list(map(Path, listed))


def _count_batch(
    tokenizer: Tokenizer, batch: list[_File], add_special: bool, parse_special: bool
) -> list[FileCount | Skipped]:
    texts = {path: text for path, text in batch if isinstance(text, str)}
    skipped = [text for _, text in batch if isinstance(text, Skipped)]
    results = encode_each(tokenizer, list(texts.values()), _LONG, add_special, parse_special)
    return skipped + [
        Skipped(path, str(each), unread=True) if isinstance(each, InputError) else FileCount(path, len(each))
        for path, each in zip(texts, results, strict=True)
    ]


def _total(
    tokenizer: Tokenizer, results: list[FileCount | Skipped], ignored: list[str], limit: int | None
) -> Count:
    """Add up one tokenizer's files, and compare the total with the limit."""
    results.sort(key=lambda each: each.path)
    files = sorted((each for each in results if isinstance(each, FileCount)), key=lambda each: -each.tokens)
    skipped = [each for each in results if isinstance(each, Skipped)]
    total = sum(each.tokens for each in files)
    is_undecided = limit is None or (total <= limit and any(each.unread for each in skipped))
    over_limit = None if is_undecided else total > (limit or 0)
    return Count(tokenizer.source, total, files, skipped, ignored, over_limit, tokenizer.engine)
