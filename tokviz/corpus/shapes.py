"""Decide from a file's first rows what all its rows hold: texts, conversations, preference pairs or ids."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from tokviz.corpus.formats import Unclear
from tokviz.corpus.llama_factory import V1_SIDES, is_sharegpt, is_v1
from tokviz.corpus.messages import (
    CHAT_COLUMNS,
    PREFERENCE,
    SIDES,
    chat_in,
    chat_or_same,
    holds_chat,
    is_message_list,
    is_reply,
    is_side,
)
from tokviz.corpus.records import Record
from tokviz.corpus.requests import is_responses_body
from tokviz.corpus.rows import Row, flattened, holds_text, keyed, listed, parsed, shared_keys
from tokviz.corpus.tables import UNNAMED, column_key
from tokviz.corpus.tokenized import IDS, LABELS, LOSS_MASKS, prepared_sides
from tokviz.runtime.errors import InputError
from tokviz.runtime.wording import option

Kind = Literal[
    "text",
    "messages",  # A conversation, OpenAI's or ShareGPT's.
    "prompt",  # Messages that a reply is to follow.
    "request",  # The same, in a file for a Batch API, or as the Responses API takes it.
    "completion",  # A prompt and its reply.
    "alpaca",  # An instruction, with any input and history, and its reply.
    "preference",  # A prompt, if the file has one, then the chosen and the rejected side.
    "tokenized",
]

# As --field spells them: one column, or the prompt's and the reply's.
_USUAL_FIELDS = (
    *("text", *CHAT_COLUMNS),
    *("instruction+output", "instruction+response", "prompt+completion", "prompt+response"),
    "+".join(V1_SIDES),
)
_KNOWN = frozenset([IDS, *SIDES, *"+".join(_USUAL_FIELDS).split("+")])
# Where a preference row has its prompt, the likeliest first.
_PROMPTS = ("prompt", *CHAT_COLUMNS, "instruction", "question", "query", "input")
_REQUESTS = ("body.messages", "params.messages")  # In a line for OpenAI's Batch API, and for Anthropic's.
_METADATA = ("meta", "metadata")
TRL, LLAMA_FACTORY = "TRL", "LLaMA-Factory"
_OPENAI_PREFERENCE = "input.messages+preferred_output+non_preferred_output"


@dataclass(frozen=True)
class Shape:
    """What every row of a file holds, and in which columns. A row that does not fit it is a bad row."""

    kind: Kind
    field: str  # As --field would name it.
    columns: tuple[str, ...]  # The keys that every row must fill, in the order in which they are read.
    # Those that hold messages, perhaps as JSON text. The others hold strings.
    message_columns: frozenset[str]
    shared: frozenset[str]  # As `shared_keys` gives them.
    trainer: str = ""  # The one that defines such rows, if any does.

    @property
    def name(self) -> str:
        """What a report calls it."""
        return column_key(self.field)

    def row_of(self, record: Record) -> Row:
        """Return a record's filled columns by their keys, or raise if it lacks one of the shape's."""
        row = keyed(parsed(record), self.shared, self.field)
        for name in self.columns:
            if name not in row:
                raise InputError(
                    f"The row has nothing in {name!r}, and the file is read as {self.name}. "
                    "Fill it in, or remove the row."
                )
        return row


TEXT = Shape("text", "text", ("text",), frozenset(), frozenset())


def known_columns(field: str | None) -> frozenset[str]:
    """Return the keys of the columns that may be read: those that `field` names, or the usual ones."""
    if field is None:
        return _KNOWN
    names = [field, *field.split("+")]
    return frozenset(map(column_key, names + [name.partition(".")[0] for name in names])) - {""}


def column_names(rows: Sequence[Row]) -> list[str]:
    """Return the rows' columns as they are spelled, with the members of an object under dotted keys."""
    return list(dict.fromkeys(name for row in rows for name, _ in flattened(row) if name))


