"""One token, and the explanation of its cut, as the inspector shows them."""

import unicodedata
from dataclasses import fields, is_dataclass
from typing import Any

from tokviz.core.vocab import Vocab
from tokviz.features.explain.explain import Explanation
from tokviz.picture.marks import token_label
from tokviz.picture.visible import visible

_MOST_CHARACTERS = 40
_CONTROL_NAMES = {"\0": "NULL", "\t": "TAB", "\n": "LINE FEED", "\r": "CARRIAGE RETURN", "\x1b": "ESCAPE"}


def token_facts(vocab: Vocab, token_id: int, covered: str) -> dict[str, Any]:
    """`covered` is the text in the token's span."""
    data = vocab.data[token_id]
    kinds = {
        "special": token_id in vocab.special_ids,
        "added to the vocabulary": token_id in vocab.added_ids and token_id not in vocab.special_ids,
        "unknown token": token_id == vocab.unknown_id,
        "part of a character": data.decode("utf-8", "ignore").encode() != data,
    }
    return {
        "label": token_label(vocab, token_id),
        "piece": visible(vocab.piece(token_id)),
        "bytes": data.hex(" "),
        "kinds": [kind for kind, applies in kinds.items() if applies],
        "characters": [(f"U+{ord(each):04X}", _name(each)) for each in covered[:_MOST_CHARACTERS]],
    }


def explanation_data(explanation: Explanation) -> Any:
    """The explanation as plain data, with no character in it that hides."""

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            return {each.name: plain(getattr(value, each.name)) for each in fields(value)}
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        return visible(value) if isinstance(value, str) else value

    return plain(explanation)


def _name(character: str) -> str:
    fallback = {"Cc": "a control character", "Co": "private use"}.get(
        unicodedata.category(character), "no name"
    )
    return unicodedata.name(character, _CONTROL_NAMES.get(character, fallback))
