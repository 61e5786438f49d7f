"""What the terminal, the page and a notebook say about decoded rows."""

from collections.abc import Sequence

import numpy as np

from tokviz.features.decode.decode import Row
from tokviz.runtime.wording import pluralize


def label_counts(rows: Sequence[Row]) -> list[str]:
    """Nothing for rows without labels."""
    padding = sum(row.padding or 0 for row in rows)
    masks = [row.mask for row in rows if row.mask is not None]
    trained = sum(int(np.count_nonzero(mask)) for mask in masks)
    return [f"{padding:,} of padding"] * bool(padding) + [f"{trained:,} trained"] * bool(masks)


def about_rows(rows: Sequence[Row]) -> str:
    return " · ".join([pluralize(sum(len(row.ids) for row in rows), "id"), *label_counts(rows)])
