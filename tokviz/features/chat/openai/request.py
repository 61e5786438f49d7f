"""A Chat Completions request as OpenAI's API counts it: its text and its ids.

The published rule is 3 tokens for each message, those of its role, name and content, 1 more for a name,
and 3 that prompt the reply. This framing has just that many, if each stretch is encoded on its own:

    <|im_start|> user : ada <|im_sep|> Hello <|im_end|> <|im_start|> assistant <|im_sep|>
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.features.chat.conversation import (
    TOO_DEEP,
    Conversation,
    Message,
    is_text_part,
    is_trained,
    unusual_keys,
)
from tokviz.features.chat.layout import NO_MESSAGE, Layout, Reply
from tokviz.features.chat.openai.models import (
    API_ROLES,
    END,
    SEPARATOR,
    START,
    framed,
    framing_ids,
    model_caveat,
)
from tokviz.features.chat.runs import Span
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import parse_json

FORMAT_NAME = "openai"
_LONGEST_NAME = 64  # The API's limit. A longer one, repeated in many headers, could fill the memory.
_TYPES = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


def lay_out_request(tokenizer: Tokenizer, conversation: Conversation) -> Layout:
    """Return a request's layout. No template runs, so this needs no worker."""
    try:
        layout = _Writer(framing_ids(tokenizer), conversation).layout
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    for index, message in enumerate(conversation.messages):
        layout.media += [(index, kind) for kind in _media_in(message)]
        if message["role"] not in API_ROLES:
            layout.odd_roles.append(index)
        if "content" not in message and (keys := _unread_keys(message)):
            layout.dropped.append((index, f'"{keys[0][:40]}"'))
    layout.caveats = list(_caveats(tokenizer, conversation))
    return layout


def request_tokens(tokenizer: Tokenizer, layout: Layout) -> Tokens:
    """Return the tokens of a request's layout. A special token's name in a message is plain text."""
    texts = [each for each in layout.stretches if isinstance(each, str)]
    encoded = iter(tokenizer.batch_ids(texts, parse_special=False))
    ids = [next(encoded) if isinstance(each, str) else [each] for each in layout.stretches]
    return Tokens(framed(tokenizer), layout.text, np.concatenate(ids, dtype=np.int32), False, False)


class _Writer:
    """Writes a request as it is made, and fills in its `layout` on the way."""

    def __init__(self, ids: dict[str, int], conversation: Conversation) -> None:
        self.layout = Layout("", [])
        self._texts: list[str] = []
        self._ids, self._length, self._conversation = ids, 0, conversation
        self._called: dict[str, str] = {}  # The function's name, by the id of its call.

        tools = _tools_in(conversation)
        self._tools = _tools_text(tools) if tools else ""
        self._format = _response_format_text(conversation.response_format)
        if (self._tools or self._format) and conversation.messages[0]["role"] not in ("system", "developer"):
            self._header("system")
            self._definitions(after_words=False)
            self._control(END)
            if not self._format:
                self.layout.tools = [(0, self._length)]
        for index, message in enumerate(conversation.messages):
            self._message(index, message)
        if conversation.add_generation_prompt is not False and not conversation.continue_final_message:
            self.layout.owners.append((self._length, NO_MESSAGE))
            self._header("assistant")
        self.layout.text = "".join(self._texts)

    def _message(self, index: int, message: Message) -> None:
        self.layout.owners.append((self._length, index))
        role, conversation = message["role"], self._conversation
        left_open = conversation.continue_final_message and index == len(conversation.messages) - 1
        turns = list(self._turns(message))
        reply_at = None
        for number, (header, words) in enumerate(turns, 1):
            said_at = self._header(*header)
            reply_at = reply_at or said_at
            if words:
                self.layout.contents.append(self._text(words))
            if index == 0 and role in ("system", "developer") and number == 1:
                self._definitions(after_words=bool(words))
            if not (left_open and number == len(turns)):
                self._control(END)
        if role == "assistant" and is_trained(message) and reply_at:
            self.layout.replies.append(Reply(index, reply_at, self._length, stops=not left_open))

    def _turns(self, message: Message) -> Iterator[tuple[tuple[str, str, str], str]]:
        """Yield a header's role, name and recipient, with the words: for the content, and for each call."""
        role, name, words = message["role"], str(message.get("name", "")), "".join(_texts_in(message))
        if role in ("tool", "function"):
            caller = self._called.get(str(message.get("tool_call_id"))) or role
            role, name = name or caller[:_LONGEST_NAME], ""
        calls = _calls_in(message)
        if words or not calls:
            yield (role, name, ""), words
        for call in calls:
            function = _definition_in(call)
            called = self._called[str(call.get("id"))] = str(function.get("name", ""))
            arguments: Any = function.get("arguments", function.get("input", ""))
            written = arguments if isinstance(arguments, str) else _as_json(arguments)
            yield (role[:_LONGEST_NAME], name[:_LONGEST_NAME], f" to=functions.{called}"), written

    def _header(self, role: str, name: str = "", recipient: str = "") -> int:
        """Write a header, and return the offset from which the model itself would write."""
        self._control(START)
        for text in (role, ":", name) if name else (role,):
            self._text(text)
        recipient_at, _ = self._text(recipient)
        self._control(SEPARATOR)
        return recipient_at if recipient else self._length

    def _definitions(self, after_words: bool) -> None:
        """Write the tools and the response format, which end the system message."""
        if self._tools:
            self.layout.tools = [self._paragraph(self._tools, continues=after_words)]
        if self._format:
            self._paragraph(self._format, continues=after_words or bool(self._tools))

    def _paragraph(self, text: str, continues: bool) -> Span:
        """Write `text`. If it `continues` the last stretch, a blank line joins them into one."""
        if not continues:
            return self._text(text)
        self.layout.stretches[-1] = f"{self.layout.stretches[-1]}\n\n{text}"
        return self._written(f"\n\n{text}")

    def _text(self, text: str) -> Span:
        if text:
            self.layout.stretches.append(text)
        return self._written(text)

    def _control(self, name: str) -> None:
        self.layout.stretches.append(self._ids[name])
        self._written(name)

    def _written(self, text: str) -> Span:
        self._texts.append(text)
        self._length += len(text)
        return self._length - len(text), self._length


