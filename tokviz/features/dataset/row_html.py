"""One row of a dataset for the page: its tokens and mask, or its text and why it is broken."""

from dataclasses import replace
from html import escape

import numpy as np

from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Pair
from tokviz.corpus.messages import SIDES
from tokviz.features.chat.report import CHAT_LEGEND, legend_html, row_tokens_html, token_count
from tokviz.features.dataset.browsing.kept import Kept
from tokviz.features.dataset.browsing.page import batch_of, measured_again
from tokviz.features.dataset.browsing.table import Entry
from tokviz.features.dataset.html import findings_html, text_html
from tokviz.features.dataset.row import MeasuredRow
from tokviz.features.decode.decode import decode
from tokviz.features.decode.report import ids_html
from tokviz.features.show.report import TEXT_NAMES, pair_summary, type_words
from tokviz.picture.html import heading_html
from tokviz.picture.marks import verdict
from tokviz.picture.visible import visible
from tokviz.report.blocks import viewer_link
from tokviz.runtime.wording import pluralize

MOST_TOKENS = 10_000
MOST_CHARACTERS = 100_000
_TRAINED = legend_html({"trained": CHAT_LEGEND["trained"]})


def row_html(kept: Kept, entry: Entry, tokenizer: Tokenizer, template_seconds: float) -> str:
    """Only for a worker, since it measures the row again."""
    row = measured_again(kept, entry, tokenizer, template_seconds)
    if row.sides:
        drawn = "".join(
            _text(kept, side, name.title())
            if side.pair is None
            else _pair(kept, side, side.pair, name.title())
            for name, side in zip(SIDES, row.sides, strict=True)
        )
    elif row.pair is not None:
        drawn = _pair(kept, row, row.pair)
    else:
        drawn = _ids(kept, row, tokenizer) if row.tokenized else _text(kept, row)
    return drawn + findings_html(row.figures.own_findings)


def broken_row_html(kept: Kept, entry: Entry) -> str:
    (record,) = batch_of(kept, entry).records
    written = escape(visible(record.text, keep_lines=True))
    return f'<p class="tv-notice tv-warn">{text_html(entry.cause)}</p><pre class="tv-mono">{written}</pre>'


def _text(kept: Kept, row: MeasuredRow, side: str = "") -> str:
    tokens, trained = row.tokens, row.figures.trained
    assert tokens is not None
    roles = [message["role"] for message in row.conversation.messages] if row.conversation else []
    drawn = row_tokens_html(
        tokens, row.chat, roles, kept.options.limit, MOST_TOKENS, MOST_CHARACTERS, row.mask
    )
    estimated = bool(row.chat and row.chat.estimated)
    said = [f"<b>{f'{side}: ' * bool(side)}{token_count(len(tokens), estimated)}</b>"]
    said.append(_trained(trained) if row.chat or side else "all trained")
    said.append("an estimate" if estimated else verdict(tokens))
    said += only_the_start(len(tokens), tokens.text)
    legend = legend_html(CHAT_LEGEND) if row.chat else _TRAINED * bool(side)
    return box_html(said, legend + _link(kept, row), drawn, f"{side} tokens" if side else "Tokens")


def _pair(kept: Kept, row: MeasuredRow, pair: Pair, side: str = "") -> str:
    limit, drawn = kept.options.limit, ""
    limits = pair.limits_at(limit) if limit else (None, None)
    for name, part, place, kept_tokens in zip(TEXT_NAMES, pair.parts, pair.places, limits, strict=True):
        about = [pluralize(len(part), "token"), type_words(pair.type_ids[place]), verdict(part)]
        drawn += heading_html(name, " · ".join(about + only_the_start(len(part), part.text)))
        drawn += row_tokens_html(part, None, [], kept_tokens, MOST_TOKENS, MOST_CHARACTERS)
    said = f"<b>{f'{side}: ' * bool(side)}{pair_summary(pair)}</b>"
    return box_html([said], _link(kept, row), drawn, f"{side} tokens" if side else "Tokens")


def _ids(kept: Kept, row: MeasuredRow, tokenizer: Tokenizer) -> str:
    (decoded,) = decode(tokenizer, row.ids).rows
    mask = None if row.mask is None else row.mask.astype(np.int8)
    drawn = ids_html(replace(decoded, mask=mask), MOST_TOKENS, MOST_CHARACTERS, row.cut)
    tokens, lengths = row.figures.tokens or 0, row.figures.lengths
    said = [f"<b>{pluralize(tokens, 'token')}</b>", _trained(row.figures.trained)]
    if lengths:
        said.append("the labels are another text, which the viewer shows")
    if padding := len(row.ids) - (lengths[0] if lengths else tokens):
        said.append(f"{padding:,} more of padding")
    said += only_the_start(len(row.ids), decoded.shown)
    return box_html(said, _TRAINED * (mask is not None) + _link(kept, row), drawn, "Tokens")


def box_html(said: list[str], beside: str, drawn: str, label: str) -> str:
    return (
        f'<div class="dataset-line"><span>{" · ".join(said)}</span>{beside}</div>'
        f'<div class="dataset-tokens" tabindex="0" role="group" aria-label="{label}">{drawn}</div>'
    )


def _trained(count: int | None) -> str:
    return "the mask is not known" if count is None else f"{count:,} trained"


def only_the_start(tokens: int, text: str) -> list[str]:
    return ["<b>only the start is drawn</b>"] * (tokens > MOST_TOKENS or len(text) > MOST_CHARACTERS)


def _link(kept: Kept, row: MeasuredRow) -> str:
    return link_html(kept.source, row.viewer_content(kept.options.add_special), kept.options.limit)


def link_html(source: str, content: dict[str, str], limit: int | None) -> str:
    if not content:
        return '<span class="tv-muted dataset-end">Too long to open in the viewer</span>'
    link = viewer_link([source], **content, **({"limit": str(limit)} if limit else {}))
    return f'<a class="tv-link dataset-end" href="{escape(link)}">Open in the viewer</a>'
