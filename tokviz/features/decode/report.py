"""How decoded rows read: their text, their masks or probabilities, and their findings."""

from collections.abc import Sequence
from functools import partial
from html import escape
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.features.chat.report import (
    NOTEBOOK_CHAT_TOKENS,
    TRAINED_LEGEND,
    MaskedText,
    finding_notes,
    legend,
    mask_classes,
    mask_column,
)
from tokviz.features.decode.decode import Decoded
from tokviz.features.decode.drift import PLACES_IN_FINDING
from tokviz.features.decode.response_rows import PROMPT
from tokviz.features.decode.row import NO_ID, Row, Sampling
from tokviz.picture.html import characters_html
from tokviz.picture.marks import STAND_INS, colors_of, hidden_offsets
from tokviz.picture.probabilities import SEGMENT_CLASSES, SHADES, Floats, percent, segment_shades
from tokviz.report.blocks import (
    CHARACTERS_PER_TOKEN,
    HTML,
    TERMINAL,
    Block,
    Column,
    Inline,
    Notice,
    Only,
    Paragraph,
    Picture,
    Sheet,
    Span,
    Table,
    heading,
    joined,
)
from tokviz.runtime.wording import pluralize

if TYPE_CHECKING:
    from rich.text import Text

_LEAST_LIKELY = 5
_ALTERNATIVES = 5
_NOTEBOOK_ROWS = 16
_IDS_IN_TITLE = 20
_NOTEBOOK_PLACES = 50
_ROW_KEYS = ("ids", "text", "shown", "marks", "other_ids", "drift")
_RESPONSE_KEYS = ("logprobs", "alternatives", "perplexity", "stop")
_LABEL_KEYS = ("objective", "mask", "padding", "target", "findings")


def decoded_report(decoded: Decoded) -> Block:
    """Return the report. In a terminal it is for labels or a response, and leaves out the notes."""
    rows, drawn = decoded.rows, decoded.rows[:_NOTEBOOK_ROWS]
    summary: list[Inline] = [Only(HTML, f"{pluralize(len(rows), 'row')} · ")]
    summary.append(joined([about_rows(rows), decoded.tokenizer]))
    if decoded.is_response:
        summary = [joined([about_response(rows), decoded.tokenizer])]
    if len(rows) > len(drawn):
        summary.append(Only(HTML, f" · only the first {len(drawn)} rows are drawn"))
    masked = any(row.mask is not None for row in drawn)
    shaded = is_shaded(rows)
    most_tokens = NOTEBOOK_CHAT_TOKENS // max(len(drawn), 1)
    pictures = [_row(row, number, most_tokens, shaded) for number, row in enumerate(drawn, 1)]
    error = None if decoded.labelled else decoded.error  # With labels, it is a finding.
    in_terminal: list[Block] = [_label_table(rows)] if decoded.labelled else []
    for row in rows if decoded.is_response else ():
        title = heading(*heading_of(row, 0)) if len(rows) > 1 else None
        in_terminal.append([title, Picture(terminal=partial(_shaded_text, row))])
    return Sheet(
        Span([Span(summary), legend(TRAINED_LEGEND) if masked else None], css="tv-head"),
        [Only(TERMINAL, in_terminal), Only(HTML, pictures)],
        [
            [Paragraph(_SCALE), _least_likely_table(rows)] if shaded else None,
            Notice(error, "bad"),
            # A batch's findings name their rows. Tokens counted through all rows would help nobody.
            finding_notes(decoded.findings, with_tokens=len(rows) == 1),
            Only(TERMINAL, list(map(Paragraph, drift_lines(rows)))),
            Only(HTML, [Paragraph(line, "muted") for line in drift_lines(drawn)[:_NOTEBOOK_PLACES]]),
            Only(HTML, [Notice(note) for note in decoded.notes]),
        ],
    )


def decoded_json(decoded: Decoded) -> dict[str, Any]:
    keys = _ROW_KEYS + _LABEL_KEYS + (_RESPONSE_KEYS if decoded.is_response else ())
    return {
        "tokenizer": decoded.tokenizer,
        "text": decoded.text,
        "rows": [{key: getattr(row, key) for key in keys} for row in decoded.rows],
        "notes": decoded.notes,
        "findings": decoded.findings,
    }


def is_shaded(rows: Sequence[Row]) -> bool:
    """Return whether the tokens are drawn by their probabilities, which they are if any has one."""
    return any(row.sampling and row.sampling.scored for row in rows)


def heading_of(row: Row, number: int) -> tuple[str, str]:
    """Return a row's title, and what is said beside it."""
    return (
        (row.sampling.title, about_response([row]))
        if row.sampling
        else (f"Row {number:,}", about_rows([row]))
    )


