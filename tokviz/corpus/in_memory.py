"""Read rows from Python objects, and write any rows as JSONL.

DataFrames, tables and datasets are recognised by their methods, so their libraries are not imported.
Arrow pads a struct with nulls for the keys that only other rows have. `_note_schema` records where that may
have happened in tools and their arguments, so that such nulls can be told from the user's own.
"""

import base64
import datetime
import json
import re
from collections.abc import Generator, Iterable, Iterator, Mapping, Sized
from contextlib import AbstractContextManager, suppress
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path, PurePath
from types import SimpleNamespace
from typing import Any, cast
from uuid import UUID

from tokviz.corpus.columnar import check_distinct, rows_of_batch
from tokviz.corpus.messages import API_SETTINGS, MEDIA_KEYS, SETTINGS, is_message_list
from tokviz.corpus.objects import plain_data
from tokviz.corpus.records import Broken, DataFile, ReadOptions, Record
from tokviz.corpus.tokenized import is_batch, is_sequence, rows_of_columns
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import on_disk

_ROWS_TO_TELL_SCHEMA = _ROWS_TO_TELL_SIZE = 100  # How many first rows are sampled for each.
_MISSING = ("NAType", "NaTType")  # pandas' own nulls.
MIXED = "The corpus has both paths and rows. Give one or the other."
_KEYS_WRITTEN = ("content", "tool_calls", "function_call", "reasoning_content", "thinking", "name")
_AS_JSON = {"NaN": "null", "Infinity": "1e999", "-Infinity": "-1e999"}
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]++|\\.)*+"|NaN|-?Infinity')
_JSON_ERRORS = (TypeError, ValueError, RecursionError)


class InMemoryRows(DataFile):
    """A program's rows, read like a file.

    Each row becomes a line of JSON, which any worker can take and no later change can reach.
    """

    def __init__(self, name: str, rows: Any) -> None:
        super().__init__(Path(name), ReadOptions())
        self.format, self._rows = "objects", rows

    def records(self) -> Generator[Record]:
        for number, row in enumerate(self._rows_in(self._rows), 1):
            try:
                if isinstance(row, bytes):
                    raise InputError('The row is bytes. Decode it, and give it as {"text": ...}.')
                line = json_line(row)
                if isinstance(line, _Incomplete):
                    line = _with_objects(row)
            except InputError as error:
                yield Record(number, Broken(str(error)), 0)
            else:
                yield Record(number, line, len(line))

    @property
    def size(self) -> int | None:
        """Estimate the bytes from the first rows. None if the rows cannot be read a second time."""
        rows = self._rows
        if not (isinstance(rows, list | tuple) or (is_table(rows) and isinstance(rows, Sized))):
            return None
        first = [record.size for record in islice(self.records(), _ROWS_TO_TELL_SIZE)]
        return len(rows) * sum(first) // max(len(first), 1)

    def copied(self) -> AbstractContextManager[Path]:
        """Write the rows to a temporary file of JSONL, which lasts as long as the context."""

        def lines() -> Iterator[bytes]:
            try:
                for record in self.records():
                    if isinstance(record.value, Broken):
                        raise InputError(f"{self.name}, row {record.number}: {record.value.reason}")
                    yield record.value.encode(errors="backslashreplace") + b"\n"
            except OSError as error:  # `on_disk` would report it as a failure to write the copy.
                raise InputError(
                    f"{self.name} cannot be read: {error}. Check where it comes from."
                ) from error

        remaining = lines()
        return on_disk(lambda _: next(remaining, b""), self.path.name)

    def _rows_in(self, rows: Any) -> Iterator[Any]:
        """Yield the rows of a DataFrame, table, dataset, mapping of columns, or iterable of any of these."""
        if hasattr(rows, "collect_schema") and hasattr(rows, "collect"):  # polars' LazyFrame.
            rows = rows.collect()
        if hasattr(rows, "itertuples"):
            yield from self._pandas_rows(rows)
        elif hasattr(rows, "iter_rows"):
            with suppress(Exception):  # A column of Python objects has no Arrow type.
                self._note_schema(rows.head(0).to_arrow().schema)
            yield from rows.iter_rows(named=True)
        elif hasattr(rows, "to_batches") or _is_record_batch(rows):
            self._note_schema(rows.schema)
            for batch in rows.to_batches() if hasattr(rows, "to_batches") else [rows]:
                yield from (row for row, _ in rows_of_batch(batch))
        elif isinstance(rows, Mapping):
            yield from rows_of_columns(rows) if are_columns(rows) else [rows]
        elif is_column(rows):
            yield from rows
        else:
            for row in self._hf_dataset_rows(rows) if _is_hf_dataset(rows) else rows:
                if isinstance(row, Mapping):
                    yield from rows_of_columns(row) if is_batch(row) else [row]
                elif isinstance(row, str | PurePath):
                    raise InputError(MIXED)
                elif is_table(row):  # A chunk, or a row in a table's format.
                    yield from self._rows_in(row)
                else:
                    yield row._asdict() if hasattr(row, "_asdict") else row

    def _pandas_rows(self, frame: Any) -> Iterator[dict[str, Any]]:
        names = list(map(str, frame.columns))
        check_distinct(names)
        for name, (_, column) in zip(names, frame.items(), strict=True):
            if kind := getattr(column.dtype, "pyarrow_dtype", None):
                self._note_schema([SimpleNamespace(name=name, type=kind)])
            elif column.dtype == object and len(filled := column.dropna()):
                self._note_if_from_arrow(name, filled.tolist())
        return (dict(zip(names, cells, strict=True)) for cells in frame.itertuples(index=False, name=None))

    def _note_if_from_arrow(self, name: str, cells: list[Any]) -> None:
        """Note a pandas column's schema if it came from Arrow, whose lists arrive as NumPy arrays."""
        import pyarrow

        if getattr(cells[0], "dtype", None) == "O":
            with suppress(pyarrow.ArrowException):
                self._note_schema([pyarrow.field(name, pyarrow.infer_type(cells))])

    def _hf_dataset_rows(self, dataset: Any) -> Iterable[Any]:
        """Return the rows of a `datasets` dataset, with its format and transform applied as for a trainer."""
        import pyarrow

        if dataset.features:
            self._note_schema(dataset.features.arrow_schema)
            return cast(Iterable[Any], dataset)
        # A stream forgets its schema at `map`. Its rows came through Arrow if Arrow would not change them.
        rows = iter(dataset)
        first = list(islice(rows, _ROWS_TO_TELL_SCHEMA))
        with suppress(pyarrow.ArrowException, TypeError, ValueError, AttributeError, OverflowError):
            if (table := pyarrow.Table.from_pylist(first)).to_pylist() == first:
                self._note_schema(table.schema)
        return chain(first, rows)


