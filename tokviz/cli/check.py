"""`tokviz check`."""

from pathlib import Path

import click

from tokviz.cli import options
from tokviz.cli.command import Command
from tokviz.cli.output import print_json, print_report, progress, write_file
from tokviz.cli.text_input import given_text
from tokviz.loading.access import Access


@click.command("check", cls=Command)
@click.argument("text", required=False)
@options.sources
@click.option("--all", "everything", is_flag=True, help="Check everything in models/.")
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
    everything: bool,
    file: Path | None,
    encoding: str,
    as_json: bool,
    csv: Path | None,
    access: Access,
    **switches: bool,
) -> None:
    """Tell whether text comes back from encode and decode.

    Without a text, it runs built-in probes of many scripts and kinds of white space. Exits 1 on any loss.
    """
    from tokviz.features.check.check import all_models, check
    from tokviz.features.check.report import check_csv, check_json, check_report
    from tokviz.features.compare.each_tokenizer import raise_failures

    chosen = list(sources) or [access.settings.tokenizer]
    if everything:
        chosen = list(dict.fromkeys([*sources, *all_models(access)]))
    own_text = given_text(text, file, encoding)
    if text is None and file is None:
        own_text = own_text or None  # Scripts and CI leave standard input empty rather than on a terminal.
    with progress() as report:
        result = check(chosen, own_text, access=access, report=report, **switches)
    if as_json:
        print_json(check_json(result))
    else:
        print_report(check_report(result))
    if csv:
        write_file(csv, check_csv(result))
    raise_failures(result.rows)
    raise SystemExit(0 if result.exact else 1)
