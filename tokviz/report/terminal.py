"""Draws blocks in a terminal, with rich. No text can move the cursor or hide."""

import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.console import Console, RenderableType
from rich.text import Text

from tokviz.core.findings import WARNING
from tokviz.picture.visible import visible
from tokviz.report.blocks import (
    BarRow,
    Bars,
    Block,
    Button,
    Column,
    Facts,
    Figures,
    FindingNote,
    Group,
    Inline,
    Link,
    Meter,
    Only,
    Paragraph,
    Picture,
    Section,
    Sheet,
    Span,
    Table,
    TokenText,
)

_STYLES = {"": "", "plain": "", "good": "green", "warn": "yellow", "bad": "bold red", "muted": "dim"}
_FOLDED = {"overflow": "fold"}  # A column that breaks a long word, and never shortens it.
_GAP = None  # Among what is drawn: a blank line, if anything stands on both sides of it.


class _Sentence(Text):
    """Text to break between words. Left to itself, a terminal would break it inside a word or a number."""


def print_blocks(blocks: Block, console: Console) -> None:
    """Print a report. Tables wrap in their columns, and sentences at a terminal's edge; nothing else does."""
    started = gap = False
    for drawn in _blocks(blocks):
        if drawn is _GAP:
            gap = started
            continue
        if gap:
            console.print()
        wraps = console.is_terminal and isinstance(drawn, _Sentence)
        console.print(drawn if isinstance(drawn, Text) else _laid_out(drawn, console), soft_wrap=not wraps)
        started, gap = True, False


def plain_text(blocks: Block) -> str:
    """Return a report as it is printed into a pipe."""
    text = io.StringIO()
    options: dict[str, Any] = {
        "markup": False,
        "emoji": False,
        "force_terminal": False,
        "force_jupyter": False,
    }
    print_blocks(blocks, Console(file=text, width=200, **options))
    return text.getvalue().rstrip("\n")


def _laid_out(table: RenderableType, console: Console) -> Text:
    """Return a table's lines without the spaces that pad its last column."""
    lines = []
    for segments in console.render_lines(table, pad=False):
        lines.append(Text.assemble(*((segment.text, segment.style or "") for segment in segments)))
        lines[-1].rstrip()
    return Text("\n").join(lines)


def _blocks(block: Block) -> Iterator[RenderableType | None]:
    match block:
        case None:
            pass
        case str():
            raise TypeError(f"Text among blocks needs a Paragraph: {block!r}")
        case Only():
            if "terminal" in block.media:
                yield from _blocks(block.content)
        case Paragraph():
            if line := inline_text(Span(block.content, block.tone)):
                yield line if "tv-mono" in block.css else _Sentence.assemble(line)
        case FindingNote():
            yield _finding(block)
        case Figures():
            figures = " · ".join(f"{figure} {name}" for figure, name in block.figures)
            yield _Sentence.assemble(inline_text(Span(figures, strong=True)))
        case TokenText() | Picture():
            if drawn := inline_text(block):
                yield drawn
        case Facts():
            if block.facts:
                yield from (_grid([{"style": "dim", "no_wrap": True}, _FOLDED], block.facts), _GAP)
        case Table():
            yield from (_GAP, _table(block), _GAP)
        case Bars():
            if block.rows:
                yield from (_bars(block), _GAP)
        case Section():
            yield from _section(block)
        case Group():
            yield from _blocks(block.blocks)
        case Sheet():
            # Ids are there to be copied, so they stay on one line.
            ids = (Text.assemble(each) if isinstance(each, Text) else each for each in _blocks(block.ids))
            yield from (_GAP, *_blocks(block.body), _GAP, *ids, _GAP)
            yield from _blocks([Paragraph(block.summary), block.remarks])
        case _:
            for each in block:
                yield from _blocks(each)


