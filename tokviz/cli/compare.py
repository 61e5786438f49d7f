"""`tokviz compare`."""

from pathlib import Path

import click

from tokviz.cli import options
from tokviz.cli.command import Command
from tokviz.cli.output import print_json, print_report, progress, write_file
from tokviz.cli.text_input import required_text
from tokviz.loading.access import Access


@click.command("compare", cls=Command)
@click.argument("text", required=False)
@options.sources
@options.text_file
@options.encoding
@options.no_special
@options.literal
@options.as_json
@options.csv_file
@options.access
def command(
    text: str | None,
    sources: tuple[str, ...],
    file: Path | None,
    encoding: str,
    as_json: bool,
    csv: Path | None,
    access: Access,
    **switches: bool,
) -> None:
    """Draw one text with several tokenizers, and list where their cuts differ."""
    from tokviz.features.compare.compare import compare
    from tokviz.features.compare.each_tokenizer import raise_failures
    from tokviz.features.compare.report import compare_csv, compare_json, compare_report

    text = required_text(text, file, encoding)
    chosen = sources or [access.settings.tokenizer]
    with progress() as report:
        result = compare(chosen, text, access=access, report=report, **switches)
    if as_json:
        print_json(compare_json(result))
    else:
        print_report(compare_report(result))
    if csv:
        write_file(csv, compare_csv(result))
    raise_failures(result.rows)
