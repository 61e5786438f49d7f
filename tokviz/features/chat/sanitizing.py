"""`sanitize_control_tokens`: control tokens in a conversation's own words are encoded as plain text.

transformers puts a private character on either side of each, renders the template, and encodes the text
piece by piece between those marks.
"""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.features.chat.conversation import Conversation
from tokviz.features.chat.layout import Layout
from tokviz.features.chat.runs import Span
from tokviz.features.chat.template import Template
from tokviz.runtime.errors import InputError


class Sanitizer:
    """Marks the control tokens in a template's inputs, and takes the marks out of its text. For a worker."""

    def __init__(self, template: Template) -> None:
        from transformers.utils import chat_template_utils as library

        if not hasattr(library, "mark_control_tokens"):
            raise InputError(
                "The installed transformers cannot sanitize control tokens. "
                "Upgrade it, or set sanitize_control_tokens to false for the ids that it gives."
            )
        controls = template.listed_controls
        if controls is None:
            written = library._get_template_literal_text(template.source)
            controls = frozenset(
                each for each in template.all_added if each in written and not each.isspace()
            )
        self._controls, self._marked = library._get_control_token_patterns(tuple(template.special | controls))
        self.marks = library._CONTROL_TOKEN_START + library._CONTROL_TOKEN_END
        self._mark = library.mark_control_tokens

    def mark(self, value: Any) -> Any:
        """Return a JSON value with marks around each control token in its strings."""
        return self._mark(value, self._controls)

    def marked(self, conversation: Conversation) -> Conversation:
        return replace(
            conversation, messages=self.mark(conversation.messages), tools=self.mark(conversation.tools)
        )

    def unmarked(self, layout: Layout) -> Layout:
        """Return the layout of a marked conversation without the marks, and with its `pieces`."""
        # A template that cuts a text at a token parts its marks. One that is left alone gives None.
        pieces = [piece or "" for piece in self._marked.split(layout.text)]
        if len(pieces) == 1:
            return layout
        marks = [at for at, character in enumerate(layout.text) if character in self.marks]

        def moved(at: int) -> int:
            return at - bisect_left(marks, at)

        def spans(marked: list[Span]) -> list[Span]:
            return [(moved(start), moved(end)) for start, end in marked if moved(start) < moved(end)]

        return replace(
            layout,
            text="".join(pieces),
            pieces=pieces,
            prompt_alone=layout.prompt_alone and re.sub(f"[{self.marks}]", "", layout.prompt_alone),
            replies=[each._replace(start=moved(each.start), end=moved(each.end)) for each in layout.replies],
            owners=[(moved(at), message) for at, message in layout.owners],
            contents=spans(layout.contents),
            injected=layout.injected and (moved(layout.injected[0]), moved(layout.injected[1])),
            string_arguments={message: spans(each) for message, each in layout.string_arguments.items()},
            tools=layout.tools and spans(layout.tools),
        )


def layout_tokens(tokenizer: Tokenizer, layout: Layout) -> Tokens:
    """Return the tokens of a template's text, as `apply_chat_template` encodes it."""
    if not layout.pieces:
        return tokenizer.encode(layout.text, add_special=False)

    def usual(text: str) -> list[int]:
        return tokenizer.encode(text, add_special=False).ids.tolist()

    line_end = usual("\n")

    def in_mid_text(encode: Callable[[str], list[int]], piece: str) -> list[int]:
        """Encode after a line end, which keeps off the space that SentencePiece puts before a text."""
        ids = encode(f"\n{piece}")
        return ids[len(line_end) :] if ids[: len(line_end)] == line_end else encode(piece)

    chunks = []
    for number, piece in enumerate(layout.pieces):
        if number % 2 and piece:
            ids = in_mid_text(tokenizer.backend.encode_without_added, piece)
            if tokenizer.vocab.id_of(piece) in ids:
                raise InputError(
                    f"{piece} cannot be sanitized, since the tokenizer makes that token of plain text too. "
                    "Remove it from the conversation, or turn sanitize_control_tokens off."
                )
        else:
            ids = in_mid_text(usual, piece) if number and piece else usual(piece)
        chunks.append((piece, np.array(ids, np.int32)))
    return Tokens(tokenizer, layout.text, np.concatenate([ids for _, ids in chunks]), False, True, chunks)
