"""Read a corpus as bare texts, for jobs that apply no chat template and may skip no row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

from tokviz.corpus.content import Content, columns_of, content_of
from tokviz.corpus.inputs import Inputs, corpus_files
from tokviz.corpus.messages import Preference, seen_texts
from tokviz.corpus.reading import Rows, data_file, open_rows, plain_remedy
from tokviz.corpus.records import ReadOptions
from tokviz.corpus.rows import COLUMNS_LISTED, Row, holds_text, listed, unread_in
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import (
    COMPRESSED_SUFFIXES,
    STDIN,
    is_pipe,
    on_disk,
    open_raw,
    read_lines,
)
from tokviz.runtime.wording import option

_FILES_LISTED = 5
_BATCH_CHARACTERS = 500_000
_TEXT_WEIGHT = 50  # What a text costs to hold, in characters, however short it is.

LocatedText = tuple[str, str, int | None]  # A text, its file's name, and its row's number.


class Corpus:
    """Files whose texts can be read any number of times, with notes on how they were read.

    None may be a pipe: `corpus_of` copies those. With `in_memory`, the files are copies of a program's rows.
    """

    def __init__(self, files: Sequence[Path], options: ReadOptions, in_memory: bool = False) -> None:
        self.files, self.in_memory = files, in_memory
        self.options = ReadOptions(field=options.field) if in_memory else options
        self._is_plain: dict[Path, bool] = {}
        # What the notes are made of. Reading a file again adds nothing.
        self._read: dict[str, None] = {}
        self._left_out: dict[str, None] = {}
        self._header_notes: dict[str, None] = {}

    @property
    def columns(self) -> list[str]:
        return list(self._read)

    @property
    def notes(self) -> list[str]:
        """Return how the files were read. No folder is named, since visitors and a README get these."""
        notes = []
        if self._read:
            notes.append(f"{'Columns' if len(self._read) > 1 else 'Column'} read: {', '.join(self._read)}.")
        if self._left_out:
            notes.append(
                f"Columns with text that were not read: {listed(self._left_out)}. "
                f"Name one with {option('field')}."
            )
        notes += islice(self._header_notes, _FILES_LISTED)
        if len(self._header_notes) > _FILES_LISTED:
            notes.append(
                f"Files with an unsure header besides these: {len(self._header_notes) - _FILES_LISTED:,}."
            )
        return notes

    def is_plain(self, path: Path) -> bool:
        """Return whether a file is plain text, and so one text that runs on from line to line."""
        if path not in self._is_plain:
            self._open(path)
        return self._is_plain[path]

    def texts_of(self, path: Path) -> Iterator[tuple[int, str]]:
        """Return a file's texts, each after its row's number. Plain text gives every line whole."""
        if not self._is_plain.get(path):
            rows = self._open(path)
            if rows.file.format != "lines":
                return self._row_texts(rows)
        return enumerate(read_lines(path, self.options.encoding), 1)

    def _open(self, path: Path) -> Rows:
        file = data_file(path, self.options)
        if self.in_memory:
            file.format = "objects"
        rows = open_rows(file, self.options.field)
        self._is_plain[path] = file.format == "lines"
        return rows

    def _row_texts(self, rows: Rows) -> Iterator[tuple[int, str]]:
        """Yield the texts of a file of rows. A bad row raises InputError."""
        shape = rows.shape
        settled: set[str] = set()  # The columns that no further row can tell more about.
        if rows.header_note:
            self._header_notes[rows.header_note] = None
        for record in rows.records:
            try:
                row = shape.row_of(record)
                content = content_of(row, shape)
                texts = _texts_in(content)
            except InputError as error:
                raise InputError(f"{rows.file.locate(record)}: {error}{plain_remedy(rows.file)}") from None
            if not settled.issuperset(row):
                settled.update(self._note_columns(row, columns_of(row, shape, content)))
            for text in texts:
                yield record.number, text

    def _note_columns(self, row: Row, read: list[str]) -> Iterator[str]:
        """Note which of a row's columns were read and which were not, and yield those that this settles."""
        self._read |= dict.fromkeys(read)
        yield from (name for name in read if name != "system")  # A row's own system message wins over it.
        for name, value in unread_in(row, read):
            if name not in self._left_out and len(self._left_out) <= COLUMNS_LISTED and holds_text(value):
                self._left_out[name] = None
            if name in self._left_out or isinstance(value, int | float):
                yield name


def _texts_in(content: Content) -> list[str]:
    if isinstance(content, str):
        return [content]
    if isinstance(content, Preference):  # What its sides share, as the prompt, counts once.
        chosen, rejected = map(_texts_in, content)
        return chosen + list((Counter(rejected) - Counter(chosen)).elements())
    return seen_texts(content)


@contextmanager
def corpus_of(inputs: Inputs, options: ReadOptions) -> Iterator[Corpus]:
    """Yield a Corpus that can be read several times. Pipes and rows are copied to temporary files."""
    with ExitStack() as stack:
        copies = [stack.enter_context(each.copied()) for each in inputs.in_memory]
        files = corpus_files(inputs.paths)
        for index, path in enumerate(files):
            if is_pipe(path):
                with open_raw(path) as pipe:
                    # Refuse /dev/zero and its like, but not /dev/null or a terminal.
                    if path is not STDIN and path.is_char_device() and pipe.peek(1) and not pipe.isatty():
                        raise InputError(f"{path} is a device that may never end. Name a file or a pipe.")
                    files[index] = stack.enter_context(on_disk(pipe.read, path.name))
        yield Corpus(copies or files, options, in_memory=bool(copies))


def expected_size(corpus: Corpus) -> int | None:
    """Return the corpus's size in bytes, or None if it is empty or a file is compressed."""
    if any(path.suffix in COMPRESSED_SUFFIXES for path in corpus.files):
        return None
    return sum(path.stat().st_size for path in corpus.files) or None


def batches_of(texts: Iterable[LocatedText]) -> Iterator[list[LocatedText]]:
    """Group texts into batches of a bounded size. A text that is larger is alone in its own."""
    batch: list[LocatedText] = []
    size = 0
    for each in texts:
        weight = len(each[0]) + _TEXT_WEIGHT
        if batch and size + weight > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
        batch.append(each)
        size += weight
    if batch:
        yield batch


def utf8_size(text: str, name: str, number: int | None) -> int:
    """Return a located text's size in UTF-8. A lone surrogate raises an InputError that names its row."""
    try:
        return len(text) if text.isascii() else len(text.encode())
    except UnicodeEncodeError as error:
        raise InputError(
            f"Row {number} of {name} has a lone surrogate (\\u{ord(text[error.start]):04x}), which is "
            "half of a character. Remove it."
        ) from None