def shape_of(first_rows: Sequence[Row], field: str | None, name: str, takes_ids: bool = False) -> Shape:
    """Return the shape of the file `name`, by `field` or else by its columns. Raise if it is unclear."""
    shared = shared_keys(first_rows)
    rows = [keyed(row, shared, "") for row in first_rows]
    wants_ids = field is None or field.lower() in (IDS, f"{IDS}+labels")
    if takes_ids and wants_ids and (with_ids := [row for row in rows if IDS in row]):
        has_labels = any(row.get(each, "") != "" for row in with_ids for each in (*LABELS, *LOSS_MASKS))
        return Shape("tokenized", f"{IDS}+labels" if has_labels else IDS, (IDS,), frozenset(), shared)
    sides = next(filter(None, map(prepared_sides, rows)), ()) if takes_ids else ()
    if sides and field in (None, "+".join(sides)):
        return Shape("tokenized", "+".join(sides), sides, frozenset(), shared)

    chosen = field or _field_by_columns(rows, name, _columns_are(first_rows))
    expanded = [keyed(row, shared, chosen) for row in first_rows]
    columns = _columns_named(chosen, expanded)
    if not columns:
        raise InputError(
            f"{name} has no column {chosen!r}. {_columns_are(first_rows)} Name one with {option('field')}."
        )
    is_preference = len(columns) == 3 or columns in (SIDES, V1_SIDES)
    if columns == SIDES:
        columns = (*_prompt_column(rows), *SIDES)
    with_messages = {each for each in columns if each != "text" and _holds_messages(each, expanded)}
    if field is None:
        with_messages.update(set(columns).intersection(CHAT_COLUMNS))
    kind: Kind = "preference" if is_preference else _kind(columns, bool(with_messages), rows)
    if kind == "alpaca" and columns[0] not in with_messages:  # Its reply may be JSON, and is still a string.
        with_messages = {
            each for each in with_messages if not any(isinstance(row.get(each), str) for row in rows)
        }
    trainer = _trainer(kind, columns, with_messages, expanded)
    return Shape(kind, chosen, columns, frozenset(with_messages), shared, trainer)


def _trainer(kind: Kind, columns: tuple[str, ...], with_messages: set[str], rows: Sequence[Row]) -> str:
    """Return the name of the trainer that defines a shape, or "" if the columns are the user's own."""
    cells = [chat_or_same(row.get(name)) for row in rows[:10] for name in with_messages]
    chats = [each for each in cells if is_message_list(each)]
    if columns[0] == "instruction" or any(is_sharegpt(each[0]) or is_v1(each) for each in chats):
        return LLAMA_FACTORY
    are_requests = all("model" in row for row in rows) and all(map(_ends_in_prompt, chats))
    if chats and (are_requests or any(row.get("system") for row in rows)):  # TRL reads neither column.
        return ""
    is_trls = columns in (("prompt", "completion"), ("prompt", *SIDES), SIDES)
    return TRL if is_trls or kind == "messages" else ""


def _responses_field(row: Row) -> str:
    """Return the field of a request to the Responses API, bare or in a Batch line, or else ""."""
    if "custom_id" in row and isinstance(row.get("body"), dict):
        is_for_responses = str(row.get("url", "/responses")).endswith("/responses")  # Not for embeddings.
        return "body.input" if is_for_responses and is_responses_body(row["body"]) else ""
    return "input" if is_responses_body(row) else ""


def _kind(columns: tuple[str, ...], has_messages: bool, rows: Sequence[Row]) -> Kind:
    """Return the kind of a shape of one or two columns."""
    first = columns[0]
    if len(columns) == 2:
        return "alpaca" if first == "instruction" else "completion"
    if any(_responses_field(row) == first for row in rows):
        return "request"
    if not has_messages:  # A trainer applies no template to a prompt that is a string, so that is a text too.
        return "text"
    if first in (*_REQUESTS, "body") and any("custom_id" in row for row in rows):
        return "request"
    return "prompt" if first.rpartition(".")[2] == "prompt" else "messages"