# What a request holds, in today's form or in the older one with `functions` and `function_call`.


def _tools_in(conversation: Conversation) -> list[dict[str, Any]]:
    functions = conversation.functions or []
    if isinstance(functions, str):  # As a CSV cell holds them.
        functions = parse_json(functions, '"functions"')
    if not isinstance(functions, list) or not all(isinstance(each, dict) for each in functions):
        raise InputError('"functions" is not a list of objects. Write each as {"name": "...", ...}.')
    return [*(conversation.tools or []), *functions]


def _calls_in(message: Message) -> list[dict[str, Any]]:
    older = message.get("function_call")
    return [*message.get("tool_calls", []), *([older] if isinstance(older, dict) else [])]


def _texts_in(message: Message) -> list[str]:
    content = message.get("content", "")
    if isinstance(content, str):
        texts = [content]
    else:
        texts = [part["text"] if is_text_part(part) else part.get("refusal") for part in content]
    return [text for text in (*texts, message.get("refusal")) if text and isinstance(text, str)]


def _media_in(message: Message) -> list[str]:
    """Return the kind of each part that is not text: image, audio, file, or else part."""
    content = message.get("content", "")
    parts = [] if isinstance(content, str) else content
    kinds = [str(part.get("type")) for part in parts if not is_text_part(part) and "refusal" not in part]
    if message.get("audio"):
        kinds.append("audio")
    return [next((name for name in ("image", "audio", "file") if name in kind), "part") for kind in kinds]


# Tools and a response format, written for the system message in the manner of gpt-oss's prompts.


def _tools_text(tools: list[dict[str, Any]]) -> str:
    functions = "\n\n".join(_function(_definition_in(tool)) for tool in tools)
    return f"# Tools\n\n## functions\n\nnamespace functions {{\n\n{functions}\n\n}} // namespace functions"


def _response_format_text(response_format: Any) -> str:
    """Return the section that gives a response format's schema, or "" if it has none."""
    json_schema = _object(_object(response_format).get("json_schema"))
    if not json_schema:
        return ""
    schema = _as_json(json_schema.get("schema", {}))
    return f"# Response Formats\n\n## {json_schema.get('name', '')}\n\n{_comment(json_schema)}{schema}"


