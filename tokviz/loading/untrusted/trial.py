"""Untrusted files may hang, crash or fill the memory of what reads them, so a worker goes first."""

from dataclasses import replace

from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.folders import Place, read_place
from tokviz.runtime.errors import LoadError, library_failure
from tokviz.runtime.workers import budgets, pool
from tokviz.runtime.workers.worker import Stopped

_TEXT = "Hello, wörld! 你好 🍵\n  12345 " + "a" * 40 + "!"


def try_in_worker(place: Place) -> None:
    settings = place.access.settings
    memory = min(settings.max_worker_bytes, settings.max_memory_bytes)  # It must then fit in the server.
    try:
        pool.run(replace(budgets.untrusted(settings), memory=memory), _trial, place)
    except Stopped as error:
        raise LoadError(f"{place.path} could not be tried out. {error} Check its files.") from None


def _trial(place: Place) -> tuple[list[str], int]:
    """Reading the pieces and the losses runs everything that the page will."""
    with library_failure(LoadError, f"{place.path} is not a working tokenizer ({{cause}}). Save it again."):
        tokens = Tokenizer(str(place.path), read_place(place).backend).encode(_TEXT)
        return tokens.pieces, len(tokens.losses)
