"""How a chat reads: its tokens by message, its mask and its findings. `decode` draws masks with this too."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import groupby, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.core.findings import Finding
from tokviz.core.tokens import Tokens
from tokviz.features.chat.chat import Chat
from tokviz.features.chat.layout import NO_MESSAGE, ChatTokens
from tokviz.features.show.records import tokens_json
from tokviz.features.show.report import cut_note
from tokviz.picture.marks import cut_classes
from tokviz.picture.visible import readable, visible
from tokviz.report.blocks import (
    HTML,
    TERMINAL,
    Block,
    Column,
    FindingNote,
    Inline,
    Only,
    Picture,
    Sheet,
    Span,
    Table,
    TokenText,
    heading,
)
from tokviz.runtime.wording import pluralize

if TYPE_CHECKING:
    from rich.text import Text

NOTEBOOK_CHAT_TOKENS = 8_000  # More than of a text, since the reply comes last.
TRAINED_LEGEND = {"trained": "tv-c2 tv-trained"}
CHAT_LEGEND = {"content": "tv-c0", "template": "tv-template", **TRAINED_LEGEND}

# Two alternating terminal styles, by whether a token is trained and whether it is content.
_STYLES = {
    (False, True): ("#111827 on #cfe6ff", "#111827 on #e6d9ff"),
    (True, True): ("#111827 on #b7ebb5", "#111827 on #e2f7c9"),
    (False, False): ("italic #f3f4f6 on #4b5563", "italic #f3f4f6 on #374151"),
    (True, False): ("italic #ffffff on #15803d", "italic #ffffff on #166534"),
}
_RANGES_LISTED = 6
_TOOLS = NO_MESSAGE - 1  # Stands for the tools among the indexes of messages.
_NOT_MESSAGES = {_TOOLS: "tools", NO_MESSAGE: "template"}


def chat_report(chat: Chat) -> Block:
    """Return a chat's report: a table of its messages in a terminal, and its tokens under roles in HTML."""
    roles = [message.role for message in chat.messages]
    text = tokens_picture(chat.tokens, NOTEBOOK_CHAT_TOKENS, chat.limit, chat=chat, roles=roles)
    unknown = Only(HTML, " · the mask is not known") if chat.mask is None else None
    return Sheet(
        Span([Span([chat_summary(chat), unknown, cut_note(text)]), legend(CHAT_LEGEND)], css="tv-head"),
        [Only(TERMINAL, _message_table(chat)), Only(HTML, text)],
        finding_notes(chat.findings),
    )


def chat_summary(chat: Chat) -> str:
    """Return a chat's counts and its tokenizer, as one line."""
    count = max(len(chat.tokens), 1)
    parts = [token_count(len(chat.tokens), chat.estimated)]
    if chat.estimated:
        parts[-1] += " (an estimate)"
    parts.append(f"{chat.overhead:,} of overhead ({chat.overhead / count:.0%})")
    if chat.tool_tokens:
        parts[-1] += f", {chat.tool_tokens:,} of them for tools"
    if chat.trained is not None:
        how = "derived mask" if chat.mask_source == "derived" else "the template's own mask"
        parts.append(f"{chat.trained:,} trained ({chat.trained / count:.0%}, {how})")
    if not chat.tokens.exact:
        parts.append("not exact")
    return " · ".join([*parts, chat.tokens.tokenizer.source])


def token_count(count: int, estimated: bool) -> str:
    return f"about {pluralize(count, 'token')}" if estimated else pluralize(count, "token")


def finding_notes(findings: Iterable[Finding], with_tokens: bool = True) -> Block:
    return [
        FindingNote(each.kind, each.severity, each.message, _ranges(each.tokens) if with_tokens else None)
        for each in findings
    ]


def _ranges(indexes: tuple[int, ...]) -> str:
    """Return token indexes in words.

    >>> _ranges((2,)), _ranges((2, 3, 4, 9))
    ('token 2', 'tokens 2–4, 9')
    """
    # Within a run of consecutive indexes, each differs from its position by the same amount.
    groups = groupby(enumerate(indexes), lambda pair: pair[1] - pair[0])
    runs = [[index for _, index in group] for _, group in groups]
    listed = [f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_RANGES_LISTED]]
    if len(runs) > _RANGES_LISTED:
        listed.append("…")
    return f"{'tokens' if len(indexes) > 1 else 'token'} {', '.join(listed)}" if runs else ""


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


def _stretches(chat: Chat | ChatTokens) -> list[tuple[int, int, int]]:
    """Return each run of tokens with one owner: its first, its end, and a message or one of _NOT_MESSAGES."""
    owners = np.where(chat.is_tools, _TOOLS, chat.message_of)
    firsts = np.flatnonzero(np.diff(owners, prepend=_TOOLS - 1)).tolist()
    return [(first, end, int(owners[first])) for first, end in pairwise([*firsts, len(owners)])]


# In a terminal.


