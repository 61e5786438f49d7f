"""A dataset's summary in a terminal."""

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from tokviz.features.chat.report import finding_line, token_count
from tokviz.features.dataset.summary import BAD_ROW, Dataset
from tokviz.features.dataset.words import bar_label, facts, places, tally_message, tally_places
from tokviz.picture.visible import visible
from tokviz.runtime.wording import pluralize

_BAR_WIDTH = 40


def dataset_text(summary: Dataset) -> RenderableType:
    head = [pluralize(summary.rows, "row"), token_count(summary.tokens, summary.estimated)]
    head.append(f"{summary.trained:,} trained ({summary.trained_share:.1%})")
    if summary.bad_rows:
        head.append(f"{pluralize(summary.bad_rows, 'broken row')} skipped")
    said = Table.grid(padding=(0, 2))
    for name, words in facts(summary).items():
        said.add_row(Text(name, "dim"), Text(visible(words)))
    if summary.longest:
        said.add_row(Text("Longest rows", "dim"), Text(visible(places(summary.longest[:5]))))
    parts: list[RenderableType] = [Text(" · ".join(head), "bold"), said, Text(), _histogram(summary), Text()]
    for tally in summary.findings:
        where = tally_places(tally)
        if tally.kind != BAD_ROW:
            parts.append(finding_line(tally.severity, tally.kind, visible(where), tally_message(tally)))
            continue
        parts.append(finding_line(tally.severity, tally.kind, pluralize(tally.count, "row"), "skipped."))
        parts += [Text(visible(f"  {each.file}:{each.row}: {each.message}")) for each in tally.examples]
        if tally.count > len(tally.examples):
            parts.append(Text("  --rows FILE lists them all."))
    return Group(*parts)


def _histogram(summary: Dataset) -> Table:
    table = Table(box=None, pad_edge=False, header_style="dim")
    table.add_column("tokens", justify="right")
    table.add_column("rows", justify="right")
    table.add_column()
    bars = summary.histogram
    most = max((bar.rows for bar in bars), default=1)
    for bar in bars:
        cut = summary.limit and bar.longest > summary.limit
        drawn = "█" * round(_BAR_WIDTH * bar.rows / most) or "▏" * bool(bar.rows)
        table.add_row(bar_label(bar), f"{bar.rows:,}", Text(drawn, "yellow" if cut else "blue"))
    return table
