"""Tokens as JSON: what `show --json` prints and the `/tokenize` endpoint returns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tokviz.core.tokens import Pair, Tokens


def tokens_json(tokens: Tokens) -> dict[str, Any]:
    return _json(tokens, [tokens.text], {})


def pair_json(pair: Pair) -> dict[str, Any]:
    """Return the keys of one text, with `type_ids`, and `text_of` to say which text a span lies in."""
    columns = {"type_ids": pair.type_ids.tolist(), "text_of": pair.text_of.tolist()}
    return _json(pair, [part.text for part in pair.parts], columns)


def _json(tokens: Tokens | Pair, texts: Sequence[str], more_columns: dict[str, Any]) -> dict[str, Any]:
    return {
        "tokenizer": tokens.tokenizer.source,
        "count": len(tokens),
        "characters": sum(map(len, texts)),
        "bytes": sum(len(text.encode()) for text in texts),
        "ids": tokens.ids.tolist(),
        **more_columns,
        "spans": np.column_stack([tokens.starts, tokens.ends]).tolist(),
        "spans_known": tokens.spans_known,
        "pieces": tokens.pieces,
        "exact": tokens.exact,
        "unknown_ratio": tokens.unknown_ratio,
        "losses": [vars(loss) for loss in tokens.losses],
    }
