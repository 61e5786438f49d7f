"""Measure batches of a dataset's rows in workers: those of the local pool, or of a caller's executor."""

import contextvars
import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, count, islice
from typing import NamedTuple

from tokviz.core.arrays import Ints
from tokviz.core.engine import NAME as FAST_ENGINE
from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.records import Record
from tokviz.features.chat.conversation import is_text_part
from tokviz.features.dataset.batches import Batch, Part, tasks_of
from tokviz.features.dataset.row import MeasuredRow
from tokviz.features.dataset.rows import Detail, Options, UnreadColumns, measured_rows
from tokviz.features.dataset.summary import Dataset, RowFigures, renumbered, summarize, with_unread
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.runtime.workers import budgets, pool
from tokviz.runtime.workers.executors import map_on, ordered_map
from tokviz.runtime.workers.worker import Stopped

_PREVIEW_CHARACTERS = 80
# Each runaway row costs the whole time limit; after a few, the fault is the template's.
_RUNAWAY_ROWS = 3


class Trace(NamedTuple):
    """What identifies a row: its first words for a reader, and the checksum of its ids and mask."""

    preview: str
    checksum: int


class Measured(NamedTuple):
    """A measured batch. `Options.detail` says how much it has besides the summary."""

    summary: Dataset
    rows: list[RowFigures]
    traces: list[Trace]
    bytes_read: int
    has_chats: bool = False
    batch: Batch | None = None


class _MeasuredPart(NamedTuple):
    batches: list[Measured]
    continues_file: bool = False  # Whether it follows an earlier section.
    row_numbers: int = 0  # How many its rows took, with its blank lines.


def measure(tokenizer: Tokenizer, batch: Batch, options: Options, template_seconds: float | None) -> Measured:
    """Measure a batch's rows, and sum them up. The batch itself is not put in the result."""
    unread = UnreadColumns()
    rows = measured_rows(tokenizer, batch, options, template_seconds, unread)
    figures = [row.figures for row in rows]
    by_number = {row.figures.row: row for row in rows}
    summary = summarize(
        figures, options.limit, lambda row: by_number[row.row].viewer_content(options.add_special)
    )
    if any(row.tokens is not None or row.sides or row.pair is not None for row in rows):
        summary = replace(summary, engines=frozenset([tokenizer.engine]))
    wants_traces = options.detail >= Detail.TRACES
    return Measured(
        with_unread(summary, unread.names, None if unread.first is None else figures[unread.first]),
        rows=figures if options.detail >= Detail.FIGURES else [],
        traces=list(map(partial(_trace, tokenizer), rows, batch.records)) if wants_traces else [],
        bytes_read=batch.bytes_read,
        has_chats=wants_traces and any(side.conversation for row in rows for side in row.sides or [row]),
    )


def measure_in_pool(
    tokenizer: Tokenizer,
    batches: Iterable[Batch],
    options: Options,
    settings: Settings,
    tick: Callable[[], None],
) -> Generator[Measured]:
    """Yield the batches measured by the pool, in order. A row that hangs the template is a bad row."""
    abandoned, runaways = threading.Event(), count(1)

    def check_wanted() -> None:
        if abandoned.is_set():
            raise CancelledError

    def measure_in_worker(batch: Batch) -> Measured:
        budget = budgets.batches(settings, batch.size)
        arguments = (tokenizer, batch, options, settings.max_template_seconds)
        while True:
            try:
                (measured,) = pool.stream(budget, measure, *arguments, tick=check_wanted)
                return _with_batch(measured, batch, options)
            except Stopped as stopped:
                if stopped.step is None:
                    raise _too_large(tokenizer, batch, stopped) from None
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
    executor: Executor,
    tokenizer: Tokenizer,
    parts: Iterable[Batch | Part],
    options: Options,
    tick: Callable[[], None],
) -> Generator[Measured]:
    """Yield the parts measured by an executor, in order, with their rows numbered as in the whole file."""
    _ = tokenizer.profile  # It may be read from files that only this machine has.
    offset = 0
    with closing(
        map_on(executor, partial(_measure_task, tokenizer, options), tasks_of(parts), tick)
    ) as tasks:
        for part in chain.from_iterable(tasks):
            if not part.continues_file:
                offset = 0
            for measured in part.batches:
                yield _renumbered(measured, offset) if offset else measured
            offset += part.row_numbers


