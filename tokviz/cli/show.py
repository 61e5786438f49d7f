"""`tokviz show`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from tokviz.cli import options
from tokviz.cli.command import Command
from tokviz.cli.output import console, print_json, write_file
from tokviz.cli.paths import InputPath, OutputPath
from tokviz.cli.second_text import second_text
from tokviz.cli.text_input import required_text
from tokviz.core.tokens import Pair, Tokens
from tokviz.loading.access import Access
from tokviz.loading.load import load_with
from tokviz.picture.records import tokens_json
from tokviz.runtime.errors import InputError

if TYPE_CHECKING:
    from rich.text import Text

    from tokviz.features.show.against import Against


@click.command("show", cls=Command)
@click.argument("text", required=False)
@options.source
@options.text_file
@click.option(
    "--against", metavar="FILE", type=InputPath(), help="Another text: count both, and find where they part."
)
@click.option("--pair", metavar="TEXT", help="The second text of a pair, as for a cross-encoder.")
@click.option(
    "--pair-file", metavar="FILE", type=InputPath(), help="Read the second text of a pair from a file."
)
@options.encoding
@options.no_special
@options.literal
@click.option("--ids", is_flag=True, help="Print only the ids.")
@click.option("--count", is_flag=True, help="Print only how many tokens there are.")
@options.as_json
@click.option("--html", metavar="FILE", type=OutputPath(), help="Write a self-contained page.")
@options.access
def command(
    text: str | None,
    source: str,
    file: Path | None,
    against: Path | None,
    pair: str | None,
    pair_file: Path | None,
    encoding: str,
    add_special: bool,
    parse_special: bool,
    ids: bool,
    count: bool,
    as_json: bool,
    html: Path | None,
    access: Access,
) -> None:
    """Draw a text as tokens, with its ids and what is lost.

    With --against, --ids and --count print a line for each text.
    """
    if ids + count + as_json > 1:
        raise InputError("--ids, --count and --json each print something else. Choose one.")
    if sum(each is not None for each in (against, pair, pair_file)) > 1:
        raise InputError("--against, --pair and --pair-file each give the second text. Choose one.")
    second_file = against or pair_file
    second = (
        second_text(second_file, encoding, text is None and str(file or "-") == "-") if second_file else pair
    )
    text = required_text(text, file, encoding)
    tokenizer = load_with(source, access)
    result: Tokens | Pair | Against
    if against:
        from tokviz.features.show import against as comparison

        inputs: list[Any] = [
            tokenizer.encode(each, add_special, parse_special) for each in (text, second or "")
        ]
        result = comparison.against(*inputs)
    else:
        result = tokenizer.encode(text, add_special, parse_special, pair=second)
        inputs = [result]
    if html:
        write_file(html, _page(result, tokenizer.source))
    if count or ids:
        for each in inputs:
            click.echo(len(each) if count else " ".join(map(str, each.ids.tolist())))
    elif as_json:
        print_json(_json(result))
    else:
        screen = console()
        for line in _lines(result, summary_only=html is not None):
            screen.print(line, soft_wrap=True)


def _page(result: "Tokens | Pair | Against", source: str) -> str:
    from tokviz.features.show.against_report import against_html
    from tokviz.picture.html import page_around, standalone_page
    from tokviz.picture.pair import pair_html

    if isinstance(result, Tokens):
        return standalone_page(result)
    whole = (sys.maxsize, sys.maxsize)
    return page_around(
        pair_html(result, *whole) if isinstance(result, Pair) else against_html(result, *whole), source
    )


def _json(result: "Tokens | Pair | Against") -> dict[str, Any]:
    if isinstance(result, Tokens):
        return tokens_json(result)

    from tokviz.features.show.against_report import against_json
    from tokviz.picture.pair import pair_json

    return (
        pair_json(result)
        if isinstance(result, Pair)
        else against_json(result, *map(tokens_json, result.tokens))
    )


def _lines(result: "Tokens | Pair | Against", summary_only: bool) -> "Iterator[Text | str]":
    from tokviz.picture.terminal import text_lines

    if isinstance(result, Tokens):
        return text_lines(result, summary_only)

    from tokviz.features.show.against_report import against_lines
    from tokviz.picture.pair import pair_lines

    return pair_lines(result, summary_only) if isinstance(result, Pair) else against_lines(result)
