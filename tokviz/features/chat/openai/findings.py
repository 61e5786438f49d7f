"""The findings that hold for an API. Its stops, its framing and its tokenizer are not the user's to mend."""

from collections.abc import Iterator

from tokviz.core.findings import WARNING, Finding
from tokviz.features.chat.conversation import Conversation, is_trained, role_meant
from tokviz.features.chat.findings import over_limit
from tokviz.features.chat.message_findings import empty_replies, named, turn_tokens
from tokviz.features.chat.openai.doubts import unread_keys
from tokviz.features.chat.tokens import ChatTokens


def request_findings(chat: ChatTokens, conversation: Conversation) -> list[Finding]:
    """Warnings come first."""
    found = [
        *_estimate(chat),
        *_unknown_roles(chat, conversation),
        *_unread(chat, conversation),
        *empty_replies(chat, conversation),
        *_all_left_out(conversation),
        *over_limit(chat, conversation.limit),
        *_media(chat),
    ]
    return sorted(found, key=lambda finding: finding.severity != WARNING)


def _estimate(chat: ChatTokens) -> Iterator[Finding]:
    if chat.layout.doubts:
        reasons = " ".join(chat.layout.doubts)
        yield Finding.of("estimated", f"{reasons} This is an estimate: the API's usage has the real count.")


def _unknown_roles(chat: ChatTokens, conversation: Conversation) -> Iterator[Finding]:
    by_role: dict[str, list[int]] = {}
    for index in chat.layout.odd_roles:
        by_role.setdefault(conversation.messages[index]["role"], []).append(index)
    for role, indexes in by_role.items():
        meant = role_meant(role)
        choice = (
            f'"{meant}"' if meant and meant != "ipython" else "system, developer, user, assistant or tool"
        )
        yield Finding.of(
            "unknown_role",
            f'{named(indexes[0]).capitalize()} has the role "{role[:40]}", which the API does not take. '
            f"Write {choice}.",
            turn_tokens(chat, *indexes),
        )


def _unread(chat: ChatTokens, conversation: Conversation) -> Iterator[Finding]:
    for index, message in enumerate(conversation.messages):
        if "content" not in message and (keys := unread_keys(message)):
            yield Finding.of(
                "dropped_content",
                f"{named(index).capitalize()} has no content, and the API does not read its "
                f'"{keys[0][:40]}". Put its words under "content".',
                turn_tokens(chat, index),
            )


def _all_left_out(conversation: Conversation) -> Iterator[Finding]:
    replies = [message for message in conversation.messages if message["role"] == "assistant"]
    if replies and not any(map(is_trained, replies)) and not conversation.add_generation_prompt:
        yield Finding.of(
            "no_assistant_tokens",
            "Every reply has the weight 0, so there is nothing to learn. Give one of them the weight 1.",
        )


def _media(chat: ChatTokens) -> Iterator[Finding]:
    if chat.layout.media:
        (index, kind), *others = chat.layout.media
        more = f", nor {'is' if len(others) == 1 else 'are'} {len(others):,} more" if others else ""
        yield Finding.of(
            "media_not_counted",
            f"The {kind} in {named(index)} is not counted{more}. The API adds tokens by its size and the "
            "model, often hundreds. Leave room for them.",
            turn_tokens(chat, *(each for each, _ in chat.layout.media)),
        )
