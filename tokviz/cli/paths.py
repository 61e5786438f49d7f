"""Click's types for the files that a command names. On Windows they expand what the shell does not."""

import glob
import os
import sys
from pathlib import Path
from typing import Any

import click

from tokviz.runtime.errors import InputError

SHELL_EXPANDS = sys.platform != "win32"
_NEVER_WRITTEN = {"svg", "png", "jpg", "jpeg", "gif", "webp", "eps", "pdf", "docx", "pptx", "xls", "xlsx"}


class NamedPath(click.Path):
    """A path that names one file or folder."""

    def __init__(self) -> None:
        super().__init__(path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(one_path(value) if isinstance(value, str) else value, param, ctx)


class InputPath(NamedPath):
    """A file or folder that the command reads."""


class OutputPath(NamedPath):
    """A file that the command writes. Its name may not promise a picture or a document."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = super().convert(value, param, ctx)
        if (kind := path.suffix[1:].lower()) in _NEVER_WRITTEN:
            raise InputError(
                f"{path.name} would not be {kind.upper()}, which no command writes. Give it the ending of "
                "what the option writes. For a picture of tokens, use Save image on the page."
            )
        return path


class Files(click.Argument):
    """Any number of inputs. A wildcard gives all its matches."""

    def __init__(self, names: list[str], **options: Any) -> None:
        super().__init__(names, nargs=-1, type=InputPath(), **options)

    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        return super().type_cast_value(ctx, value and [path for each in value for path in expanded(each)])


def expanded(name: str) -> list[str]:
    """Return the paths that `name` stands for, with `~`, variables and wildcards expanded on Windows.

    Click could do that, but it would treat every argument so, a text to tokenize too.
    """
    if SHELL_EXPANDS or os.path.lexists(name):
        return [name]
    pattern = os.path.expandvars(os.path.expanduser(name))  # noqa: PTH111
    return sorted(glob.glob(pattern, recursive=True)) or [pattern]  # noqa: PTH207


def one_path(name: str) -> str:
    """Return the one path that `name` stands for, and refuse a wildcard with several matches."""
    first, *others = expanded(name)
    if others:
        raise InputError(f"{name} matches {len(others) + 1:,} files, where one is wanted. Name one of them.")
    return first
