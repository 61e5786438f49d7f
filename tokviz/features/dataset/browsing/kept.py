"""Measuring a dataset into a folder, from which it is then browsed."""

import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from tokviz.core.tokenizer import Tokenizer
from tokviz.features.dataset.batches import Batch
from tokviz.features.dataset.browsing.shelf import Shelf
from tokviz.features.dataset.browsing.table import Flag, Table, TableWriter
from tokviz.features.dataset.dataset import summary_of
from tokviz.features.dataset.measure import Measured
from tokviz.features.dataset.parallel import measure_all
from tokviz.features.dataset.rows import Options
from tokviz.features.dataset.summary import Dataset
from tokviz.runtime.progress import Report
from tokviz.runtime.settings import Settings

_ABOUT, _TABLE, _SHELF = "about.pickle", "figures.parquet", "rows.shelf"


@dataclass(frozen=True)
class KeptFile:
    path: Path
    name: str  # What the page calls it.
    stamp: tuple[int, int] | None  # From before it was read.

    @property
    def changed(self) -> bool:
        return _stamp_of(self.path) != self.stamp


@dataclass(frozen=True)
class Kept:
    folder: Path
    source: str
    options: Options
    files: list[KeptFile]
    flags: Mapping[Flag, int]  # Each one's bit, in the order of the summary's findings.
    sound_rows: int

    @property
    def table(self) -> Table:
        return Table(self.folder / _TABLE)

    @property
    def shelf(self) -> Path:
        return self.folder / _SHELF


def measure_into(
    folder: Path,
    files: Mapping[Path, str],
    batches: Iterable[Batch],
    source: str,
    tokenizer: Tokenizer,
    options: Options,
    take: Callable[[Measured], None],
    settings: Settings,
    report: Report,
) -> Dataset:
    """`summary_of`, which also leaves in the folder what `kept_in` reads. `files` has each one's name."""
    kept_files = [KeptFile(path, name, _stamp_of(path)) for path, name in files.items()]
    indexes = {str(path): index for index, path in enumerate(files)}
    options = replace(options, keep_rows=True, keep_traces=True)
    under_way: deque[tuple[int, int]] = deque()
    with (
        (folder / _SHELF).open("wb") as shelf_file,
        (folder / _TABLE).open("wb") as table_file,
        closing(TableWriter(table_file)) as table,
    ):
        shelf = Shelf(shelf_file)

        def shelved() -> Iterator[Batch]:
            for batch in batches:
                under_way.append((indexes[batch.file], shelf.add(batch)))
                yield batch

        def keep(measured: Measured) -> None:
            table.add(measured, *under_way.popleft())
            take(measured)

        measuring = partial(measure_all, tokenizer, shelved(), options, settings)
        summary = summary_of(list(files), tokenizer, measuring, options, keep, report)
    of_rows = [(each.kind, each.severity) for each in summary.findings if each.about == "rows"]
    flags = {flag: table.flags[flag] for flag in of_rows}
    (folder / _ABOUT).write_bytes(
        pickle.dumps(Kept(folder, source, options, kept_files, flags, summary.sound_rows))
    )
    return summary


def kept_in(folder: Path) -> Kept:
    """The folder holds pickles, so it must be one that `measure_into` filled, never one that a user names."""
    kept: Kept = pickle.loads((folder / _ABOUT).read_bytes())
    return kept


def _stamp_of(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
