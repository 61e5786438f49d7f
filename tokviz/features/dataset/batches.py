"""Cut a dataset's files into batches of rows, or into parts that an executor's workers read themselves."""

import copy
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from tokviz.corpus.columnar import Padded
from tokviz.corpus.reading import Rows, batched, data_file, open_rows
from tokviz.corpus.records import DataFile, ReadOptions, Record, Section
from tokviz.corpus.shapes import Shape
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import NotText, can_be_reopened
from tokviz.runtime.wording import option, wording

EACH_FILE_A_ROW = "Each file is a row"  # A choice among the page's columns.
BATCH_CHARACTERS = 500_000
_BATCH_ROWS = 4_000
TASK_BYTES = 4_000_000  # For one task on an executor.
_size_of = attrgetter("size")


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of one file, read but not yet parsed."""

    file: str
    shape: Shape
    records: list[Record]
    size: int
    bytes_read: int  # Of all the files, up to its last row.
    header_note: str = ""  # In a table's first batch: the line taken for its header, if that may be a row.
    padded: Padded = frozenset()

    @property
    def utf8_size(self) -> int:
        """Its size in bytes. `size` counts a text file's characters."""
        return sum(len(each.written.encode(errors="replace")) or each.size for each in self.records)

    def __getstate__(self) -> dict[str, Any]:
        """Return the records as columns, which pickle several times as fast as named tuples."""
        return vars(self) | {"records": list(zip(*self.records, strict=True))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, records=list(map(Record._make, zip(*state["records"], strict=True))))


@dataclass(frozen=True)
class Part:
    """A whole file, or a section of one, for a worker to read."""

    file: DataFile  # It knows its format already.
    name: str
    shape: Shape
    header_note: str
    file_size: int
    section: Section | None
    size: int
    bytes_read: int  # Of all the files, up to its end.

    @property
    def continues_file(self) -> bool:
        return bool(self.section and self.section.start)

    def open(self) -> Rows:
        """Start reading it. A section's rows are numbered from 1, as if the file began there."""
        file = copy.copy(self.file)  # Threads share the original.
        if not file.path.is_file() or file.path.stat().st_size != self.file_size:
            raise InputError(
                f"A worker does not see {file.path} as it is here. Put the files where every worker has them "
                "under the same path, and let nothing write to them meanwhile."
            )
        records = file.records_in(self.section) if self.section else file.records()
        return Rows(file, self.shape, records, self.header_note)


def batches_of(rows: Rows, name: str, bytes_before: int = 0) -> Iterator[Batch]:
    """Yield a file's records in batches. `bytes_before` is the size of the files before this one."""
    file, shape, records, note = rows
    for batch in batched(records, _size_of, BATCH_CHARACTERS, _BATCH_ROWS):
        size = sum(map(_size_of, batch))
        yield Batch(name, shape, batch, size, bytes_before + file.bytes_read, note, file.padded)
        note = ""


def batches_in(inputs: Sequence[Path | DataFile], options: ReadOptions) -> Generator[Batch]:
    """Read the inputs in order, and yield their rows in batches."""
    bytes_before = 0
    for each in inputs:
        rows = _open(each, options)
        yield from batches_of(rows, str(rows.file.path), bytes_before)
        bytes_before += rows.file.bytes_read


def parts_in(
    inputs: Sequence[Path | DataFile], options: ReadOptions, whole_files: bool
) -> Iterator[Batch | Part]:
    """Yield the inputs as parts where a worker can read them, and otherwise as batches that are read here.

    With `whole_files`, a file that cannot be cut into sections is one part.
    """
    bytes_before = 0
    for each in inputs:
        rows = _open(each, options)
        name, is_shared = str(rows.file.path), isinstance(each, Path) and can_be_reopened(each)
        sections = rows.file.sections(TASK_BYTES) if is_shared else None
        if sections is None and not (is_shared and whole_files):
            yield from batches_of(rows, name, bytes_before)
            bytes_before += rows.file.bytes_read
            continue
        file, size = copy.copy(rows.file), rows.file.path.stat().st_size
        file.path = file.path.absolute()
        whole = Part(file, name, rows.shape, rows.header_note, size, None, size, bytes_before + size)
        if sections is None:
            yield whole
        for section in sections or ():
            bytes_read = bytes_before + size * section.stop // section.end
            yield replace(whole, section=section, size=section.size, bytes_read=bytes_read)
        bytes_before += size


def tasks_of(parts: Iterable[Batch | Part]) -> Iterator[list[Batch | Part]]:
    """Group small parts, so that each task is worth sending to a worker."""
    return batched(parts, _size_of, TASK_BYTES)


def _open(source: Path | DataFile, options: ReadOptions) -> Rows:
    file = source if isinstance(source, DataFile) else data_file(source, options)
    try:
        return open_rows(file, options.field, takes_ids=True)
    except NotText as error:
        raise InputError(f"{error} To count whole files and skip such ones, {_way_to_count()}.") from None


def _way_to_count() -> str:
    """Return how to count whole files, in the words of the caller's interface."""
    if isinstance(chosen := wording.get(), str):
        return "use tokviz count" if chosen == "flags" else "use tokviz.count"
    return f"choose {option('field', f'“{EACH_FILE_A_ROW}”')}"
