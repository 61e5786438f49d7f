"""A dataset on the fast engine, and once more on the library if the engine is found to differ."""

import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from tokviz.core.engine import NAME, EngineDiffers, FastEngine, redone
from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.held import HeldRows
from tokviz.features.dataset.parallel import TooLarge
from tokviz.features.dataset.summary import Dataset, RowFigures
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.runtime.text_files import PACKED_SUFFIXES, can_be_reopened

TakeRows = Callable[[Sequence[RowFigures]], None]
_USUAL_COMPRESSION = 3


def on_engine(
    attempt: Callable[[Tokenizer], Dataset], tokenizer: Tokenizer, size: int, settings: Settings
) -> Dataset:
    """`size` is what one process has to encode. An `attempt` that fails must leave nothing behind."""
    # An engine that this process has built already is of no use to the workers.
    repays = FastEngine(tokenizer.backend).repays(size, cores=1)
    twin, note = tokenizer.for_bulk(size, settings) if repays else tokenizer.on_library, None
    if twin is not tokenizer.on_library:
        try:
            return attempt(twin)
        except EngineDiffers as differs:
            note = str(differs)
        except TooLarge:
            note = redone(f"A worker ran out of memory with {NAME}", tokenizer.backend.library)
    return replace(attempt(tokenizer.on_library), engine_dropped=note)


def size_to_encode(files: Sequence[Path | HeldRows]) -> int:
    """A guess in bytes. It is 0 if one of them could not be read again, which keeps all on the library."""
    sizes = [each.size if isinstance(each, HeldRows) else _size_of(each) for each in files]
    return 0 if None in sizes else sum(filter(None, sizes))


def _size_of(path: Path) -> int | None:
    if not can_be_reopened(path):
        return None
    is_compressed = path.suffix.lower() in (".parquet", *PACKED_SUFFIXES)
    return path.stat().st_size * (_USUAL_COMPRESSION if is_compressed else 1)


@contextmanager
def held_back(take_rows: TakeRows) -> Iterator[TakeRows]:
    """Rows that were handed over cannot be taken back, so they wait on disk until all are measured."""
    with tempfile.TemporaryFile() as file:

        def hold(rows: Sequence[RowFigures]) -> None:
            try:
                pickle.dump(rows, file)
                file.flush()
            except OSError as error:
                raise InputError(
                    f"The rows' figures cannot wait in a temporary file: {error.strerror}. "
                    "Make room, or set TMPDIR to a folder that has some."
                ) from error

        yield hold
        end = file.tell()
        file.seek(0)
        while file.tell() < end:
            take_rows(pickle.load(file))
