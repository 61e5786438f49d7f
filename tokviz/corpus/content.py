"""Read what a row holds, by its file's shape: a text, a conversation, or a preference pair."""

from contextlib import suppress
from typing import Any

from tokviz.corpus.formats import Unclear
from tokviz.corpus.llama_factory import from_v1, is_sharegpt, is_v1, wrapped_tools
from tokviz.corpus.messages import (
    API_SETTINGS,
    CHAT_COLUMNS,
    SETTINGS,
    SIDES,
    Preference,
    chat_in,
    chat_or_same,
    holds_chat,
    is_message_list,
    is_reply,
    strings_in,
    untrained,
    with_prompt,
)
from tokviz.corpus.records import Record
from tokviz.corpus.requests import REQUEST_KEYS, from_chat_body, from_responses, is_responses_body
from tokviz.corpus.rows import Row, keyed, shared_keys
from tokviz.corpus.shapes import TRL, Shape, column_names, shape_of
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import parse_json
from tokviz.runtime.wording import option

Content = str | dict[str, Any] | Preference

AFTER_INSTRUCTION = ("input", "context")
_SWITCHES = ("continue_final_message", "add_generation_prompt", "enable_thinking", "sanitize_control_tokens")
_MEDIA = ("images", "image", "videos", "audios")  # As TRL and LLaMA-Factory name these columns.
# These are only a request's address.
_REQUEST_ENVELOPE = ("custom_id", "method", "url", "body.model", "params.model")


def content_of(row: Row, shape: Shape) -> Content:
    """Return the text, the conversation or the preference pair of a row that `shape.row_of` gave."""
    first = shape.columns[0]
    if shape.kind == "text":
        return _text(row, first)
    context = _context_of(row, first)
    if shape.kind == "preference":
        return _preference(row, shape, context)
    if shape.kind in ("completion", "alpaca"):
        prompt = _prompt(row, shape)
        turns = _turns(row, shape, shape.columns[1], "assistant")
        # The replies in Alpaca's history are trained.
        return _completed(prompt if shape.kind == "alpaca" else untrained(prompt), turns, context, shape)
    if shape.kind == "request" and first.rpartition(".")[2] == "input":
        if not is_responses_body(context):
            raise InputError("The row is no request to the Responses API, as the first is. Give it a model.")
        context = from_responses(context)
        return _conversation(context["messages"], context, may_be_prompt=True)
    return _chat(row[first], first, context, may_be_prompt=shape.kind != "messages")


def conversation_in(columns: Row) -> dict[str, Any]:
    """Return the conversation of a lone object, read as a file's row is. Its messages win over all else."""
    row = keyed(columns, shared_keys([columns]), "")
    name = next((name for name in CHAT_COLUMNS if name in row), None)
    if name and not is_responses_body(row):
        return _chat(row[name], name, row, may_be_prompt=False)
    with suppress(Unclear):
        shape = shape_of([columns], None, "The conversation")
        if shape.kind not in ("text", "preference") and (shape.message_columns or shape.kind != "completion"):
            content = content_of(shape.row_of(Record(1, columns, 0)), shape)
            assert isinstance(content, dict)
            return content
    return {}


def _chat(cell: Any, name: str, context: Row, may_be_prompt: bool) -> dict[str, Any]:
    """Return the conversation of one column, which holds messages or an object with them."""
    messages = chat_in(cell, name)
    if holds_chat(messages):  # An object, such as a request's body.
        context = context | messages
        messages = next(messages[name] for name in CHAT_COLUMNS if is_message_list(messages.get(name)))
    if isinstance(messages, str):
        messages = parse_json(messages, f'"{name}"')
    # No API takes ShareGPT's form. There, `model` says which one wrote the replies.
    is_request = isinstance(context.get("model"), str) and is_message_list(messages)
    return _conversation(messages, context, may_be_prompt or (is_request and not is_sharegpt(messages[0])))


def _completed(prompt: list[Any], completion: list[Any], context: Row, shape: Shape) -> dict[str, Any]:
    """Return the conversation of a prompt and what follows it. TRL trains all of that, not only replies."""
    conversation = _conversation(prompt + completion, context)
    if shape.trainer == TRL and shape.message_columns:
        conversation["completion_messages"] = len(completion)
    return conversation


def columns_of(row: Row, shape: Shape, content: Content) -> list[str]:
    """Return the columns from which `content_of` took this content."""
    own = list(shape.columns)
    if isinstance(content, Preference):
        content = content.chosen
        if len(own) > len(SIDES) and not _is_within(row[own[0]], content["messages"]):
            own = own[1:]
    if isinstance(content, str):
        return own
    prefix, opening = _prefix(shape.columns[0]), content["messages"][0].get("content")
    # A conversation's own system message wins over the column.
    system = _context_of(row, shape.columns[0]).get("system")
    others = ["system"] if system == opening or isinstance(system, list) else []
    others += [*_SWITCHES, *_MEDIA, *(REQUEST_KEYS if "model" in content else ["think"])]
    others += [*AFTER_INSTRUCTION, "history"] if _has_instruction(shape) else []
    names = [prefix + name if prefix + name in row else name for name in (*others, *SETTINGS, *API_SETTINGS)]
    if shape.kind == "request":
        names += _REQUEST_ENVELOPE
    return own + [name for name in names if row.get(name)]


