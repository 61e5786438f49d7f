"""One call of a job's handler. It is either cancelled or committed, never both."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any

from tokviz.runtime.errors import TokvizError


class Cancelled(TokvizError):
    pass


@dataclass(eq=False)
class Run:
    session: str | None
    address: str
    outputs: frozenset[Any]
    ticket: int | None  # Under this number the browser remembers the inputs.
    inputs: int  # Their hash.
    makes_result: bool  # Or else it acts on the one that is there.
    progress: tuple[str, float, float | None] = ("Working", 0, None)
    heading: str = ""
    cancelled: bool = False
    replaced: bool = False  # Cancelled by a newer run, which now has the page.
    committed: bool = False
    ended: threading.Event = field(default_factory=threading.Event)
    _started: float = field(default_factory=time.monotonic)
    _deciding: threading.Lock = field(default_factory=threading.Lock)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def replaces(self, other: "Run") -> bool:
        return other.session == self.session and other.outputs <= self.outputs

    def repeats(self, other: "Run", shown: int | None) -> bool:
        """Return whether `other` has done this run's work, which the page did not know when it asked.

        `shown` is the ticket of the result that the page had then.
        """
        unseen = shown is None or (other.ticket or 0) > shown
        return other.committed and self.replaces(other) and other.inputs == self.inputs and unseen

    def cancel(self, replaced: bool = False) -> None:
        with self._deciding:
            if not self.committed:
                self.replaced |= replaced
                self.cancelled = True

    def commit(self) -> None:
        with self._deciding:
            if self.cancelled:
                raise Cancelled
            self.committed = True