def drift_lines(rows: Sequence[Row]) -> list[str]:
    """Return a line for each place of drift, unless the finding has named them all."""
    drifting = [(number, row) for number, row in enumerate(rows, 1) if row.drift]
    if len(drifting) == 1 and len(drifting[0][1].drift) <= PLACES_IN_FINDING:
        return []
    lines = []
    for number, row in drifting:
        where = f"{heading_of(row, number)[0]}, token" if len(rows) > 1 else "Token"
        lines += [f"{where} {place.start}: {place.cuts}" for place in row.drift]
    return lines


def drift_flags(row: Row) -> Flags:
    """Return which of a row's tokens lie in a place of drift."""
    flags = np.zeros(len(row.ids), bool)
    for place in row.drift:
        flags[place.start : place.end] = True
    return flags


def about_rows(rows: Sequence[Row]) -> str:
    """Return a line such as `8 ids · 1 of padding · 5 trained`."""
    return " · ".join([pluralize(sum(len(row.ids) for row in rows), "id"), *label_counts(rows)])


def label_counts(rows: Sequence[Row]) -> list[str]:
    """Return in words how many ids are padding and how many are trained; nothing without labels."""
    counts = []
    if padding := sum(row.padding or 0 for row in rows):
        counts.append(f"{padding:,} of padding")
    if masks := [row.mask for row in rows if row.mask is not None]:
        counts.append(f"{sum(map(np.count_nonzero, masks)):,} trained")
    return counts


def _label_table(rows: Sequence[Row]) -> Table:
    lines: list[list[Inline]] = []
    for number, row in enumerate(rows, 1):
        count = len(row.ids)
        # WordPiece's joining space is in no token's span, so it is drawn with the next.
        starts = np.minimum(row.starts, np.append(0, row.ends[:-1])[:count])
        text = MaskedText(row.shown, starts, row.ends, row.mask, ~row.special)
        trained = "–" if row.mask is None else f"{row.mask.sum():,}"
        lines.append([f"{number:,}", f"{count:,}", f"{row.padding:,}", trained, text.cell(0, count)])
    counts = [Column(name, number=True) for name in ("row", "ids", "padding", "trained")]
    return Table([*counts, mask_column("special tokens are")], lines)


def _row(row: Row, number: int, most_tokens: int, shaded: bool) -> Block:
    is_cut = len(row.segments) > most_tokens or len(row.shown) > most_tokens * CHARACTERS_PER_TOKEN
    title, about = heading_of(row, number)
    picture = ids_picture(row, most_tokens, shaded=shaded)
    return [heading(title, joined([about, "only the start is drawn" if is_cut else None])), picture]


def ids_picture(row: Row, most_tokens: int, cut: range = range(0), shaded: bool = False) -> Picture:
    """Return a row's first tokens as HTML, with its mask. `cut` has the tokens that a limit takes off."""
    return Picture(html=partial(_ids_html, row, most_tokens, cut, shaded))


def _ids_html(row: Row, most_tokens: int, cut: range, shaded: bool) -> str:
    segments, text = row.segments, row.shown[: most_tokens * CHARACTERS_PER_TOKEN]
    hidden, colors = set(hidden_offsets(text).tolist()), colors_of(np.asarray(row.ids))
    sampling, drifting = row.sampling, drift_flags(row)
    shades = segment_shades(sampling.tokens.logprobs, segments) if sampling and shaded else None
    kinds = np.full(len(text), "", object)  # For each character, the kind of mark that it is in.
    for mark in row.marks:
        kinds[mark.start : mark.end] = mark.kind
    spans = pairwise(np.minimum(segments.bounds[: most_tokens + 1], len(text)).tolist())
    parts: list[str] = []
    for (start, end), (first, last) in zip(spans, pairwise(map(int, segments.firsts)), strict=False):
        kind = next(filter(None, kinds[start:end]), "")
        if shades is not None:
            classes = SEGMENT_CLASSES[shades[len(parts)]]
        elif kind:
            classes = f"tv-{kind}"
        elif first == last:
            classes = "tv-uncovered"
        else:
            classes = "tv-special" if last - first == 1 and row.special[first] else f"tv-c{colors[first]}"
        classes += mask_classes(row.mask, cut, first, last)
        ids = " ".join(map(str, row.ids[first:last][:_IDS_IN_TITLE].tolist())) or "no token"
        several = f' data-tokens="{last - first}"' if last - first > 1 and kind != "masked" else ""
        title = f"{ids}: {STAND_INS[kind]}" if kind else ids
        if drifting[first:last].any():
            classes, title = f"{classes} tv-drift", f"{title}: the text would encode to other ids"
        inside = characters_html(text, start, end, hidden)
        if sampling and first < last:
            title = escape("\n".join(_token_words(sampling, at) for at in range(first, last)[:_IDS_IN_TITLE]))
            if start == end:  # It stands for no text.
                classes, inside = f"{classes} tv-inserted", escape(sampling.tokens.labels[first])
        parts.append(f'<span class="{classes}"{several} title="{title}">{inside}</span>')
        if end == len(text) < len(row.shown):
            break
    return f'<div class="tv-text">{"".join(parts)}</div>'


