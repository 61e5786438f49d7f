"""Tools and a response format, written for the system message in the manner of gpt-oss's prompts.

>>> port = {"properties": {"port": {"type": "string"}, "days": {"enum": [1, 7]}}, "required": ["port"]}
>>> print(_function({"name": "tide", "description": "The next tide.", "parameters": port}))
// The next tide.
type tide = (_: {
port: string,
days?: 1 | 7,
}) => any;
"""

import json
from typing import Any

_TYPES = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}


def tools_text(tools: list[dict[str, Any]]) -> str:
    functions = "\n\n".join(_function(definition_in(tool)) for tool in tools)
    return f"# Tools\n\n## functions\n\nnamespace functions {{\n\n{functions}\n\n}} // namespace functions"


def response_format_text(response_format: Any) -> str:
    """Empty unless it has a schema."""
    given = _object(_object(response_format).get("json_schema"))
    if not given:
        return ""
    schema = as_json(given.get("schema", {}))
    return f"# Response Formats\n\n## {given.get('name', '')}\n\n{_comment(given)}{schema}"


def definition_in(tool: dict[str, Any]) -> dict[str, Any]:
    """A tool or a call has its name under `function` or `custom`; in the older form, at the top."""
    return _object(tool.get("function")) or _object(tool.get("custom")) or tool


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def _function(function: dict[str, Any]) -> str:
    schema = _object(function.get("parameters") or function.get("input_schema"))
    # Each is written once, under its name: put in place, one that refers to itself would never end.
    shared = _object(schema.get("$defs") or schema.get("definitions"))
    types = "".join(f"{_comment(each)}type {name} = {_type(each)};\n" for name, each in shared.items())
    parameters = f"_: {_fields(schema)}" if schema.get("properties") else ""
    return f"{types}{_comment(function)}type {function.get('name', '')} = ({parameters}) => any;"


def _fields(schema: dict[str, Any]) -> str:
    required = set(map(str, _list(schema.get("required"))))
    lines = [
        f"{_comment(field)}{name}{'?' * (name not in required)}: {_type(field)},{_default(field)}\n"
        for name, field in _object(schema.get("properties")).items()
    ]
    return f"{{\n{''.join(lines)}}}" if lines else "object"


def _type(schema: Any) -> str:
    schema = _object(schema)
    if values := [schema["const"]] if "const" in schema else _list(schema.get("enum")):
        return " | ".join(map(as_json, values))
    for key, sign in (("anyOf", " | "), ("oneOf", " | "), ("allOf", " & ")):
        if members := _list(schema.get(key)):
            return sign.join(map(_type, members))
    if "$ref" in schema:
        return str(schema["$ref"]).rpartition("/")[2]
    kinds = _list(schema.get("type")) or [schema.get("type", "object" if "properties" in schema else "")]
    return " | ".join(_of_kind(kind, schema) for kind in dict.fromkeys(map(str, kinds)))


def _of_kind(kind: str, schema: dict[str, Any]) -> str:
    if kind == "array":
        return f"{_type(schema.get('items'))}[]"
    return _fields(schema) if kind == "object" else _TYPES.get(kind, "any")


def _comment(schema: Any) -> str:
    description = _object(schema).get("description")
    return f"// {description}\n" if description else ""


def _default(schema: Any) -> str:
    return f" // default: {as_json(schema['default'])}" if "default" in _object(schema) else ""


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
