"""Measure a whole dataset: its lengths, trained tokens and findings."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from tokviz.core.engine import bytes_to_repay
from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.in_memory import InMemoryRows, jsonl_of
from tokviz.corpus.inputs import corpus_files, inputs_of
from tokviz.features.chat.conversation import check_limit
from tokviz.features.dataset.batches import BATCH_CHARACTERS, Batch, Part, batches_in, parts_in
from tokviz.features.dataset.measure import Extract, Measured, Measurer, measure_in_pool, measure_on_executor
from tokviz.features.dataset.row import MeasuredRow
from tokviz.features.dataset.rows import Options
from tokviz.features.dataset.rules import limit_of
from tokviz.features.dataset.summary import Dataset, RowFigures
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_with
from tokviz.loading.objects import classes_of
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.runtime.text_files import COMPRESSED_SUFFIXES, DEFAULT_ENCODING, is_pipe
from tokviz.runtime.wording import Report, option, silent
from tokviz.runtime.workers import budgets, pool
from tokviz.runtime.workers.executors import cluster_at, processes_of
from tokviz.runtime.writing import output_file

Work = TypeVar("Work", bound=Batch | Part)
_NOT_JSONL = (".csv", ".tsv", ".parquet", ".arrow", ".feather", *COMPRESSED_SUFFIXES)
_USUAL_COMPRESSION = 3


def dataset(
    files: str | Path | Iterable[Any] | Any,
    tokenizer: Source | None = None,
    *,
    field: str | None = None,
    limit: int | None = None,
    template: str | None = None,
    variables: Mapping[str, Any] | None = None,
    add_special: bool = True,
    encoding: str = DEFAULT_ENCODING,
    plain: bool = False,
    keep: str | Path | None = None,
    take_rows: Callable[[Sequence[RowFigures]], None] | None = None,
    executor: Executor | None = None,
    dask: str | None = None,
    access: Access | None = None,
    report: Report = silent,
) -> Dataset:
    """Return the lengths, trained tokens and findings of a dataset.

    `files` are paths, or any iterable of rows, a DataFrame, an Arrow table or a `datasets` dataset.
    A transformers `Trainer` in their place is measured by its own batches, and needs no `tokenizer`.
    `template` may be `none`, to join strings as they are, or `default`, to apply the tokenizer's to them.
    `field` is a column, or a prompt's and a reply's joined by `+`; without it the columns tell.
    With `plain`, every file is plain text, and each line a row.
    `add_special` is for text rows; a template adds its own. `keep` is a JSONL file to write the rows with no
    warning to. `take_rows` is handed every row's figures, in order, a batch at a time.
    The work is done on an `executor`, or on the Dask cluster at the address `dask`, if one is given.
    """
    access = access or Access.local()
    if "transformers.Trainer" in classes_of(files):
        from tokviz.features.dataset.trainer import measure_trainer

        for_files = (field, template, variables, plain, keep, executor, dask, not add_special)
        if any(for_files):
            raise InputError("A trainer is measured as it is. Give it no option but limit and take_rows.")
        check_limit(limit)
        return measure_trainer(files, tokenizer, limit, access, take_rows, report)
    if tokenizer is None:
        raise InputError(
            "There is no tokenizer. Give one as the second argument; only a trainer has its own."
        )
    inputs = inputs_of(files)
    paths = corpus_files(inputs.paths)
    options = Options(
        field=field,
        encoding=encoding,
        plain=plain,
        limit=limit,
        template=template,
        variables=dict(variables or {}),
        add_special=add_special,
    )
    _check_executor(executor, dask)
    if keep and (out := Path(keep)).suffix.lower() in _NOT_JSONL:
        raise InputError(f"The rows are kept as JSONL, which {out.name} is no name for. End it in .jsonl.")
    with ExitStack() as stack:
        if dask is not None:
            executor = stack.enter_context(cluster_at(dask))
        keep_file = stack.enter_context(output_file(out, paths)) if keep else None

        def take(measured: Measured) -> None:
            if keep_file:
                keep_file.write(measured.extracted)
            if take_rows:
                take_rows(measured.rows)

        return measure_dataset(
            inputs.in_memory or paths,
            tokenizer,
            options,
            access,
            take=take if keep or take_rows else None,
            extract=_clean_rows if keep else None,
            executor=executor,
            report=report,
        )


def measure_dataset(
    inputs: Sequence[Path | InMemoryRows],
    source: Source,
    options: Options,
    access: Access,
    *,
    take: Callable[[Measured], None] | None = None,
    extract: Extract | None = None,
    as_job: bool = False,
    executor: Executor | None = None,
    report: Report = silent,
) -> Dataset:
    """Measure files or in-memory rows in workers, and return the sum of the batches' summaries.

    `take` is called with each measured batch, in order, which has what `extract` made of it in the worker.
    `as_job` is for a server: the work takes a job's turn, and the files are read in a worker too.
    Raising from `report` stops all workers.
    """
    settings, size = access.settings, sum(map(_estimated_size, inputs))
    budget = budgets.batches(settings)
    if executor is None and not as_job:
        pool.warm_up(budget, Measurer, size // BATCH_CHARACTERS)
    tokenizer = load_with(source, access)
    # This also reads the profile, from files that an executor's workers may not have.
    options = replace(options, limit=limit_of(tokenizer, options.limit))
    paths = [each for each in inputs if isinstance(each, Path)]
    total_bytes = (
        None if not paths or any(map(is_pipe, paths)) else sum(each.stat().st_size for each in paths)
    )
    summary, bytes_read = Dataset(options.limit), 0

    def tick() -> None:
        report(
            f"Rows measured: {summary.rows:,}" if summary.rows else "Reading rows", bytes_read, total_bytes
        )

    tick()
    with ExitStack() as stack:
        measurer = partial(Measurer, options=options, with_rows=take is not None, extract=extract)
        if executor is None:
            if as_job:
                stack.enter_context(pool.turn(job := budgets.job(settings)))
                reader = replace(job, name="files", wait_seconds=None)  # Or it would take a second turn.
                read = pool.stream(reader, batches_in, inputs, options, tick=tick)
            else:
                read = batches_in(inputs, options)
            stack.callback(read.close)
            tokenizer, batches = _choose_engine(tokenizer, read, size, budget.share, settings)
            results = measure_in_pool(measurer(tokenizer), batches, settings, tick)
        else:
            # A whole file's rows would all come back at once, and a lone file would busy only one worker.
            whole_files = len(inputs) > 1 and take is None
            parts = parts_in(inputs, options, whole_files)
            tokenizer, parts = _choose_engine(tokenizer, parts, size, processes_of(executor), settings)
            results = measure_on_executor(executor, measurer(tokenizer), parts, tick)
        for measured in stack.enter_context(closing(results)):
            summary, bytes_read = summary + measured.summary, measured.bytes_read
            if take:
                take(measured)
            tick()
    if not summary.rows and not summary.bad_rows:
        raise _no_rows(paths)
    return summary if summary.engines else replace(summary, engines=frozenset([tokenizer.backend.library]))


def _choose_engine(
    tokenizer: Tokenizer, work: Iterator[Work], size: int, processes: int, settings: Settings
) -> tuple[Tokenizer, Iterator[Work]]:
    """Return the tokenizer, on the fast engine if the work repays building it in every process, and the work.

    Where the estimated `size` falls short, as a pipe's does, the work is read ahead until it ends or is
    large enough. That takes far less memory than the engines would.
    """
    needed = processes * bytes_to_repay(tokenizer.backend)
    if not needed or not settings.fast_engine:
        return tokenizer.on_library, work
    ahead: list[Work] = []
    size_ahead = 0
    while max(size, size_ahead) < needed:
        if (item := next(work, None)) is None:
            return tokenizer.on_library, iter(ahead)
        ahead.append(item)
        size_ahead += item.utf8_size if isinstance(item, Batch) else item.size
    # Unlike a list, its iterator lets go of the items once it is used up.
    return tokenizer.for_bulk(needed, settings), chain(iter(ahead), work)


def _estimated_size(rows: Path | InMemoryRows) -> int:
    """Return about how many bytes of text the input has, or 0 if only reading it can tell."""
    if not isinstance(rows, Path):
        return rows.size or 0
    if is_pipe(rows):
        return 0
    is_compressed = rows.suffix.lower() in (".parquet", *COMPRESSED_SUFFIXES)
    return rows.stat().st_size * (_USUAL_COMPRESSION if is_compressed else 1)


def _clean_rows(_: Tokenizer, batch: Batch, rows: list[MeasuredRow]) -> bytes:
    """Return the batch's rows that have no warning, as JSONL."""
    return jsonl_of(record for record, row in zip(batch.records, rows, strict=True) if not row.figures.warned)


def _check_executor(executor: object, dask: str | None) -> None:
    if executor is not None and dask is not None:
        raise InputError(f"{option('executor')} and {option('dask')} both say where to work. Give one.")
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(
            f"The executor is of the type {type(executor).__name__}. Give a concurrent.futures.Executor, "
            f"or the address of a Dask scheduler as {option('dask')}."
        )


def _no_rows(paths: Sequence[Path]) -> InputError:
    if paths:
        return InputError(f"There are no rows in {', '.join(map(str, paths[:5]))}. Name a file with some.")
    return InputError("There are no rows. Give files or rows, and a generator that has not been used up.")