def _measure_task(tokenizer: Tokenizer, options: Options, task: list[Batch | Part]) -> list[_MeasuredPart]:
    """Read and measure the parts of one task, in an executor's worker."""

    def measure_batch(batch: Batch) -> Measured:
        return _with_batch(measure(tokenizer, batch, options, None), batch, options)

    def measure_part(part: Part) -> _MeasuredPart:
        opened = part.open()
        results = (measure_batch(batch)._replace(bytes_read=part.bytes_read) for batch in opened.batches())
        if options.detail == Detail.SUMMARY:  # A whole file may have thousands of batches.
            summary = sum((each.summary for each in results), Dataset(options.limit))
            batches = [Measured(summary, [], [], part.bytes_read)]
        else:
            batches = list(results)
        return _MeasuredPart(batches, part.continues_file, opened.file.numbered)

    return [
        measure_part(each) if isinstance(each, Part) else _MeasuredPart([measure_batch(each)])
        for each in task
    ]


def _with_batch(measured: Measured, batch: Batch, options: Options) -> Measured:
    return measured._replace(batch=batch) if options.detail >= Detail.RECORDS else measured


def _renumbered(measured: Measured, offset: int) -> Measured:
    """Return a copy with `offset` added to the number of every row."""
    rows = [row._replace(row=row.row + offset) for row in measured.rows]
    if batch := measured.batch:
        batch = replace(batch, records=[each._replace(number=each.number + offset) for each in batch.records])
    return measured._replace(summary=renumbered(measured.summary, offset), rows=rows, batch=batch)


def _too_large(tokenizer: Tokenizer, batch: Batch, stopped: Stopped) -> InputError:
    first, last = batch.records[0].number, batch.records[-1].number
    remedy = "Cut very long rows into shorter ones"
    if tokenizer.is_for_bulk:
        remedy += f", or set TOKVIZ_FAST_ENGINE=0 to save the memory of {FAST_ENGINE}"
    return InputError(
        f"Rows {first:,} to {last:,} of {batch.file} could not be measured. {stopped} {remedy}."
    )


def _trace(tokenizer: Tokenizer, row: MeasuredRow, record: Record) -> Trace:
    if row.tokenized:
        preview = _decoded_opening(tokenizer, row.ids)
    elif row.figures.tokens is None:
        preview = record.text
    else:
        preview = _opening(row.sides[0] if row.sides else row)
    if len(preview) > _PREVIEW_CHARACTERS:
        preview = preview[:_PREVIEW_CHARACTERS] + "…"
    return Trace(preview, row.checksum)


def _decoded_opening(tokenizer: Tokenizer, ids: Ints) -> str:
    """Return the text of the first ids, without special tokens."""
    vocab = tokenizer.vocab
    plain = (each for each in ids.tolist() if each in vocab and not vocab.is_special[each])
    return tokenizer.decode(islice(plain, _PREVIEW_CHARACTERS + 1))


def _opening(row: MeasuredRow) -> str:
    """Return the text that a row begins with, after any system prompt, which many rows may share."""
    if row.pair is not None:
        return " | ".join(part.text[: _PREVIEW_CHARACTERS + 1] for part in row.pair.parts)
    if row.conversation is None:
        return row.tokens.text if row.tokens else ""
    messages = row.conversation.messages
    content = next((each for each in messages if each["role"] != "system"), messages[0]).get("content") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if is_text_part(part))