@dataclass(frozen=True)
class MaskedText:
    """A text's tokens for a terminal, with `⟦⟧` around what is trained. The arrays have one entry a token."""

    text: str
    starts: Ints
    ends: Ints
    mask: Ints | None
    is_content: Flags  # The other tokens are in italics.
    label_of: Callable[[int], str] = lambda index: ""  # For a token that stands for no text.

    def cell(self, first: int, end: int) -> Picture:
        """Return the tokens from `first` up to `end`, for a table."""
        return Picture(terminal=partial(self._drawn, range(first, end)))

    def _drawn(self, indexes: range) -> "Text":
        from rich.text import Text

        from tokviz.picture.terminal import has_color

        drawn, reached, separator = Text(), 0, "" if has_color() else "│"
        for trained, group in groupby(
            indexes, lambda index: bool(self.mask is not None and self.mask[index])
        ):
            drawn.append("⟦" if trained else "")
            for number, index in enumerate(group):
                start, end = max(int(self.starts[index]), reached), int(self.ends[index])
                if self.starts[index] < end <= start:  # It splits a character that is drawn already.
                    continue
                reached = end
                drawn.append(separator if number else "")
                shown = visible(self.text[start:end]) if start < end else self.label_of(index)
                drawn.append(shown, _STYLES[trained, bool(self.is_content[index])][index % 2])
            drawn.append("⟧" if trained else "")
        return drawn


def mask_column(in_italics: str) -> Column:
    """Return the column for `MaskedText` cells. Where there is color, its title says what is `in_italics`."""
    from tokviz.picture.terminal import has_color  # It imports rich, which JSON and HTML do not need.

    return Column(f"⟦trained⟧; {in_italics} in italics" if has_color() else "⟦trained⟧")


def _message_table(chat: Chat) -> Table:
    tokens, mask = chat.tokens, chat.mask
    text = MaskedText(
        tokens.text, tokens.starts, tokens.ends, mask, chat.is_content, lambda at: readable(tokens[at].data)
    )
    rows: list[list[Inline]] = []
    for first, end, owner in _stretches(chat):
        name = _NOT_MESSAGES.get(owner) or f"{owner + 1} {chat.messages[owner].role[:20]}"
        content = f"{chat.is_content[first:end].sum():,}"
        trained = "?" if mask is None else f"{mask[first:end].sum():,}"
        rows.append([name, f"{end - first:,}", content, trained, text.cell(first, end)])
    counts = [Column(name, number=True) for name in ("tokens", "content", "trained")]
    return Table([Column("message"), *counts, mask_column("template text is")], rows)


# In HTML.


def headings_of(chat: Chat | ChatTokens, roles: Sequence[str]) -> list[dict[str, Any]]:
    """Return the heading above each stretch of tokens: its first `token`, its `title`, and `about` it."""
    headings = []
    owners: list[int] = []
    for first, end, owner in _stretches(chat):
        title, about = _NOT_MESSAGES.get(owner), token_count(end - first, chat.estimated)
        if title is None:
            title = visible(roles[owner]) + (", continued" if owners[-2:] == [owner, _TOOLS] else "")
            about += f" · {chat.is_content[first:end].sum():,} of content"
            if chat.mask is not None and (trained := chat.mask[first:end].sum()):
                about += f" · {trained:,} trained"
        headings.append({"token": first, "title": title, "about": about})
        owners.append(owner)
    return headings


def tokens_picture(
    tokens: Tokens,
    most_tokens: int,
    limit: int | None,
    *,
    chat: Chat | ChatTokens | None = None,
    roles: Sequence[str] = (),
    mask: Flags | None = None,
) -> TokenText:
    """Return the first tokens, marked for HTML with what is trained and what `limit` cuts off.

    A `chat` has its messages under their `roles`. A plain text may have a `mask` of its own.
    """
    trained = chat.mask if chat else mask
    cut = tokens.cut_at(limit or None)

    def classes_of(first: int, end: int) -> str:
        classes = mask_classes(trained, cut, first, end)
        return f"{classes} tv-template" if chat and not chat.is_content[end - 1] else classes

    stretches = headings_of(chat, roles) if chat else []
    headings = {each["token"]: heading(each["title"], each["about"]) for each in stretches}
    return TokenText(tokens, most_tokens=most_tokens, classes_of=classes_of, headings=headings)


def mask_classes(mask: Flags | Ints | None, cut: range, first: int, end: int) -> str:
    """Return the CSS classes, each after a space, for the tokens from `first` up to `end`.

    They share their characters, and are marked as the last of them is, as in the viewer.
    """
    is_trained = mask is not None and first < end and mask[end - 1]
    return cut_classes(cut, first, end) + (" tv-trained" if is_trained else "")


def legend(classes_by_name: Mapping[str, str]) -> Inline:
    """Return each name drawn as a token with those CSS classes, or None if there are no names."""
    samples: list[Inline] = [[Span(name, css=classes), " "] for name, classes in classes_by_name.items()]
    return Only(HTML, Span(samples, css="tv-text tv-samples")) if samples else None
