"""Turn the body of a request to a chat API into OpenAI's chat messages, as llama.cpp and vLLM do.

The APIs are OpenAI's Chat Completions and Responses, Anthropic's Messages, and Ollama's chat.
"""

from typing import Any

from tokviz.corpus.rows import Row
from tokviz.runtime.errors import InputError

# The keys of a body that are read, besides its messages and the settings of any conversation.
REQUEST_KEYS = ("model", "instructions", "think", "thinking", "reasoning", "reasoning_effort", "text")
_ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "redacted_thinking")
_NO_KEYS_OF_RESPONSES = ("messages", "conversations", "output", "response", "completion", "chosen")
_REPLY_ITEMS = ("reasoning", "function_call")


def is_responses_body(body: Row) -> bool:
    """Return whether it is a request to the Responses API, and no row of a dataset that names a model."""
    model, written = body.get("model"), body.get("input")
    if not isinstance(model, str) or not body.keys().isdisjoint(_NO_KEYS_OF_RESPONSES):
        return False
    if isinstance(written, list):
        return bool(written) and isinstance(written[0], dict)
    return isinstance(written, str) and "embed" not in model


def from_responses(body: Row) -> Row:
    """Return a body of the Responses API with `messages`, and with its settings under their usual keys."""
    items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
    if body.get("previous_response_id") or body.get("conversation"):
        raise InputError("The request goes on from turns that its server holds. Put them all into its input.")
    messages = [{"role": "system", "content": body["instructions"]}] if body.get("instructions") else []
    for item in _objects(items, "input"):
        kind = item.get("type") or "message"
        if kind == "function_call_output":
            messages.append(_result(item.get("call_id"), _chat_content(item.get("output"))))
        elif kind in _REPLY_ITEMS or item.get("role") == "assistant":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": ""})
            _add_to_reply(messages[-1], kind, item)
        elif kind == "message":
            messages.append({"role": item.get("role"), "content": _chat_content(item.get("content"))})
        else:
            raise InputError(f"An item of the type {str(kind)[:40]!r} is known only to its API. Remove it.")
    settings = {"reasoning_effort": _object(body.get("reasoning")).get("effort")}
    if (schema := _object(_object(body.get("text")).get("format"))).get("type") == "json_schema":
        settings["response_format"] = {"type": "json_schema", "json_schema": schema}
    tools = [_function_tool(tool, "parameters") for tool in _objects(body.get("tools"), "tools")]
    return body | settings | {"messages": messages, "tools": tools}


def _add_to_reply(reply: Row, kind: str, item: Row) -> None:
    """Add an item to a reply: the API lists its reasoning, its words and each of its calls apart."""
    if kind == "function_call":
        call = as_call(item.get("call_id"), item.get("name"), item.get("arguments"))
        reply.setdefault("tool_calls", []).append(call)
    elif kind == "reasoning":
        reply["reasoning_content"] = _words(item.get("content") or item.get("summary"))
    else:
        reply["content"] += _words(item.get("content"))


def from_chat_body(body: Row) -> Row:
    """Return a body that has `messages` with these, its tools and its `think` as a template takes them."""
    if _is_anthropic(body):
        messages = [each for message in body["messages"] for each in _from_anthropic(message)]
        tools = [_function_tool(tool, "input_schema") for tool in _objects(body.get("tools"), "tools")]
        body = body | {"messages": messages, "system": _words(body.get("system")), "tools": tools}
    think = body.get("think")
    variables: Row = {}
    if "model" in body:
        body = body | {"messages": list(map(_from_ollama, body["messages"]))}
        if think in ("low", "medium", "high"):
            think, variables = True, {"reasoning_effort": think}
        elif _object(body.get("thinking")).get("type") == "enabled":
            think = True
        elif isinstance(effort := body.get("reasoning_effort"), str):
            variables = {"reasoning_effort": effort}
    if isinstance(think, bool):
        variables["enable_thinking"] = think
    if variables:
        body = body | {"chat_template_kwargs": variables | _object(body.get("chat_template_kwargs"))}
    return body


