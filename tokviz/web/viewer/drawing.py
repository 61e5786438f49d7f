"""Drawings: all that the viewer's script needs to draw one tokenizer's tokens, as NumPy columns.

Positions count code points. `to_bytes` puts an answer on the wire.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from tokviz.core.arrays import Ints, code_points, indexes_in, running_total, text_of
from tokviz.core.findings import Finding
from tokviz.core.losses import CAUSES, KINDS
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Pair, Segments, Tokens, kept_at
from tokviz.core.vocab import Vocab
from tokviz.features.chat.chat import Chat
from tokviz.features.chat.report import headings_of
from tokviz.features.decode.decode import Decoded
from tokviz.features.decode.report import (
    about_response,
    drift_flags,
    heading_of,
    is_shaded,
    label_counts,
    least_likely,
    stepped_through,
)
from tokviz.features.decode.row import NO_ID, Candidates, Row
from tokviz.features.show.against import Against, difference_rows, shared_words
from tokviz.features.show.report import pair_summary, type_words
from tokviz.picture.marks import (
    STAND_INS,
    STYLES,
    TONES,
    UNRECORDED_SPACE,
    colors_of,
    hidden_offsets,
    loss_tone,
    loss_words,
    segment_styles,
    token_label,
    unrecorded_spaces,
)
from tokviz.picture.probabilities import SEGMENT_CLASSES, SHADES, segment_shades, shades_of
from tokviz.picture.visible import visible

Drawing = dict[str, Any]

_NO_SPANS = "This tokenizer's pieces do not spell the text, so they are drawn as chips, without their places."

_DTYPES = (("u1", range(2**8)), ("<u2", range(2**16)), ("<i4", range(-(2**31), 2**31)))
_FEW = 100  # Narrowing so few values takes longer than sending them.
_LEAST_LIKELY = 100
_WIDEST = 8  # A typed array must start at a multiple of its width.


@dataclass(frozen=True)
class DrawRequest:
    """What the viewer asks to have drawn, and its switches."""

    sources: list[str]
    mode: str
    content: str  # The text, the conversation's JSON or the pasted ids.
    add_special: bool = True
    parse_special: bool = True
    chips: bool = False
    limit: int | None = None
    second: str | None = None  # What the second box holds, if it is open.
    as_pair: bool = False


def text_drawing(tokens: Tokens, chips: bool = False, limit: int | None = None) -> Drawing:
    """Return the drawing of a text's tokens and losses. The text is left out, as the browser has it."""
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
        "notes": _notes_of(tokens),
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
    """Return what is said of a text as a whole: the verdict, and the limit's cut if there is one."""
    summary: Drawing = {"verdict": {"text": loss_words(losses), "tone": loss_tone(losses)}}
    if limit is not None and count > limit:
        kept = kept_at(limit, count, sum(added))
        summary["cut"] = {"limit": limit, "from": added[0] + kept, "to": count - added[1]}
    return summary


def ids_drawing(tokenizer: Tokenizer, decoded: Decoded, chips: bool = False) -> Drawing:
    """Return the drawing of decoded ids: the rows of a batch one after another, each under a heading."""
    rows = decoded.rows
    text = "".join(row.shown for row in rows)
    offsets = running_total(np.array([len(row.shown) for row in rows], np.int32))
    counts = running_total(np.array([len(row.ids) for row in rows], np.int32))
    segments = Segments(
        np.append(_joined([row.segments.bounds[:-1] for row in rows], offsets), offsets[-1]),
        np.append(_joined([row.segments.firsts[:-1] for row in rows], counts), counts[-1]),
    )
    ids = np.concatenate([np.zeros(0, np.int64), *(np.asarray(row.ids) for row in rows)])
    marks = [
        (mark, offset) for row, offset in zip(rows, offsets.tolist(), strict=False) for mark in row.marks
    ]
    titles = [heading_of(row, number) for number, row in enumerate(rows, 1)]
    headings = [
        {"token": first, "title": title, "about": about}
        for first, (title, about) in zip(counts.tolist(), titles, strict=False)
    ]
    places = [
        (place, first) for row, first in zip(rows, counts.tolist(), strict=False) for place in row.drift
    ]
    drawing = _columns(tokenizer.vocab, text, ids, segments, chips) | {
        "text": text,
        "starts": _joined([row.starts for row in rows], offsets),
        "ends": _joined([row.ends for row in rows], offsets),
        "spansKnown": True,
        "headings": headings if len(rows) > 1 else [],
        "trained": _mask(decoded),
        "about": " · ".join(label_counts(rows)),
        "notes": [
            *([_note(decoded.error, "bad")] if decoded.error and not decoded.labelled else []),
            *map(_finding_note, decoded.findings),
            *(_note(visible(message)) for message in decoded.notes),
        ],
        "marks": {
            "starts": np.array([mark.start + offset for mark, offset in marks], np.int32),
            "ends": np.array([mark.end + offset for mark, offset in marks], np.int32),
            "kinds": np.array([list(STAND_INS).index(mark.kind) for mark, _ in marks], np.int8),
            "names": list(STAND_INS.items()),
        },
        "drift": {
            "flags": np.concatenate([np.zeros(0, np.int8), *map(drift_flags, rows)]),
            "starts": np.array([first + place.start for place, first in places], np.int32),
            "cuts": [place.cuts for place, _ in places],
        },
        "asText": {
            "text": "\n".join(row.input_text for row in rows),
            "addSpecial": _add_special(tokenizer, rows),
        },
    }
    return drawing | _response_drawing(rows, segments) if decoded.is_response else drawing


