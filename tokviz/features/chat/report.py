"""A chat in a terminal."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from tokviz.core.arrays import Flags, Ints
from tokviz.core.findings import WARNING
from tokviz.core.tokens import Tokens
from tokviz.features.chat.chat import Chat
from tokviz.features.chat.layout import NO_MESSAGE, ChatTokens
from tokviz.features.show.records import tokens_json
from tokviz.picture.html import heading_html, marked_html
from tokviz.picture.visible import readable, visible
from tokviz.runtime.wording import pluralize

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


def chat_json(chat: Chat) -> dict[str, Any]:
    return tokens_json(chat.tokens) | {
        "text": chat.text,
        "mask": chat.mask,
        "mask_source": chat.mask_source,
        "trained": chat.trained,
        "overhead": chat.overhead,
        "message_of": chat.message_of,
        "is_content": chat.is_content.astype(int),
        "messages": list(map(asdict, chat.messages)),
        "is_tools": chat.is_tools.astype(int),
        "tool_tokens": chat.tool_tokens,
        "estimated": chat.estimated,
        "template": chat.template_name,
        "findings": list(map(asdict, chat.findings)),
    }


CHAT_LEGEND = {"content": "tv-c0", "template": "tv-template", "trained": "tv-c2 tv-trained"}


def row_tokens_html(
    tokens: Tokens,
    chat: Chat | ChatTokens | None,
    roles: Sequence[str],
    limit: int | None,
    most_tokens: int,
    most_characters: int,
    mask: Flags | None = None,
) -> str:
    """Without `chat`, the tokens are a plain text's, which may have a `mask` of its own."""
    trained = chat.mask if chat else mask
    headings = {
        each["token"]: heading_html(each["title"], each["about"])
        for each in (headings_of(chat, roles) if chat else [])
    }
    cut = _cut(tokens, limit)
    return marked_html(
        tokens,
        most_tokens,
        most_characters,
        lambda first, end: _classes(chat, trained, cut, first, end),
        headings,
    )


def legend_html(classes_by_name: Mapping[str, str]) -> str:
    samples = " ".join(f'<span class="{classes}">{name}</span>' for name, classes in classes_by_name.items())
    return f'<span class="tv-text dataset-legend">{samples}</span>'


def _cut(tokens: Tokens, limit: int | None) -> range:
    """The added specials keep their room, as in the viewer."""
    if not limit or len(tokens) <= limit:
        return range(0)
    return range(tokens.added_before + tokens.kept_at(limit), len(tokens) - tokens.added_after)


def _classes(
    chat: Chat | ChatTokens | None, mask: Flags | Ints | None, cut: range, first: int, end: int
) -> str:
    """Tokens that share their characters are marked as the last of them, as in the viewer."""
    last = end - 1
    marks = {
        "tv-cut": bool(cut) and first <= cut.start < end,
        "tv-over": last in cut,
        "tv-trained": mask is not None and mask[last],
        "tv-template": chat and not chat.is_content[last],
    }
    return "".join(f" {name}" for name, applies in marks.items() if applies)


_TOOLS = NO_MESSAGE - 1


class Section(NamedTuple):
    first: int
    end: int
    message: int | None
    title: str  # Where it is no message's.
    resumed: bool  # The tools interrupted its message.


def sections_of(chat: Chat | ChatTokens) -> list[Section]:
    owners = np.where(chat.is_tools, _TOOLS, chat.message_of)
    firsts = np.flatnonzero(np.diff(owners, prepend=_TOOLS - 1)).tolist()
    sections: list[Section] = []
    for first, end in zip(firsts, [*firsts[1:], len(owners)], strict=False):
        owner = int(owners[first])
        resumed = len(sections) > 1 and sections[-1].title == "tools" and sections[-2].message == owner
        title = {_TOOLS: "tools", NO_MESSAGE: "template"}.get(owner, "")
        sections.append(Section(first, end, None if title else owner, title, resumed))
    return sections


def token_count(count: int, estimated: bool) -> str:
    return "about " * estimated + pluralize(count, "token")


def headings_of(chat: Chat | ChatTokens, roles: Sequence[str]) -> list[dict[str, Any]]:
    return [_heading(chat, roles, section) for section in sections_of(chat)]


def _heading(chat: Chat | ChatTokens, roles: Sequence[str], section: Section) -> dict[str, Any]:
    first, end = section.first, section.end
    about = token_count(end - first, chat.estimated)
    if section.message is None:
        return {"token": first, "title": section.title, "about": about}
    about += f" · {chat.is_content[first:end].sum():,} of content"
    if chat.mask is not None and (trained := chat.mask[first:end].sum()):
        about += f" · {trained:,} trained"
    title = visible(roles[section.message]) + ", continued" * section.resumed
    return {"token": first, "title": title, "about": about}