def _definition_in(tool: dict[str, Any]) -> dict[str, Any]:
    """Return the object that has a tool's or a call's name: `function`, `custom`, or the tool itself."""
    return _object(tool.get("function")) or _object(tool.get("custom")) or tool


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def _function(function: dict[str, Any]) -> str:
    """Return a function's definition as a TypeScript type.

    >>> port = {"properties": {"port": {"type": "string"}, "days": {"enum": [1, 7]}}, "required": ["port"]}
    >>> print(_function({"name": "tide", "description": "The next tide.", "parameters": port}))
    // The next tide.
    type tide = (_: {
    port: string,
    days?: 1 | 7,
    }) => any;
    """
    schema = _object(function.get("parameters") or function.get("input_schema"))
    # Each is written once, under its name: put in place, one that refers to itself would never end.
    shared = _object(schema.get("$defs") or schema.get("definitions"))
    types = "".join(f"{_comment(each)}type {name} = {_type(each)};\n" for name, each in shared.items())
    parameters = f"_: {_fields(schema)}" if schema.get("properties") else ""
    return f"{types}{_comment(function)}type {function.get('name', '')} = ({parameters}) => any;"


def _fields(schema: dict[str, Any]) -> str:
    required = set(map(str, _list(schema.get("required"))))
    lines = []
    for name, field in _object(schema.get("properties")).items():
        optional = "" if name in required else "?"
        lines.append(f"{_comment(field)}{name}{optional}: {_type(field)},{_default(field)}\n")
    return f"{{\n{''.join(lines)}}}" if lines else "object"


def _type(schema: Any) -> str:
    """Return a JSON Schema as a TypeScript type."""
    schema = _object(schema)
    if values := [schema["const"]] if "const" in schema else _list(schema.get("enum")):
        return " | ".join(map(_as_json, values))
    for key, sign in (("anyOf", " | "), ("oneOf", " | "), ("allOf", " & ")):
        if members := _list(schema.get(key)):
            return sign.join(map(_type, members))
    if "$ref" in schema:
        return str(schema["$ref"]).rpartition("/")[2]
    kinds = _list(schema.get("type")) or [schema.get("type", "object" if "properties" in schema else "")]
    return " | ".join(_of_kind(kind, schema) for kind in dict.fromkeys(map(str, kinds)))


def _of_kind(kind: str, schema: dict[str, Any]) -> str:
    if kind == "array":
        return f"{_type(schema.get('items'))}[]"
    return _fields(schema) if kind == "object" else _TYPES.get(kind, "any")


def _comment(schema: Any) -> str:
    description = _object(schema).get("description")
    return f"// {description}\n" if description else ""


def _default(schema: Any) -> str:
    return f" // default: {_as_json(schema['default'])}" if "default" in _object(schema) else ""


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


# What the published rule leaves out.


def _caveats(tokenizer: Tokenizer, conversation: Conversation) -> Iterator[str]:
    """Yield why the count is only an estimate: a sentence for each thing that the rule leaves out."""
    if about_model := model_caveat(tokenizer):
        yield about_model
    unpublished = ["tools"] if _tools_in(conversation) else []
    if conversation.response_format not in (None, {"type": "text"}):
        unpublished.append("response_format")
    unpublished += dict.fromkeys(each for message in conversation.messages for each in _unpublished(message))
    if unpublished:
        *others, last = unpublished
        listed = f"{', '.join(others)} or {last}" if others else last
        yield f"OpenAI has not published how it writes {listed}, so the closest known form is drawn."
    if any(map(_media_in, conversation.messages)):
        yield "Images, audio and files are not counted, so the real count is higher."
    if conversation.add_generation_prompt is False or conversation.continue_final_message:
        yield "The generation prompt is off, but the API always counts its 3 tokens."


def _unread_keys(message: Message) -> list[str]:
    """Return the keys that hold words which the API does not read, such as Gemini's `parts`."""
    return [key for key in unusual_keys(message) if key not in ("function_call", "refusal", "audio")]


def _unpublished(message: Message) -> Iterator[str]:
    """Yield the things in a message for which OpenAI has published no rule."""
    role, content = message["role"], message.get("content")
    if _calls_in(message):
        yield "tool calls"
    if role in ("tool", "function"):
        yield "tool results"
    if message.get("name") == "":
        yield "an empty name"
    if role not in API_ROLES:
        yield "an unknown role"
    if message.get("refusal") or (isinstance(content, list) and any("refusal" in part for part in content)):
        yield "a refusal"
    elif len(_texts_in(message)) > 1:
        yield "several text parts"
    if _unread_keys(message):
        yield "a message without content"
