"""What a whole dataset turns into: lengths, trained tokens and findings."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.files import corpus_files
from tokviz.corpus.given import given_as
from tokviz.features.chat.conversation import check_limit, checked_variables
from tokviz.features.dataset.batches import BATCH_CHARACTERS, batches_in
from tokviz.features.dataset.engine import held_back, on_engine, size_to_encode
from tokviz.features.dataset.keep import keep_file
from tokviz.features.dataset.measure import Measured, measure
from tokviz.features.dataset.parallel import measure_all
from tokviz.features.dataset.parts import measure_on
from tokviz.features.dataset.rows import Options
from tokviz.features.dataset.summary import Dataset, RowFigures
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_with
from tokviz.runtime.errors import InputError
from tokviz.runtime.progress import Report, silent
from tokviz.runtime.text_files import DEFAULT_ENCODING, is_pipe
from tokviz.runtime.wording import option
from tokviz.runtime.workers import budgets, pool
from tokviz.runtime.workers.cluster import cluster_at
from tokviz.runtime.workers.executors import processes_of
from tokviz.runtime.writing import is_stream

# Given what to call while it waits, it yields the results in the order of their rows.
Measuring = Callable[[Callable[[], None]], Generator[Measured, None, None]]


def dataset(
    files: str | Path | Iterable[Any],
    tokenizer: Source,
    *,
    field: str | None = None,
    limit: int | None = None,
    template: str | None = None,
    variables: Mapping[str, Any] | None = None,
    add_special: bool = True,
    encoding: str = DEFAULT_ENCODING,
    keep: str | Path | None = None,
    take_rows: Callable[[Sequence[RowFigures]], None] | None = None,
    executor: Executor | None = None,
    dask: str | None = None,
    access: Access | None = None,
    report: Report = silent,
) -> Dataset:
    """`files` are paths, or any iterable of rows, a DataFrame, an Arrow table or a `datasets` dataset.

    `field` is a column, or a prompt's and a reply's joined by `+`; without it the columns tell.
    `add_special` is for text rows; a template adds its own. `keep` is a JSONL file to write the rows with no
    warning to. `take_rows` is handed every row's figures, in order, a batch at a time.
    The work is done on an `executor`, or on the Dask cluster at the address `dask`, if one is given.
    """
    given = given_as(files)
    paths = corpus_files(given.paths)
    options = Options(
        limit, template, dict(variables or {}), add_special, bool(take_rows), keep_sound=bool(keep)
    )
    access = access or Access.local()
    settings, sources = access.settings, given.held or paths
    _check_executor(executor, dask)

    def attempt(twin: Tokenizer) -> Dataset:
        if spread is None:
            measuring = partial(measure_all, twin, batches_in(sources, field, encoding), options, settings)
        else:
            measuring = partial(measure_on, spread, twin, sources, field, encoding, options)
        with ExitStack() as stack:
            kept = stack.enter_context(keep_file(Path(keep), paths)) if keep else None
            may_fail = twin is not loaded.on_library
            hand_over = stack.enter_context(held_back(take_rows)) if take_rows and may_fail else take_rows

            def take(measured: Measured) -> None:
                if kept:
                    kept.write(measured.sound)
                if hand_over and measured.rows:
                    hand_over(measured.rows)

            return summary_of(paths, twin, measuring, options, take, report)

    size = 0 if keep and is_stream(Path(keep)) else size_to_encode(sources)  # A pipe takes no row back.
    if executor is None and dask is None:
        pool.warm_up(budgets.batches(settings), measure, size // BATCH_CHARACTERS)
    loaded = load_with(tokenizer, access)
    with nullcontext(executor) if dask is None else cluster_at(dask) as spread:
        processes = budgets.batches(settings).share if spread is None else processes_of(spread)
        return on_engine(attempt, loaded, size // processes, settings)


def _check_executor(executor: object, dask: str | None) -> None:
    if executor is not None and dask is not None:
        raise InputError(f"{option('executor')} and {option('dask')} both say where to work. Give one.")
    if executor is not None and not isinstance(executor, Executor):
        raise InputError(
            f"The executor is of the type {type(executor).__name__}. Give a concurrent.futures.Executor, "
            f"or the address of a Dask scheduler as {option('dask')}."
        )


def summary_of(
    paths: Sequence[Path],
    tokenizer: Tokenizer,
    measuring: Measuring,
    options: Options,
    take: Callable[[Measured], None],
    report: Report,
) -> Dataset:
    """Only adds up what workers measure, so a server can do it in a thread."""
    check_limit(options.limit)
    checked_variables(dict(options.variables))
    summary, bytes_read = Dataset(options.limit), 0
    size = None if not paths or any(map(is_pipe, paths)) else sum(path.stat().st_size for path in paths)

    def tick() -> None:
        report(f"Measured {summary.rows:,} rows" if summary.rows else "Reading rows", bytes_read, size)

    tick()
    with closing(measuring(tick)) as results:
        for measured in results:
            summary, bytes_read = summary + measured.summary, measured.bytes_read
            take(measured)
            tick()
    if not summary.rows and not summary.bad_rows:
        where = ", ".join(map(str, paths[:5]))
        raise InputError(
            f"There are no rows in {where}. Name a file with some."
            if paths
            else "There are no rows. Give files or rows, and a generator that has not been used up."
        )
    return summary if summary.engines else replace(summary, engines=frozenset([tokenizer.backend.library]))