def is_table(value: Any) -> bool:
    """Return whether the value is a DataFrame, an Arrow table, or a dataset of `datasets`."""
    return (
        any(hasattr(value, method) for method in ("itertuples", "iter_rows", "collect_schema", "to_batches"))
        or _is_record_batch(value)
        or _is_hf_dataset(value)
    )


def is_column(value: Any) -> bool:
    """Return whether the value is a Series, an array, or a column of a dataset. Its strings are texts."""
    return any(hasattr(value, name) for name in ("tolist", "to_list", "to_pylist", "column_name"))


def are_columns(mapping: Mapping[Any, Any]) -> bool:
    """Return whether a mapping is columns, as `{"text": ["a", "b"]}` is, and not one row or chat."""
    if "input_ids" in mapping:
        return is_batch(mapping)
    return all(is_sequence(each) and not is_message_list(each) for each in mapping.values())


def _is_record_batch(value: Any) -> bool:
    return hasattr(value, "to_pylist") and hasattr(value, "schema")


def _is_hf_dataset(value: Any) -> bool:
    return hasattr(value, "features") and hasattr(value, "with_format")


class _Incomplete(str):
    """A line that has only the type's name for a value, such as an image, that JSON cannot hold."""

    lost: list[str]


def _with_objects(row: Any) -> str:
    """Return the line of a row that holds Python objects, or raise if a model would be shown one's name."""
    try:
        line = json_line(plain_data(row))
    except RecursionError:
        raise InputError("The row is nested too deeply. Flatten it.") from None
    if isinstance(line, _Incomplete):
        if line == json.dumps({"object": [type(row).__name__]}):
            raise InputError(f'The row is a {line.lost[0]}. Give its text, as in {{"text": ...}}.')
        _check_unseen(json.loads(line), line.lost)
    return line


def _check_unseen(value: Any, lost: list[str], inside: str = "", depth: int = 0) -> None:
    """Raise if a stand-in for one of the `lost` objects lies where a template writes, and is no medium."""
    if isinstance(value, list):
        for each in value:
            _check_unseen(each, lost, inside, depth)
    elif isinstance(value, dict):
        if inside and len(value) == 1 and value.get("object") in [[name] for name in lost]:
            raise InputError(f"{inside!r} holds a {value['object'][0]}. Make it of strings, lists and dicts.")
        for key, each in value.items():
            is_written = key in SETTINGS + API_SETTINGS or key in (_KEYS_WRITTEN if depth else ("text",))
            if inside != "content" or key not in MEDIA_KEYS:
                _check_unseen(each, lost, key if is_written else inside, depth + 1)


def json_line(row: Any) -> str:
    """Return a row as one line of JSON.

    An array or a tensor is a list, NaN is null, infinity is 1e999, a date is ISO 8601, and bytes are
    `{"base64": ...}`.
    """
    lost: list[str] = []

    def plain(value: Any) -> Any:
        if type(value).__name__ in _MISSING:
            return None
        if isinstance(value, Mapping):
            return dict(value)
        for method in ("tolist", "to_list", "as_py", "numpy"):
            if hasattr(value, method):
                return getattr(value, method)()
        if isinstance(value, datetime.date | datetime.time):
            return value.isoformat()
        if isinstance(value, datetime.timedelta | Decimal | UUID | PurePath):
            return str(value)
        if isinstance(value, bytes):
            return {"base64": base64.b64encode(value).decode()}
        if isinstance(value, range):
            return list(value)
        lost.append(type(value).__name__)
        return {"object": lost[-1:]}  # In a list, so that no field can name it as a text.

    try:
        try:
            line = json.dumps(row, ensure_ascii=False, allow_nan=False, default=plain)
        except ValueError:
            line = json.dumps(row, ensure_ascii=False, default=plain)
            line = _STRING_OR_CONSTANT.sub(lambda match: _AS_JSON.get(match[0], match[0]), line)
    except _JSON_ERRORS as error:
        raise InputError(
            f"The row is not plain data: {error}. Make it of strings, lists and dicts."
        ) from None
    if lost:
        line = _Incomplete(line)
        line.lost = lost
    return line


def jsonl_of(records: Iterable[Record]) -> bytes:
    """Return records as JSONL. One that was read from JSONL stays as it was written."""
    lines = []
    for record in records:
        line = record.value if isinstance(record.value, str) else json_line(record.value)
        if isinstance(line, _Incomplete):
            raise InputError(
                f"Row {record.number:,} holds a Python object ({line.lost[0]}), which JSONL cannot. "
                "Remove that column first."
            )
        lines.append(line if line.endswith("\n") else line.rstrip("\r") + "\n")
    return "".join(lines).encode(errors="backslashreplace")  # Which is how JSON escapes half a character.
