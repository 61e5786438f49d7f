"""Tell a data file's format from its name and its first lines, and cut one JSON value into rows."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal

from tokviz.corpus.columnar import ARROW_FILE, Columnar
from tokviz.corpus.messages import is_message_list, may_be_json, parsed_or_same
from tokviz.corpus.tables import column_key, header_of
from tokviz.corpus.tokenized import is_batch, rows_of_columns
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import COMPRESSED_SUFFIXES, parse_json
from tokviz.runtime.wording import option

Format = Literal["lines", "jsonl", "json", "table", "parquet", "arrow", "objects"]

_UNREAD_SUFFIXES = (".xlsx", ".xls", ".ods", ".zip", ".tar", ".tgz", ".bz2", ".xz")
_PARQUET = b"PAR1\x15"  # The magic number, and the first byte of the Thrift header after it.
_ARROW_STREAM = b"\xff\xff\xff\xff"  # What `datasets` writes.
_COLUMNAR_SUFFIXES: dict[str, Columnar] = {".parquet": "parquet", ".arrow": "arrow", ".feather": "arrow"}
_OBJECTS = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_BETWEEN_ITEMS = re.compile(r"[\s,:]*")
_LINE_BREAK = re.compile(r"[\r\n]+[ \t]*")  # No JSON string holds one unescaped.


class Unclear(InputError):
    """A file has no one reading as rows. It may be meant as plain text."""


def suffix_of(path: Path) -> str:
    """Return the file's suffix in lower case, looking past that of a compression."""
    path = Path(path.name.lower())
    return Path(path.stem).suffix if path.suffix in COMPRESSED_SUFFIXES else path.suffix


def binary_format(path: Path, opening: bytes) -> Columnar | None:
    """Return "parquet" or "arrow", or None for text. Spreadsheets and archives raise InputError."""
    suffix = suffix_of(path)
    if suffix in _UNREAD_SUFFIXES:
        raise InputError(
            f"{path} is a {suffix} file, which tokviz does not read. "
            "Unpack it, or save it as JSONL, CSV or Parquet."
        )
    if opening.startswith(_PARQUET):
        return "parquet"
    return "arrow" if opening.startswith((ARROW_FILE, _ARROW_STREAM)) else _COLUMNAR_SUFFIXES.get(suffix)


def text_format(name: str, suffix: str, head: list[str], known: Collection[str], has_field: bool) -> Format:
    """Return the format of a text file whose first lines are `head`. `known` are the columns to look for."""
    lines = [line for line in head if line.strip()]
    if not lines:
        return "lines"
    is_mostly_rows = 2 * sum(map(_is_row, lines)) > len(lines)
    if suffix in (".csv", ".tsv"):
        return "jsonl" if is_mostly_rows and _is_row(lines[0]) else "table"
    is_open = has_field or suffix in ("", ".txt")  # Another suffix, as of source code, speaks for text.
    begins_as_json = is_open and _OBJECTS.match("".join(lines[:3]))
    if suffix in (".jsonl", ".ndjson", ".json") or is_mostly_rows or begins_as_json:
        if suffix == ".txt" and not has_field:
            raise Unclear(f"{name} is named as plain text, but holds JSON. {name_a_column()}")
        return "json" if _is_one_value(lines, suffix) else "jsonl"
    header = header_of(head, suffix, known) if has_field or not suffix else None
    if header and has_field:
        return "table" if header.is_known and (header.cells[1:] or header.line == 1) else "lines"
    if header and header.cells[1:] and header.fit > 0.9 and lines[1:]:
        if header.is_known:
            return "table"
        is_indented = header.line > 1 and not header.cells[0]  # As in a Makefile.
        is_prose = any(cell.startswith(" ") for cell in header.cells)  # It has a space after a comma.
        if not (is_indented or is_prose):
            raise Unclear(f"{header.quoted(name)} may be a table's header. {name_a_column()}")
    return "lines"


def name_a_column() -> str:
    return f"To read a column, name it with {option('field')}."


def _is_row(line: str) -> bool:
    """Return whether a line is a whole JSON object, or a whole list of messages."""
    value = parsed_or_same(line) if may_be_json(line) else line
    return isinstance(value, dict) or is_message_list(value)


def _is_one_value(lines: list[str], suffix: str) -> bool:
    """Return whether the first lines begin one JSON value and not JSONL. The suffix is often wrong."""
    opening, *others = lines
    if not others:
        return suffix == ".json" or opening.lstrip().startswith("[")
    if not isinstance(parsed_or_same(opening), str):
        return False
    # One value has a comma after a row, so rows that follow each other are JSONL under a broken first line.
    rows = [_is_row(line) for line in others]
    if all(rows[:2]) or 2 * sum(rows) >= len(lines):
        return False
    return suffix == ".json" or opening.strip() == "{" or opening.lstrip().startswith("[")


def json_rows(written: str, name: str, known: Collection[str], has_field: bool) -> Iterator[str]:
    """Return the rows of one JSON value, each as it is written but on one line.

    The value is a list of rows, an object that holds such a list, a collator's batch, or one row.
    """
    try:
        value = parse_json(written, name)
    except InputError as error:
        raise Unclear(str(error)) from None
    written = written.strip()
    if isinstance(value, dict) and is_batch(value):
        return map(json.dumps, rows_of_columns(value))
    if isinstance(value, dict) and value and all(map(_is_by_index, value.values())):
        raise Unclear(f'{name} holds columns, as pandas writes by default. Save it with orient="records".')
    if isinstance(value, dict) and not _names_any(value, known):
        lists = [each for each in value.values() if isinstance(each, list)]
        # A package.json has one list too, and more text beside it than in it.
        has_more = any(isinstance(each, str | dict) for each in value.values())
        if len(lists) == 1 and (has_field or not has_more or any(_names_any(row, known) for row in lists[0])):
            value, written = lists[0], next(item for item in _items(written) if item[0] == "[")
        elif not has_field:
            raise Unclear(
                f"{name} is one JSON object, and it is unclear what its rows are. {name_a_column()}"
            )
    rows = _items(written) if isinstance(value, list) and not is_message_list(value) else [written]
    return (_LINE_BREAK.sub("", row) for row in rows)


def _is_by_index(column: object) -> bool:
    return isinstance(column, dict) and bool(column) and all(map(str.isdigit, column))


def _names_any(row: object, known: Collection[str]) -> bool:
    return isinstance(row, dict) and any(column_key(name) in known for name in row)


def _items(written: str) -> Iterator[str]:
    """Yield the text of each item of a valid JSON array, or of each key and value of an object.

    >>> list(_items('[1e999, {"a": 0.10}]'))
    ['1e999', '{"a": 0.10}']
    """
    decoder, end = json.JSONDecoder(), 1
    while (gap := _BETWEEN_ITEMS.match(written, end)) and gap.end() < len(written) - 1:
        _, end = decoder.raw_decode(written, gap.end())
        yield written[gap.end() : end]
