"""`tokviz diff`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from tokviz.cli import comparing, options
from tokviz.cli.command import Command
from tokviz.cli.output import print_json, progress, write_file
from tokviz.cli.paths import Files
from tokviz.loading.access import Access
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import on_disk


@click.command("diff", cls=Command)
@click.argument("files", cls=Files)
@options.sources
@click.option("--whole", is_flag=True, help="Compare whole files rather than lines or rows.")
@options.field
@click.option(
    "--examples", metavar="N", type=click.IntRange(0), default=20, show_default=True, help="Groups to show."
)
@options.encoding
@click.option(
    "--no-special", "add_special", flag_value=False, default=True, help="Let the added BOS and EOS differ."
)
@options.literal
@click.option("--strict", is_flag=True, help="Also exit 1 when chats or special tokens' roles differ.")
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
    strict: bool,
    as_json: bool,
    csv: Path | None,
    access: Access,
) -> None:
    """Tell whether two tokenizers give the same ids.

    It compares the files, folders or standard input, or else the built-in probes: each line of plain
    text, with its line end, and the texts of each row of JSONL, JSON, CSV, TSV, Parquet or Arrow.
    It also renders a few probe chats with each side's template. Exits 1 when ids differ.
    """
    from tokviz.features.compare.records import diff_csv, diff_json
    from tokviz.features.compare.terminal import diff_lines
    from tokviz.features.diff.diff import diff

    if len(sources) != 2:
        raise InputError(f"diff takes two tokenizers, not {len(sources)}. Name them with -t FIRST -t SECOND.")
    with _with_piped(files) as paths, progress() as report:
        result = diff(
            sources[0],
            sources[1],
            paths,
            field=field,
            whole=whole,
            encoding=encoding,
            examples=examples,
            add_special=add_special,
            parse_special=parse_special,
            access=access,
            report=report,
        )
    if paths != files:
        result = result.without_folders()
    if as_json:
        print_json(diff_json(result))
    else:
        comparing.print_lines(diff_lines(result))
    passes = result.strictly_same if strict else result.same
    if csv:
        write_file(csv, diff_csv(result, empty=passes))
    raise SystemExit(0 if passes else 1)


@contextmanager
def _with_piped(files: tuple[Path, ...]) -> Iterator[tuple[Path, ...]]:
    """Standard input, named `-` or piped in place of files, is kept on disk so that memory stays flat."""
    dash = Path("-")
    if dash not in files and (files or sys.stdin.isatty()):
        yield files
        return
    with on_disk(sys.stdin.buffer, "stdin") as piped:
        given = files or ((dash,) if piped.stat().st_size else ())
        yield tuple(piped if path == dash else path for path in given)
