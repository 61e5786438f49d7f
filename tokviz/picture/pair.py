"""A pair in a terminal, as JSON and as HTML."""

from collections.abc import Iterator
from html import escape
from itertools import groupby
from typing import Any

import numpy as np
from rich.text import Text

from tokviz.core.arrays import Ints
from tokviz.core.tokens import Pair
from tokviz.picture.html import ONLY_THE_START, heading_html, marked_html, verdict
from tokviz.picture.terminal import NO_PLACES, ids_line, loss_lines, tokens_text
from tokviz.picture.visible import visible
from tokviz.runtime.wording import pluralize

TEXT_NAMES = ("First text", "Second text")


def pair_json(pair: Pair) -> dict[str, Any]:
    """The keys of one text. `text_of` says which text a span or a loss lies in."""
    return {
        "tokenizer": pair.tokenizer.source,
        "count": len(pair),
        "characters": sum(len(part.text) for part in pair.parts),
        "bytes": sum(len(part.text.encode()) for part in pair.parts),
        "ids": pair.ids.tolist(),
        "type_ids": pair.type_ids.tolist(),
        "text_of": pair.text_of.tolist(),
        "spans": np.column_stack([pair.starts, pair.ends]).tolist(),
        "spans_known": pair.spans_known,
        "pieces": pair.pieces,
        "exact": pair.exact,
        "unknown_ratio": pair.unknown_ratio,
        "losses": [vars(loss) for loss in pair.losses],
    }


def type_words(type_ids: Ints) -> str:
    """
    >>> type_words(np.array([1, 1])), type_words(np.array([1, 1, 2]))
    ('type id 1', 'type ids 1 (2 tokens), 2 (1 token)')
    """
    runs = [(type_id, len(list(run))) for type_id, run in groupby(type_ids.tolist())]
    if len(runs) < 2:
        return f"type id {runs[0][0]}" if runs else "no type id"
    return "type ids " + ", ".join(f"{type_id} ({pluralize(length, 'token')})" for type_id, length in runs)


def pair_summary(pair: Pair) -> str:
    added = sum(part.added_before + part.added_after for part in pair.parts)
    how = f"{pluralize(added, 'special token')} added" if added else "joined with no token between them"
    return f"{pluralize(len(pair), 'token')} as a pair · {how}"


def pair_lines(pair: Pair, summary_only: bool) -> Iterator[Text | str]:
    named = list(zip(TEXT_NAMES, pair.parts, pair.places, strict=True))
    if not summary_only:
        for name, part, place in named:
            yield from (Text(f"{name} · {type_words(pair.type_ids[place])}", "bold"), tokens_text(part))
        yield from ("", ids_line(pair.ids, "ids       "), ids_line(pair.type_ids, "type_ids  "), "")
    if not pair.spans_known:
        yield NO_PLACES
    yield f"{pair_summary(pair)} · {visible(pair.tokenizer.source)}"
    for name, part, _ in named:
        sizes = f"{pluralize(len(part), 'token')} · {pluralize(len(part.text), 'character')}"
        yield f"{name}: {sizes} · {verdict(part)}"
        yield from loss_lines(part)


def pair_html(pair: Pair, most_tokens: int, most_characters: int) -> str:
    """The start of each text in one frame, with the ids and the type ids below."""
    drawn = []
    for name, part, place in zip(TEXT_NAMES, pair.parts, pair.places, strict=True):
        cut = len(part) > most_tokens or len(part.text) > most_characters
        about = f"{pluralize(len(part), 'token')} · {type_words(pair.type_ids[place])} · {verdict(part)}"
        drawn.append(heading_html(name, about + ONLY_THE_START * cut))
        drawn.append(marked_html(part, most_tokens, most_characters, lambda first, end: "", {}))
    columns = (
        f'<div class="tv-sheet-ids"><b>{name}</b> {" ".join(map(str, column[:most_tokens].tolist()))}'
        f"{' …' * (len(column) > most_tokens)}</div>"
        for name, column in (("ids", pair.ids), ("type_ids", pair.type_ids))
    )
    return (
        f'<div class="tv-sheet"><div class="tv-sheet-head">{pair_summary(pair)} · '
        f"{escape(visible(pair.tokenizer.source))}</div>{''.join(drawn)}{''.join(columns)}</div>"
    )
