"""A conversation's tokens as static HTML: under each message's role, with the mask and the limit."""

from collections.abc import Mapping, Sequence

from tokviz.core.arrays import Flags, Ints
from tokviz.core.tokens import Tokens
from tokviz.features.chat.chat import Chat
from tokviz.features.chat.tokens import ChatTokens
from tokviz.picture.html import heading_html, marked_html
from tokviz.web.viewer.chat_drawing import headings_of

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
