"""Reads a conversation as people write it, checks it, and brings it into the form that templates take."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tokviz.corpus.content import conversation_in
from tokviz.corpus.in_memory import json_line
from tokviz.corpus.llama_factory import SHAREGPT_ROLES, from_sharegpt, is_sharegpt, why_skipped
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import parse_json

Message = dict[str, Any]

ASSISTANT_ROLES = ("assistant", "model")
SANITIZE = "sanitize_control_tokens"  # It travels among the variables, as in `chat_template_kwargs`.
TOO_DEEP = "The conversation is nested too deeply. Flatten its tools and their arguments."
USUAL_ROLES = frozenset(
    (*ASSISTANT_ROLES, "system", "developer", "user", "tool", "function", "ipython", "observation")
)
REASONING_KEYS = ("reasoning_content", "thinking", "reasoning")
_USUAL_KEYS = {"role", "name", "id", "tool_call_id", *REASONING_KEYS}
_ROLES_MEANT = SHAREGPT_ROLES | {"ai": "assistant", "chatbot": "assistant", "prompter": "user"}
# Arguments of transformers' renderer, which a variable of the same name would collide with.
_RESERVED = (
    *("messages", "tools", "add_generation_prompt", "conversations", "chat_template"),
    *("continue_final_message", "return_assistant_tokens_mask"),
)
_OPTIONS = ("template", "limit", "variables")  # In a file's row, such a column is the user's own.
_EXAMPLE = '{"messages": [{"role": "user", "content": "Hi"}]}'
_KIND_NAMES = {
    list: "a list",
    dict: "an object",
    bool: "true or false",
    str: "a string",
    int: "a whole number",
}


@dataclass(frozen=True)
class Conversation:
    """Checked messages, and the settings to render them with. The fields are also its JSON keys."""

    messages: list[Message]
    tools: list[dict[str, Any]] | None = None
    add_generation_prompt: bool | None = None  # Unsaid, it is off for a template and on for OpenAI's API.
    variables: dict[str, Any] = field(default_factory=dict)
    template: str | None = None  # The name of one of the tokenizer's templates, or Jinja.
    limit: int | None = None
    continue_final_message: bool | str = False  # A string names the field to continue, if not `content`.
    # Only OpenAI's API reads these.
    functions: Any = None
    response_format: Any = None
    model: str | None = None  # Named by a request, which a server adapts to the template.
    # What the row's shape says. These are no JSON keys.
    is_prompt: bool = False
    completion_messages: int = 0  # How many of the last messages are a completion, as TRL has them.
    medium: str = ""  # The kind of media in a column beside the messages.
    skipped: str = ""  # Why its trainer leaves it out.
    drops_system: bool = False  # It has a `system` beside the messages, whose own system message wins.

    @property
    def written(self) -> dict[str, Any]:
        """It as an object that `read_conversation` reads."""
        of_shape = ("is_prompt", "completion_messages", "medium", "skipped", "drops_system")
        return {key: value for key, value in vars(self).items() if value and key not in of_shape}

    @property
    def closed_messages(self) -> list[Message]:
        """The messages, less a last one that is left open to be continued."""
        return self.messages[:-1] if self.continue_final_message else self.messages


def read_conversation(written: Any, **overrides: Any) -> Conversation:
    """Return the conversation in JSON text, a list of messages, or an object such as a row or a request.

    `overrides` replace the object's own settings, unless they are None.
    """
    if isinstance(written, np.ndarray):  # A DataFrame's cell, whose inner lists are arrays too.
        written = json_line(written)
    value = parse_json(written, "The conversation") if isinstance(written, str) else written
    if isinstance(value, list | tuple):
        value = {"messages": list(value)}
    content = conversation_in(dict(value)) if isinstance(value, Mapping) else {}
    if not content:
        raise InputError(f"The conversation has no messages. Write it as {_EXAMPLE}.")
    return checked_conversation(content | {name: value.get(name) for name in _OPTIONS}, **overrides)


def checked_conversation(value: Mapping[str, Any], **overrides: Any) -> Conversation:
    """Check a conversation that `corpus.content` has read, for `chat` and `dataset` alike."""
    extra = overrides.pop("variables", None) or {}
    value = {**value, **{name: each for name, each in overrides.items() if each is not None}}
    documents = _objects(value, "documents", '{"title": "...", "text": "..."}')
    top_level = {
        "enable_thinking": value.get("enable_thinking"),
        "documents": documents,
        SANITIZE: value.get(SANITIZE),
    }
    variables = {name: each for name, each in top_level.items() if each is not None}
    for name in ("chat_template_kwargs", "variables"):
        variables |= _typed(value, name, dict) or {}
    limit = _typed(value, "limit", int)
    check_limit(limit)
    messages = _typed(value, "messages", list)
    if not messages:
        raise InputError(f"The conversation has no messages. Add one, as in {_EXAMPLE}.")
    is_prompt, prompts = bool(value.get("is_prompt")), _typed(value, "add_generation_prompt", bool)
    if is_prompt and prompts is None and not value.get("continue_final_message"):
        prompts = True
    return Conversation(
        [_message(message, number) for number, message in enumerate(messages, 1)],
        _objects(value, "tools", '{"type": "function", "function": {...}}'),
        prompts,
        checked_variables(variables | dict(extra)),
        _typed(value, "template", str) or None,
        limit,
        _continued(value),
        value.get("functions"),
        value.get("response_format"),
        value.get("model"),
        is_prompt,
        value.get("completion_messages", 0),
        value.get("medium", ""),
        why_skipped(messages, bool(prompts)),
        value.get("drops_system", False),
    )


def check_limit(limit: int | None) -> None:
    """Raise InputError unless `limit` is None or positive."""
    if limit is not None and limit < 1:
        raise InputError(f"The limit is {limit}. Give a number of tokens, 1 or more.")


def checked_variables(variables: dict[str, Any]) -> dict[str, Any]:
    """Return the template variables, or raise InputError if one has a reserved name."""
    _typed(variables, SANITIZE, bool)
    for name in _RESERVED:
        if name in variables:
            raise InputError(f"{name} cannot be an extra template variable. Remove it from the variables.")
    return variables


def is_text_part(part: dict[str, Any]) -> bool:
    return isinstance(part.get("text"), str)


def role_meant(role: str) -> str | None:
    """Return the usual role that one such as `Assistant` or `human` stands for, or None."""
    plain = role.strip().lower()
    return _ROLES_MEANT.get(plain, plain if plain in USUAL_ROLES else None)


def is_trained(message: Message) -> bool:
    """Return whether a reply counts in the loss. OpenAI's format leaves one out with `"weight": 0`."""
    return bool(message.get("weight") != 0)


