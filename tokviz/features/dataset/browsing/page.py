"""One page of a kept dataset's rows, and one of its rows as it was measured."""

from dataclasses import dataclass

from tokviz.core.tokenizer import Tokenizer
from tokviz.features.dataset.batches import Batch
from tokviz.features.dataset.browsing.kept import Kept
from tokviz.features.dataset.browsing.shelf import Changed, row_at
from tokviz.features.dataset.browsing.table import Entry, Flag
from tokviz.features.dataset.row import MeasuredRow
from tokviz.features.dataset.rows import measured_rows
from tokviz.runtime.errors import InputError

PAGE = 20


@dataclass(frozen=True)
class View:
    order: str = "file"  # One of the table's ORDERS.
    flag: Flag | None = None  # Only rows that have it are listed.
    start: int = 0
    opened: int | None = None  # A place in the table.


@dataclass(frozen=True)
class Page:
    view: View
    entries: dict[int, Entry]  # By their places.
    total: int


def page_of(kept: Kept, view: View) -> Page:
    flag = kept.flags[view.flag] if view.flag else 0
    places, total = kept.table.page(view.order, flag, view.start, PAGE)
    return Page(view, kept.table.entries(places), total)


def page_with(kept: Kept, file: int, row: int) -> Page:
    """All rows in the order of their files, with that one open, or else the nearest before it."""
    place = kept.table.place_of(file, row)
    if place is None:
        raise InputError(f"{kept.files[file].name} has no rows. Choose another file.")
    return page_of(kept, View(start=place - place % PAGE, opened=place))


def batch_of(kept: Kept, entry: Entry) -> Batch:
    """The row alone, as it was read."""
    try:
        return row_at(kept.shelf, entry.block, entry.within)
    except Changed:
        raise InputError(
            f"{kept.files[entry.file].name} no longer has this row as it was measured. Measure it again."
        ) from None


def measured_again(kept: Kept, entry: Entry, tokenizer: Tokenizer, template_seconds: float) -> MeasuredRow:
    """Only for a worker. It is the row that was measured, or an error."""
    (row,) = measured_rows(tokenizer, batch_of(kept, entry), kept.options, template_seconds)
    if (row.figures.length, row.checksum) != (entry.tokens, entry.checksum):
        raise InputError(
            "This row no longer gives the tokens that were measured: the tokenizer has changed, or its "
            "template writes something that does, such as the date. Measure again."
        )
    return row
