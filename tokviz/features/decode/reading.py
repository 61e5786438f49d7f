"""Reads ids as people paste them, such as a printed tensor, and as programs hold them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from tokviz.corpus.tokenized import LABELS, LOSS_MASKS, labels_under
from tokviz.runtime.errors import InputError

# Of several named values, the first of these that is there holds the ids.
_ID_NAMES = ("input_ids", "ids", "token_ids", "tokens", "labels")
# Words that a printed array puts around its numbers.
_ABOUT_AN_ARRAY = {"dtype", "device", "shape", "size", "requires_grad", "grad_fn", "name", "length"}
_HOLDS_AN_ARRAY = {"numpy", "data"}
_PAIRS = ("spans", "offset_mapping")  # Two numbers for each token, which only look like rows.
_DEEPEST = 32
_MOST_ROWS = 10_000
_BESIDE_IDS = (*LABELS, "attention_mask", *LOSS_MASKS)
_DECODER_IDS = "decoder_input_ids"
_COLUMNS = ("input_ids", *_BESIDE_IDS, _DECODER_IDS)

_ID = r"-?[0-9]{1,15}+(?:\.0*+)?+(?![\w.-])"
_STRING = r""" "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+' """
_NAME = r"[^\W\d][\w.]*+"
# Numbers that tell an array's size or device.
_NO_IDS = r"""
    (?:cuda|mps|xpu|npu|xla):\d+ | device\([^()]*+\) | torch\.Size\([^()]*+\) | [A-Za-z]++\d++Array\(\d+\)
    | (?i:length|size|count|num_tokens) [ \t]*+ [:=] [ \t]*+ \d+
"""
_PANDAS_COLUMN = re.compile(r"^(Name: .*)?(Length: \d+, )?dtype: \w+\s*\Z", re.MULTILINE)
_LEXEME = re.compile(
    rf"""
      (?P<ids> (?:{_ID}[\s,;|]*+)++ | "{_ID}" | '{_ID}' )
    | (?P<noise> [\s,;|>\ufeff]++ | `++[a-z]*+\r?$ | `++ | Out\ ?\[\d*\]: | <tf\.Tensor: | {_NO_IDS} )
    | (?P<key> (?:{_STRING}|{_NAME}) [ \t]*+ [:=] | (?i:{"|".join(_ID_NAMES)})\b )
    | (?P<call> {_NAME}\( )
    | (?P<open> [\[({{] )
    | (?P<close> [\])}}] )
    | (?P<gap> \.\.\.|… )
    | (?P<other> {_STRING} | [^\s,;|`\[\](){{}}]++ )
    """,
    re.VERBOSE | re.MULTILINE,
)
_SCORE_OR_NAME = re.compile(rf"-?\d++[.e][\de+-]*+ | (?i:true|false) | {_STRING}", re.VERBOSE)
_WHOLE_NUMBER = re.compile(r"(?<![.0-9])-?[0-9]+")


@dataclass(frozen=True)
class IdBatch:
    """Rows of ids, with their labels and attention mask if they came with any."""

    rows: list[list[int]]
    balanced: bool = True  # When a bracket has no partner, some ids may not have been copied.
    # What stood beside `input_ids`, in the shape that it had.
    labels: list[Any] | None = None
    attention_mask: list[Any] | None = None
    encoder_decoder: bool = False  # It has `decoder_input_ids`.


@dataclass
class _Value:
    """All that was pasted under one name, or under none."""

    rows: dict[int, list[int]] = field(default_factory=dict)  # By where their bracket opens.
    fault: str | None = None  # The first thing in it that is no id.

    @property
    def shortened(self) -> bool:
        return (self.fault or "").endswith(("...", "…"))


@dataclass
class _Bracket:
    """A bracket that the parser has not yet seen closed."""

    row: int  # Where it opens, which is its key in `_Value.rows`.
    name: str | None  # Of the value being read,
    owner: str | None  # and of the array that it may only be about.
    empty: bool = True


def read_ids(ids: Any) -> IdBatch:
    """Return the rows in pasted text or in a Python object, with any labels that stand beside them."""
    return _from_text(ids) if isinstance(ids, str) else _from_object(ids)