def unusual_keys(message: Message) -> list[str]:
    """Return the other keys in which a message may have its words, such as `function_call` or `parts`."""
    if message.get("content") or message.get("tool_calls"):
        return ["function_call"] if message.get("function_call") else []
    return [
        key
        for key, value in message.items()
        if value and isinstance(value, str | list | dict) and key not in _USUAL_KEYS
    ]


def _objects(value: Mapping[str, Any], name: str, example: str) -> list[dict[str, Any]] | None:
    """Return `value[name]`, which must be None or a list of objects such as `example`."""
    found: list[Any] | None = _typed(value, name, list)
    if found and not all(isinstance(each, dict) for each in found):
        raise InputError(f"A {name.removesuffix('s')} is not an object. Write each as {example}.")
    return found


def _continued(value: Mapping[str, Any]) -> bool | str:
    """Return `continue_final_message`: a switch, or the name of the field to continue."""
    name = "continue_final_message"
    continued = value[name] if isinstance(value.get(name), str) else bool(_typed(value, name, bool))
    if continued and value.get("add_generation_prompt"):
        raise InputError(
            "continue_final_message leaves the last message open, and the generation prompt starts a new "
            "one. Turn one of them off."
        )
    return continued


def _typed(value: Mapping[str, Any], name: str, kind: type) -> Any:
    """Return `value[name]`, which must be None or of that kind. A list or object may be JSON text."""
    found = value.get(name)
    if isinstance(found, str) and kind in (list, dict):  # As a CSV cell or a Parquet column holds them.
        found = parse_json(found, f'"{name}"') if found.strip() else None
    if found is not None and type(found) is not kind:
        raise InputError(f'"{name}" is not {_KIND_NAMES[kind]}. Make it one.')
    return found


def _message(message: Any, number: int) -> Message:
    """Return a checked message without its null keys. `number` counts from 1, for errors."""
    if is_sharegpt(message):
        message = from_sharegpt(message, number)
    if not isinstance(message, dict) or not isinstance(message.get("role"), str) or not message["role"]:
        raise InputError(f'Message {number} has no role. Write it as {{"role": "user", "content": "Hi"}}.')
    # apply_chat_template drops null keys too.
    message = {key: value for key, value in message.items() if value is not None}
    content, calls = message.get("content", ""), message.get("tool_calls", [])
    if isinstance(content, list):
        message["content"] = [_part(part, number) for part in content]
    elif not isinstance(content, str):
        raise InputError(
            f"The content of message {number} is not a string, a list of parts or null. Make it one."
        )
    if not isinstance(calls, list) or not all(isinstance(call, dict) for call in calls):
        raise InputError(f"The tool_calls of message {number} are not a list of objects. Make them one.")
    if message["role"] in ASSISTANT_ROLES and not isinstance(message.get("weight", 1), int | float):
        raise InputError(f"The weight of message {number} is not a number. Write 1 to train on it, or 0.")
    return message


def _part(part: Any, number: int) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if not isinstance(part, dict):
        raise InputError(
            f'A part of message {number} is no object. Write it as {{"type": "text", "text": "Hi"}}.'
        )
    return part
