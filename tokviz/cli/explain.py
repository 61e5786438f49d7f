"""`tokviz explain`: why a text was cut where it was."""

from pathlib import Path

import click

from tokviz.cli import options
from tokviz.cli.command import Command
from tokviz.cli.output import print_json, print_report
from tokviz.cli.text_input import required_text
from tokviz.loading.access import Access


@click.command("explain", cls=Command)
@click.argument("text", required=False)
@options.source
@options.text_file
@options.encoding
@click.option("--at", metavar="N", type=int, help="Only the word around this character, counted from 0.")
@options.no_special
@options.literal
@options.as_json
@options.access
def command(
    text: str | None,
    source: str,
    file: Path | None,
    encoding: str,
    at: int | None,
    add_special: bool,
    parse_special: bool,
    as_json: bool,
    access: Access,
) -> None:
    """Show why a text was cut where it was.

    Prints each stage of the pipeline, then each word's merges, scores or longest matches.
    """
    from tokviz.features.explain.explain import explain
    from tokviz.features.explain.report import explanation_report

    text = required_text(text, file, encoding)
    result = explain(source, text, at=at, add_special=add_special, parse_special=parse_special, access=access)
    if as_json:
        print_json(result)
    else:
        print_report(explanation_report(result))
