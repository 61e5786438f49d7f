"""What the terminal, the page and a notebook say about decoded rows."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from tokviz.features.chat.report import finding_line, masked_text, token_ranges
from tokviz.features.decode.decode import Decoded, Row
from tokviz.picture.html import characters_html
from tokviz.picture.marks import STAND_INS, colors_of, hidden_offsets
from tokviz.picture.visible import visible
from tokviz.runtime.wording import pluralize


def label_counts(rows: Sequence[Row]) -> list[str]:
    """Nothing for rows without labels."""
    padding = sum(row.padding or 0 for row in rows)
    masks = [row.mask for row in rows if row.mask is not None]
    trained = sum(int(np.count_nonzero(mask)) for mask in masks)
    return [f"{padding:,} of padding"] * bool(padding) + [f"{trained:,} trained"] * bool(masks)


def about_rows(rows: Sequence[Row]) -> str:
    return " · ".join([pluralize(sum(len(row.ids) for row in rows), "id"), *label_counts(rows)])


def labelled_text(decoded: Decoded, colored: bool) -> RenderableType:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for name in ("row", "ids", "padding", "trained"):
        table.add_column(name, justify="right")
    table.add_column("⟦trained⟧" + "; special tokens are in italics" * colored, overflow="fold")
    for number, row in enumerate(decoded.rows, 1):
        trained = "–" if row.mask is None else f"{row.mask.sum():,}"
        table.add_row(f"{number:,}", f"{len(row.ids):,}", f"{row.padding:,}", trained, _drawn(row, colored))
    # A batch's findings name their rows; tokens counted through all of them would help nobody here.
    alone = len(decoded.rows) == 1
    findings = [
        finding_line(each.severity, each.kind, token_ranges(each.tokens) if alone else "", each.message)
        for each in decoded.findings
    ]
    summary = Text(f"{about_rows(decoded.rows)} · {visible(decoded.tokenizer)}")
    return Group(table, Text(), summary, *findings)


def _drawn(row: Row, colored: bool) -> Text:
    # WordPiece's joining space is in no token's span, so it is drawn with the next.
    starts = np.minimum(row.starts, np.append(0, row.ends[:-1])[: len(row.ids)])
    return masked_text(row.shown, starts, row.ends, range(len(row.ids)), row.mask, ~row.special, colored)


def decoded_json(decoded: Decoded) -> dict[str, Any]:
    keys = (
        "ids",
        "text",
        "shown",
        "marks",
        "other_ids",
        "objective",
        "mask",
        "padding",
        "target",
        "findings",
    )
    return {
        "tokenizer": decoded.tokenizer,
        "text": decoded.text,
        "rows": [{key: getattr(row, key) for key in keys} for row in decoded.rows],
        "notes": decoded.notes,
        "findings": decoded.findings,
    }


_IDS_IN_TITLE = 20


def ids_html(row: Row, most_tokens: int, most_characters: int, cut: range = range(0)) -> str:
    """`cut` has the tokens that a limit takes off."""
    segments, mask, text = row.segments, row.mask, row.shown[:most_characters]
    hidden, colors = set(hidden_offsets(text).tolist()), colors_of(row.ids)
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
