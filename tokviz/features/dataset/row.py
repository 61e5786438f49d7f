"""One row of a dataset, as it was measured."""

import json
import zlib
from typing import NamedTuple

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.core.tokens import Pair, Tokens
from tokviz.corpus.tokenized import Tokenized
from tokviz.features.chat.conversation import Conversation
from tokviz.features.chat.layout import ChatTokens
from tokviz.features.dataset.summary import RowFigures

LONGEST_TO_OPEN = 500_000


class MeasuredRow(NamedTuple):
    figures: RowFigures
    tokens: Tokens | None = None  # Of a text or a conversation.
    conversation: Conversation | None = None  # None for a text, as is `chat`.
    chat: ChatTokens | None = None
    mask: Flags | None = None  # None where all is trained, or it is not known.
    sides: tuple["MeasuredRow", ...] = ()  # A preference row's chosen and rejected one.
    tokenized: Tokenized | None = None
    cut: range = range(0)  # The ids of a tokenized row that the limit takes off.
    pair: Pair | None = None

    @property
    def ids(self) -> Ints:
        if self.pair is not None:
            return self.pair.ids
        if self.tokens is not None:
            return np.ascontiguousarray(self.tokens.ids)
        return np.array(self.tokenized.input_ids if self.tokenized else [], np.int64)

    @property
    def checksum(self) -> int:
        """Of its ids and its mask."""
        if self.sides:
            return zlib.crc32(repr([side.checksum for side in self.sides]).encode())
        of_ids = zlib.crc32(self.ids.data)
        return of_ids if self.mask is None else zlib.crc32(self.mask.tobytes(), of_ids)

    def viewer_content(self, add_special: bool) -> dict[str, str]:
        """What the viewer needs to open it, as `text`, `chat` or `ids`. Empty for a broken or a huge row."""
        if self.sides:
            return max(self.sides, key=lambda side: len(side.ids)).viewer_content(add_special)
        if self.tokenized:
            ids = json.dumps(self.tokenized.batch, separators=(",", ":"))
            return {"ids": ids} if len(ids) <= LONGEST_TO_OPEN else {}
        switches = {} if add_special else {"special": "0"}
        if self.pair is not None:
            first, second = (part.text for part in self.pair.parts)
            return (
                {"text": first, "pair": second} | switches if len(first + second) <= LONGEST_TO_OPEN else {}
            )
        if self.tokens is None or len(self.tokens.text) > LONGEST_TO_OPEN:
            return {}
        if self.conversation:
            written = {key: value for key, value in vars(self.conversation).items() if value}
            return {"chat": json.dumps(written, ensure_ascii=False, default=str)}
        return {"text": self.tokens.text} | switches
