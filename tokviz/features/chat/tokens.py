"""A layout carried over from characters to tokens."""

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.core.tokens import Tokens
from tokviz.features.chat.layout import Layout
from tokviz.features.chat.template import Span
from tokviz.runtime.lazy import lazy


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
