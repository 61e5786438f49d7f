"""Parse a record into a row of named columns, and find the columns that a reading leaves out."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import meteorjson

from tokviz.corpus.messages import chat_or_same, is_message_list, may_be_json, parsed_or_same, strings_in
from tokviz.corpus.records import Broken, Record
from tokviz.corpus.tables import column_key
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import parse_json

_DEEPEST_LISTED = 4
_READ_ALIKE = frozenset({str, int, bool, type(None)})

Row = dict[str, Any]

COLUMNS_LISTED = 30
_NO_NUMBER = re.compile(r"[^\d\s.,+-]")


def row_of(record: Record, field: str | None = None) -> Row:
    """Return a record's columns that are not null, by `column_key`, with any that a dotted `field` names.

    Of two that differ only in case, as `Text` and `text`, the one spelled as in `field` wins.
    """
    value = parse_line(record.value) if isinstance(record.value, str) else record.value
    if isinstance(value, dict):
        return _row(value, field)
    if isinstance(value, Broken):
        raise InputError(value.reason)
    if is_message_list(value):
        return {"messages": value}
    if isinstance(value, str):
        return {"text": value}
    raise InputError('The row is not an object. Write it as {"text": "..."} or {"messages": [...]}.')


def readable_rows(records: Sequence[Record], field: str | None = None) -> list[Row]:
    """Return the rows of those records that are not broken."""
    rows = []
    for record in records:
        with suppress(InputError):
            rows.append(row_of(record, field))
    return rows


def flattened(row: Row, prefix: str = "", depth: int = _DEEPEST_LISTED) -> Iterator[tuple[str, Any]]:
    """Yield each column's key and value, with the members of an object under dotted keys."""
    for name, value in row.items():
        key, value = prefix + column_key(name), chat_or_same(value)
        if isinstance(value, dict) and value and depth:
            yield from flattened(value, f"{key}.", depth - 1)
        elif value is not None:
            yield key, value


def unread_in(row: Mapping[str, Any], read: Collection[str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the key and value of each filled column, or member of an object, that is not in `read`."""
    for name, value in row.items():
        key = prefix + column_key(name)
        if key in read or value in (None, "", [], {}):
            continue
        if not any(column.startswith(f"{key}.") for column in read):
            yield key, value
        elif isinstance(value, dict):
            yield from unread_in(value, read, f"{key}.")


def holds_text(value: Any) -> bool:
    """Return whether a value holds a string that is more than a number."""
    return any(map(_NO_NUMBER.search, strings_in(value)))


def listed(columns: Collection[str]) -> str:
    """Return the first few column names, joined for a message."""
    names = [name[:40] for name in columns]
    return ", ".join(names[:COLUMNS_LISTED]) + (" and more" if len(names) > COLUMNS_LISTED else "")


def parse_line(line: str) -> Any:
    """Parse a line as `json` would. meteorjson is three times as fast, but refuses more, such as NaN."""
    try:
        if _is_read_alike(value := meteorjson.loads(line)):
            return value
    except (ValueError, RecursionError):
        pass
    return parse_json(line.strip(), "The row")


def _is_read_alike(value: Any) -> bool:
    """Return False if the value holds a whole float, which meteorjson also makes of a huge integer."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    if _READ_ALIKE.issuperset(map(type, items)):
        return True
    for each in items:
        if type(each) is float:
            if each.is_integer():
                return False
        elif type(each) not in _READ_ALIKE and not _is_read_alike(each):
            return False
    return True


def _row(value: dict[str, Any], field: str | None) -> Row:
    row = {column_key(name): each for name, each in value.items() if each is not None}
    if field is not None and (len(row) < len(value) or "." in field):
        for name in (field, *field.split("+")):
            if value.get(name) is not None:
                row[column_key(name)] = value[name]
            elif "." in name and column_key(name) not in row:
                row |= _dotted_columns(value, name)
    return row


def _dotted_columns(value: Any, name: str) -> Row:
    """Return, for the name `body.messages`, every member of `body` as a column: `body.tools` too."""
    *steps, last = name.split(".")
    for step in steps:
        value = _member(_members(value), step)
    members, prefix = _members(value), ".".join(steps)
    members = members | {last: _member(members, last)}
    return {column_key(f"{prefix}.{key}"): each for key, each in members.items() if each is not None}


def _member(members: dict[str, Any], name: str) -> Any:
    if name in members:
        return members[name]
    return next((each for key, each in members.items() if column_key(key) == column_key(name)), None)


def _members(value: Any) -> dict[str, Any]:
    """Return the members of an object or a list by name or index, parsing JSON text first."""
    if isinstance(value, str) and may_be_json(value):
        value = parsed_or_same(value)
    if isinstance(value, list):
        return {str(index): each for index, each in enumerate(value)}
    return value if isinstance(value, dict) else {}
