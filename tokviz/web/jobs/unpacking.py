"""The limit on what a job's files unpack to. It is checked in a worker."""

from collections.abc import Sequence
from pathlib import Path

from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import size_in_words
from tokviz.runtime.text_files import open_bytes
from tokviz.runtime.wording import Report


def check_unpacked_size(paths: Sequence[Path], limit: int, report: Report) -> None:
    """A packed file's own word on its size proves nothing, so it is unpacked, no further than the limit."""
    size = 0
    for number, path in enumerate(paths):
        report(f"Checking {path.name}", number, len(paths))
        with open_bytes(path) as file:
            while block := file.read(1 << 20):
                size += len(block)
                if size > limit:
                    raise InputError(
                        f"With {path.name}, the files unpack to more than {size_in_words(limit)}. "
                        "Upload less, or use the command line, which has no such limit."
                    )
