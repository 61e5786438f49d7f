"""A decoded row as static HTML, with its mask."""

from itertools import pairwise

import numpy as np

from tokviz.features.decode.decode import Row
from tokviz.picture.html import characters_html
from tokviz.picture.marks import STAND_INS, colors_of, hidden_places

_IDS_IN_TITLE = 20


def ids_html(row: Row, most_tokens: int, most_characters: int, cut: range = range(0)) -> str:
    """`cut` has the tokens that a limit takes off."""
    segments, mask, text = row.segments, row.mask, row.shown[:most_characters]
    hidden, colors = set(hidden_places(text).tolist()), colors_of(row.ids)
    kinds = np.full(len(text), "", object)
    for mark in row.marks:
        kinds[mark.start : mark.end] = mark.kind
    spans = pairwise(np.minimum(segments.bounds[: most_tokens + 1], len(text)).tolist())
    parts = []
    for (start, end), (first, last) in zip(spans, pairwise(map(int, segments.firsts)), strict=False):
        kind = next(filter(None, kinds[start:end]), "")
        if kind:
            classes = f"tv-{kind}"
        elif first == last:
            classes = "tv-uncovered"
        else:
            classes = "tv-special" if last - first == 1 and row.special[first] else f"tv-c{colors[first]}"
        if mask is not None and first < last and mask[last - 1]:
            classes += " tv-trained"
        classes += " tv-cut" * (bool(cut) and first <= cut.start < last) + " tv-over" * (last - 1 in cut)
        ids = " ".join(map(str, row.ids[first:last][:_IDS_IN_TITLE].tolist())) or "no token"
        several = f' data-tokens="{last - first}"' * (last - first > 1 and kind != "masked")
        title = f"{ids}: {STAND_INS[kind]}" if kind else ids
        inside = characters_html(text, start, end, hidden)
        parts.append(f'<span class="{classes}"{several} title="{title}">{inside}</span>')
        if end == len(text) < len(row.shown):
            break
    return f'<div class="tv-text">{"".join(parts)}</div>'
