"""Measures a dataset into the store for the Dataset tab, and answers each click in its table."""

import os
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tokviz.features.count.count import Count
from tokviz.features.dataset.browsing.opened import broken_row, row_html
from tokviz.features.dataset.browsing.store import Entry, RowStore, StoreWriter
from tokviz.features.dataset.browsing.table import page_for, table_blocks
from tokviz.features.dataset.browsing.traces import traces_of
from tokviz.features.dataset.dataset import measure_dataset
from tokviz.features.dataset.measure import Measured
from tokviz.features.dataset.records import rows_writer
from tokviz.features.dataset.rows import Options
from tokviz.features.dataset.summary import Dataset
from tokviz.loading.access import Access
from tokviz.loading.load import load_with
from tokviz.report.blocks import CHARACTERS_PER_TOKEN, Block, Notice, Picture
from tokviz.report.html import page_html
from tokviz.runtime import store
from tokviz.runtime.errors import InputError, TokvizError
from tokviz.runtime.wording import Report
from tokviz.runtime.workers import budgets, pool
from tokviz.runtime.writing import written_whole
from tokviz.web.http.files import link_to, names_of
from tokviz.web.jobs.job import Cancelled
from tokviz.web.messages import message_for

_EXPIRED = "These rows are no longer kept: they have expired, or the server was restarted. Measure again."


class Stored(NamedTuple):
    """A dataset that can be browsed."""

    key: str
    summary: Dataset
    csv: Path  # Every row's figures.


class Browsing:
    """Finds entries of the store by a secret key.

    A page holds the key, never a path: a visitor knows where their uploads lie, and could plant a pickle.
    """

    def __init__(self, access: Callable[[], Access]) -> None:
        """`access` gives that of the current caller."""
        self._access = access
        self._entries: dict[str, tuple[Path, ...]] = {}

    def add(self, folder: Path, *others: Path) -> str:
        """Return a new key to a folder, such as a `StoreWriter`'s. The other entries go with it."""
        for key, (old, *_) in list(self._entries.items()):
            if not old.exists():
                self._entries.pop(key, None)
        key = secrets.token_hex(16)
        self._entries[key] = (folder, *others)
        return key

    def folder(self, key: str) -> Path | None:
        return next(iter(self._entries.get(key, ())), None)

    def remove(self, key: str) -> None:
        for entry in self._entries.pop(key, ()):
            store.remove(entry)

    @contextmanager
    def replacing(self, key: str) -> Iterator[None]:
        """Remove a key's entries once the block has made their successors. If it fails, they stay."""
        with store.outside_share(self._entries.get(key, ())):
            yield
            self.remove(key)

    def measure(self, names: Mapping[Path, str], source: str, options: Options, report: Report) -> Stored:
        """Measure a dataset into new entries. `names` has what to call each of its files."""
        access, paths = self._access(), list(names)
        with (
            store.new_entry(access.settings) as folder,
            store.new_entry(access.settings) as downloads,  # Apart, since a link opens all that is beside it.
        ):
            with (
                closing(StoreWriter(folder, source, options, names)) as rows,
                rows_writer(downloads / "rows.csv", paths, options.limit, names) as write_csv,
            ):

                def take(measured: Measured) -> None:
                    rows.add_batch(measured.rows, measured.extracted)
                    write_csv(measured.rows)
                    store.check_room(access.settings)

                summary = measure_dataset(
                    paths, source, options, access, take=take, extract=traces_of, as_job=True, report=report
                )
                rows.add_summary(summary)
            store.check_room(access.settings)
        return Stored(self.add(folder, downloads), summary, downloads / "rows.csv")

    def add_count(self, count: Count, paths: list[Path], source: str, options: Options) -> tuple[str, Count]:
        """Store the files counted at `paths` as rows. Return the key, and the count with their names."""
        settings, named = self._access().settings, _with_names(count, paths)
        with store.new_entry(settings) as folder:
            # A count's limit is for the total, so it cuts no file.
            with closing(StoreWriter(folder, source, replace(options, limit=None), {})) as rows:
                rows.add_count(count, [file.path for file in named.files])
            store.check_room(settings)
        return self.add(folder), named

    def html(self, key: str, asked: Any, tick: Callable[[], None]) -> str:
        """Return the table that a control asked for, as `page_for` reads it. `tick` may raise to stop it.

        With `keep`, the rows that have no warning are written to the key's last entry, and are linked to.
        """
        with suppress(FileNotFoundError):
            if entries := self._entries.get(key):
                rows, sound = RowStore.open(entries[0]), entries[-1] / "kept.jsonl"
                return page_html(self._table(rows, sound, asked if isinstance(asked, dict) else {}, tick))
        return page_html(_error(_EXPIRED))

    def _table(self, rows: RowStore, sound: Path, asked: dict[str, Any], tick: Callable[[], None]) -> Block:
        with pool.turn(budgets.batches(self._access().settings), tick):  # A page takes a pass over all rows.
            page = page_for(rows, asked)
            if asked.get("keep") and rows.sound_rows and not sound.exists():
                try:
                    self._write_sound(rows, sound, tick)
                except InputError as error:
                    page = replace(page, notice=str(error))
        index = page.view.opened
        opened = self._opened(rows, index, page.entries[index], tick) if index in page.entries else None
        return table_blocks(rows, page, opened, link_to(sound) if sound.exists() else "")

    def _write_sound(self, rows: RowStore, out: Path, tick: Callable[[], None]) -> None:
        out.parent.stat()  # An entry that has expired is not made again.
        with written_whole(out) as file:
            for lines in rows.sound_jsonl():
                file.write(lines)
                store.check_room(self._access().settings)
                tick()

    def _opened(self, rows: RowStore, index: int, entry: Entry, tick: Callable[[], None]) -> Block:
        """Return the row as a worker draws it, or why that failed."""
        if entry.broken:
            return broken_row(rows, index, entry)
        access = self._access()
        budget = budgets.batches(access.settings, CHARACTERS_PER_TOKEN * entry.tokens)
        try:
            tokenizer = load_with(rows.source, access).on_library
            drawn = pool.run(budget, row_html, rows, index, entry, tokenizer, access.settings, tick=tick)
        except Cancelled:
            raise
        except TokvizError as error:
            return _error(message_for(error, access.settings))
        return Picture(lambda: drawn)


def _with_names(count: Count, paths: list[Path]) -> Count:
    """Return the count with each path as under its folder among `paths`, or else as its name alone."""
    folders = [os.path.join(each, "") for each in paths if each.is_dir()]  # noqa: PTH118  It ends in a separator.

    names = names_of([each for each in paths if not each.is_dir()])

    def name(path: str) -> str:
        inside = next((path.removeprefix(each) for each in folders if path.startswith(each)), "")
        return inside or names.get(Path(path), Path(path).name)

    return replace(
        count,
        files=[replace(each, path=name(each.path)) for each in count.files],
        skipped=[replace(each, path=name(each.path)) for each in count.skipped],
        ignored=list(map(name, count.ignored)),
    )


def _error(message: str) -> Block:
    return Notice(message, "bad", attributes={"role": "alert"})
