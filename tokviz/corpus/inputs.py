"""Turn what a caller gives as a corpus into inputs: files, folders, standard input or in-memory rows."""

import io
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from tokviz.corpus.in_memory import InMemoryRows, are_columns, is_table
from tokviz.corpus.records import DataFile
from tokviz.corpus.rows import readable_rows
from tokviz.corpus.shapes import column_names, has_known_shape, known_columns
from tokviz.corpus.texts import Corpus
from tokviz.corpus.tokenized import IDS
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import (
    DEFAULT_ENCODING,
    STDIN,
    files_in,
    is_pipe,
    on_disk,
    open_raw,
    parse_json,
    read_text,
)

_IN_MEMORY_NAME = "data"  # What reports call in-memory rows, which have no path.
_ITEMS_TO_TELL = 100  # How many items are read to tell paths from rows.
_LONGEST_NAME = 255
_FILE_NAME = re.compile(r"\.[A-Za-z]\w{0,7}\s*$|^\S*[/\\]")
_SENTENCE_END = re.compile(r"\s.*\w[.!?][\"'”’)]?\s*$|[。！？]\s*$")
_AS_ROWS = 'write each as {"text": ...}'
# What `save_to_disk` of `datasets` writes: the list of shards, the schema, and the list of splits.
_STATE, _INFO, _SPLITS = "state.json", "dataset_info.json", "dataset_dict.json"


class Inputs(NamedTuple):
    """A corpus as paths or as in-memory rows. One of the two lists is empty."""

    paths: list[Path]  # As they were named, folders too.
    in_memory: list[InMemoryRows]


def inputs_of(corpus: Any) -> Inputs:
    """Return a corpus as paths or as rows, judging by its first items, which a generator gets back."""
    if isinstance(corpus, str | PathLike):
        return Inputs([Path(corpus)], [])
    if isinstance(corpus, Mapping) and corpus:
        if all(map(is_table, corpus.values())):  # A DatasetDict.
            return Inputs([], [InMemoryRows(str(split), rows) for split, rows in corpus.items()])
        # One row, or columns. Only the keys tell a shape, so the zeros are placeholders.
        if IDS in corpus or are_columns(corpus) or has_known_shape({str(key): 0 for key in corpus}):
            return Inputs([], [InMemoryRows(_IN_MEMORY_NAME, corpus)])
    elif is_table(corpus):
        return Inputs([], [InMemoryRows(_IN_MEMORY_NAME, corpus)])
    if isinstance(corpus, bytes) or not (isinstance(corpus, Iterable) or hasattr(corpus, "__getitem__")):
        raise InputError(
            f"The corpus is of the type {type(corpus).__name__}. Give paths, rows, a DataFrame, "
            "an Arrow table or a dataset."
        )
    if isinstance(corpus, io.IOBase) and not str(getattr(corpus, "name", ".txt")).endswith(".txt"):
        raise InputError("The corpus is an open file, whose lines may not be its rows. Give its path.")
    items = iter(corpus)
    first = []
    for item in islice(items, _ITEMS_TO_TELL):
        first.append(item)
        if not isinstance(item, str | PathLike):  # Stop: a generator may reuse this object for its next row.
            break
    if _are_rows(first):
        rows = corpus if isinstance(corpus, list | tuple) else chain(first, items)
        return Inputs([], [InMemoryRows(_IN_MEMORY_NAME, rows)])
    return Inputs(list(map(_path, chain(first, items))), [])


def _are_rows(first: list[Any]) -> bool:
    """Return whether the items are rows. Strings must read as texts, so that a mistyped path is an error."""
    strings = [each for each in first if isinstance(each, str)]
    if any(isinstance(each, PathLike) for each in first) or any(map(os.path.isfile, strings)):
        return False
    if len(strings) < len(first) or any(map(_is_prose, strings)):
        return True
    if any(_FILE_NAME.search(each) or each == "-" or os.path.lexists(each) for each in strings):
        return False
    if spaced := next((each for each in strings if " " in each.strip()), None):
        warnings.warn(
            f"There is no file or folder named {spaced!r}, so the strings are read as texts. "
            f"To say that they are, {_AS_ROWS}.",
            stacklevel=4,
        )
    return bool(spaced)


def _is_prose(text: str) -> bool:
    """Return whether a string cannot be a path: it is too long, has several lines, or ends a sentence."""
    if max(map(len, re.split(r"[/\\]", text))) > _LONGEST_NAME:
        return True
    is_one_name = _FILE_NAME.search(text) and "\n" not in text.strip()  # Perhaps a line of a list of files.
    return not (is_one_name or os.path.lexists(text)) and (
        "\n" in text or bool(_SENTENCE_END.search(text[-300:]))
    )


def _path(name: Any) -> Path:
    if not isinstance(name, str | PathLike):
        raise InputError("The corpus has both paths and rows. Give one or the other.")
    if isinstance(name, str) and name != "-" and not os.path.lexists(name):
        raise InputError(
            f"{name[:_LONGEST_NAME]} does not exist. Check the name and the working directory. "
            f"If the strings are texts, {_AS_ROWS}."
        )
    return Path(name)


@contextmanager
def corpus_of(inputs: Inputs, field: str | None, encoding: str) -> Iterator[Corpus]:
    """Yield a Corpus that can be read several times. Pipes and rows are copied to temporary files."""
    with ExitStack() as stack:
        copies = [stack.enter_context(each.copied()) for each in inputs.in_memory]
        files = corpus_files(inputs.paths)
        for index, path in enumerate(files):
            if is_pipe(path):
                with open_raw(path) as pipe:
                    # Refuse /dev/zero and its like, but not /dev/null or a terminal.
                    if path is not STDIN and path.is_char_device() and pipe.peek(1) and not pipe.isatty():
                        raise InputError(f"{path} is a device that may never end. Name a file or a pipe.")
                    files[index] = stack.enter_context(on_disk(pipe.read, path.name))
        yield Corpus(copies or files, field, encoding, in_memory=bool(copies))


def columns_in(paths: Sequence[Path], encoding: str = DEFAULT_ENCODING) -> list[str]:
    """Return the columns in each file's first rows. An object's members are dotted, as `body.messages`."""
    names: dict[str, None] = {}
    for path in paths:
        file = DataFile(path, encoding, known_columns(field=None), field=None)
        with closing(file.records()) as records:
            names |= dict.fromkeys(column_names(readable_rows(file.first_of(records))))
    return list(names)


def corpus_files(paths: str | Path | Iterable[str | Path]) -> list[Path]:
    """Return the files that paths name, with folders expanded and `STDIN` for `-`."""
    files: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | PathLike) else paths):
        if path != Path("-"):
            files += _without_bookkeeping(files_in([path])) if path.is_dir() else files_in([path])
        elif any(each is STDIN for each in files):
            raise InputError("Standard input can be read only once. Give - once.")
        else:
            files.append(STDIN)
    return files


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
