"""What a whole dataset turns into: lengths, trained tokens and findings."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tokviz.analysis.conversation import check_limit, checked_variables
from tokviz.analysis.dataset_batch import Batch, Options
from tokviz.analysis.dataset_files import DataFile, Record
from tokviz.analysis.dataset_pool import measure_all
from tokviz.analysis.dataset_shapes import field_for, known_columns
from tokviz.analysis.dataset_summary import Dataset, RowFigures
from tokviz.core.errors import InputError
from tokviz.core.progress import Report, silent
from tokviz.core.text_files import DEFAULT_ENCODING, files_in
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_with

_BATCH_CHARACTERS = 500_000
_BATCH_ROWS = 4_000
_ROWS_TO_TELL_SHAPE = 100


def dataset(
    files: str | Path | Iterable[str | Path],
    tokenizer: Source,
    *,
    field: str | None = None,
    limit: int | None = None,
    template: str | None = None,
    variables: Mapping[str, Any] | None = None,
    add_special: bool = True,
    encoding: str = DEFAULT_ENCODING,
    take_rows: Callable[[Sequence[RowFigures]], None] | None = None,
    access: Access | None = None,
    report: Report = silent,
) -> Dataset:
    """`field` is a column, or a prompt's and a reply's joined by `+`; without it the columns tell.

    `add_special` is for text rows; a template adds its own. `take_rows` is handed every row's figures,
    in order, a batch at a time.
    """
    check_limit(limit)
    paths = files_in([files] if isinstance(files, str | Path) else files)
    data = [DataFile(path, encoding, known_columns(field)) for path in paths]
    options = Options(limit, template, checked_variables(dict(variables or {})), add_special, bool(take_rows))
    batches = chain.from_iterable(_batches(file, field) for file in data)
    size = sum(path.stat().st_size for path in paths)
    summary = Dataset(limit)
    report("Reading rows", 0, size)
    settings = (access or Access.local()).settings
    with closing(measure_all(load_with(tokenizer, access), batches, options, settings)) as results:
        for part, rows in results:
            summary += part
            if take_rows:
                take_rows(rows)
            report(f"Measured {summary.rows:,} rows", sum(file.bytes_read for file in data), size)
    if not summary.rows and not summary.bad_rows:
        raise InputError(
            f"There are no rows in {', '.join(map(str, paths[:5])) or 'no files'}. Name a file with some."
        )
    return summary


def _batches(file: DataFile, field: str | None) -> Iterator[Batch]:
    records = file.records()
    first = list(islice(records, _ROWS_TO_TELL_SHAPE))
    field = None if file.plain else field_for(file.path, first, field)
    rows: list[Record] = []
    size = 0
    for record in chain(first, records):
        rows.append(record)
        size += record.size
        if size >= _BATCH_CHARACTERS or len(rows) >= _BATCH_ROWS:
            yield Batch(str(file.path), field, rows, size)
            rows, size = [], 0
    if rows:
        yield Batch(str(file.path), field, rows, size)
