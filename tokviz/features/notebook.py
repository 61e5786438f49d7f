"""The notebook views of results that have no report of blocks yet."""

from collections.abc import Callable
from html import escape
from typing import Any

from tokviz.features.chat.chat import Chat
from tokviz.features.chat.report import CHAT_LEGEND, chat_summary, legend_html, row_tokens_html
from tokviz.features.dataset.html import findings_html, text_html
from tokviz.features.decode.decode import Decoded, Row
from tokviz.features.decode.report import about_rows, ids_html
from tokviz.features.explain.explain import Explanation
from tokviz.features.explain.report import explanation_view
from tokviz.features.info.info import Info
from tokviz.features.info.report import info_view
from tokviz.picture.html import ONLY_THE_START, heading_html
from tokviz.report.blocks import CHARACTERS_PER_TOKEN, Picture
from tokviz.runtime.wording import pluralize

_CHAT_TOKENS = 8_000  # More, since the reply comes last. A batch's rows share as many.
_MOST_ROWS = 16


def chat_view(chat: Chat) -> str:
    tokens, most_characters = chat.tokens, _CHAT_TOKENS * CHARACTERS_PER_TOKEN
    roles = [message.role for message in chat.messages]
    cut = len(tokens) > _CHAT_TOKENS or len(tokens.text) > most_characters
    about = escape(chat_summary(chat)) + " · the mask is not known" * (chat.mask is None)
    return _sheet(
        f"{about}{ONLY_THE_START * cut}",
        legend_html(CHAT_LEGEND),
        row_tokens_html(tokens, chat, roles, chat.limit, _CHAT_TOKENS, most_characters),
        findings_html(chat.findings),
    )


def decoded_view(decoded: Decoded) -> str:
    rows, drawn = decoded.rows, decoded.rows[:_MOST_ROWS]
    about = [pluralize(len(rows), "row"), pluralize(sum(len(row.ids) for row in rows), "id")]
    about.append(text_html(decoded.tokenizer))
    if len(rows) > len(drawn):
        about.append(f"only the first {len(drawn)} rows are drawn")
    masked = any(row.mask is not None for row in drawn)
    cause = None if decoded.labelled else decoded.error  # With labels, it is a finding.
    error = f'<p class="tv-notice tv-bad">{text_html(cause)}</p>' if cause else ""
    notes = "".join(f'<p class="tv-notice">{text_html(note)}</p>' for note in decoded.notes)
    return _sheet(
        " · ".join(about),
        legend_html({"trained": CHAT_LEGEND["trained"]}) * masked,
        "".join(_row(row, number, _CHAT_TOKENS // len(drawn)) for number, row in enumerate(drawn, 1)),
        error + findings_html(decoded.findings) + notes,
    )


def _sheet(about: str, legend: str, rows: str, remarks: str) -> str:
    below = f'<div class="tv-remarks">{remarks}</div>' if remarks else ""
    return (
        f'<div class="tv-sheet"><div class="tv-sheet-head tv-head"><span>{about}</span>{legend}</div>'
        f'<div class="tv-rows" tabindex="0" role="group" aria-label="Tokens">{rows}</div>{below}</div>'
    )


def _row(row: Row, number: int, most_tokens: int) -> str:
    most_characters = most_tokens * CHARACTERS_PER_TOKEN
    cut = len(row.segments) > most_tokens or len(row.shown) > most_characters
    heading = heading_html(f"Row {number}", about_rows([row]) + ONLY_THE_START * cut)
    return heading + ids_html(row, most_tokens, most_characters)


_VIEWS: dict[type, Callable[[Any], str]] = {
    Chat: chat_view,
    Decoded: decoded_view,
    Explanation: explanation_view,
    Info: info_view,
}


def old_view(result: object) -> Picture:
    view = next(view for kind, view in _VIEWS.items() if isinstance(result, kind))
    return Picture(html=lambda: view(result))
