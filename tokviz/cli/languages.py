"""`tokviz languages`."""

from pathlib import Path
from typing import Any

import click

from tokviz.cli import options
from tokviz.cli.command import Command
from tokviz.cli.output import print_json, print_report, progress, write_file
from tokviz.cli.paths import InputPath
from tokviz.loading.access import Access


@click.command("languages", cls=Command)
@options.sources
@click.option("--corpus", metavar="DIR", type=InputPath(), help="One file a language, named by its code.")
@click.option("--reference", metavar="CODE", help="Whose premium is 1.  [default: eng_Latn, eng or en]")
@click.option("--sort", is_flag=True, help="List languages from the cheapest, not by name.")
@options.field
@options.plain
@options.encoding
@options.as_json
@options.csv_file
@options.access
def command(
    sources: tuple[str, ...], sort: bool, as_json: bool, csv: Path | None, access: Access, **choices: Any
) -> None:
    """Tell what the same text costs in each language.

    Without --corpus, it uses a built-in, model-translated passage.
    """
    from tokviz.features.compare.each_tokenizer import raise_failures
    from tokviz.features.languages.languages import languages
    from tokviz.features.languages.report import languages_csv, languages_json, languages_report

    chosen = sources or [access.settings.tokenizer]
    with progress() as report:
        result = languages(chosen, access=access, report=report, **choices)
    if as_json:
        print_json(languages_json(result))
    else:
        print_report(languages_report(result, by_tokens=sort))
    if csv:
        write_file(csv, languages_csv(result))
    raise_failures(result.failed)
