"""What `show --json` prints and the `/tokenize` endpoint returns."""

from typing import Any

import numpy as np

from tokviz.core.tokens import Tokens


def tokens_json(tokens: Tokens) -> dict[str, Any]:
    return {
        "tokenizer": tokens.tokenizer.source,
        "count": len(tokens),
        "characters": len(tokens.text),
        "bytes": len(tokens.text.encode()),
        "ids": tokens.ids.tolist(),
        "spans": np.column_stack([tokens.starts, tokens.ends]).tolist(),
        "spans_known": tokens.spans_known,
        "pieces": tokens.pieces,
        "exact": tokens.exact,
        "unknown_ratio": tokens.unknown_ratio,
        "losses": [vars(loss) for loss in tokens.losses],
    }
