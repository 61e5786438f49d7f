"""Draws blocks as HTML, for the page, a notebook or a saved file. All text is escaped on the way."""

import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import regex
from markupsafe import Markup, escape

from tokviz.core.findings import KINDS, WARNING
from tokviz.picture.html import STYLE_SHEET, marked_html
from tokviz.picture.marks import cut_classes
from tokviz.picture.visible import visible
from tokviz.report.blocks import (
    CHARACTERS_PER_TOKEN,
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
    Notice,
    Only,
    Paragraph,
    Picture,
    Section,
    Sheet,
    Span,
    Table,
    TokenText,
)

_FOLDER = Path(__file__).parent
# The style sheets that the page and a notebook both need.
SHARED_SHEETS = [STYLE_SHEET, _FOLDER / "blocks.css", _FOLDER / "results.css"]

_RIGHT_TO_LEFT_WORD = regex.compile(r'([\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Bidi_Class=AN}][^ "\n]*)')
_NOTHING = Markup()


def page_html(blocks: Block) -> str:
    """Return a report for the page, with its links and buttons."""
    drawn = _Drawer("page").draw(blocks)
    return str(tag("div", drawn, css="tv-report tv-stack")) if drawn else ""


def fragment_html(content: "Block | Inline") -> Markup:
    """Return content for the page without a report's frame, to go inside other HTML."""
    return _Drawer("page").draw(content)


def notebook_html(blocks: Block) -> str:
    """Return a report for a notebook, with its styles."""
    report = tag("div", _Drawer("notebook").draw(blocks), css="tv-report tv-stack")
    # Without the last two classes, Jupyter typesets what lies between two dollar signs.
    frame = tag("div", report, css="tv-notebook tex2jax_ignore mathjax_ignore")
    return f"<style>{_notebook_styles()}</style>{frame}"


def standalone_html(blocks: Block, title: str) -> str:
    """Return a report as a whole document, which needs no other file and runs no script."""
    page = Markup((_FOLDER / "standalone.html").read_text("utf-8"))
    styles = Markup("".join(sheet.read_text("utf-8") for sheet in SHARED_SHEETS))
    return str(page.format(title=visible(title), styles=styles, body=_Drawer("notebook").draw(blocks)))


def tag(name: str, /, *children: object, css: str = "", **attributes: Any) -> Markup:
    """Return an element. Children that are not `Markup` are escaped and made visible; None is left out.

    In an attribute's name `_` stands for `-`. One that is True has no value; None and False leave it out.

    >>> print(tag("td", "a < b", tag("i"), css="wide", data_row=1, hidden=True, title=None))
    <td class="wide" data-row="1" hidden>a &lt; b<i></i></td>
    """
    opening = name
    for key, value in {"class": " ".join(css.split()) or None, **attributes}.items():
        if value is not None and value is not False:
            opening += " " + key.replace("_", "-") + ("" if value is True else f'="{escape(value)}"')
    inside = "".join(
        child if isinstance(child, Markup) else escape(visible(str(child)))
        for child in children
        if child is not None
    )
    return Markup(f"<{opening}>" if name == "input" else f"<{opening}>{inside}</{name}>")


@cache
def _notebook_styles() -> str:
    """Return the rules, nested in the view's class so that they reach nothing else in the notebook."""
    sheets = (_FOLDER / "notebook.css", *SHARED_SHEETS)
    rules = "".join(sheet.read_text("utf-8") for sheet in sheets)
    rules = " ".join(re.sub(r"(?s)/\*.*?\*/", "", rules).replace(":root", "&").split())
    # The class is repeated to outweigh the notebook's own rules.
    return f".tv-notebook.tv-notebook.tv-notebook {{ {rules} }}"


