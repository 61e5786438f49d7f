"""A request's text and ids.

The published rule is 3 tokens for each message, those of its role, name and content, 1 more for a name,
and 3 that prompt the reply. This framing has just that many, if each stretch is encoded on its own:

    <|im_start|> user : ada <|im_sep|> Hello <|im_end|> <|im_start|> assistant <|im_sep|>
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.features.chat.conversation import TOO_DEEP, Conversation, Message, is_trained
from tokviz.features.chat.layout import NO_MESSAGE, Layout, Reply
from tokviz.features.chat.openai.definitions import as_json, definition_in, response_format_text, tools_text
from tokviz.features.chat.openai.doubts import doubts_about
from tokviz.features.chat.openai.models import END, SEPARATOR, START, framed, framing_ids
from tokviz.features.chat.openai.request import ROLES, calls_in, media_in, texts_in, tools_in
from tokviz.features.chat.template import Span
from tokviz.runtime.errors import InputError

FORMAT_NAME = "openai"
_LONGEST_NAME = 64  # The API's limit. A longer one, repeated in many headers, could fill the memory.


def lay_out_request(tokenizer: Tokenizer, conversation: Conversation) -> Layout:
    """No template runs, so this needs no worker."""
    try:
        writer = _Writer(framing_ids(tokenizer), conversation)
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    messages = conversation.messages
    return Layout(
        "".join(writer.texts),
        writer.replies,
        owners=writer.owners,
        contents=writer.contents,
        tools=writer.tools,
        media=[(index, kind) for index, message in enumerate(messages) for kind in media_in(message)],
        odd_roles=[index for index, message in enumerate(messages) if message["role"] not in ROLES],
        stretches=writer.stretches,
        doubts=list(doubts_about(tokenizer, conversation)),
    )


def request_tokens(tokenizer: Tokenizer, layout: Layout) -> Tokens:
    """A special token's name in a stretch of text is plain text."""
    texts = [each for each in layout.stretches if isinstance(each, str)]
    encoded = iter(tokenizer.batch_ids(texts, parse_special=False))
    ids = [next(encoded) if isinstance(each, str) else [each] for each in layout.stretches]
    return Tokens(framed(tokenizer), layout.text, np.concatenate(ids, dtype=np.int32), False, False)


class _Writer:
    def __init__(self, ids: dict[str, int], conversation: Conversation) -> None:
        self.texts: list[str] = []
        self.stretches: list[str | int] = []
        self.owners = [(0, NO_MESSAGE)]
        self.replies: list[Reply] = []
        self.contents: list[Span] = []
        self.tools: list[Span] = []
        self._ids, self._length, self._conversation = ids, 0, conversation
        self._called: dict[str, str] = {}  # The function's name, by the id of its call.

        tools = tools_in(conversation)
        self._tools = tools_text(tools) if tools else ""
        self._format = response_format_text(conversation.response_format)
        if (self._tools or self._format) and conversation.messages[0]["role"] not in ("system", "developer"):
            self._header("system")
            self._definitions(after_words=False)
            self._control(END)
            if not self._format:
                self.tools = [(0, self._length)]
        for index, message in enumerate(conversation.messages):
            self._message(index, message)
        if conversation.add_generation_prompt is not False and not conversation.continue_final_message:
            self.owners.append((self._length, NO_MESSAGE))
            self._header("assistant")

    def _message(self, index: int, message: Message) -> None:
        self.owners.append((self._length, index))
        role, conversation = message["role"], self._conversation
        left_open = conversation.continue_final_message and index == len(conversation.messages) - 1
        turns = list(self._turns(message))
        reply_at = None
        for number, (header, words) in enumerate(turns, 1):
            said_at = self._header(*header)
            reply_at = reply_at or said_at
            if words:
                self.contents.append(self._text(words))
            if index == 0 and role in ("system", "developer") and number == 1:
                self._definitions(after_words=bool(words))
            if not (left_open and number == len(turns)):
                self._control(END)
        if role == "assistant" and is_trained(message) and reply_at:
            self.replies.append(Reply(index, reply_at, self._length, stops=not left_open))

    def _turns(self, message: Message) -> Iterator[tuple[tuple[str, str, str], str]]:
        """A header's role, name and recipient, and the words: for the content, and for each call."""
        role, name, words = message["role"], str(message.get("name", "")), "".join(texts_in(message))
        if role in ("tool", "function"):
            caller = self._called.get(str(message.get("tool_call_id"))) or role
            role, name = name or caller[:_LONGEST_NAME], ""
        calls = calls_in(message)
        if words or not calls:
            yield (role, name, ""), words
        for call in calls:
            function = definition_in(call)
            called = self._called[str(call.get("id"))] = str(function.get("name", ""))
            arguments: Any = function.get("arguments", function.get("input", ""))
            written = arguments if isinstance(arguments, str) else as_json(arguments)
            yield (role[:_LONGEST_NAME], name[:_LONGEST_NAME], f" to=functions.{called}"), written

    def _header(self, role: str, name: str = "", recipient: str = "") -> int:
        """Gives the place from which the model itself would write."""
        self._control(START)
        for text in (role, ":", name) if name else (role,):
            self._text(text)
        recipient_at, _ = self._text(recipient)
        self._control(SEPARATOR)
        return recipient_at if recipient else self._length

    def _definitions(self, after_words: bool) -> None:
        """They go on from the system message's words, and are encoded with them."""
        if self._tools:
            self.tools.append(self._text("\n\n" * after_words + self._tools, goes_on=after_words))
        if self._format:
            goes_on = after_words or bool(self._tools)
            self._text("\n\n" * goes_on + self._format, goes_on)

    def _text(self, text: str, goes_on: bool = False) -> Span:
        if text:
            self.stretches.append(f"{self.stretches.pop()}{text}" if goes_on else text)
        return self._written(text)

    def _control(self, name: str) -> None:
        self.stretches.append(self._ids[name])
        self._written(name)

    def _written(self, text: str) -> Span:
        self.texts.append(text)
        self._length += len(text)
        return self._length - len(text), self._length
