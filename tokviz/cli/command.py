"""What every command does before its work: say what is dropped, and guard its inputs from its outputs."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from tokviz.cli.output import note
from tokviz.cli.paths import InputPath, OutputPath
from tokviz.loading import file_names
from tokviz.loading.access import Access
from tokviz.loading.sources import resolve
from tokviz.runtime.errors import LoadError
from tokviz.runtime.writing import check_output

READ_WHILE_PARSING = "tokviz.files_read"  # A key of `Context.meta`.


class Command(click.Command):
    """A command that notes a repeated option, and refuses to write an output over one of its inputs."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        values, _, options = self.make_parser(ctx).parse_args(list(args))
        for option, times in Counter(options).items():
            if times > 1 and isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                last = values[option.name or ""]
                note(f"{option.opts[0]} is given {times} times, and takes one value. Only {last} is used.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        for output in _paths_of(OutputPath, ctx):
            check_output(output, _inputs(ctx))
        return super().invoke(ctx)


def _paths_of(kind: type, ctx: click.Context) -> Iterator[Path]:
    """Yield the values of the command's parameters whose type is `kind`."""
    for parameter in ctx.command.params:
        if isinstance(parameter.type, kind) and (value := ctx.params[parameter.name or ""]):
            yield from value if isinstance(value, tuple) else [value]


def _inputs(ctx: click.Context) -> Iterator[Path]:
    """Yield every file that the command may read, its tokenizers' included."""
    yield Path("/dev/stdin")
    yield from ctx.meta.get(READ_WHILE_PARSING, ())
    for path in _paths_of(InputPath, ctx):
        yield from path.rglob("*") if path.is_dir() else [path]
    access = Access.local(ctx.params.get("models"))
    for source in filter(None, [ctx.params.get("source"), *ctx.params.get("sources", ())]):
        with suppress(LoadError):  # Loading will report it.
            if isinstance(target := resolve(source, access), Path):
                yield from _tokenizer_files(target)


def _tokenizer_files(target: Path) -> Iterator[Path]:
    """Yield the files of a tokenizer. One that is named alone is read with those beside it."""
    yield target
    for path in target.rglob("*") if target.is_dir() else target.parent.glob("*"):
        name = path.name
        if file_names.is_vocabulary(name) or file_names.is_gguf(name) or name in file_names.CONFIGURATION:
            yield path