def _has_instruction(shape: Shape) -> bool:
    """Return whether its prompt is Alpaca's instruction."""
    return shape.columns[0] == "instruction" and "instruction" not in shape.message_columns


def _conversation(messages: Any, context: Row, may_be_prompt: bool = False) -> dict[str, Any]:
    """Return the messages in the form that templates take, with the settings that `context` holds.

    Where they `may_be_prompt` and end in no reply, they are one.
    """
    if not isinstance(messages, list) or not messages or not all(isinstance(each, dict) for each in messages):
        return {"messages": messages}  # Whoever reads them says what is wrong.
    if has_parts := is_v1(messages):
        messages = [from_v1(message, number) for number, message in enumerate(messages, 1)]
    context = from_chat_body(context | {"messages": messages})
    messages, system = context["messages"], context.get("system")
    conversation = {
        name: context[name]
        for name in SETTINGS + _SWITCHES + API_SETTINGS
        if context.get(name) not in (None, "")
    }
    if "tools" in conversation and (has_parts or is_sharegpt(messages[0])):
        conversation["tools"] = wrapped_tools(conversation["tools"])
    if conversation.get("tools") in ([], "[]"):  # TRL and the servers take that for no tools.
        del conversation["tools"]
    for name in _SWITCHES:
        if isinstance(flag := conversation.get(name), str) and flag.strip().lower() in ("true", "false"):
            conversation[name] = flag.strip().lower() == "true"  # As a table writes it.
    if medium := next((name for name in _MEDIA if context.get(name)), None):
        conversation["medium"] = medium.removesuffix("s")
    if system and isinstance(system, str):
        if not _is_system(messages[0]):
            messages = [{"role": "system", "content": system}, *messages]
        elif not _is_within(system.strip(), messages[:1]):
            conversation["drops_system"] = True
    if may_be_prompt and not is_reply(messages[-1]):
        messages, conversation["is_prompt"] = untrained(messages), True
        if isinstance(context.get("model"), str):
            conversation["model"] = context["model"]
    return {"messages": messages} | conversation


def _prompt(row: Row, shape: Shape) -> list[Any]:
    """Return the first column as messages. Alpaca's instruction gains its input and its history."""
    if not _has_instruction(shape):
        return _turns(row, shape, shape.columns[0], "user")
    extras = [each for each in AFTER_INSTRUCTION if each in row and each not in shape.columns]
    content = "\n".join(filter(None, (_text(row, each) for each in ("instruction", *extras))))
    return [*_history(row), {"role": "user", "content": content}]


def _preference(row: Row, shape: Shape, context: Row) -> Preference:
    *prompts, chosen, rejected = shape.columns
    if not prompts and row.get("prompt"):
        raise InputError("The row has a prompt, and the file's first rows have none. Give all one, or none.")
    if not prompts and not shape.message_columns:
        return Preference(_text(row, chosen), _text(row, rejected))
    prompt = _prompt(row, shape) if prompts else []
    sides = [_turns(row, shape, name, "assistant") for name in (chosen, rejected)]
    if prompt and prompts[0] in CHAT_COLUMNS and is_reply(prompt[-1]):  # It is the chosen conversation.
        prompt = prompt[:-1]
    return Preference(*(_completed(*parts, context, shape) for parts in with_prompt(prompt, sides)))


def _turns(row: Row, shape: Shape, name: str, role: str) -> list[Any]:
    """Return a column as messages. In a column of strings, that is one message with this role."""
    if name not in shape.message_columns:
        return [{"role": role, "content": _text(row, name)}]
    value = chat_in(row[name], name)
    if is_message_list([value]):
        return [value]
    if not is_message_list(value):
        raise InputError(f"{name!r} holds no messages, unlike in the file's first rows. Write it as they do.")
    return list(value)


def _text(row: Row, name: str) -> str:
    value = row[name]
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and (inside := column_names([{name: value}])) != [name] and inside:
        raise InputError(f"{name!r} is an object. Name a part of it, as in {option('field', inside[0])}.")
    raise InputError(
        f"{name!r} is not a string. Put it in quotes, or name another column with {option('field')}."
    )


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


def _is_within(prompt: Any, messages: list[Any]) -> bool:
    """Return whether the conversation holds the prompt's words, which a side that is whole may not."""
    words = "".join(strings_in(messages))
    return all(each in words for each in strings_in(chat_or_same(prompt)))


def _prefix(name: str) -> str:
    """Return the start of a dotted name: `body.` of `body.messages`."""
    return name[: name.rfind(".") + 1]


def _context_of(row: Row, name: str) -> Row:
    """Return the columns beside one: for `body.messages`, the members of `body` over the row's."""
    if not (prefix := _prefix(name)):
        return row
    return row | {key.removeprefix(prefix): each for key, each in row.items() if key.startswith(prefix)}


def _is_system(message: dict[str, Any]) -> bool:
    return "system" in (message.get("role"), message.get("from"))