def inline_text(content: Inline, verbatim: bool = False) -> Text:
    """Return a line's content as rich text. With `verbatim`, line breaks are kept."""
    match content:
        case None:
            return Text()
        case str():
            return Text(visible(content, keep_lines=verbatim))
        case Only():
            return inline_text(content.content, verbatim) if "terminal" in content.media else Text()
        case Span():
            text = inline_text(content.content, verbatim or content.verbatim)
            styles = [
                _STYLES[content.tone],
                "bold" if content.strong else "",
                "underline" if content.mark else "",
            ]
            if style := " ".join(filter(None, styles)):
                text.stylize_before(style)
            return text
        case Link() | Button():
            return inline_text(content.content, verbatim) if content.keep_text else Text()
        case Meter():
            bar = "█" * round(content.share * content.width) or ("▏" if content.share else "")
            return Text.assemble((bar, _STYLES[content.tone] or "blue"))
        case TokenText():
            from tokviz.picture.terminal import tokens_text  # It imports NumPy, which few reports need.

            return tokens_text(content.tokens, content.cut)
        case Picture():
            return content.terminal() if content.terminal else Text()
        case _:
            return Text.assemble(*(inline_text(each, verbatim) for each in content))


def _finding(finding: FindingNote) -> Text:
    style = "bold yellow" if finding.severity == WARNING else "cyan"
    line = Text.assemble((f"{finding.severity} {finding.kind}", style))
    if where := inline_text(finding.where):
        line = Text.assemble(line, " (", where, ")")
    return _Sentence.assemble(line, ": ", inline_text(finding.message))


def _section(section: Section) -> Iterator[RenderableType | None]:
    yield _GAP
    titles = [inline_text(Span(section.title, strong=True)), inline_text(section.aside)]
    if title := Text("  ").join(filter(None, titles)):
        yield title
    body = list(_blocks(section.blocks))
    while body and body[0] is _GAP:  # The title stays on top of what it names.
        del body[0]
    yield from (*body, _GAP)


def _grid(columns: Sequence[dict[str, Any]], rows: Iterable[Sequence[Inline]]) -> RenderableType:
    """Return a table without lines. Each column is given as the arguments of rich's `add_column`."""
    import rich.table  # It is slow to import, and `show` draws no table.

    grid = rich.table.Table(box=None, pad_edge=False, show_header="header" in columns[0])
    for column in columns:
        grid.add_column(**column)
    for row in rows:
        grid.add_row(*map(inline_text, row))
    return grid


def _table(table: Table) -> RenderableType:
    indexes, rows = table.visible_in("terminal")
    indexes.sort(key=lambda index: table.columns[index].path)
    columns = [table.columns[index] for index in indexes]
    titles: list[Inline] = [Span(column.title, strong=True) for column in columns]
    cells = [[row.cells[index] for index in indexes] for row in rows]
    if columns[-1].path:
        return _unwrapped(columns, [list(map(inline_text, row)) for row in (titles, *cells)])
    styles = [
        _FOLDED | {"header": inline_text(title), "justify": "right" if column.number else "left"}
        for column, title in zip(columns, titles, strict=True)
    ]
    return _grid(styles, cells)


def _unwrapped(columns: Sequence[Column], rows: Sequence[Sequence[Text]]) -> Text:
    """Return a table as plain lines, whose last cells run on as far as they need."""
    for index, column in enumerate(columns[:-1]):
        width = max(row[index].cell_len for row in rows)
        for row in rows:
            row[index].align("right" if column.number else "left", width)
    return Text("\n").join(Text("  ").join(row) for row in rows)


def _bars(bars: Bars) -> RenderableType:
    figures = max((len(row.written) for row in bars.rows if isinstance(row, BarRow)), default=0)
    rows: list[list[Inline]] = [
        [*[None] * (1 + figures), row] if isinstance(row, str) else [row.label, *row.written, bars.meter(row)]
        for row in bars.rows
    ]
    return _grid([_FOLDED, *[{"justify": "right", "no_wrap": True}] * figures, {"overflow": "crop"}], rows)
