"""The blocks that a report is made of. `terminal.py` and `html.py` draw any of them.

A `str` is always plain text: the drawers escape it and show its hidden characters. A list is drawn item by
item, and None as nothing. `css` and `attributes` are hooks for a tab's own style sheet and script.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import quote, urlencode

if TYPE_CHECKING:
    from rich.text import Text

    from tokviz.core.tokens import Tokens

# Where a report is drawn. A notebook, like a saved file, has no viewer and runs no script.
TERMINAL = frozenset({"terminal"})
PAGE = frozenset({"page"})
NOTEBOOK = frozenset({"notebook"})
HTML = PAGE | NOTEBOOK
EVERYWHERE = TERMINAL | HTML

# A notebook saves its outputs, so it draws only the start of a long text.
NOTEBOOK_TOKENS = 2_000
CHARACTERS_PER_TOKEN = 10

Inline: TypeAlias = (
    "str | Span | Link | Button | Meter | TokenText | Picture | Only | Sequence[Inline] | None"
)
Block: TypeAlias = (
    "Paragraph | FindingNote | Figures | Facts | Table | Bars | Section | Group | Sheet"
    " | TokenText | Picture | Only | Sequence[Block] | None"
)


# Within a line.


@dataclass(frozen=True, eq=False)
class Span:
    """Text with a style."""

    content: Inline
    tone: str = ""  # good, warn, bad or muted.
    _: KW_ONLY
    strong: bool = False
    mono: bool = False
    badge: bool = False
    mark: bool = False  # Highlighted; in a terminal, underlined.
    verbatim: bool = False  # Spaces and line breaks are kept.
    isolate: bool = False  # One passage in its own direction. Otherwise each right-to-left word is isolated.
    title: str = ""  # A tooltip.
    css: str = ""
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Link:
    """A link on the page. Elsewhere it is left out, or with `keep_text` is only its content."""

    content: Inline
    href: str
    _: KW_ONLY
    keep_text: bool = False
    css: str = "tv-link"
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Button:
    """A button for the page's scripts. Elsewhere it is left out, or with `keep_text` is only its content."""

    content: Inline
    attributes: Mapping[str, Any]
    _: KW_ONLY
    keep_text: bool = False
    css: str = "tv-link"


@dataclass(frozen=True, eq=False)
class Meter:
    """One bar, as for a table's cell."""

    share: float  # Of the full length, from 0 to 1.
    tone: str = ""
    width: int = 40  # The full length in a terminal.


# Within a line, or as a block.


@dataclass(frozen=True, eq=False)
class TokenText:
    """A text colored by token. The keyword fields concern HTML alone."""

    tokens: "Tokens"
    cut: range = range(0)  # The tokens that a limit takes off.
    _: KW_ONLY
    most_tokens: int | None = None  # Draw only so many, and CHARACTERS_PER_TOKEN times as many characters.
    classes_of: Callable[[int, int], str] | None = None  # More classes for tokens[first:end], as " tv-cut".
    headings: Mapping[int, "Paragraph"] = field(default_factory=dict)  # For above a token, by its index.

    @property
    def is_cut(self) -> bool:
        """Whether HTML draws only the start."""
        most = self.most_tokens
        return most is not None and (
            len(self.tokens) > most or len(self.tokens.text) > most * CHARACTERS_PER_TOKEN
        )


@dataclass(frozen=True, eq=False)
class Picture:
    """A drawing that is particular to a feature. Only the function for the medium at hand is called.

    Nothing that they return is escaped: build HTML with `html.tag`, and pass text for rich through `visible`.
    """

    html: Callable[[], str] | None = None
    terminal: "Callable[[], Text] | None" = None


@dataclass(frozen=True, eq=False)
class Only:
    """Content for some media alone, as in `Only(TERMINAL, "--all lists them")`."""

    media: frozenset[str]
    content: Any  # A `Block` among blocks, an `Inline` within a line.


# Blocks.


@dataclass(frozen=True, eq=False)
class Paragraph:
    content: Inline
    tone: str = ""
    _: KW_ONLY
    css: str = ""
    attributes: Mapping[str, Any] = field(default_factory=dict)


class Notice(Paragraph):
    """A sentence that stands out: in a filled box, or in a terminal in its tone's color."""


@dataclass(frozen=True, eq=False)
class FindingNote:
    """A finding, under its severity and kind."""

    kind: str  # A key of `core.findings.KINDS`.
    severity: str
    message: Inline
    where: Inline = None  # The tokens or rows that it is about, or a button that shows them.


@dataclass(frozen=True, eq=False)
class Figures:
    """Headline numbers, each with its name, as in `("1,008", "tokens")`."""

    figures: Sequence[tuple[str, str]]


