"""Run work in order on a `concurrent.futures` executor, whose workers may be threads, processes or Dask's."""

import contextvars
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from tokviz import __version__
from tokviz.runtime import lazy
from tokviz.runtime.errors import InputError, Unsupported, library_failure
from tokviz.runtime.wording import Wording, option, wording
from tokviz.runtime.workers.cores import CORES
from tokviz.runtime.workers.worker import TICK

Result = TypeVar("Result")
_OTHER_VERSION = "a worker has {found}"
_FAILED = f"The executor failed: {{cause}}. It must be running, with tokviz {__version__} on every worker."
_USUAL_WORKERS = 16  # An executor need not tell how many it has.
_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_COUNTS = 5

_unpickled = lru_cache(maxsize=2)(pickle.loads)  # In a worker's process: the latest jobs' functions.
_unpickling = threading.Lock()


def ordered_map(
    submit: Callable[[Any], Future[Result]],
    items: Iterable[Any],
    most_ahead: Callable[[], int],
    tick: Callable[[], None],
) -> Generator[Future[Result]]:
    """Submit each item, and yield the finished futures in the items' order.

    Unlike `Executor.map`, it reads only `most_ahead()` items ahead, and calls `tick` while it waits.
    Closing it cancels what has not started.
    """
    waiting: deque[Future[Result]] = deque()

    def first_finished() -> Future[Result]:
        while not wait([waiting[0]], TICK).done and not waiting[0].cancelled():
            tick()
        return waiting.popleft()

    try:
        for item in items:
            waiting.append(submit(item))
            while len(waiting) > most_ahead():
                yield first_finished()
        while waiting:
            yield first_finished()
    finally:
        for future in waiting:
            future.cancel()


def map_on(
    executor: Executor, function: Callable[[Any], Result], items: Iterable[Any], tick: Callable[[], None]
) -> Generator[Result]:
    """Yield the function's result for each item, as `ordered_map` does, from a caller's executor."""
    job = _Job(function)

    def submit(item: Any) -> Future[Result]:
        with library_failure(InputError, _FAILED):
            return executor.submit(job, item, __version__, wording.get())

    with closing(ordered_map(submit, items, lambda: 4 * _workers_of(executor), tick)) as futures:
        for future in futures:
            if future.cancelled():
                raise InputError(
                    "The executor was stopped, or its scheduler was lost. Start it, and try again."
                )
            with library_failure(InputError, _FAILED):
                result = future.result()
            yield result


def processes_of(executor: Executor) -> int:
    """Return about how many processes the executor works in."""
    return 1 if isinstance(executor, ThreadPoolExecutor) else _workers_of(executor)


def _workers_of(executor: Executor) -> int:
    """Return how many tasks it runs at once. Python's own keep that number private, so it is only a hint."""
    return getattr(executor, "_max_workers", None) or max(_USUAL_WORKERS, CORES)


class _Job:
    """A function with its large arguments. It is pickled at most once here, and unpickled once a process."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function: Callable[[Any], Any] | None = function

    def __getstate__(self) -> dict[str, Any]:
        return {"_function": None, "_pickled": self._pickled}

    @lazy
    def _pickled(self) -> bytes:
        return pickle.dumps(self._function)

    def __call__(self, item: Any, version: str, callers_wording: Wording) -> Any:
        if version != __version__:
            raise RuntimeError(_OTHER_VERSION.format(found=f"tokviz {__version__}"))
        context = contextvars.copy_context()  # The thread is not ours, so nothing may stay set in it.
        context.run(wording.set, callers_wording)
        with _unpickling:  # Or each thread would have a tokenizer of its own.
            function = self._function or _unpickled(self._pickled)
        return context.run(function, item)


@contextmanager
def cluster_at(address: str) -> Iterator[Executor]:
    """Connect to the running Dask cluster whose scheduler is at `address`, and give it as an executor."""
    import asyncio  # Slow to import, and every worker of a dataset imports this module.

    try:
        from distributed import Client
    except ImportError:
        raise Unsupported(
            f"{option('dask')} needs Dask. Install the extra tokviz[dask], or run: pip install distributed"
        ) from None
    if not address.strip():  # Given no address, a client would start a cluster of its own.
        raise InputError(f"{option('dask')} has no address. Give the scheduler's, as in tcp://host:8786.")
    unreachable = (
        f"No Dask scheduler answers at {address} ({{cause}}). "
        "Start one with dask scheduler, and give the address that it prints."
    )
    with library_failure(InputError, unreachable):
        with ThreadPoolExecutor(1) as thread:  # In a notebook, this thread runs a loop already.
            thread.submit(asyncio.run, _check_scheduler(address)).result()
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    with client:
        yield _Cluster(client)


async def _check_scheduler(address: str) -> None:
    """Raise an OSError unless a scheduler answers at the address.

    A client would wait for ever on a port that is open but silent, and hang at exit after a malformed one.
    """
    import asyncio

    from distributed import Security, rpc

    secured = Security().get_connection_args("client")
    async with rpc(address, timeout=_SECONDS_TO_CONNECT, connection_args=secured) as other:
        try:
            identity = await asyncio.wait_for(other.identity(), _SECONDS_TO_CONNECT)
        except TimeoutError:
            raise OSError(f"no reply in {_SECONDS_TO_CONNECT} seconds") from None
    if "workers" not in identity:
        raise OSError("it is a worker's address")


class _Cluster(Executor):
    """Dask's own executor, but a function crosses the network once, and the scheduler needs no tokviz."""

    def __init__(self, client: Any) -> None:
        self._client, self._executor = client, client.get_executor(pure=False)
        self._sent: dict[Callable[..., Any], Any] = {}
        self._threads, self._counted = 0, -float("inf")

    @property
    def _max_workers(self) -> int:
        """The number of threads, counted again every few seconds, as workers come and go."""
        if time.monotonic() - self._counted > _SECONDS_BETWEEN_COUNTS:
            with library_failure(InputError, "The Dask scheduler is gone ({cause}). Start it again."):
                self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return max(self._threads, 1)

    def submit(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Future[Any]:
        if function not in self._sent:
            # Unlike scattered data, a task's result is made again if the workers that hold it die.
            self._sent[function] = self._client.submit(bytes, pickle.dumps(function), pure=False)
        return self._executor.submit(_task_function(), self._sent[function], pickle.dumps((args, keywords)))


def _task_function() -> Callable[[bytes, bytes], Any]:
    """Return the function that a worker runs. Being nested, it is pickled by value, and needs no tokviz."""
    version, message = __version__, _OTHER_VERSION

    def tokviz_task(function: bytes, arguments: bytes) -> Any:
        try:
            from tokviz import __version__ as found
        except ImportError:
            found = ""
        if found != version:
            raise RuntimeError(message.format(found=f"tokviz {found}" if found else "no tokviz"))
        args, keywords = pickle.loads(arguments)
        return pickle.loads(function)(*args, **keywords)

    return tokviz_task
