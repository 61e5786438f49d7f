"""The ids of chunks that were encoded a moment ago, so that a keystroke costs only the chunk it touched."""

import threading
from collections import OrderedDict
from collections.abc import Callable

from tokviz.core.arrays import Ints

# A longer text is a paste or a file rather than typing, and would push out everybody else's chunks.
_LONGEST_TEXT = 300_000
_CHARACTERS_KEPT = 2_000_000


class RecentChunks:
    def __init__(self) -> None:
        self._ids: OrderedDict[str, Ints] = OrderedDict()
        self._characters = 0
        self._lock = threading.Lock()

    def ids(self, chunks: list[str], encode: Callable[[list[str]], list[Ints]]) -> list[Ints]:
        if len(chunks) == 1 or sum(map(len, chunks)) > _LONGEST_TEXT:
            return encode(chunks)
        with self._lock:
            known = {chunk: self._ids[chunk] for chunk in chunks if chunk in self._ids}
        new = [chunk for chunk in chunks if chunk not in known]
        known.update(zip(new, encode(new), strict=True))
        self._remember(known)
        return [known[chunk] for chunk in chunks]

    def _remember(self, known: dict[str, Ints]) -> None:
        with self._lock:
            self._characters += sum(len(chunk) for chunk in known if self._ids.pop(chunk, None) is None)
            self._ids.update(known)
            while self._characters > _CHARACTERS_KEPT:
                self._characters -= len(self._ids.popitem(last=False)[0])
