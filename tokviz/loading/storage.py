"""Where tokviz keeps files. Public mode shares none of them with the server's own user."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from huggingface_hub import constants

from tokviz.loading.access import Access


def own_folder(access: Access, name: str) -> Path:
    return Path(constants.HF_ASSETS_CACHE, "tokviz", "public" if access.settings.public else "local", name)


def size_of(folder: Path) -> int:
    """Each file takes at least one block of the disk."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # Another process may be deleting it.
                total += max(Path(parent, name).stat().st_size, 4096)
    return total


def remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def written_whole(file: Path) -> Iterator[IO[bytes]]:
    """No reader ever sees part of the file, and a failure leaves nothing behind."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
