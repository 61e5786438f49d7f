"""Find the header and delimiter of a CSV or TSV file, and read the rows under it."""

import importlib.util
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from tokviz.runtime.errors import InputError

UNNAMED = "unnamed: "  # Followed by its index, as pandas names a column that has no header.
_NO_DELIMITER = "\uffff"  # A noncharacter, since csv must have one.
_QUOTE_REMEDY = "Quote the whole cell, and double each quote in it."
_RECORDS_TO_TELL = 40
_TITLE_RECORDS = 20
_PREAMBLES = ("#", "sep=")  # A comment, and the line that tells Excel the delimiter.


def _private_csv() -> Any:
    """Return a copy of `_csv` that takes cells of any size. In the shared one, that would hold for all."""
    spec = importlib.util.find_spec("_csv")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2**31 - 1)
    return module


csv = _private_csv()


class Header(NamedTuple):
    """A table's header record, and how well the lines under it agree with it."""

    line: int  # Where it starts, from 1.
    last_line: int
    cells: list[str]
    delimiter: str
    is_known: bool  # It names a known column.
    fit: float  # The share of the records from here on that have as many cells.
    may_be_row: bool = False  # What stands above it may be a title, or the real header and rows.

    def quoted(self, name: str) -> str:
        """Return its place and its text, to open a sentence about the file `name`."""
        written = self.delimiter.join(self.cells[: filled_width(self.cells)])[:60]
        return f"Line {self.line} of {name}, {written.encode(errors='replace').decode()!r},"


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """Return a column's name as it is compared: in lower case, with white space collapsed."""
    return " ".join(name.split()).lower()


def header_of(head: Sequence[str], suffix: str, known: Collection[str]) -> Header | None:
    """Return the likeliest header in a file's first lines, by any delimiter. None if all are empty.

    csv.Sniffer is of no use here: it takes the commas of one column's prose for delimiters, or gives up.
    """
    delimiters = ",;\t|" if suffix == ".csv" else "\t,;|"  # A tie goes to the first.
    readings = [_header_by(head, delimiter, known) for delimiter in delimiters]
    if None in readings:
        return None
    return max(
        filter(None, readings),
        key=lambda each: (each.is_known, len(each.cells) > 1, each.fit, len(each.cells)),
    )


def _header_by(head: Sequence[str], delimiter: str, known: Collection[str]) -> Header | None:
    """Return the first record that names a `known` column, or else the first that is not a title."""
    reader = csv.reader(head, delimiter=delimiter)
    records, ends = [], [0]
    for cells in islice(reader, _RECORDS_TO_TELL):
        records.append(cells)
        ends.append(reader.line_num)
    widths = list(map(filled_width, records))
    filled = [index for index, width in enumerate(widths) if width]
    if not filled:
        return None

    def is_title(index: int, width: int) -> bool:
        """Return whether a record is narrower than the table, or short with an empty line under it."""
        is_set_off = widths[index] < width and widths[index + 1 : index + 2] == [0]
        return len(records[index]) < width or 2 * widths[index] <= width or is_set_off

    def fit(index: int) -> float:
        """Return the share of the filled records from this one on that have as many cells."""
        below = [each for each in filled if each >= index]
        return sum(len(records[each]) == len(records[index]) for each in below) / len(below)

    def header(index: int, is_known: bool, may_be_row: bool = False) -> Header:
        cells = records[index]
        return Header(ends[index] + 1, ends[index + 1], cells, delimiter, is_known, fit(index), may_be_row)

    for index in filled[:_TITLE_RECORDS]:
        if not any(column_key(cell) in known for cell in records[index] if len(cell) < 1000):
            continue
        above = [each for each in filled if each < index and not records[each][0].startswith(_PREAMBLES)]
        if not above or (fit(index) > 0.5 and all(is_title(each, widths[index]) for each in above)):
            # A comment as wide as the table may be its header, whose first column is called #.
            is_as_wide = any(widths[each] == widths[index] > 1 for each in range(index) if each not in above)
            return header(index, True, may_be_row=is_as_wide)
        if not widths[index - 1] and max(widths[:index]) <= 2:  # A title may be as wide as a narrow table.
            return header(index, True, may_be_row=widths[above[0]] >= widths[index])
    counts = Counter(filter(None, widths))
    usual = max(counts, key=lambda width: (counts[width], width))
    index = next(index for index in filled if not is_title(index, usual))
    # Rows that do not agree with it are one column's prose, with commas in it.
    return header(index if fit(index) > 0.5 else filled[0], False)


