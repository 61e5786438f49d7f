"""A count in a terminal."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text

from tokviz.features.count import words
from tokviz.features.count.count import Counts
from tokviz.picture.visible import visible

MOST_FILES = 30
_COLORS = {"good": "green", "warn": "yellow", "bad": "bold red"}


def count_text(result: Counts, every: bool) -> Text:
    return Text("\n").join(_lines(result, every))


def _lines(result: Counts, every: bool) -> Iterator[Text]:
    """The path comes last, so that a long one pushes no number out of its column."""
    files, sums = words.table(result, None if every else MOST_FILES)
    if len(sums) > 1:
        sums[0] = sums[0]._replace(label=f"{sums[0].label} (--all lists them)")
    rows = [(words.header(result), "File"), *((line.cells, line.label) for line in (*files, *sums))]
    widths = [max(map(cell_len, column)) for column in zip(*(cells for cells, _ in rows), strict=True)]
    for place, (cells, label) in enumerate(rows):
        padded = (" " * (width - cell_len(cell)) + cell for cell, width in zip(cells, widths, strict=True))
        yield Text("  ".join([*padded, visible(label)]), "bold" if place in (0, len(rows) - 1) else "")
    notes = [Text(sentence) for sentence in (*words.left_out(result, every), *words.engines(result))]
    notes += [Text(sentence, _COLORS[tone]) for tone, sentence in words.verdicts(result)]
    if notes:
        yield from (Text(), *notes)
