"""Draws tokens as static HTML, in the classes of `tokens.css`, which the live viewer draws with too.

A text may have millions of tokens, so this module writes and escapes its HTML directly.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from html import escape
from itertools import pairwise
from pathlib import Path

import numpy as np

from tokviz.core.losses import CAUSES, Loss
from tokviz.core.tokens import Tokens
from tokviz.picture.marks import (
    STYLES,
    UNRECORDED_SPACE,
    colors_of,
    hidden_offsets,
    loss_tone,
    segment_styles,
    token_label,
    unrecorded_spaces,
)
from tokviz.picture.visible import visible

STYLE_SHEET = Path(__file__).with_name("tokens.css")

_WHITE_SPACE = re.compile(r" +|[\t\r\n]")
_WHITE_SPACE_MARKS = {
    "\t": '<i class="tv-tab">\t</i>',
    "\r": '<i class="tv-cr"></i>',
    "\n": '<i class="tv-lf"></i>\n',
}

# Given `first` and `end`, returns more classes for tokens[first:end], each after a space.
ClassesOf = Callable[[int, int], str]


def marked_html(
    tokens: Tokens,
    most_tokens: int,
    most_characters: int,
    classes_of: ClassesOf,
    headings: Mapping[int, str],
) -> str:
    """Return the start of a text, colored by token. `headings` has HTML for above a token, by index."""
    if tokens.spans_known:
        elements = _segments(tokens, most_tokens, most_characters, classes_of)
    else:
        elements = _chips(tokens, most_tokens, classes_of)
    headings_to_come = sorted(headings, reverse=True)
    passages: list[tuple[str, list[str]]] = []  # Each is its headings and its elements.
    for end, element in elements:
        above = ""
        while headings_to_come and headings_to_come[-1] < end:
            above += headings[headings_to_come.pop()]
        if above or not passages:
            passages.append((above, []))
        passages[-1][1].append(element)
    return "".join(f'{above}<div class="tv-text">{"".join(parts)}</div>' for above, parts in passages)


def characters_html(text: str, start: int, end: int, hidden: set[int]) -> str:
    """Return `text[start:end]` with white space marked, and code points at the `hidden` offsets."""
    parts = []
    for offset in sorted(hidden.intersection(range(start, end))):
        parts += [_marked(text[start:offset]), f'<i class="tv-hidden">U+{ord(text[offset]):04X}</i>']
        start = offset + 1
    return "".join(parts) + _marked(text[start:end])


def _chips(tokens: Tokens, most_tokens: int, classes_of: ClassesOf) -> Iterator[tuple[int, str]]:
    """Yield each token's end index and its chip, which has its own spelling, as its span is not known."""
    ids = tokens.ids[:most_tokens]
    for end, (token_id, color) in enumerate(zip(ids.tolist(), colors_of(ids).tolist(), strict=True), 1):
        label = _marked(token_label(tokens.tokenizer.vocab, token_id))
        classes = f"tv-chip tv-c{color}{classes_of(end - 1, end)}"
        yield end, f'<span class="{classes}"><bdi>{label}</bdi><small>{token_id}</small></span>'


def _segments(
    tokens: Tokens, most_tokens: int, most_characters: int, classes_of: ClassesOf
) -> Iterator[tuple[int, str]]:
    """Yield for each segment the index at which its tokens end, and its element."""
    segments, vocab, text = tokens.segments, tokens.tokenizer.vocab, tokens.text[:most_characters]
    added = (tokens.added_before, tokens.added_after)
    styles = segment_styles(vocab, tokens.text, tokens.ids, segments, added)
    contents = _segment_contents(tokens, text)
    for index, (first, end) in enumerate(pairwise(map(int, segments.firsts))):
        if first > most_tokens or segments.bounds[index] > most_characters:
            return
        ids = tokens.ids[first:end][:most_tokens].tolist()
        inside, classes = next(contents), STYLES[styles[index]]
        if ids:
            classes += classes_of(first, end)
        if ids and segments.bounds[index] == segments.bounds[index + 1]:  # It stands for no text.
            classes += " tv-inserted"
            inside += _marked(token_label(vocab, ids[0]))
        count = f' data-tokens="{end - first}"' if len(ids) > 1 else ""
        title = " ".join(map(str, ids)) or "no token"
        yield end, f'<span class="{classes}"{count} title="{title}">{inside}</span>'


def _segment_contents(tokens: Tokens, text: str) -> Iterator[str]:
    """Yield each segment's part of `text`, with the losses in it marked. A loss may span several."""
    hidden = set(hidden_offsets(text).tolist())
    losses = zip(tokens.losses, unrecorded_spaces(tokens.tokenizer.vocab, tokens.losses), strict=True)
    loss, unrecorded = next(losses, (None, False))
    for start, end in pairwise(map(int, np.minimum(tokens.segments.bounds, len(text)))):
        inside, drawn_to = "", start
        while loss and (loss.start < end or loss.end <= end):
            left, right = max(loss.start, start), min(loss.end, end)
            inside += characters_html(text, drawn_to, left, hidden)
            inside += _loss_html(loss, unrecorded, characters_html(text, left, right, hidden))
            drawn_to = right
            if loss.end > end:
                break
            loss, unrecorded = next(losses, (None, False))
        yield inside + characters_html(text, drawn_to, end, hidden)


def _loss_html(loss: Loss, unrecorded: bool, inside: str) -> str:
    """Return `inside` marked as lost, with the cause as its tooltip."""
    came_back = f": “{visible(loss.came_back[:40])}”" if loss.came_back else ""
    cause = UNRECORDED_SPACE if unrecorded else CAUSES[loss.kind] + came_back
    return (
        f'<u class="tv-{loss.kind}" data-tone="{loss_tone([loss.kind])}" title="{escape(cause)}">{inside}</u>'
    )


def _marked(text: str) -> str:
    """Return the text escaped, with an element around each kind of white space."""
    return _WHITE_SPACE.sub(
        lambda found: _WHITE_SPACE_MARKS.get(found[0]) or f'<i class="tv-space">{found[0]}</i>', escape(text)
    )
