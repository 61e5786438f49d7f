"""`tokviz diff`."""

from pathlib import Path

import click

from tokviz.cli import comparing, options
from tokviz.cli.output import print_json, progress, write_file
from tokviz.core.errors import InputError
from tokviz.loading.access import Access


@click.command("diff")
@click.argument("files", nargs=-1, type=click.Path(path_type=Path))
@options.sources
@click.option("--whole", is_flag=True, help="Compare whole files rather than lines.")
@click.option("--field", metavar="NAME", help="Read JSONL, and compare this field of each row.")
@click.option(
    "--examples", metavar="N", type=click.IntRange(0), default=20, show_default=True, help="Groups to show."
)
@options.encoding
@click.option(
    "--no-special", "add_special", flag_value=False, default=True, help="Let the added BOS and EOS differ."
)
@options.literal
@options.as_json
@comparing.csv_file
@options.access
def command(
    files: tuple[Path, ...],
    sources: tuple[str, ...],
    whole: bool,
    field: str | None,
    examples: int,
    encoding: str,
    add_special: bool,
    parse_special: bool,
    as_json: bool,
    csv: Path | None,
    access: Access,
) -> None:
    """Tell whether two tokenizers give the same ids.

    It compares each line of the files or folders, with its line end, or else the built-in probes.
    Exits 1 when ids differ.
    """
    from tokviz.analysis.diff import diff
    from tokviz.render.comparison.records import diff_csv, diff_json
    from tokviz.render.comparison.terminal import diff_lines

    if len(sources) != 2:
        raise InputError(f"diff takes two tokenizers, not {len(sources)}. Name them with -t FIRST -t SECOND.")
    with progress() as report:
        result = diff(
            sources[0],
            sources[1],
            files,
            field=field,
            whole=whole,
            encoding=encoding,
            examples=examples,
            add_special=add_special,
            parse_special=parse_special,
            access=access,
            report=report,
        )
    if as_json:
        print_json(diff_json(result))
    else:
        comparing.print_lines(diff_lines(result))
    if csv:
        write_file(csv, diff_csv(result))
    raise SystemExit(0 if result.same else 1)
