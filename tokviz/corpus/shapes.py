"""Tell from a row's columns what it holds: a text, a conversation, or a preference pair."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from tokviz.corpus.messages import (
    CHAT_COLUMNS,
    PREFERENCE,
    SIDES,
    Preference,
    chat_in,
    chat_or_same,
    holds_chat,
    is_message_list,
    is_reply,
    is_side,
    may_be_json,
    strings_in,
    untrained,
    with_prompt,
)
from tokviz.corpus.records import DataFile, Record
from tokviz.corpus.rows import COLUMNS_LISTED, Row, flattened, readable_rows
from tokviz.corpus.tables import UNNAMED, column_key
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import parse_json
from tokviz.runtime.wording import option

# A shape is spelled as --field takes it: one column, or the prompt's and the reply's.
_SHAPES = (
    "text",
    *CHAT_COLUMNS,
    "instruction+output",
    "instruction+response",
    "prompt+completion",
    "prompt+response",
)
_COLUMNS_OF = {shape: frozenset(shape.split("+")) for shape in _SHAPES}
_KNOWN = frozenset(SIDES).union(*_COLUMNS_OF.values())
_PROMPT = "prompt"
# Where a preference row has its prompt, the likeliest first.
_PROMPTS = (_PROMPT, *CHAT_COLUMNS, "instruction", "question", "query", "input")
_AFTER_INSTRUCTION = ("input", "context")
_SETTINGS = ("tools", "chat_template_kwargs", "documents", "continue_final_message")
API_SETTINGS = ("functions", "response_format")  # No template reads these.
# A line of a file for OpenAI's Batch API: where its messages are, and what is only its address.
_BATCH = "body.messages"
_BATCH_ENVELOPE = ("custom_id", "method", "url", "body.model")
_OPENAI_PREFERENCE = "input.messages+preferred_output+non_preferred_output"


def known_columns(field: str | None) -> frozenset[str]:
    """Return the keys of the columns that may be read: those that `field` names, or the usual ones."""
    if field is None:
        return _KNOWN
    names = [field, *field.split("+")]
    return frozenset(map(column_key, names + [name.partition(".")[0] for name in names])) - {""}


def column_names(rows: Sequence[Row]) -> list[str]:
    """Return the keys of the rows' columns, with the members of an object under dotted keys."""
    return list(dict.fromkeys(name for row in rows for name, _ in flattened(row) if name))


def has_known_shape(value: Any) -> bool:
    """Return whether a parsed row's own column names tell what it holds."""
    if isinstance(value, dict):
        return bool(_shapes_in(dict.fromkeys(map(column_key, value), "-")))
    return is_message_list(value)


def field_for(file: DataFile, first_records: Sequence[Record], field: str | None) -> str | None:
    """Return the field to read throughout a file, or None if each row's columns tell.

    Where that is unclear, it raises an InputError that lists the columns.
    """
    path = file.name
    if file.form == "lines":
        if field is not None and column_key(field) != "text":
            raise plain_text_error(file, field)
        return None
    rows = readable_rows(first_records, field)
    if not rows:  # All are broken, and will be reported as such.
        return field

    def listed() -> str:
        names = ", ".join(name[:40] for name in column_names(rows)[:COLUMNS_LISTED]) or "none"
        if file.header_line > 1:
            return f"{names} (line {file.header_line} was taken for the header)"
        return names

    if field is not None:
        if not any(_has(row, field) for row in rows):
            raise InputError(
                f"{path} has no column {field!r}. Its columns are: {listed()}. "
                f"Name one with {option('field')}."
            )
        return field
    if shapes := next(filter(None, map(_shapes_in, rows)), None):
        if len(shapes) == 1:
            return None
        raise InputError(
            f"{path} can be read in several ways. Its columns are: {listed()}. {_choose(shapes)}"
        )
    # A trainer applies no template to a prompt that is a string, so that is a text.
    if any(is_message_list(chat_or_same(row.get(_PROMPT))) for row in rows):
        return _PROMPT
    if any("custom_id" in row and is_message_list(dict(flattened(row)).get(_BATCH)) for row in rows):
        return _BATCH
    if any("preferred_output" in row and _has(dict(flattened(row)), _OPENAI_PREFERENCE) for row in rows):
        return _OPENAI_PREFERENCE
    # A list of another kind may be the real content, and the only string just its id.
    columns = dict.fromkeys(name for row in rows for name in row if name and not name.startswith(UNNAMED))
    text_columns = [name for name in columns if any(_may_hold_words(row.get(name)) for row in rows)]
    if len(text_columns) == 1 and any(_is_readable(row.get(text_columns[0])) for row in rows):
        return text_columns[0]
    raise InputError(
        f"It is unclear which column of {path} to read. Its columns are: {listed()}. "
        f"Name one with {option('field')}, or a prompt's and a reply's, "
        f"as in {option('field', 'question+answer')}."
    )


def plain_text_error(file: DataFile, field: str) -> InputError:
    return InputError(
        f"{file.name} is plain text, so it has no column {field!r}. Name no field to read its lines, "
        "or end its name in .csv, .tsv or .json if it is such a file."
    )


