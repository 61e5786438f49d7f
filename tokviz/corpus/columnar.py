"""Read the rows of a Parquet or Arrow file, and remove the nulls that Arrow pads them with.

Arrow gives every row the keys of all rows. In tools and their arguments, a template would print those.
"""

import io
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import lru_cache
from typing import IO, Any, Literal

from tokviz.corpus.messages import parsed_or_same
from tokviz.corpus.tables import column_key
from tokviz.runtime.errors import InputError, library_failure

Columnar = Literal["parquet", "arrow"]

_ROWS_AT_ONCE = 256
ARROW_FILE = b"ARROW1\0\0"

# The keys from a row down to a value, whatever lists lie between them.
KeyPath = tuple[str, ...]
Padded = frozenset[KeyPath]

_RENDERED_WHOLE = ("arguments", "tools", "content")  # A template writes, or tests for, every key of these.


def columnar_rows(
    file: io.BufferedReader,
    form: Columnar,
    name: str,
    take_schema: Callable[[Any], None],
    row_groups: range | None = None,
) -> Iterator[tuple[dict[str, Any], int]]:
    """Yield each row with its approximate size in bytes. `take_schema` is first given the schema."""
    message = f"{name} cannot be read as {form.title()}: {{cause}}. Copy or export it again."
    with library_failure(InputError, message), ExitStack() as stack:
        for index, batch in enumerate(_batches(file, form, row_groups, stack)):
            if index == 0:
                take_schema(batch.schema)
            yield from rows_of_batch(batch)


def rows_of_batch(batch: Any) -> Iterator[tuple[dict[str, Any], int]]:
    """Yield each row of a record batch with its approximate size in bytes."""
    check_distinct(batch.schema.names)
    parse = _struct_parser(batch.schema)
    for start in range(0, len(batch), _ROWS_AT_ONCE):
        part = batch.slice(start, _ROWS_AT_ONCE)
        size = part.nbytes // len(part)
        for row in part.to_pylist():
            yield parse(row) if parse else row, size


def check_distinct(names: list[str]) -> None:
    """Raise InputError if two columns have one name, since a row would hold only one of them."""
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"The table has several columns named {twice!r}. Rename all but one.")


def row_group_sizes(file: IO[bytes]) -> list[int]:
    """Return the uncompressed bytes of each row group of a Parquet file."""
    import pyarrow.parquet

    metadata = pyarrow.parquet.read_metadata(file)
    return [metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups)]


def _batches(
    file: io.BufferedReader, form: Columnar, row_groups: range | None, stack: ExitStack
) -> Iterator[Any]:
    import pyarrow.ipc
    import pyarrow.parquet

    if form == "arrow" and not file.peek(len(ARROW_FILE)).startswith(ARROW_FILE):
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
    """Return a function that parses the values of Arrow's JSON type within `kind`, or None if it has none."""
    import pyarrow

    if isinstance(kind, pyarrow.JsonType):
        # Arrow does not check that it is JSON. What is not stays a string, and spoils only its own row.
        return lambda cell: cell and parsed_or_same(cell)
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


def padded_in(fields: Iterable[Any]) -> Padded:
    """Return the key paths of a schema, under tools, arguments or content, at which a null may be padding."""
    return frozenset(
        path
        for field in fields
        for path in _key_paths(field.type, (field.name,))
        if any(column_key(key) in _RENDERED_WHOLE for key in path[:-1])
    )


def without_padding(value: Any, padded: Padded, dropped: list[str], path: KeyPath = ()) -> Any:
    """Return a row without the nulls at `padded`. The keys that it loses are added to `dropped`."""
    if path not in _parents(padded):
        return value
    if isinstance(value, list):
        return [without_padding(each, padded, dropped, path) for each in value]
    if not isinstance(value, dict):
        return value
    unpadded = {}
    for key, each in value.items():
        if each is None and (*path, key) in padded:
            dropped.append(key)
        else:
            unpadded[key] = without_padding(each, padded, dropped, (*path, key))
    return unpadded


@lru_cache(maxsize=8)
def _parents(padded: Padded) -> Padded:
    return frozenset(path[:length] for path in padded for length in range(len(path)))


def _key_paths(kind: Any, path: KeyPath) -> Iterator[KeyPath]:
    """Yield the path of each struct field within an Arrow type for which some row has a value."""
    import pyarrow

    if isinstance(kind, pyarrow.StructType):
        for field in kind:
            if not pyarrow.types.is_null(field.type):
                yield (*path, field.name)
                yield from _key_paths(field.type, (*path, field.name))
    elif hasattr(kind, "value_type"):
        yield from _key_paths(kind.value_type, path)
