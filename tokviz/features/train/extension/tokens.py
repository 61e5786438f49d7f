"""The tokens that an extension adds, and the tokenizer that has them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from tokenizers import Tokenizer as Engine

from tokviz.backends import byte_level
from tokviz.backends.tokenizer_json.steps import Parts


@dataclass(frozen=True)
class NewToken:
    id: int
    piece: str
    old_ids: list[int]  # How the old tokenizer spelled it.
    merge: tuple[str, str] | None  # None for a character that the old one spelled in bytes.


def extended(old: Engine, tokens: Sequence[NewToken]) -> Engine:
    saved = json.loads(old.to_str())
    model = saved["model"]
    # An added token that the model lacks is numbered after the model's own, so its id would move.
    model["vocab"] |= {token["content"]: token["id"] for token in saved["added_tokens"]}
    model["vocab"] |= {token.piece: token.id for token in tokens}
    model["merges"] += [token.merge for token in tokens if token.merge]
    return Engine.from_str(json.dumps(saved))


def text_of(piece: str, parts: Parts) -> str | None:
    """None for a piece that starts or ends inside a character."""
    try:
        return byte_level.bytes_of(piece).decode() if parts.byte_level else parts.unmarked(piece)
    except UnicodeDecodeError:
        return None
