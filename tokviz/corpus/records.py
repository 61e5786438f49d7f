"""Detect a data file's form, and read its records one at a time, without interpreting them."""

import codecs
import io
import json
import os
import re
from collections.abc import Collection, Generator, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple, cast

from tokviz.corpus.columnar import ARROW_FILE, Columnar, Padded, columnar_rows, padded_in, row_group_sizes
from tokviz.corpus.messages import is_message_list, parsed_or_same
from tokviz.corpus.tables import Header, column_key, filled_width, header_of, table_rows
from tokviz.corpus.tokenized import is_batch, rows_of_columns
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import MB, size_in_words
from tokviz.runtime.text_files import (
    COMPRESSED_SUFFIXES,
    check_encoding,
    encoding_remedy,
    is_compressed,
    is_pipe,
    name_of,
    open_bytes,
    open_raw,
    parse_json,
    refuse_binary,
    undecodable,
)
from tokviz.runtime.wording import option

UNDECODED = re.compile("[\udc80-\udcff]")  # What `surrogateescape` makes of a bad byte.
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONGEST_EXCERPT = 2_000
LARGEST_JSON = 500 * MB
_UNREAD_SUFFIXES = (".xlsx", ".xls", ".ods", ".zip", ".tar", ".tgz", ".bz2", ".xz")
_PARQUET = b"PAR1\x15"  # The magic number, and the first byte of the Thrift header after it.
_ARROW_STREAM = b"\xff\xff\xff\xff"  # What `datasets` writes.
_COLUMNAR_SUFFIXES: dict[str, Columnar] = {".parquet": "parquet", ".arrow": "arrow", ".feather": "arrow"}
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_OBJECTS = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_ROWS_TO_TELL_COLUMNS = 100
_SIZE_TO_TELL_COLUMNS = 2 * MB
_LINES_TO_TELL_FORM = 200
_SIZE_TO_TELL_FORM = MB

