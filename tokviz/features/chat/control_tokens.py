"""Findings about a template's markers and stops. `info` shows them too, so they name no message."""

import re
from collections.abc import Iterable, Iterator

from tokviz.core.findings import Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.chat.conversation import Conversation
from tokviz.features.chat.layout import ChatTokens
from tokviz.features.chat.template import ROLE_MARKER, Template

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
    named = ", ".join(name for name, _ in others[: _MARKERS_NAMED - 1])
    if len(others) >= _MARKERS_NAMED:
        named += " and others"
    too = f", and {named} too" if others else ""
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
