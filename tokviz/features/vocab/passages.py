"""A plain file is one text: read line by line, it would leave `\\n\\n` unused. It goes in passages."""

import re
from collections.abc import Iterator

from tokviz.core.backend import Backend
from tokviz.corpus.placed import Placed
from tokviz.corpus.texts import Corpus
from tokviz.runtime.text_files import name_of

_BLOCK = 4_000  # Characters.
_LONGEST = 500_000  # Of a passage in which the tokenizer proves no cut.
_LINE_START = re.compile(r"(?<=\n)\S")


def blocks_of(corpus: Corpus) -> Iterator[Placed]:
    """Rows, and a plain file's lines in blocks. A block that continues the one before has no number."""
    for path in corpus.files:
        name, texts = name_of(path), corpus.texts_of(path)
        if path not in corpus.plain:
            yield from ((text, name, number) for number, text in texts)
            continue
        block, is_first = "", True
        for _, line in texts:
            block += line
            if len(block) >= _BLOCK:
                yield block, name, 1 if is_first else None
                block, is_first = "", False
        if block:
            yield block, name, 1 if is_first else None


class Passages:
    """Joins blocks, and cuts them where the parts' ids add up to those of the whole."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.rest = ""  # What the next block may continue.

    def ended_by(self, blocks: list[Placed]) -> Iterator[str]:
        for text, _, number in blocks:
            cut = self._cut(text) if number is None else 0
            if cut is None:
                self.rest += text
            else:
                yield self.rest + text[:cut]
                self.rest = text[cut:]

    def _cut(self, block: str) -> int | None:
        cut = next(self._backend.cuts(block), None)
        if cut is None and len(self.rest) >= _LONGEST:
            found = _LINE_START.search(block)
            return found.start() if found else 0
        return cut
