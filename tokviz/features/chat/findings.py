"""Collects a chat's findings, and makes those about its replies, its mask and its length."""

from collections.abc import Iterator
from dataclasses import replace

from tokviz.core.arrays import shared_prefix
from tokviz.core.findings import WARNING, Finding
from tokviz.core.tokens import Tokens
from tokviz.features.chat import control_tokens
from tokviz.features.chat.conversation import ASSISTANT_ROLES, Conversation, is_trained
from tokviz.features.chat.layout import ChatTokens, Reply
from tokviz.features.chat.message_findings import escaped_as_html, message_findings, named
from tokviz.features.chat.template import Template
from tokviz.picture.visible import shortened

_AS_PROMPT = "If this is a prompt, turn on the generation prompt (add_generation_prompt), as a server would."


def findings_of(chat: ChatTokens, conversation: Conversation, template: Template | None) -> list[Finding]:
    """Return a chat's findings, warnings first. Without a `template`, it is a request to OpenAI's API."""
    if template is None:  # The API's stops, framing and tokenizer are not the user's to fix.
        found = [
            *_estimate(chat),
            *message_findings(chat, conversation, template),
            *_all_left_out(conversation),
            *_over_limit(chat, conversation.limit),
        ]
    else:
        found = [
            *control_tokens.split_control_tokens(chat, template),
            *control_tokens.special_in_content(chat, conversation, template),
            *message_findings(chat, conversation, template),
            *escaped_as_html(chat, conversation, template),
            *_replies(chat, conversation, template),
            *control_tokens.unknown_stops(chat, conversation, template),
            *_double_bos(chat),
            *_over_limit(chat, conversation.limit),
            *_injected(chat),
            *control_tokens.pad_is_eos(chat),
            *_prefix_rewritten(chat.tokens, chat.layout.rewritten),
            *_untrained_prompt(chat, conversation),
        ]
    return sorted(found, key=lambda finding: finding.severity != WARNING)


def _estimate(chat: ChatTokens) -> Iterator[Finding]:
    if reasons := " ".join(chat.layout.caveats):
        yield Finding.of("estimated", f"{reasons} This is an estimate: the API's usage has the real count.")


def _all_left_out(conversation: Conversation) -> Iterator[Finding]:
    replies = [message for message in conversation.messages if message["role"] == "assistant"]
    is_prompt = conversation.is_prompt or conversation.add_generation_prompt
    if replies and not any(map(is_trained, replies)) and not is_prompt:
        yield Finding.of(
            "no_assistant_tokens",
            "Every reply has the weight 0, so there is nothing to learn. Give one of them the weight 1.",
        )


def _replies(chat: ChatTokens, conversation: Conversation, template: Template) -> Iterator[Finding]:
    """Yield what is wrong with the mask: it is unknown or empty, or a reply starts or ends badly."""
    if chat.no_mask:
        yield Finding.of(
            "unknown_mask",
            f"The training mask cannot be derived: {chat.no_mask}. "
            "Put {% generation %} and {% endgeneration %} around the replies in the template.",
        )
        return
    if not any(first < end for first, end in chat.replies):
        if not conversation.is_prompt:
            yield _nothing_trained(conversation)
        return
    if _ends_on_user(conversation) and not conversation.skipped:
        yield Finding.of("untrained_prompt", f"No reply follows the last message. {_AS_PROMPT}")
    replies = chat.layout.replies
    for position, (reply, (first, end)) in enumerate(zip(replies, chat.replies, strict=True)):
        opens = position == 0 or not _goes_on(chat, replies[position - 1], reply)
        closes = position + 1 == len(replies) or not _goes_on(chat, reply, replies[position + 1])
        if opens and first < end and chat.tokens.starts[first] < reply.start:
            yield from _boundary_merge(chat, reply, first)
        left_open = conversation.continue_final_message and reply.end == len(chat.layout.text)
        # The model's files may name a stop that is no special token. A line end may follow it.
        ending = chat.tokens.ids[max(first, end - 2) : end].tolist()
        if closes and not reply.stops and not left_open and template.stop_ids.isdisjoint(ending):
            yield _missing_stop(chat, template, reply, first, end)


