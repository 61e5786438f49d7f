"""`tokviz info`: a tokenizer's details and checks."""

import click

from tokviz.cli import options
from tokviz.cli.command import Command
from tokviz.cli.output import print_json, print_report
from tokviz.loading.access import Access


@click.command("info", cls=Command)
@options.source
@click.option("--strict", is_flag=True, help="Exit 1 on a warning.")
@options.as_json
@options.access
def command(source: str, strict: bool, as_json: bool, access: Access) -> None:
    """Describe a tokenizer, and check it against its model's files.

    It tells whether the model has a row for every id, whether generation stops where the chat template
    ends a reply, whether the template's markers are tokens, and whether AutoTokenizer gives the same ids.
    """
    from tokviz.features.info.info import info
    from tokviz.features.info.report import info_report

    result = info(source, access=access)
    if as_json:
        print_json(result)
    else:
        print_report(info_report(result))
    raise SystemExit(1 if strict and result.warned else 0)
