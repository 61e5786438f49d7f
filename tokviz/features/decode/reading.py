"""Ids as people paste them: bare numbers, lists, printed tensors and a tokenizer's whole output."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from tokviz.corpus.tokenized import LOSS_MASKS, labels_under
from tokviz.runtime.errors import InputError

# Of several named values, the first of these that is there holds the ids.
_ID_NAMES = ("input_ids", "ids", "token_ids", "tokens", "labels")
# Words that a printed array puts around its numbers.
_ABOUT_AN_ARRAY = {"dtype", "device", "shape", "size", "requires_grad", "grad_fn", "name", "length"}
_HOLDS_AN_ARRAY = {"numpy", "data"}
_PAIRS = ("spans", "offset_mapping")  # Two numbers for each token, which only look like rows.
_DEEPEST = 32
MOST_ROWS = 10_000
BESIDE_IDS = ("labels", "attention_mask", *LOSS_MASKS)

_ID = r"-?[0-9]{1,15}+(?:\.0*+)?+(?![\w.-])"
_STRING = r""" "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+' """
_NAME = r"[^\W\d][\w.]*+"
# Numbers that tell an array's size or place.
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
class PastedIds:
    rows: list[list[int]]
    balanced: bool = True  # When a bracket has no partner, some ids may not have been copied.
    # What stood beside `input_ids`, in the shape that it had.
    labels: list[Any] | None = None
    attention_mask: list[Any] | None = None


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
    row: int
    name: str | None  # Of the value being read,
    owner: str | None  # and of the array that it may only be about.
    empty: bool = True


def read_ids(pasted: str) -> PastedIds:
    """Only brackets make rows: a line end separates two ids, as a comma does."""
    if "[" not in pasted and _PANDAS_COLUMN.search(pasted):
        raise InputError("This is a pandas column, with its index among the ids. Print ids.tolist() instead.")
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
        if len(value.rows) > MOST_ROWS and inner.name not in _PAIRS:
            raise InputError(f"There are too many rows of ids. Paste at most {MOST_ROWS:,} at a time.")
        if len(brackets) > _DEEPEST:
            raise InputError(f"Brackets are nested over {_DEEPEST} deep. Paste a list of ids, or of rows.")
    chosen, balanced = _chosen(values), balanced and len(brackets) == 1
    beside = {
        name: value
        for name, value in values.items()
        if name in BESIDE_IDS and (value.rows or value.fault not in ("None", "null"))
    }
    if chosen is not values.get("input_ids") or beside.keys() <= {"attention_mask"}:
        return PastedIds(_rows_of(chosen), balanced)
    for name, value in {"input_ids": chosen, **beside}.items():
        if value.shortened:
            raise InputError(
                f"The batch is incomplete: {name} was printed with '...'. "
                "Print {name: value.tolist() for name, value in batch.items()} instead."
            )
    rows = _rows_of(chosen)
    if (labels := beside.get("labels")) is None:
        masks = {name: _rows_of(beside[name]) for name in LOSS_MASKS if name in beside}
        given: list[Any] = labels_by_masks(rows, masks)
    else:
        # A score or a class's name is no id, and all that matters of it is that it is not one.
        no_ids = labels.fault and _SCORE_OR_NAME.fullmatch(labels.fault)
        given = [labels.fault] * len(rows) if no_ids else _rows_of(labels)
    attention = beside.get("attention_mask", _Value())
    return PastedIds(rows, balanced, given, _rows_of(attention) if attention.rows else None)


def labels_by_masks(rows: list[list[int]], masks: dict[str, list[Any]]) -> list[list[int]]:
    """For a batch that has TRL's masks in place of labels."""
    for name, mask in masks.items():
        if len(mask) != len(rows):
            raise InputError(f"{name} and input_ids have different numbers of rows. Give the whole batch.")
        rows = [labels_under(name, *pair) for pair in zip(mask, rows, strict=True)]
    return rows


def _unquoted(pasted: str) -> str:
    """A spreadsheet's cell comes with quotes around the whole list."""
    found = re.fullmatch(r"""\s*+(["'])([^"']*+)\1\s*+""", pasted)
    return found[2] if found else pasted


def _chosen(values: dict[str | None, _Value]) -> _Value:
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


def _rows_of(value: _Value) -> list[list[int]]:
    if value.shortened:
        raise InputError(
            "The ids are incomplete: the printout was shortened with '...'. Print ids.tolist() instead."
        )
    if value.fault:
        raise InputError(
            f"{value.fault[:40]!r} is not an id. Give whole numbers, as in 40, 995 or tensor([[40, 995]])."
        )
    return list(value.rows.values())


_COLUMNS = ("input_ids", *BESIDE_IDS)


def given_ids(given: Any) -> PastedIds:
    if _has_ids(given):
        columns = {name: _plain(given[name]) for name in _COLUMNS if name in given}
    else:
        columns = _columns_of(_plain(given))
    rows = _as_rows(columns["input_ids"])
    for row in rows:
        for value in row:
            if type(value) is not int or value.bit_length() > 63:
                raise InputError(f"{value!r:.40} is not an id. Give a row of whole numbers, or rows of them.")
    beside = {name: _as_rows(columns[name]) for name in BESIDE_IDS if columns.get(name) is not None}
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
        name: [row for item in items if item.get(name) is not None for row in _as_rows(_plain(item[name]))]
        for name in _COLUMNS
    }
    return {name: rows for name, rows in columns.items() if rows or name == "input_ids"}


def _as_rows(given: Any) -> list[list[Any]]:
    items = list(map(_plain, given)) if isinstance(given, list) else [given]
    rows = items if items and all(isinstance(item, list) for item in items) else [items]
    return [list(map(_plain, row)) for row in rows]
