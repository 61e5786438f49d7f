"""The one pool of workers. A job is a module-level function, and a `Budget` says what it may take.

Pools do not nest: called in a worker, `run` does the job then and there, within its own budget and
that of the worker's job.
"""

import atexit
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar, cast

from tokviz.runtime.errors import InputError
from tokviz.runtime.trust import caller
from tokviz.runtime.wording import Report
from tokviz.runtime.workers import process
from tokviz.runtime.workers.budgets import Budget
from tokviz.runtime.workers.worker import TICK, Worker

Result = TypeVar("Result")
# How long an idle worker over the memory limit is still kept: it may just be between batches or keystrokes.
_PAUSE_SECONDS = 10


class Busy(InputError):
    """No worker came free in time."""


@dataclass(eq=False)
class _Turn:
    """One caller's claim on a budget."""

    budget: Budget
    address: str  # The client's, on a server.


class _Idle(NamedTuple):
    worker: Worker
    budget: Budget
    since: float


_changed = threading.Condition()  # Guards the three lists.
_waiting: list[_Turn] = []
_working: list[_Turn] = []
_idle: list[_Idle] = []  # The most recently used is last.
_trimming = threading.Event()
_shut_down = threading.Event()


def run(
    budget: Budget,
    job: Callable[..., Result],
    *args: Any,
    report: Report | None = None,
    tick: Callable[[], None] = lambda: None,
) -> Result:
    """Return a job's result from a worker.

    `report` gets the job's progress, and `tick` is called while waiting. Raising from either kills the job.
    """
    if process.is_worker():
        return process.run_within(budget, partial(job, *args, **({"report": report} if report else {})))
    (result,) = stream(budget, job, *args, report=report, tick=tick)
    return cast(Result, result)


def stream(
    budget: Budget,
    job: Callable[..., Any],
    *args: Any,
    report: Report | None = None,
    tick: Callable[[], None] = lambda: None,
) -> Generator[Any, None, None]:
    """Yield what a generator job yields. Closing this early, or raising from `tick`, kills the job."""
    assert not process.is_worker(), "A worker cannot have workers."

    def check_wanted() -> None:
        if _shut_down.is_set():
            raise Busy("The server is stopping. Try again once it is back.")
        tick()

    with turn(budget, check_wanted):
        check_wanted()
        worker = _take_idle_worker(budget.niceness) or Worker(budget.niceness)
        try:
            yield from worker.stream(budget, job, args, report, check_wanted)
        finally:
            _give_back(worker, budget)


def warm_up(budget: Budget, job: Callable[..., Any], workers: int) -> None:
    """Start that many workers, which import the job's module while the caller prepares its arguments."""
    with _changed:
        ready = sum(each.worker.niceness == budget.niceness for each in _idle)
    for _ in range(min(workers, budget.share) - ready):
        _give_back(Worker(budget.niceness, job.__module__), budget)


def shut_down() -> None:
    """Kill every job at its next tick. Otherwise Python could not exit while a thread waits for one."""
    _shut_down.set()


@contextmanager
def turn(budget: Budget, tick: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Hold one of a budget's turns. Wait, first come first served, until the caller's share has room."""
    mine, since = _Turn(budget, caller.get()), time.monotonic()
    try:
        with _changed:
            _waiting.append(mine)
        while not _try_to_start(mine):
            tick()
            if budget.wait_seconds is not None and time.monotonic() - since > budget.wait_seconds:
                raise Busy(f"The server is busy with other {budget.name}. Try again in a moment.")
        yield
    finally:
        with _changed:
            (_working if mine in _working else _waiting).remove(mine)
            _changed.notify_all()


def _try_to_start(mine: _Turn) -> bool:
    """Wait one tick for this to be the first waiting turn that has room, and return whether it started."""
    with _changed:
        if not _changed.wait_for(lambda: next(filter(_has_room, _waiting), None) is mine, TICK):
            return False
        _waiting.remove(mine)
        _working.append(mine)
        _changed.notify_all()
        return True


def _has_room(wanted: _Turn) -> bool:
    """Return whether the budget has a turn free, both in all (`size`) and for this address (`share`)."""
    addresses = [each.address for each in _working if each.budget.name == wanted.budget.name]
    return len(addresses) < wanted.budget.size and addresses.count(wanted.address) < wanted.budget.share


def _take_idle_worker(niceness: int) -> Worker | None:
    """Take the most recently used idle worker of this priority. A process cannot raise its own again."""
    with _changed:
        for each in reversed(_idle):
            if each.worker.niceness == niceness and each.worker.alive:
                _idle.remove(each)
                return each.worker
    return None


def _give_back(worker: Worker, budget: Budget) -> None:
    """Keep a worker as idle, or end it."""
    if not worker.alive or not budget.idle_seconds:
        worker.close()
        return
    with _changed:
        _idle.append(_Idle(worker, budget, time.monotonic()))
        if not _trimming.is_set():
            _trimming.set()
            threading.Thread(target=_trim_while_any_is_idle, daemon=True).start()


def _trim_while_any_is_idle() -> None:
    while True:
        time.sleep(1)
        with _changed:
            if not _idle:
                _trimming.clear()
                return
            expired = _expired()
            _idle[:] = [each for each in _idle if each not in expired]
        for each in expired:
            each.worker.close()


def _expired() -> list[_Idle]:
    """Return the idle workers that have waited their time, or do not fit beside more recently used ones."""
    expired, memory = [], 0
    for each in reversed(_idle):
        fits = memory + each.worker.memory <= each.budget.idle_bytes
        seconds = each.budget.idle_seconds if fits else min(each.budget.idle_seconds, _PAUSE_SECONDS)
        if each.worker.alive and time.monotonic() - each.since < seconds:
            memory += each.worker.memory
        else:
            expired.append(each)
    return expired


@atexit.register
def _end_idle_workers() -> None:
    with _changed:
        while _idle:
            _idle.pop().worker.close()
