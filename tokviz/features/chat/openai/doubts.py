"""Why a request's count is only an estimate: a sentence for each thing that the published rule leaves out."""

from collections.abc import Iterator

from tokviz.core.tokenizer import Tokenizer
from tokviz.features.chat.conversation import Conversation, Message
from tokviz.features.chat.layout import unusual_keys
from tokviz.features.chat.openai.models import doubt_about
from tokviz.features.chat.openai.request import ROLES, calls_in, media_in, texts_in, tools_in


def doubts_about(tokenizer: Tokenizer, conversation: Conversation) -> Iterator[str]:
    if about_model := doubt_about(tokenizer):
        yield about_model
    unruled = ["tools"] * bool(tools_in(conversation))
    unruled += ["response_format"] * (conversation.response_format not in (None, {"type": "text"}))
    unruled += dict.fromkeys(each for message in conversation.messages for each in _unruled(message))
    if unruled:
        *others, last = unruled
        listed = f"{', '.join(others)} or {last}" if others else last
        yield f"OpenAI has not published how it writes {listed}, so the closest known form is drawn."
    if any(map(media_in, conversation.messages)):
        yield "Images, audio and files are not counted, so the real count is higher."
    if conversation.add_generation_prompt is False or conversation.continue_final_message:
        yield "The generation prompt is off, but the API always counts its 3 tokens."


def unread_keys(message: Message) -> list[str]:
    """Those that hold the words of a message with no content, such as Gemini's `parts`."""
    return [key for key in unusual_keys(message) if key not in ("function_call", "refusal", "audio")]


def _unruled(message: Message) -> Iterator[str]:
    role, content = message["role"], message.get("content")
    if calls_in(message):
        yield "tool calls"
    if role in ("tool", "function"):
        yield "tool results"
    if message.get("name") == "":
        yield "an empty name"
    if role not in ROLES:
        yield "an unknown role"
    if message.get("refusal") or (isinstance(content, list) and any("refusal" in part for part in content)):
        yield "a refusal"
    elif len(texts_in(message)) > 1:
        yield "several text parts"
    if unread_keys(message):
        yield "a message without content"
