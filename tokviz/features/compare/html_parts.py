"""Markup that the three results on the page share."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

import regex

from tokviz.features.compare.each_tokenizer import Failed, short_names
from tokviz.picture.visible import visible
from tokviz.report.blocks import viewer_link
from tokviz.report.suggestion import suggestion_html

# What to call each source, since an upload's source is only a random string.
Labels = Mapping[str, str]

_RIGHT_TO_LEFT = regex.compile(r'([\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Bidi_Class=AN}][^ "]*)')


def names(sources: Sequence[str], labels: Labels) -> list[str]:
    """Short, and escaped."""
    return list(map(escape, short_names([labels.get(source, source) for source in sources])))


def full_name(source: str, labels: Labels) -> str:
    return escape(visible(labels.get(source, source)))


def link(sources: Sequence[str], text: str, **switches: str) -> str:
    """An `href` attribute that opens the text in the Tokenize tab."""
    return f'href="{escape(viewer_link(sources, text=text, **switches))}"'


def in_order(text: str) -> str:
    """Escaped, with each right-to-left word isolated so that a list of them keeps its order."""
    parts = map(escape, _RIGHT_TO_LEFT.split(text))
    return "".join(f"<bdi>{part}</bdi>" if index % 2 else part for index, part in enumerate(parts))


def facts(pairs: Iterable[tuple[str, str]], more: str = "") -> str:
    """The pairs are text; `more` is markup."""
    listed = "".join(f"<dt>{escape(label)}</dt><dd>{in_order(value)}</dd>" for label, value in pairs)
    return f'<dl class="tv-facts">{listed}{more}</dl>'


def failure(row: Failed, labels: Labels, live: bool = True) -> str:
    error = escape(visible(row.error, keep_lines=True)) + suggestion_html(row.suggestion, row.mistyped) * live
    return f'<p class="tv-notice tv-bad cmp-failed"><b>{full_name(row.tokenizer, labels)}</b>\n{error}</p>'


def stack(*parts: str) -> str:
    return f'<div class="tv-stack cmp-result">{"".join(parts)}</div>'
