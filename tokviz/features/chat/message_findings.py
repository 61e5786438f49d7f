"""Findings about how a conversation's messages are written: their roles, contents and tool calls."""

import re
from collections.abc import Iterator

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
from tokviz.features.chat.layout import ARGUMENTS, NO_MESSAGE, STRING, TEXT_PART, UNTRACED, ChatTokens
from tokviz.features.chat.openai.models import API_ROLES
from tokviz.features.chat.template import EMPTY, JOINED, NULL, PARSED, Template
from tokviz.picture.visible import shortened

_MARKS_SAFE = re.compile(r"\|\s*safe\b")
_ENTITY = re.compile("&(?:#34|#39|amp|lt|gt);")  # All that Jinja escapes.
_WORD_OF_NAME = re.compile(r"[a-z]+|\d+(?:\.\d+)?[a-z]*")
_PARSE = "Parse them with json.loads before the template sees them."
_ADAPTATIONS = {
    JOINED: "The template takes only strings, so tokviz joined the text parts of {}. "
    "apply_chat_template would fail or write another text. Join them in your data too.",
    EMPTY: "The template fails on a null or missing content, so tokviz gave {} an empty one. "
    'apply_chat_template would raise an error. Write "content": "" in your data.',
    NULL: "tokviz passed the content of {} as null, which the template tests for. "
    "apply_chat_template drops a null key, and would raise an error. Make the template take a missing "
    'content for null, or write "content": "" if the template then keeps the tool calls.',
    PARSED: "The arguments in {} are a JSON string, on which the template and so "
    "apply_chat_template fail. They are shown as an object. " + _PARSE,
}
# The kind and the words of the finding, for what is dropped and has a remedy of its own.
_DROPPED = {
    "reasoning": (
        "dropped_reasoning",
        "The template leaves out the reasoning of {}. To train on it, "
        "end a conversation at that message, with a template that writes reasoning.",
    ),
    ARGUMENTS: (
        "arguments_as_string",
        "The arguments in {} are a JSON string, which the template leaves out. " + _PARSE,
    ),
    STRING: (
        "dropped_content",
        "The template reads only lists of parts, so it never writes the text of {}. "
        'Write the content as [{{"type": "text", "text": "..."}}].',
    ),
    TEXT_PART: (
        "dropped_content",
        'A text part of {} has its words under another key than "text", so the template never writes them. '
        'Write it as {{"type": "text", "text": "..."}}.',
    ),
}


def named(message: int) -> str:
    """Return how a finding refers to the message of that index."""
    return "the conversation" if message == NO_MESSAGE else f"message {message + 1}"


def message_findings(
    chat: ChatTokens, conversation: Conversation, template: Template | None
) -> Iterator[Finding]:
    """Yield the findings about the messages. Without a `template`, they are a request to OpenAI's API."""
    yield from _dropped(chat, template)
    yield from _string_arguments(chat)
    yield from _adaptations(chat)
    yield from _unknown_roles(chat, conversation, template)
    yield from _empty_replies(chat, conversation)
    yield from _media(chat, conversation, template)
    yield from _row_findings(chat, conversation)


def _row_findings(chat: ChatTokens, conversation: Conversation) -> Iterator[Finding]:
    """Yield the findings about what a row or a request holds besides its messages."""
    if conversation.skipped:
        yield Finding.of(
            "skipped_row",
            f"{conversation.skipped}, and LLaMA-Factory skips such a row. Let a user's turn or a tool's "
            "result come before each reply, and a reply come last.",
        )
    if conversation.drops_system:
        yield Finding.of(
            "dropped_content",
            'The "system" beside the messages is left out, since they begin with their own. Keep just one.',
            harmless=True,  # In LLaMA-Factory, that is how a row overrides its column.
        )
    source = chat.tokens.tokenizer.source
    if conversation.model and not _may_be_same_model(conversation.model, source):
        yield Finding.of(
            "other_model",
            f"The request is for {conversation.model[:80]}, and the tokenizer is {source}. "
            "If these are different models, choose the request's.",
        )


def _may_be_same_model(model: str, source: str) -> bool:
    """Return whether one name has all the words of the other.

    >>> _may_be_same_model("qwen3:8b", "Qwen/Qwen3-8B"), _may_be_same_model("gpt-4o", "gpt-4")
    (True, False)
    """
    names = (name.lower().rstrip("/").rpartition("/")[2] for name in (model, source))
    first, second = (set(_WORD_OF_NAME.findall(name)) - {"latest"} for name in names)
    return first <= second or second <= first


