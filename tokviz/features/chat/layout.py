"""What each stretch of a rendered conversation is: by character in `Layout`, by token in `ChatTokens`."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tokviz.core.arrays import Flags, Ints, shared_prefix
from tokviz.core.tokens import Tokens
from tokviz.features.chat.runs import Span
from tokviz.runtime import lazy

NO_MESSAGE = -1
UNTRACED = "the template changes the messages in a way that cannot be traced"
# What is dropped for its form alone: arguments in a JSON string, a content that is no list of parts,
# and a text part that has its words under another key than `text`.
ARGUMENTS, STRING, TEXT_PART = "string of arguments", "string of content", "text part"


class Reply(NamedTuple):
    """A span of the text that the model is trained to write."""

    message: int
    start: int
    end: int
    stops: bool  # It ends in an end-of-turn token.


@dataclass
class Layout:
    """A conversation's text, with its replies, contents and oddities. Positions count its code points."""

    text: str
    replies: list[Reply]
    no_mask: str | None = None  # Why the replies are not known.
    tagged: bool = False  # The replies are the template's own `{% generation %}` blocks.
    prompt_alone: str | None = None  # The prompt of a completion, with the generation prompt.
    # From each position on, which message the text belongs to.
    owners: list[tuple[int, int]] = field(default_factory=lambda: [(0, NO_MESSAGE)])
    contents: list[Span] = field(default_factory=list)  # The messages' own words.
    injected: Span | None = None  # Prose of the template's own, such as a default system prompt.
    # What the template never writes, with its message: in words, as `tool call`, or one of those above.
    dropped: list[tuple[int, str]] = field(default_factory=list)
    frame: str = ""  # What the template writes around any plain turns.
    traced: bool = True  # If not, no text is known to be a message's.
    prompt: str = ""  # What follows a user's words when the generation prompt is on.
    prompt_adds: str = ""  # The part of that which is there only then, without white space around it.
    result_tags: tuple[str, str] | None = None  # Around a tool's result, where that is in a user's turn.
    last_ending: str = ""  # What follows the words of a reply that is the last message.
    # By message: arguments in a JSON string that are quoted again, or written otherwise than an object.
    string_arguments: dict[int, list[Span]] = field(default_factory=dict)
    adapted: dict[str, list[int]] = field(default_factory=dict)  # As in `Rendered`.
    media: list[tuple[int, str]] = field(default_factory=list)  # The message and kind of each placeholder.
    odd_roles: list[int] = field(default_factory=list)  # The messages whose role goes unrecognized.
    tools: list[Span] | None = field(default_factory=list)  # What is there for them; None if not known.
    rewritten: tuple[str, str] | None = None  # This turn's prompt and the next, if that begins otherwise.
    # Where control tokens were sanitized: the text in pieces, of which every second is such a token.
    pieces: list[str] = field(default_factory=list)
    # Only of a request to OpenAI's API:
    stretches: list[str | int] = field(default_factory=list)  # The ids of its framing, and the texts between.
    caveats: list[str] = field(default_factory=list)  # Why its count is an estimate.


class ChatTokens:
    """A layout carried over to tokens. A token is in each span that it overlaps, as in transformers' mask."""

    def __init__(self, tokens: Tokens, layout: Layout) -> None:
        self.tokens, self.layout = tokens, layout
        self.no_mask = layout.no_mask if tokens.spans_known else "the tokens cannot be placed in the text"
        spans = [] if self.no_mask else [(reply.start, reply.end) for reply in layout.replies]
        self.replies = self.ranges(spans)  # The tokens of each of `layout.replies`.

    def ranges(self, spans: list[Span]) -> list[Span]:
        """Return the half-open range of token indexes for each span."""
        if not spans:
            return []
        bounds = np.array(spans, np.int32)
        starting_inside, ends = self.tokens.starts.searchsorted(bounds).T
        reaching_inside = self.tokens.ends.searchsorted(bounds[:, 0], "right")
        firsts = np.minimum(starting_inside, reaching_inside)
        return list(zip(firsts.tolist(), ends.tolist(), strict=True))

    @lazy
    def completion_start(self) -> int | None:
        """The index from which TRL trains on all: that of the first id which the prompt alone lacks."""
        tokens, prompt = self.tokens, self.layout.prompt_alone
        if prompt is None or not tokens.spans_known:
            return None
        # The ids are the same up to the last special token that both texts have.
        shared = np.flatnonzero(tokens.is_special & (tokens.ends <= shared_prefix(prompt, tokens.text)))
        first, offset = (int(shared[-1]), tokens.starts[shared[-1]]) if len(shared) else (0, 0)
        rest = tokens.tokenizer.encode(prompt[offset:], add_special=False)
        return first + shared_prefix(rest.ids, tokens.ids[first:])

    @lazy
    def mask(self) -> Flags | None:
        if self.completion_start is not None:
            return self._flags([(self.completion_start, len(self.tokens))])
        return None if self.no_mask else self._flags(self.replies)

    @lazy
    def is_content(self) -> Flags:
        return self._flags(self.ranges(self.layout.contents))

    @lazy
    def is_tools(self) -> Flags:
        return self._flags(self.ranges(self.layout.tools or [])) & ~self.is_content

    @property
    def estimated(self) -> bool:
        return bool(self.layout.caveats)

    @lazy
    def message_of(self) -> Ints:
        """Each token's message. One that straddles two goes with the later, whose words it usually holds."""
        starts, messages = np.array(self.layout.owners, np.int32).T
        last_characters = np.maximum(self.tokens.ends - 1, self.tokens.starts)
        owner_indexes = np.maximum.accumulate(starts).searchsorted(last_characters, "right") - 1
        return messages[owner_indexes]

    def tokens_of(self, *messages: int) -> list[int]:
        """Return the indexes of these messages' tokens. NO_MESSAGE has none."""
        return np.flatnonzero(np.isin(self.message_of, messages) & (self.message_of != NO_MESSAGE)).tolist()

    def tokens_in(self, spans: list[Span]) -> list[int]:
        """Return the indexes of the tokens that overlap these spans."""
        return [index for first, end in self.ranges(spans) for index in range(first, end)]

    def _flags(self, ranges: list[Span]) -> Flags:
        flags = np.zeros(len(self.tokens), bool)
        for first, end in ranges:
            flags[first:end] = True
        return flags
