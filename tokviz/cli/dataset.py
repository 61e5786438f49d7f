"""`tokviz dataset`"""

import logging
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from tokviz.cli import options, output, template_options
from tokviz.cli.command import Command
from tokviz.cli.paths import Files, OutputPath
from tokviz.runtime.errors import InputError
from tokviz.runtime.wording import pluralize


@click.command("dataset", cls=Command)
@click.argument("files", metavar="FILE...", cls=Files, required=True)
@options.source
@options.field
@options.plain
@template_options.limit
@template_options.template
@template_options.variables
@click.option(
    "--rows",
    metavar="FILE",
    type=OutputPath(),
    help="Write the figures of every row, as CSV or, for a .jsonl name, JSONL.",
)
@click.option(
    "--keep",
    metavar="FILE",
    type=OutputPath(),
    help="Write the rows that have no warning, unchanged, as JSONL.",
)
@click.option(
    "--dask",
    metavar="ADDRESS",
    help="Work on the Dask cluster with this scheduler. Its workers must see the same paths.",
)
@options.no_special
@options.encoding
@options.as_json
@options.access
def command(files: tuple[Path, ...], source: str, rows: Path | None, as_json: bool, **keywords: Any) -> None:
    """Measure a dataset: lengths, trained tokens and what goes wrong.

    A FILE is JSONL, JSON, CSV, TSV, Parquet, Arrow or plain text, perhaps as .gz or .zst, a folder of
    them, or - for standard input. Its shape decides whether a chat template is applied, unless
    --template is none or default. The exit status is 1 if there is a warning.
    """
    from tokviz.features.dataset.dataset import dataset
    from tokviz.features.dataset.records import dataset_json, rows_writer
    from tokviz.features.dataset.report import dataset_report
    from tokviz.features.dataset.rules import limit_of
    from tokviz.loading.load import load_with

    keep = keywords["keep"]
    if keep and rows and keep.resolve() == rows.resolve():
        raise InputError("--keep and --rows name the same file. Give each its own.")
    if keywords["dask"]:  # It logs the tracebacks of a lost scheduler, which the error names.
        logging.getLogger("distributed.client").disabled = True
    limit = limit_of(load_with(source, keywords["access"]), keywords["limit"]) if rows else None
    writer = rows_writer(rows, files, limit) if rows else nullcontext()
    with writer as take_rows, output.progress() as report:
        summary = dataset(files, source, take_rows=take_rows, report=report, **keywords)
    if as_json:
        output.print_json(dataset_json(summary))
    else:
        output.print_report(dataset_report(summary))
    if keep:
        total = pluralize(summary.rows + summary.bad_rows, "row")
        output.note(f"Kept {summary.sound_rows:,} of {total} in {keep}.")
    click.get_current_context().exit(int(summary.warned))
