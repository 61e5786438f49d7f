"""Print the figures of docs/performance.md: `python -m benchmarks [--scale 0.1] [GROUP...]`.

A group is a module `bench_GROUP.py` whose `figures(scale)` yields each Figure.
"""

import os
from importlib import import_module
from pathlib import Path

import click

from benchmarks.figures import HEADER
from tests.samples import fill_tiktoken_cache

GROUPS = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice(GROUPS))
@click.option("--scale", default=1.0, help="Shrink the large inputs, for a quick look.")
def main(groups: tuple[str, ...], scale: float) -> None:
    os.environ["TRANSFORMERS_VERBOSITY"] = "error"
    fill_tiktoken_cache()
    for group in groups or GROUPS:
        print(f"\n### {group.capitalize()}\n\n{HEADER}", flush=True)
        for figure in import_module(f"benchmarks.bench_{group}").figures(scale):
            print(figure.row, flush=True)


if __name__ == "__main__":
    main()
