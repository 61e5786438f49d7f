"""Read a data file's records one at a time, without interpreting them."""

import codecs
import io
import json
import os
import re
from collections.abc import Collection, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from tokviz.corpus.columnar import Columnar, Padded, columnar_rows, padded_in, row_group_sizes
from tokviz.corpus.formats import Format, binary_format, json_rows, suffix_of, text_format
from tokviz.corpus.tables import Header, header_of, table_rows
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import MB, size_in_words
from tokviz.runtime.text_files import (
    DEFAULT_ENCODING,
    check_encoding,
    encoding_remedy,
    is_compressed,
    is_pipe,
    name_of,
    open_bytes,
    open_raw,
    refuse_binary,
)
from tokviz.runtime.wording import option

UNDECODED = re.compile("[\udc80-\udcff]")  # What `surrogateescape` makes of a bad byte.
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_EXCERPT = 2_000
LARGEST_JSON = 500 * MB
_LINES_TO_TELL_FORMAT = 200
_SIZE_TO_TELL_FORMAT = MB


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """What the user says about how to read a corpus."""

    field: str | None = None
    encoding: str = DEFAULT_ENCODING
    plain: bool = False  # Every file is plain text, whatever its name and content.

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        if codecs.lookup(self.encoding).name == "utf-8":  # Its BOM would spoil the first row or column.
            object.__setattr__(self, "encoding", DEFAULT_ENCODING)
        if self.plain and self.field:
            raise InputError(f"Plain text has no columns. Give {option('plain', True)} or {option('field')}.")


@dataclass(frozen=True)
class Broken:
    """The value of a record that could not be read."""

    reason: str
    text: str = ""  # The row as it stood, cut short if it is long.


class Record(NamedTuple):
    """One row of a file as it was read: not yet parsed, if it is JSON."""

    number: int  # Its first line or, in a JSON array, Parquet or Arrow, its position. From 1.
    value: Any  # A line of JSON still to be parsed, a parsed value, or Broken.
    size: int
    raw: str = ""  # A table's row or a line of text, as it stands.

    @property
    def written(self) -> str:
        """Return the row's raw text, or "" if it came from no text file."""
        return self.value if isinstance(self.value, str) else self.raw

    @property
    def text(self) -> str:
        """Return the row as text, cut short if it is long, to show beside what is wrong with it."""
        if isinstance(self.value, Broken):
            return self.value.text
        return excerpt(self.written or json.dumps(self.value, ensure_ascii=False, default=str))

    def broken(self, reason: str) -> "Record":
        return self._replace(value=Broken(reason, self.text))


class Section(NamedTuple):
    """A part of a file that can be read alone: row groups of Parquet, or the bytes of whole lines."""

    start: int
    stop: int
    end: int  # Where the last one stops.
    size: int  # About how many bytes it has, uncompressed.


