"""Markup that the three results on the page share."""

from collections.abc import Iterable
from html import escape

import regex

_RIGHT_TO_LEFT = regex.compile(r'([\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Bidi_Class=AN}][^ "]*)')


def in_order(text: str) -> str:
    """Escaped, with each right-to-left word isolated so that a list of them keeps its order."""
    parts = map(escape, _RIGHT_TO_LEFT.split(text))
    return "".join(f"<bdi>{part}</bdi>" if index % 2 else part for index, part in enumerate(parts))


def facts(pairs: Iterable[tuple[str, str]], more: str = "") -> str:
    """The pairs are text; `more` is markup."""
    listed = "".join(f"<dt>{escape(label)}</dt><dd>{in_order(value)}</dd>" for label, value in pairs)
    return f'<dl class="tv-facts">{listed}{more}</dl>'


def stack(*parts: str) -> str:
    return f'<div class="tv-stack cmp-result">{"".join(parts)}</div>'
