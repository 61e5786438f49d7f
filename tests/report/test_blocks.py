import io
import re
from html import unescape

import pytest
from rich.console import Console

from tokviz.report.blocks import (
    HTML,
    TERMINAL,
    BarRow,
    Bars,
    Button,
    Column,
    Facts,
    Figures,
    FindingNote,
    Link,
    Notice,
    Only,
    Paragraph,
    Section,
    Sheet,
    Span,
    Table,
    TableRow,
)
from tokviz.report.html import fragment_html, notebook_html, page_html
from tokviz.report.terminal import print_blocks

TEXT = '<img src="x">[red]\x1b[2J\u202e'
SHOWN = r'<img src="x">[red]\x1b[2J\u202e'
BLOCKS = [
    Paragraph(Span(TEXT, title=TEXT, isolate=True)),
    Paragraph(Link(TEXT, "?a=<img", keep_text=True)),
    Notice(Button(TEXT, {"data-view": '"><img'}, keep_text=True)),
    FindingNote("bad_row", "warning", TEXT),
    Figures([("1", TEXT)]),
    Facts([("label", TEXT)]),
    Table([Column(TEXT)], []),
    Table([Column("File", path=True)], [[TEXT]]),
    Bars([BarRow(TEXT, 1)]),
    Section(TEXT, None),
    Sheet(TEXT, None),
]


def printed(blocks, width=100):
    console = Console(file=io.StringIO(), width=width)
    print_blocks(blocks, console)
    return [line.rstrip() for line in console.file.getvalue().splitlines()]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: type(block).__name__)
def test_text_stays_text(block):
    html = page_html(block)
    assert SHOWN in unescape(re.sub("<[^>]*>", "", html))
    assert not re.search("<img|[\x1b\u202e]", html)
    assert SHOWN in "".join(printed(block))


def test_links_and_buttons_are_only_on_the_page():
    block = Paragraph(["a", Link("b", "?x"), Button("c", {"data-n": 0}), Link("d", "?y", keep_text=True)])
    assert re.findall("<(a|button) ", page_html(block)) == ["a", "button", "a"]
    assert 'data-n="0"' in page_html(block)
    assert "<p>ad</p>" in notebook_html(block)
    assert printed(block) == ["ad"]


def test_content_can_be_for_one_medium():
    block = Paragraph([Only(TERMINAL, "t"), Only(HTML, "h")])
    assert (printed(block), fragment_html(block)) == (["t"], "<p>h</p>")


def test_right_to_left_words_keep_their_order_and_a_passage_stays_whole():
    assert fragment_html("אב גד") == "<bdi>אב</bdi> <bdi>גד</bdi>"
    assert fragment_html(Span("אב גד", isolate=True)) == "<span><bdi>אב גד</bdi></span>"


def test_line_breaks_are_kept_only_where_asked():
    assert printed([Paragraph("a\nb"), Paragraph(Span("c\nd", verbatim=True))]) == [r"a\nb", "c", "d"]


NUMBERS = "1001, 1002, 1003, 1004, 1005"


@pytest.mark.parametrize(
    ("block", "is_sentence"),
    [
        (Paragraph(NUMBERS), True),
        (FindingNote("bad_row", "warning", NUMBERS), True),
        (Figures([("1", NUMBERS)]), True),
        (Paragraph(NUMBERS, css="tv-mono"), False),
        (Sheet(None, None, ids=Paragraph(NUMBERS)), False),
    ],
)
def test_a_terminal_breaks_sentences_between_words_and_a_pipe_breaks_nothing(block, is_sentence):
    console = Console(file=io.StringIO(), width=20, force_terminal=True, color_system=None, _environ={})
    print_blocks(block, console)
    lines = console.file.getvalue().splitlines()
    assert all(len(line) <= 20 for line in lines) == is_sentence
    assert " ".join(lines).split()[-5:] == NUMBERS.split()
    assert len(printed(block, width=20)) == 1


def test_a_terminal_never_breaks_a_path():
    table = Table([Column("File", path=True), Column("Tokens", number=True)], [["a/" * 30, "7"]])
    assert printed(table, width=20) == ["Tokens  File", "     7  " + "a/" * 30]


def test_an_opened_row_spans_the_columns_that_are_drawn():
    columns = [Column("a"), Column("b", media=TERMINAL), Column("c")]
    html = page_html(Table(columns, [TableRow(["1", "2", "3"], opened=Paragraph("more"))]))
    assert re.search('<td>1</td><td>3</td></tr><tr[^>]*><td colspan="2">.*more', html)


def test_a_bar_is_as_long_as_its_share_of_the_largest():
    bars = Bars([BarRow("a", 8), BarRow("b", 2), BarRow("c", 0)])
    assert re.findall(r"width:([\d.]+)%", page_html(bars)) == ["100.0", "25.0"]
    assert [line.count("█") for line in printed(bars)] == [40, 10, 0]