class DataFile:
    """A file of records: lines, JSONL, JSON, a table, Parquet or Arrow.

    `known` are the columns to look for, as `column_key` spells them. The format "objects" is JSONL that was
    made of a program's rows.
    """

    def __init__(self, path: Path, options: ReadOptions, known: Collection[str] = ()) -> None:
        self.path, self.name, self._options, self._known = path, name_of(path), options, known
        # These are found out by reading, if they are not set before.
        self.format: Format | None = "lines" if options.plain else None
        self.header: Header | None = None
        self.bytes_read = 0
        self.numbered = 0  # How many numbers the rows of a section took, with its blank lines.
        self.padded: Padded = frozenset()

    def locate(self, record: Record) -> str:
        """Return where a record is, as in `a.csv, line 3`."""
        return (
            f"{self.name}, {'line' if self.format in ('lines', 'jsonl', 'table') else 'row'} {record.number}"
        )

    def records(self) -> Generator[Record]:
        """Yield the file's records. `format` and `header` are set before the first one."""
        with open_bytes(self.path) as file:
            has_position = not is_pipe(self.path)
            for count, record in enumerate(self._read(cast(io.BufferedReader, file))):
                if count % 64 == 0 and has_position:
                    self.bytes_read = os.lseek(file.fileno(), 0, os.SEEK_CUR)
                yield record

    def sections(self, size: int) -> Iterator[Section] | None:
        """Cut the file into sections of about `size` bytes or more, or return None if it cannot be cut.

        Its format must be known, so read its first records before.
        """
        if is_compressed(self.path):
            return None
        if self.format == "parquet":
            return _row_group_sections(self.path, size)
        # In UTF-8 the byte of a line feed is never part of another character.
        is_utf8 = codecs.lookup(self._options.encoding).name == DEFAULT_ENCODING
        return _line_sections(self.path, size) if self.format in ("jsonl", "lines") and is_utf8 else None

    def records_in(self, section: Section) -> Generator[Record]:
        """Yield a section's records, numbered from 1 as if the file began there."""
        with open_raw(self.path) as file:
            if self.format == "parquet":
                yield from self._columnar_records(file, self.format, range(section.start, section.stop))
                return
            file.seek(section.start)
            data = io.BytesIO(file.read(section.size))
        encoding = "utf-8" if section.start else DEFAULT_ENCODING  # Only a file's start has a BOM.
        lines = list(io.TextIOWrapper(data, encoding, "surrogateescape", newline=""))
        self.numbered = len(lines)
        yield from self._line_records(lines)

    def _read(self, file: io.BufferedReader) -> Iterator[Record]:
        if not self._options.plain and (columnar := binary_format(self.path, file.peek(8))):
            self.format = columnar
            yield from self._columnar_records(file, columnar)
            return
        refuse_binary(self.name, file.peek(1024))
        try:
            # A byte that is not in the encoding spoils only its own row.
            with io.TextIOWrapper(file, self._options.encoding, "surrogateescape", newline="") as text:
                yield from self._text_records(text)
        except UnicodeError:
            raise self._undecodable() from None

    def _columnar_records(
        self, file: io.BufferedReader, form: Columnar, groups: range | None = None
    ) -> Iterator[Record]:
        rows = columnar_rows(file, form, self.name, self._note_schema, groups)
        for number, (row, size) in enumerate(rows, 1):
            self.numbered = number
            yield Record(number, row, size)

    def _note_schema(self, fields: Any) -> None:
        self.padded |= padded_in(fields)

    def _text_records(self, text: IO[str]) -> Iterator[Record]:
        head = _first_lines(text, self.name)
        suffix, has_field = suffix_of(self.path), bool(self._options.field)
        opening = next((line for line in head if line.strip()), "")
        if "\0" in opening[:4] or UNDECODED.match(opening):
            raise self._undecodable()
        self.format = self.format or text_format(self.name, suffix, head, self._known, has_field)
        if self.format == "json":
            written = "".join(head) + text.read(LARGEST_JSON)
            if len(written) > LARGEST_JSON:
                raise _too_large(f"{self.name} is one JSON value")
            rows = json_rows(written, self.name, self._known, has_field)
            return (Record(number, row, len(row)) for number, row in enumerate(rows, 1))
        if self.format == "table":
            self.header = header_of(head, suffix, self._known)
            return self._table_records(chain(head, text), self.header) if self.header else iter(())
        return self._line_records(chain(head, text))

    def _line_records(self, lines: Iterable[str]) -> Iterator[Record]:
        new = tuple.__new__  # Record's own constructor is in Python, and costs as much as the reading.
        for number, line in enumerate(lines, 1):
            if line.isspace():
                continue
            if self.format == "lines":
                text = line.rstrip("\r\n")
                yield new(Record, (number, {"text": text}, len(line), text))
            else:
                yield new(Record, (number, line, len(line), ""))

    def _table_records(self, lines: Iterator[str], header: Header) -> Iterator[Record]:
        if any(map(UNDECODED.search, header.cells)):
            raise self._undecodable()
        for number, row, written in table_rows(self.name, lines, header, self._known):
            value = Broken(row, excerpt(written)) if isinstance(row, str) else row
            yield Record(number, value, len(written), written)

    def _undecodable(self) -> InputError:
        encoding = self._options.encoding.removesuffix("-sig").upper()
        return InputError(f"{self.name} is not {encoding} text. {encoding_remedy()}")


def excerpt(written: str) -> str:
    """Return a row's text cut short, with U+FFFD for bytes that were not text."""
    cut = written[: _LONGEST_EXCERPT + 2].rstrip("\r\n")
    return _SURROGATE.sub("\ufffd", cut if len(cut) <= _LONGEST_EXCERPT else cut[:_LONGEST_EXCERPT] + "…")


def _first_lines(text: IO[str], name: str) -> list[str]:
    """Read enough lines to tell the format by, but only three filled ones if they are long."""
    lines, filled, size = [], 0, 0
    while filled < (_LINES_TO_TELL_FORMAT if size < _SIZE_TO_TELL_FORMAT else 3):
        if not (line := text.readline(LARGEST_JSON + 1)):
            break
        if len(line) > LARGEST_JSON:
            raise _too_large(f"{name} has a line")
        lines.append(line)
        filled += not line.isspace()
        size += len(line)
    return lines


def _too_large(what: str) -> InputError:
    return InputError(
        f"{what} of over {size_in_words(LARGEST_JSON)}, which cannot be streamed. "
        "Save it as JSONL or text, one row a line."
    )


def _row_group_sections(path: Path, size: int) -> Iterator[Section]:
    with open_raw(path) as file:
        sizes = row_group_sizes(file)
    start = total = 0
    for stop, more in enumerate(sizes, 1):
        total += more
        if total >= size or stop == len(sizes):
            yield Section(start, stop, len(sizes), total)
            start, total = stop, 0


def _line_sections(path: Path, size: int) -> Iterator[Section]:
    with open_raw(path) as file:
        start, end = 0, path.stat().st_size
        while start < end:
            stop = min(file.seek(start + size) + len(file.readline()), end)
            yield Section(start, stop, end, stop - start)
            start = stop
