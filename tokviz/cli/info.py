"""`tokviz info`."""

from typing import TYPE_CHECKING

import click

from tokviz.cli import options
from tokviz.cli.command import Command
from tokviz.cli.output import console, print_json
from tokviz.loading.access import Access

if TYPE_CHECKING:
    from tokviz.features.info.info import Info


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

    result = info(source, access=access)
    if as_json:
        print_json(result)
    else:
        _print(result)
    raise SystemExit(1 if strict and result.warned else 0)


def _print(result: "Info") -> None:
    from rich.table import Table

    from tokviz.features.chat.report import finding_line
    from tokviz.features.info.report import check_rows, checks_summary, fact_rows, special_rows

    specials = [(role, f"{token}  {token_id}".rstrip()) for role, token, token_id in special_rows(result)]
    facts = Table.grid(padding=(0, 3))
    facts.add_column(style="dim")
    facts.add_column(overflow="fold")
    for rows in filter(None, [fact_rows(result), specials, check_rows(result)]):
        for row in [*rows, ()]:
            facts.add_row(*row)
    out = console()
    out.print(facts)
    for finding in result.findings:
        out.print(finding_line(finding.severity, finding.kind, "", finding.message))
    out.print(checks_summary(result))
