"""All that the live viewer needs to draw one tokenizer's answer, in columns. Positions are code points."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tokviz.core.arrays import Ints, code_points, indexes_in, running_total, text_of
from tokviz.core.findings import Finding
from tokviz.core.losses import CAUSES, KINDS
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Segments, Tokens, kept_at
from tokviz.core.vocab import Vocab
from tokviz.features.decode.decode import Decoded
from tokviz.features.decode.report import about_rows, label_counts
from tokviz.picture.marks import (
    STAND_INS,
    STYLES,
    TONES,
    UNRECORDED_SPACE,
    hidden_offsets,
    loss_tone,
    loss_words,
    segment_styles,
    token_label,
    unrecorded_spaces,
)
from tokviz.picture.visible import visible

Drawing = dict[str, Any]

_NO_SPANS = "This tokenizer's pieces do not spell the text, so they are drawn as chips, without their places."


def text_drawing(tokens: Tokens, chips: bool = False, limit: int | None = None) -> Drawing:
    """The text itself is left out: the browser has it."""
    losses, count = tokens.losses, len(tokens)
    segments = tokens.segments
    if not tokens.spans_known:
        segments = Segments(np.zeros(count + 1, np.int32), np.arange(count + 1, dtype=np.int32))
    added = (tokens.added_before, tokens.added_after)
    drawing = _columns(
        tokens.tokenizer.vocab, tokens.text, tokens.ids, segments, chips or not tokens.spans_known, added
    )
    unrecorded = unrecorded_spaces(tokens.tokenizer.vocab, losses)
    quoted_ends = np.where(unrecorded, losses.decoded_starts, losses.decoded_ends)
    came_back = indexes_in(losses.decoded_starts, quoted_ends)
    causes = [*((kind, CAUSES[kind]) for kind in KINDS), ("whitespace", UNRECORDED_SPACE)]
    drawing |= {
        "starts": tokens.starts,
        "ends": tokens.ends,
        "spansKnown": tokens.spans_known,
        "notes": notes_of(tokens),
        "marks": {
            "starts": losses.starts,
            "ends": losses.ends,
            "kinds": np.where(unrecorded, np.int8(len(KINDS)), losses.kinds),
            "names": [(kind, cause, loss_tone([kind])) for kind, cause in causes],
            "cameBack": text_of(code_points(tokens.decoded)[came_back]) if losses else "",
            "cameBackBounds": running_total(quoted_ends - losses.decoded_starts),
        },
    }
    return drawing | text_summary(count, added, losses.counts(), limit)


def text_summary(count: int, added: tuple[int, int], losses: dict[str, int], limit: int | None) -> Drawing:
    """What is said of a text as a whole: the verdict, and the limit's cut if there is one."""
    summary: Drawing = {"verdict": {"text": loss_words(losses), "tone": loss_tone(losses)}}
    if limit is not None and count > limit:
        kept = kept_at(limit, count, sum(added))
        summary["cut"] = {"limit": limit, "from": added[0] + kept, "to": count - added[1]}
    return summary


def ids_drawing(tokenizer: Tokenizer, decoded: Decoded, chips: bool = False) -> Drawing:
    """The rows of a batch one after another, each under a heading."""
    rows = decoded.rows
    text = "".join(row.shown for row in rows)
    places = running_total(np.array([len(row.shown) for row in rows], np.int32))
    counts = running_total(np.array([len(row.ids) for row in rows], np.int32))
    segments = Segments(
        np.append(_joined([row.segments.bounds[:-1] for row in rows], places), places[-1]),
        np.append(_joined([row.segments.firsts[:-1] for row in rows], counts), counts[-1]),
    )
    ids = np.concatenate([np.zeros(0, np.int64), *(row.ids for row in rows)])
    marks = [(mark, place) for row, place in zip(rows, places.tolist(), strict=False) for mark in row.marks]
    headings = [
        {"token": int(counts[index]), "title": f"Row {index + 1:,}", "about": about_rows([row])}
        for index, row in enumerate(rows)
    ]
    return _columns(tokenizer.vocab, text, ids, segments, chips) | {
        "text": text,
        "starts": _joined([row.starts for row in rows], places),
        "ends": _joined([row.ends for row in rows], places),
        "spansKnown": True,
        "headings": headings if len(rows) > 1 else [],
        "trained": _mask(decoded),
        "about": " · ".join(label_counts(rows)),
        "notes": [
            *([note(decoded.error, "bad")] if decoded.error and not decoded.labelled else []),
            *map(_finding_note, decoded.findings),
            *(note(visible(message)) for message in decoded.notes),
        ],
        "marks": {
            "starts": np.array([mark.start + place for mark, place in marks], np.int32),
            "ends": np.array([mark.end + place for mark, place in marks], np.int32),
            "kinds": np.array([list(STAND_INS).index(mark.kind) for mark, _ in marks], np.int8),
            "names": list(STAND_INS.items()),
        },
        "asText": {
            "text": "\n".join(row.input_text for row in rows),
            "addSpecial": any(row.add_special for row in rows) if any(tokenizer.added_specials) else None,
        },
    }


def note(message: str, tone: str = "plain", tokens: Sequence[int] = ()) -> dict[str, Any]:
    """A line under a tokenizer's summary, which may point at tokens by their indexes."""
    return {"message": message, "tone": tone, "tokens": np.array(tokens, np.int32)}


def notes_of(tokens: Tokens, findings: Sequence[Finding] = ()) -> list[dict[str, Any]]:
    found = list(map(_finding_note, findings))
    return found if tokens.spans_known else [note(_NO_SPANS), *found]


def _finding_note(finding: Finding) -> dict[str, Any]:
    named = {"title": finding.title, "kind": finding.kind}
    return note(visible(finding.message), TONES[finding.severity], finding.tokens) | named


def _mask(decoded: Decoded) -> Ints | None:
    if all(row.mask is None for row in decoded.rows):
        return None
    return np.concatenate(
        [np.zeros(len(row.ids), np.int8) if row.mask is None else row.mask for row in decoded.rows]
    )


def _columns(
    vocab: Vocab, text: str, ids: Ints, segments: Segments, chips: bool, added: tuple[int, int] = (0, 0)
) -> Drawing:
    inserted = segments.firsts[:-1][np.diff(segments.bounds) == 0]
    labelled = np.unique(ids if chips else ids[inserted[inserted < len(ids)]]).tolist()
    return {
        "length": len(text),
        "bytes": len(text.encode()),
        "ids": ids,
        "added": added,
        "bounds": segments.bounds,
        "firsts": segments.firsts,
        "styles": segment_styles(vocab, text, ids, segments, added),
        "styleNames": STYLES,
        "hidden": hidden_offsets(text),
        "chips": chips,
        "labels": {token_id: token_label(vocab, token_id) for token_id in labelled},
    }


def _joined(columns: list[Ints], offsets: Ints) -> Ints:
    shifted = (column + offset for column, offset in zip(columns, offsets, strict=False))
    return np.concatenate([np.zeros(0, np.int32), *shifted])
