"""Tokens as JSON: what `show --json` prints and the `/tokenize` endpoint returns."""

from typing import Any

import numpy as np

from tokviz.core.tokens import Pair, Tokens


def tokens_json(tokens: Tokens | Pair, limit: int | None = None) -> dict[str, Any]:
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
        **({} if limit is None else _cut_json(tokens, limit)),
    }


def _cut_json(tokens: Tokens | Pair, limit: int) -> dict[str, Any]:
    """Return the limit, and the half-open ranges of tokens that it cuts off. A pair may have two."""
    if isinstance(tokens, Pair):
        cuts = [(part.start, cut) for part, cut in zip(tokens.slices, tokens.cuts_at(limit), strict=True)]
    else:
        cuts = [(0, tokens.cut_at(limit))]
    ranges = sorted([offset + cut.start, offset + cut.stop] for offset, cut in cuts if cut)
    return {"limit": limit, "over_limit": len(tokens) > limit, "cut": ranges}
