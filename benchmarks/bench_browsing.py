"""Browsing a measured dataset against measuring it."""

import json
import tempfile
from pathlib import Path

from benchmarks.figures import Figure, seconds
from benchmarks.prose import english
from tokviz.features.dataset.browsing.store import RowStore
from tokviz.features.dataset.rows import Options
from tokviz.loading.access import Access
from tokviz.loading.load import load_with
from tokviz.runtime import store
from tokviz.runtime.settings import MB
from tokviz.runtime.wording import silent
from tokviz.web.jobs.browsing import Browsing

SOURCE = "o200k_base"


def figures(scale):
    rows, access = int(1_000_000 * scale), Access.local()
    browsing, stored = Browsing(lambda: access), []
    with tempfile.TemporaryDirectory() as scratch, store.temporary_entries():
        path = Path(scratch, "rows.jsonl")
        _write(path, rows)
        load_with(SOURCE, access)
        measuring = seconds(
            lambda: stored.append(browsing.measure({path: path.name}, SOURCE, Options(limit=64), silent))
        )
        key = stored[0].key
        folder = browsing.folder(key)
        (middle,), _ = RowStore.open(folder).page("longest", None, rows // 2, 1)
        asked = {"order": "longest", "start": rows // 2, "opened": middle}
        opening = seconds(lambda: browsing.html(key, asked, lambda: None))
        work = f"The middle page by length of {rows:,} rows, with one drawn"
        yield Figure(work, "measuring them", opening, measuring, 0.05)
        size = sum(each.stat().st_size for each in folder.iterdir())
        yield Figure(
            "What is stored to browse them", "their JSONL", size / MB, path.stat().st_size / MB, 0.75, "MB"
        )


def _write(path, rows):
    """Rows of 20 to 520 characters."""
    text = english(10 * MB, 0)
    with path.open("w", encoding="utf-8") as file:
        for row in range(rows):
            start = row * 7_919 % (len(text) - 520)
            file.write(json.dumps({"text": text[start : start + 20 + row * 31 % 500]}) + "\n")
