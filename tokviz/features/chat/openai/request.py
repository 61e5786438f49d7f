"""What a request holds, in today's form or in the older one with `functions` and `function_call`."""

from typing import Any

from tokviz.features.chat.conversation import Conversation, Message, is_text_part
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import parse_json

ROLES = ("system", "developer", "user", "assistant", "tool", "function")


def tools_in(conversation: Conversation) -> list[dict[str, Any]]:
    functions = conversation.functions or []
    if isinstance(functions, str):  # As a CSV cell holds them.
        functions = parse_json(functions, '"functions"')
    if not isinstance(functions, list) or not all(isinstance(each, dict) for each in functions):
        raise InputError('"functions" is not a list of objects. Write each as {"name": "...", ...}.')
    return [*(conversation.tools or []), *functions]


def calls_in(message: Message) -> list[dict[str, Any]]:
    older = message.get("function_call")
    return [*message.get("tool_calls", []), *([older] if isinstance(older, dict) else [])]


def texts_in(message: Message) -> list[str]:
    content = message.get("content", "")
    if isinstance(content, str):
        texts = [content]
    else:
        texts = [part["text"] if is_text_part(part) else part.get("refusal") for part in content]
    return [text for text in (*texts, message.get("refusal")) if text and isinstance(text, str)]


def media_in(message: Message) -> list[str]:
    """The kind of each part that is not text."""
    content = message.get("content", "")
    parts = [] if isinstance(content, str) else content
    kinds = [str(part.get("type")) for part in parts if not is_text_part(part) and "refusal" not in part]
    kinds += ["audio"] * bool(message.get("audio"))
    return [next((name for name in ("image", "audio", "file") if name in kind), "part") for kind in kinds]