def _add_special(tokenizer: Tokenizer, rows: Sequence[Row]) -> bool | None:
    """Return how the switch must stand for the rows' text to give their ids; None if it does not matter."""
    has_ids = all(row.sampling.has_all_ids and row.sampling.spelled for row in rows if row.sampling)
    return len(rows) == 1 and rows[0].add_special if has_ids and any(tokenizer.added_specials) else None


def _response_drawing(rows: Sequence[Row], segments: Segments) -> Drawing:
    """Return what a response changes in the drawing of its rows: shades, labels and alternatives."""
    samplings = [row.sampling for row in rows if row.sampling]
    parts = [*(each.tokens for each in samplings), *(each.others for each in samplings)]
    labels = list(dict.fromkeys(chain.from_iterable(part.labels for part in parts)))
    numbers = {label: number for number, label in enumerate(labels)}

    def columns(parts: Sequence[Candidates]) -> dict[str, Any]:
        in_order = chain.from_iterable(part.labels for part in parts)
        return {
            "ids": np.concatenate([part.ids for part in parts]),
            "labels": np.fromiter(map(numbers.__getitem__, in_order), np.int32),
            "logprobs": np.concatenate([part.logprobs for part in parts]),
        }

    tokens, others = columns(parts[: len(rows)]), columns(parts[len(rows) :])
    logprobs, stepped = tokens["logprobs"], set(stepped_through(rows))
    eligible = np.concatenate([np.full(len(each.tokens.ids), each in stepped) for each in samplings])
    response = {
        "labels": labels,
        "tokens": tokens,
        "others": others,
        "bounds": running_total(np.concatenate([np.diff(each.bounds) for each in samplings])),
        "leastLikely": least_likely(np.where(eligible, logprobs, np.nan), _LEAST_LIKELY),
        "spelled": all(each.spelled for each in samplings),
        "hasIds": bool((tokens["ids"] != NO_ID).any()),
        "listsAll": all(0 < len(each.tokens.ids) == each.count for each in samplings),
        "hasAllIds": all(each.has_all_ids for each in samplings),
    }
    drawing = {"response": response, "about": about_response(rows), "labels": {}}
    if is_shaded(rows):
        response |= {"shades": shades_of(logprobs), "legend": [(each.css, each.name) for each in SHADES]}
        return drawing | {"styles": segment_shades(logprobs, segments), "styleNames": SEGMENT_CLASSES}
    if not response["spelled"]:  # The tokenizer cannot tell which of them are special.
        colors = colors_of(np.arange(len(segments)))
        drawing["styles"] = np.where(np.diff(segments.firsts) > 0, colors, STYLES.index("tv-uncovered"))
    return drawing


def chat_drawing(chat: Chat, chips: bool = False) -> Drawing:
    """Return the drawing of a conversation: its tokens under each role, its mask and its findings."""
    drawing = text_drawing(chat.tokens, chips, chat.limit)
    about = "about " if chat.estimated else ""
    if chat.trained is None:
        trained = "the mask is not known"
    else:
        trained = f"{about}{chat.trained:,} trained" if chat.trained else "0 trained"
    tools = f", {chat.tool_tokens:,} of them for tools" if chat.tool_tokens else ""
    if chat.estimated:  # Its "exact" is about decoding, but would be read as about the count.
        drawing["verdict"] = None
    return drawing | {
        "text": chat.text,
        "template": (~chat.is_content).astype(np.int8),
        "trained": chat.mask,
        "headings": headings_of(chat, [message.role for message in chat.messages]),
        "notes": _notes_of(chat.tokens, chat.findings),
        "about": f"{about}{chat.overhead:,} from the template{tools} · {trained}",
        "estimated": chat.estimated,
        "framed": not chat.template,  # By OpenAI's API, with tokens that the vocabulary lacks.
        "templateSource": chat.template,
    }


