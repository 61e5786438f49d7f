"""`tokviz compare`."""

from pathlib import Path

import click

from tokviz.cli import comparing, options
from tokviz.cli.command import Command
from tokviz.cli.output import print_json, progress, write_file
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
@comparing.csv_file
@options.access
def command(
    text: str | None,
    sources: tuple[str, ...],
    file: Path | None,
    encoding: str,
    add_special: bool,
    parse_special: bool,
    as_json: bool,
    csv: Path | None,
    access: Access,
) -> None:
    """Draw one text with several tokenizers, and list where their cuts differ."""
    from tokviz.features.compare.compare import compare
    from tokviz.features.compare.each_tokenizer import raise_failures
    from tokviz.features.compare.records import compare_csv, compare_json
    from tokviz.features.compare.terminal import compare_lines

    text = required_text(text, file, encoding)
    chosen = comparing.or_default(sources, access)
    with progress() as report:
        result = compare(
            chosen, text, add_special=add_special, parse_special=parse_special, access=access, report=report
        )
    if as_json:
        print_json(compare_json(result))
    else:
        comparing.print_lines(compare_lines(result))
    if csv:
        write_file(csv, compare_csv(result))
    raise_failures(result.rows)
