"""The text to train on: checked first, then streamed, with some lines set aside to measure on."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from tokviz.corpus.formats import binary_format
from tokviz.corpus.texts import Corpus, utf8_size
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import MB
from tokviz.runtime.text_files import name_of, open_bytes
from tokviz.runtime.wording import Report, option, silent

FEWEST_LINES_TO_HOLD_OUT = 100
SAMPLE_BYTES = MB
# A library needs over a hundred times a text's size to split it, so a longer line is fed in parts.
_LONGEST_PART = 16_384
_LONGEST_PASSAGE = 256
_BATCH_CHARACTERS = 32_768  # Enough for all cores, and little enough to add nothing to the peak of memory.
_OPENING_CHARACTERS = 50_000

EXAMPLE_NAME = "python-docs"


@dataclass(frozen=True)
class CorpusSize:
    files: int
    lines: int  # Without blank ones.
    bytes: int  # As UTF-8.


def survey(corpus: Corpus, report: Report) -> CorpusSize:
    """Check and count the whole corpus, so that a fault in its last line is found before the training."""
    for file in corpus.files:
        _check_is_text(file, corpus.options.encoding)
    lines = size = reported = 0
    for file in corpus.files:
        name = name_of(file)
        for number, line in corpus.texts_of(file):
            if line and not line.isspace():
                lines += 1
            size += utf8_size(line, name, number)
            if size > reported:
                report(f"Checking {file.name}", size, None)
                reported = size + MB
    if corpus.files and not lines:
        name = (
            name_of(corpus.files[0]) if len(corpus.files) == 1 else f"each of its {len(corpus.files):,} files"
        )
        raise InputError(f"The corpus is empty: {name} holds no text. Give a file that does.")
    return CorpusSize(len(corpus.files), lines, size)


class Reading:
    """The corpus in batches, for as many passes as needed. Each pass sets aside the same `sample`.

    The sample is spread evenly over the corpus. It is kept from the batches only when it is `held_out`.
    With `may_cut`, a corpus of a few long lines is read in passages, so that some can be held out.
    """

    def __init__(self, corpus: Corpus, size: CorpusSize, holdout: float, may_cut: bool = False) -> None:
        self.corpus, self.size = corpus, size
        self.in_passages = may_cut and holdout > 0 and size.lines < FEWEST_LINES_TO_HOLD_OUT
        if self.in_passages:
            passages = sum(bool(text.strip()) for text in self._texts())
            self.in_passages = passages >= FEWEST_LINES_TO_HOLD_OUT
            size = replace(size, lines=passages) if self.in_passages else size
        self.held_out = holdout > 0 and size.lines >= FEWEST_LINES_TO_HOLD_OUT
        self.sample: list[str] = []
        self.report: Report = silent  # The worker sets its own.
        wanted = round(size.lines * holdout) if self.held_out else size.lines
        count = max(min(wanted, SAMPLE_BYTES * size.lines // max(size.bytes, 1)), 1)
        # One line at random from each stretch: every hundredth line could fall in step with the corpus.
        chance = random.Random(0).random
        bounds = pairwise(stretch * size.lines // count for stretch in range(count + 1))
        self._chosen = {start + int(chance() * (end - start)) for start, end in bounds}

    def __iter__(self) -> Iterator[list[str]]:
        """Yield the text to train on in batches, and report how far it is read."""
        done = 0
        for batch in in_batches(self._training_texts()):
            self.report("Reading the corpus", done / max(self.size.bytes, 1), 1)
            done += len("".join(batch).encode())
            yield batch
        self.report("Learning the vocabulary", 0, None)

    def opening(self) -> list[str]:
        """Return enough of the first lines to try a split on."""
        taken, room = [], _OPENING_CHARACTERS
        for text in (line[:_LONGEST_PART] for line in self._texts()):
            taken.append(text)
            if (room := room - len(text) - 1) <= 0:
                break
        return taken

    def _training_texts(self) -> Iterator[str]:
        """Yield the lines, and fill `sample` on the way. A very long line comes in parts."""
        self.sample = []
        number, room = -1, SAMPLE_BYTES
        for line in self._texts():
            if line and not line.isspace() and (number := number + 1) in self._chosen:
                taken = self._add_to_sample(line, room)
                room -= len(taken.encode())
                line = line[len(taken) :] if self.held_out else line
            yield from _parts_of(line) if len(line) > _LONGEST_PART else [line]

    def _texts(self) -> Iterator[str]:
        for file in self.corpus.files:
            for _, line in self.corpus.texts_of(file):
                if self.in_passages:
                    yield from _parts_of(line, _LONGEST_PASSAGE)
                else:
                    yield line

    def _add_to_sample(self, line: str, room: int) -> str:
        """Add a line to the sample if it fits in `room` bytes, and return what was added.

        A first line that does not fit is cut, so that the sample is never empty.
        """
        if len(line.encode()) > room:
            line = "" if self.sample else line[:room].encode()[:room].decode(errors="ignore")
        if line:
            self.sample.append(line)
        return line


def _parts_of(line: str, longest: int = _LONGEST_PART) -> Iterator[str]:
    """Cut a long line into parts, before a space if possible: no recipe's token reaches across that."""
    start = 0
    while len(line) - start > longest:
        space = line.rfind(" ", start + 1, start + longest)
        end = space if space > 0 else start + longest
        yield line[start:end]
        start = end
    yield line[start:]


def in_batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Group texts into small batches. The last may be empty."""
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        size += len(text) + 1
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def _check_is_text(file: Path, encoding: str) -> None:
    with open_bytes(file) as opened:
        start = opened.read(8192)
    # UTF-16 has zero bytes in any text. With a byte order mark, it gets the message about its encoding.
    is_wide = start.startswith((b"\xff\xfe", b"\xfe\xff")) or b"\0" in "a".encode(encoding)
    if b"\0" in start and not is_wide and not binary_format(file, start):
        raise InputError(
            f"{name_of(file)} is a binary file, not text. Leave it out, or export its text to a text or "
            "JSONL file. If it is UTF-16 text, name that encoding, "
            f"as in {option('encoding', 'utf-16-le')}."
        )


def example_text() -> str:
    """Return a corpus that is always at hand: the language reference that comes with Python."""
    from pydoc_data.topics import topics

    # The topics quote each other, and a repeated line would be both trained on and held out.
    lines = dict.fromkeys(" ".join(line.split()) for line in "\n".join(topics.values()).splitlines())
    return "".join(f"{line}\n" for line in lines if line[:1].isalpha())
