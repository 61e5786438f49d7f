"""Measure batches of a dataset's rows in workers: those of the local pool, or of a caller's executor."""

import contextvars
import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple

from tokviz.core.engine import NAME as FAST_ENGINE
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.dataset.batches import Batch, Part, batches_of, tasks_of
from tokviz.features.dataset.row import MeasuredRow
from tokviz.features.dataset.rows import Options, UnreadColumns, measured_rows
from tokviz.features.dataset.rules import rule_of
from tokviz.features.dataset.summary import Dataset, Example, RowFigures, summarize, with_unread
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.runtime.workers import budgets, pool
from tokviz.runtime.workers.executors import map_on, ordered_map
from tokviz.runtime.workers.worker import Stopped

Extract = Callable[[Tokenizer, Batch, list[MeasuredRow]], Any]
# Each runaway row costs the whole time limit; after a few, the fault is the template's.
_RUNAWAY_ROWS = 3


class Measured(NamedTuple):
    """A measured batch."""

    summary: Dataset
    bytes_read: int
    rows: Sequence[RowFigures] = ()  # Only `with_rows`.
    extracted: Any = None


@dataclass(frozen=True)
class Measurer:
    """What a worker does with each batch. Tokens stay there, so `extract` takes from them what is wanted."""

    tokenizer: Tokenizer
    options: Options
    with_rows: bool
    extract: Extract | None

    def measure(self, batch: Batch, template_seconds: float | None = None) -> Measured:
        tokenizer, options, unread = self.tokenizer, self.options, UnreadColumns()
        rows = measured_rows(tokenizer, batch, options, template_seconds, unread)
        figures = [row.figures for row in rows]
        summary = summarize(
            figures, options.limit, lambda index: rows[index].viewer_content(options.add_special)
        )
        summary = with_unread(summary, unread.names, None if unread.first is None else figures[unread.first])
        rule = rule_of(tokenizer, batch.shape, options.template)
        summary = replace(summary, rules=frozenset([rule]), stated_length=tokenizer.profile.max_length)
        if rule.way != "ids" and summary.rows:
            summary = replace(summary, engines=frozenset([tokenizer.engine]))
        extracted = self.extract(tokenizer, batch, rows) if self.extract else None
        return Measured(summary, batch.bytes_read, figures if self.with_rows else (), extracted)


class _MeasuredPart(NamedTuple):
    batches: list[Measured]
    continues_file: bool = False  # Whether it follows an earlier section.
    row_numbers: int = 0  # How many its rows took, with its blank lines.


def measure_in_pool(
    measurer: Measurer, batches: Iterable[Batch], settings: Settings, tick: Callable[[], None]
) -> Generator[Measured]:
    """Yield the batches measured by the pool, in order. A row that hangs the template is a bad row."""
    abandoned, runaways = threading.Event(), count(1)

    def check_wanted() -> None:
        if abandoned.is_set():
            raise CancelledError

    def measure_in_worker(batch: Batch) -> Measured:
        budget = budgets.batches(settings, batch.size)
        arguments = (batch, settings.max_template_seconds)
        while True:
            try:
                return pool.run(budget, measurer.measure, *arguments, tick=check_wanted)
            except Stopped as stopped:
                if stopped.step is None:
                    raise _too_large(measurer.tokenizer, batch, stopped) from None
                if (index := stopped.step.row) is None or next(runaways) >= _RUNAWAY_ROWS:
                    raise
                batch.records[index] = batch.records[index].broken(str(stopped))

    workers = budgets.batches(settings).share
    with ThreadPoolExecutor(workers) as threads:  # Each watches one worker.

        def submit(batch: Batch) -> Future[Measured]:
            return threads.submit(contextvars.copy_context().run, measure_in_worker, batch)

        try:
            with closing(ordered_map(submit, batches, lambda: 2 * workers, tick)) as futures:
                yield from (future.result() for future in futures)
        finally:
            abandoned.set()


def measure_on_executor(
    executor: Executor, measurer: Measurer, parts: Iterable[Batch | Part], tick: Callable[[], None]
) -> Generator[Measured]:
    """Yield the parts measured by an executor, in order, with their rows numbered as in the whole file."""
    offset = 0
    with closing(map_on(executor, partial(_measure_task, measurer), tasks_of(parts), tick)) as tasks:
        for part in chain.from_iterable(tasks):
            if not part.continues_file:
                offset = 0
            for measured in part.batches:
                yield _renumbered(measured, offset) if offset else measured
            offset += part.row_numbers


def _measure_task(measurer: Measurer, task: list[Batch | Part]) -> list[_MeasuredPart]:
    """Read and measure the parts of one task, in an executor's worker."""

    def measure_part(part: Batch | Part) -> _MeasuredPart:
        if isinstance(part, Batch):
            return _MeasuredPart([measurer.measure(part)])
        opened = part.open()
        results = map(measurer.measure, batches_of(opened, part.name))
        if measurer.with_rows:
            batches = [each._replace(bytes_read=part.bytes_read) for each in results]
        else:  # A whole file may have thousands of batches.
            summary = sum((each.summary for each in results), Dataset(measurer.options.limit))
            batches = [Measured(summary, part.bytes_read)]
        return _MeasuredPart(batches, part.continues_file, opened.file.numbered)

    return list(map(measure_part, task))


def _renumbered(measured: Measured, offset: int) -> Measured:
    """Return a copy with `offset` added to the number of every row."""

    def moved(examples: Iterable[Example]) -> tuple[Example, ...]:
        return tuple(replace(example, row=example.row + offset) for example in examples)

    findings = tuple(replace(tally, examples=moved(tally.examples)) for tally in measured.summary.findings)
    summary = replace(measured.summary, findings=findings, longest=moved(measured.summary.longest))
    rows = [row._replace(row=row.row + offset) for row in measured.rows]
    return measured._replace(summary=summary, rows=rows)


def _too_large(tokenizer: Tokenizer, batch: Batch, stopped: Stopped) -> InputError:
    first, last = batch.records[0].number, batch.records[-1].number
    remedy = "Cut very long rows into shorter ones"
    if tokenizer.is_for_bulk:
        remedy += f", or set TOKVIZ_FAST_ENGINE=0 to save the memory of {FAST_ENGINE}"
    return InputError(
        f"Rows {first:,} to {last:,} of {batch.file} could not be measured. {stopped} {remedy}."
    )
