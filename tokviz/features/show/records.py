"""Tokens as JSON: what `show --json` prints and the `/tokenize` endpoint returns."""

from typing import Any

import numpy as np

from tokviz.core.tokens import Pair, Tokens


def tokens_json(tokens: Tokens | Pair) -> dict[str, Any]:
    """Return a text's JSON. A pair also has `type_ids`, and `text_of` to say which text a span lies in."""
    if isinstance(tokens, Pair):
        texts = [part.text for part in tokens.parts]
        more_columns = {"type_ids": tokens.type_ids.tolist(), "text_of": tokens.text_of.tolist()}
    else:
        texts, more_columns = [tokens.text], {}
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
