"""A measured dataset in one Parquet file, which gives any page of its rows in little memory.

The file has a line for each row: its figures, and the row itself as a pickle. So it must be one that a
`StoreWriter` wrote, never one that a user names. An *index* counts the rows from 0, through all input files.
"""

import pickle
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.parquet

from tokviz.core.arrays import Ints
from tokviz.core.findings import WARNING
from tokviz.corpus.in_memory import jsonl_of
from tokviz.features.count.count import Count
from tokviz.features.dataset.browsing.traces import Trace, unpickled
from tokviz.features.dataset.rows import Options
from tokviz.features.dataset.summary import BAD_ROW, Dataset, RowFigures

_FILE = "rows.parquet"
_METADATA_KEY = b"tokviz"
_GROUP_ROWS, _GROUP_BYTES = 8_192, 4_000_000  # Opening a row reads its whole group.
_SCANNED_AT_ONCE = 262_144
_BROKEN = -1  # In place of a length.
_SORTED_LAST = np.iinfo(np.int64).max

Flag = tuple[str, str]  # A finding's kind and severity.


class Entry(NamedTuple):
    """What the table shows of one row."""

    file: int  # An index into the store's files.
    row: int
    tokens: int  # Its length.
    preview: str  # Its first words, or a whole file's name.
    trained: int | None = None
    flags: int = 0  # A bit for each of the store's flags.
    cause: str = ""  # Of a broken row.
    checksum: int = 0
    lengths: str = ""  # As in `30 + 29`, for a row with two sides.

    @property
    def broken(self) -> bool:
        return self.tokens == _BROKEN


_TYPES = {"preview": "string", "cause": "string", "lengths": "string", "flags": "uint64", "pickle": "binary"}
_SCHEMA = pyarrow.schema((name, _TYPES.get(name, "int64")) for name in (*Entry._fields, "pickle"))


class InputFile(NamedTuple):
    path: Path
    name: str  # What the page calls it.
    stamp: tuple[int, int] | None  # From before it was read.

    @property
    def changed(self) -> bool:
        return _stamp_of(self.path) != self.stamp


@dataclass(frozen=True)
class RowStore:
    """Reads the file. Its fields are saved in the file's metadata."""

    path: Path
    source: str
    options: Options
    files: Sequence[InputFile]
    tokens: int = 0
    whole_files: bool = False  # Each row stands for a counted file, and its pickle is of the path.
    flags: Mapping[Flag, int] = field(default_factory=dict)  # Each one's bit, in the report's order.
    sound_rows: int = 0
    trained_label: str = "trained"  # As in `Dataset`.

    @staticmethod
    def open(folder: Path) -> "RowStore":
        store: RowStore = pickle.loads(pyarrow.parquet.read_metadata(folder / _FILE).metadata[_METADATA_KEY])
        return store

    def page(self, order: str, flag: Flag | None, start: int, size: int) -> tuple[dict[int, Entry], int]:
        """Return `size` entries from `start` on, by their indexes, and how many rows have the flag.

        `order` is `file`, `longest` or `shortest`. Nothing is sorted: one pass counts the rows of each
        length, which tells which rows of which lengths are on the page, and a second finds those.
        """
        counts: Counter[int] = Counter()
        for _, keys in self._sort_keys(order, flag):
            distinct, repeats = np.unique(keys, return_counts=True)
            counts.update(dict(zip(distinct.tolist(), repeats.tolist(), strict=True)))

        next_rank, rank = {}, 0  # For each key on the page, the rank of the next row that has it.
        for key in sorted(counts):
            if rank < start + size and rank + counts[key] > start:
                next_rank[key] = rank
            rank += counts[key]

        found: dict[int, list[int]] = {key: [] for key in next_rank}
        for indexes, keys in self._sort_keys(order, flag):
            for key, rank in next_rank.items():
                with_key = indexes[keys == key]
                found[key] += with_key[max(start - rank, 0) : max(start + size - rank, 0)].tolist()
                next_rank[key] += len(with_key)
        on_page = [index for indexes in found.values() for index in indexes]
        cells = self._cells(on_page, Entry._fields)
        return {index: Entry(**cells[index]) for index in on_page}, counts.total()

    def nearest(self, file: int, row: int) -> tuple[int, int] | None:
        """Return the index and number of the file's last row at or before `row`, or else of its first."""
        nearest = None
        for first, (files, rows) in self._scan("file", "row"):
            in_file = np.flatnonzero(files == file)
            if len(in_file) and (nearest is None or rows[in_file[0]] <= row):
                reached = int(np.count_nonzero(rows[in_file] <= row))
                offset = int(in_file[max(reached - 1, 0)])
                nearest = first + offset, int(rows[offset])
        return nearest

    def pickled(self, index: int) -> bytes:
        data: bytes = self._cells([index], ["pickle"])[index]["pickle"]
        return data

    def sound_jsonl(self) -> Iterator[bytes]:
        """Yield the rows that have no warning as JSONL, a piece at a time."""
        warnings = sum(bit for (_, severity), bit in self.flags.items() if severity == WARNING)
        with pyarrow.parquet.ParquetFile(self.path) as file:
            for group in range(file.num_row_groups):
                table = file.read_row_group(group, ["flags", "pickle"], use_threads=False)
                rows = zip(table["flags"].to_pylist(), table["pickle"].to_pylist(), strict=True)
                yield jsonl_of(unpickled(data).records[0] for flags, data in rows if not flags & warnings)

    def _cells(self, indexes: Sequence[int], columns: Sequence[str]) -> dict[int, dict[str, Any]]:
        """Return those columns of those rows, reading only the groups that hold them."""
        found = {}
        with pyarrow.parquet.ParquetFile(self.path) as file:
            sizes = (file.metadata.row_group(group).num_rows for group in range(file.num_row_groups))
            firsts = list(accumulate(sizes, initial=0))
            for group, wanted in groupby(sorted(indexes), lambda index: bisect_right(firsts, index) - 1):
                table = file.read_row_group(group, columns, use_threads=False)
                for index in wanted:
                    (found[index],) = table.slice(index - firsts[group], 1).to_pylist()
        return found

    def _sort_keys(self, order: str, flag: Flag | None) -> Iterator[tuple[Ints, Ints]]:
        """Yield the indexes of the rows that have the flag, and what each is sorted by."""
        bit = np.uint64(self.flags[flag] if flag else 0)
        for first, (tokens, flags) in self._scan("tokens", "flags"):
            chosen = np.flatnonzero(flags & bit == bit)
            lengths = tokens[chosen]
            keys = np.where(lengths == _BROKEN, _SORTED_LAST, -lengths if order == "longest" else lengths)
            yield first + chosen, np.zeros_like(keys) if order == "file" else keys

    def _scan(self, *columns: str) -> Iterator[tuple[int, list[Any]]]:
        """Yield the columns a piece at a time, each piece with its first index."""
        first = 0
        with pyarrow.parquet.ParquetFile(self.path, pre_buffer=False) as file:
            for piece in file.iter_batches(_SCANNED_AT_ONCE, columns=columns, use_threads=False):
                yield first, [piece[name].to_numpy() for name in columns]
                first += len(piece)


