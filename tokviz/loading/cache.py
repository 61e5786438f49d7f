"""The cache of loaded tokenizers, which drops the least recently used to make room."""

import math
import threading
import time
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from tokviz.core.tokenizer import Tokenizer
from tokviz.runtime.settings import Settings

Stamps = dict[Path, Hashable]


def stamps_of(files: Iterable[Path]) -> Stamps:
    """Return, for each file, a value that changes when the file does. Call it before reading them."""

    def stamp(file: Path) -> Hashable:
        try:
            status = file.stat()
        except OSError:
            return None
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    return {file: stamp(file) for file in files}


class Loaded(NamedTuple):
    """A tokenizer, and what the cache needs in order to tell when to drop it."""

    tokenizer: Tokenizer
    memory: int  # Estimated bytes, without those of a fast engine, which is built later.
    files_read: Stamps  # A change to one of these drops it.
    expires: float = math.inf


@dataclass
class _Entry:
    stamp: Hashable
    future: Future[Loaded] = field(default_factory=Future)

    @property
    def memory(self) -> int:
        loaded = self.future.result()
        return loaded.memory + loaded.tokenizer.fast.memory

    def has_changed(self) -> bool:
        """Return whether it was loaded, and has since expired or one of its files has changed."""
        if not self.future.done() or self.future.exception():
            return False
        loaded = self.future.result()
        return time.time() >= loaded.expires or stamps_of(loaded.files_read) != loaded.files_read


class TokenizerCache:
    """Loaded tokenizers by key, for any number of threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: dict[Hashable, _Entry] = {}  # The most recently used is last.

    def get(self, key: Hashable, stamp: Hashable, load: Callable[[], Loaded], limits: Settings) -> Tokenizer:
        """Return the tokenizer cached under `key`, or call `load` and cache its result.

        It is loaded again when it expires, or `stamp` or a file that it read changes. Callers that ask
        together share one load, and its failure too; a failure is not cached.
        """
        outdated = self._entries.get(key)
        if outdated and not outdated.has_changed():  # Outside the lock, which a slow disk must not hold.
            outdated = None
        with self._lock:
            known = self._entries.pop(key, None)
            usable = known if known and known is not outdated and known.stamp == stamp else None
            entry = self._entries[key] = usable or _Entry(stamp)
        if entry is not known:
            try:
                entry.future.set_result(load())
            except BaseException as error:
                with self._lock:
                    if self._entries.get(key) is entry:
                        del self._entries[key]
                entry.future.set_exception(error)
                raise
        tokenizer = entry.future.result().tokenizer
        self._trim(entry, limits)
        return tokenizer

    def _trim(self, newest: _Entry, limits: Settings) -> None:
        """Drop the least recently used entries, but never `newest`, until the cache is within its limits."""
        with self._lock:
            loaded = {key: entry for key, entry in self._entries.items() if entry.future.done()}
            count, memory = len(loaded), sum(entry.memory for entry in loaded.values())
            for key, entry in loaded.items():
                is_over = count > limits.max_tokenizers or memory > limits.max_memory_bytes
                if is_over and entry is not newest:
                    del self._entries[key]
                    count, memory = count - 1, memory - entry.memory
