"""Jobs on a caller's `concurrent.futures` executor, whose workers may be threads, processes or machines."""

import contextvars
import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from tokviz import __version__
from tokviz.runtime.errors import InputError, library_failure
from tokviz.runtime.lazy import lazy
from tokviz.runtime.wording import Wording, wording
from tokviz.runtime.workers.process import SentOnce
from tokviz.runtime.workers.worker import TICK

Result = TypeVar("Result")
OTHER_VERSION = "a worker has {found}"
_FAILED = f"The executor failed: {{cause}}. It must be running, with tokviz {__version__} on every worker."
_USUAL_WORKERS = 16  # An executor need not tell how many it has.
_JOBS_KEPT = 2

_opened: dict[str, Any] = {}  # In a worker's process, by their keys.
_opening = threading.Lock()


class Job(SentOnce):
    """A function with its large arguments. It is pickled at most once here, and unpickled once a process."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        super().__init__()
        self._function = function

    def __getstate__(self) -> dict[str, Any]:
        return {"key": self.key, "_pickled": self._pickled}

    @lazy
    def _pickled(self) -> bytes:
        return pickle.dumps(self._function)

    def __call__(self, item: Any, version: str, callers_wording: Wording) -> Any:
        if version != __version__:
            raise RuntimeError(OTHER_VERSION.format(found=f"tokviz {__version__}"))
        context = contextvars.copy_context()  # The thread is not ours, so nothing may stay set in it.
        context.run(wording.set, callers_wording)
        return context.run(self._opened(), item)

    def _opened(self) -> Callable[[Any], Any]:
        if "_function" not in vars(self):
            with _opening:
                if self.key not in _opened:
                    _opened[self.key] = pickle.loads(self._pickled)
                self._function = _opened[self.key]
                for key in list(_opened)[:-_JOBS_KEPT]:
                    del _opened[key]
        return self._function


def workers_of(executor: Executor) -> int:
    """How many tasks it runs at once. Python's own keep that number private, so it is only a hint."""
    return getattr(executor, "_max_workers", None) or max(_USUAL_WORKERS, os.cpu_count() or 1)


def processes_of(executor: Executor) -> int:
    return 1 if isinstance(executor, ThreadPoolExecutor) else workers_of(executor)


def map_on(
    executor: Executor, function: Callable[[Any], Result], items: Iterable[Any], tick: Callable[[], None]
) -> Generator[Result, None, None]:
    """As `executor.map`, but only a few items are ever under way. Closing this cancels those."""
    job = Job(function)
    waiting: deque[Future[Result]] = deque()

    def first_result() -> Result:
        while not wait([waiting[0]], TICK).done and not waiting[0].cancelled():
            tick()
        if waiting[0].cancelled():
            raise InputError("The executor was stopped, or its scheduler was lost. Start it, and try again.")
        with library_failure(InputError, _FAILED):
            return waiting.popleft().result()

    try:
        for item in items:
            with library_failure(InputError, _FAILED):
                waiting.append(executor.submit(job, item, __version__, wording.get()))
            while len(waiting) > 4 * workers_of(executor):
                yield first_result()
        while waiting:
            yield first_result()
    finally:
        for future in waiting:
            future.cancel()
