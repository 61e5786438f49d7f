"""Batches spread over the pool, with a template that runs away stopped at its row."""

import contextvars
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from itertools import count

from tokviz.core.tokenizer import Tokenizer
from tokviz.features.dataset.batches import Batch
from tokviz.features.dataset.measure import Measured, measure
from tokviz.features.dataset.rows import Options
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.runtime.workers import budgets, pool
from tokviz.runtime.workers.worker import TICK, Stopped

# Each runaway row costs the whole time limit; after a few, the fault is the template's.
_RUNAWAY_ROWS = 3


class TooLarge(InputError):
    """A batch took its worker's memory."""


def measure_all(
    tokenizer: Tokenizer,
    batches: Iterable[Batch],
    options: Options,
    settings: Settings,
    tick: Callable[[], None],
) -> Generator[Measured, None, None]:
    """Results in the order of the batches, of which only a few are ever in memory."""
    given_up, runaways = threading.Event(), count(1)

    def check_wanted() -> None:
        if given_up.is_set():
            raise CancelledError

    def measured(batch: Batch) -> Measured:
        budget = budgets.batches(settings, batch.size)
        arguments = (tokenizer, batch, options, settings.max_template_seconds)
        while True:
            try:
                (result,) = pool.stream(budget, measure, *arguments, tick=check_wanted)
                return result
            except Stopped as stopped:
                if stopped.step is None:
                    raise _too_large(batch, stopped) from None
                if (row := stopped.step.row) is None or next(runaways) >= _RUNAWAY_ROWS:
                    raise
                batch.records[row] = batch.records[row].broken(str(stopped))

    def first_result() -> Measured:
        while not wait([waiting[0]], TICK).done:
            tick()
        return waiting.popleft().result()

    at_once = budgets.batches(settings).share
    waiting: deque[Future[Measured]] = deque()
    with ThreadPoolExecutor(at_once) as threads:
        try:
            for batch in batches:
                waiting.append(threads.submit(contextvars.copy_context().run, measured, batch))
                if len(waiting) > 2 * at_once:
                    yield first_result()
            while waiting:
                yield first_result()
        finally:
            given_up.set()
            threads.shutdown(cancel_futures=True)


def _too_large(batch: Batch, stopped: Stopped) -> TooLarge:
    first, last = batch.records[0].number, batch.records[-1].number
    return TooLarge(
        f"Rows {first:,} to {last:,} of {batch.file} could not be measured. {stopped} "
        "Cut very long rows into shorter ones."
    )
