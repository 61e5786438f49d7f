"""Options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from tokviz.cli.paths import InputPath, NamedPath, OutputPath, one_path
from tokviz.loading.access import Access
from tokviz.runtime.text_files import DEFAULT_ENCODING
from tokviz.runtime.trust import DEFAULT_TOKENIZER

Command = Callable[..., Any]

_SOURCE_HELP = "A path, a name in models/, a built-in or a Hub repository."

source = click.option(
    "-t",
    "--tokenizer",
    "source",
    metavar="SOURCE",
    type=one_path,
    default=DEFAULT_TOKENIZER,
    envvar="TOKVIZ_TOKENIZER",
    show_default=True,
    help=_SOURCE_HELP,
)
sources = click.option(
    "-t",
    "--tokenizer",
    "sources",
    metavar="SOURCE",
    type=one_path,
    multiple=True,
    help=f"{_SOURCE_HELP} Repeat for several.",
)
models = click.option("--models", metavar="DIR", type=NamedPath(), help="The folder of your own tokenizers.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
csv_file = click.option("--csv", metavar="FILE", type=OutputPath(), help="Also write the table as CSV.")
field = click.option(
    "--field",
    metavar="NAME",
    help="The column, as in text or body.messages, or a prompt's and a reply's: question+answer.",
)
plain = click.option(
    "--plain", is_flag=True, help="Read every file as plain text, whatever its name and content."
)
encoding = click.option(
    "--encoding",
    metavar="NAME",
    default=DEFAULT_ENCODING,
    show_default=True,
    help="Of files and standard input.",
)
no_special = click.option(
    "--no-special", "add_special", flag_value=False, default=True, help="Do not add BOS, EOS and the like."
)
literal = click.option(
    "--literal",
    "parse_special",
    flag_value=False,
    default=True,
    help="Read special tokens in the text as plain text.",
)
text_file = click.option(
    "-f",
    "--file",
    metavar="FILE",
    type=InputPath(),
    help="Read from a file; - is standard input.",
)


def access(command: Command) -> Command:
    """Add the options that say how to load, and hand them to the command as one `access`."""

    @models
    @click.option("--pattern", metavar="REGEX", help="The split pattern of an unknown rank file.")
    @click.option("--trust-remote-code", is_flag=True, help="Let a repository's own tokenizer code run.")
    @functools.wraps(command)
    def with_access(models: Path | None, pattern: str | None, trust_remote_code: bool, **others: Any) -> Any:
        return command(access=Access.local(models, trust_remote_code, pattern), **others)

    return with_access
