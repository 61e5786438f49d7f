"""Findings about how a conversation's messages are written: their roles, contents and tool calls."""

from collections.abc import Iterator

import numpy as np

from tokviz.core.findings import Finding
from tokviz.features.chat.conversation import (
    ASSISTANT_ROLES,
    Conversation,
    Message,
    is_text_part,
    is_trained,
    role_meant,
    unusual_keys,
)
from tokviz.features.chat.layout import ARGUMENTS, NO_MESSAGE, STRING, UNTRACED, ChatTokens
from tokviz.features.chat.template import EMPTY, JOINED, NULL, PARSED

_PARSE = "Parse them with json.loads before the template sees them."
_ADAPTATIONS = {
    JOINED: "The template takes only strings, so tokviz joined the text parts of {message}. "
    "apply_chat_template would fail or write another text. Join them in your data too.",
    EMPTY: "The template fails on a null or missing content, so tokviz gave {message} an empty one. "
    'apply_chat_template would raise an error. Write "content": "" in your data.',
    NULL: "tokviz passed the content of {message} as null, which the template tests for. "
    "apply_chat_template drops a null key, and would raise an error. Make the template take a missing "
    'content for null, or write "content": "" if the template then keeps the tool calls.',
}


def named(message: int) -> str:
    return "the conversation" if message == NO_MESSAGE else f"message {message + 1}"


def message_findings(chat: ChatTokens, conversation: Conversation) -> Iterator[Finding]:
    yield from _dropped(chat)
    yield from _arguments_and_adaptations(chat)
    yield from _unknown_roles(chat, conversation)
    yield from empty_replies(chat, conversation)
    if chat.layout.media:
        yield _media(chat)


def turn_tokens(chat: ChatTokens, *messages: int) -> list[int]:
    return np.flatnonzero(np.isin(chat.message_of, messages) & (chat.message_of != NO_MESSAGE)).tolist()


def _dropped(chat: ChatTokens) -> Iterator[Finding]:
    if not chat.layout.traced:
        yield Finding.of(
            "untraced",
            f"{UNTRACED.capitalize()}, so every token is counted as the template's, and content is not "
            "checked. Read the text for dropped words and control tokens.",
        )
    for message, what in chat.layout.dropped:
        turn = np.flatnonzero(chat.message_of == message).tolist() if message != NO_MESSAGE else []
        if what == "reasoning":
            yield Finding.of(
                "dropped_reasoning",
                f"The template leaves out the reasoning of {named(message)}. To train on it, "
                "end a conversation at that message, with a template that writes reasoning.",
                turn,
            )
        elif what == ARGUMENTS:
            yield Finding.of(
                "arguments_as_string",
                f"The arguments in {named(message)} are a JSON string, which the template leaves out. "
                + _PARSE,
                turn,
            )
        elif what == STRING:
            yield Finding.of(
                "dropped_content",
                f"The template reads only lists of parts, so it never writes the text of {named(message)}. "
                'Write the content as [{"type": "text", "text": "..."}].',
                turn,
            )
        else:
            whose = "" if message == NO_MESSAGE else f" of {named(message)}"
            article = "a" if what == "tool call" else "some" if what == "text" and turn else "the"
            yield Finding.of(
                "dropped_content",
                f"The template never writes {article} {what}{whose}, "
                "so the model does not see it. Use a template that does, or move it into the content.",
                turn,
            )


def _arguments_and_adaptations(chat: ChatTokens) -> Iterator[Finding]:
    for message, spans in chat.layout.quoted.items():
        written = chat.layout.text[slice(*spans[0])]
        yield Finding.of(
            "arguments_as_string",
            f"The arguments in {named(message)} are a JSON string, which the template quotes again: "
            f"{written[:60]}{'…' * (len(written) > 60)}. {_PARSE}",
            (index for first, end in chat.ranges(spans) for index in range(first, end)),
        )
    for message, spans in chat.layout.unparsed.items():
        start, end = spans[0]
        written = chat.layout.text[max(start - 1, 0) : end + 1]
        yield Finding.of(
            "arguments_as_string",
            f"The arguments in {named(message)} are a JSON string, which the template writes otherwise "
            f"than an object: {written[:60]}{'…' * (len(written) > 60)}. {_PARSE}",
            (index for first, end in chat.ranges(spans) for index in range(first, end)),
        )
    by_kind: dict[str, list[int]] = {}
    for message, how in chat.layout.adapted:
        by_kind.setdefault(how, []).append(message)
    for how, messages in by_kind.items():
        which = named(messages[0]) + f" and {len(messages) - 1:,} more" * (len(messages) > 1)
        if how == PARSED:
            yield Finding.of(
                "arguments_as_string",
                f"The arguments in {which} are a JSON string, on which the template and so "
                f"apply_chat_template fail. They are shown as an object. {_PARSE}",
                turn_tokens(chat, *messages),
            )
        else:
            yield Finding.of(
                "adapted_input", _ADAPTATIONS[how].format(message=which), turn_tokens(chat, *messages)
            )


def _unknown_roles(chat: ChatTokens, conversation: Conversation) -> Iterator[Finding]:
    by_role: dict[str, list[int]] = {}
    for message in chat.layout.odd_roles:
        by_role.setdefault(conversation.messages[message]["role"], []).append(message)
    for role, messages in by_role.items():
        meant = role_meant(role)
        if meant == "assistant":
            effect = 'so it is not trained as a reply. Write "assistant".'
        elif meant:
            effect = f'which the template does not write as it writes "{meant}". Write "{meant}".'
        else:
            effect = 'which the template does not name. If it is a reply to train on, write "assistant".'
        yield Finding.of(
            "unknown_role",
            f'{named(messages[0]).capitalize()} has the role "{role[:40]}", {effect}',
            turn_tokens(chat, *messages),
            harmless=meant is None,
        )


def empty_replies(chat: ChatTokens, conversation: Conversation) -> Iterator[Finding]:
    closed = conversation.messages[:-1] if conversation.continue_final_message else conversation.messages
    for index, message in enumerate(closed):
        if message["role"] in ASSISTANT_ROLES and _is_empty(message) and is_trained(message):
            yield Finding.of(
                "empty_reply",
                f"{named(index).capitalize()} is a reply with no content and no tool call, so it teaches "
                "the model to answer nothing. Fill it in or remove it.",
                turn_tokens(chat, index),
            )


def _is_empty(message: Message) -> bool:
    content = message.get("content", "")
    if isinstance(content, list):
        blank = all(is_text_part(part) and not part["text"].strip() for part in content)
    else:
        blank = not content or content.isspace()
    return blank and not message.get("tool_calls") and not unusual_keys(message)


def _media(chat: ChatTokens) -> Finding:
    (message, kind), *others = chat.layout.media
    more = f", as {'does' if len(others) == 1 else 'do'} {len(others):,} more" if others else ""
    return Finding.of(
        "media_not_counted",
        f"The {kind} in {named(message)} counts only as its placeholder{more}. The model's processor may "
        "put hundreds of tokens there. Leave room for them, or count the processor's own input_ids.",
        turn_tokens(chat, *(each for each, _ in chat.layout.media)),
    )
