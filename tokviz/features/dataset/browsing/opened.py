"""The row that is open in the table: its tokens and mask, or its text and why it is broken.

Its tokens are not stored. The row is measured again, and is drawn only if that gives what it gave before.
"""

import pickle
from dataclasses import replace

import numpy as np

from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Pair
from tokviz.corpus.messages import SIDES
from tokviz.corpus.whole_files import Found, texts_of
from tokviz.features.chat.report import CHAT_LEGEND, TRAINED_LEGEND, legend, token_count, tokens_picture
from tokviz.features.dataset.browsing.store import Entry, RowStore
from tokviz.features.dataset.browsing.traces import unpickled
from tokviz.features.dataset.row import MeasuredRow
from tokviz.features.dataset.rows import measured_rows
from tokviz.features.dataset.summary import RowFigures
from tokviz.features.decode.decode import decode
from tokviz.features.decode.report import ids_picture
from tokviz.features.show.report import TEXT_NAMES, pair_summary, type_words
from tokviz.picture.marks import verdict
from tokviz.report.blocks import (
    CHARACTERS_PER_TOKEN,
    Block,
    FindingNote,
    Group,
    Inline,
    Link,
    Notice,
    Paragraph,
    Span,
    heading,
    joined,
    viewer_link,
)
from tokviz.report.html import fragment_html
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.runtime.wording import pluralize

_MOST_TOKENS = 10_000
_MOST_FINDINGS = 20


def broken_row(store: RowStore, index: int, entry: Entry) -> Block:
    (record,) = unpickled(store.pickled(index)).records
    text = Span(record.text, mono=True, verbatim=True)
    return [Notice(entry.cause, "warn"), Paragraph(text, css="dataset-broken")]


def row_html(store: RowStore, index: int, entry: Entry, tokenizer: Tokenizer, settings: Settings) -> str:
    """Return a row's or a file's tokens and findings. It tokenizes, so it is only for a worker."""
    measure_again = _counted_again if store.whole_files else _measured_again
    row = measure_again(store, index, entry, tokenizer, settings)
    sides = zip(map(str.title, SIDES), row.sides, strict=True) if row.sides else [("", row)]
    pictures = [_picture(store, each, side, tokenizer) for side, each in sides]
    findings = row.figures.own_findings
    notes: list[Block] = [
        FindingNote(each.kind, each.severity, each.message) for each in findings[:_MOST_FINDINGS]
    ]
    if len(findings) > _MOST_FINDINGS:
        notes.append(Paragraph(f"And {pluralize(len(findings) - _MOST_FINDINGS, 'more finding')}.", "muted"))
    return str(fragment_html([pictures, notes]))


def _picture(store: RowStore, row: MeasuredRow, side: str, tokenizer: Tokenizer) -> Block:
    if row.tokenized:
        return _ids(store, row, side, tokenizer)
    return _text(store, row, side) if row.pair is None else _pair(store, row, row.pair, side)


def _measured_again(
    store: RowStore, index: int, entry: Entry, tokenizer: Tokenizer, settings: Settings
) -> MeasuredRow:
    batch = unpickled(store.pickled(index))
    (row,) = measured_rows(tokenizer, batch, store.options, settings.max_template_seconds)
    if (row.figures.length, row.checksum) != (entry.tokens, entry.checksum):
        raise InputError(
            "This row no longer gives the tokens that were measured: the tokenizer has changed, or its "
            "template writes something that does, such as the date. Measure again."
        )
    return row


def _counted_again(
    store: RowStore, index: int, entry: Entry, tokenizer: Tokenizer, settings: Settings
) -> MeasuredRow:
    found = Found([pickle.loads(store.pickled(index))], set(), [], [])
    ((_, text),) = texts_of(found, store.options.encoding, settings.max_input_bytes)
    tokens = tokenizer.encode(text, store.options.add_special) if isinstance(text, str) else None
    if tokens is None or len(tokens) != entry.tokens:
        raise InputError(f"{entry.preview} or the tokenizer has changed since it was counted. Measure again.")
    return MeasuredRow(RowFigures(entry.preview, entry.row), tokens)