def _ends_on_user(conversation: Conversation) -> bool:
    """Return whether the last message waits for a reply, and nothing prompts one."""
    is_open = conversation.add_generation_prompt or conversation.continue_final_message
    return not is_open and conversation.messages[-1]["role"] in ("user", "tool")


def _goes_on(chat: ChatTokens, reply: Reply, following: Reply) -> bool:
    """Return whether two spans are one turn: blocks of one message, or replies that the template joins."""
    joined = not reply.stops and not chat.layout.text[reply.end : following.start].strip()
    return joined or reply.message == following.message


def _boundary_merge(chat: ChatTokens, reply: Reply, index: int) -> Iterator[Finding]:
    """Yield the finding for token `index`, which holds the end of a header and the start of its reply."""
    layout, text = chat.layout, chat.layout.text
    start, end = int(chat.tokens.starts[index]), int(chat.tokens.ends[index])
    of_header, of_reply = text[start : reply.start], text[reply.start : end]
    # Mistral writes a space before `{% generation %}`, and none at the end of a prompt.
    in_prompt = layout.prompt.endswith(" ") or any(at <= start < until for at, until in layout.contents)
    if layout.tagged and not of_header.strip(" ") and not in_prompt:
        return
    effect = "so training and inference see different prompts"
    if layout.traced and not chat.is_content[index]:
        header = text[max(reply.start - 40, 0) : reply.start].split()[-1:]
        thinks = bool(header and control_tokens.REASONING_TAG.search(header[0]))
        remedy = f"Change the template so that its generation prompt takes in the {of_reply!r}."
        if thinks:
            remedy = (
                "The reasoning block is empty. Give the reply reasoning_content, or turn thinking off "
                "(enable_thinking=false in many templates) in training and at inference."
            )
        yield Finding.of(
            "boundary_merge",
            f"In {named(reply.message)}, one token holds both the last {of_header!r} of the generation "
            f"prompt and the {of_reply!r} that the template writes next, {effect}. {remedy}",
            [index],
            harmless=thinks,
            about_tokenizer=True,
        )
        return
    words_start = reply.start == next((at for at, until in layout.contents if until > reply.start), None)
    if words_start and of_reply[:1].isspace():
        remedy = "Strip white space from the start of the reply, or end the header in a special token."
    elif of_header.endswith(" "):
        remedy = "Take the space off the end of the prompt, and let the reply begin with it."
    else:
        remedy = "End the generation prompt in a line end or a special token."
    yield Finding.of(
        "boundary_merge",
        f"One token holds both the last {of_header!r} of the header and the first {of_reply!r} of "
        f"{named(reply.message)}, {effect}. {remedy}",
        [index],
    )


def _missing_stop(chat: ChatTokens, template: Template, reply: Reply, first: int, end: int) -> Finding:
    """Return the finding for a reply, of the tokens from `first` to `end`, that ends in no stop."""
    following = chat.tokens.ids[end : end + 1].tolist()
    if following and following[0] in template.stop_ids:  # GLM stops at the next turn's header.
        stop = chat.tokens.tokenizer.vocab.piece(following[0])
        remedy = f"The {stop} that follows is a stop: take it into {{% generation %}}, or into your labels."
    else:
        inside = ", inside {% generation %}" if chat.layout.tagged else ""
        remedy = f"Make the template end each reply with eos_token{inside}."
    return Finding.of(
        "missing_end_of_turn",
        f"No end-of-turn token is trained after {named(reply.message)}, so the model "
        f"does not learn to stop. {remedy}",
        range(max(first, end - 1), end),
        about_tokenizer=True,
    )


def _nothing_trained(conversation: Conversation) -> Finding:
    replies = [message for message in conversation.closed_messages if message["role"] in ASSISTANT_ROLES]
    trained = any(map(is_trained, replies))
    is_prompt = not trained and bool(
        conversation.add_generation_prompt or conversation.continue_final_message
    )
    cause = "Every reply has the weight 0" if replies and not trained else "No token is the assistant's"
    if trained:
        remedy = "Use a template that writes the replies, in {% generation %} if it has one."
    elif is_prompt:
        remedy = "As a prompt, that is as it should be."
    elif replies:
        remedy = "Give one of them the weight 1."
    else:
        remedy = "Add a message with the role assistant."
    if _ends_on_user(conversation):
        remedy += f" {_AS_PROMPT}"
    message = f"{cause}, so there is nothing to learn. {remedy}"
    return Finding.of("no_assistant_tokens", message, harmless=is_prompt)