def _is_anthropic(body: Row) -> bool:
    """Return whether it has what only that API has. Mistral's templates read an unsigned `thinking` part."""
    tools = body.get("tools")
    if isinstance(body.get("system"), list):
        return True
    if isinstance(tools, list) and any("input_schema" in _object(tool) for tool in tools):
        return True
    return any(
        block.get("type") in _ANTHROPIC_BLOCKS or block.get("signature") is not None or block.get("source")
        for message in body["messages"]
        if isinstance(message.get("content"), list)
        for block in map(_object, message["content"])
    )


def _from_anthropic(message: Row) -> list[Row]:
    """Return a message of blocks as its tool results, and then as one message of whatever else it has."""
    if not isinstance(message.get("content"), list):
        return [message]
    results, parts = [], []
    rest: Row = {}
    for block in _objects(message["content"], "content"):
        kind = block.get("type")
        if kind == "tool_result":
            results.append(_result(block.get("tool_use_id"), _chat_content(block.get("content"))))
        elif kind == "tool_use":
            call = as_call(block.get("id"), block.get("name"), block.get("input") or {})
            rest.setdefault("tool_calls", []).append(call)
        elif kind == "thinking":
            rest["reasoning_content"] = rest.get("reasoning_content", "") + _words(block.get("thinking"))
        elif kind != "redacted_thinking":
            parts.append(block)
    if results and not parts and not rest:
        return results
    return [*results, message | rest | {"content": _chat_content(parts)}]


def _function_tool(tool: Row, schema: str) -> Row:
    """Return a tool that has its parameters under the key `schema` as Chat Completions writes it."""
    if schema not in tool and (tool.get("type") != "function" or "function" in tool):
        return tool
    function = {"name": tool.get("name"), "description": tool.get("description") or ""}
    return as_tool(function | {"parameters": tool.get(schema) or {}})


def _from_ollama(message: Row) -> Row:
    """Return a message with its `images` as parts, and its `tool_name` as its name."""
    if message.get("tool_name"):
        message = _without(message, "tool_name") | {"name": message["tool_name"]}
    if not message.get("images") or not isinstance(message["images"], list):
        return message
    parts = [{"type": "image"} for _ in message["images"]]
    words = {"type": "text", "text": _words(message.get("content"))}
    return _without(message, "images") | {"content": [*parts, words]}


def _chat_content(content: Any) -> Any:
    """Return either API's parts as those that templates read, or as a string if they are only one text."""
    if not isinstance(content, list):
        return "" if content is None else content
    parts = []
    for part in _objects(content, "content"):
        if isinstance(part.get("text"), str):
            parts.append({"type": "text", "text": part["text"]})
        else:
            parts.append({"type": "image"} if part.get("type") in ("image", "input_image") else part)
    return _words(parts) if len(parts) < 2 and all("text" in part for part in parts) else parts


def as_tool(function: Row) -> Row:
    return {"type": "function", "function": function}


def as_call(call_id: Any, name: Any, arguments: Any) -> Row:
    return {"id": call_id} | as_tool({"name": name, "arguments": arguments})


def _result(call_id: Any, content: Any) -> Row:
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def _words(content: Any) -> str:
    """Return a string as it is, or the words of a list of parts, joined."""
    if isinstance(content, str):
        return content
    parts = _objects(content, "content")
    return "".join(str(part.get("text") or part.get("refusal") or "") for part in parts)


def _objects(value: Any, name: str) -> list[Row]:
    if value and not (isinstance(value, list) and all(isinstance(each, dict) for each in value)):
        raise InputError(f'"{name}" is not a list of objects. Write it as its API takes it.')
    return value or []


def _object(value: Any) -> Row:
    return value if isinstance(value, dict) else {}


def _without(value: Row, name: str) -> Row:
    return {key: each for key, each in value.items() if key != name}
