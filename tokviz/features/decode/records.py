"""What `decode --json` prints."""

from typing import Any

from tokviz.features.decode.decode import Decoded


def decoded_json(decoded: Decoded) -> dict[str, Any]:
    keys = (
        "ids",
        "text",
        "shown",
        "marks",
        "other_ids",
        "objective",
        "mask",
        "padding",
        "target",
        "findings",
    )
    return {
        "tokenizer": decoded.tokenizer,
        "text": decoded.text,
        "rows": [{key: getattr(row, key) for key in keys} for row in decoded.rows],
        "notes": decoded.notes,
        "findings": decoded.findings,
    }
