"""Results as JSON and CSV."""

import csv
import dataclasses
import io
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

# json escapes only the controls below U+0020; a terminal also obeys these.
_RAW_CONTROLS = re.compile("[\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


def json_text(value: Any) -> str:
    """Return `value` as JSON that is safe to print. It may hold dataclasses, arrays and paths."""
    text = json.dumps(value, ensure_ascii=False, default=_plain)
    return _RAW_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Return a table as CSV, with a BOM, without which Excel misreads UTF-8."""
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(csv_cell, header))
    writer.writerows(map(csv_cell, row) for row in rows)
    return "\ufeff" + out.getvalue()


def csv_cell(value: Any) -> Any:
    """Return a cell's value, with an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        shown = (each for each in dataclasses.fields(value) if each.metadata.get("json", True))
        return {each.name: getattr(value, each.name) for each in shown}
    if isinstance(value, Path):
        return str(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"{type(value).__name__} has no JSON form")