def _dropped(chat: ChatTokens, template: Template | None) -> Iterator[Finding]:
    """Yield a finding for each thing that the template never writes, or one if that cannot be traced."""
    if not chat.layout.traced:
        yield Finding.of(
            "untraced",
            f"{UNTRACED.capitalize()}, so every token is counted as the template's, and content is not "
            "checked. Read the text for dropped words and control tokens.",
        )
    for message, what in chat.layout.dropped:
        turn = chat.tokens_of(message)
        if what in _DROPPED:
            kind, words = _DROPPED[what]
            yield Finding.of(kind, words.format(named(message)), turn)
        elif template is None:
            yield Finding.of(
                "dropped_content",
                f"{named(message).capitalize()} has no content, and the API does not read its {what}. "
                'Put its words under "content".',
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


def _string_arguments(chat: ChatTokens) -> Iterator[Finding]:
    """Yield a finding for each message whose arguments come out wrong for being a JSON string."""
    for message, spans in chat.layout.string_arguments.items():
        written = chat.layout.text[slice(*spans[0])]
        effect = "quotes again" if written.startswith('"') else "writes otherwise than an object"
        yield Finding.of(
            "arguments_as_string",
            f"The arguments in {named(message)} are a JSON string, which the template {effect}: "
            f"{shortened(written, 60)}. {_PARSE}",
            chat.tokens_in(spans),
        )


def escaped_as_html(chat: ChatTokens, conversation: Conversation, template: Template) -> Iterator[Finding]:
    """Yield a finding for the HTML entities that a template makes by joining a text to one marked `safe`."""
    if not _MARKS_SAFE.search(template.source) or not (entities := list(_ENTITY.finditer(chat.layout.text))):
        return
    inputs = template.source + repr(conversation)
    unwritten = {entity for entity in {each[0] for each in entities} if entity not in inputs}
    if made := [each for each in entities if each[0] in unwritten]:
        yield Finding.of(
            "escaped_text",
            f"The template escapes text as HTML, so the model sees {made[0][0]} in "
            f"{chat.layout.text[max(made[0].start() - 20, 0) : made[0].end() + 20]!r}. Jinja does that to "
            "whatever is joined with + to a value marked safe. Remove “| safe” from the template.",
            chat.tokens_in([each.span() for each in made]),
        )


def _adaptations(chat: ChatTokens) -> Iterator[Finding]:
    """Yield a finding for each way in which messages were changed to fit the template."""
    for how, messages in chat.layout.adapted.items():
        which = named(messages[0]) + (f" and {len(messages) - 1:,} more" if len(messages) > 1 else "")
        kind = "arguments_as_string" if how == PARSED else "adapted_input"
        yield Finding.of(kind, _ADAPTATIONS[how].format(which), chat.tokens_of(*messages))


def _unknown_roles(
    chat: ChatTokens, conversation: Conversation, template: Template | None
) -> Iterator[Finding]:
    by_role: dict[str, list[int]] = {}
    for message in chat.layout.odd_roles:
        by_role.setdefault(conversation.messages[message]["role"], []).append(message)
    for role, messages in by_role.items():
        meant = role_meant(role)
        if template is None:
            choice = f'"{meant}"' if meant in API_ROLES else "system, developer, user, assistant or tool"
            effect = f"which the API does not take. Write {choice}."
        elif meant == "assistant":
            effect = 'so it is not trained as a reply. Write "assistant".'
        elif meant:
            effect = f'which the template does not write as it writes "{meant}". Write "{meant}".'
        else:
            effect = 'which the template does not name. If it is a reply to train on, write "assistant".'
        yield Finding.of(
            "unknown_role",
            f'{named(messages[0]).capitalize()} has the role "{role[:40]}", {effect}',
            chat.tokens_of(*messages),
            harmless=meant is None and template is not None,
        )


def _empty_replies(chat: ChatTokens, conversation: Conversation) -> Iterator[Finding]:
    for index, message in enumerate(conversation.closed_messages):
        if message["role"] in ASSISTANT_ROLES and _is_empty(message) and is_trained(message):
            yield Finding.of(
                "empty_reply",
                f"{named(index).capitalize()} is a reply with no content and no tool call, so it teaches "
                "the model to answer nothing. Fill it in or remove it.",
                chat.tokens_of(index),
            )


def _is_empty(message: Message) -> bool:
    content = message.get("content", "")
    if isinstance(content, list):
        blank = all(is_text_part(part) and not part["text"].strip() for part in content)
    else:
        blank = not content or content.isspace()
    return blank and not message.get("tool_calls") and not unusual_keys(message)


def _media(chat: ChatTokens, conversation: Conversation, template: Template | None) -> Iterator[Finding]:
    """Yield one finding for the media in the messages, or else for those in a column beside them."""
    if media := chat.layout.media:
        (message, kind), *others = media
        subject = f"The {kind} in {named(message)}" + (f", like {len(others):,} more," if others else "")
    elif conversation.medium:
        subject = f"The row's {conversation.medium}"
    else:
        return
    effect = (
        "counts only as its placeholder. The model's processor may put hundreds of tokens there. "
        "Leave room for them, or count the processor's own input_ids."
        if template
        else "is not counted. The API adds tokens by its size and the model, often hundreds. "
        "Leave room for them."
    )
    yield Finding.of("media_not_counted", f"{subject} {effect}", chat.tokens_of(*(each for each, _ in media)))
