"""Read a corpus as bare texts, for jobs that apply no chat template and may skip no row."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tokviz.corpus.in_memory import CopiedRows
from tokviz.corpus.messages import CHAT_COLUMNS, Preference, may_be_json, seen_texts, strings_in
from tokviz.corpus.records import DataFile, Record
from tokviz.corpus.rows import (
    COLUMNS_LISTED,
    holds_text,
    listed,
    parse_line,
    readable_rows,
    row_of,
    unread_in,
)
from tokviz.corpus.shapes import (
    columns_of,
    content_of,
    field_for,
    has_known_shape,
    known_columns,
    plain_text_error,
)
from tokviz.corpus.tables import column_key
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import COMPRESSED_SUFFIXES, DEFAULT_ENCODING, name_of, read_lines
from tokviz.runtime.wording import option

_FILES_LISTED = 5
_MAY_HOLD_TEXT = (str, list, dict)
_BATCH_CHARACTERS = 500_000
_TEXT_WEIGHT = 50  # What a text costs to hold, in characters, however short it is.

LocatedText = tuple[str, str, int | None]  # A text, its file's name, and its row's number.


class Corpus:
    """Files whose texts can be read any number of times, with notes on how they were read.

    None may be a pipe: `corpus_of` copies those. With `in_memory`, the files are copies of a program's rows.
    """

    def __init__(
        self, files: Sequence[Path], field: str | None, encoding: str, in_memory: bool = False
    ) -> None:
        self.files, self.field, self.in_memory = files, field, in_memory
        self.encoding = DEFAULT_ENCODING if in_memory else encoding
        self.plain: set[Path] = set()  # The files for which `texts_of` has given lines.
        # What the notes are made of. Reading a file again adds nothing.
        self._read: dict[str, None] = {}
        self._left_out: dict[str, None] = {}
        self._as_lines: dict[Path, str] = {}
        self._unsure_headers: dict[Path, str] = {}
        self._broken: dict[Path, str] = {}

    @property
    def columns(self) -> list[str]:
        return list(self._read)

    @property
    def read_as_lines(self) -> bool:
        return bool(self._as_lines)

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
        for by_file, others in (
            (self._as_lines, "Files read as plain lines"),
            (self._unsure_headers, "Files with an unsure header"),
            (self._broken, "Files with broken rows"),
        ):
            notes += islice(by_file.values(), _FILES_LISTED)
            if len(by_file) > _FILES_LISTED:
                notes.append(f"{others} besides these: {len(by_file) - _FILES_LISTED:,}.")
        return notes

    def texts_of(self, path: Path) -> Iterator[tuple[int, str]]:
        """Return a file's texts, each after its row's number. Plain text gives every line whole."""
        file = self._file(path)
        records = file.records()
        reason = ""  # Why the file is read as plain lines, where that needs saying.
        try:
            first = file.first_of(records)
            field = field_for(file, first, self.field)
            if self.field is None and file.form in ("jsonl", "json", "table"):
                _check_holds_rows(file, first)
            if file.form != "lines" and (file.form != "blank" or self.field is not None):
                if file.header_note:
                    self._unsure_headers[path] = file.header_note
                return self._row_texts(file, chain(first, records), field)
            reason = file.header_note
            if self.field is not None:
                if not self._has_columns:
                    raise plain_text_error(file, self.field)
                reason = "It has no columns."
        except InputError as error:
            # A folder of source code has JSON and CSV files too, which are text like the rest.
            if self.field is not None or file.form in ("unknown", "parquet", "arrow", "objects"):
                raise
            reason = str(error).replace(file.name, path.name)
        if reason:
            self._as_lines[path] = f"{path.name} was read as plain lines. {reason}"
        records.close()
        self.plain.add(path)
        return enumerate(read_lines(path, self.encoding), 1)

    def _file(self, path: Path) -> DataFile:
        if self.in_memory:
            return CopiedRows(path)
        return DataFile(path, self.encoding, known_columns(self.field), self.field, strict=True)

    @cached_property
    def _has_columns(self) -> bool:
        """Return whether any of the files is more than plain text."""
        for file in map(self._file, self.files):
            with closing(file.records()) as records:
                next(records, None)
            if file.form not in ("lines", "blank"):
                return True
        return False

    def _row_texts(
        self, file: DataFile, records: Iterator[Record], field: str | None
    ) -> Iterator[tuple[int, str]]:
        """Yield the texts of a file of rows. A broken row is read as plain text, and noted."""
        is_jsonl, name, known = file.form == "jsonl", field or "text", known_columns(field)
        column = column_key(name)
        may_be_bare = column.rpartition(".")[2] not in CHAT_COLUMNS
        broken, first_fault = 0, ""
        for position, record in enumerate(records, 1):
            number = position if is_jsonl else record.number
            try:
                value = parse_line(record.value) if isinstance(record.value, str) else record.value
                if not isinstance(value, dict):
                    texts = self._texts_in(record, field)
                elif may_be_bare and self._is_usual(value, name, known):
                    texts = [value[name]]
                    self._read[column] = None
                else:
                    texts = self._texts_in(Record(record.number, value, record.size), field)
            except InputError as error:
                unit = "line" if is_jsonl or file.form == "table" else "row"
                texts = self._as_plain_text(record)
                if not texts and self.field is not None:
                    raise InputError(f"{name_of(file.path)}, {unit} {record.number}: {error}") from None
                broken, first_fault = broken + 1, first_fault or f"{unit} {record.number}: {error}"
            for text in texts:
                yield number, text
        if broken:
            rows = "1 broken row, which was" if broken == 1 else f"{broken:,} broken rows, which were"
            self._broken[file.path] = f"{file.path.name} has {rows} read as plain text. See {first_fault}"

    def _is_usual(self, row: dict[str, Any], name: str, known: frozenset[str]) -> bool:
        """Return whether the row is a bare text under `name`, with no other column to note.

        Most rows are, and `_texts_in` takes twice as long to find that out.
        """
        text = row.get(name)
        if not isinstance(text, str) or may_be_json(text) or not _is_text(text):
            return False
        for other, value in row.items():
            if other != name and isinstance(value, _MAY_HOLD_TEXT):
                key = column_key(other)
                if key in known or (key not in self._left_out and holds_text(value)):
                    return False
        return True

    def _texts_in(self, record: Record, field: str | None) -> list[str]:
        """Return a row's texts, and note which of its columns were read and which were not."""
        row = row_of(record, field)
        shape, content = content_of(row, field)
        texts = _texts_of(content)
        if self.field is None and not all(map(_is_text, texts)):
            raise InputError("The row has a lone surrogate, which is half of a character. Remove it.")
        columns = columns_of(row, shape, content)
        self._read |= dict.fromkeys(columns)
        for key, value in unread_in(row, columns):
            if key not in self._left_out and len(self._left_out) <= COLUMNS_LISTED and holds_text(value):
                self._left_out[key] = None
        return texts

    def _as_plain_text(self, record: Record) -> list[str]:
        """Return a broken row's raw text. With a field, only a string in that column will do."""
        if self.field is not None:
            key = column_key(self.field)
            return [row[key] for row in readable_rows([record], self.field) if isinstance(row.get(key), str)]
        texts = [record.written] if record.written else strings_in(record.value)
        return [text.encode(errors="backslashreplace").decode() for text in texts]