Form = Literal["unknown", "blank", "lines", "jsonl", "json", "table", "parquet", "arrow", "objects"]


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
    cells_written: str = ""  # A table's row as it stands.

    @property
    def written(self) -> str:
        """Return the row's raw text, or "" if it came from no text file."""
        return self.value if isinstance(self.value, str) else self.cells_written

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
    """A file of rows in any form: lines, JSONL, JSON, a table, Parquet or Arrow.

    `known` are the columns that may be used, as `column_key` spells them. With a `field`, rows are looked for
    under any file name. An undecodable byte spoils only its own row, unless the reading is `strict`.
    """

    def __init__(
        self, path: Path, encoding: str, known: Collection[str], field: str | None, strict: bool = False
    ) -> None:
        check_encoding(encoding)
        self.path, self._encoding, self._known = path, encoding, known
        self.name = name_of(path)
        self._has_field, self._strict = field is not None, strict
        # These are found out by reading.
        self.form: Form = "unknown"
        self.guessed = False  # Whether its first lines told the form, where its name did not.
        self.left_out = ""  # A key that holds words beside the list of rows in a JSON object.
        self.header_line = 0
        self.header_note = ""  # Names a line that may be a table's header or a row, and how it was read.
        self.bytes_read = 0
        self.numbered = 0  # How many numbers the rows of a section took, with its blank lines.
        self.padded: Padded = frozenset()

    def records(self) -> Generator[Record]:
        """Yield the file's records. `form` and the other attributes are filled in as it is read."""
        with open_bytes(self.path) as file:
            if self._strict or is_pipe(self.path):  # Nobody asks, or nobody can tell, how far it is.
                yield from self._read(file)
                return
            for count, record in enumerate(self._read(file)):
                if count % 64 == 0:
                    self.bytes_read = os.lseek(file.fileno(), 0, os.SEEK_CUR)
                yield record

    def sections(self, size: int) -> Iterator[Section] | None:
        """Cut the file into sections of about `size` bytes or more, or return None if it cannot be cut.

        Its form must be known, so read its first records before.
        """
        if is_compressed(self.path):
            return None
        if self.form == "parquet":
            return _row_group_sections(self.path, size)
        # In UTF-8 the byte of a line feed is never part of another character.
        is_utf8 = codecs.lookup(self._encoding).name in ("utf-8", "utf-8-sig")
        return _line_sections(self.path, size) if self.form in ("jsonl", "lines") and is_utf8 else None

    def records_in(self, section: Section) -> Generator[Record]:
        """Yield a section's records, numbered from 1 as if the file began there."""
        with open_raw(self.path) as file:
            if self.form == "parquet":
                yield from self._columnar_records(file, self.form, range(section.start, section.stop))
                return
            file.seek(section.start)
            data = io.BytesIO(file.read(section.size))
        encoding = "utf-8" if section.start else self._encoding  # Only a file's start has a byte order mark.
        lines = list(io.TextIOWrapper(data, encoding, "surrogateescape", newline=""))
        self.numbered = len(lines)
        yield from self._line_records(lines)

    def first_of(self, records: Iterator[Record]) -> list[Record]:
        """Take enough records to tell the columns by, but only a few if they are long."""
        first, size = [], 0
        for record in islice(records, _ROWS_TO_TELL_COLUMNS):
            first.append(record)
            size += record.size
            if self.form == "lines" or (size > _SIZE_TO_TELL_COLUMNS and len(first) > 2):
                break
        return first

    def _read(self, file: IO[bytes]) -> Iterator[Record]:
        buffered = cast(io.BufferedReader, file)
        if form := binary_form(self.path, buffered.peek(8)):
            self.form = form
            yield from self._columnar_records(buffered, form)
            return
        refuse_binary(self.name, buffered.peek(1024))
        self.form = "lines"  # Until its first lines show more.
        errors = "strict" if self._strict else "surrogateescape"
        try:
            with io.TextIOWrapper(file, self._encoding, errors, newline="") as text:
                yield from self._text_records(text, _suffix(self.path))
        except UnicodeError:
            raise undecodable(self.path, self._encoding) if self._strict else self._undecodable() from None

    def _columnar_records(
        self, file: io.BufferedReader, form: Columnar, groups: range | None = None
    ) -> Iterator[Record]:
        rows = columnar_rows(file, form, self.name, self._note_schema, groups)
        for number, (row, size) in enumerate(rows, 1):
            self.numbered = number
            yield Record(number, row, size)

    def _note_schema(self, fields: Any) -> None:
        self.padded |= padded_in(fields)

    def _text_records(self, text: IO[str], suffix: str) -> Iterator[Record]:
        head = _first_lines(text, self.name)
        self.form = self._detect_form(head, suffix)
        if self.form == "json":
            return self._json_records("".join(head), text)
        lines = chain(head, text)
        if self.form == "table":
            header = self._header(head, suffix)
            return self._table_records(lines, header) if header else iter(())
        return self._line_records(lines)

    def _line_records(self, lines: Iterable[str]) -> Iterator[Record]:
        is_jsonl = self.form == "jsonl"
        # Record's own constructor is written in Python, and costs as much as the reading.
        new = tuple.__new__
        return (
            new(Record, (number, line if is_jsonl else {"text": line.rstrip("\r\n")}, len(line), ""))
            for number, line in enumerate(lines, 1)
            if not line.isspace()
        )

    def _detect_form(self, head: list[str], suffix: str) -> Form:
        """Return a text file's form by its suffix and first lines."""
        first_lines = [line for line in head if line.strip()]
        if not first_lines:
            return "blank"
        opening = first_lines[0]
        if "\0" in opening[:4] or UNDECODED.match(opening):
            raise self._undecodable()
        if suffix in _JSON_SUFFIXES:
            return "json" if _is_one_value(first_lines, suffix) else "jsonl"
        if suffix in (".csv", ".tsv"):
            return "jsonl" if self._has_field and _is_json(opening, dict) else "table"
        return self._guess_form(head, first_lines, suffix)

    def _guess_form(self, head: list[str], first_lines: list[str], suffix: str) -> Form:
        """Return the form of a file whose suffix does not tell. `first_lines` is `head` less blank lines."""
        self.guessed = True
        opening = first_lines[0]
        if not self._has_field and suffix:
            return "jsonl" if suffix != ".txt" and _is_json(opening, dict) else "lines"
        start = first_lines[:3]
        if _OBJECTS.match("".join(start)) or (
            any(_is_json(line, dict) for line in start) if self._has_field else _is_json(opening, dict)
        ):
            return "json" if _is_one_value(first_lines, suffix) else "jsonl"
        header = self._header(head, suffix)
        if not header:
            return "lines"
        if self._has_field:
            return "table" if header.is_sure and (header.cells[1:] or header.line == 1) else "lines"
        if not (header.cells[1:] and header.fit > 0.9 and first_lines[1:]):
            return "lines"
        if header.is_sure:
            return "table"
        if not any(cell.startswith(" ") for cell in header.cells):  # Prose has a space after a comma.
            self.header_note = (
                f"{self._quoted(header)}, may be a table's header, but whole lines were taken as text. "
                f"To read a column, name it with {option('field')}."
            )
        return "lines"

    def _header(self, head: list[str], suffix: str) -> Header | None:
        return header_of(head, ",;\t|" if suffix == ".csv" else "\t,;|", self._known)

    def _json_records(self, head: str, text: IO[str]) -> Iterator[Record]:
        """Yield the rows of one JSON value: a list of rows, an object that holds such a list, or one row."""
        written = head + text.read(LARGEST_JSON)
        if len(written) > LARGEST_JSON:
            raise InputError(
                f"{self.name} is one JSON value of over {size_in_words(LARGEST_JSON)}, which cannot "
                "be streamed. Save it as JSONL, one row a line."
            )
        rows = parse_json(written, self.name)
        del written
        if isinstance(rows, dict) and is_batch(rows):
            rows = list(rows_of_columns(rows))
        if isinstance(rows, dict) and not any(column_key(name) in self._known for name in rows):
            lists = [each for each in rows.values() if isinstance(each, list)]
            if len(lists) == 1:
                self.left_out = next((key for key, each in rows.items() if isinstance(each, str | dict)), "")
                rows = lists[0]
        if not isinstance(rows, list) or is_message_list(rows):
            rows = [rows]
        for number, row in enumerate(rows, 1):
            line = json.dumps(row, ensure_ascii=False)  # Unlike a deeply nested value, text always pickles.
            yield Record(number, line, len(line))

    def _table_records(self, lines: Iterator[str], header: Header) -> Iterator[Record]:
        self.header_line = header.line
        if not header.is_sure:
            self.header_note = (
                f"{self._quoted(header)}, was taken for the header, and rows are read from below it. "
                "If it is a row, put a line with the word text at the top."
            )
        for number, row, written in table_rows(self.name, lines, header, self._known):
            value = Broken(row, excerpt(written)) if isinstance(row, str) else row
            yield Record(number, value, len(written), written)

    def _quoted(self, header: Header) -> str:
        shown = excerpt(header.delimiter.join(header.cells[: filled_width(header.cells)])[:60])
        return f"Line {header.line} of {self.path.name}, {shown!r}"

    def _undecodable(self) -> InputError:
        return InputError(
            f"{self.name} is not {self._encoding.removesuffix('-sig').upper()} text. {encoding_remedy()}"
        )


