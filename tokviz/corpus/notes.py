"""How a corpus was read, in words. They name no folder, since they reach visitors and a trained README."""

from collections.abc import Collection, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from tokviz.corpus.unread import COLUMNS_LISTED, holds_text, listed, unread_in
from tokviz.runtime.wording import option

_FILES_LISTED = 5


class Notes:
    """A file that is read again leaves the same notes."""

    def __init__(self) -> None:
        self.columns: dict[str, None] = {}
        self.left_out: dict[str, None] = {}
        self.as_lines: dict[Path, str] = {}
        self.headers: dict[Path, str] = {}
        self.broken: dict[Path, str] = {}

    def note_left_out(self, row: Mapping[str, Any], read: Collection[str]) -> None:
        """The row's other columns that hold text."""
        for key, value in unread_in(row, read):
            if key not in self.left_out and len(self.left_out) <= COLUMNS_LISTED and holds_text(value):
                self.left_out[key] = None

    def written(self) -> list[str]:
        notes = []
        if self.columns:
            notes.append(
                f"{'Columns' if len(self.columns) > 1 else 'Column'} read: {', '.join(self.columns)}."
            )
        if self.left_out:
            notes.append(
                f"Columns with text that were not read: {listed(self.left_out)}. "
                f"Name one with {option('field')}."
            )
        for by_file, others in (
            (self.as_lines, "Files read as plain lines"),
            (self.headers, "Files with an unsure header"),
            (self.broken, "Files with broken rows"),
        ):
            notes += islice(by_file.values(), _FILES_LISTED)
            if len(by_file) > _FILES_LISTED:
                notes.append(f"{others} besides these: {len(by_file) - _FILES_LISTED:,}.")
        return notes
