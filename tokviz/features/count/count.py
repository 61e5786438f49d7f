"""The tokens of whole files and folders, with each of several tokenizers."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tokviz.core.engine import EngineDiffers
from tokviz.core.notebook import Drawable
from tokviz.core.tokenizer import CORES, Tokenizer
from tokviz.corpus.whole_files import Found, Skipped, find_files, texts_of
from tokviz.features.chat.conversation import check_limit
from tokviz.features.compare.each_tokenizer import Sources, load_all
from tokviz.loading.access import Access
from tokviz.runtime.errors import InputError
from tokviz.runtime.progress import Report, silent
from tokviz.runtime.settings import Settings
from tokviz.runtime.text_files import DEFAULT_ENCODING, can_be_reopened, check_encoding

_BATCH_CHARACTERS = 500_000
_BATCH_FILES = 2_000
_LONG = 50_000  # Characters. A longer file is cut into chunks, which keep all cores busy.


@dataclass(frozen=True)
class FileCount:
    path: str
    tokens: int


@dataclass(frozen=True)
class Count:
    tokenizer: str
    total: int
    files: list[FileCount]  # The largest first.
    skipped: list[Skipped]
    ignored: list[str]  # By .gitignore. A folder ends in a separator, and stands for all that is in it.
    over_limit: bool | None  # None without a limit, or if a file that could not be read may decide it.
    engine: str  # The tokenizer's library, or fastokens.
    engine_dropped: str | None = None  # Why, if fastokens was.


@dataclass(frozen=True)
class Counts(Drawable):
    """Indexing or iterating gives its rows, one a tokenizer."""

    rows: list[Count]
    limit: int | None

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
    """Each file is one text. `limit` is for the total. Under a folder, what git would ignore is left out."""
    check_limit(limit)
    check_encoding(encoding)
    access = access or Access.local()
    report("Finding files", 0, None)
    found = find_files(_checked(paths), gitignore)
    report("Loading tokenizers", 0, None)
    tokenizers = load_all(sources, access)
    return count_found(
        found, tokenizers, limit, add_special, parse_special, encoding, access.settings, report
    )


def count_found(
    found: Found,
    tokenizers: list[Tokenizer],
    limit: int | None,
    add_special: bool,
    parse_special: bool,
    encoding: str,
    settings: Settings,
    report: Report,
) -> Counts:
    """Only a batch of files is held. They are read once, unless the fast engine is dropped."""

    def rows_by(tokenizers: list[Tokenizer]) -> list[Count]:
        skipped = list(found.skipped)
        counted: list[list[FileCount | Skipped]] = [[] for _ in tokenizers]
        for number, batch in enumerate(_batches(found, skipped, encoding, settings.max_input_bytes, report)):
            if not number:
                size = _size_for_the_engine(found, batch, len(skipped) - len(found.skipped))
                tokenizers = [each.for_bulk(size, settings, CORES) for each in tokenizers]
            for tokenizer, files in zip(tokenizers, counted, strict=True):
                files += _counted(tokenizer, batch, add_special, parse_special)
        return [
            _row(tokenizer, [*files, *skipped], found.ignored, limit)
            for tokenizer, files in zip(tokenizers, counted, strict=True)
        ]

    try:
        return Counts(rows_by(tokenizers), limit)
    except EngineDiffers:
        rows = rows_by([each.on_library for each in tokenizers])
        noted = zip(rows, (each.fast.difference for each in tokenizers), strict=True)
        return Counts([replace(row, engine_dropped=difference) for row, difference in noted], limit)


def _batches(
    found: Found, skipped: list[Skipped], encoding: str, most_bytes: int, report: Report
) -> Iterator[dict[str, str]]:
    batch: dict[str, str] = {}
    size = 0
    for done, (path, text) in enumerate(texts_of(found, encoding, most_bytes)):
        if not batch:
            report("Counting files", done, len(found.files))
        if isinstance(text, Skipped):
            skipped.append(text)
            continue
        batch[path], size = text, size + len(text)
        if size >= _BATCH_CHARACTERS or len(batch) >= _BATCH_FILES:
            yield batch
            batch, size = {}, 0
    yield batch


def _size_for_the_engine(found: Found, first: dict[str, str], passed_over: int) -> int:
    """A guess at the bytes of text, which the disk overstates with images. 0 if they cannot be read again."""
    if any(path == "-" or not can_be_reopened(Path(path)) for path in found.named):
        return 0
    in_first = sum(len(text.encode(errors="replace")) for text in first.values())
    if len(first) + passed_over == len(found.files):
        return in_first
    on_disk = 0
    for path in found.files:
        with suppress(OSError):
            on_disk += os.stat(path).st_size  # noqa: PTH116 - A Path costs more than the call.
    return min(on_disk, in_first * len(found.files) // (len(first) + passed_over))


def _checked(paths: Any) -> list[Path]:
    is_several = isinstance(paths, Iterable) and not isinstance(paths, str | bytes)
    listed = list(paths) if is_several else [paths]
    if not listed or not all(isinstance(each, str | os.PathLike) and each != "" for each in listed):
        raise InputError("count takes the paths of files and folders. Give at least one, and no empty one.")
    return list(map(Path, listed))


def _counted(
    tokenizer: Tokenizer, texts: dict[str, str], add_special: bool, parse_special: bool
) -> Iterator[FileCount | Skipped]:
    short = {path: text for path, text in texts.items() if len(text) < _LONG}
    try:
        lengths = list(map(len, tokenizer.encode_batch(short.values(), add_special, parse_special)))
    except InputError:  # One by one, to find the file that it fails on.
        short, lengths = {}, []
    yield from map(FileCount, short, lengths)
    for path in texts.keys() - short.keys():
        try:
            yield FileCount(path, len(tokenizer.encode(texts[path], add_special, parse_special)))
        except InputError as error:
            yield Skipped(path, str(error), unread=True)


def _row(
    tokenizer: Tokenizer, results: list[FileCount | Skipped], ignored: list[str], limit: int | None
) -> Count:
    results.sort(key=lambda each: each.path)
    files = sorted((each for each in results if isinstance(each, FileCount)), key=lambda each: -each.tokens)
    skipped = [each for each in results if isinstance(each, Skipped)]
    total = sum(each.tokens for each in files)
    is_open = limit is None or (total <= limit and any(each.unread for each in skipped))
    over_limit = None if is_open else total > (limit or 0)
    return Count(tokenizer.source, total, files, skipped, ignored, over_limit, tokenizer.engine)
