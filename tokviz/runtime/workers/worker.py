"""One killable process, as its parent sees it.

Arguments and results are pickled, except that a worker is sent each tokenizer only once. It is a plain
subprocess, so a caller's script is never imported again.
"""

import io
import math
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import IO, Any, cast

from tokviz.runtime.errors import InputError, TokvizError
from tokviz.runtime.wording import Report, wording
from tokviz.runtime.workers.budgets import Budget
from tokviz.runtime.workers.process import Request, SentOnce, Step

TICK = 0.1
_TOKENIZERS_KEPT = 6  # Besides those of the current job.
_REPLIES_AHEAD = 4  # A job that yields faster than its caller reads has to wait.
# On Ctrl+C the parent ends its workers. One that is still importing must not print a traceback.
_START = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "from tokviz.runtime.workers.process import main; main({niceness}, {module!r})"
)


class Stopped(InputError):
    """A job ran out of time or memory, or its process died."""

    step: Step | None = None  # The one that it was in.


class Worker:
    """A process that runs one job at a time. It is killed when a job is given up before its end."""

    def __init__(self, niceness: int, module: str | None = None) -> None:
        """Start the process, which imports the `module` while it waits for its first job."""
        self.niceness = niceness
        self.memory = 0  # What it held at the end of its last job.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START.format(niceness=niceness, module=module)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Started from a checkout, tokviz may be importable only through the parent's path.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        self._sent: list[str] = []  # The keys of the `SentOnce` objects that it has, the latest last.
        self._replies: queue.Queue[tuple[str, Any]] = queue.Queue(_REPLIES_AHEAD)
        self._step: tuple[Step | None, float] = (None, 0)  # And when it began.
        self._closed = False
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def stream(
        self,
        budget: Budget,
        job: Callable[..., Any],
        args: tuple[Any, ...],
        report: Report | None,
        tick: Callable[[], None],
    ) -> Iterator[Any]:
        """Yield what the job yields or returns. Its time counts from when it has its arguments."""
        finished, started = False, math.inf
        progress: tuple[str, float, float | None] = ("Working", 0, None)
        self._step = (None, 0)
        try:
            self._send(job, args, budget.memory, reporting=report is not None)
            while not finished:
                try:
                    kind, value = self._replies.get(timeout=TICK)
                except queue.Empty:
                    kind, value = "progress", progress
                finished = kind in ("done", "error")
                if kind in ("progress", "value"):  # A job that yields all the time is never silent.
                    self._check_time(budget, started)
                    tick()
                match kind:
                    case "started":
                        started = time.monotonic()
                    case "progress":
                        if report:
                            report(*(progress := value))
                    case "value":
                        yield value
                    case "done":
                        self.memory = value
                    case "stopped":
                        raise self._stopped(budget, value)
                    case "error" | "crashed":
                        raise value
        finally:
            if not finished:
                self.close()

    def close(self) -> None:
        self._closed = True
        self._process.kill()
        self._process.wait()
        with suppress(OSError):
            cast(IO[bytes], self._process.stdin).close()

    def _check_time(self, budget: Budget, started: float) -> None:
        """Raise `Stopped` if the current step, or the whole job, is past its time."""
        step, begun = self._step
        for seconds, since in ((step and step.seconds, begun), (budget.seconds, started)):
            if seconds and time.monotonic() - since > seconds:
                raise self._stopped(budget, f"It was stopped after {seconds:g} seconds.")

    def _stopped(self, budget: Budget, cause: str) -> Stopped:
        step, _ = self._step
        stopped = Stopped((step or budget).failure.replace("{cause}", cause))
        stopped.step = step
        return stopped

    def _send(
        self, job: Callable[..., Any], args: tuple[Any, ...], memory: int | None, reporting: bool
    ) -> None:
        payload = io.BytesIO()
        pickler = _Pickler(payload)
        pickler.dump((job, args))
        new = {key: tokenizer for key, tokenizer in pickler.found.items() if key not in self._sent}
        others = [key for key in self._sent if key not in pickler.found][-_TOKENIZERS_KEPT:]
        self._sent = [*others, *pickler.found]
        request = Request(
            call=payload.getvalue(),
            new=new,
            keys=self._sent,
            memory=memory,
            reports=reporting,
            directory=_working_directory(),
            wording=wording.get(),
        )
        # Pickled twice, so that the worker's listening thread only has bytes to read.
        pickled = pickle.dumps(request)
        pipe = cast(IO[bytes], self._process.stdin)
        with suppress(OSError):  # The listener reports a dead process.
            pickle.dump(pickled, pipe)
            pipe.flush()

    def _listen(self) -> None:
        """Queue the process's replies until it ends."""
        with cast(IO[bytes], self._process.stdout) as pipe:
            try:
                while True:
                    self._receive(*pickle.load(pipe))
            except (EOFError, pickle.UnpicklingError):
                self._receive("stopped", "Its process died, most likely for lack of memory.")
            except Exception as error:
                self._receive("crashed", TokvizError(f"A worker's answer could not be read: {error}"))
        self._process.wait()  # Or one that died while idle would stay as a zombie.

    def _receive(self, kind: str, value: Any) -> None:
        if kind == "step":  # There may be one for every row, and nobody need wake for it.
            self._step = (value and Step(*value), time.monotonic())
            return
        while not self._closed:
            with suppress(queue.Full):
                self._replies.put((kind, value), timeout=TICK)
                break


def _working_directory() -> str:
    """Return the directory for a job's relative paths. It may have changed since the worker started."""
    try:
        return os.getcwd()  # noqa: PTH109
    except FileNotFoundError:
        return os.curdir


class _Pickler(pickle.Pickler):
    """Writes a key in place of each `SentOnce` object, and collects those in `found`."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.found: dict[str, SentOnce] = {}

    def persistent_id(self, value: Any) -> str | None:
        if not isinstance(value, SentOnce):
            return None
        self.found[value.key] = value
        return value.key