class StoreWriter:
    """Writes the file into a folder: a dataset's batches and then its summary, or else a count's files."""

    def __init__(self, folder: Path, source: str, options: Options, names: Mapping[Path, str]) -> None:
        """`names` has what to call each of a dataset's files, which are still to be read."""
        files = [InputFile(path, name, _stamp_of(path)) for path, name in names.items()]
        self._store = RowStore(folder / _FILE, source, options, files)
        self._file_indexes = {str(path): index for index, path in enumerate(names)}
        self._flags: dict[Flag, int] = {}
        self._pending: list[tuple[Any, ...]] = []
        self._pending_bytes = 0
        self._writer = pyarrow.parquet.ParquetWriter(
            self._store.path,
            _SCHEMA,
            compression="zstd",
            use_dictionary=False,
            column_encoding={"row": "DELTA_BINARY_PACKED"},
            write_statistics=False,
        )

    def add_batch(self, rows: Sequence[RowFigures], traces: Sequence[Trace]) -> None:
        for row, (preview, checksum, data) in zip(rows, traces, strict=True):
            flags, cause = 0, ""
            for finding in row.own_findings:
                flags |= self._flags.setdefault((finding.kind, finding.severity), 1 << len(self._flags))
                if finding.kind == BAD_ROW:
                    cause = _storable(finding.message)
            tokens = _BROKEN if row.length is None else row.length
            lengths = " + ".join(f"{each:,}" for each in row.lengths) if row.lengths else ""
            file, preview = self._file_indexes[row.file], _storable(preview)
            self._add(
                Entry(file, row.row, tokens, preview, row.trained, flags, cause, checksum, lengths), data
            )

    def add_summary(self, summary: Dataset) -> None:
        of_rows = [(each.kind, each.severity) for each in summary.findings if each.about == "rows"]
        flags = {flag: self._flags[flag] for flag in of_rows}
        store = replace(self._store, tokens=summary.tokens, flags=flags, sound_rows=summary.sound_rows)
        self._finish(replace(store, trained_label=summary.trained_label))

    def add_count(self, count: Count, names: Sequence[str]) -> None:
        """Add each counted file as a row, under its name among `names`."""
        for file, name in zip(count.files, names, strict=True):
            self._add(Entry(0, 0, file.tokens, _storable(name)), pickle.dumps(file.path))
        self._finish(replace(self._store, tokens=count.total, whole_files=True))

    def close(self) -> None:
        self._writer.close()

    def _add(self, entry: Entry, data: bytes) -> None:
        self._pending.append((*entry, data))
        self._pending_bytes += len(data)
        if len(self._pending) >= _GROUP_ROWS or self._pending_bytes >= _GROUP_BYTES:
            self._flush()

    def _finish(self, store: RowStore) -> None:
        self._flush()
        self._writer.add_key_value_metadata({_METADATA_KEY: pickle.dumps(store)})

    def _flush(self) -> None:
        if self._pending:
            self._writer.write_table(pyarrow.table(list(zip(*self._pending, strict=True)), schema=_SCHEMA))
            self._pending, self._pending_bytes = [], 0


def _stamp_of(path: Path) -> tuple[int, int] | None:
    """Return a file's size and time, or None if it is gone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _storable(text: str) -> str:
    """Return the text with lone surrogates escaped, since Arrow refuses them."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
