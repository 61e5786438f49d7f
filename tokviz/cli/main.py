"""The `tokviz` command. Each subcommand is the `command` of the module of its name."""

import errno
import io
import os
import sys
import warnings
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import NoReturn

import click

from tokviz import __version__
from tokviz.picture.visible import visible
from tokviz.runtime.errors import TokvizError
from tokviz.runtime.wording import wording

COMMANDS = (
    *("serve", "show", "count", "info", "decode", "explain", "vocab"),
    *("compare", "check", "diff", "languages", "chat", "dataset", "train"),
)


class _Commands(click.Group):
    """Imports a command only when it is used, and turns tokviz's errors into one message."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"tokviz.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ("--version", *ctx.help_option_names)):
            args = ["serve", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        ctx.call_on_close(partial(wording.reset, wording.set("flags")))
        try:
            return super().invoke(ctx)
        except TokvizError as error:
            click.echo(f"Error: {visible(str(error), keep_lines=True)}", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(130)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, message="tokviz %(version)s")
def cli() -> None:
    """See exactly what a language model sees. Without a command, serve the page.

    Exit status: 0 fine, 1 a finding (count, check, diff, chat, dataset), 2 an error.
    """


def main() -> None:
    """Run the command line, and turn a full disk, a closed pipe or a lack of memory into one message."""
    _silence_libraries()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        try:
            cli(prog_name="tokviz", windows_expand_args=False)  # It would rewrite the text too.
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except MemoryError:
        _fail("tokviz ran out of memory. Use a smaller input.")
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some space, or write elsewhere." if is_full else "Check the file or the pipe."
        _fail(f"{error.filename or 'The output'} failed: {error.strerror or error}. {remedy}")


def _silence_libraries() -> None:
    """Turn off the libraries' advice to programmers, as that PyTorch is missing. Workers inherit this."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if not sys.warnoptions:
        os.environ["PYTHONWARNINGS"] = "ignore"
        warnings.simplefilter("ignore")


def _fail(message: str) -> NoReturn:
    """Print an error and exit with status 2, even if standard output cannot be written."""
    with suppress(OSError):
        click.echo(f"Error: {visible(message)}", err=True)
    # Python would try to write what is left as it exits, and fail with another status.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.exit(2)
