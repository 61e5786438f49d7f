"""The measured datasets that open pages are browsing, and the answer to a click in one."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tokviz.features.count.kept import KeptCount, kept_count_in
from tokviz.features.count.page_html import file_html, files_html
from tokviz.features.dataset.browsing.kept import Kept, kept_in
from tokviz.features.dataset.browsing.page import Page, View, page_of, page_with
from tokviz.features.dataset.browsing.sound import sound_jsonl
from tokviz.features.dataset.browsing.table import ORDERS, Entry
from tokviz.features.dataset.html import text_html
from tokviz.features.dataset.row_html import broken_row_html, row_html
from tokviz.features.dataset.table_html import table_html
from tokviz.loading.access import Access
from tokviz.loading.load import load_with
from tokviz.runtime import store
from tokviz.runtime.errors import InputError, TokvizError
from tokviz.runtime.workers import budgets, pool
from tokviz.runtime.writing import written_whole
from tokviz.web.http.files import link_to
from tokviz.web.jobs.run import Cancelled
from tokviz.web.messages import message_for

_EXPIRED = "These rows are no longer kept: they have expired, or the server was restarted. Measure again."
_CHARACTERS_PER_TOKEN = 10  # Generous, for the memory that a worker is allowed.


class Browsing:
    """A page holds a key, never a path: a visitor knows where their uploads lie, and could plant a pickle."""

    def __init__(self, access: Callable[[], Access]) -> None:
        """`access` gives that of the current caller."""
        self._access = access
        self._entries: dict[str, tuple[Path, ...]] = {}

    def add(self, folder: Path, *others: Path) -> str:
        """The key to a folder of `measure_into` or `count_into`. Other entries of the store go with it."""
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

    def html(self, key: str, asked: Any, tick: Callable[[], None]) -> str:
        """`asked` is a `View` as JSON, or a `file` and a `row` to go to. It may raise from `tick`.

        With `keep`, the rows that have no warning are written to the last entry, and the table links to them.
        """
        entries = self._entries.get(key)
        with suppress(FileNotFoundError):
            if entries:
                return self._table(entries, asked if isinstance(asked, dict) else {}, tick)
        return _notice(_EXPIRED)

    def _table(self, entries: tuple[Path, ...], asked: dict[str, Any], tick: Callable[[], None]) -> str:
        if counted := kept_count_in(entries[0]):
            return self._files(counted, asked, tick)
        kept, sound = kept_in(entries[0]), entries[-1] / "kept.jsonl"
        with pool.turn(budgets.batches(self._access().settings), tick):  # A page takes a pass over all rows.
            try:
                if asked.get("keep") and not sound.exists():
                    self._write_sound(kept, sound, tick)
                page, notice = _page_for(kept, asked)
            except InputError as error:
                page, notice = page_of(kept, View()), str(error)
        entry = None if page.view.opened is None else page.entries.get(page.view.opened)
        saved = link_to(sound) if sound.exists() else ""
        return table_html(kept, page, self._row(kept, entry, tick) if entry else "", notice, saved)

    def _write_sound(self, kept: Kept, out: Path, tick: Callable[[], None]) -> None:
        out.parent.stat()  # An entry that has expired is not made again.
        with written_whole(out) as file:
            for lines in sound_jsonl(kept):
                file.write(lines)
                store.check_room(self._access().settings)
                tick()

    def _files(self, kept: KeptCount, asked: dict[str, Any], tick: Callable[[], None]) -> str:
        files, start, opened = kept.counts[0].files, asked.get("start"), asked.get("opened")
        places = range(len(files))
        start = start if type(start) is int and start in places else 0
        if not (type(opened) is int and opened in places):
            return files_html(kept, View(start=start))
        drawn = self._drawn(file_html, kept, opened, files[opened].tokens, tick)
        return files_html(kept, View(start=start, opened=opened), drawn)

    def _row(self, kept: Kept, entry: Entry, tick: Callable[[], None]) -> str:
        settings = self._access().settings
        if not entry.broken:
            return self._drawn(row_html, kept, entry, entry.tokens, tick, settings.max_template_seconds)
        try:
            return broken_row_html(kept, entry)
        except TokvizError as error:
            return _notice(message_for(error, settings))

    def _drawn(
        self,
        draw: Callable[..., str],
        kept: Kept | KeptCount,
        row: Entry | int,
        tokens: int,
        tick: Callable[[], None],
        *more: Any,
    ) -> str:
        """`draw(kept, row, tokenizer, *more)` in a worker, or why that failed."""
        settings = self._access().settings
        try:
            budget = budgets.batches(settings, _CHARACTERS_PER_TOKEN * tokens)
            tokenizer = load_with(kept.source, self._access()).on_library
            (drawn,) = pool.stream(budget, draw, kept, row, tokenizer, *more, tick=tick)
            return str(drawn)
        except Cancelled:
            raise
        except TokvizError as error:
            return _notice(message_for(error, settings))


def _view(kept: Kept, asked: dict[str, Any]) -> View:
    order, start, opened = asked.get("order", ORDERS[0]), asked.get("start", 0), asked.get("opened")
    flag = next((each for each in kept.flags if list(each) == asked.get("flag")), None)
    is_known = order in ORDERS and (flag or not asked.get("flag"))
    if not (is_known and all(type(each) is int and 0 <= each < 2**53 for each in (start, opened or 0))):
        raise InputError("The dataset has no such page. This is its first.")
    return View(order, flag, start, opened if type(opened) is int else None)


def _page_for(kept: Kept, asked: dict[str, Any]) -> tuple[Page, str]:
    """The page, and a notice if it is not quite the row that was asked for."""
    if "row" not in asked:
        return page_of(kept, _view(kept, asked)), ""
    file, row = str(asked.get("file", 0)), str(asked["row"]).replace(",", "").strip()
    if not all(each.isdecimal() and len(each) < 16 for each in (file, row)) or int(file) >= len(kept.files):
        raise InputError("That is not the number of a row. Write it as in 1200.")
    page = page_with(kept, int(file), int(row))
    found = next(entry.row for place, entry in page.entries.items() if place == page.view.opened)
    missing = f"There is no row {int(row):,}, so row {found:,} is open."
    return page, "" if found == int(row) else f"{missing} In a text file, a row has its line's number."


def _notice(message: str) -> str:
    return f'<p class="tv-notice tv-bad" role="alert">{text_html(message)}</p>'
