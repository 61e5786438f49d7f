"""Tokens drawn in a terminal."""

from itertools import pairwise

from rich.console import Console
from rich.text import Text

from tokviz.core.tokens import Tokens
from tokviz.picture.probabilities import SHADES
from tokviz.picture.visible import readable, visible

_COLORS = ("#cfe6ff", "#ffe0b3", "#d0f2cf", "#fff3a3", "#ffd6e4", "#e6d9ff")
_SPECIAL = "bold #ffffff on #4338ca"
_ADDED = "italic #ffffff on #5b6475"
_LOST = "#ffffff on #b42318"
_CUT = "bold #ffffff on #b42318"
_OVER = "dim strike"
_MARKS = str.maketrans({" ": "·", "\n": "↵", "\t": "→", "\r": "␍"})


def has_color() -> bool:
    """Return whether standard output shows color."""
    screen = Console()
    return bool(screen.color_system) and not screen.no_color


def tokens_text(tokens: Tokens, cut: range = range(0)) -> Text:
    """Return the user's text with a color for each segment, or without color with bars between them.

    A flag stands before the tokens in `cut`, which are struck out.
    """
    separator = "" if has_color() else "│"
    drawn = Text()
    parts = _segments(tokens) if tokens.spans_known else _chips(tokens)
    firsts = tokens.segments.firsts.tolist() if tokens.spans_known else range(len(tokens) + 1)
    for number, ((text, style), (first, end)) in enumerate(zip(parts, pairwise(firsts), strict=True)):
        if number and text:
            drawn.append(separator)
        if cut and first <= cut.start < end:
            drawn.append("✂ cut", _CUT).append(separator)
        if end - 1 in cut:
            style = _OVER
        for line_number, line in enumerate(text.split("\n")):
            drawn.append("\n" if line_number else "").append(line, style)
    return drawn


def shaded(texts: list[str], counts: list[int], shades: list[int]) -> Text:
    """Return segments, given with their numbers of tokens, in their SHADES: as color, or else as signs."""
    drawn, in_color = Text(), has_color()
    for text, count, shade in zip(texts, counts, shades, strict=True):
        if not count:  # No token covers it.
            drawn.append(visible(text, keep_lines=True))
            continue
        marked = _with_count(_marked(text), count) if count > 1 else _marked(text)
        body = marked.removesuffix("\n")
        for number, line in enumerate(body.split("\n")):
            drawn.append("\n" if number else "").append(line, SHADES[shade].style)
        drawn.append("│" if in_color else SHADES[shade].sign, "dim").append(marked[len(body) :])
    return drawn


def scale_text() -> Text:
    """Return the legend of `shaded`."""
    if has_color():
        return Text(" ").join(Text(f" {shade.name} ", shade.style) for shade in SHADES)
    return Text("After each token: " + "   ".join(f"{shade.sign} {shade.name}" for shade in SHADES))


def _segments(tokens: Tokens) -> list[tuple[str, str]]:
    """Return each segment's text and style."""
    segments, special = tokens.segments, tokens.is_special.tolist()
    lost = tokens.losses.error_mask(len(tokens.text))
    parts = []
    spans = zip(pairwise(segments.bounds.tolist()), pairwise(segments.firsts.tolist()), strict=True)
    for number, ((start, end), (first, last)) in enumerate(spans):
        text, style = _marked(tokens.text[start:end]), f"#111827 on {_COLORS[number % len(_COLORS)]}"
        if start == end:
            text, style = f"⟨{visible(tokens[first].piece)}⟩", _ADDED
        elif lost[start:end].any():
            style = _LOST
        elif first == last:
            text, style = visible(tokens.text[start:end], keep_lines=True), "dim"
        elif special[first]:
            style = _SPECIAL
        if last - first > 1:
            text, style = _with_count(text, last - first), f"underline {style}"
        parts.append((text, style))
    return parts


def _chips(tokens: Tokens) -> list[tuple[str, str]]:
    """Return each token's own spelling and a style, for tokens whose spans are not known."""
    return [
        (readable(token.data).translate(_MARKS), f"#111827 on {_COLORS[number % len(_COLORS)]}")
        for number, token in enumerate(tokens)
    ]


def _marked(text: str) -> str:
    """Return the text with a sign for each white space character."""
    return "↵\n".join(visible(line.translate(_MARKS)) for line in text.split("\n"))


def _with_count(text: str, count: int) -> str:
    """Return the text with `count` as a subscript, before any final line feed."""
    body = text.removesuffix("\n")
    return body + str(count).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")) + text[len(body) :]
