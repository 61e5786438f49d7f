"""`tokviz train`: a new or extended tokenizer."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tokviz.backends.split_patterns import BY_NAME
from tokviz.cli import options
from tokviz.cli.command import Command
from tokviz.cli.output import print_json, print_report, progress
from tokviz.cli.paths import Files, NamedPath, one_path
from tokviz.features.train.recipes import DEFAULT_HOLDOUT, DEFAULT_RECIPE, DEFAULT_SIZE, RECIPES


@click.command("train", cls=Command)
@click.argument("files", metavar="[FILE]...", cls=Files)
@click.option(
    "--recipe",
    type=click.Choice(list(RECIPES), case_sensitive=False),
    default=DEFAULT_RECIPE,
    show_default=True,
    help="The kind of tokenizer.",
)
@click.option(
    "--like",
    metavar="SOURCE",
    type=one_path,
    help="Train a new vocabulary with this tokenizer's pipeline, special tokens and chat template.",
)
@click.option("--extend", metavar="SOURCE", type=one_path, help="Keep every id of this BPE, and add tokens.")
@click.option("--add", type=int, metavar="N", help="How many tokens --extend adds.")
@click.option(
    "--vocab-size",
    type=int,
    metavar="N",
    help=f"Special tokens included.  [default: {DEFAULT_SIZE}, or the largest of --sweep]",
)
@click.option("--min-frequency", type=int, metavar="N", help="Learn nothing that is seen less often.")
@click.option(
    "--special",
    "--special-token",
    "special_tokens",
    metavar="TOKEN",
    multiple=True,
    help="One more special token. Repeat for several.",
)
@click.option("--bos", is_flag=True, help="Put BOS before every text.")
@click.option("--eos", is_flag=True, help="Put EOS after every text.")
@click.option("--segment", type=click.Choice(["zh"]), help="Split Chinese into words first.")
@click.option(
    "--holdout",
    metavar="SHARE",
    default=DEFAULT_HOLDOUT,
    show_default=True,
    help="Of the lines, kept to measure on (at most 1 MB).",
)
@click.option(
    "--sweep",
    metavar="N,N,...",
    default="",
    help="Also measure these vocabulary sizes, or numbers of added tokens.",
)
@options.field
@options.plain
@options.encoding
@click.option("--name", metavar="NAME", help="Of the new folder in models/.  [default: CORPUS-RECIPE]")
@click.option("--out", metavar="DIR", type=NamedPath(), help="Write this folder instead.")
@click.option("--force", is_flag=True, help="Replace the tokenizer that is there.")
@options.sources
@options.access
@options.as_json
def command(
    files: tuple[Path, ...], sweep: str, sources: tuple[str, ...], as_json: bool, **chosen: Any
) -> None:
    """Train a tokenizer on a corpus, and measure it beside any -t tokenizers.

    A FILE is plain text, JSONL, JSON, CSV, TSV, Parquet or Arrow, perhaps as .gz or .zst, a folder of
    them, or - for standard input.
    """
    from tokviz.features.train.plan import sizes_in
    from tokviz.features.train.train import train

    if click.get_current_context().get_parameter_source("recipe") is ParameterSource.DEFAULT:
        del chosen["recipe"]
    chosen["pattern"] = chosen["access"].pattern
    with progress() as report:
        training = train(files, sweep=sizes_in(sweep), tokenizers=sources, report=report, **chosen)
    if as_json:
        print_json(training)
    else:
        from tokviz.features.train.report import training_report

        print_report(training_report(training))


for parameter in command.params:
    if isinstance(parameter, click.Option) and parameter.name == "pattern":
        parameter.help = (
            "The split of byte-bpe (o200k_base unless given), and of an unknown rank file: "
            f"a regular expression, or one of {', '.join(BY_NAME)}."
        )
