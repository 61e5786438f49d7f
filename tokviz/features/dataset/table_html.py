"""A page of a dataset's rows. Each control holds the view that it asks for, which `dataset.js` sends back."""

import json
from dataclasses import asdict, replace
from html import escape

from tokviz.core.findings import KINDS, WARNING
from tokviz.features.dataset.browsing.kept import Kept
from tokviz.features.dataset.browsing.page import PAGE, Page, View
from tokviz.features.dataset.browsing.table import Entry
from tokviz.features.dataset.html import text_html, view_json
from tokviz.features.dataset.summary import ESTIMATED
from tokviz.runtime.wording import pluralize

_ORDERS = {"file": "As in the file", "longest": "Longest first", "shortest": "Shortest first"}


def table_html(kept: Kept, page: Page, opened: str = "", notice: str = "", saved: str = "") -> str:
    """`opened` is the HTML of the row that is open, and `saved` the link to the rows with no warning."""
    changed = [file.name for file in kept.files if file.changed]
    more = f" and {pluralize(len(changed) - 1, 'other file')}" if changed[1:] else ""
    notices = [
        f"{name}{more} changed or went away after measuring began. These are the old rows: measure again."
        for name in changed[:1]
    ]
    said = "".join(
        f'<p class="tv-notice tv-warn" role="status">{text_html(each)}</p>'
        for each in [*notices, notice]
        if each
    )
    rows = "".join(_row(kept, page.view, place, entry, opened) for place, entry in page.entries.items())
    return (
        f'<section class="tv-card dataset-rows"><div class="dataset-line"><h3>Rows</h3>'
        f"{_choices(kept, page.view)}{_go_to(kept, page)}{pager_html(page.view, page.total)}</div>{said}"
        '<table class="tv-table"><thead><tr><th scope="col">Row</th>'
        '<th scope="col" class="tv-number">Tokens</th><th scope="col" class="tv-number">Trained</th>'
        '<th scope="col" class="dataset-preview">Begins with</th><th scope="col">Findings</th></tr></thead>'
        f"<tbody>{rows}</tbody></table>{_keep(kept, page.view, saved)}</section>"
    )


def _keep(kept: Kept, view: View, saved: str) -> str:
    """The file is made only when it is asked for, since it may be as large as the dataset."""
    words = f"Save the {pluralize(kept.sound_rows, 'row')} with no warning (JSONL)"
    asked = escape(json.dumps(asdict(view) | {"keep": True}))
    control = (
        f'<a id="dataset-keep" class="tv-link" href="{escape(saved)}" download>{words}</a>'
        if saved
        else f'<button id="dataset-keep" class="tv-link" data-view="{asked}">{words}</button>'
    )
    return f'<p class="dataset-keep">{control}</p>' * bool(kept.sound_rows)


def _choices(kept: Kept, view: View) -> str:
    def select(name: str, label: str, views: list[tuple[str, View]]) -> str:
        chosen = View(view.order, view.flag)
        options = "".join(
            f'<option value="{view_json(each)}"{" selected" * (each == chosen)}>{words}</option>'
            for words, each in views
        )
        return f'<select id="dataset-{name}" aria-label="{label}" data-views>{options}</select>'

    flags = [(f"{KINDS[flag[0]].title} ({flag[1]})", View(view.order, flag)) for flag in kept.flags]
    orders = [(words, View(order, view.flag)) for order, words in _ORDERS.items()]
    return select("filter", "Which rows", [("All rows", View(view.order)), *flags]) + select(
        "order", "Order", orders
    )


def _go_to(kept: Kept, page: Page) -> str:
    shown = next((entry.file for place, entry in page.entries.items() if place == page.view.opened), 0)
    files = "".join(
        f'<option value="{index}"{" selected" * (index == shown)}>{text_html(file.name)}</option>'
        for index, file in enumerate(kept.files)
    )
    return (
        f'<form><select name="file" aria-label="File to go to"{" hidden" * (len(kept.files) == 1)}>{files}'
        '</select><input id="dataset-go-to" name="row" inputmode="numeric" placeholder="Row" required '
        'aria-label="Go to row" autocomplete="off"><button id="dataset-go">Go</button></form>'
    )


def pager_html(now: View, total: int) -> str:
    start, last = now.start, max(total - 1, 0) // PAGE * PAGE

    def step(name: str, sign: str, to: int) -> str:
        # `disabled` would take the focus away from one who pages to the end with the keyboard.
        view = view_json(replace(now, start=to, opened=None))
        does = 'aria-disabled="true"' if to == start else f'data-view="{view}"'
        return f'<button id="dataset-{name.lower()}" aria-label="{name} page" {does}>{sign}</button>'

    shown = f"{min(start + 1, total):,}–{min(start + PAGE, total):,} of {total:,}"
    return (
        f'<span class="dataset-pager dataset-end">{step("First", "«", 0)}'
        f'{step("Previous", "‹", max(start - PAGE, 0))}<span role="status">{shown}</span>'
        f"{step('Next', '›', min(start + PAGE, last))}{step('Last', '»', last)}</span>"
    )


def _row(kept: Kept, view: View, place: int, entry: Entry, opened: str) -> str:
    is_open, limit = place == view.opened, kept.options.limit
    file = f"<small>{text_html(kept.files[entry.file].name)}</small>" * (len(kept.files) > 1)
    toggled = view_json(replace(view, opened=None if is_open else place))
    cut = '<span role="img" aria-label="cut">✂</span> ' * bool(limit and entry.tokens > limit)
    flags = [flag for flag, bit in kept.flags.items() if entry.flags & bit]
    about = '<span role="img" aria-label="about" title="An estimate">≈</span> '
    about *= any(kind == ESTIMATED for kind, _ in flags)
    tokens = "–" if entry.broken else cut + about + (entry.lengths or f"{entry.tokens:,}")
    trained = "–" if entry.trained is None else f"{entry.trained:,}"
    warnings = [kind for kind, severity in flags if severity == WARNING]
    notes = [KINDS[kind].title for kind, severity in flags if severity != WARNING]
    badges = "".join(f'<span class="tv-badge tv-warn">{KINDS[kind].title}</span> ' for kind in warnings)
    if notes:
        noted = pluralize(len(notes), "note")
        badges += f'<span class="tv-muted" title="{escape(". ".join(notes))}">{noted}</span>'
    return (
        f'<tr class="dataset-entry"><th scope="row"><button id="dataset-row-{place}" data-view="{toggled}" '
        f'aria-expanded="{str(is_open).lower()}">{entry.row:,}</button>{file}</th>'
        f'<td class="tv-number">{tokens}</td><td class="tv-number">{trained}</td>'
        f'<td class="dataset-preview"><bdi>{text_html(entry.preview)}</bdi></td><td>{badges}</td></tr>'
    ) + f'<tr class="dataset-opened"><td colspan="5">{opened}</td></tr>' * is_open