def content_of(row: Row, field: str | None) -> tuple[str, str | dict[str, Any] | Preference]:
    """Return a row's shape, and its text, its conversation or its preference pair."""
    shape = _shape_of(row) if field is None else column_key(field)
    # Most rows have plain text in one column.
    if shape not in CHAT_COLUMNS and "." not in shape:
        text = row.get(shape)
        if isinstance(text, str) and (shape == "text" or not may_be_json(text)):
            return shape, text
    if not _has(row, shape):
        raise InputError(f"The row has nothing in {shape!r}. Fill it in, or remove the row.")
    context = _context_of(row, shape)
    if "+" in shape and (names := _preference_columns(row, shape)):
        return shape, _preference(row, names, context)
    if shape in row:  # One column: a text, messages, or an object that holds messages.
        value = chat_in(row[shape], shape)
        if holds_chat(value):
            context = context | value
            value = next(value[name] for name in CHAT_COLUMNS if is_message_list(value.get(name)))
        is_list_of_objects = isinstance(value, list) and value and isinstance(value[0], dict)
        if shape.rpartition(".")[2] not in CHAT_COLUMNS and not is_list_of_objects:
            return shape, _text(row, shape)
        messages = parse_json(value, f'"{shape}"') if isinstance(value, str) else value
    else:  # Two columns: a prompt and its reply.
        prompt, reply = map(column_key, shape.split("+"))
        messages = _prompt(row, prompt, reply) + _turns(row, reply, "assistant")
    is_prompt_only = shape.rpartition(".")[2] == _PROMPT or _is_batch(row, shape)
    if is_prompt_only and is_message_list(messages) and not is_reply(messages[-1]):
        return shape, _conversation(untrained(messages), context) | {"add_generation_prompt": True}
    return shape, _conversation(messages, context)


def columns_of(row: Row, shape: str, content: str | dict[str, Any] | Preference) -> list[str]:
    """Return the columns from which `content_of` took this content."""
    if isinstance(content, str):
        return [shape]
    own = [shape] if shape in row else list(map(column_key, shape.split("+")))
    if isinstance(content, Preference):
        own, content = _preference_columns(row, shape), content.chosen
        if isinstance(content, str):
            return own
        if len(own) > len(SIDES) and not _is_within(row[own[0]], content["messages"]):
            own = own[1:]
    is_alpaca = own[0] == "instruction" and len(own) > 1 and isinstance(row["instruction"], str)
    prefix, opening = _prefix(shape), content["messages"][0].get("content")
    # A conversation's own system message wins over the column.
    others = ["system"] if _context_of(row, shape).get("system") == opening else []
    others += [*_AFTER_INSTRUCTION, "history", *_SETTINGS] if is_alpaca else _SETTINGS
    names = [prefix + name if prefix + name in row else name for name in (*others, *API_SETTINGS)]
    if _is_batch(row, shape):
        names += _BATCH_ENVELOPE
    return own + [name for name in names if row.get(name)]


def is_completion(shape: str, row: Row) -> bool:
    """Return whether a base model, with no template, can be trained on the row as it stands."""
    if names := _preference_columns(row, shape):
        return names[0] != "instruction" and all(isinstance(row[name], str) for name in names)
    return "+" in shape and not shape.startswith("instruction+")


def _conversation(messages: Any, context: Row) -> dict[str, Any]:
    """Return the messages with the system message and template settings that `context` holds."""
    system = context.get("system")
    if system and isinstance(system, str) and is_message_list(messages) and not _is_system(messages[0]):
        messages = [{"role": "system", "content": system}, *messages]
    return {"messages": messages} | _settings(context)


def _prompt(row: Row, name: str, reply: str = "") -> list[Any]:
    """Return a prompt column as messages. Alpaca's instruction gains its input and its history."""
    messages = _turns(row, name, "user")
    if name == "instruction" and isinstance(row[name], str):
        extras = [_text(row, each) for each in _AFTER_INSTRUCTION if each in row and each != reply]
        messages[0]["content"] = "\n\n".join([row[name], *filter(None, extras)])
        return _history(row) + messages
    return messages


def _is_batch(row: Row, shape: str) -> bool:
    """Return whether the row is a request for OpenAI's Batch API."""
    return shape in (_BATCH, "body") and "custom_id" in row


def _preference_columns(row: Row, shape: str) -> list[str]:
    """Return a preference row's prompt column, if any, then its two sides'. Else an empty list."""
    if shape == PREFERENCE and shape not in row:
        # ShareGPT's history says more than a `prompt` that has only its last words.
        prompts = sorted(
            (name for name in _PROMPTS if row.get(name)), key=lambda name: not _ends_in_prompt(row[name])
        )
        return [*prompts[:1], *SIDES]
    return list(map(column_key, shape.split("+"))) if shape.count("+") == 2 and shape not in row else []


def _ends_in_prompt(value: Any) -> bool:
    return is_message_list(value) and not is_reply(value[-1])


