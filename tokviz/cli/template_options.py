"""The options of the commands that render a chat template."""

import json
from pathlib import Path
from typing import Any

import click

from tokviz.cli.command import READ_WHILE_PARSING
from tokviz.cli.paths import one_path
from tokviz.cli.text_input import whole_file
from tokviz.runtime.errors import InputError


def _template(context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
    """Return the Jinja in the file that `--template` names, or else the value: Jinja, or a name."""
    if value is None or "{{" in value or "{%" in value:
        return value
    if (file := Path(one_path(value))).is_file():
        context.meta.setdefault(READ_WHILE_PARSING, []).append(file)
        source = whole_file(file)
        if "{{" not in source and "{%" not in source:
            raise InputError(f"{value} holds no Jinja template. Name a file such as chat_template.jinja.")
        return source
    if Path(value).suffix or len(Path(value).parts) > 1:
        raise InputError(f"{value} is no file. Check the name and the working directory.")
    return value


def _variables(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, Any]:
    """Return the values of `--var NAME=VALUE` by name, each read as JSON if it is that."""
    variables = {}
    for written in values:
        name, equals, value = written.partition("=")
        if not equals or not name.isidentifier():
            raise InputError(
                f"--var {written} is not NAME=VALUE. Write it as in --var enable_thinking=false."
            )
        try:
            # As a string, Python's `False` would count as true.
            variables[name] = json.loads(value.lower() if value.lower() in ("true", "false") else value)
        except (ValueError, RecursionError):
            variables[name] = value
    return variables


template = click.option(
    "--template",
    metavar="FILE|NAME",
    callback=_template,
    help="A Jinja file, the name of one of the tokenizer's templates, such as default, or none.",
)
variables = click.option(
    "--var",
    "variables",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_variables,
    help="A template variable, as in enable_thinking=false. The value is JSON, or else a string.",
)
limit = click.option("--limit", type=int, metavar="N", help="The length in tokens at which training cuts.")
