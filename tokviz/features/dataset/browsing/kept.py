"""Measuring a dataset into a folder, from which it is then browsed."""

import pickle
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from tokviz.core.tokenizer import Tokenizer
from tokviz.features.dataset.browsing.shelf import Shelf
from tokviz.features.dataset.browsing.table import Flag, Table, TableWriter
from tokviz.features.dataset.dataset import measure_dataset
from tokviz.features.dataset.measure import Measured
from tokviz.features.dataset.rows import Detail, Options
from tokviz.features.dataset.summary import Dataset
from tokviz.loading.access import Access
from tokviz.runtime.settings import Settings
from tokviz.runtime.wording import Report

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
    source: str,
    tokenizer: Tokenizer,
    options: Options,
    take: Callable[[Measured], None],
    settings: Settings,
    report: Report,
) -> Dataset:
    """`measure_dataset`, which leaves in the folder what `kept_in` reads. `files` has each one's name."""
    kept_files = [KeptFile(path, name, _stamp_of(path)) for path, name in files.items()]
    indexes = {str(path): index for index, path in enumerate(files)}
    options = replace(options, detail=Detail.TRACES)
    with (
        (folder / _SHELF).open("wb") as shelf_file,
        (folder / _TABLE).open("wb") as table_file,
        closing(TableWriter(table_file)) as table,
    ):
        shelf = Shelf(shelf_file)

        def keep(measured: Measured) -> None:
            assert measured.batch is not None
            table.add(measured, indexes[measured.batch.file], shelf.add(measured.batch))
            take(measured)

        summary = measure_dataset(
            list(files), tokenizer, options, Access(settings), take=keep, as_job=True, report=report
        )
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
