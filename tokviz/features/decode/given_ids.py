"""Ids as a program holds them: lists, arrays, tensors, a batch by column, or tokenized rows."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from tokviz.corpus.tokenized import LOSS_MASKS
from tokviz.features.decode.pasted_ids import BESIDE_IDS, MOST_ROWS, PastedIds, labels_by_masks
from tokviz.runtime.errors import InputError

_COLUMNS = ("input_ids", *BESIDE_IDS)


def given_ids(given: Any) -> PastedIds:
    if _has_ids(given):
        columns = {name: _plain(given[name]) for name in _COLUMNS if name in given}
    else:
        columns = _columns_of(_plain(given))
    rows = _rows_of(columns["input_ids"])
    for row in rows:
        for value in row:
            if type(value) is not int or value.bit_length() > 63:
                raise InputError(f"{value!r:.40} is not an id. Give a row of whole numbers, or rows of them.")
    beside = {name: _rows_of(columns[name]) for name in BESIDE_IDS if columns.get(name) is not None}
    labels, masks = beside.get("labels"), {name: beside[name] for name in LOSS_MASKS if name in beside}
    if labels is None and not masks:
        return PastedIds(rows)
    labels = labels_by_masks(rows, masks) if labels is None else labels
    return PastedIds(rows, True, labels, beside.get("attention_mask"))


def _has_ids(value: Any) -> bool:
    return hasattr(value, "keys") and "input_ids" in value


def _plain(value: Any) -> Any:
    value = value.to_pylist() if hasattr(value, "to_pylist") else value  # Arrow's.
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, tuple | range) else value


def _columns_of(given: Any) -> dict[str, Any]:
    """Tokenized rows, from a list or from a dataset, which may be endless."""
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        return {"input_ids": given}
    items = given if isinstance(given, list) else list(islice(given, MOST_ROWS + 1))
    if not items or not all(map(_has_ids, items)):
        return {"input_ids": given}
    if len(items) > MOST_ROWS:
        raise InputError(f"There are over {MOST_ROWS:,} rows. Decode a few, and check them all with dataset.")
    columns = {
        name: [row for item in items if item.get(name) is not None for row in _rows_of(_plain(item[name]))]
        for name in _COLUMNS
    }
    return {name: rows for name, rows in columns.items() if rows or name == "input_ids"}


def _rows_of(given: Any) -> list[list[Any]]:
    items = list(map(_plain, given)) if isinstance(given, list) else [given]
    rows = items if items and all(isinstance(item, list) for item in items) else [items]
    return [list(map(_plain, row)) for row in rows]
