"""`tokviz serve`: the page."""

from importlib.util import find_spec
from typing import Any

import click

from tokviz.cli import options
from tokviz.cli.command import Command
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings


@click.command("serve", cls=Command)
@click.option(
    "-t", "--tokenizer", metavar="SOURCE", help=f"The page opens on it.  [default: {Settings.tokenizer}]"
)
@click.option("--host", metavar="ADDRESS", help=f"Where to listen.  [default: {Settings.host}]")
@click.option("--port", metavar="PORT", type=int, help=f"0 takes any free one.  [default: {Settings.port}]")
@options.models
@click.option(
    "--public/--no-public",
    default=None,
    help="Keep visitors from the server's files and enforce the public limits. "
    "On by default on a Space and on any host but loopback.",
)
@click.option(
    "--no-browser", is_flag=True, help="Do not open the page, as is done from a desktop's terminal."
)
def command(no_browser: bool, **flags: Any) -> None:
    """Serve the page and its API."""
    settings = Settings.resolve(**flags)
    if not find_spec("tokviz.web"):
        raise InputError(
            "This is tokviz-slim, which has every command but the page: see tokviz --help. For the page, "
            "install the whole app in an environment of its own, with `pip install .` in a clone of tokviz, "
            "or from the same address without #subdirectory=slim."
        )
    from tokviz.web.server import serve

    serve(settings, browser=not no_browser)