def _parse(pasted: str) -> tuple[dict[str | None, _Value], bool]:
    """Return the values in pasted text by name, and whether every bracket has its partner.

    Only brackets make rows: a line end separates two ids, as a comma does.
    """
    values: dict[str | None, _Value] = {}
    brackets, balanced = [_Bracket(-1, None, None)], True
    for found in _LEXEME.finditer(_unquoted(pasted)):
        kind, inner = found.lastgroup, brackets[-1]
        if kind == "noise":
            continue
        value = values.setdefault(inner.name, _Value())
        if kind == "close" and len(brackets) == 1:
            balanced = False
        elif kind == "close":
            if brackets.pop().empty:
                value.rows.setdefault(inner.row, [])
            brackets[-1].name = brackets[-1].owner  # What follows `shape=(1, 2)` is not the shape.
        elif kind == "key":
            name = found[0].strip("\"':= \t").lower()
            if name not in _ABOUT_AN_ARRAY | _HOLDS_AN_ARRAY:
                inner.owner = name
            inner.name = name if name in _ABOUT_AN_ARRAY else inner.owner
        elif kind in ("open", "call"):  # A call, as in `np.int64(7)`, opens no row of its own.
            row = found.start() if kind == "open" else inner.row
            brackets.append(_Bracket(row, inner.name, inner.name))
        elif kind == "ids":
            value.rows.setdefault(inner.row, []).extend(map(int, _WHOLE_NUMBER.findall(found[0])))
        elif inner.name in ("attention_mask", *LOSS_MASKS) and found[0].lower() in ("true", "false"):
            value.rows.setdefault(inner.row, []).append(int(found[0].lower() == "true"))
        elif value.fault is None or kind == "gap":
            value.fault = found[0]
        inner.empty = False
        if len(value.rows) > _MOST_ROWS and inner.name not in _PAIRS:
            raise InputError(f"There are too many rows of ids. Paste at most {_MOST_ROWS:,} at a time.")
        if len(brackets) > _DEEPEST:
            raise InputError(f"Brackets are nested over {_DEEPEST} deep. Paste a list of ids, or of rows.")
    return values, balanced and len(brackets) == 1


def _from_text(pasted: str) -> IdBatch:
    if "[" not in pasted and _PANDAS_COLUMN.search(pasted):
        raise InputError("This is a pandas column, with its index among the ids. Print ids.tolist() instead.")
    values, balanced = _parse(pasted)
    chosen = _chosen(values)
    beside = {
        name: value
        for name, value in values.items()
        if name in _BESIDE_IDS and (value.rows or value.fault not in ("None", "null"))
    }
    if chosen is not values.get("input_ids") or beside.keys() <= {"attention_mask"}:
        return IdBatch(_checked_rows(chosen), balanced)
    for name, value in {"input_ids": chosen, **beside}.items():
        if value.shortened:
            raise InputError(
                f"The batch is incomplete: {name} was printed with '...'. "
                "Print {name: value.tolist() for name, value in batch.items()} instead."
            )
    rows = _checked_rows(chosen)
    if (labels := next((beside[name] for name in LABELS if name in beside), None)) is None:
        masks = {name: _checked_rows(beside[name]) for name in LOSS_MASKS if name in beside}
        label_rows: list[Any] = _labels_by_masks(rows, masks)
    else:
        # A score or a class's name is no id, and all that matters of it is that it is not one.
        no_ids = labels.fault and _SCORE_OR_NAME.fullmatch(labels.fault)
        label_rows = [labels.fault] * len(rows) if no_ids else _checked_rows(labels)
    attention = beside.get("attention_mask", _Value())
    attended = _checked_rows(attention) if attention.rows else None
    return IdBatch(rows, balanced, label_rows, attended, bool(values.get(_DECODER_IDS, _Value()).rows))


def _labels_by_masks(rows: list[list[int]], masks: dict[str, list[Any]]) -> list[list[int]]:
    """Return the labels that TRL's masks stand for."""
    for name, mask in masks.items():
        if len(mask) != len(rows):
            raise InputError(f"{name} and input_ids have different numbers of rows. Give the whole batch.")
        rows = [labels_under(name, *pair) for pair in zip(mask, rows, strict=True)]
    return rows


