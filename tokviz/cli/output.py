"""Where commands send their results."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tokviz.picture.visible import visible
from tokviz.report.export import json_text
from tokviz.runtime.wording import Report, silent
from tokviz.runtime.writing import output_file

if TYPE_CHECKING:
    from rich.console import Console

    from tokviz.report.blocks import Block


def print_json(value: Any) -> None:
    click.echo(json_text(value))


def print_report(blocks: "Block") -> None:
    from tokviz.report.terminal import print_blocks

    print_blocks(blocks, console())


def console(stderr: bool = False) -> "Console":
    """Return a rich console that reads no markup, so that text stays text."""
    from rich.console import Console

    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not made.is_terminal:
        made.width = 200  # A pipe has no edge to wrap at.
    return made


def write_file(path: Path, text: str) -> None:
    with output_file(path) as stream:
        stream.write(text.encode(errors="backslashreplace"))


def note(message: str) -> None:
    click.echo(f"Note: {visible(message)}", err=True)


@contextmanager
def progress() -> Iterator[Report]:
    """Yield a function that reports progress, as a bar on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return

    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    errors = console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=errors, transient=True) as bar:
        task = bar.add_task("", total=None)
        yield lambda doing, done, total: bar.update(
            task, description=visible(doing), completed=done, total=total
        )
