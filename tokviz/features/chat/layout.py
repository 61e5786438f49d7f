"""A conversation's text, and what each stretch of it is. This runs the template, so it runs in a worker."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.core.tokens import Tokens
from tokviz.features.chat.runs import Span
from tokviz.features.chat.template import Adapted
from tokviz.runtime import lazy

NO_MESSAGE = -1
UNTRACED = "the template changes the messages in a way that cannot be traced"
# What is dropped for its form alone: arguments in a JSON string, and a content that is no list of parts.
ARGUMENTS, STRING = "string of arguments", "string of content"


class Reply(NamedTuple):
    message: int
    start: int
    end: int
    stops: bool  # It ends in an end-of-turn token.


class Dropped(NamedTuple):
    message: int
    what: str


@dataclass(frozen=True)
class Layout:
    """Positions count code points of `text`."""

    text: str
    replies: list[Reply]
    no_mask: str | None = None  # Why the replies are not known.
    tagged: bool = False  # The replies are the template's own `{% generation %}` blocks.
    # From each position on, which message the text belongs to.
    owners: list[tuple[int, int]] = field(default_factory=lambda: [(0, NO_MESSAGE)])
    contents: list[Span] = field(default_factory=list)
    injected: Span | None = None
    dropped: list[Dropped] = field(default_factory=list)
    frame: str = ""
    traced: bool = True  # If not, no text is known to be a message's.
    prompt: str = ""  # What follows a user's words when the generation prompt is on.
    last_ending: str = ""  # What follows the words of a reply that is the last message.
    quoted: dict[int, list[Span]] = field(default_factory=dict)  # Arguments encoded twice, by message.
    adapted: list[Adapted] = field(default_factory=list)
    media: list[tuple[int, str]] = field(default_factory=list)  # The message and kind of each placeholder.
    odd_roles: list[int] = field(default_factory=list)  # The messages whose role goes unrecognized.
    unparsed: dict[int, list[Span]] = field(default_factory=dict)  # String arguments unlike an object's.
    tools: list[Span] | None = field(default_factory=list)  # What is there for them; None if not known.
    rewritten: tuple[str, str] | None = None  # This turn's prompt and the next, if that begins otherwise.
    # Only of a request to OpenAI's API:
    stretches: list[str | int] = field(default_factory=list)  # The ids of its framing, and the texts between.
    doubts: list[str] = field(default_factory=list)  # Why its count is an estimate.


class ChatTokens:
    """A token belongs to a stretch of text if it overlaps it, as in transformers' own mask."""

    def __init__(self, tokens: Tokens, layout: Layout) -> None:
        self.tokens, self.layout = tokens, layout
        self.no_mask = layout.no_mask if tokens.spans_known else "the tokens cannot be placed in the text"
        self.replies = (
            [] if self.no_mask else self.ranges([(each.start, each.end) for each in layout.replies])
        )

    def ranges(self, spans: list[Span]) -> list[Span]:
        """The half-open range of token indexes for each span."""
        if not spans:
            return []
        bounds = np.array(spans, np.int32)
        by_start = self.tokens.starts.searchsorted(bounds)
        firsts = np.minimum(by_start[:, 0], self.tokens.ends.searchsorted(bounds[:, 0], "right"))
        return list(zip(firsts.tolist(), by_start[:, 1].tolist(), strict=True))

    @lazy
    def mask(self) -> Flags | None:
        return None if self.no_mask else self._flags(self.replies)

    @lazy
    def is_content(self) -> Flags:
        return self._flags(self.ranges(self.layout.contents))

    @lazy
    def is_tools(self) -> Flags:
        return self._flags(self.ranges(self.layout.tools or [])) & ~self.is_content

    @property
    def estimated(self) -> bool:
        return bool(self.layout.doubts)

    @lazy
    def message_of(self) -> Ints:
        """A token that straddles two messages goes with the later one, whose words it usually holds."""
        starts, messages = np.array(self.layout.owners, np.int32).T
        last_characters = np.maximum(self.tokens.ends - 1, self.tokens.starts)
        return messages[np.maximum.accumulate(starts).searchsorted(last_characters, "right") - 1]

    def _flags(self, ranges: list[Span]) -> Flags:
        flags = np.zeros(len(self.tokens), bool)
        for first, end in ranges:
            flags[first:end] = True
        return flags
