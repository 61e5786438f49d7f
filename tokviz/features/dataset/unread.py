"""The columns of a batch that no figure comes from."""

from collections import defaultdict
from collections.abc import Collection

from tokviz.corpus.rows import Row
from tokviz.corpus.tokenized import LABEL_COLUMNS
from tokviz.corpus.unread import holds_text, unread_in


class Unread:
    def __init__(self) -> None:
        self.columns: set[str] = set()
        self.first: int | None = None  # The place of the first row in which one holds text or labels.
        self.settled: defaultdict[str, set[str]] = defaultdict(set)

    def note(self, place: int, row: Row, shape: str, read: Collection[str]) -> None:
        """Only needed for a row that has a column which is not yet `settled` for its shape."""
        settled = self.settled[shape]
        settled.update(name for name in read if name not in ("system", "prompt") or name in shape)
        for name, value in unread_in(row, read):
            self.columns.add(name)
            if self.first is None and (name in LABEL_COLUMNS or holds_text(value)):
                self.first = place
            if self.first is not None or isinstance(value, int | float):
                settled.add(name)
