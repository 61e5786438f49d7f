"""JSON with NumPy columns beside it as raw bytes. `static/viewer/server.js` unpacks it."""

import json
from typing import Any

import numpy as np

from tokviz.core.arrays import Ints

_KINDS = (("u1", range(2**8)), ("<u2", range(2**16)), ("<i4", range(-(2**31), 2**31)))
_FEW = 100  # Narrowing so few values takes longer than sending them.
_WIDEST = 8  # A typed array must start at a multiple of its width.


def packed(value: Any) -> bytes:
    """The length of the JSON in 4 bytes, the columns' offset in 4 more, the JSON, and then the columns."""
    columns = bytearray()

    def reference(column: Ints) -> dict[str, Any]:
        narrow = _narrowest(column)
        # Positions rise by little, so the steps between them take a quarter of the room.
        wide = len(narrow) >= _FEW and narrow.dtype == "<i4"
        rising = wide and bool(narrow[0] >= 0 and (narrow[1:] >= narrow[:-1]).all())
        if rising:
            narrow = _narrowest(np.diff(narrow, prepend=np.int32(0)))
        start = len(columns)
        columns.extend(narrow.tobytes() + bytes(-narrow.nbytes % _WIDEST))
        return {"column": narrow.dtype.name, "start": start, "length": len(narrow), "steps": rising}

    head = json.dumps(value, default=reference, separators=(",", ":")).encode()
    padded = head + bytes(-len(head) % _WIDEST)
    return np.array([len(head), 8 + len(padded)], "<u4").tobytes() + padded + columns


def _narrowest(column: Ints) -> Ints:
    if len(column) < _FEW and column.dtype == np.int32:
        return column.astype("<i4")
    low, high = (int(column.min()), int(column.max())) if len(column) else (0, 0)
    return column.astype(next((kind for kind, fits in _KINDS if low in fits and high in fits), "<i8"))
