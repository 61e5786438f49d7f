"""Turns the objects that `apply_chat_template` takes into plain data: dataclasses, models and functions."""

import dataclasses
import inspect
from collections.abc import Mapping
from typing import Any

from tokviz.backends.transformers import IMPORT_LOCK
from tokviz.runtime.errors import InputError, library_failure


def plain_data(value: Any) -> Any:
    """Return a value with a dict for each dataclass or pydantic model in it, and a list for each tuple.

    A function among the `tools` becomes its JSON schema. Anything else, such as an image, stays as it is.
    """
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif callable(getattr(value, "model_dump", None)) and not isinstance(value, type):
        value = value.model_dump()
    if isinstance(value, Mapping):
        return {key: plain_tools(each) if key == "tools" else plain_data(each) for key, each in value.items()}
    return list(map(plain_data, value)) if isinstance(value, list | tuple) else value


def plain_tools(tools: Any) -> Any:
    """Return a list of tools as plain data, with a JSON schema for each function."""
    if not isinstance(tools, list | tuple):
        return tools
    return [
        _schema(tool) if inspect.isfunction(tool) or inspect.ismethod(tool) else plain_data(tool)
        for tool in tools
    ]


def _schema(function: Any) -> dict[str, Any]:
    with IMPORT_LOCK:
        from transformers.utils.chat_template_utils import get_json_schema

    message = (
        f"{function.__name__} cannot be a tool ({{cause}}). Give it type hints, and a docstring with Args."
    )
    with library_failure(InputError, message):
        return get_json_schema(function)
