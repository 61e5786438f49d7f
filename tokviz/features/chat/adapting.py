"""The changes that make messages fit a template on which `apply_chat_template` would fail."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tokviz.features.chat.conversation import Message, is_text_part

JOINED, EMPTY, NULL, PARSED = "joined parts", "empty content", "null content", "parsed arguments"


class Adapted(NamedTuple):
    message: int
    how: str


def with_parts_joined(message: Message) -> Message:
    return message | {"content": "".join(part["text"] for part in message["content"] if is_text_part(part))}


def with_content(messages: list[Message], tests_for_null: bool) -> Iterator[list[Message]]:
    """The messages as they are, and then with each stand-in for a missing content."""
    yield messages
    if not all("content" in message for message in messages):
        for stand_in in (None, "") if tests_for_null else ("",):
            yield [{"content": stand_in} | message for message in messages]


def with_arguments(messages: list[Message], convert: Callable[[Any], Any]) -> list[Message]:
    def converted(call: dict[str, Any]) -> dict[str, Any]:
        if isinstance(call.get("function"), dict):
            return call | {"function": converted(call["function"])}
        return call | {"arguments": convert(call["arguments"])} if "arguments" in call else call

    return [
        each | {"tool_calls": list(map(converted, each["tool_calls"]))} if each.get("tool_calls") else each
        for each in messages
    ]


def as_object(arguments: Any) -> Any:
    """Anything but a string that holds a JSON object stays as it is."""
    try:
        parsed = json.loads(arguments) if isinstance(arguments, str) else None
    except ValueError:
        return arguments
    return parsed if isinstance(parsed, dict) else arguments


def as_string(arguments: Any) -> Any:
    return json.dumps(arguments, default=str) if isinstance(arguments, dict) else arguments


def changes(given: list[Message], passed: list[Message]) -> Iterator[Adapted]:
    for index, (before, after) in enumerate(zip(given, passed, strict=True)):
        if before is after:
            continue
        if "content" in after and "content" not in before:
            yield Adapted(index, NULL if after["content"] is None else EMPTY)
        elif before.get("content") != after.get("content"):
            yield Adapted(index, JOINED)
        if before.get("tool_calls") != after.get("tool_calls"):
            yield Adapted(index, PARSED)