def excerpt(written: str) -> str:
    """Return a row's text cut short, with U+FFFD for bytes that were not text."""
    cut = written[: _LONGEST_EXCERPT + 2].rstrip("\r\n")
    return _SURROGATE.sub("\ufffd", cut if len(cut) <= _LONGEST_EXCERPT else cut[:_LONGEST_EXCERPT] + "…")


def binary_form(path: Path, opening: bytes) -> Columnar | None:
    """Return "parquet" or "arrow", or None for text. Spreadsheets and archives raise InputError."""
    suffix = _suffix(path)
    if suffix in _UNREAD_SUFFIXES:
        raise InputError(
            f"{path} is a {suffix} file, which tokviz does not read. "
            "Unpack it, or save it as JSONL, CSV or Parquet."
        )
    if suffix == ".txt":
        return None
    if opening.startswith(_PARQUET):
        return "parquet"
    return "arrow" if opening.startswith((ARROW_FILE, _ARROW_STREAM)) else _COLUMNAR_SUFFIXES.get(suffix)


def _suffix(path: Path) -> str:
    """Return the file's suffix in lower case, looking past that of a compression."""
    path = Path(path.name.lower())
    return Path(path.stem).suffix if path.suffix in COMPRESSED_SUFFIXES else path.suffix


def _first_lines(text: IO[str], name: str) -> list[str]:
    """Read enough lines to tell the form by, but only three filled ones if they are long."""
    lines, filled, size = [], 0, 0
    while filled < (_LINES_TO_TELL_FORM if size < _SIZE_TO_TELL_FORM else 3):
        if not (line := text.readline(LARGEST_JSON + 1)):
            break
        if len(line) > LARGEST_JSON:
            raise InputError(
                f"{name} has a line of over {size_in_words(LARGEST_JSON)}, which cannot be streamed. "
                "Save it as JSONL or text, one row a line."
            )
        lines.append(line)
        filled += not line.isspace()
        size += len(line)
    return lines


def _is_one_value(first_lines: list[str], suffix: str) -> bool:
    """Return whether the lines begin one JSON value and not JSONL. The suffix is often wrong."""
    opening, *others = first_lines
    if others and (_is_json(opening, dict | list) or all(_is_json(line, dict) for line in others[:2])):
        return False
    if opening.strip() == "{" or opening.lstrip().startswith("["):
        return True
    has_rows = any(line.startswith("{") and _is_json(line, dict) for line in others)
    return suffix == ".json" and (not has_rows or _begins_json("".join(first_lines)))


def _begins_json(lines: str) -> bool:
    """Return whether the text is JSON, or would be if it went on."""
    try:
        json.loads(lines)
    except json.JSONDecodeError as error:
        return error.pos >= len(lines.rstrip())
    except (ValueError, RecursionError):
        return False
    return True


def _is_json(line: str, kind: Any) -> bool:
    return isinstance(parsed_or_same(line), kind)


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