def _columns_named(field: str, rows: Sequence[Row]) -> tuple[str, ...]:
    """Return the keys of the one, two or three columns that `field` names, or none if one is not there."""
    present = {name for row in rows for name in row}
    for names in ([field], field.split("+")):
        keys = tuple(name if name in present else column_key(name) for name in names)
        if len(keys) <= 3 and present.issuperset(keys):
            return keys
    return ()


def _field_by_columns(rows: Sequence[Row], name: str, columns_are: str) -> str:
    """Return the field that most rows fit by their columns' names, or else the only column with text."""
    if responses := _responses_field(rows[0]):
        return responses
    if votes := Counter(filter(None, map(_usual_fields_of, rows))):
        fields = votes.most_common(1)[0][0]
        if len(fields) > 1:
            choices = " or ".join(option("field", each) for each in fields)
            raise Unclear(f"{name} can be read in several ways. {columns_are} Choose with {choices}.")
        return fields[0]
    if _holds_messages("prompt", rows):
        return "prompt"
    flat = [dict(flattened(row)) for row in rows]
    for request in _REQUESTS:
        if any("custom_id" in row and is_message_list(row.get(request)) for row in flat):
            return request
    if _columns_named(_OPENAI_PREFERENCE, flat):
        return _OPENAI_PREFERENCE
    # A list or an object may be the real content, and the only string just its id.
    columns = dict.fromkeys(each for row in rows for each in row if each and not each.startswith(UNNAMED))
    with_words = [
        each
        for each in columns
        if each not in _METADATA and any(_may_hold_words(row.get(each)) for row in rows)
    ]
    if len(with_words) == 1 and any(_is_readable(row.get(with_words[0])) for row in rows):
        return with_words[0]
    raise Unclear(
        f"It is unclear which column of {name} to read. {columns_are} "
        f"Name one with {option('field')}, or a prompt's and a reply's, "
        f"as in {option('field', 'question+answer')}."
    )


def _usual_fields_of(row: Row) -> tuple[str, ...]:
    """Return every usual field that the row's columns fit."""
    fields = tuple(each for each in _USUAL_FIELDS if row.keys() >= set(each.split("+")))
    sides = [row.get(name) for name in SIDES]
    if all(map(is_side, sides)) and any(sides) and all(each in CHAT_COLUMNS for each in fields):
        return (PREFERENCE,)
    return fields


def _columns_are(rows: Sequence[Row]) -> str:
    return f"Its columns are: {listed(column_names(rows)) or 'none'}."


def _prompt_column(rows: Sequence[Row]) -> list[str]:
    """Return the column in which preference rows have their prompt, or none."""
    filled = [name for name in _PROMPTS if any(row.get(name) for row in rows)]
    # ShareGPT's history says more than a `prompt` that has only its last words.
    histories = [name for name in filled if any(_ends_in_prompt(chat_or_same(row.get(name))) for row in rows)]
    return (histories or filled)[:1]


def _ends_in_prompt(value: Any) -> bool:
    return is_message_list(value) and not is_reply(value[-1])


def _holds_messages(name: str, rows: Sequence[Row]) -> bool:
    """Return whether most of a column's filled cells are messages, sound or broken."""
    cells = [row[name] for row in rows if row.get(name)]
    return 2 * sum(map(_is_messages, cells)) > len(cells)


def _is_messages(cell: Any) -> bool:
    try:
        value = chat_in(cell, "")
    except InputError:
        return True
    is_list_of_objects = isinstance(value, list) and isinstance(value[0], dict)
    return is_list_of_objects or holds_chat(value) or is_message_list([value])


def _may_hold_words(value: Any) -> bool:
    if isinstance(value, list) and value:
        return isinstance(value[0], str | list | dict)
    return holds_text(value) if isinstance(value, dict) else isinstance(value, str)


def _is_readable(value: Any) -> bool:
    return isinstance(value, str) or (bool(value) and _is_messages(value))
