"""A chat's tokens in the runs that are drawn apart: a message's, the tools' and the template's."""

from typing import NamedTuple

import numpy as np

from tokviz.features.chat.chat import Chat
from tokviz.features.chat.layout import NO_MESSAGE
from tokviz.features.chat.tokens import ChatTokens
from tokviz.runtime.wording import pluralize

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
