"""A chat in a terminal."""

from collections.abc import Callable, Iterable
from itertools import groupby

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from tokviz.core.arrays import Flags, Ints
from tokviz.core.findings import WARNING
from tokviz.features.chat.chat import Chat
from tokviz.features.chat.sections import sections_of, token_count
from tokviz.picture.visible import readable, visible

_CONTENT = ("#111827 on #cfe6ff", "#111827 on #e6d9ff")
_TRAINED = ("#111827 on #b7ebb5", "#111827 on #e2f7c9")
_TEMPLATE = ("italic #f3f4f6 on #4b5563", "italic #f3f4f6 on #374151")
_TRAINED_TEMPLATE = ("italic #ffffff on #15803d", "italic #ffffff on #166534")
_RANGES_LISTED = 6


def chat_text(chat: Chat, colored: bool) -> RenderableType:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for name in ("message", "tokens", "content", "trained"):
        table.add_column(name, justify="left" if name == "message" else "right")
    table.add_column("⟦trained⟧" + "; template text is in italics" * colored, overflow="fold")
    for first, end, message, title, _ in sections_of(chat):
        indexes = np.arange(first, end)
        name = title if message is None else f"{message + 1} {visible(chat.messages[message].role[:20])}"
        trained = "?" if chat.mask is None else f"{chat.mask[indexes].sum():,}"
        counts = (f"{len(indexes):,}", f"{chat.is_content[indexes].sum():,}", trained)
        table.add_row(Text(name), *counts, _drawn(chat, indexes.tolist(), colored))
    findings = [
        finding_line(each.severity, each.kind, token_ranges(each.tokens), each.message)
        for each in chat.findings
    ]
    return Group(table, Text(), Text(chat_summary(chat)), *findings)


def finding_line(severity: str, kind: str, where: str, message: str) -> Text:
    style = "bold yellow" if severity == WARNING else "cyan"
    return Text.assemble((f"{severity} {kind}", style), f" ({where})" * bool(where), f": {visible(message)}")


def chat_summary(chat: Chat) -> str:
    count = max(len(chat.tokens), 1)
    parts = [
        token_count(len(chat.tokens), chat.estimated) + " (an estimate)" * chat.estimated,
        f"{chat.overhead:,} of overhead ({chat.overhead / count:.0%})",
    ]
    if chat.tool_tokens:
        parts[-1] += f", {chat.tool_tokens:,} of them for tools"
    if chat.trained is not None:
        how = "derived mask" if chat.mask_source == "derived" else "the template's own mask"
        parts.append(f"{chat.trained:,} trained ({chat.trained / count:.0%}, {how})")
    if not chat.tokens.exact:
        parts.append("not exact")
    return " · ".join([*parts, visible(chat.tokens.tokenizer.source)])


def _drawn(chat: Chat, indexes: list[int], colored: bool) -> Text:
    tokens = chat.tokens
    spans = (tokens.text, tokens.starts, tokens.ends)
    return masked_text(
        *spans, indexes, chat.mask, chat.is_content, colored, lambda at: readable(tokens[at].data)
    )


def masked_text(
    text: str,
    starts: Ints,
    ends: Ints,
    indexes: Iterable[int],
    mask: Ints | None,
    is_content: Flags,
    colored: bool,
    inserted: Callable[[int], str] = lambda index: "",
) -> Text:
    """Tokens that split one character are drawn as that character, once. `inserted` names an empty one."""
    drawn, reached = Text(), 0
    for trained, group in groupby(indexes, lambda index: mask is not None and mask[index]):
        drawn.append("⟦" if trained else "")
        for number, index in enumerate(group):
            start, end = max(int(starts[index]), reached), int(ends[index])
            if start >= end and starts[index] < end:
                continue
            reached = end
            styles = (_TRAINED_TEMPLATE, _TRAINED) if trained else (_TEMPLATE, _CONTENT)
            drawn.append("│" if number and not colored else "")
            shown = visible(text[start:end]) if start < end else inserted(index)
            drawn.append(shown, styles[int(is_content[index])][index % 2])
        drawn.append("⟧" if trained else "")
    return drawn


def token_ranges(indexes: tuple[int, ...]) -> str:
    runs = [
        [index for _, index in run] for _, run in groupby(enumerate(indexes), lambda pair: pair[1] - pair[0])
    ]
    listed = [f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_RANGES_LISTED]]
    more = ", …" * (len(runs) > _RANGES_LISTED)
    return f"token{'s' * (len(indexes) > 1)} {', '.join(listed)}{more}" if runs else ""
