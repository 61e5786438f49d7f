"""Rows that can be had again at once, whatever the format of their file.

A row that stands in its file as it was read, as in JSONL or plain text, is kept as its place there. Any
other, such as a row of Parquet or of a packed file, is copied. A batch is one compressed pickle, so this
must only ever read a file that it wrote itself.
"""

import pickle
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from tokviz.corpus.records import Record
from tokviz.features.dataset.batches import Batch

_LONGEST_GAP = 4096  # Bytes between two rows, such as blank lines.
_SIZE_BYTES = 8

# Its first byte, its length, their CRC, and whether it is a line of plain text. A plain tuple pickles fast.
_Place = tuple[int, int, int, bool]


class Changed(Exception):
    """The file no longer has the row where it was."""


class Shelf:
    def __init__(self, out: IO[bytes]) -> None:
        self._out = out
        self._file = ""
        self._end: int | None = None  # Of the file's last row. None once a row was not found in it.

    def add(self, batch: Batch) -> int:
        """Where `records_at` finds the batch."""
        if batch.file != self._file:
            self._file, self._end = batch.file, 0
        places = self._places(batch.records)
        copied = replace(batch, records=batch.records[len(places) :])
        numbers = [record.number for record in batch.records[: len(places)]]
        block, start = zlib.compress(pickle.dumps((numbers, places, copied)), 1), self._out.tell()
        self._out.write(len(block).to_bytes(_SIZE_BYTES) + block)
        return start

    def _places(self, records: list[Record]) -> list[_Place]:
        """Of the records up to the first that does not follow in the file, byte for byte."""
        places: list[_Place] = []
        if self._end is None:
            return places
        with Path(self._file).open("rb") as file:
            for record in records:
                is_line = isinstance(record.value, dict) and list(record.value) == ["text"]
                data = _bytes_of(record.value["text"] if is_line else record.value)
                file.seek(self._end)
                if data is None or (gap := _gap_before(data, file)) < 0:
                    self._end = None
                    break
                places.append((self._end + gap, len(data), zlib.crc32(data), is_line))
                self._end += gap + len(data)
        return places


def row_at(shelf: Path, start: int, index: int) -> Batch:
    return records_at(shelf, start, [index])


def records_at(shelf: Path, start: int, indexes: Sequence[int]) -> Batch:
    """The batch's rows with those indexes, which rise, as a batch of their own."""
    with shelf.open("rb") as file:
        file.seek(start)
        block = file.read(int.from_bytes(file.read(_SIZE_BYTES)))
    numbers, places, copied = pickle.loads(zlib.decompress(block))
    placed = [index for index in indexes if index < len(places)]
    values = _read(Path(copied.file), [places[index] for index in placed]) if placed else []
    records = [Record(numbers[at], value, places[at][1]) for at, value in zip(placed, values, strict=True)]
    records += [copied.records[index - len(places)] for index in indexes[len(placed) :]]
    note = copied.header_note if indexes[0] == 0 else ""
    return replace(copied, records=records, size=sum(record.size for record in records), header_note=note)


def _bytes_of(value: Any) -> bytes | None:
    try:
        return value.encode(errors="surrogateescape") if isinstance(value, str) else None
    except UnicodeError:
        return None


def _gap_before(data: bytes, file: IO[bytes]) -> int:
    """Negative if the data does not come next, or soon."""
    near = file.read(len(data) + len(b"\r\n"))
    return gap if (gap := near.find(data)) >= 0 else (near + file.read(_LONGEST_GAP)).find(data)


def _read(path: Path, places: list[_Place]) -> list[Any]:
    values = []
    try:
        with path.open("rb") as file:
            for start, length, crc, is_line in places:
                file.seek(start)
                if zlib.crc32(data := file.read(length)) != crc:
                    raise Changed
                text = data.decode(errors="surrogateescape")
                values.append({"text": text} if is_line else text)
    except OSError:
        raise Changed from None
    return values
