"""A faster engine for bulk work, checked against the tokenizer's own library on probes and on a sample."""

import random
import threading
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from tokviz.core.backend import Backend, Encode, IdRows
from tokviz.core.probes import PROBES
from tokviz.runtime.errors import InputError, TokvizError, library_failure
from tokviz.runtime.workers.cores import CORES

NAME = "fastokens"
# For each piece of the vocabulary: what the library encodes on one core during a build, and the memory kept.
_BYTES_DURING_BUILD = 30
_MEMORY = 1_200
_MEMORY_OF_THREADS = 40_000_000 * min(CORES, 32)  # Each keeps a cache of words.
_CHECKED_SHARE = 1 / 500
_EXCERPT = 1_000
_ADDED_TOKENS_PROBED = 200


class EngineDiffers(TokvizError):
    """The fast engine gave other ids than the library, so nothing that it gave can be trusted."""


class FastEngine:
    """One tokenizer's fast engine. It is built when first used, and never used again once it has differed."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._lock = threading.Lock()
        self._encode: Encode | None = None
        self._build_tried = False
        self._probed: set[bool] = set()
        self._random = random.Random()
        self._has_differed = False

    @property
    def is_running(self) -> bool:
        return self._encode is not None

    @property
    def memory(self) -> int:
        """An estimate of the bytes that it holds."""
        return _MEMORY * self._backend.fast_engine_pieces() + _MEMORY_OF_THREADS if self.is_running else 0

    def repays(self, size: int, cores: int) -> bool:
        """Return whether it would encode `size` bytes sooner than the library on that many cores."""
        if self._build_tried:
            return self.is_running and size > 0
        return 0 < cores * bytes_to_repay(self._backend) <= size  # A build uses only one core.

    def encode(self, texts: Sequence[str], parse_special: bool) -> IdRows:
        """Return the texts' ids, or raise `EngineDiffers` if a sample of them is not the library's.

        A text that the engine fails on goes to the library, and all do if it cannot be built.
        """
        encode = self._ready(parse_special)
        if encode is None or not texts:
            return self._backend.encode(texts, parse_special)
        rows = _attempt(encode, texts, parse_special) or [
            (_attempt(encode, [text], parse_special) or self._backend.encode([text], parse_special))[0]
            for text in texts
        ]
        sample = [index for index in range(len(texts)) if self._random.random() < _CHECKED_SHARE]
        self._compare([texts[index] for index in sample], [rows[index] for index in sample], parse_special)
        # A job of a few long texts is checked too.
        (text,) = self._random.choices(texts, [len(text) + 1 for text in texts])
        start = self._random.randrange(max(len(text) - _EXCERPT, 0) + 1)
        self._check(encode, [text[start : start + _EXCERPT]], parse_special)
        return rows

    def _ready(self, parse_special: bool) -> Encode | None:
        """Build and probe the engine if that is still to do, and return it."""
        with self._lock:
            if self._has_differed:
                raise self._difference()
            if not self._build_tried:
                with suppress(InputError), library_failure(InputError, "{cause}"):  # As with a broken wheel.
                    self._encode = self._backend.build_fast_engine()
                self._build_tried = True
            if self._encode and parse_special not in self._probed:
                self._check(self._encode, self._probes(), parse_special)
                self._probed.add(parse_special)
            return self._encode

    def _probes(self) -> list[str]:
        names = self._backend.added_names()
        names = self._random.sample(names, min(len(names), _ADDED_TOKENS_PROBED))
        return [*PROBES.values(), *(f"{name} a {name}{name}b\n{name}  " for name in names)]

    def _check(self, encode: Encode, texts: list[str], parse_special: bool) -> None:
        for text in texts:  # One that it fails on must not excuse the others.
            if rows := _attempt(encode, [text], parse_special):
                self._compare([text], rows, parse_special)

    def _compare(self, texts: list[str], rows: IdRows, parse_special: bool) -> None:
        expected = _attempt(self._backend.encode, texts, parse_special)
        if expected is None or not all(map(np.array_equal, rows, expected)):
            self._has_differed, self._encode = True, None
            raise self._difference()

    def _difference(self) -> EngineDiffers:
        # It quotes no text, as a server may show it to the tokenizer's other users.
        library = self._backend.library
        return EngineDiffers(
            f"The fast engine, {NAME}, gave other ids than {library}. Set TOKVIZ_FAST_ENGINE=0 to use "
            f"{library} alone."
        )


def bytes_to_repay(backend: Backend) -> int:
    """Return how many bytes one core must encode to repay building the engine, or 0 if it cannot be used."""
    return _BYTES_DURING_BUILD * backend.fast_engine_pieces()


def _attempt(encode: Encode, texts: Sequence[str], parse_special: bool) -> IdRows | None:
    """Return the ids, or None if encoding fails, as fastokens does on a run of a million spaces."""
    try:
        with library_failure(InputError, "{cause}"):
            return encode(texts, parse_special)
    except InputError:
        return None
