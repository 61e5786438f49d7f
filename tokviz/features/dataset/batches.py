"""A dataset's files, cut into batches for the workers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from tokviz.corpus.padding import Padded
from tokviz.corpus.records import DataFile, Record
from tokviz.corpus.rows import readable_rows
from tokviz.corpus.shapes import field_for, known_columns
from tokviz.corpus.tokenized import IDS
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import NotText
from tokviz.runtime.wording import option, wording

EACH_FILE_A_ROW = "Each file is a row"  # A choice among the page's columns.
BATCH_CHARACTERS = 500_000
_BATCH_ROWS = 4_000
_ROWS_TO_TELL_IDS = 10


@dataclass(frozen=True)
class Batch:
    file: str
    field: str | None
    records: list[Record]
    size: int
    bytes_read: int  # Of all the files, up to its last row.
    header_note: str = ""  # In a table's first batch: the line taken for its header, if that may be a row.
    padded: Padded = frozenset()

    def __getstate__(self) -> dict[str, Any]:
        """Columns pickle several times as fast as named tuples."""
        return vars(self) | {"records": list(zip(*self.records, strict=True))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, records=list(map(Record._make, zip(*state["records"], strict=True))))


class Opened(NamedTuple):
    """A file whose first rows have told how to read it."""

    file: DataFile
    field: str | None
    records: Iterator[Record]


def batches_in(paths: Sequence[Path | DataFile], field: str | None, encoding: str) -> Iterator[Batch]:
    bytes_before = 0
    for path in paths:
        opened = open_file(path, field, encoding)
        yield from batches_of(opened, str(opened.file.path), bytes_before)
        bytes_before += opened.file.bytes_read


def open_file(path: Path | DataFile, field: str | None, encoding: str) -> Opened:
    known = known_columns(field) | ({IDS} if field is None else set())
    file = path if isinstance(path, DataFile) else DataFile(path, encoding, known, field)
    records = file.records()
    try:
        first = file.first_of(records)
    except NotText as error:
        raise InputError(f"{error} To count whole files and skip such ones, {_way_to_count()}.") from None
    has_ids = field is None and any(IDS in row for row in readable_rows(first[:_ROWS_TO_TELL_IDS]))
    return Opened(file, None if has_ids else field_for(file, first, field), chain(first, records))


def batches_of(opened: Opened, name: str, bytes_before: int = 0) -> Iterator[Batch]:
    file, field, records = opened
    rows: list[Record] = []
    size, note = 0, file.header_note
    for record in records:
        rows.append(record)
        size += record.size
        if size >= BATCH_CHARACTERS or len(rows) >= _BATCH_ROWS:
            yield Batch(name, field, rows, size, bytes_before + file.bytes_read, note, file.padded)
            rows, size, note = [], 0, ""
    if rows:
        yield Batch(name, field, rows, size, bytes_before + file.bytes_read, note, file.padded)


def _way_to_count() -> str:
    if isinstance(chosen := wording.get(), str):
        return "use tokviz count" if chosen == "flags" else "use tokviz.count"
    return f"choose {option('field', f'“{EACH_FILE_A_ROW}”')}"
