"""One page of the stored rows or files, as a table.

Each control holds the view that it asks for as JSON, which `dataset.js` sends back.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from tokviz.core.findings import KINDS, WARNING
from tokviz.features.count.report import share_text
from tokviz.features.dataset.browsing.store import Entry, Flag, RowStore
from tokviz.features.dataset.summary import ESTIMATED
from tokviz.report.blocks import (
    Block,
    Button,
    Column,
    Inline,
    Link,
    Notice,
    Paragraph,
    Picture,
    Section,
    Span,
    Table,
    TableRow,
    joined,
)
from tokviz.report.html import tag
from tokviz.runtime.wording import pluralize

PAGE_SIZE = 20
_ORDERS = {"file": "As in the file", "longest": "Longest first", "shortest": "Shortest first"}
_TOKENS = Column("Tokens", number=True)
_FILE_COLUMNS = [Column("File", header=True), _TOKENS, Column("Share", number=True)]


@dataclass(frozen=True)
class View:
    order: str = "file"
    flag: Flag | None = None  # Only rows that have it are listed.
    start: int = 0
    opened: int | None = None  # A row's index.

    def as_json(self, **changes: Any) -> str:
        return json.dumps(asdict(self) | changes)


@dataclass(frozen=True)
class Page:
    view: View
    entries: dict[int, Entry]  # By their indexes.
    total: int  # How many rows all pages of this view have.
    notice: str = ""  # Why it is not quite what was asked for.


def page_for(store: RowStore, asked: Mapping[str, Any]) -> Page:
    """Return the page that a control asked for: with a `View` as JSON, or a `file` and a `row` to go to."""
    view, notice = _view_of_row(store, asked) if "row" in asked else _checked_view(store, asked)
    return Page(view, *store.page(view.order, view.flag, view.start, PAGE_SIZE), notice)


def _checked_view(store: RowStore, asked: Mapping[str, Any]) -> tuple[View, str]:
    order, start, opened = asked.get("order", "file"), asked.get("start", 0), asked.get("opened")
    flag = next((each for each in store.flags if list(each) == asked.get("flag")), None)
    is_known = order in list(_ORDERS) and (flag or not asked.get("flag"))
    if not (is_known and all(type(each) is int and 0 <= each < 2**53 for each in (start, opened or 0))):
        return View(), "The dataset has no such page. This is its first."
    return View(order, flag, start, opened if type(opened) is int else None), ""


def _view_of_row(store: RowStore, asked: Mapping[str, Any]) -> tuple[View, str]:
    """Return the view of all rows in which that one is open, or else the nearest before it."""
    file, row = str(asked.get("file", 0)), str(asked["row"]).replace(",", "").strip()
    if not all(each.isdecimal() and len(each) < 16 for each in (file, row)) or int(file) >= len(store.files):
        return View(), "That is not the number of a row. Write it as in 1200."
    nearest = store.nearest(int(file), int(row))
    if nearest is None:
        return View(), f"{store.files[int(file)].name} has no rows. Choose another file."
    index, found = nearest
    view = View(start=index - index % PAGE_SIZE, opened=index)
    if found == int(row):
        return view, ""
    missing = f"There is no row {int(row):,}, so row {found:,} is open."
    return view, f"{missing} In a text file, a row has its line's number."


def table_blocks(store: RowStore, page: Page, opened: Block, saved: str) -> Block:
    """Return the table. `opened` draws the open row, and `saved` links to the sound rows once written."""
    rows = [
        TableRow(
            _cells(store, page.view, index, entry),
            opened=opened if index == page.view.opened else None,
            css="dataset-entry",
        )
        for index, entry in page.entries.items()
    ]
    table = Table(_FILE_COLUMNS if store.whole_files else _row_columns(store), rows, scroll=False)
    if store.whole_files:
        files = Section(
            "Files, the largest first", table, aside=_pager(page), css="dataset-rows dataset-files"
        )
        return files if page.total else None
    notices = [Notice(each, "warn", attributes={"role": "status"}) for each in (_changes(store), page.notice)]
    controls = [
        Picture(lambda: _selects(store, page.view)),
        Picture(lambda: _go_to(store, page)),
        _pager(page),
    ]
    return Section(
        "Rows", [notices, table, _save(store, page.view, saved)], aside=controls, css="dataset-rows"
    )


def _row_columns(store: RowStore) -> list[Column]:
    trained = [Column(store.trained_label.capitalize(), number=True)] if store.trained_label else []
    preview = Column("Begins with", css="dataset-preview")
    return [Column("Row", header=True), _TOKENS, *trained, preview, Column("Findings")]


def _cells(store: RowStore, view: View, index: int, entry: Entry) -> list[Inline]:
    def opener(label: Inline) -> Button:
        is_open = index == view.opened
        toggled = view.as_json(opened=None if is_open else index)
        attributes = {
            "id": f"dataset-row-{index}",
            "data-view": toggled,
            "aria-expanded": json.dumps(is_open),
        }
        return Button(label, attributes, css="")

    if store.whole_files:
        name = Span(entry.preview, mono=True, css="tv-path")
        return [opener(name), f"{entry.tokens:,}", share_text(entry.tokens, store.tokens)]
    flags = [flag for flag, bit in store.flags.items() if entry.flags & bit]
    file = Span(store.files[entry.file].name, css="dataset-file") if len(store.files) > 1 else None
    trained = "–" if entry.trained is None else f"{entry.trained:,}"
    return [
        [opener(f"{entry.row:,}"), file],
        _length(entry, flags, store.options.limit),
        *([trained] if store.trained_label else []),
        Span(entry.preview, isolate=True),
        _badges(flags),
    ]


def _length(entry: Entry, flags: list[Flag], limit: int | None) -> Inline:
    if entry.broken:
        return "–"
    marks = []
    if limit and entry.tokens > limit:
        marks.append(Span("✂", attributes={"role": "img", "aria-label": "cut"}))
    if any(kind == ESTIMATED for kind, _ in flags):
        marks.append(Span("≈", title="An estimate", attributes={"role": "img", "aria-label": "about"}))
    return joined([*marks, entry.lengths or f"{entry.tokens:,}"], " ")


def _badges(flags: list[Flag]) -> Inline:
    """Return a badge for each warning, and the number of notes."""
    badges = [Span(KINDS[kind].title, "warn", badge=True) for kind, severity in flags if severity == WARNING]
    if notes := [KINDS[kind].title for kind, severity in flags if severity != WARNING]:
        badges.append(Span(pluralize(len(notes), "note"), "muted", title=". ".join(notes)))
    return joined(badges, " ")


def _changes(store: RowStore) -> str:
    """Return a sentence on the files that changed since they were read, if any did."""
    changed = [file.name for file in store.files if file.changed]
    if not changed:
        return ""
    more = f" and {pluralize(len(changed) - 1, 'other file')}" if len(changed) > 1 else ""
    remedy = "These are the old rows: measure again."
    return f"{changed[0]}{more} changed or went away after measuring began. {remedy}"


def _selects(store: RowStore, view: View) -> str:
    """Return the lists that filter and order the rows."""

    def select(name: str, label: str, views: list[tuple[str, View]]) -> str:
        chosen = View(view.order, view.flag)
        options = (
            tag("option", words, value=each.as_json(), selected=each == chosen) for words, each in views
        )
        return tag("select", *options, id=f"dataset-{name}", aria_label=label, data_views=True)

    filters = [("All rows", View(view.order))]
    filters += [(f"{KINDS[flag[0]].title} ({flag[1]})", View(view.order, flag)) for flag in store.flags]
    orders = [(words, View(order, view.flag)) for order, words in _ORDERS.items()]
    return select("filter", "Which rows", filters) + select("order", "Order", orders)


def _go_to(store: RowStore, page: Page) -> str:
    """Return the form that goes to a row by its file and number."""
    current = next((entry.file for index, entry in page.entries.items() if index == page.view.opened), 0)
    files = (
        tag("option", file.name, value=index, selected=index == current)
        for index, file in enumerate(store.files)
    )
    box: dict[str, Any] = {
        "inputmode": "numeric",
        "placeholder": "Row",
        "required": True,
        "autocomplete": "off",
    }
    return tag(
        "form",
        tag("select", *files, name="file", aria_label="File to go to", hidden=len(store.files) == 1),
        tag("input", id="dataset-go-to", name="row", aria_label="Go to row", **box),
        tag("button", "Go", id="dataset-go"),
    )


def _pager(page: Page) -> Inline:
    start, total = page.view.start, page.total
    last = max(total - 1, 0) // PAGE_SIZE * PAGE_SIZE

    def step(name: str, sign: str, to: int) -> Button:
        view = replace(page.view, start=to, opened=None)
        # `disabled` would take the focus away from one who pages to the end with the keyboard.
        action = {"aria-disabled": "true"} if to == start else {"data-view": view.as_json()}
        return Button(sign, {"id": f"dataset-{name.lower()}", "aria-label": f"{name} page"} | action, css="")

    shown = f"{min(start + 1, total):,}–{min(start + PAGE_SIZE, total):,} of {total:,}"
    parts: list[Inline] = [
        step("First", "«", 0),
        step("Previous", "‹", max(start - PAGE_SIZE, 0)),
        Span(shown, attributes={"role": "status"}),
        step("Next", "›", min(start + PAGE_SIZE, last)),
        step("Last", "»", last),
    ]
    return Span(parts, css="dataset-pager tv-end")


def _save(store: RowStore, view: View, saved: str) -> Block:
    """Return the link to the sound rows, or the button that has them written: they may be a large file."""
    if not store.sound_rows:
        return None
    words = f"Save the {pluralize(store.sound_rows, 'row')} with no warning (JSONL)"
    if saved:
        return Paragraph(Link(words, saved, attributes={"id": "dataset-keep", "download": True}))
    return Paragraph(Button(words, {"id": "dataset-keep", "data-view": view.as_json(keep=True)}))