# A response: its summary, its least likely tokens, and its text in a terminal.


def about_response(rows: Sequence[Row]) -> str:
    """Return a line such as `8 tokens · perplexity 1.13 · stop reason: length`."""
    samplings = [row.sampling for row in rows if row.sampling]
    choices = [each for each in samplings if each.title != PROMPT] or samplings
    if len(choices) > 1:
        return pluralize(len(choices), "choice")
    (sampling,) = choices
    listed, scored, perplexity = len(sampling.tokens.ids), sampling.scored, sampling.perplexity
    parts = [pluralize(sampling.count, "token") if sampling.count else "no tokens are listed"]
    if len(samplings) > 1:
        parts[0] = f"{sampling.title}: {parts[0]}"
    if 0 < listed < sampling.count:
        parts[0] += f", {listed:,} of them listed"
    if perplexity is not None:
        over = f" over the {scored:,} with a probability" if scored < sampling.count else ""
        parts.append(f"perplexity {perplexity:{',.2f' if perplexity < 1e6 else '.2e'}}{over}")
    if sampling.title != PROMPT:
        parts.append(
            f"stop reason: {sampling.stop}" if sampling.stop else "no stop reason, so it may be cut off"
        )
    return " · ".join(parts)


def _token_words(sampling: Sampling, index: int) -> str:
    """Return a token's id, probability and alternatives, for a tooltip."""
    token_id = sampling.tokens.ids[index]
    parts = [
        f"id {token_id}" if token_id != NO_ID else "",
        _probability(sampling, index),
        _alternatives(sampling, index),
    ]
    return " · ".join(filter(None, parts))


def _least_likely_table(rows: Sequence[Row]) -> Block:
    """Return the least likely tokens of the choices, or of the prompts if only those have probabilities."""
    found = [
        (each.ranking[index], each, index)
        for each in stepped_through(rows)
        for index in least_likely(each.ranking, _LEAST_LIKELY).tolist()
    ]
    lines: list[list[Inline]] = [
        [
            Span(f"“{each.tokens.labels[index]}”", mono=True, verbatim=True),
            f"{each.title}, {index}" if len(rows) > 1 else str(index),
            _probability(each, index),
            Span(_alternatives(each, index), verbatim=True),
        ]
        for _, each, index in sorted(found, key=lambda token: token[0])[:_LEAST_LIKELY]
    ]
    numbers = [Column("index", number=True), Column("probability", number=True)]
    return Table([Column("least likely"), *numbers, Column("likeliest there")], lines)


def least_likely(logprobs: Floats, most: int) -> Ints:
    """Return the indexes of up to `most` tokens that have a probability, the least likely first."""
    order = np.argsort(logprobs, kind="stable")[:most]
    return order[~np.isnan(logprobs[order])]


def stepped_through(rows: Sequence[Row]) -> list[Sampling]:
    """Return those rows' samplings among which the least likely tokens are sought."""
    scored = [row.sampling for row in rows if row.sampling and row.sampling.scored]
    return [each for each in scored if each.title != PROMPT] or scored


def _probability(sampling: Sampling, index: int) -> str:
    if np.isnan(logprob := sampling.tokens.logprobs[index]):
        return "no probability" if np.isnan(sampling.ranking[index]) else "very low"
    return percent(logprob) + (" for its end" if sampling.merged[index] else "")


def _alternatives(sampling: Sampling, index: int) -> str:
    alternatives = sampling.alternatives(index, index + 1)[0][:_ALTERNATIVES]
    return ", ".join(
        f"“{each.token}” {percent(each.logprob)}" for each in alternatives if each.logprob is not None
    )


def _shaded_text(row: Row) -> "Text":
    from tokviz.picture.terminal import shaded  # It imports rich, which JSON and HTML do not need.

    assert row.sampling
    segments, labels = row.segments, row.sampling.tokens.labels
    shades = segment_shades(row.sampling.tokens.logprobs, segments) % len(SHADES)
    spans, firsts = pairwise(segments.bounds.tolist()), segments.firsts.tolist()
    texts = [
        row.shown[start:end] or f"⟨{labels[first]}⟩"
        for (start, end), first in zip(spans, firsts, strict=False)
    ]
    return shaded(texts, np.diff(firsts).tolist(), shades.tolist())


def _scale_text() -> "Text":
    from tokviz.picture.terminal import scale_text

    return scale_text()


_SCALE: Inline = [legend({shade.name: shade.css for shade in SHADES}), Picture(terminal=_scale_text)]
