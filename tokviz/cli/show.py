"""`tokviz show`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tokviz.cli import options
from tokviz.cli.command import Command
from tokviz.cli.output import print_json, print_report, write_file
from tokviz.cli.paths import InputPath, OutputPath
from tokviz.cli.text_input import required_text, second_text
from tokviz.core.tokens import Pair, Tokens
from tokviz.features.show.records import tokens_json
from tokviz.loading.access import Access
from tokviz.loading.load import load_with
from tokviz.runtime.errors import InputError

if TYPE_CHECKING:
    from tokviz.features.show.against import Against
    from tokviz.report.blocks import Block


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
@click.option(
    "--limit", metavar="N", type=click.IntRange(min=1), help="Draw where a model that takes N tokens cuts."
)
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
    limit: int | None,
    ids: bool,
    count: bool,
    as_json: bool,
    html: Path | None,
    access: Access,
) -> None:
    """Draw a text as tokens, with its ids and what is lost.

    With --against, --ids and --count print a line for each text. The exit status is 1 if a text is over
    the limit.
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
    inputs: Sequence[Tokens | Pair]
    if against:
        from tokviz.features.show import against as comparison

        first, other = (tokenizer.encode(each, add_special, parse_special) for each in (text, second or ""))
        result, inputs = comparison.against(first, other), [first, other]
    else:
        result = tokenizer.encode(text, add_special, parse_special, pair=second)
        inputs = [result]
    if html:
        from tokviz.report.html import standalone_html

        write_file(html, standalone_html(_report(result, limit, draw=True), tokenizer.source))
    if count or ids:
        for each in inputs:
            click.echo(len(each) if count else " ".join(map(str, each.ids.tolist())))
    elif as_json:
        print_json(
            tokens_json(result, limit)
            if isinstance(result, Tokens | Pair)
            else comparison.against_json(result, limit)
        )
    else:
        print_report(_report(result, limit, draw=html is None))
    if limit is not None and max(map(len, inputs)) > limit:
        click.get_current_context().exit(1)


def _report(result: "Tokens | Pair | Against", limit: int | None, draw: bool) -> "Block":
    """Return the result's report. Unless `draw`, it has the counts and the losses without the tokens."""
    from tokviz.features.show.report import pair_report, tokens_report

    if isinstance(result, Tokens | Pair):
        sheet = (
            tokens_report(result, None, limit=limit)
            if isinstance(result, Tokens)
            else pair_report(result, None, limit=limit)
        )
        return sheet if draw else replace(sheet, body=None, ids=None)

    from tokviz.features.show.against import against_report

    return against_report(result, most_tokens=None, limit=limit)