@dataclass(frozen=True)
class _Drawer:
    medium: str  # page or notebook.
    verbatim: bool = False  # These two say what kind of `Span` it is drawing in.
    isolated: bool = False

    def draw(self, content: "Block | Inline") -> Markup:
        match content:
            case None:
                return _NOTHING
            case str():
                return self._text(content)
            case Only():
                return self.draw(content.content) if self.medium in content.media else _NOTHING
            case Span():
                return self._span(content)
            case Link() | Button():
                return self._control(content)
            case Meter():
                css, length = f"tv-meter {_ink(content.tone)}", f"width:{content.share:.1%}"
                return tag("i", css=css, style=length) if content.share else _NOTHING
            case TokenText():
                return self._token_text(content)
            case Picture():
                return Markup(content.html()) if content.html else _NOTHING
            case Paragraph():
                style = (
                    f"tv-notice {_fill(content.tone)}" if isinstance(content, Notice) else _ink(content.tone)
                )
                return self._element("p", content.content, f"{style} {content.css}", content.attributes)
            case FindingNote():
                return self._finding(content)
            case Figures():
                figures = (tag("span", tag("b", figure), " ", name) for figure, name in content.figures)
                return tag("div", *figures, css="tv-figures")
            case Facts():
                return self._facts(content)
            case Table():
                return self._table(content)
            case Bars():
                return self._bars(content)
            case Section():
                return self._section(content)
            case Group():
                return self._element("div", content.blocks, content.css, content.attributes)
            case Sheet():
                return self._sheet(content)
            case _:
                return _NOTHING.join(map(self.draw, content))

    def _element(
        self, name: str, content: "Block | Inline", css: str, attributes: Mapping[str, Any] | None = None
    ) -> Markup:
        """Return an element around `content`, or nothing if that is empty."""
        inside = self.draw(content)
        return tag(name, inside, css=css, **(attributes or {})) if inside else _NOTHING

    def _text(self, text: str) -> Markup:
        text = visible(str(text), keep_lines=self.verbatim)
        if self.isolated or text.isascii():
            return escape(text)
        # Each right-to-left word is isolated, so that a list of them keeps its order.
        parts = _RIGHT_TO_LEFT_WORD.split(text)
        return _NOTHING.join(tag("bdi", part) if index % 2 else part for index, part in enumerate(parts))

    def _span(self, span: Span) -> Markup:
        inner = replace(self, verbatim=self.verbatim or span.verbatim, isolated=self.isolated or span.isolate)
        inside = inner.draw(span.content)
        if span.isolate:
            inside = tag("bdi", inside)
        flags = {"tv-mono": span.mono, "tv-badge": span.badge, "tv-verbatim": span.verbatim}
        classes = [name for name, applies in flags.items() if applies]
        classes += [_fill(span.tone) if span.badge else _ink(span.tone), span.css]
        name = "mark" if span.mark else "b" if span.strong else "span"
        return tag(name, inside, css=" ".join(classes), title=visible(span.title) or None, **span.attributes)

    def _control(self, control: Link | Button) -> Markup:
        if self.medium != "page":
            return self.draw(control.content) if control.keep_text else _NOTHING
        inside = self.draw(control.content)
        if isinstance(control, Link):
            return tag("a", inside, css=control.css, href=control.href, **control.attributes)
        return tag("button", inside, css=control.css, **{"type": "button", **control.attributes})

    def _token_text(self, text: TokenText) -> Markup:
        most = sys.maxsize // CHARACTERS_PER_TOKEN if text.most_tokens is None else text.most_tokens

        def classes_of(first: int, end: int) -> str:
            return cut_classes(text.cut, first, end) + (
                text.classes_of(first, end) if text.classes_of else ""
            )

        headings = {index: str(self.draw(heading)) for index, heading in text.headings.items()}
        return Markup(marked_html(text.tokens, most, most * CHARACTERS_PER_TOKEN, classes_of, headings))

    def _finding(self, finding: FindingNote) -> Markup:
        head = [
            Span(finding.severity, "warn" if finding.severity == WARNING else "", badge=True),
            Span(KINDS[finding.kind].title, strong=True),
            Span(finding.kind, "muted", mono=True),
        ]
        where = self._element("span", finding.where, "tv-muted tv-end")
        return tag(
            "div",
            tag("div", self.draw(head), where, css="tv-head"),
            self._element("p", finding.message, "tv-muted"),
            css="tv-finding",
            data_kind=finding.kind,
        )

    def _facts(self, facts: Facts) -> Markup:
        pairs = [tag("dt", self.draw(label)) + tag("dd", self.draw(value)) for label, value in facts.facts]
        return tag("dl", *pairs, css=f"tv-facts {facts.css}") if pairs else _NOTHING

    def _table(self, table: Table) -> Markup:
        indexes, rows = table.visible_in(self.medium)
        columns = [table.columns[index] for index in indexes]
        head = tag("tr", *(self._cell(column, column.title, "col") for column in columns))
        body = []
        for row in rows:
            cells = (
                self._cell(column, row.cells[index], "row" if column.header else None)
                for index, column in zip(indexes, columns, strict=True)
            )
            body.append(tag("tr", *cells, css=row.css, **row.attributes))
            if opened := self._element("div", row.opened, "tv-section"):
                body.append(tag("tr", tag("td", opened, colspan=len(columns)), css="tv-opened"))
        drawn = tag("table", tag("thead", head), tag("tbody", *body), css=f"tv-table {table.css}")
        return tag("div", drawn, css="tv-scroll", tabindex=0) if table.scroll else drawn

    def _cell(self, column: Column, content: Inline, scope: str | None) -> Markup:
        """Return a cell. With a `scope`, it is the header of its column or row."""
        css = f"tv-number {column.css}" if column.number else column.css
        return tag("th" if scope else "td", self.draw(content), css=css, scope=scope)

    def _bars(self, bars: Bars) -> Markup:
        """Return a table with bars in it, so that it reads without them too."""
        rows = []
        for row in bars.rows:
            if isinstance(row, str):
                rows.append(tag("tr", tag("td", tag("span", row), colspan=3), css="tv-divider"))
                continue
            label = tag("th", self.draw(row.label), scope="row")
            cells: Sequence[Inline] = [bars.meter(row), *row.written]
            rows.append(tag("tr", label, *(tag("td", self.draw(cell)) for cell in cells)))
        return tag("table", *rows, css="tv-bars") if rows else _NOTHING

    def _section(self, section: Section) -> Markup:
        css = f"tv-card {section.css}" if section.card else section.css
        if section.folded is not None:
            summary = tag("summary", self.draw([section.title, section.aside]))
            body = tag("div", self.draw(section.blocks), css="tv-section")
            return tag("details", summary, body, css=css, open=not section.folded, **section.attributes)
        titles = self._element("h3", section.title, "") + self.draw(section.aside)
        head = tag("div", titles, css="tv-head") if titles else _NOTHING
        inside = head + self.draw(section.blocks)
        return tag("section", inside, css=f"tv-section {css}", **section.attributes) if inside else _NOTHING

    def _sheet(self, sheet: Sheet) -> Markup:
        scrolling = {"tabindex": 0, "role": "group", "aria-label": "Tokens"}
        return tag(
            "div",
            self._element("div", sheet.summary, "tv-sheet-head"),
            self._element("div", sheet.body, "tv-rows", scrolling),
            self._element("div", sheet.ids, "tv-sheet-ids"),
            self._element("div", sheet.remarks, "tv-remarks tv-section"),
            css="tv-sheet",
        )


def _fill(tone: str) -> str:
    """Return the class that gives a box the color of `tone`."""
    return f"tv-{tone}" if tone else ""


def _ink(tone: str) -> str:
    """Return the class that gives text the color of `tone`."""
    return f"tv-{tone}-ink" if tone in ("good", "warn", "bad") else _fill(tone)
