"""The rows of a CSV or TSV file, under its header."""

import csv
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from tokviz.runtime.errors import InputError

UNNAMED = "unnamed: "  # With its place from 0, as pandas names a column that has no header.
_NO_DELIMITER = "\uffff"  # A noncharacter, since csv must have one.
_QUOTE_REMEDY = "Quote the whole cell, and double each quote in it."


_RECORDS_TO_TELL = 40
_TITLE_RECORDS = 20
_PREAMBLES = ("#", "sep=")  # A comment, and the line that tells Excel the delimiter.


class Header(NamedTuple):
    line: int  # Where it starts, from 1.
    last_line: int
    cells: list[str]
    delimiter: str
    is_sure: bool  # It names a known column.
    fit: float  # The share of the records from here on that have as many cells.


@lru_cache(maxsize=1024)
def column_key(name: str) -> str:
    """A name as it can be typed: in any letter case, and with a space for a line break."""
    return " ".join(name.split()).lower()


def header_of(head: Sequence[str], delimiters: str, known: Collection[str]) -> Header | None:
    """The best reading of a file's first lines, or None if all cells are empty. A tie goes to the first.

    csv.Sniffer is of no use here: it takes the commas of one column's prose for delimiters, or gives up.
    """
    csv.field_size_limit(2**31 - 1)
    readings = [_header_by(head, delimiter, known) for delimiter in delimiters]
    if None in readings:
        return None
    return max(
        filter(None, readings),
        key=lambda each: (each.is_sure, len(each.cells) > 1, each.fit, len(each.cells)),
    )


def _header_by(head: Sequence[str], delimiter: str, known: Collection[str]) -> Header | None:
    reader = csv.reader(head, delimiter=delimiter)
    records, ends = [], [0]
    for cells in islice(reader, _RECORDS_TO_TELL):
        records.append(cells)
        ends.append(reader.line_num)
    widths = list(map(filled_width, records))
    filled = [place for place, width in enumerate(widths) if width]
    if not filled:
        return None

    def is_title(place: int, width: int) -> bool:
        """It is narrower than the table, or short with an empty line under it."""
        is_set_off = widths[place] < width and widths[place + 1 : place + 2] == [0]
        return len(records[place]) < width or 2 * widths[place] <= width or is_set_off

    def fit(place: int) -> float:
        below = [each for each in filled if each >= place]
        return sum(len(records[each]) == len(records[place]) for each in below) / len(below)

    def has_only_titles_above(place: int) -> bool:
        above = [each for each in filled if each < place and not records[each][0].startswith(_PREAMBLES)]
        if not above or (not widths[place - 1] and max(widths[:place]) <= 2):
            return True
        return fit(place) > 0.5 and all(is_title(each, widths[place]) for each in above)

    def header(place: int, is_sure: bool) -> Header:
        return Header(ends[place] + 1, ends[place + 1], records[place], delimiter, is_sure, fit(place))

    for place in filled[:_TITLE_RECORDS]:
        if any(
            column_key(cell) in known for cell in records[place] if len(cell) < 1000
        ) and has_only_titles_above(place):
            return header(place, True)
    usual = max(Counter(filter(None, widths)).items(), key=lambda pair: pair[::-1])[0]
    place = next(place for place in filled if not is_title(place, usual))
    # Rows that do not agree with it are one column's prose, with commas in it.
    return header(place if fit(place) > 0.5 else filled[0], False)


def filled_width(cells: list[str]) -> int:
    """Without the empty cells with which a spreadsheet fills up a line."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def table_rows(
    name: str, lines: Iterator[str], header: Header, known: Collection[str]
) -> Iterator[tuple[int, dict[str, str] | str, str]]:
    """Each row's first line, its cells by column or why it is broken, and the row as it stands."""
    for key, count in Counter(map(column_key, header.cells)).items():
        if count > 1 and key in known:
            raise InputError(f"{name} has {count} columns named {key!r}. Rename all but one.")
    all_names = [cell if cell.strip() else f"{UNNAMED}{place}" for place, cell in enumerate(header.cells)]
    names = all_names[: filled_width(header.cells)]
    for number, cells, written in _records(islice(lines, header.last_line, None), header):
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
            yield (
                number,
                dict(zip(all_names, cells[: max(len(names), filled_width(cells))], strict=False)),
                written,
            )


def _records(lines: Iterator[str], header: Header) -> Iterator[tuple[int, list[str] | str, str]]:
    """A quote that is never closed takes in the rows after it, so those are read again, once.

    Many programs write TSV with no quoting, so there a line that is not validly quoted is plain text.
    So is a line of one column that merely begins with a quotation.
    """
    number, width, is_tsv = header.last_line + 1, len(header.cells), header.delimiter == "\t"
    # One column has no delimiter, so a spreadsheet that parts cells by ; leaves its commas unquoted.
    delimiter = header.delimiter if width > 1 else _NO_DELIMITER
    again: deque[str] = deque()
    taken: list[str] = []

    def remaining() -> Iterator[str]:
        while again:
            taken.append(again.popleft())
            yield taken[-1]
        for line in lines:
            taken.append(line)
            yield line

    reader = csv.reader(remaining(), delimiter=delimiter, strict=True)
    while True:
        is_second_reading = bool(again)
        try:
            cells = next(reader, None)
            if cells is None:
                return
            # A quote at the start of one row, and another at the end of a later one.
            is_unquoted = (
                delimiter == "\t" and len(taken) > 1 and all(line.count("\t") == width - 1 for line in taken)
            )
            if not is_unquoted:
                yield number, cells, "".join(taken)
        except csv.Error:
            if not is_second_reading:
                again.extend(taken[1:])
                del taken[1:]
            # The old one may have met the end of the file.
            reader = csv.reader(remaining(), delimiter=delimiter, strict=True)
            is_unquoted = is_tsv or (width == 1 and not taken[1:] and taken[0].count('"') % 2 == 0)
            if not is_unquoted:
                reach = f", which takes in the lines up to {number + len(taken) - 1:,}" if taken[1:] else ""
                yield number, f"The row has a stray quote{reach}. {_QUOTE_REMEDY}", "".join(taken)
        if is_unquoted:
            for place, line in enumerate(taken, number):
                yield place, line.rstrip("\r\n").split(delimiter), line
        number += len(taken)
        taken.clear()
