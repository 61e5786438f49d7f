"""The work behind a keystroke or a call of the API, apart from Gradio so that a worker can do it."""

import json
from collections.abc import Sequence
from typing import Any

from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.features.chat.chat import Chat, chat
from tokviz.features.chat.template import NoChats, NoTemplate
from tokviz.features.compare.compare import differing_cuts
from tokviz.features.decode.decode import decode
from tokviz.features.explain.explain import explain_token
from tokviz.features.show.against import against
from tokviz.features.show.records import tokens_json
from tokviz.loading.access import Access
from tokviz.runtime.errors import TokvizError
from tokviz.web.messages import message_for
from tokviz.web.viewer.chat_drawing import chat_drawing
from tokviz.web.viewer.drawing import Drawing, ids_drawing, text_drawing
from tokviz.web.viewer.inspection import explanation_data
from tokviz.web.viewer.patch import totals_of
from tokviz.web.viewer.request import DrawRequest
from tokviz.web.viewer.two_texts import against_drawing, pair_drawing


def drawings_for(
    tokenizers: Sequence[Tokenizer | TokvizError], asked: DrawRequest, access: Access
) -> dict[str, Any]:
    """A drawing for each tokenizer; one that fails has its error in its place."""
    compared: list[Tokens] = []

    def prompt(tokenizer: Tokenizer, content: str) -> tuple[Tokens | Chat, Drawing]:
        if asked.mode == "chat":
            rendered = chat(content, tokenizer, limit=asked.limit, access=access)
            return rendered, chat_drawing(rendered, asked.chips)
        tokens = tokenizer.encode(content, asked.add_special, asked.parse_special)
        compared.append(tokens)
        return tokens, text_drawing(tokens, asked.chips, asked.limit)

    def draw(tokenizer: Tokenizer | TokvizError) -> Drawing:
        if isinstance(tokenizer, TokvizError):
            raise tokenizer
        if asked.mode == "ids":
            return ids_drawing(tokenizer, decode(tokenizer, asked.content), asked.chips)
        if asked.second is not None and asked.as_pair:
            pair = tokenizer.encode(asked.content, asked.add_special, asked.parse_special, pair=asked.second)
            return pair_drawing(pair, asked.chips, asked.limit)
        first, drawing = prompt(tokenizer, asked.content)
        if asked.second is None:
            return drawing | {"totals": totals_of(first)} if isinstance(first, Tokens) else drawing
        try:
            second, second_drawing = prompt(tokenizer, asked.second)
        except TokvizError as error:
            return drawing | {"second": {"error": message_for(error, access.settings)}}
        return against_drawing(against(first, second), drawing, second_drawing)

    drawings = []
    for tokenizer in tokenizers:
        try:
            drawings.append(draw(tokenizer))
        except TokvizError as error:
            message = message_for(error, access.settings)
            needs_template = isinstance(error, NoTemplate) and not isinstance(error, NoChats)
            drawings.append({"error": message, "needsTemplate": needs_template})
    if asked.second is not None:
        layouts = (each.backend.pair_layout for each in tokenizers if isinstance(each, Tokenizer))
        return {"drawings": drawings, "takesPairs": any(layouts)}
    starts, ends = differing_cuts([tokens for tokens in compared if tokens.spans_known])
    return {"drawings": drawings, "differing": {"starts": starts, "ends": ends}}


def explanation_for(*arguments: Any) -> dict[str, Any]:
    """Takes the arguments of `explain_token`."""
    return explanation_data(explain_token(*arguments))


def tokens_as_json(tokenizer: Tokenizer, text: str, add_special: bool, parse_special: bool) -> str:
    return json.dumps(tokens_json(tokenizer.encode(text, add_special, parse_special)), separators=(",", ":"))
