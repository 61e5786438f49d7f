"""A page of a vocabulary as terminal text and CSV."""

from collections.abc import Iterator

from rich.table import Table

from tokviz.features.vocab.index import KINDS, MakeUp
from tokviz.features.vocab.vocab import VocabPage
from tokviz.picture.visible import visible
from tokviz.report.export import csv_text
from tokviz.runtime.wording import pluralize

CAUSES = {
    "model": "the model cuts its text otherwise",
    "split": "the split cuts its text",
    "normalizer": "the normalizer changes its text",
}
_BAR = 30


def vocabulary_csv(page: VocabPage) -> str:
    names = ["id", "piece", "text", "length", "kinds", *_further_columns(page)]
    records = (vars(each) | {"kinds": " ".join(each.kinds)} for each in page.tokens)
    return csv_text(names, ([record[name] for name in names] for record in records))


def _further_columns(page: VocabPage) -> list[str]:
    return ["count"] * bool(page.usage) + ["cause"] * any(each.cause for each in page.tokens)


def extent(page: VocabPage) -> str:
    """`51–100 of 344 matches among 50,257 tokens`"""
    size = pluralize(page.size, "token")
    matches = f"{page.total:,} {'match' if page.total == 1 else 'matches'} among {size}"
    whole = size if page.total == page.size else matches
    if 0 < len(page.tokens) < page.total:
        return f"{page.offset + 1:,}–{page.offset + len(page.tokens):,} of {whole}"
    return whole


def tokens_table(page: VocabPage) -> Table:
    table = Table(box=None, pad_edge=False)
    names = ["id", "text", "piece", "length", *_further_columns(page), "kinds"]
    for name in names:
        is_number = name in ("id", "length", "count")
        table.add_column(name, justify="right" if is_number else "left", overflow="fold")
    for each in page.tokens:
        cells = {
            "id": str(each.id),
            "text": f'"{visible(each.text)}"',
            "piece": visible(each.piece),
            "length": str(each.length),
            "count": f"{each.count or 0:,}",
            "cause": CAUSES.get(each.cause or ""),
            "kinds": " ".join(each.kinds),
        }
        table.add_row(*(cells[name] for name in names))
    return table


def charts(make_up: MakeUp) -> dict[str, dict[str, int]]:
    return {
        "Tokens by script": make_up.scripts,
        "Tokens by length, in characters": make_up.lengths,
        "Tokens by kind": {KINDS[kind]: count for kind, count in make_up.kinds.items()},
    }


def make_up_lines(make_up: MakeUp) -> Iterator[str]:
    for title, counts in charts(make_up).items():
        yield title
        most, width = max([1, *counts.values()]), max(map(len, counts), default=0)
        for name, count in counts.items():
            yield f"  {name:<{width}} {count:>8,} {'█' * round(_BAR * count / most)}".rstrip()