def _texts_of(content: str | dict[str, Any] | Preference) -> list[str]:
    if isinstance(content, Preference):  # What its sides share, as the prompt, counts once.
        chosen, rejected = map(_texts_of, content)
        return chosen + list((Counter(rejected) - Counter(chosen)).elements())
    return [content] if isinstance(content, str) else seen_texts(content)


def _check_holds_rows(file: DataFile, first: list[Record]) -> None:
    """Raise InputError for a file that only looks like rows, as a package.json does."""
    rows = readable_rows(first)
    if len(rows) <= (len(first) // 2 if file.guessed else 0):
        raise InputError("It does not hold rows of text.")
    if file.left_out and not any(has_known_shape(json.loads(record.value)) for record in first):
        raise InputError(
            f"It has text outside its list, as in {file.left_out[:40]!r}. "
            f"To read only the list, use {option('field', field_for(file, first, None) or 'text')}."
        )


def _is_text(text: str) -> bool:
    """Return False if the text has a lone surrogate, which JSON can escape but UTF-8 cannot hold."""
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def located_texts(corpus: Corpus) -> Iterator[LocatedText]:
    """Yield every text of the corpus, with its file's name and its row's number."""
    for path in corpus.files:
        name = name_of(path)
        yield from ((text, name, number) for number, text in corpus.texts_of(path))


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
