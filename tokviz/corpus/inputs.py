"""Turn what a caller gives as a corpus into inputs: files, folders, standard input or in-memory rows."""

import io
import os
from collections.abc import Iterable, Mapping
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from tokviz.corpus.in_memory import MIXED, InMemoryRows, are_columns, is_column, is_table
from tokviz.corpus.shapes import known_columns
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import STDIN, files_in, parse_json, read_text

_IN_MEMORY_NAME = "data"  # What reports call in-memory rows, which have no path.
_LONGEST_QUOTED = 255
# What `save_to_disk` of `datasets` writes: the list of shards, the schema, and the list of splits.
_STATE, _INFO, _SPLITS = "state.json", "dataset_info.json", "dataset_dict.json"


class Inputs(NamedTuple):
    """A corpus as paths or as in-memory rows. One of the two lists is empty."""

    paths: list[Path]  # As they were named, folders too.
    in_memory: list[InMemoryRows]


def inputs_of(corpus: Any) -> Inputs:
    """Return a corpus as paths or as rows. A string is a path, unless it is in a column."""
    if isinstance(corpus, str | PathLike):
        return Inputs([_path(corpus)], [])
    if isinstance(corpus, Mapping) and corpus and all(map(is_table, corpus.values())):  # A DatasetDict.
        return Inputs([], [InMemoryRows(str(split), rows) for split, rows in corpus.items()])
    if isinstance(corpus, Mapping) and not are_columns(corpus):
        is_row = any(str(name).lower() in known_columns(None) for name in corpus)
        if not is_row:  # It may be paths by split, as `load_dataset` takes them.
            raise InputError("The corpus is a dict that is not of columns. Give a list of paths, or of rows.")
    if isinstance(corpus, Mapping) or is_table(corpus):
        return Inputs([], [InMemoryRows(_IN_MEMORY_NAME, corpus)])
    if isinstance(corpus, bytes) or not (isinstance(corpus, Iterable) or hasattr(corpus, "__getitem__")):
        raise InputError(
            f"The corpus is of the type {type(corpus).__name__}. Give paths, rows, a DataFrame, "
            "an Arrow table or a dataset."
        )
    if isinstance(corpus, io.IOBase):
        raise InputError("The corpus is an open file, whose lines may not be its rows. Give its path.")
    items = iter(corpus)
    first = list(islice(items, 1))
    if not first and isinstance(corpus, list | tuple):  # No corpus. Any other is one that has no rows.
        return Inputs([], [])
    if first and isinstance(first[0], PathLike if is_column(corpus) else str | PathLike):
        return Inputs(list(map(_path, chain(first, items))), [])
    is_repeatable = isinstance(corpus, list | tuple) or is_column(corpus)
    return Inputs([], [InMemoryRows(_IN_MEMORY_NAME, corpus if is_repeatable else chain(first, items))])


def _path(name: Any) -> Path:
    if not isinstance(name, str | PathLike):
        raise InputError(MIXED)
    if isinstance(name, str) and name != "-" and not os.path.lexists(name):
        raise InputError(
            f"{name[:_LONGEST_QUOTED]} does not exist. Check the name and the working directory. "
            'A string is a path: give texts as {"text": strings}.'
        )
    return Path(name)


def corpus_files(paths: str | Path | Iterable[str | Path]) -> list[Path]:
    """Return the files that paths name, each once, with folders expanded and `STDIN` for `-`."""
    files: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | PathLike) else paths):
        if path != Path("-"):
            files += _without_bookkeeping(files_in([path])) if path.is_dir() else files_in([path])
        elif any(each is STDIN for each in files):
            raise InputError("Standard input can be read only once. Give - once.")
        else:
            files.append(STDIN)
    by_location: dict[Path | None, Path] = {}
    for file in files:
        # Not the file's own link: the Hub's cache links two files of the same content to one blob.
        by_location.setdefault(None if file is STDIN else file.parent.resolve() / file.name, file)
    return list(by_location.values())


def _without_bookkeeping(files: list[Path]) -> list[Path]:
    """Leave out the files of a `save_to_disk` folder that `load_from_disk` does not read as rows."""
    present = set(files)
    dataset_folders, splits, shards = set(), {}, set()
    for path in files:
        if path.name == _SPLITS and (names := _list_in(path, "splits")):
            splits[path.parent] = names
        elif path.name == _STATE and path.with_name(_INFO) in present:
            for shard in _list_in(path, "_data_files"):
                dataset_folders.add(path.parent)
                shards.add(path.parent / str(isinstance(shard, dict) and shard.get("filename")))
    split_states = {folder / str(name) / _STATE for folder, names in splits.items() for name in names}
    if missing := sorted((shards | split_states) - present):
        raise InputError(f"{missing[0]} is missing from a saved dataset. Copy or save it again.")

    def is_read(path: Path) -> bool:
        folder = path.parent
        if folder in dataset_folders and (path.name in (_STATE, _INFO) or path.suffix == ".arrow"):
            return path in shards and (folder.parent not in splits or folder / _STATE in split_states)
        return path.name != _SPLITS or folder not in splits

    return list(filter(is_read, files))


def _list_in(path: Path, key: str) -> list[Any]:
    """Return the list under a key of a JSON file, or [] if it is another program's file of that name."""
    try:
        found = parse_json(read_text(path), path.name)[key]
    except (InputError, LookupError, TypeError):
        return []
    return found if isinstance(found, list) else []