def against_drawing(result: Against, first: Drawing, second: Drawing) -> Drawing:
    """Return the first prompt's drawing, holding the `second` one's and what is said of `both`."""
    shared = {"shared": result.shared_prefix}
    both = {"words": shared_words(result), "differences": difference_rows(result)}
    return first | shared | {"second": second | shared, "both": both}


def pair_drawing(pair: Pair, chips: bool, limit: int | None) -> Drawing:
    """Return the drawing of a pair's first text, holding the `second` one's and what is said of `both`.

    Each text is drawn with the added specials next to it, and its `part` says where it lies in the whole.
    """
    words = pair_summary(pair)
    limits: tuple[int | None, ...] = (None, None)
    if limit and len(pair) > limit:
        limits = pair.limits_at(limit)
        words += f" · {len(pair) - limit:,} over the limit, cut from the longer text first"
    drawings = []
    for part, indexes, part_limit in zip(pair.parts, pair.slices, limits, strict=True):
        types = pair.type_ids[indexes]
        in_pair = {"from": indexes.start, "of": len(pair), "typeIds": types, "types": type_words(types)}
        drawings.append(text_drawing(part, chips, part_limit) | {"part": in_pair})
    return drawings[0] | {"second": drawings[1], "both": {"words": words, "differences": [], "ids": pair.ids}}


def _note(message: str, tone: str = "plain", tokens: Sequence[int] = ()) -> dict[str, Any]:
    """Return a line for under a tokenizer's summary, which may point at tokens by their indexes."""
    return {"message": message, "tone": tone, "tokens": np.array(tokens, np.int32)}


def _notes_of(tokens: Tokens, findings: Sequence[Finding] = ()) -> list[dict[str, Any]]:
    found = list(map(_finding_note, findings))
    return found if tokens.spans_known else [_note(_NO_SPANS), *found]


def _finding_note(finding: Finding) -> dict[str, Any]:
    named = {"title": finding.title, "kind": finding.kind}
    return _note(visible(finding.message), TONES[finding.severity], finding.tokens) | named


def _mask(decoded: Decoded) -> Ints | None:
    """Return which tokens of all the rows are trained on, or None if no row has a mask."""
    if all(row.mask is None for row in decoded.rows):
        return None
    return np.concatenate(
        [np.zeros(len(row.ids), np.int8) if row.mask is None else row.mask for row in decoded.rows]
    )


def _columns(
    vocab: Vocab, text: str, ids: Ints, segments: Segments, chips: bool, added: tuple[int, int] = (0, 0)
) -> Drawing:
    """Return the part that every drawing has: ids, segments, their styles, and the labels of chips."""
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
    """Concatenate columns, each moved up by its offset."""
    shifted = (column + offset for column, offset in zip(columns, offsets, strict=False))
    return np.concatenate([np.zeros(0, np.int32), *shifted])


def to_bytes(value: Any) -> bytes:
    """Return a value as JSON followed by its NumPy columns as raw bytes, for `static/viewer/server.js`.

    Before the JSON come its length and the columns' offset, in 4 bytes each.
    """
    columns = bytearray()

    def reference(column: Ints) -> dict[str, Any]:
        narrow = _narrowest(column)
        # Positions rise by little, so the steps between them take a quarter of the room.
        wide = len(narrow) >= _FEW and narrow.dtype == "<i4"
        rising = wide and bool(narrow[0] >= 0 and (narrow[1:] >= narrow[:-1]).all())
        if rising:
            narrow = _narrowest(np.diff(narrow, prepend=np.int32(0)))
        start = len(columns)
        columns.extend(narrow.tobytes() + bytes(-narrow.nbytes % _WIDEST))
        return {"column": narrow.dtype.name, "start": start, "length": len(narrow), "steps": rising}

    head = json.dumps(value, default=reference, separators=(",", ":")).encode()
    padded = head + bytes(-len(head) % _WIDEST)
    return np.array([len(head), 8 + len(padded)], "<u4").tobytes() + padded + columns


def _narrowest(column: Ints) -> Ints:
    """Return the column in the smallest integer type that holds it. Floats stay as they are."""
    if column.dtype.kind == "f":
        return column.astype("<f8")
    if len(column) < _FEW and column.dtype == np.int32:
        return column.astype("<i4")
    low, high = (int(column.min()), int(column.max())) if len(column) else (0, 0)
    return column.astype(next((kind for kind, fits in _DTYPES if low in fits and high in fits), "<i8"))
