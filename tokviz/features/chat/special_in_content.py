"""Finds the control tokens that messages spell in their own words, and tells those that belong there."""

import re
from collections.abc import Iterator

import numpy as np

from tokviz.core.findings import Finding
from tokviz.features.chat.conversation import ASSISTANT_ROLES, Conversation, Message, is_text_part
from tokviz.features.chat.layout import ChatTokens
from tokviz.features.chat.message_findings import named
from tokviz.features.chat.template import Template

REASONING_TAG = re.compile("(?i)think|thought|reason")
_CALL_TAG = re.compile("(?i)(tool|function).?call")
_RESULT_TAG = re.compile("(?i)(tool|function).?(response|result|output)")
_TOOL_TAG = re.compile("(?i)tool|function|arg_")
_MEDIA_TAGS = ("<image>", "<video>", "<audio>")  # As LLaVA's and LLaMA-Factory's data mark a medium.


def special_in_content(chat: ChatTokens, conversation: Conversation, template: Template) -> Iterator[Finding]:
    """Yield a finding for each control token in a message, but for the tags that a reply is meant to have."""
    for (number, name), indexes in _spelled_controls(chat, template).items():
        message, harmless = conversation.messages[number], False
        cause = "is read as a control token, not as text. Remove it or spell it otherwise."
        if message["role"] in ASSISTANT_ROLES:
            # An assistant is meant to write `<think>` or `<tool_call>`, but not what frames a turn.
            if REASONING_TAG.search(name):
                in_turn = (chat.message_of == number) & (chat.tokens.ids == chat.tokens.ids[indexes[0]])
                if name not in chat.layout.frame or chat.is_content[in_turn].all():
                    continue
                cause = (
                    "is a control token that the template has written there already. "
                    "Move the reasoning from the content to reasoning_content."
                )
            elif name not in chat.layout.frame and (name not in template.special or _CALL_TAG.search(name)):
                continue
        elif purpose := _purpose(name, message, chat.layout.result_tags):
            cause, harmless = f"is read as a control token. That is right if it {purpose}.", True
        elif _RESULT_TAG.search(name):
            cause = (
                "is read as a control token, not as text. Give a tool's result without its tags, in a "
                "message with the role tool. Anywhere else, remove it or spell it otherwise."
            )
        yield Finding.of(
            "special_in_content", f"{name} in {named(number)} {cause}", indexes, harmless=harmless
        )


def _spelled_controls(chat: ChatTokens, template: Template) -> dict[tuple[int, str], list[int]]:
    """Return the indexes of the control tokens in content, by their message and their name."""
    tokens, vocab = chat.tokens, chat.tokens.tokenizer.vocab
    suspect = tokens.is_special
    for name in template.added:
        if name in tokens.text:
            suspect = suspect | (tokens.ids == vocab.id_of(name))
    indexes_by_name: dict[tuple[int, str], list[int]] = {}
    for index in np.flatnonzero(suspect & chat.is_content).tolist():
        name, message = vocab.piece(tokens.ids[index]), int(chat.message_of[index])
        covered = tokens.text[tokens.starts[index] : tokens.ends[index]]
        # The unknown token counts only where its own name was written.
        if tokens.ids[index] != vocab.unknown_id or name in covered:
            indexes_by_name.setdefault((message, name), []).append(index)
    return indexes_by_name


def _purpose(name: str, message: Message, result_tags: tuple[str, str] | None) -> str | None:
    """Return what a control token is usually there for in such a message, or None if for nothing."""
    if message["role"] in ("system", "developer") and (REASONING_TAG.search(name) or _TOOL_TAG.search(name)):
        return "shows the model a tag to use"
    if message["role"] != "user":
        return None
    if name in _MEDIA_TAGS:
        return "stands for a medium that comes with the conversation"
    if result_tags and name in result_tags and _is_only_results(message, *result_tags):
        return "encloses a tool's result, which the template writes in the same way"
    return None


def _is_only_results(message: Message, opening: str, closing: str) -> bool:
    """Return whether all of a message's words lie between these tags, in one or more pairs."""
    content = message.get("content", "")
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if is_text_part(part))
    *results, rest = content.split(closing)
    return not rest.strip() and all(
        each.lstrip().startswith(opening) and each.count(opening) == 1 for each in results
    )