def filled_width(cells: list[str]) -> int:
    """Return the number of cells, without the empty ones with which a spreadsheet ends a line."""
    return max((index for index, cell in enumerate(cells, 1) if cell.strip()), default=0)


def table_rows(
    name: str, lines: Iterator[str], header: Header, known: Collection[str]
) -> Iterator[tuple[int, dict[str, str] | str, str]]:
    """Yield each row's line number, its cells by column (or why it is broken), and its raw text."""
    for key, count in Counter(map(column_key, header.cells)).items():
        if count > 1 and key in known:
            raise InputError(f"{name} has {count} columns named {key!r}. Rename all but one.")
    all_names = _distinct(header.cells)
    names = all_names[: filled_width(header.cells)]
    for number, cells, written in _split_records(islice(lines, header.last_line, None), header):
        if isinstance(cells, str):
            yield number, cells, written
        elif not any(map(str.strip, cells)):
            continue
        elif len(cells) == len(names):
            yield number, dict(zip(names, cells, strict=True)), written
        elif len(cells) < len(names) or any(cells[len(all_names) :]):
            counted = f"The row's cells number {len(cells)}, and the header's {len(all_names)}."
            yield number, f"{counted} Quote any cell that holds {header.delimiter!r}.", written
        else:
            width = max(len(names), filled_width(cells))
            yield number, dict(zip(all_names, cells[:width], strict=False)), written


def _distinct(cells: list[str]) -> list[str]:
    """Return a name of its own for each column, as pandas does, so that no cell hides another.

    >>> _distinct(["tag", "", "tag"])
    ['tag', 'unnamed: 1', 'tag.1']
    """
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for index, cell in enumerate(cells):
        name = cell if cell.strip() else f"{UNNAMED}{index}"
        while name in names:
            repeats[cell] += 1
            name = f"{cell}.{repeats[cell]}"
        names[name] = None
    return list(names)


def _split_records(lines: Iterator[str], header: Header) -> Iterator[tuple[int, list[str] | str, str]]:
    """Yield each record's line number, its cells (or why it is broken), and its raw text.

    A quote that is never closed takes in the lines after it, so those are read again, once. Many programs
    write TSV with no quoting, so there a line that is not validly quoted is plain text. So is a line of one
    column that merely begins with a quotation.
    """
    number, width, is_tsv = header.last_line + 1, len(header.cells), header.delimiter == "\t"
    # One column has no delimiter, so a spreadsheet that parts cells by ; leaves its commas unquoted.
    delimiter = header.delimiter if width > 1 else _NO_DELIMITER
    to_reread: deque[str] = deque()
    row_lines: list[str] = []  # The lines that the reader has taken for the present record.

    def remaining() -> Iterator[str]:
        while to_reread:
            row_lines.append(to_reread.popleft())
            yield row_lines[-1]
        for line in lines:
            row_lines.append(line)
            yield line

    reader = csv.reader(remaining(), delimiter=delimiter, strict=True)
    while True:
        is_second_reading = bool(to_reread)
        try:
            cells = next(reader, None)
            if cells is None:
                return
            # A quote at the start of one row, and another at the end of a later one.
            is_unquoted = (
                delimiter == "\t"
                and len(row_lines) > 1
                and all(line.count("\t") == width - 1 for line in row_lines)
            )
            if not is_unquoted:
                yield number, cells, "".join(row_lines)
        except csv.Error:
            if not is_second_reading:
                to_reread.extend(row_lines[1:])
                del row_lines[1:]
            # The old reader may have met the end of the file.
            reader = csv.reader(remaining(), delimiter=delimiter, strict=True)
            is_unquoted = is_tsv or (width == 1 and not row_lines[1:] and row_lines[0].count('"') % 2 == 0)
            if not is_unquoted:
                reach = (
                    f", which takes in the lines up to {number + len(row_lines) - 1:,}"
                    if row_lines[1:]
                    else ""
                )
                yield number, f"The row has a stray quote{reach}. {_QUOTE_REMEDY}", "".join(row_lines)
        if is_unquoted:
            for line_number, line in enumerate(row_lines, number):
                yield line_number, line.rstrip("\r\n").split(delimiter), line
        number += len(row_lines)
        row_lines.clear()
