"""Findings about control tokens: cut into pieces, unknown as stops, or spelled in a message's own words.

`info` shows the first two kinds as well, so those name no message.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from tokviz.core.findings import Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.chat.conversation import ASSISTANT_ROLES, Conversation, Message, is_text_part
from tokviz.features.chat.layout import ChatTokens
from tokviz.features.chat.message_findings import named
from tokviz.features.chat.template import ROLE_MARKER, Template

REASONING_TAG = re.compile("(?i)think|thought|reason")
_CALL_TAG = re.compile("(?i)(tool|function).?call")
_RESULT_TAG = re.compile("(?i)(tool|function).?(response|result|output)")
_TOOL_TAG = re.compile("(?i)tool|function|arg_")
_MEDIA_TAGS = ("<image>", "<video>", "<audio>")  # As LLaVA's and LLaMA-Factory's data mark a medium.
_MARKERS_NAMED = 4
_LONGEST_ENDING = 4  # In tokens, as in `<|end|>`, a line end, `<|endoftext|>` and a line end.
_STOP_REMEDIES = {
    "generation_config.json": "Add {} to eos_token_id there.",
    "GGUF": "Set its tokenizer.ggml.eot_token_id to {}, or convert the model again with that stop.",
}


def split_control_tokens(chat: ChatTokens, template: Template) -> Iterator[Finding]:
    """Yield findings for the markers that the template writes and the tokenizer cuts into pieces."""
    if not template.fragile or not chat.tokens.spans_known:
        return
    vocab = chat.tokens.tokenizer.vocab
    split = {marker: pieces for marker in template.fragile if (pieces := _first_split(chat, marker))}
    lacking = [marker for marker in split if vocab.id_of(marker) not in template.control_ids]
    unmatched = [marker for marker in split if marker not in lacking]
    if not all(map(ROLE_MARKER.fullmatch, lacking)):
        yield _split_finding(
            {marker: split[marker] for marker in lacking},
            "It has no such control token. Use the template that was made for this tokenizer, or add "
            "the markers as special tokens and resize the model's embeddings.",
        )
    if unmatched:
        yield _split_finding(
            {marker: split[marker] for marker in unmatched},
            "It has such a token, but does not match it there. Turn off split_special_tokens in "
            "tokenizer_config.json, or else the token's normalized and single_word.",
        )


def _first_split(chat: ChatTokens, marker: str) -> range | None:
    """Return the tokens of the first `marker` that the template wrote and that is not one token."""
    for found in re.finditer(re.escape(marker), chat.layout.text):
        first, end = chat.ranges([found.span()])[0]
        if end - first > 1 and not chat.is_content[first:end].all():
            return range(first, end)
    return None


def _split_finding(split: dict[str, range], cause: str) -> Finding:
    (marker, pieces), *others = sorted(split.items(), key=lambda each: each[1].start)
    listed = ", ".join(name for name, _ in others[: _MARKERS_NAMED - 1])
    if len(others) >= _MARKERS_NAMED:
        listed += " and others"
    too = f", and {listed} too" if others else ""
    return Finding.of(
        "split_control_token",
        f"The template writes {marker}, but the tokenizer cuts that into {len(pieces)} plain pieces{too}. "
        + cause,
        sorted({index for each in split.values() for index in each}),
    )


def unknown_stops(chat: ChatTokens, conversation: Conversation, template: Template) -> Iterator[Finding]:
    """Yield a finding for each control token that ends a reply but does not stop generation."""
    tokenizer, messages = chat.tokens.tokenizer, conversation.messages
    if not template.stop_ids or chat.no_mask:
        return
    indexes_by_stop: dict[int, list[int]] = {}
    # Of a reply in several `{% generation %}` blocks, the last one counts.
    last_blocks = {each[0].message: each for each in zip(chat.layout.replies, chat.replies, strict=True)}
    for reply, (first, end) in last_blocks.values():
        ending = chat.tokens.ids[max(first, end - _LONGEST_ENDING) : end].tolist()
        if not reply.stops or not template.stop_ids.isdisjoint(ending):
            continue
        calls = messages[reply.message].get("tool_calls")
        # Gemma 4 stops at the token that opens the tool's answer.
        if calls and not template.stop_ids.isdisjoint(chat.tokens.ids[end : end + 1].tolist()):
            continue
        # White space may follow the stop inside `{% generation %}`.
        while ending and not tokenizer.vocab.data[ending[-1]].strip():
            ending.pop()
            end -= 1
        if not ending or ending[-1] not in template.control_ids:
            continue
        # gpt-oss ends an earlier reply with <|end|>, but the one that is being generated with <|return|>.
        is_last = reply.message == len(messages) - 1
        if calls or is_last or tokenizer.vocab.piece(ending[-1]) in chat.layout.last_ending:
            indexes_by_stop.setdefault(ending[-1], []).append(end - 1)
    for stop, indexes in indexes_by_stop.items():
        yield stop_finding(tokenizer, template.stop_ids, "The template ends a reply", stop, indexes)


def stop_finding(
    tokenizer: Tokenizer, stop_ids: Iterable[int], subject: str, stop: int, indexes: list[int]
) -> Finding:
    """Return the finding that `subject` ends with the token `stop`, which is not among `stop_ids`."""
    vocab, stated_in = tokenizer.vocab, tokenizer.profile.stops_stated_in
    known = ", ".join(
        f"{vocab.piece(each)} ({each})" if each in vocab else f"id {each}" for each in sorted(stop_ids)[:8]
    )
    if stated_in in _STOP_REMEDIES:
        file = "the GGUF file" if stated_in == "GGUF" else stated_in
        cause = (
            f"{file} stops only at {known}, so generation runs on. {_STOP_REMEDIES[stated_in].format(stop)}"
        )
    else:
        stops_at = f"{stated_in} stops only at" if stated_in else "eos_token is"
        cause = (
            f"{stops_at} {known}. Unless generation is told to stop there too, it runs on. "
            f"List {stop} under eos_token_id in the model's generation_config.json."
        )
    return Finding.of(
        "stop_not_eos",
        f"{subject} with {vocab.piece(stop)} ({stop}), but {cause}",
        indexes,
        harmless=stated_in not in _STOP_REMEDIES,
    )


def pad_is_eos(chat: ChatTokens) -> Iterator[Finding]:
    """Yield a finding if the pad token is the EOS, or ends a reply."""
    tokenizer, ids = chat.tokens.tokenizer, chat.tokens.ids
    roles = tokenizer.profile.roles
    if not (pad := roles.get("pad_token")):
        return
    pad_id = tokenizer.vocab.id_of(pad)
    stops = [end - 1 for first, end in chat.replies if first < end and ids[end - 1] == pad_id]
    if stops or pad == roles.get("eos_token"):
        yield Finding.of(
            "pad_is_eos",
            f"{pad} both pads and ends a turn, so masking padding by its id would also mask the stop. "
            "Mask by position, or choose another pad token.",
            stops,
        )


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
