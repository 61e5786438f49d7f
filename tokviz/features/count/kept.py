"""Counting into a folder, from which the page then lists the files and opens them."""

import os
import pickle
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.corpus.whole_files import Found, texts_of
from tokviz.features.count.count import CountOptions, Counts, count_files
from tokviz.loading.access import Access
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.runtime.wording import Report

_FILE = "count.pickle"


@dataclass(frozen=True)
class KeptCount:
    counts: Counts  # Of one tokenizer, with the names that the page shows in place of paths.
    paths: list[str]  # In the order of its files.
    source: str
    add_special: bool
    encoding: str
    most_bytes: int


def count_into(
    folder: Path,
    paths: Sequence[Path],
    source: str,
    tokenizer: Tokenizer,
    limit: int | None,
    add_special: bool,
    encoding: str,
    settings: Settings,
    report: Report,
) -> Counts:
    """The paths are absolute. Each file is named as under its folder, or by its name alone."""
    options = CountOptions(limit=limit, add_special=add_special, encoding=encoding)
    (row,) = count_files(paths, [tokenizer], options, Access(settings), report)
    folders = [os.path.join(each, "") for each in paths if each.is_dir()]  # noqa: PTH118

    def name(path: str) -> str:
        inside = next((path.removeprefix(each) for each in folders if path.startswith(each)), "")
        return inside or Path(path).name

    named = replace(
        row,
        files=[replace(each, path=name(each.path)) for each in row.files],
        skipped=[replace(each, path=name(each.path)) for each in row.skipped],
        ignored=list(map(name, row.ignored)),
    )
    counts, in_order = Counts([named], limit), [each.path for each in row.files]
    kept = KeptCount(counts, in_order, source, add_special, encoding, settings.max_input_bytes)
    (folder / _FILE).write_bytes(pickle.dumps(kept))
    return counts


def kept_count_in(folder: Path) -> KeptCount | None:
    """It reads a pickle, so the folder must be one that a job filled, never one that a user names."""
    return pickle.loads((folder / _FILE).read_bytes()) if (folder / _FILE).exists() else None


def tokens_of(kept: KeptCount, place: int, tokenizer: Tokenizer) -> Tokens:
    """The file is read again, and must have as many tokens as it had."""
    counted = kept.counts[0].files[place]
    ((_, text),) = texts_of(Found([kept.paths[place]], set(), [], []), kept.encoding, kept.most_bytes)
    if not isinstance(text, str) or len(tokens := tokenizer.encode(text, kept.add_special)) != counted.tokens:
        raise InputError(f"{counted.path} or the tokenizer has changed since it was counted. Measure again.")
    return tokens