def _double_bos(chat: ChatTokens) -> Iterator[Finding]:
    tokenizer, opening = chat.tokens.tokenizer, chat.tokens.ids[:2].tolist()
    added = tokenizer.added_specials[0][-1:]
    bos = tokenizer.vocab.id_of(tokenizer.profile.roles.get("bos_token", ""))
    if len(opening) == 2 and opening[0] == opening[1] and opening[0] in (bos, *added):
        yield Finding.of(
            "double_bos",
            f"The ids start with {tokenizer.vocab.piece(opening[0])} twice. "
            "Remove one from the template or from the first message.",
            (0, 1),
            about_tokenizer=chat.layout.traced and not chat.is_content[:2].any(),
        )
    elif added and opening[:1] == added:
        yield Finding.of(
            "double_bos",
            f"The text already starts with {tokenizer.vocab.piece(opening[0])}, and tokenizing it again "
            "with the defaults would add a second. Pass add_special_tokens=False.",
            (0,),
            harmless=True,
        )


def _over_limit(chat: ChatTokens, limit: int | None) -> Iterator[Finding]:
    if limit is not None and len(chat.tokens) > limit:
        lost = int(chat.mask[limit:].sum()) if chat.mask is not None and chat.mask.any() else None
        finding = cut_at_limit(len(chat.tokens), limit, lost)
        yield replace(finding, tokens=tuple(range(limit, len(chat.tokens))))


def cut_at_limit(count: int, limit: int, of_replies: int | None) -> Finding:
    """Return the finding that a limit cuts a text; a note if none of the cut tokens are `of_replies`."""
    whose = "" if of_replies is None else f", {of_replies or 'none'} of them the assistant's"
    return Finding.of(
        "over_limit",
        f"A limit of {limit:,} cuts {count - limit:,} of {count:,} tokens{whose}. "
        "Raise the limit, or shorten the text.",
        harmless=of_replies == 0,
    )


def _injected(chat: ChatTokens) -> Iterator[Finding]:
    if span := chat.layout.injected:
        words = " ".join(chat.layout.text[slice(*span)].split())
        yield Finding.of(
            "injected_text",
            f"The template adds text of its own: “{shortened(words, 120)}”. "
            "Keep it at inference too, or replace it with a system message or another template.",
            chat.tokens_in([span]),
        )


def _untrained_prompt(chat: ChatTokens, conversation: Conversation) -> Iterator[Finding]:
    """Yield a finding if no reply comes after the generation prompt, as DeepSeek-R1's `<think>` has none."""
    layout, messages = chat.layout, conversation.messages
    answers = [
        each for each in layout.replies if each.message > 0 and messages[each.message - 1]["role"] == "user"
    ]
    if not answers or not layout.prompt_adds or layout.prompt_adds in layout.text[: answers[-1].end]:
        return
    yield Finding.of(
        "untrained_prompt",
        f"The generation prompt is {shortened(layout.prompt_adds, 80)!r}, but no reply here comes after "
        "that, so training and inference see different prompts. If it opens a reasoning block, train on "
        "reasoning with a template that keeps it, or serve with a prompt that opens none.",
    )


def _prefix_rewritten(tokens: Tokens, prompts: tuple[str, str] | None) -> Iterator[Finding]:
    """Yield a finding if the ids of the second prompt do not begin with those of the first."""
    if prompts is None:
        return
    prompt, following = (tokens.tokenizer.encode(text, add_special=False) for text in prompts)
    shared = shared_prefix(prompt.ids, following.ids)
    if shared == len(prompt):
        return
    lost = prompt.text[prompt.starts[shared] :]
    quoted = repr(lost[:40]) + ("…" if len(lost) > 40 else "")
    yield Finding.of(
        "prefix_rewritten",
        f"Once a reply and another message follow, the template writes this turn otherwise, from "
        f"{quoted} on. A prompt cache can then reuse only {shared:,} "
        f"of this prompt's {len(prompt):,} tokens, and none of the reply's. "
        "To keep them, use a template that leaves earlier turns as they were.",
        range(shared, shared_prefix(prompt.ids, tokens.ids)),
    )