def _text(store: RowStore, row: MeasuredRow, side: str) -> Block:
    """Draw a text or a conversation. `side` names it if it is one of a preference row's two."""
    tokens = row.tokens
    assert tokens is not None
    roles = [message["role"] for message in row.conversation.messages] if row.conversation else []
    limit = store.options.limit
    drawn = tokens_picture(tokens, _MOST_TOKENS, limit, chat=row.chat, roles=roles, mask=row.mask)
    estimated = bool(row.chat and row.chat.estimated)
    about = [_title(side, token_count(len(tokens), estimated))]
    is_masked = row.chat or row.mask is not None
    if store.trained_label and not store.whole_files:
        about.append(_trained(store, row) if is_masked else "all trained")
    about += ["an estimate" if estimated else verdict(tokens), _if_cut_short(len(tokens), tokens.text)]
    samples = CHAT_LEGEND if row.chat else TRAINED_LEGEND if is_masked else {}
    return _framed(about, [legend(samples), _viewer_link(store, row)], drawn, side)


def _pair(store: RowStore, row: MeasuredRow, pair: Pair, side: str) -> Block:
    limit = store.options.limit
    limits = pair.limits_at(limit) if limit else (None, None)

    def text(index: int) -> Block:
        part, types = pair.parts[index], type_words(pair.type_ids[pair.slices[index]])
        about = [pluralize(len(part), "token"), types, verdict(part), _if_cut_short(len(part), part.text)]
        drawn = tokens_picture(part, _MOST_TOKENS, limits[index])
        return [heading(TEXT_NAMES[index], joined(about)), drawn]

    return _framed([_title(side, pair_summary(pair))], _viewer_link(store, row), [text(0), text(1)], side)


def _ids(store: RowStore, row: MeasuredRow, side: str, tokenizer: Tokenizer) -> Block:
    """Draw a row that came as ids."""
    (decoded,) = decode(tokenizer, row.ids).rows
    mask = None if row.mask is None else row.mask.astype(np.int8)
    drawn = ids_picture(replace(decoded, mask=mask), _MOST_TOKENS, row.cut)
    tokens, lengths = row.figures.tokens or 0, row.figures.lengths
    about = [_title(side, pluralize(tokens, "token")), _trained(store, row)]
    if lengths:
        about.append("the labels are another text, which the viewer shows")
    if padding := len(row.ids) - (lengths[0] if lengths else tokens):
        about.append(f"{padding:,} more of padding")
    about.append(_if_cut_short(len(row.ids), decoded.shown))
    samples = legend({} if mask is None else TRAINED_LEGEND)
    return _framed(about, [samples, _viewer_link(store, row)], drawn, side)


def _framed(about: list[Inline], beside: Inline, tokens: Block, side: str) -> Block:
    """Return the tokens in a box that scrolls, under a line about them."""
    scrolling = {"tabindex": 0, "role": "group", "aria-label": f"{side} tokens" if side else "Tokens"}
    return [
        Paragraph([Span(joined(about)), beside], css="tv-head"),
        Group(tokens, "dataset-tokens", attributes=scrolling),
    ]


def _title(side: str, count: str) -> Inline:
    return Span(f"{side}: {count}" if side else count, strong=True)


def _trained(store: RowStore, row: MeasuredRow) -> str:
    count = row.figures.trained
    return "the mask is not known" if count is None else f"{count:,} {store.trained_label}"


def _if_cut_short(tokens: int, text: str) -> Inline:
    is_cut = tokens > _MOST_TOKENS or len(text) > _MOST_TOKENS * CHARACTERS_PER_TOKEN
    return Span("only the start is drawn", strong=True) if is_cut else None


def _viewer_link(store: RowStore, row: MeasuredRow) -> Inline:
    content = row.viewer_content(store.options.add_special)
    if not content:
        return Span("Too long to open in the viewer", "muted", css="tv-end")
    if store.options.limit:
        content["limit"] = str(store.options.limit)
    return Link("Open in the viewer", viewer_link([store.source], **content), css="tv-link tv-end")
