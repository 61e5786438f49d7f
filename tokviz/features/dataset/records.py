"""A dataset for other programs: its summary as JSON, and every row's figures as CSV or JSONL."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tokviz.features.dataset.summary import BAD_ROW, PERCENTILES, Dataset, Example, RowFigures
from tokviz.report.export import csv_cell, csv_text, json_text
from tokviz.runtime.text_files import files_in
from tokviz.runtime.writing import output_file


def dataset_json(summary: Dataset) -> dict[str, Any]:
    """Return what `dataset --json` prints."""

    def located(example: Example) -> dict[str, Any]:
        return {"file": example.file, "row": example.row, "tokens": example.tokens}

    names = (
        *("rows", "bad_rows", "shapes", "tokens", "trained", "trained_share"),
        *("limit", "over_limit", "tokens_cut", "trained_cut", "unknown", "losses"),
        *("sound_rows", "unread_columns", "estimated", "estimated_rows", "engine"),
        *("stated_length", "over_stated_length"),
    )
    return {name: getattr(summary, name) for name in names} | {
        "rules": sorted(rule.words for rule in summary.rules),
        "percentiles": {percent: summary.limit_for(percent) for percent in PERCENTILES},
        "limit_to_keep": {percent: summary.limit_for(percent) for percent in (95, 99)},
        "histogram": [bar._asdict() for bar in summary.histogram],
        "longest": list(map(located, summary.longest)),
        "findings": [
            {
                "kind": tally.kind,
                "severity": tally.severity,
                "message": tally.message,
                "about": tally.about,
                "count": tally.count,
                "rows": [example.row for example in tally.examples],
                "examples": [located(example) | {"message": example.message} for example in tally.examples],
            }
            for tally in summary.findings
        ],
    }


@contextmanager
def rows_writer(
    out: Path, files: Sequence[Path], limit: int | None, names: Mapping[Path, str] | None = None
) -> Iterator[Callable[[Sequence[RowFigures]], None]]:
    """Yield a `take_rows` for `dataset` that writes to `out`: JSONL for a `.jsonl` name, or else CSV.

    `names` has what to call the files, if not by their paths.
    """
    name_of = {str(path): name for path, name in (names or {}).items()}
    as_json = out.suffix.lower() in (".jsonl", ".ndjson")
    inputs = files_in(path for path in files if path != Path("-"))
    lacks_header = not as_json
    with output_file(out, inputs) as file:

        def write(rows: Sequence[RowFigures]) -> None:
            nonlocal lacks_header
            text = io.StringIO()
            lines = [_cells(row, name_of.get(row.file, row.file), limit) for row in rows]
            if lacks_header and lines:  # Only now, so that a run that cannot start sends nothing down a pipe.
                text.write(csv_text(list(lines[0]), []))
                lacks_header = False
            if as_json:
                text.writelines(json_text(line) + "\n" for line in lines)
            else:
                csv.writer(text).writerows(map(csv_cell, line.values()) for line in lines)
            file.write(text.getvalue().encode(errors="backslashreplace"))
            file.flush()

        yield write


def _cells(row: RowFigures, name: str, limit: int | None) -> dict[str, Any]:
    return {
        "file": name,
        "row": row.row,
        "shape": row.shape,
        "tokens": row.tokens,
        "trained": row.trained,
        "tokens_cut": row.cut_by(limit),
        "unknown": row.unknown,
        "losses": sum(row.losses.values()),
        "findings": " ".join(dict.fromkeys(finding.kind for finding in row.own_findings)),
        "error": next((finding.message for finding in row.findings if finding.kind == BAD_ROW), ""),
        "length": row.length,
    }
