"""Open a file as a stream of rows. Its format, header, columns and shape are decided here, once."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from tokviz.corpus.formats import Unclear
from tokviz.corpus.records import DataFile, ReadOptions, Record
from tokviz.corpus.rows import Row, parsed
from tokviz.corpus.shapes import TEXT, Shape, column_names, known_columns, shape_of
from tokviz.corpus.tables import Header, column_key
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import MB
from tokviz.runtime.wording import option

Item = TypeVar("Item")

_ROWS_TO_TELL_SHAPE = 100
_SIZE_TO_TELL_SHAPE = 2 * MB
# What no column is called: a number, a sentence, or more than four words.
_READS_AS_CELL = re.compile(r"^[\d.,+-]+$|[.!。！]$|(?:\S+\s+){4}")


class Rows(NamedTuple):
    """A file whose shape is known, with the records that are still to be read."""

    file: DataFile
    shape: Shape
    records: Iterator[Record]
    header_note: str = ""  # Names a table's header that has no known column, and so may be a row.


def data_file(path: Path, options: ReadOptions) -> DataFile:
    return DataFile(path, options, known_columns(options.field))


def open_rows(file: DataFile, field: str | None, takes_ids: bool = False) -> Rows:
    """Start reading a file, and decide its shape from its first rows. Where that is unclear, raise.

    With `takes_ids`, a file that has `input_ids` is read by them.
    """
    records = file.records()
    try:
        first = _first_records(file, records)
        if file.format == "lines" and first and field and column_key(field) != "text":
            raise InputError(
                f"{file.name} is plain text, so it has no column {field!r}. Name no field to read its lines, "
                "or end its name in .csv, .tsv or .json if it is such a file."
            )
        if file.format == "lines" or not first:
            return Rows(file, TEXT, chain(first, records))
        rows = _readable(file, first)
        if file.header and file.header.may_be_row and not field:
            raise Unclear(
                f"{file.header.quoted(file.name)} may be the header under a title, or a row. "
                f"Name the column to read with {option('field')}."
            )
        shape = shape_of(rows, field, _name_with_header(file), takes_ids)
        note = _header_note(file, file.header) if file.header and not file.header.is_known else ""
    except Unclear as error:
        raise InputError(f"{error}{plain_remedy(file)}") from None
    return Rows(file, shape, chain(first, records), note)


def plain_remedy(file: DataFile) -> str:
    """Return the sentence, after a space, that offers to read a text file as plain text. Else ""."""
    if file.format in ("parquet", "arrow", "objects"):
        return ""
    return f" To read files as plain text whatever they hold, use {option('plain', True)}."


def columns_in(paths: Sequence[Path], encoding: str) -> list[str]:
    """Return the columns in each file's first rows. An object's members are dotted, as `body.messages`."""
    names: dict[str, None] = {}
    for path in paths:
        # The field is a stand-in for the one that is to be chosen: with one, rows are found under any name.
        file = DataFile(path, ReadOptions(encoding=encoding, field="?"), known_columns(None))
        rows = _readable(file, _first_records(file, file.records()))
        names |= dict.fromkeys(column_names(rows))
    return list(names)


def batched(
    items: Iterable[Item], size_of: Callable[[Item], int], full_size: int, most_items: int = sys.maxsize
) -> Iterator[list[Item]]:
    """Group items into lists, each of which ends once its size reaches `full_size`.

    >>> list(batched(["oak", "a", "fir", "elm"], len, 4))
    [['oak', 'a'], ['fir', 'elm']]
    """
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= full_size or len(batch) >= most_items:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _first_records(file: DataFile, records: Iterator[Record]) -> list[Record]:
    """Take enough records to tell the shape by, but only a few if they are long."""
    first, size = [], 0
    for record in islice(records, _ROWS_TO_TELL_SHAPE):
        first.append(record)
        size += record.size
        if file.format == "lines" or (size > _SIZE_TO_TELL_SHAPE and len(first) > 2):
            break
    return first


def _readable(file: DataFile, records: list[Record]) -> list[Row]:
    """Return the records that are not broken, parsed. If all are, raise the first one's cause."""
    rows, causes = [], []
    for record in records:
        try:
            rows.append(parsed(record))
        except InputError as error:
            causes.append(f"{file.locate(record)}: {error}")
    if causes and not rows:
        raise Unclear(causes[0])
    return rows


def _name_with_header(file: DataFile) -> str:
    if file.header and file.header.line > 1:
        return f"{file.name} (with line {file.header.line} as its header)"
    return file.name


def _header_note(file: DataFile, header: Header) -> str:
    """Return the note on a header with no known column, or raise if it reads more like a row."""
    remedy = "If it is a row, put a line with the columns' names, such as text, at the top."
    if any(_READS_AS_CELL.search(cell.strip()[:200]) for cell in header.cells):
        raise Unclear(
            f"{header.quoted(file.name)} reads like a row. If it is the header, name a column with "
            f"{option('field')}. {remedy}"
        )
    return f"{header.quoted(file.path.name)} was taken for the header. {remedy}"
