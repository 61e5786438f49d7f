"""The figures of every row of a dataset, written to a file as they come."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from tokviz.features.dataset.summary import BAD_ROW, RowFigures
from tokviz.report.export import csv_cell, csv_text, json_text
from tokviz.runtime.text_files import files_in
from tokviz.runtime.writing import check_output, output_file

_COLUMNS = (
    "file",
    "row",
    "shape",
    "tokens",
    "trained",
    "tokens_cut",
    "unknown",
    "losses",
    "findings",
    "error",
    "length",
)


@contextmanager
def rows_writer(
    out: Path, files: Sequence[Path], limit: int | None, names: Mapping[Path, str] | None = None
) -> Iterator[Callable[[Sequence[RowFigures]], None]]:
    """A `take_rows` for `dataset`. It writes JSONL if `out` ends in `.jsonl`, and otherwise CSV.

    `names` has what to call the files, if not by their paths.
    """
    name_of = {str(path): name for path, name in (names or {}).items()}
    as_json = out.suffix.lower() in (".jsonl", ".ndjson")
    with ExitStack() as stack:
        inputs = files_in(path for path in files if path != Path("-"))
        check_output(out, inputs)
        file: IO[bytes] | None = None

        def write(rows: Sequence[RowFigures]) -> None:
            nonlocal file
            text = io.StringIO()
            if file is None:  # Not sooner, so that a run that cannot start sends nothing down a pipe.
                file = stack.enter_context(output_file(out, inputs))
                text.write("" if as_json else csv_text(_COLUMNS, []))
            cells = (_cells(row, name_of.get(row.file, row.file), limit) for row in rows)
            if as_json:
                text.writelines(json_text(dict(zip(_COLUMNS, each, strict=True))) + "\n" for each in cells)
            else:
                csv.writer(text).writerows(map(csv_cell, each) for each in cells)
            file.write(text.getvalue().encode(errors="backslashreplace"))
            file.flush()

        yield write


def _cells(row: RowFigures, name: str, limit: int | None) -> tuple[Any, ...]:
    return (
        name,
        row.row,
        row.shape,
        row.tokens,
        row.trained,
        row.cut_by(limit),
        row.unknown,
        sum(row.losses.values()),
        " ".join(dict.fromkeys(finding.kind for finding in row.own_findings)),
        next((finding.message for finding in row.findings if finding.kind == BAD_ROW), ""),
        row.length,
    )
