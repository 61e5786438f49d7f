"""The rows of a Parquet or Arrow file."""

import io
import json
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import lru_cache
from typing import IO, Any, Literal

from tokviz.corpus.tables import column_key
from tokviz.runtime.errors import InputError, library_failure

Columnar = Literal["parquet", "arrow"]

_ROWS_AT_ONCE = 256
_PARQUET = b"PAR1\x15"  # The magic number, and the first byte of the Thrift header after it.
_ARROW_FILE = b"ARROW1\0\0"
_ARROW_STREAM = b"\xff\xff\xff\xff"  # What `datasets` writes.
_BY_SUFFIX: dict[str, Columnar] = {".parquet": "parquet", ".arrow": "arrow", ".feather": "arrow"}


# A trail is the keys from a row down to a value, whatever lists lie between them.
Trail = tuple[str, ...]
Padded = frozenset[Trail]

_WRITTEN_WHOLE = ("arguments", "tools")  # A template writes every key of these.


def columnar_form(suffix: str, opening: bytes) -> Columnar | None:
    if suffix == ".txt":
        return None
    if opening.startswith(_PARQUET):
        return "parquet"
    return "arrow" if opening.startswith((_ARROW_FILE, _ARROW_STREAM)) else _BY_SUFFIX.get(suffix)


def columnar_rows(
    file: io.BufferedReader,
    form: Columnar,
    name: str,
    take_schema: Callable[[Any], None],
    row_groups: range | None = None,
) -> Iterator[tuple[dict[str, Any], int]]:
    """Each row, and about how many bytes it has."""
    message = f"{name} cannot be read as {form.title()}: {{cause}}. Copy or export it again."
    with library_failure(InputError, message), ExitStack() as stack:
        for place, batch in enumerate(_batches(file, form, row_groups, stack)):
            if not place:
                take_schema(batch.schema)
            yield from rows_of_batch(batch)


def rows_of_batch(batch: Any) -> Iterator[tuple[dict[str, Any], int]]:
    parse = _struct_parser(batch.schema)
    for start in range(0, len(batch), _ROWS_AT_ONCE):
        part = batch.slice(start, _ROWS_AT_ONCE)
        size = part.nbytes // len(part)
        for row in part.to_pylist():
            yield parse(row) if parse else row, size


def row_group_sizes(file: IO[bytes]) -> list[int]:
    """Of a Parquet file, in bytes."""
    import pyarrow.parquet

    metadata = pyarrow.parquet.read_metadata(file)
    return [metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups)]


def _batches(
    file: io.BufferedReader, form: Columnar, row_groups: range | None, stack: ExitStack
) -> Iterator[Any]:
    import pyarrow.ipc
    import pyarrow.parquet

    if form == "arrow" and not file.peek(len(_ARROW_FILE)).startswith(_ARROW_FILE):
        return iter(pyarrow.ipc.open_stream(file))
    whole: IO[bytes] = file
    if not file.seekable():  # The other two have their index at the end.
        whole = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, whole)
    if form == "arrow":
        reader = pyarrow.ipc.open_file(whole)
        return map(reader.get_batch, range(reader.num_record_batches))
    table = pyarrow.parquet.ParquetFile(whole, buffer_size=1 << 20, pre_buffer=False)
    return table.iter_batches(_ROWS_AT_ONCE, row_groups, use_threads=False)


def _parser(kind: Any) -> Callable[[Any], Any] | None:
    """`to_pylist` leaves Arrow's JSON type as strings. This parses any that `kind` holds."""
    import pyarrow

    if isinstance(kind, pyarrow.JsonType):
        return _parsed
    if isinstance(kind, pyarrow.StructType):
        return _struct_parser(kind)
    is_list = isinstance(kind, pyarrow.ListType | pyarrow.LargeListType | pyarrow.FixedSizeListType)
    if is_list and not isinstance(kind, pyarrow.MapType) and (parse := _parser(kind.value_type)):
        return lambda items: items and list(map(parse, items))
    return None


def _struct_parser(fields: Any) -> Callable[[Any], Any] | None:
    parsers = {field.name: parse for field in fields if (parse := _parser(field.type))}
    if not parsers:
        return None
    return lambda struct: struct and struct | {name: parse(struct[name]) for name, parse in parsers.items()}


def _parsed(written: str | None) -> Any:
    """Arrow does not check that it is JSON. What is not stays a string, and spoils at most its own row."""
    try:
        return written and json.loads(written)
    except (ValueError, RecursionError):
        return written


def padded_in(fields: Iterable[Any]) -> Padded:
    """Where a null may be padding, by an Arrow schema: at a struct's key for which some row has a value."""
    return frozenset(
        trail
        for field in fields
        for trail in _trails(field.type, (field.name,))
        if any(column_key(key) in _WRITTEN_WHOLE for key in trail[:-1])
    )


def without_padding(value: Any, padded: Padded, dropped: list[str], trail: Trail = ()) -> Any:
    """A row as it was before Arrow padded it. The keys that it loses are added to `dropped`."""
    if trail not in _above(padded):
        return value
    if isinstance(value, list):
        return [without_padding(each, padded, dropped, trail) for each in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, each in value.items():
        if each is None and (*trail, key) in padded:
            dropped.append(key)
        else:
            kept[key] = without_padding(each, padded, dropped, (*trail, key))
    return kept


@lru_cache(maxsize=8)
def _above(padded: Padded) -> Padded:
    return frozenset(trail[:length] for trail in padded for length in range(len(trail)))


def _trails(kind: Any, trail: Trail) -> Iterator[Trail]:
    import pyarrow

    if isinstance(kind, pyarrow.StructType):
        for field in kind:
            if not pyarrow.types.is_null(field.type):
                yield (*trail, field.name)
                yield from _trails(field.type, (*trail, field.name))
    elif hasattr(kind, "value_type"):
        yield from _trails(kind.value_type, trail)
