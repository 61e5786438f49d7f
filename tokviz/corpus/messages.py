"""Conversations in rows: recognise messages, join a preference pair to its prompt, and list the texts."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import parse_json

CHAT_COLUMNS = ("messages", "conversations", "conversation")
SETTINGS = ("tools", "chat_template_kwargs", "documents")
API_SETTINGS = ("functions", "response_format")  # No template reads these.
_JSON_OPENINGS = "[{ \t\r\n"

_LIST_OF_OBJECTS = re.compile(r"""\s*\[\s*["']?\{""")
_MESSAGE_KEYS = re.compile(r"""\s*\[\s*(['"]?)\{\s*\\?(['"])(?:role|content|from)\\?\2\s*:""")
_ROLE_KEY = re.compile(r"""['"](?:role|from)\\?['"]\s*:""")
_CHAT_OBJECT = re.compile(rf'\s*\{{.*?"(?:{"|".join(CHAT_COLUMNS)})"\s*:\s*\[', re.DOTALL)

SIDES = ("chosen", "rejected")
PREFERENCE = "+".join(SIDES)
_PROMPTING = ("system", "developer", "user", "human")
_NOT_REPLYING = (*_PROMPTING, "tool", "observation", "function_response")

# A template has words of its own for these.
_USUAL_ROLES = (
    *("system", "developer", "user", "assistant", "model", "tool", "function"),
    *("human", "gpt", "function_call", "observation"),
)
MEDIA_KEYS = (
    *("image", "images", "image_url", "audio", "audio_url", "input_audio"),
    *("video", "video_url", "file", "source"),
)
_UNSEEN = frozenset({"role", "from", "type", "weight", "signature", "cache_control", *MEDIA_KEYS})
_WRITTEN_AS_JSON = ("arguments", "input", "tools")
_ESCAPED = re.compile(r'["\\\x00-\x1f]')


def is_message_list(value: Any) -> bool:
    """Return whether the value is a list that starts with an OpenAI or ShareGPT message."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and (
        {"role", "content"} <= first.keys() or {"from", "value"} <= first.keys()
    )


def holds_chat(value: Any) -> bool:
    """Return whether the value is an object with messages under a usual key."""
    return isinstance(value, dict) and any(is_message_list(value.get(name)) for name in CHAT_COLUMNS)


def may_be_json(text: str) -> bool:
    """Return whether the text starts with a bracket or a brace. Nearly all prose fails this quickly."""
    return text[:1] in _JSON_OPENINGS and text.lstrip()[:1] in ("[", "{")


def chat_in(value: Any, name: str) -> Any:
    """Return the messages, or the object with them, that a cell holds as JSON text; else the value.

    Text that only begins as messages do is refused: counted as prose, it would give wrong figures.
    """
    if isinstance(value, str) and may_be_json(value):
        if _CHAT_OBJECT.match(value) and holds_chat(parsed := parsed_or_same(value)):
            return parsed
        if _LIST_OF_OBJECTS.match(value) and is_message_list(parsed := _each_parsed(parsed_or_same(value))):
            return parsed
        if (opening := _MESSAGE_KEYS.match(value)) and _ROLE_KEY.search(value):
            if "'" in opening.groups():
                raise InputError(
                    f"{name!r} holds messages as Python prints them, which is not JSON. "
                    "Export the rows as JSONL or Parquet."
                )
            parse_json(value, f'"{name}"')
    elif is_message_list(parsed := _each_parsed(value)):
        return parsed
    return value


def chat_or_same(value: Any) -> Any:
    """Return what `chat_in` does, or the value itself where that refuses it."""
    with suppress(InputError):
        return chat_in(value, "")
    return value


def _each_parsed(value: Any) -> Any:
    """Parse the items of a list that holds each message as JSON text of its own."""
    if isinstance(value, list) and value and isinstance(value[0], str) and may_be_json(value[0]):
        return [parsed_or_same(each) if isinstance(each, str) else each for each in value]
    return value


def parsed_or_same(text: str) -> Any:
    """Return the value of a JSON text, or the text itself if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


class Preference(NamedTuple):
    """The two sides of a preference row, each with its prompt: two conversations, or two bare texts."""

    chosen: Any
    rejected: Any


def is_side(value: Any) -> bool:
    """Return whether the value can be a side of a preference row, and is not a vote or an index."""
    return isinstance(value, str) or is_message_list(value) or is_message_list([value])


def with_prompt(prompt: list[Any], sides: list[list[Any]]) -> list[tuple[list[Any], list[Any]]]:
    """Return each side's whole conversation as its prompt, in which nothing is trained, and the rest."""
    wholes = [side if _begins_with_prompt(side, prompt) else [*prompt, *side] for side in sides]
    shared = 0
    while shared < min(map(len, wholes)) - 1 and wholes[0][shared] == wholes[1][shared]:
        shared += 1
    if prompt and all(whole[: len(prompt)] == prompt for whole in wholes):
        shared = len(prompt)
    return [(untrained(whole[:shared]), whole[shared:]) for whole in wholes]


def untrained(prompt: list[Any]) -> list[Any]:
    """Return the prompt with the weight 0 on each of its replies."""
    return [message | {"weight": 0} if is_reply(message) else message for message in prompt]


def is_reply(message: Any) -> bool:
    """Return whether a message is the model's own turn, and not a prompt or a tool's result."""
    return isinstance(message, dict) and _role(message) not in _NOT_REPLYING


def _begins_with_prompt(side: list[Any], prompt: list[Any]) -> bool:
    """Return whether a side already holds the prompt, as UltraFeedback's do."""
    if not prompt or side[0] == prompt[0]:
        return True
    return _role(side[0]) in _PROMPTING and _role(prompt[-1]) in ("user", "human")


def _role(message: Any) -> str:
    return str(message.get("role") or message.get("from")).lower() if isinstance(message, dict) else ""


def strings_in(value: Any) -> Iterator[str]:
    """Yield the strings in a value, in order and at any depth."""
    stack = [value]
    while stack:
        value = stack.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list | tuple):
            stack += reversed(value.values() if isinstance(value, dict) else value)


