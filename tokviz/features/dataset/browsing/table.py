"""Every row's figures in a Parquet file, and a page of them in any order, in little memory."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.parquet

from tokviz.core.arrays import Ints
from tokviz.features.dataset.measure import Measured
from tokviz.features.dataset.summary import BAD_ROW

ORDERS = ("file", "longest", "shortest")
_GROUP_ROWS = 8_192
_SCANNED_AT_ONCE = 262_144
_BROKEN = -1  # In place of a length.
_LAST = np.iinfo(np.int64).max

Flag = tuple[str, str]  # A finding's kind and severity.


class Entry(NamedTuple):
    """One row of the table."""

    file: int  # An index into the dataset's files.
    row: int
    tokens: int  # Its length.
    trained: int | None
    flags: int  # A bit for each of the dataset's flags.
    preview: str
    cause: str  # Of a broken row.
    checksum: int
    block: int  # With `within`, where it is on the shelf.
    within: int
    lengths: str = ""  # As in `30 + 29`, for a row with two sides.

    @property
    def broken(self) -> bool:
        return self.tokens == _BROKEN


_SCHEMA = pyarrow.schema(
    (
        name,
        {"preview": "string", "cause": "string", "lengths": "string", "flags": "uint64"}.get(name, "int64"),
    )
    for name in Entry._fields
)
_RISING = ("row", "within")


class TableWriter:
    def __init__(self, out: IO[bytes]) -> None:
        self.flags: dict[Flag, int] = {}  # Each one's bit.
        self._waiting: list[Entry] = []
        self._writer = pyarrow.parquet.ParquetWriter(
            out,
            _SCHEMA,
            compression="zstd",
            use_dictionary=False,
            column_encoding=dict.fromkeys(_RISING, "DELTA_BINARY_PACKED"),
            write_statistics=False,
        )

    def add(self, measured: Measured, file: int, block: int) -> None:
        for within, (row, trace) in enumerate(zip(measured.rows, measured.traces, strict=True)):
            flags, cause = 0, ""
            for finding in row.findings and row.own_findings:
                flags |= self.flags.setdefault((finding.kind, finding.severity), 1 << len(self.flags))
                cause = _storable(finding.message) if finding.kind == BAD_ROW else cause
            figures = (row.row, _BROKEN if (length := row.length) is None else length, row.trained, flags)
            lengths = " + ".join(f"{each:,}" for each in row.lengths) if row.lengths else ""
            self._waiting.append(
                Entry(file, *figures, _storable(trace.preview), cause, trace.checksum, block, within, lengths)
            )
        if len(self._waiting) >= _GROUP_ROWS:
            self._write()

    def close(self) -> None:
        self._write()
        self._writer.close()

    def _write(self) -> None:
        if self._waiting:
            self._writer.write_table(pyarrow.table(list(zip(*self._waiting, strict=True)), schema=_SCHEMA))
            self._waiting = []


@dataclass(frozen=True)
class Table:
    """A *place* counts the dataset's rows from 0, through all its files."""

    path: Path

    def page(self, order: str, flag: int, start: int, size: int) -> tuple[list[int], int]:
        """The places of `size` rows from `start` on, and how many rows there are. A `flag` of 0 takes all.

        Nothing is sorted. One pass counts the rows of each length, which tells which rows of which lengths
        are on the page, and a second finds those.
        """
        counts: Counter[int] = Counter()
        for _, keys in self._keys(order, flag):
            counts.update(
                dict(zip(*(each.tolist() for each in np.unique(keys, return_counts=True)), strict=True))
            )
        next_rank, rank = {}, 0
        for key in sorted(counts):
            if rank < start + size and rank + counts[key] > start:
                next_rank[key] = rank
            rank += counts[key]

        found: dict[int, list[int]] = {key: [] for key in next_rank}
        for places, keys in self._keys(order, flag):
            for key, rank in next_rank.items():
                alike = places[keys == key]
                found[key] += alike[max(start - rank, 0) : max(start + size - rank, 0)].tolist()
                next_rank[key] += len(alike)
        return [place for places in found.values() for place in places], counts.total()

    def place_of(self, file: int, row: int) -> int | None:
        """Of the file's last row that starts at or before `row`, or else of its first."""
        nearest = None
        for first, (files, rows) in self._scan("file", "row"):
            own = np.flatnonzero(files == file)
            if len(own) and (nearest is None or rows[own[0]] <= row):
                reached = int(np.count_nonzero(rows[own] <= row))
                nearest = first + int(own[max(reached - 1, 0)])
        return nearest

    def entries(self, places: Sequence[int]) -> dict[int, Entry]:
        """In the order of the places. One that the table lacks is left out."""
        found = {}
        with pyarrow.parquet.ParquetFile(self.path) as file:
            sizes = (file.metadata.row_group(group).num_rows for group in range(file.num_row_groups))
            firsts = list(accumulate(sizes, initial=0))
            there = sorted(place for place in places if 0 <= place < firsts[-1])
            for group, wanted in groupby(there, lambda place: bisect_right(firsts, place) - 1):
                rows = file.read_row_group(group, use_threads=False)
                for place in wanted:
                    found[place] = Entry(**rows.slice(place - firsts[group], 1).to_pylist()[0])
        return {place: found[place] for place in places if place in found}

    def shelved_without(self, flags: int) -> Iterator[tuple[int, int]]:
        """The `block` and `within` of each row that has none of the flags."""
        for _, (own, blocks, withins) in self._scan("flags", "block", "within"):
            chosen = own & np.uint64(flags) == 0
            yield from zip(blocks[chosen].tolist(), withins[chosen].tolist(), strict=True)

    def _keys(self, order: str, flag: int) -> Iterator[tuple[Ints, Ints]]:
        """The places of the rows that have the flag, and what each is sorted by."""
        for first, (tokens, flags) in self._scan("tokens", "flags"):
            chosen = np.flatnonzero(flags & np.uint64(flag) == flag)
            lengths = tokens[chosen]
            keys = np.where(lengths == _BROKEN, _LAST, -lengths if order == "longest" else lengths)
            yield first + chosen, np.zeros_like(keys) if order == "file" else keys

    def _scan(self, *names: str) -> Iterator[tuple[int, list[Any]]]:
        """The columns a piece at a time, each piece with its first place."""
        first = 0
        with pyarrow.parquet.ParquetFile(self.path, pre_buffer=False) as file:
            for piece in file.iter_batches(_SCANNED_AT_ONCE, columns=names, use_threads=False):
                yield first, [piece[name].to_numpy() for name in names]
                first += len(piece)


def _storable(text: str) -> str:
    """Arrow refuses half of a character."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