@dataclass(frozen=True, eq=False)
class Facts:
    """Labels, each with its value."""

    facts: Sequence[tuple[Inline, Inline]]
    _: KW_ONLY
    css: str = ""


@dataclass(frozen=True, eq=False)
class Column:
    title: Inline
    _: KW_ONLY
    number: bool = False  # Aligned to the right.
    header: bool = False  # Its cells name their rows.
    path: bool = False  # A terminal puts it last and never breaks it, so that a path can be copied.
    media: frozenset[str] = EVERYWHERE
    css: str = ""  # For each of its cells.


@dataclass(frozen=True, eq=False)
class TableRow:
    cells: Sequence[Inline]
    _: KW_ONLY
    opened: Block = None  # Drawn below the row, across all columns; in HTML alone.
    css: str = ""
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Table:
    columns: Sequence[Column]
    rows: Sequence[TableRow | Sequence[Inline]]
    _: KW_ONLY
    scroll: bool = True  # Sideways, where it is too wide.
    css: str = ""

    def visible_in(self, medium: str) -> tuple[list[int], list[TableRow]]:
        """Return the indexes of the columns that `medium` draws, and every row as a `TableRow`."""
        indexes = [index for index, column in enumerate(self.columns) if medium in column.media]
        return indexes, [row if isinstance(row, TableRow) else TableRow(row) for row in self.rows]


@dataclass(frozen=True, eq=False)
class BarRow:
    label: str
    value: float
    figures: Sequence[Inline] = ()  # Written beside the bar. By default, the value.
    tone: str = ""

    @property
    def written(self) -> Sequence[Inline]:
        return self.figures or [f"{self.value:,}"]


@dataclass(frozen=True, eq=False)
class Bars:
    """A bar chart. A `str` among the rows is a labelled line across it."""

    rows: Sequence[BarRow | str]
    _: KW_ONLY
    full: float | None = None  # The value of a bar of full length. By default, the largest.

    def meter(self, row: BarRow) -> Meter:
        full = self.full or max(each.value for each in self.rows if isinstance(each, BarRow))
        return Meter(row.value / full if full else 0, row.tone)


@dataclass(frozen=True, eq=False)
class Section:
    """Blocks under a title, which may be empty: a card in HTML, and between blank lines in a terminal."""

    title: Inline
    blocks: Block
    _: KW_ONLY
    aside: Inline = None  # Beside the title.
    card: bool = True
    folded: bool | None = None  # If not None, HTML lets the reader fold it, and it starts so.
    css: str = ""
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Group:
    """Blocks that HTML lays out together: `tv-columns` side by side, `tv-stack` one below another."""

    blocks: Block
    css: str = "tv-columns"
    _: KW_ONLY
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Sheet:
    """Tokens in a frame. HTML has the summary above them, and a terminal below, where the eye ends up."""

    summary: Inline
    body: Block
    remarks: Block = None
    _: KW_ONLY
    ids: Block = None  # Lines of numbers, right below the tokens.


# Common content.


def joined(parts: Sequence[Inline], separator: Inline = " · ") -> Inline:
    """Return the parts that are not empty, with `separator` between them.

    >>> joined(["3 tokens", None, "exact"])
    ['3 tokens', ' · ', 'exact']
    """
    return [each for part in parts if part for each in (separator, part)][1:]


def heading(title: str, about: Inline) -> Paragraph:
    """Return the line above one of several texts in a `Sheet`."""
    return Paragraph([Span(title, strong=True), Only(TERMINAL, " ·"), " ", about], css="tv-heading")


def suggestion_button(suggestion: str | None, mistyped: str | None) -> Inline:
    """Return “Use NAME”, which makes the page's pickers replace a mistyped source, or None."""
    if not suggestion or not mistyped:
        return None
    button = Button(f"Use {suggestion}", {"data-pick": suggestion, "data-instead-of": mistyped})
    return Only(PAGE, [" ", button])


def viewer_link(sources: Sequence[str], **content: str) -> str:
    """Return the address that opens `content` in the Tokenize tab.

    `content` is `text`, `ids` (comma-separated) or `chat` (JSON), with `against` or `pair` for the second
    box, and switches such as `special="0"`. It goes in the fragment, which reaches no server.

    >>> viewer_link(["gpt2", "bytes"], text="hi")
    '?tokenizer=gpt2&compare=bytes#text=hi'
    """
    query = urlencode(
        {"tokenizer": sources[0], "compare": list(sources[1:])}, doseq=True, quote_via=quote, safe="/"
    )
    return f"?{query}#{urlencode(content, quote_via=quote, errors='replace')}"
