"""On a public server, a long text is worked on in a process of low priority.

In the server's own process it would hold the GIL and the tokenizer's threads from everyone who types.
"""

import functools
import os
import queue
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from tokviz.core.errors import InputError
from tokviz.core.settings import Settings
from tokviz.core.workers import Stopped, Worker

Result = TypeVar("Result")

LONG_BYTES = 100_000
_NICENESS = 10


def run(settings: Settings, text: str, function: Callable[..., Result], *args: Any) -> Result:
    """`function(*args)`, which works on the text. Its module should not import gradio, which is slow."""
    if not settings.public or len(text.encode(errors="surrogatepass")) <= LONG_BYTES:
        return function(*args)
    workers = _workers(settings.max_large_requests)
    worker = workers.get()
    try:
        if worker is None or not worker.alive:
            worker = Worker()
            if sys.platform != "win32":
                worker.call(os.nice, _NICENESS)
        return worker.call(
            function, *args, seconds=settings.max_job_seconds, memory=settings.max_worker_bytes
        )
    except Stopped as error:
        raise InputError(f"This text was too much for this tokenizer. {error} Use a shorter one.") from None
    finally:
        workers.put(worker)


@functools.cache
def _workers(count: int) -> queue.LifoQueue[Worker | None]:
    """Not the shared workers, since a process cannot take its priority back. Each starts when needed."""
    workers: queue.LifoQueue[Worker | None] = queue.LifoQueue()
    for _ in range(count):
        workers.put(None)
    return workers