def _unquoted(pasted: str) -> str:
    """Strip the quotes that a spreadsheet's cell has around the whole list."""
    found = re.fullmatch(r"""\s*+(["'])([^"']*+)\1\s*+""", pasted)
    return found[2] if found else pasted


def _chosen(values: dict[str | None, _Value]) -> _Value:
    """Return the value that holds the ids, or raise InputError if that is ambiguous."""
    filled = {
        name: value
        for name, value in values.items()
        if name not in _ABOUT_AN_ARRAY and (value.rows or value.fault)
    }
    bare = filled.get(None)
    named = [name for name, value in filled.items() if name is not None and value.rows]
    if bare and any(bare.rows.values()) and named:
        raise InputError(f"There are ids both before and after {named[0][:40]!r}. Paste only the ids.")
    for name in _ID_NAMES:
        if name in named or (name == "input_ids" and name in filled):
            return filled[name]
    if len(named) > 1:
        listed = ", ".join(name[:40] for name in named[:6])
        raise InputError(
            f"None of the values ({listed}) is named input_ids. Paste only the one with the ids."
        )
    return filled[named[0]] if named else bare or next(iter(filled.values()), _Value())


def _checked_rows(value: _Value) -> list[list[int]]:
    """Return a value's rows, or raise InputError if anything in it is no id."""
    if value.shortened:
        raise InputError(
            "The ids are incomplete: the printout was shortened with '...'. Print ids.tolist() instead."
        )
    if value.fault:
        raise InputError(
            f"{value.fault[:40]!r} is not an id. Give whole numbers, as in 40, 995 or tensor([[40, 995]])."
        )
    return list(value.rows.values())


def _from_object(source: Any) -> IdBatch:
    """Read a list, an array, a tensor, a batch by column, or tokenized rows."""
    if _has_ids(source):
        columns = {name: _plain(source[name]) for name in _COLUMNS if name in source}
    else:
        columns = _columns_of(_plain(source))
    rows = _as_rows(columns["input_ids"])
    for row in rows:
        for value in row:
            if type(value) is not int or value.bit_length() > 63:
                raise InputError(f"{value!r:.40} is not an id. Give a row of whole numbers, or rows of them.")
    beside = {name: _as_rows(columns[name]) for name in _BESIDE_IDS if columns.get(name) is not None}
    labels = next((beside[name] for name in LABELS if name in beside), None)
    masks = {name: beside[name] for name in LOSS_MASKS if name in beside}
    if labels is None and not masks:
        return IdBatch(rows)
    labels = _labels_by_masks(rows, masks) if labels is None else labels
    return IdBatch(rows, True, labels, beside.get("attention_mask"), columns.get(_DECODER_IDS) is not None)


def _has_ids(value: Any) -> bool:
    return hasattr(value, "keys") and "input_ids" in value


def _plain(value: Any) -> Any:
    """Convert an array, a tensor or a tuple to a list, and a NumPy number to Python's."""
    value = value.to_pylist() if hasattr(value, "to_pylist") else value  # Arrow's.
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, tuple | range) else value


def _columns_of(source: Any) -> dict[str, Any]:
    """Return tokenized rows, from a list or an endless dataset, by column. Anything else is `input_ids`."""
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        return {"input_ids": source}
    items = source if isinstance(source, list) else list(islice(source, _MOST_ROWS + 1))
    if not items or not all(map(_has_ids, items)):
        return {"input_ids": source}
    if len(items) > _MOST_ROWS:
        raise InputError(
            f"There are over {_MOST_ROWS:,} rows. Decode a few, and check them all with dataset."
        )
    columns = {
        name: [row for item in items if item.get(name) is not None for row in _as_rows(_plain(item[name]))]
        for name in _COLUMNS
    }
    return {name: rows for name, rows in columns.items() if rows or name == "input_ids"}


def _as_rows(source: Any) -> list[list[Any]]:
    """Return a batch as lists; a single row or number becomes a batch of one."""
    items = list(map(_plain, source)) if isinstance(source, list) else [source]
    rows = items if items and all(isinstance(item, list) for item in items) else [items]
    return [list(map(_plain, row)) for row in rows]
