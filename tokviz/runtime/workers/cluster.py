"""A Dask cluster that is already running, as an executor."""

import asyncio
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from tokviz import __version__
from tokviz.runtime.errors import InputError, Unsupported, library_failure
from tokviz.runtime.wording import option
from tokviz.runtime.workers.executors import OTHER_VERSION

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_COUNTS = 5


@contextmanager
def cluster_at(address: str) -> Iterator[Executor]:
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
            thread.submit(asyncio.run, _greet(address)).result()
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    with client:
        yield _Cluster(client)


async def _greet(address: str) -> None:
    """A client waits for ever on a port that is open but silent, and hangs at exit after a malformed one."""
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
        """Workers come and go."""
        if time.monotonic() - self._counted > _SECONDS_BETWEEN_COUNTS:
            with library_failure(InputError, "The Dask scheduler is gone ({cause}). Start it again."):
                self._threads, self._counted = sum(self._client.nthreads().values()), time.monotonic()
        return max(self._threads, 1)

    def submit(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Future[Any]:
        if function not in self._sent:
            # Unlike scattered data, a task's result is made again if the workers that hold it die.
            self._sent[function] = self._client.submit(bytes, pickle.dumps(function), pure=False)
        return self._executor.submit(_entry(), self._sent[function], pickle.dumps((args, keywords)))


def _entry() -> Callable[[bytes, bytes], Any]:
    """A nested function is pickled by value, so it runs on a worker whatever tokviz that has."""
    version, message = __version__, OTHER_VERSION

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
