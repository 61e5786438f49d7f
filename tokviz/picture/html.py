"""Tokens as static HTML, in the same classes that the live viewer draws with."""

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
    verdict,
)
from tokviz.picture.visible import visible

STYLE_SHEET = Path(__file__).with_name("tokens.css")
ONLY_THE_START = " · only the start is drawn"

_WHITE_SPACE = re.compile(r" +|[\t\r\n]")
_WHITE_SPACE_MARKS = {
    "\t": '<i class="tv-tab">\t</i>',
    "\r": '<i class="tv-cr"></i>',
    "\n": '<i class="tv-lf"></i>\n',
}


ClassesOf = Callable[[int, int], str]


def _no_classes(first: int, end: int) -> str:
    return ""


def tokens_html(tokens: Tokens) -> str:
    """A short text as colored tokens, for a page that has tokens.css. Hovering a token gives its id."""
    return _drawn(tokens, len(tokens), len(tokens.text), _no_classes)


def marked_html(
    tokens: Tokens,
    most_tokens: int,
    most_characters: int,
    classes_of: ClassesOf,
    headings: Mapping[int, str],
) -> str:
    """The start of a text, with more to it than its tokens.

    `classes_of(first, end)` gives further classes for the tokens that are drawn as one, each after a space.
    `headings` has HTML to put above a token, by its index.
    """
    waiting = sorted(headings, reverse=True)
    blocks: list[tuple[str, list[str]]] = []
    for end, drawn in _parts(tokens, most_tokens, most_characters, classes_of):
        above = ""
        while waiting and waiting[-1] < end:
            above += headings[waiting.pop()]
        if above or not blocks:
            blocks.append((above, []))
        blocks[-1][1].append(drawn)
    return "".join(f'{above}<div class="tv-text">{"".join(parts)}</div>' for above, parts in blocks)


def heading_html(title: str, about: str) -> str:
    return f'<div class="tv-heading"><b>{escape(title)}</b> {about}</div>'


def sheet_html(
    tokens: Tokens, most_tokens: int, most_characters: int, classes_of: ClassesOf = _no_classes
) -> str:
    """The start of a text in a frame, with its counts above and its ids below."""
    ids = " ".join(map(str, tokens.ids[:most_tokens].tolist()))
    cut = len(tokens) > most_tokens or len(tokens.text) > most_characters
    return (
        f'<div class="tv-sheet"><div class="tv-sheet-head"><b>{len(tokens):,}</b> '
        f"{'token' if len(tokens) == 1 else 'tokens'} · {escape(visible(tokens.tokenizer.source))} · "
        f"{len(tokens.text):,} characters · {verdict(tokens)}{ONLY_THE_START * cut}</div>"
        f"{_drawn(tokens, most_tokens, most_characters, classes_of)}"
        f'<div class="tv-sheet-ids">{ids}{" …" * cut}</div></div>'
    )


def _drawn(tokens: Tokens, most_tokens: int, most_characters: int, classes_of: ClassesOf) -> str:
    parts = _parts(tokens, most_tokens, most_characters, classes_of)
    return f'<div class="tv-text">{"".join(drawn for _, drawn in parts)}</div>'


def _parts(
    tokens: Tokens, most_tokens: int, most_characters: int, classes_of: ClassesOf
) -> Iterator[tuple[int, str]]:
    """Each segment or chip, after the index at which its tokens end."""
    if tokens.spans_known:
        return _segments(tokens, most_tokens, most_characters, classes_of)
    return _chips(tokens, most_tokens, classes_of)


def _chips(tokens: Tokens, most_tokens: int, classes_of: ClassesOf) -> Iterator[tuple[int, str]]:
    ids = tokens.ids[:most_tokens]
    for end, (token_id, color) in enumerate(zip(ids.tolist(), colors_of(ids).tolist(), strict=True), 1):
        label = _marked(token_label(tokens.tokenizer.vocab, token_id))
        classes = f"tv-chip tv-c{color}{classes_of(end - 1, end)}"
        yield end, f'<span class="{classes}"><bdi>{label}</bdi><small>{token_id}</small></span>'


def _segments(
    tokens: Tokens, most_tokens: int, most_characters: int, classes_of: ClassesOf
) -> Iterator[tuple[int, str]]:
    segments, vocab, text = tokens.segments, tokens.tokenizer.vocab, tokens.text[:most_characters]
    hidden = set(hidden_offsets(text).tolist())
    losses = zip(tokens.losses, unrecorded_spaces(vocab, tokens.losses), strict=True)
    loss, unrecorded = next(losses, (None, False))
    spans = pairwise(map(int, np.minimum(segments.bounds, len(text))))
    styles = segment_styles(
        vocab, tokens.text, tokens.ids, segments, (tokens.added_before, tokens.added_after)
    )
    for index, ((start, end), (first, last)) in enumerate(
        zip(spans, pairwise(map(int, segments.firsts)), strict=True)
    ):
        if first > most_tokens or segments.bounds[index] > most_characters:
            return
        ids = tokens.ids[first:last][:most_tokens].tolist()
        inside, place = [], start
        while loss and (loss.start < end or loss.end <= end):
            left, right = max(loss.start, start), min(loss.end, end)
            inside += [
                characters_html(text, place, left, hidden),
                _lost(loss, unrecorded, characters_html(text, left, right, hidden)),
            ]
            place = right
            if loss.end > end:
                break
            loss, unrecorded = next(losses, (None, False))
        inside.append(characters_html(text, place, end, hidden))
        classes = STYLES[styles[index]] + (classes_of(first, last) if ids else "")
        if ids and segments.bounds[index + 1] == start:
            classes += " tv-inserted"
            inside.append(_marked(token_label(vocab, ids[0])))
        several = f' data-tokens="{last - first}"' * (len(ids) > 1)
        title = " ".join(map(str, ids)) or "no token"
        yield last, f'<span class="{classes}"{several} title="{title}">{"".join(inside)}</span>'


def _lost(loss: Loss, unrecorded: bool, inside: str) -> str:
    came_back = f": “{visible(loss.came_back[:40])}”" if loss.came_back else ""
    cause = UNRECORDED_SPACE if unrecorded else CAUSES[loss.kind] + came_back
    return (
        f'<u class="tv-{loss.kind}" data-tone="{loss_tone([loss.kind])}" title="{escape(cause)}">{inside}</u>'
    )


def characters_html(text: str, start: int, end: int, hidden: set[int]) -> str:
    """With white space marked, and the characters at the `hidden` places as code points."""
    parts = []
    for place in sorted(hidden.intersection(range(start, end))):
        parts += [_marked(text[start:place]), f'<i class="tv-hidden">U+{ord(text[place]):04X}</i>']
        start = place + 1
    return "".join(parts) + _marked(text[start:end])


def _marked(text: str) -> str:
    return _WHITE_SPACE.sub(
        lambda found: _WHITE_SPACE_MARKS.get(found[0]) or f'<i class="tv-space">{found[0]}</i>', escape(text)
    )
