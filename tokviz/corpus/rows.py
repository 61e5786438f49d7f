"""Parse a record into a row of named columns, and find the columns that a reading leaves out."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from tokviz.corpus.messages import chat_or_same, is_message_list, may_be_json, parsed_or_same, strings_in
from tokviz.corpus.records import UNDECODED, Broken, Record
from tokviz.corpus.tables import column_key
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import encoding_remedy, parse_json

_DEEPEST_LISTED = 4

Row = dict[str, Any]

COLUMNS_LISTED = 30
_NO_NUMBER = re.compile(r"[^\d\s.,+-]")


def parsed(record: Record) -> Row:
    """Return a record's columns as the file spells them, or raise why it is broken."""
    value, written = record.value, record.written
    if not written.isascii() and not is_text(written) and UNDECODED.search(written):
        raise InputError(f"The row has bytes that are not text. {encoding_remedy()}")
    if isinstance(value, str):
        value = parse_json(value.strip(), "The row")
    if isinstance(value, dict):
        return value
    if isinstance(value, Broken):
        raise InputError(value.reason)
    if is_message_list(value):
        return {"messages": value}
    if isinstance(value, str):
        return {"text": value}
    raise InputError('The row is not an object. Write it as {"text": "..."} or {"messages": [...]}.')


def is_text(text: str) -> bool:
    """Return False if the text has a lone surrogate. Encoding it is far quicker than a search."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def shared_keys(rows: Iterable[Row]) -> frozenset[str]:
    """Return the keys that two columns of one row share. Such columns are told apart by their spellings.

    >>> shared_keys([{"ID": 1, "Text": "a", "text": "b"}, {"id": 2}])
    frozenset({'text'})
    """
    return frozenset(key for row in rows for key, count in Counter(map(column_key, row)).items() if count > 1)


@lru_cache(maxsize=64)
def _keys(names: tuple[str, ...], shared: frozenset[str]) -> tuple[str, ...]:
    keys = tuple(name if column_key(name) in shared else column_key(name) for name in names)
    if twice := [key for key, count in Counter(keys).items() if count > 1]:
        raise InputError(f"The row spells the column {twice[0]!r} in two ways. Remove or rename one.")
    return keys


def keyed(columns: Row, shared: frozenset[str], field: str) -> Row:
    """Return the columns that are not null, under their keys, with any that a dotted `field` names."""
    names = tuple(columns)
    if (keys := _keys(names, shared)) != names:
        columns = dict(zip(keys, columns.values(), strict=True))
    row = {name: each for name, each in columns.items() if each is not None}
    if "." in field:
        for name in field.split("+"):
            if "." in name and column_key(name) not in row:
                row |= _dotted_columns(columns, name)
    return row


def flattened(row: Row, prefix: str = "", depth: int = _DEEPEST_LISTED) -> Iterator[tuple[str, Any]]:
    """Yield each column's key and value, with the members of an object under dotted keys."""
    for name, value in row.items():
        key, value = prefix + column_key(name) if prefix else name, chat_or_same(value)
        if isinstance(value, dict) and value and depth:
            yield from flattened(value, f"{key}.", depth - 1)
        elif value is not None:
            yield key, value


def unread_in(row: Mapping[str, Any], read: Collection[str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the key and value of each filled column, or member of an object, that is not in `read`."""
    for name, value in row.items():
        key = prefix + column_key(name) if prefix else name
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


def _dotted_columns(value: Any, name: str) -> Row:
    """Return, for the name `body.messages`, every member of `body` as a column: `body.tools` too."""
    *steps, last = name.split(".")
    for step in steps:
        value = _member(_members(value), step)
    members, prefix = _members(value), ".".join(steps)
    columns = {column_key(f"{prefix}.{key}"): each for key, each in members.items()}
    columns[column_key(name)] = _member(members, last)
    return {key: each for key, each in columns.items() if each is not None}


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
