"""The one tokenizer class, whatever the format behind it.

Ids come from the format's own library or, for much text, from the "fast engine": fastokens, which takes
seconds to build and is checked against the library only on samples.
"""

import logging
from collections.abc import Iterable, Sequence
from typing import Any, Literal, overload

import numpy as np

from tokviz.core.alignment.ink import InkTable
from tokviz.core.arrays import Ints
from tokviz.core.backend import Backend, IdRows, Profile
from tokviz.core.details import Details, details_of
from tokviz.core.engine import NAME, EngineDiffers, FastEngine
from tokviz.core.tokens import Pair, Tokens
from tokviz.core.vocab import Vocab, decoded_bytes
from tokviz.runtime import lazy
from tokviz.runtime.errors import InputError, library_failure
from tokviz.runtime.settings import Settings
from tokviz.runtime.workers.cores import CORES
from tokviz.runtime.workers.process import SentOnce

# Enough to keep every core busy, few enough that another thread's short text gets its turn soon.
_CHUNKS_PER_CALL = 16 * CORES
_FAST_CHUNKS_PER_CALL = 16 * _CHUNKS_PER_CALL
# A longer text is a paste or a file rather than typing. Its chunks are not cached, as they would push out
# everybody else's. Only such a text may go to the fast engine, so no id that may be wrong is ever cached.
_LONG_TEXT = 300_000
_CHARACTERS_CACHED = 2_000_000

FastFor = Literal["long texts", "everything", "nothing"]  # Which texts go to the fast engine.


