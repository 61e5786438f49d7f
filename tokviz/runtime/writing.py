"""The one way to write: a file or a folder appears whole, or not at all, and never in place of an input."""

import errno
import os
import shutil
import signal
import sys
import tempfile
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from tokviz.runtime.errors import InputError


@contextmanager
def _unwinding_at_sigterm() -> Iterator[None]:
    """Make SIGTERM raise SystemExit, so that what is half written goes. A program's own handler stays."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def written_whole(file: Path) -> Iterator[IO[bytes]]:
    """Yield a stream whose bytes replace `file` on success. A failure leaves nothing behind."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with _unwinding_at_sigterm(), partial.open("wb") as stream:
            with suppress(OSError):  # There may be no old file, or no modes on this disk.
                shutil.copymode(file, partial)
            yield stream
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def output_file(file: Path, inputs: Iterable[Path] = ()) -> Iterator[IO[bytes]]:
    """Yield a stream for an output that the user named, which may be a link, a pipe or a device."""
    check_output(file, inputs)
    try:
        is_stream = is_descriptor(file) or (file.exists() and not file.is_file())  # No rename replaces it.
        with file.open("ab") if is_stream else written_whole(file.resolve()) as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise _unwritable(file, error.strerror) from error


def check_output(file: Path, inputs: Iterable[Path] = ()) -> None:
    """Raise InputError if `file` cannot be written or is one of the inputs. Call it before long work."""
    try:
        if file.is_file() and any(each.exists() and file.samefile(each) for each in inputs):
            raise InputError(f"{file} is one of the inputs, and would be lost. Write to another file.")
        if file.is_dir():
            raise _unwritable(file, os.strerror(errno.EISDIR))
        if file.exists() and not os.access(file, os.W_OK):  # Renaming over it would pass over its mode.
            raise _unwritable(file, os.strerror(errno.EACCES))
        file.parent.stat()
    except OSError as error:
        raise _unwritable(file, error.strerror) from error


@contextmanager
def folder_written_whole(folder: Path, replace: bool) -> Iterator[Path]:
    """Yield an empty folder to fill, which then becomes `folder`.

    Without `replace`, a `folder` that holds anything by then is an `OSError`, whoever filled it and when.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (
        _unwinding_at_sigterm(),
        tempfile.TemporaryDirectory(prefix=".tokviz-", dir=folder.parent) as scratch,
    ):
        new, old = Path(scratch, "new"), Path(scratch, "old")
        new.mkdir()
        yield new
        try:
            if folder.exists() and replace:
                folder.rename(old)
            elif folder.exists():
                folder.rmdir()
            new.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)


def is_descriptor(file: Path) -> bool:
    """Return whether the path names an open file descriptor, as `/dev/stdout` does."""
    return file.as_posix().startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))


def _unwritable(file: Path, cause: str | None) -> InputError:
    return InputError(f"{file} cannot be written: {cause}. Choose another place.")
