"""LLaMA-Factory's own forms of a conversation: ShareGPT's, and that of its version 1."""

import re
from typing import Any

from tokviz.corpus.messages import parsed_or_same
from tokviz.corpus.requests import as_tool
from tokviz.corpus.rows import Row
from tokviz.runtime.text_files import parse_json

SHAREGPT_ROLES = {
    **dict.fromkeys(("human", "user"), "user"),
    **dict.fromkeys(("gpt", "chatgpt", "bing", "bard", "bot", "assistant", "model"), "assistant"),
    **dict.fromkeys(("observation", "function_response", "tool"), "tool"),
    "system": "system",
}
V1_SIDES = ("chosen_messages", "rejected_messages")
_TAGGED_CALL = re.compile(r"(?>(.*?)<tool_call>)(.*)</tool_call>\s*$", re.DOTALL)
_AFTER_THOUGHT = re.compile(r"(\s*<think>.*?</think>\s*)(.*)", re.DOTALL)


def is_sharegpt(message: Any) -> bool:
    return isinstance(message, dict) and message.get("role") is None and isinstance(message.get("from"), str)


def is_v1(messages: list[Any]) -> bool:
    """Return whether every content is a list of parts such as `{"type": "text", "value": "Hi"}`."""
    return all(
        isinstance(message, dict)
        and isinstance(parts := message.get("content"), list)
        and parts
        and all(isinstance(part, dict) and isinstance(part.get("value"), str) for part in parts)
        for message in messages
    )


def from_sharegpt(message: Row, number: int) -> Row:
    """Convert `{"from": ..., "value": ...}` to a role and a content. `number` counts from 1, for errors."""
    speaker, value = message["from"], message.get("value")
    if speaker == "function_call" and isinstance(value, str):
        is_bare = value.lstrip().startswith(("{", "["))
        parted = None if is_bare else _TAGGED_CALL.match(value) or _AFTER_THOUGHT.match(value)
        words, written = parted.groups() if parted else ("", value)
        calls = _calls_in(written, number)
        return {"role": "assistant", "content": words, "weight": message.get("weight"), "tool_calls": calls}
    others = {key: each for key, each in message.items() if key not in ("from", "value")}
    return others | {"role": SHAREGPT_ROLES.get(speaker.lower(), speaker), "content": value}


def from_v1(message: Row, number: int) -> Row:
    """Convert a message of typed parts, with its `loss_weight`, to the keys that templates read."""
    converted = {key: each for key, each in message.items() if key != "loss_weight"}
    parts = []
    for part in message["content"]:
        kind, value = str(part.get("type")), part["value"]
        if kind == "reasoning":
            converted["reasoning_content"] = converted.get("reasoning_content", "") + value
        elif kind == "tool_call":
            converted["tool_calls"] = converted.get("tool_calls", []) + _calls_in(value, number)
        else:
            parts.append({"type": kind, "text": value} if kind == "text" else {"type": kind.split("_")[0]})
    if message.get("loss_weight") == 0 and message.get("role") == "assistant":
        converted["weight"] = 0
    is_plain = all("text" in part for part in parts)
    return converted | {"content": "".join(part["text"] for part in parts) if is_plain else parts}


def _calls_in(written: str, number: int) -> list[Row]:
    called = parse_json(written, f"The function call in message {number}")
    return list(map(as_tool, called if isinstance(called, list) else [called]))


def wrapped_tools(tools: Any) -> Any:
    """Return the tools with each bare function in the wrapper that templates read, as LLaMA-Factory does."""
    listed = parsed_or_same(tools) if isinstance(tools, str) else tools
    if not isinstance(listed, list):
        return tools
    return [as_tool(each) if isinstance(each, dict) and "function" not in each else each for each in listed]


def why_skipped(messages: list[Any], is_prompt: bool) -> str:
    """Return why LLaMA-Factory skips a ShareGPT conversation, or "" if it takes it or it is none."""
    if not all(is_sharegpt(each) or each["role"] == "system" for each in messages):
        return ""
    speakers = [(n, each["from"].lower()) for n, each in enumerate(messages, 1) if is_sharegpt(each)]
    if speakers and speakers[0][1] == "system":
        del speakers[0]
    for position, (number, speaker) in enumerate(speakers):
        role = "assistant" if speaker == "function_call" else SHAREGPT_ROLES.get(speaker)
        if role not in (("assistant",) if position % 2 else ("user", "tool")):
            return f"Message {number} is from {speaker[:40]!r}, so the turns do not alternate"
    return "The conversation does not end in a reply" if len(speakers) % 2 and not is_prompt else ""
