"""`tokviz vocab`: search and export a vocabulary."""

from pathlib import Path
from typing import Any

import click

from tokviz.cli import options
from tokviz.cli.command import Command
from tokviz.cli.output import note, print_json, print_report, progress, write_file
from tokviz.cli.paths import InputPath, OutputPath
from tokviz.runtime.errors import InputError


@click.command("vocab", cls=Command)
@click.argument("query", required=False)
@options.source
@click.option("--regex", is_flag=True, help="Read QUERY as a regular expression.")
@click.option("-i", "--ignore-case", is_flag=True, help="Match QUERY in any letter case.")
@click.option("--id", "--ids", "ids", metavar="RANGES", help="These ids, as in 995 or 100-200,50000-.")
@click.option("--variants", metavar="WORD", help="The word's tokens in any case, with or without a space.")
@click.option("--bias", default=100.0, show_default=True, help="Of each variant in the logit_bias map.")
@click.option(
    "--corpus",
    metavar="FILE",
    type=InputPath(),
    multiple=True,
    help="Count each token in this file or folder; - is standard input. Repeat for several.",
)
@options.field
@options.plain
@options.encoding
@click.option(
    "--kind",
    metavar="KIND",
    help="special, added, byte, partial, whitespace, digits, unreachable or, with a corpus, unused.",
)
@click.option("--script", metavar="NAME", help="A Unicode script, such as Latin, Han or Cyrillic.")
@click.option(
    "--sort",
    metavar="ORDER",
    default="id",
    help="id, length (the longest first), shortest or, with a corpus, count.",
)
@click.option("--offset", metavar="N", default=0, help="Skip this many matches.")
@click.option("--limit", metavar="N", type=int, help="At most this many; 0 for all.  [default: 50]")
@click.option("--csv", metavar="FILE", type=OutputPath(), help="Save all the matches.")
@click.option("--make-up", is_flag=True, help="Chart the vocabulary by script, length and kind.")
@options.as_json
@options.access
def command(
    query: str | None,
    source: str,
    regex: bool,
    ids: str | None,
    variants: str | None,
    corpus: tuple[Path, ...],
    limit: int | None,
    csv: Path | None,
    make_up: bool,
    as_json: bool,
    **choices: Any,
) -> None:
    """Search a vocabulary for the tokens whose text holds QUERY, and count them in a corpus."""
    from tokviz.features.vocab.report import make_up_report, usage_report, vocab_csv, vocab_report
    from tokviz.features.vocab.vocab import PAGE_SIZE, vocab

    searches = {"regex" if regex else "text": query, "id": ids, "variants": variants}
    asked = {by: text for by, text in searches.items() if text is not None} or {"text": ""}
    if len(asked) > 1:
        raise InputError("There is more than one search. Give one of QUERY, --id and --variants.")
    ((by, text),) = asked.items()
    if limit is None and not csv:
        limit = PAGE_SIZE
    with progress() as report:
        page = vocab(source, text, by=by, limit=limit, corpus=corpus or None, report=report, **choices)
    if csv:
        write_file(csv, vocab_csv(page))
    if as_json:
        print_json(page)
        return
    usage = None
    if page.usage:
        for each in page.usage.notes:
            note(each)
        usage = usage_report(page.usage, page.tokenizer)
    print_report([usage, make_up_report(page.make_up) if make_up else vocab_report(page, table=not csv)])
    if page.logit_bias is not None and not make_up:
        print_json({"logit_bias": page.logit_bias})
