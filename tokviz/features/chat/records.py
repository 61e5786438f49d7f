"""What `chat --json` prints."""

from dataclasses import asdict
from typing import Any

from tokviz.features.chat.chat import Chat
from tokviz.picture.records import tokens_json


def chat_json(chat: Chat) -> dict[str, Any]:
    return tokens_json(chat.tokens) | {
        "text": chat.text,
        "mask": chat.mask,
        "mask_source": chat.mask_source,
        "trained": chat.trained,
        "overhead": chat.overhead,
        "message_of": chat.message_of,
        "is_content": chat.is_content.astype(int),
        "messages": list(map(asdict, chat.messages)),
        "is_tools": chat.is_tools.astype(int),
        "tool_tokens": chat.tool_tokens,
        "estimated": chat.estimated,
        "template": chat.template_name,
        "findings": list(map(asdict, chat.findings)),
    }
