"""A worker from the inside: it runs jobs from standard input, and answers on standard output."""

import inspect
import io
import mmap
import os
import pickle
import queue
import sys
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from tokviz.runtime.errors import TokvizError
from tokviz.runtime.wording import Report, Wording, wording
from tokviz.runtime.workers.budgets import Budget

Result = TypeVar("Result")
_SECONDS_BETWEEN_REPORTS = 0.1
_USUAL_BYTES = 150_000_000  # A guess at a worker's memory, where the system does not tell.
_RESIDENT, _DATA = 1, 5  # Fields of /proc/self/statm.
# tokenizers reads its variable at every call. fastokens reads its own once, and keeps a cache a thread.
_ONE_THREAD = {"TOKENIZERS_PARALLELISM": "false", "FASTOKENS_BPE_THREADS": "1"}

_replies: IO[bytes] | None = None


class SentOnce:
    """The base of large objects, such as tokenizers, that a worker is sent once and keeps between jobs."""

    def __init__(self) -> None:
        self.key = uuid.uuid4().hex  # It survives pickling, so a worker knows what it already has.


class Step(NamedTuple):
    """A part of a job that has a time limit of its own."""

    seconds: float | None
    failure: str  # As in a Budget.
    row: int | None = None  # What to blame.


class Request(NamedTuple):
    """One job, as the parent sends it."""

    call: bytes  # The function and its arguments, pickled with a key for each `SentOnce`.
    new: dict[str, SentOnce]  # Those that the worker does not have yet.
    keys: list[str]  # All that it is to keep.
    memory: int | None
    reports: bool  # Whether the function takes `report`.
    directory: str
    wording: Wording


def is_worker() -> bool:
    return _replies is not None


def begin_step(step: Step | None) -> None:
    """Start a step, which lasts until the next one. The parent keeps the time, as the job may hang."""
    _reply("step", step and tuple(step))


def run_within(budget: Budget, job: Callable[[], Result]) -> Result:
    """Run a job inside this worker's own job. Past its budget, both are stopped."""
    begin_step(Step(budget.seconds, budget.failure))
    try:
        with _memory_limit(budget.memory):
            result = job()
    except TokvizError:
        begin_step(None)
        raise
    begin_step(None)
    return result


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Keep the libraries to one thread, as each core has a worker. Outside a worker it changes nothing."""
    before = {name: os.environ.get(name) for name in _ONE_THREAD} if is_worker() else {}
    os.environ.update({name: _ONE_THREAD[name] for name in before})
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


def main(niceness: int, module: str | None) -> None:
    """Import the `module`, and run requests until the parent ends this process."""
    global _replies
    if sys.platform != "win32":
        os.nice(niceness)
    # Libraries print and prompt; keep them off the two pipes.
    requests_pipe, _replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: queue.Queue[bytes] = queue.Queue()
    threading.Thread(target=_listen, args=(requests_pipe, requests), daemon=True).start()
    if module:
        import_module(module)
    cached: dict[str, Any] = {}
    while True:
        try:
            _serve(requests.get(), cached)
            _reply("done", _statm(_RESIDENT) if sys.platform == "linux" else _USUAL_BYTES)
        except TokvizError as error:
            _reply("error", error)
        except MemoryError:
            _reply("stopped", "It was stopped for using too much memory.")
        except BaseException:
            _reply("crashed", RuntimeError(f"A worker failed:\n{traceback.format_exc()}"))


def _serve(pickled: bytes, cached: dict[str, Any]) -> None:
    """Run one request, and reply with what it returns or yields."""
    request: Request = pickle.loads(pickled)
    wording.set(request.wording)
    os.chdir(request.directory)
    cached |= request.new
    for key in cached.keys() - request.keys:
        del cached[key]
    job, args = _Unpickler(request.call, cached).load()
    _reply("started")
    with _memory_limit(request.memory):
        result = job(*args, report=_reporter()) if request.reports else job(*args)
        for value in result if inspect.isgenerator(result) else [result]:
            _reply("value", value)


class _Unpickler(pickle.Unpickler):
    """Puts the cached `SentOnce` objects back in place of their keys."""

    def __init__(self, payload: bytes, cached: dict[str, Any]) -> None:
        super().__init__(io.BytesIO(payload))
        self._cached = cached

    def persistent_load(self, key: str) -> Any:
        return self._cached[key]


def _reply(kind: str, value: Any = None) -> None:
    if _replies is None:
        return
    try:
        _replies.write(pickle.dumps((kind, value)))
        _replies.flush()
    except BrokenPipeError:  # The parent is gone, and `_listen` has not seen it yet.
        os._exit(0)


def _reporter() -> Report:
    """Return a `report` that passes progress to the parent, a few times a second at most."""
    last_doing, last_time = "", 0.0

    def report(doing: str, done: float, total: float | None) -> None:
        nonlocal last_doing, last_time
        if doing != last_doing or time.monotonic() - last_time > _SECONDS_BETWEEN_REPORTS:
            last_doing, last_time = doing, time.monotonic()
            _reply("progress", (doing, done, total))

    return report


def _listen(pipe: IO[bytes], requests: "queue.Queue[bytes]") -> None:
    """Queue the parent's requests, and end the process when the parent is gone, even during a job."""
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(0)


def _statm(field: int) -> int:
    """Return one of Linux's figures of this process's memory, in bytes."""
    return int(Path("/proc/self/statm").read_text().split()[field]) * mmap.PAGESIZE


@contextmanager
def _memory_limit(extra: int | None) -> Iterator[None]:
    """Limit the process to `extra` more bytes. Only Linux can; elsewhere the time limit ends a runaway."""
    if extra is None or sys.platform != "linux":
        yield
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    limit = _statm(_DATA) + extra
    resource.setrlimit(resource.RLIMIT_DATA, (limit if soft < 0 else min(limit, soft), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
