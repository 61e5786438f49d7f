"""`tokviz diff`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from tokviz.cli import options
from tokviz.cli.command import Command
from tokviz.cli.output import print_json, print_report, progress, write_file
from tokviz.cli.paths import Files
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import on_disk


@click.command("diff", cls=Command)
@click.argument("files", cls=Files)
@options.sources
@click.option("--whole", is_flag=True, help="Compare each file as one text, in memory.")
@options.field
@options.plain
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
@options.csv_file
@options.access
def command(
    files: tuple[Path, ...],
    sources: tuple[str, ...],
    strict: bool,
    as_json: bool,
    csv: Path | None,
    **choices: Any,
) -> None:
    """Tell whether two tokenizers give the same ids.

    It compares the files, folders or standard input, or else the built-in probes: plain text as it runs
    on from line to line, and the texts of each row of JSONL, JSON, CSV, TSV, Parquet or Arrow.
    It also renders a few probe chats with each side's template. Exits 1 when ids differ.

    One side may be a running llama.cpp or vLLM: -t server:http://127.0.0.1:8080, with any key in
    TOKVIZ_SERVER_KEY.
    """
    from tokviz.features.diff.diff import diff
    from tokviz.features.diff.report import diff_csv, diff_json, diff_report

    if len(sources) != 2:
        raise InputError(f"diff takes two tokenizers, not {len(sources)}. Name them with -t FIRST -t SECOND.")
    with _or_piped(files) as paths, progress() as report:
        result = diff(sources[0], sources[1], paths, report=report, **choices)
    if as_json:
        print_json(diff_json(result))
    else:
        print_report(diff_report(result))
    if csv:
        write_file(csv, diff_csv(result))
    passes = result.strictly_same if strict else result.same
    raise SystemExit(0 if passes else 1)


@contextmanager
def _or_piped(files: tuple[Path, ...]) -> Iterator[tuple[Path, ...]]:
    """Yield the files or, without any, a copy of standard input if something is piped in."""
    if files or sys.stdin is None or sys.stdin.isatty():
        yield files
        return
    with on_disk(sys.stdin.buffer.read, "stdin") as piped:
        yield (piped,) if piped.stat().st_size else ()
