"""`tokviz count`."""

from pathlib import Path
from typing import Any

import click

from tokviz.cli import options, output
from tokviz.cli.command import Command
from tokviz.cli.paths import Files
from tokviz.loading.access import Access

_FILES_LISTED = 30


@click.command("count", cls=Command)
@click.argument("paths", metavar="PATH...", cls=Files, required=True)
@options.sources
@click.option("--limit", metavar="N", type=int, help="The most tokens that all files may have together.")
@click.option("--all", "every", is_flag=True, help=f"List every file, not only the {_FILES_LISTED} largest.")
@click.option(
    "--no-gitignore", "gitignore", flag_value=False, default=True, help="Also count what git would ignore."
)
@options.encoding
@options.no_special
@options.literal
@options.as_json
@options.access
def command(
    paths: tuple[Path, ...],
    sources: tuple[str, ...],
    every: bool,
    as_json: bool,
    access: Access,
    **chosen: Any,
) -> None:
    """Count the tokens of whole files and folders, the largest first.

    A PATH is a file, a folder, or - for standard input. Under a folder, what git would ignore is left
    out, and what is not text is skipped. The exit status is 1 if the total is over the limit, and 2 if a
    file that is named, or that may decide the limit, cannot be read.
    """
    from tokviz.features.count.count import count
    from tokviz.features.count.report import count_report

    with output.progress() as report:
        result = count(paths, sources or [access.settings.tokenizer], access=access, report=report, **chosen)
    if as_json:
        output.print_json(result.rows)
    else:
        output.print_report(count_report(result, None if every else _FILES_LISTED))
    result.check_read()
    if any(row.over_limit for row in result):
        click.get_current_context().exit(1)
