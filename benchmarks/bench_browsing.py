"""Browsing a measured dataset against measuring it."""

import json
import tempfile
from pathlib import Path

from benchmarks.figures import Figure, seconds
from benchmarks.prose import english
from tokviz.features.dataset.browsing.kept import kept_in, measure_into
from tokviz.features.dataset.rows import Options
from tokviz.loading.access import Access
from tokviz.loading.load import load_with
from tokviz.runtime.settings import MB
from tokviz.runtime.wording import silent
from tokviz.web.jobs.browsing import Browsing

SOURCE = "o200k_base"


def figures(scale):
    rows, access = int(1_000_000 * scale), Access.local()
    with tempfile.TemporaryDirectory() as scratch:
        path, folder = Path(scratch, "rows.jsonl"), Path(scratch, "kept")
        folder.mkdir()
        _write(path, rows)
        arguments = (
            SOURCE,
            load_with(SOURCE, access).on_library,
            Options(limit=64),
            lambda measured: None,
        )
        measuring = seconds(
            lambda: measure_into(folder, {path: path.name}, *arguments, access.settings, silent)
        )
        browsing = Browsing(lambda: access)
        key = browsing.add(folder)
        places, _ = kept_in(folder).table.page("longest", 0, rows // 2, 1)
        asked = {"order": "longest", "start": rows // 2, "opened": places[0]}
        opening = seconds(lambda: browsing.html(key, asked, lambda: None))
        work = f"The middle page by length of {rows:,} rows, with one drawn"
        yield Figure(work, "measuring them", opening, measuring, 0.05)
        kept = sum(each.stat().st_size for each in folder.iterdir())
        yield Figure(
            "What is kept to browse them", "their JSONL", kept / MB, path.stat().st_size / MB, 0.25, "MB"
        )


def _write(path, rows):
    """Rows of 20 to 520 characters."""
    text = english(10 * MB, 0)
    with path.open("w", encoding="utf-8") as file:
        for row in range(rows):
            start = row * 7_919 % (len(text) - 520)
            file.write(json.dumps({"text": text[start : start + 20 + row * 31 % 500]}) + "\n")
