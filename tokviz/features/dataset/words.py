"""What the terminal and the page both say of a dataset."""

from collections.abc import Sequence
from itertools import groupby

from tokviz.corpus.rows import listed
from tokviz.features.dataset.summary import PERCENTILES, UNREAD, Bar, Dataset, Example, Tally
from tokviz.runtime.wording import pluralize

_MOST_MESSAGES = 3


def facts(summary: Dataset) -> dict[str, str]:
    said = {
        "Read as": ", ".join(f"{shape} ({rows:,})" for shape, rows in summary.shapes.most_common())
        or "nothing"
    }
    if summary.unread_columns and all(tally.kind != UNREAD for tally in summary.findings):
        said["Not read"] = listed(summary.unread_columns)
    if not summary.rows:
        return said
    if summary.estimated:
        said["Estimated"] = f"the counts of {summary.estimated_rows:,} of {pluralize(summary.rows, 'row')}"
    said["Length"] = ", ".join(
        f"{ {50: 'median', 100: 'longest'}.get(percent, f'p{percent}') } {summary.limit_for(percent):,}"
        for percent in PERCENTILES
    )
    if summary.shorter_sides:
        said["Length"] += " (of a row's longer side)"
    said["Limit to choose"] = (
        f"{summary.limit_for(95):,} keeps 95% of rows whole, {summary.limit_for(99):,} keeps 99%"
    )
    if summary.limit:
        said[f"Cut at {summary.limit:,}"] = (
            f"{pluralize(summary.over_limit, 'row')} ({summary.over_limit / summary.rows:.1%}), losing "
            f"{pluralize(summary.tokens_cut, 'token')}, {summary.trained_cut:,} of them trained"
        )
    said["Unknown tokens"] = f"{summary.unknown:,}"
    said["Losses"] = ", ".join(f"{count:,} {kind}" for kind, count in summary.losses.most_common()) or "none"
    said["Engine"] = summary.engine
    return said


def tally_message(tally: Tally) -> str:
    """The first row's message, marked as such where other rows have other figures or places."""
    if tally.about != "rows":
        return " ".join(list(dict.fromkeys(example.message for example in tally.examples))[:_MOST_MESSAGES])
    alike = all(example.message == tally.message for example in tally.examples)
    return tally.message if alike else f"As in row {tally.examples[0].row}: {tally.message}"


def tally_places(tally: Tally) -> str:
    if tally.about != "rows":
        return f"the {tally.about}"
    more = tally.count > len(tally.examples)
    return f"{pluralize(tally.count, 'row')}: {places(tally.examples)}{', …' * more}"


def places(examples: Sequence[Example]) -> str:
    return "; ".join(
        f"{file}:{', '.join(str(example.row) for example in group)}"
        for file, group in groupby(examples, lambda example: example.file)
    )


def bar_label(bar: Bar) -> str:
    return f"{bar.shortest:,}–{bar.longest:,}" if bar.shortest < bar.longest else f"{bar.longest:,}"