def _preference(row: Row, names: list[str], context: Row) -> Preference:
    *prompts, chosen, rejected = names
    if not prompts and all(isinstance(chat_in(row[name], name), str) for name in names):
        return Preference(row[chosen], row[rejected])
    prompt = _prompt(row, prompts[0]) if prompts else []
    sides = [
        [row[name]] if is_message_list([row[name]]) else _turns(row, name, "assistant")
        for name in (chosen, rejected)
    ]
    if prompt and prompts[0] in CHAT_COLUMNS and is_reply(prompt[-1]):  # It is the chosen conversation.
        prompt = prompt[:-1]
    return Preference(*(_conversation(messages, context) for messages in with_prompt(prompt, sides)))


def _is_within(prompt: Any, messages: list[Any]) -> bool:
    """Return whether the conversation holds the prompt's words, which a side that is whole may not."""
    words = "".join(strings_in(messages))
    return all(each in words for each in strings_in(chat_in(prompt, _PROMPT)))


def _prefix(shape: str) -> str:
    """Return the start of a dotted shape: `body.` of `body.messages`."""
    first = shape.partition("+")[0]
    return first[: first.rfind(".") + 1]


def _context_of(row: Row, shape: str) -> Row:
    """Return the columns beside a shape's: for `body.messages`, the members of `body` over the row's."""
    if "." not in shape:
        return row
    prefix = _prefix(shape)
    return row | {name.removeprefix(prefix): each for name, each in row.items() if name.startswith(prefix)}


def _settings(row: Row) -> dict[str, Any]:
    """Return a row's template settings. A table's "true" and "false" become booleans."""
    settings = {name: row[name] for name in _SETTINGS + API_SETTINGS if row.get(name) not in (None, "")}
    flag = settings.get("continue_final_message")
    if isinstance(flag, str) and flag.strip().lower() in ("true", "false"):
        settings["continue_final_message"] = flag.strip().lower() == "true"
    return settings


def _shapes_in(row: Row) -> list[str]:
    """Return every shape that the row's columns fit."""
    shapes = _shapes_with(_KNOWN.intersection(row))
    if "rejected" in row and all(shape in CHAT_COLUMNS for shape in shapes):
        sides = [row.get(name) for name in SIDES]
        if all(map(is_side, sides)) and any(sides):
            return [PREFERENCE]
    return shapes


@cache
def _shapes_with(known: frozenset[str]) -> list[str]:
    return [shape for shape, columns in _COLUMNS_OF.items() if columns <= known]


def _shape_of(row: Row) -> str:
    shapes = _shapes_in(row)
    if len(shapes) == 1:
        return shapes[0]
    if shapes:
        raise InputError(f"The row can be read in several ways. {_choose(shapes)}")
    if lacking := [name for name in SIDES if name not in row and not row.keys().isdisjoint(SIDES)]:
        raise InputError(f"The row has nothing in {lacking[0]!r}. Fill it in, or remove the row.")
    raise InputError("The row has no text, messages, or prompt with a reply. Fill it in, or remove the row.")


def _choose(shapes: list[str]) -> str:
    return f"Choose with {' or '.join(option('field', shape) for shape in shapes)}."


def _has(row: Row, field: str) -> bool:
    names = field.split("+")
    return column_key(field) in row or (
        len(names) in (2, 3) and all(column_key(name) in row for name in names)
    )


def _may_hold_words(value: Any) -> bool:
    if isinstance(value, list) and value:
        return isinstance(value[0], str | list | dict)
    if isinstance(value, dict):  # Such as a request's body. Other objects are a row's metadata.
        return has_known_shape(value) or any(is_message_list(each) for _, each in flattened(value))
    return isinstance(value, str)


def _is_readable(value: Any) -> bool:
    value = chat_or_same(value)
    return isinstance(value, str) or is_message_list(value) or holds_chat(value)


def _is_system(message: dict[str, Any]) -> bool:
    return "system" in (message.get("role"), message.get("from"))


def _text(row: Row, name: str) -> str:
    if isinstance(row[name], dict) and (inside := column_names([{name: row[name]}])) != [name] and inside:
        raise InputError(f"{name!r} is an object. Name a part of it, as in {option('field', inside[0])}.")
    if not isinstance(row[name], str):
        raise InputError(
            f"{name!r} is not a string. Put it in quotes, or name another column with {option('field')}."
        )
    return row[name]


def _history(row: Row) -> list[Any]:
    """Return Alpaca's `history`, which is pairs of a prompt and a reply, as messages."""
    pairs = row.get("history") or []
    pairs = parse_json(pairs, '"history"') if isinstance(pairs, str) else pairs
    if not isinstance(pairs, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise InputError("""'history' is not a list of pairs. Write it as [["prompt", "reply"]].""")
    return [
        {"role": role, "content": content}
        for pair in pairs
        for role, content in zip(("user", "assistant"), pair, strict=True)
    ]


def _turns(row: Row, name: str, role: str) -> list[Any]:
    """Return a column as messages. A string becomes one message with this role."""
    value = chat_in(row[name], name)
    return list(value) if is_message_list(value) else [{"role": role, "content": _text(row, name)}]
