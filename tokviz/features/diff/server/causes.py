"""Why a server's ids differ from a tokenizer's, as far as the ids and their spellings show."""

import unicodedata
from dataclasses import dataclass
from itertools import dropwhile

from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.features.diff.server.backend import UNNAMED, ServerBackend
from tokviz.features.diff.vocab import token_text
from tokviz.picture.visible import quoted


@dataclass(frozen=True)
class Cause:
    """A likely cause of a difference from a server."""

    kind: str
    message: str


def cut_cause(backend: ServerBackend, local: Tokens, served: Tokens) -> Cause | None:
    """Return why one text has these tokens locally and on the server, or None if nothing shows it."""
    vocab, ours, theirs = local.tokenizer.vocab, local.ids.tolist(), served.ids.tolist()
    if ours == theirs:
        return None
    for token_id in filter(backend.respelled.__contains__, theirs):
        if backend.vocab.piece(token_id).startswith(UNNAMED):
            return None
        there = quoted(token_text(backend.vocab, token_id))
        here = quoted(token_text(vocab, token_id)) if token_id in vocab else "unused"
        return Cause(
            "other_vocabulary",
            f"The server has another vocabulary: its id {token_id} is {there}, the tokenizer's {here}.",
        )
    for token_id in sorted((vocab.added_ids | vocab.special_ids) - {vocab.unknown_id}):
        if (token_id in ours) != (token_id in theirs):
            side = "tokenizer" if token_id in ours else "server"
            return Cause(
                "added_token", f"Only the {side} keeps {quoted(vocab.piece(token_id))} as one token."
            )
    if served.decoded == served.text != local.decoded == unicodedata.normalize("NFC", served.text):
        return Cause(
            "other_normalizer",
            "The tokenizer composes accents (NFC) and the server does not, so only text that is not in NFC "
            "is affected. Normalize what you send to NFC, and compare on a corpus of such text.",
        )
    if b"".join(vocab.data_column[ours]) != b"".join(vocab.data_column[theirs]):
        return Cause(
            "other_normalizer",
            "The two sides' tokens spell different texts: one side normalizes, adds a space, or lacks a "
            "character.",
        )
    where = " (tokenizer.ggml.pre in the GGUF)" if backend.library == "llama.cpp" else ""
    return Cause(
        "other_pre_tokenizer",
        f"The same text is cut elsewhere: the server has another pre-tokenizer{where}, or other merges.",
    )


def prompt_cause(
    local: Tokenizer, backend: ServerBackend, template: str | None, expected: list[int], theirs: list[int]
) -> Cause | None:
    """Return why a server's prompt is not `expected`: its own ids for the local template's text."""
    if expected == theirs:
        return None
    at = backend.layout.index("A")
    named = [each.id for role, each in local.details.special_tokens.items() if role == "bos_token"]
    bos = {*backend.layout[:at], *named}
    our_rest, their_rest = (list(dropwhile(bos.__contains__, ids)) for ids in (expected, theirs))
    our_count, their_count = len(expected) - len(our_rest), len(theirs) - len(their_rest)
    if their_count > max(our_count, 1) and theirs[0] == theirs[1]:
        name = quoted(backend.vocab.piece(theirs[0]))
        return Cause("doubled_bos", f"The server doubles the BOS: its prompt begins with {name} twice.")
    if their_rest in (our_rest, [*our_rest, *backend.layout[at + 1 :]]):
        return Cause(
            "other_bos_or_eos",
            "The prompts differ only in the BOS or EOS around them, which the two sides add differently.",
        )
    if backend.server.template is None:
        return Cause(
            "other_prompt",
            "The server writes another prompt: it has another template, or other options for it.",
        )
    if backend.server.template.strip() != (template or "").strip():
        return Cause("other_template", "The server has another chat template.")
    return Cause(
        "other_prompt",
        "The server renders the same chat template otherwise: with its own date, options or Jinja engine.",
    )