def seen_texts(conversation: dict[str, Any]) -> list[str]:
    """Return the strings of a conversation that a model would see, for jobs that apply no template.

    They are content, reasoning, names, tool calls, tools and documents; not the usual roles, nor media.
    """
    messages = conversation["messages"]
    if not isinstance(messages, list) or not messages:
        raise InputError("The conversation has no list of messages. Fill it in, or remove the row.")
    texts: list[str] = []
    try:
        for name, setting in conversation.items():
            if name in SETTINGS + API_SETTINGS:
                setting = parse_json(setting, f'"{name}"') if isinstance(setting, str) else setting
                for each in setting if isinstance(setting, list) else [setting]:
                    texts += _json_texts(each) if name == "tools" else strings_in(each)
        for number, message in enumerate(messages, 1):
            role = isinstance(message, dict) and (message.get("role") or message.get("from"))
            if not isinstance(role, str):
                raise InputError(f"Message {number} has no role. Give it one.")
            if isinstance(message.get("content"), int | float):
                raise InputError(f"The content of message {number} is not text. Put it in quotes.")
            if role not in _USUAL_ROLES:
                texts.append(role)
            _collect_texts(message, texts)
    except RecursionError:
        raise InputError("The conversation is nested too deeply. Flatten it.") from None
    return list(filter(None, texts))


def _collect_texts(value: Any, texts: list[str]) -> None:
    if isinstance(value, str):
        texts.append(value)
    elif isinstance(value, list):
        for each in value:
            _collect_texts(each, texts)
    elif isinstance(value, dict):
        for key, each in value.items():
            if key in _WRITTEN_AS_JSON or (key in ("content", "value") and isinstance(each, dict)):
                texts += _json_texts(each)
            elif key not in _UNSEEN:
                _collect_texts(each, texts)


def _json_texts(value: Any) -> list[str]:
    """Return a value as JSON text, as most templates write it, then the strings that JSON escapes.

    Other templates write those strings bare.
    """
    if value is None:
        return []
    written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    if "\\" not in written:
        return [written]
    strings: Iterable[str] = ()
    with suppress(ValueError):
        strings = strings_in(json.loads(written))
    is_ascii = written.isascii()
    escaped = [each for each in strings if _ESCAPED.search(each) or (is_ascii and not each.isascii())]
    return [written, *escaped]