class Tokenizer(SentOnce):
    """Turns text into tokens and back. `tokviz.load` makes one; it is thread-safe and picklable."""

    def __init__(self, source: str, backend: Backend, file: str | None = None, trusted: bool = True) -> None:
        super().__init__()
        self.source = source
        self.backend = backend
        self.file = file  # The name of the file that was read.
        self.trusted = trusted  # If not, a server uses it only in a worker.
        self._fast_for: FastFor = "long texts"
        self._long_texts_size = 0  # Characters so far. Together they may be worth building the fast engine.
        self._recent: dict[tuple[str, bool], Ints] = {}  # Chunks' ids, by text and `parse_special`.
        self._recent_size = 0

    def __repr__(self) -> str:
        return f"Tokenizer({self.source!r})"

    def __getstate__(self) -> dict[str, Any]:
        sent = ("source", "backend", "file", "trusted", "key", "_fast_for")
        return {name: vars(self)[name] for name in sent} | {
            "_long_texts_size": 0,
            "_recent": {},
            "_recent_size": 0,
        }

    def for_bulk(self, size: int, settings: Settings, cores: int = 1) -> "Tokenizer":
        """Return a copy for a job in which one process, on `cores`, encodes `size` bytes.

        It uses the fast engine if that is quicker, and encoding may then raise `EngineDiffers`.
        """
        allowed = settings.fast_engine and self._fast_for != "nothing"
        return self._copy("everything") if allowed and self.fast.repays(size, cores) else self.on_library

    @lazy
    def on_library(self) -> "Tokenizer":
        """A copy that never uses the fast engine."""
        return self._copy("nothing")

    @property
    def is_for_bulk(self) -> bool:
        """Whether it gives every text to the fast engine."""
        return self._fast_for == "everything"

    @property
    def engine(self) -> str:
        """The name of what has given a bulk job's ids in this process."""
        return NAME if self.is_for_bulk and self.fast.is_running else self.backend.library

    @lazy
    def fast(self) -> FastEngine:
        return FastEngine(self.backend)

    @property
    def vocab(self) -> Vocab:
        return self.backend.vocab

    @property
    def profile(self) -> Profile:
        """What its configuration says: special tokens' roles, limits and chat templates."""
        return self.backend.profile

    @lazy
    def details(self) -> Details:
        """A summary for reports: its type, sizes, special tokens and templates."""
        return details_of(self.source, self.file, self.backend)

    @lazy
    def ink(self) -> InkTable:
        """The table that lines tokens up with a text, ignoring case, composition and white space."""
        return InkTable(self.backend)

    @lazy
    def added_specials(self) -> tuple[list[int], list[int]]:
        """The ids that `add_special` puts before a text, and after it."""
        layout = self.backend.layout
        index = layout.index("A")  # The text's position, as in `(101, "A", 102)`.
        return [int(part) for part in layout[:index]], [int(part) for part in layout[index + 1 :]]

    @overload
    def encode(
        self, text: str, add_special: bool = True, parse_special: bool = True, *, pair: None = None
    ) -> Tokens: ...
    @overload
    def encode(
        self, text: str, add_special: bool = True, parse_special: bool = True, *, pair: str
    ) -> Pair: ...
    def encode(
        self, text: str, add_special: bool = True, parse_special: bool = True, *, pair: str | None = None
    ) -> Tokens | Pair:
        """Return the tokens of a text, or of it and `pair`. Spans and losses are found when first read."""
        _check_switches(add_special=add_special, parse_special=parse_special)
        if pair is not None:
            first, second = (self.encode(each, False, parse_special) for each in (text, pair))
            return Pair(first, second, add_special)
        _check_text(text)
        chunks = self.backend.chunks(text)  # Cut only where that changes no id.
        parts = self._cached_chunk_ids(chunks, bool(parse_special))
        by_chunk = list(zip(chunks, parts, strict=True))
        return Tokens(self, text, np.concatenate(parts), add_special, parse_special, by_chunk)

    def encode_batch(
        self, texts: Iterable[str], add_special: bool = True, parse_special: bool = True
    ) -> list[Tokens]:
        """Return the tokens of many texts, encoded on all cores where the library can."""
        _check_switches(add_special=add_special, parse_special=parse_special)
        if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
            raise InputError(
                f"encode_batch takes several texts, not one {type(texts).__name__}. "
                "Give a list of texts, or call encode."
            )
        texts = list(texts)  # A generator can be read only once.
        return [
            Tokens(self, text, np.asarray(ids, np.int32), add_special, parse_special)
            for text, ids in zip(texts, self.batch_ids(texts, parse_special), strict=True)
        ]

    def batch_ids(self, texts: Sequence[str], parse_special: bool = True) -> IdRows:
        """Return ids alone, without added specials: the cheapest way through a corpus."""
        for text in texts:
            _check_text(text)
        return self._ids(texts, parse_special, self.is_for_bulk)

    def decode(self, ids: Any) -> str:
        """Return the text of ids in a list or anything with `tolist()`. Nothing is skipped or tidied."""
        return decoded_bytes(self.vocab, self._checked_ids(ids)).decode("utf-8", "replace")

    def _copy(self, fast_for: FastFor) -> "Tokenizer":
        """Return a copy that shares the backend and the fast engine, and has its own `fast_for`."""
        copy = Tokenizer(self.source, self.backend, self.file, self.trusted)
        # Workers cache tokenizers by `key`. With the same one for every job, the engine is built once.
        copy._fast_for, copy.key, copy.fast = fast_for, f"{self.key} {fast_for}", self.fast
        return copy

    def _cached_chunk_ids(self, chunks: list[str], parse_special: bool) -> list[Ints]:
        """Return the ids of one text's chunks. After an edit, only those that it changed are encoded."""
        if len(chunks) == 1 or sum(map(len, chunks)) > _LONG_TEXT:
            return self._chunk_ids(chunks, parse_special)
        if self._recent_size > _CHARACTERS_CACHED:
            self._recent, self._recent_size = {}, 0
        recent = self._recent  # It never loses an entry, so threads need no lock.
        new = [chunk for chunk in chunks if (chunk, parse_special) not in recent]
        self._recent_size += sum(map(len, new))
        for chunk, ids in zip(new, self._chunk_ids(new, parse_special), strict=True):
            recent[chunk, parse_special] = ids
        return [recent[chunk, parse_special] for chunk in chunks]

    def _chunk_ids(self, chunks: list[str], parse_special: bool) -> list[Ints]:
        """Return the ids of one text's chunks, from the fast engine where that is quicker."""
        if self.is_for_bulk or self._repays_fast_engine(sum(map(len, chunks))):
            try:
                return self._ids_in_slices(chunks, parse_special, fast=True)
            except EngineDiffers as difference:
                if self.is_for_bulk:
                    raise
                # None of one text's ids has been handed out, so the library can still take over.
                logging.getLogger("tokviz").warning("%s", difference)
        return self._ids_in_slices(chunks, parse_special, fast=False)

    def _ids_in_slices(self, chunks: list[str], parse_special: bool, fast: bool) -> list[Ints]:
        at_once = _FAST_CHUNKS_PER_CALL if fast else _CHUNKS_PER_CALL
        return [
            np.asarray(ids, np.int32)
            for first in range(0, len(chunks), at_once)
            for ids in self._ids(chunks[first : first + at_once], parse_special, fast)
        ]

    def _repays_fast_engine(self, size: int) -> bool:
        """Count a long text, and return whether those so far are worth the fast engine's build time."""
        if size <= _LONG_TEXT or self._fast_for == "nothing" or not Settings.without_server().fast_engine:
            return False
        self._long_texts_size += size
        return self.fast.repays(self._long_texts_size, CORES)

    def _ids(self, texts: Sequence[str], parse_special: bool, fast: bool) -> IdRows:
        message = f"{self.source} failed on this text ({{cause}}). Try a shorter text or another tokenizer."
        with library_failure(InputError, message):
            return (self.fast if fast else self.backend).encode(texts, parse_special)

    def _checked_ids(self, ids: Any) -> Ints:
        """Return the ids as an array, or raise for one that is not in the vocabulary."""
        values = ids.tolist() if hasattr(ids, "tolist") else ids
        values = list(values) if hasattr(values, "__iter__") else [values]
        vocab = self.vocab
        for index, value in enumerate(values):
            if isinstance(value, bool) or not isinstance(value, int | np.integer):
                raise InputError(
                    f"Item {index} is a {type(value).__name__}, not an id. Give one row of whole numbers."
                )
            if int(value) not in vocab:
                raise InputError(
                    f"{self.source} has no id {value} (item {index}); its last is {len(vocab.pieces) - 1}. "
                    "Use the tokenizer that made these ids."
                )
        return np.array(values, np.int32)


def _check_switches(**switches: object) -> None:
    """Refuse a text given for a switch: transformers takes a pair's second text in that position."""
    for name, value in switches.items():
        if isinstance(value, Iterable):
            raise InputError(
                f"{name} must be True or False, not a {type(value).__name__}. "
                "Give a pair's second text as pair=, or give encode_batch one list of several texts."
            )


def _check_text(text: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"Text must be a str, not {type(text).__name__}. Convert it first.")
    if text.isascii():
        return
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"The text has a lone surrogate (U+{ord(text[error.start]):04X}) at character {error.start}, "
            "which no tokenizer can read. Remove it: it is half of a character, or a byte that was not UTF-8."
        ) from None
