"""The one store of uploads and downloads: one expiry, one disk account, and a share of it for each address.

Each entry is a folder with a name that nobody can guess. A tokenizer's outlasts the server, so that links
to it do, and any process can load it. Every other goes when the server does.
"""

import os
import re
import secrets
import shutil
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings, size_in_words
from tokviz.runtime.trust import caller

_SHARES = 4
_BLOCK_BYTES = 4096
# What a file or an entry counts as at least, so that the disk limit also bounds their number.
_LEAST_BYTES = 32_000

_lock = threading.RLock()  # Two callers must not both be given the last of the disk.
_owners: dict[Path, str] = {}  # Addresses are kept off the disk, so a restart forgets them.
_reserved: dict[Path, int] = {}  # What the entries that are being written may grow to.
_temporary: list[Path] = []


class NoRoom(InputError):
    """The store, or the caller's share of it, is full."""


def own_folder(settings: Settings, name: str) -> Path:
    """Return a folder for tokviz's own files. Public and local mode have separate ones."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "tokviz", settings.trust.mode, name)


@contextmanager
def temporary_entries() -> Iterator[Path]:
    """Make the folder for the entries that end with the server, and remove it on exit."""
    with tempfile.TemporaryDirectory(prefix="tokviz-", ignore_cleanup_errors=True) as folder:
        _temporary.append(Path(folder).resolve())
        try:
            yield _temporary[-1]
        finally:
            _temporary.pop()


def temporary_roots() -> list[Path]:
    """Return the folders that `temporary_entries` has open. Outside a server there are none."""
    return list(_temporary)


@contextmanager
def new_entry(settings: Settings, size: int = 0, lasting: bool = False) -> Iterator[Path]:
    """Yield a new, empty entry with room for `size` bytes, and remove it if filling it fails.

    A `lasting` entry outlives the server.
    """
    root = own_folder(settings, "uploads") if lasting else _temporary[-1]
    entry = root / secrets.token_hex(16)
    with _lock:
        remove_expired(settings)
        check_room(settings, size)
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        entry.mkdir()
        _owners[entry], _reserved[entry] = caller.get(), size
    try:
        yield entry
    except BaseException:
        remove(entry)
        raise
    finally:
        _reserved.pop(entry)


@contextmanager
def outside_share(entries: Iterable[Path]) -> Iterator[None]:
    """Leave entries out of their owner's share while their replacements are written."""
    with _lock:
        owners = {entry: _owners.pop(entry) for entry in entries if entry in _owners}
    try:
        yield
    finally:
        with _lock:
            _owners.update(owners)


def lasting_entry(settings: Settings, name: str) -> Path | None:
    """Return the lasting entry of that name, or None if there is none or it has expired."""
    if not re.fullmatch("[0-9a-f]{32}", name):
        return None
    entry = own_folder(settings, "uploads") / name
    return entry if _is_current(entry, settings) else None


def is_callers(entry: Path) -> bool:
    """Return whether the entry came from the caller's address since the server started."""
    return _owners.get(entry) == caller.get()


def temporary_entry_of(file: str) -> Path | None:
    """Return the temporary entry that holds this file, or None. No path outside them is touched."""
    for root in _temporary:
        if file.startswith(f"{root}{os.sep}") and file == os.path.normpath(file) and os.path.isfile(file):  # noqa: PTH113
            return root / Path(file).relative_to(root).parts[0]
    return None


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)  # Windows keeps a file that is open; a later round takes it.


def size_of(folder: Path, least_file_bytes: int = _BLOCK_BYTES) -> int:
    """Return the bytes under a folder, with each file counted as at least `least_file_bytes`."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # Another process may be deleting it.
                total += max(Path(parent, name).stat().st_size, least_file_bytes)
    return total


def _entries(settings: Settings) -> list[Path]:
    return [entry for root in (own_folder(settings, "uploads"), *_temporary) for entry in root.glob("*")]


def _is_current(entry: Path, settings: Settings) -> bool:
    with suppress(OSError):
        return time.time() - entry.stat().st_mtime < settings.upload_seconds
    return False


def remove_expired(settings: Settings) -> None:
    """Delete the entries that have expired, and forget their owners."""
    with _lock:
        for entry in _entries(settings):
            if entry.is_file():  # Gradio leaves an empty one each time it reads an upload.
                with suppress(OSError):
                    entry.unlink()
            elif entry not in _reserved and not _is_current(entry, settings):
                remove(entry)
        for gone in [entry for entry in _owners if not entry.exists()]:
            del _owners[gone]


def check_room(settings: Settings, size: int = 0) -> None:
    """Raise NoRoom unless `size` more bytes fit in the store and in the caller's share.

    Nothing is evicted to make room, or one visitor could delete another's files.
    """
    with _lock:
        sizes = {
            entry: max(size_of(entry, _LEAST_BYTES), _reserved.get(entry, 0), _LEAST_BYTES)
            for entry in _entries(settings)
        }
        callers = sum(taken for entry, taken in sizes.items() if is_callers(entry))
    whole, share = settings.max_disk_bytes, settings.trust.share_of(settings.max_disk_bytes, _SHARES)
    for whose, taken, limit in (("the server's", sum(sizes.values()), whole), ("your", callers, share)):
        if taken + size > limit:
            raise NoRoom(
                f"There is no room left in {whose} {size_in_words(limit)} for uploads and downloads. "
                "Try again when older ones have expired, or raise TOKVIZ_MAX_DISK_BYTES where tokviz runs."
            )
