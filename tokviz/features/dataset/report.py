"""How a dataset's summary reads, in a terminal, on the page and in a notebook."""

import json
from collections.abc import Sequence
from itertools import groupby

from tokviz.corpus.rows import listed
from tokviz.features.dataset.summary import BAD_ROW, PERCENTILES, UNREAD, Bar, Dataset, Example, Tally
from tokviz.features.decode.report import decoded_report
from tokviz.report.blocks import (
    HTML,
    NOTEBOOK,
    PAGE,
    TERMINAL,
    BarRow,
    Bars,
    Block,
    Button,
    Facts,
    Figures,
    FindingNote,
    Group,
    Inline,
    Only,
    Paragraph,
    Section,
)
from tokviz.runtime.wording import pluralize

_MOST_MESSAGES = 3
_LONGEST_NAMED = 5
_PERCENTILE_NAMES = {50: "median", 100: "longest"}


def dataset_report(summary: Dataset) -> Block:
    """Return the totals, a histogram of the rows' lengths, and the findings."""
    facts = _facts(summary)
    longest = [("Longest rows", _row_numbers(summary.longest[:_LONGEST_NAMED]))] if summary.longest else []
    totals = Section(
        "", [_headline(summary), Only(HTML, Facts(facts)), Only(TERMINAL, Facts([*facts, *longest]))]
    )
    lengths = Section("Rows by length in tokens", _histogram(summary)) if summary.rows else None
    findings = [_finding(tally) for tally in summary.findings] or [Paragraph("None.")]
    sample = (
        Only(NOTEBOOK, Section("The first rows", decoded_report(summary.sample))) if summary.sample else None
    )
    return [Group([totals, lengths]), Section("Findings", findings), sample]


def _headline(summary: Dataset) -> Block:
    about = "about " if summary.estimated else ""
    figures = [
        (f"{summary.rows:,}", "row" if summary.rows == 1 else "rows"),
        (f"{about}{summary.tokens:,}", "token" if summary.tokens == 1 else "tokens"),
    ]
    if summary.trained_label:
        figures.append((f"{summary.trained:,}", f"{summary.trained_label} ({summary.trained_share:.1%})"))
    if summary.bad_rows:
        figures.append((f"{summary.bad_rows:,}", "broken, skipped"))
    if summary.limit:
        figures.append((f"{summary.over_limit:,}", "over the limit"))
    return Figures(figures)


def _facts(summary: Dataset) -> list[tuple[str, str]]:
    shapes = ", ".join(f"{shape} ({rows:,})" for shape, rows in summary.shapes.most_common())
    facts = {"Read as": shapes or "nothing", "Rule": " / ".join(sorted(rule.words for rule in summary.rules))}
    if summary.unread_columns and all(tally.kind != UNREAD for tally in summary.findings):
        facts["Not read"] = listed(summary.unread_columns)
    if not summary.rows:
        return list(facts.items())
    if summary.estimated:
        facts["Estimated"] = f"the counts of {summary.estimated_rows:,} of {pluralize(summary.rows, 'row')}"
    facts["Length"] = ", ".join(
        f"{_PERCENTILE_NAMES.get(percent, f'p{percent}')} {summary.limit_for(percent):,}"
        for percent in PERCENTILES
    )
    if summary.shorter_sides:
        facts["Length"] += " (of a row's longer side)"
    facts |= _limit_facts(summary)
    facts["Unknown tokens"] = f"{summary.unknown:,}"
    facts["Losses"] = ", ".join(f"{count:,} {kind}" for kind, count in summary.losses.most_common()) or "none"
    facts["Engine"] = summary.engine
    return list(facts.items())


def _limit_facts(summary: Dataset) -> dict[str, str]:
    """Return how the rows fit the limit, the model's own length, and the rows that they are packed into."""
    facts, limit, stated = {}, summary.limit, summary.stated_length
    if not summary.cut_by_trainer:  # Or their whole lengths are not known.
        facts["Limit to choose"] = (
            f"{summary.limit_for(95):,} keeps 95% of rows whole, {summary.limit_for(99):,} keeps 99%"
        )
    if limit:
        cut = f"{pluralize(summary.over_limit, 'row')} ({summary.over_limit / summary.rows:.1%})"
        if summary.tokens_cut is not None:
            cut += f", losing {pluralize(summary.tokens_cut, 'token')}"
            if summary.trained_label:
                cut += f", {summary.trained_cut:,} of them {summary.trained_label}"
        facts[f"Cut at {limit:,}"] = cut
    if stated and summary.over_stated_length and not (limit and limit <= stated):
        facts["Model's length"] = f"{stated:,}, passed by {pluralize(summary.over_stated_length, 'row')}"
    if limit and summary.packed_rows:
        share = summary.tokens / (summary.packed_rows * limit)
        facts["Packed"] = f"into {pluralize(summary.packed_rows, 'row')} of {limit:,}, {share:.1%} full"
    return facts


def _histogram(summary: Dataset) -> Bars:
    """Return the bars, with the limit as a line between those that fit and those that are cut."""
    whole, cut = _split_at_limit(summary)
    rows: list[BarRow | str] = [BarRow(_bar_label(bar), bar.rows) for bar in whole]
    if summary.limit:
        effect = (
            f"{pluralize(summary.over_limit, 'longer row')} cut" if summary.over_limit else "no row is cut"
        )
        rows.append(f"✂ Limit {summary.limit:,}: {effect}")
    if any(bar.rows for bar in cut):  # A trainer's rows are no longer than the limit by now.
        rows += [BarRow(_bar_label(bar), bar.rows, tone="warn") for bar in cut]
    return Bars(rows)


def _split_at_limit(summary: Dataset) -> tuple[list[Bar], list[Bar]]:
    """Return the bars up to the limit and those past it. The bar that it falls in becomes two."""
    whole, cut, limit = [], [], summary.limit
    for bar in summary.histogram:
        if not limit or bar.longest <= limit:
            whole.append(bar)
        elif bar.shortest > limit:
            cut.append(bar)
        else:
            fitting = sum(rows for length, rows in summary.lengths.items() if bar.shortest <= length <= limit)
            whole.append(Bar(bar.shortest, limit, fitting))
            cut.append(Bar(limit + 1, bar.longest, bar.rows - fitting))
    return whole, cut


def _bar_label(bar: Bar) -> str:
    return f"{bar.shortest:,}–{bar.longest:,}" if bar.shortest < bar.longest else f"{bar.longest:,}"


def _finding(tally: Tally) -> Block:
    note = FindingNote(tally.kind, tally.severity, _message(tally), _where(tally))
    if tally.kind != BAD_ROW:
        return note
    # A terminal has no table in which to look up why each row is broken.
    causes = [Paragraph(f"  {each.file}:{each.row}: {each.message}") for each in tally.examples]
    if tally.count > len(tally.examples):
        causes.append(Paragraph("  --rows FILE lists them all."))
    skipped = FindingNote(tally.kind, tally.severity, "skipped.", pluralize(tally.count, "row"))
    return [Only(HTML, note), Only(TERMINAL, [skipped, causes])]


def _message(tally: Tally) -> str:
    """Return the first row's message, marked as such if other rows have other messages."""
    messages = list(dict.fromkeys(example.message for example in tally.examples))
    if tally.about != "rows":
        return " ".join(messages[:_MOST_MESSAGES])
    return tally.message if len(messages) == 1 else f"As in row {tally.examples[0].row}: {tally.message}"


def _where(tally: Tally) -> Inline:
    """Return the first rows that have the finding or, on the page, a button that filters the table."""
    if tally.about != "rows":
        return f"the {tally.about}"
    rows, more = pluralize(tally.count, "row"), ", …" if tally.count > len(tally.examples) else ""
    button = Button(f"Show {rows}", {"data-view": json.dumps({"flag": [tally.kind, tally.severity]})})
    return [Only(PAGE, button), Only(TERMINAL | NOTEBOOK, f"{rows}: {_row_numbers(tally.examples)}{more}")]


def _row_numbers(examples: Sequence[Example]) -> str:
    """Return the rows by file, as in `a.jsonl:1, 5; b.jsonl:2`."""
    return "; ".join(
        f"{file}:{', '.join(str(example.row) for example in group)}"
        for file, group in groupby(examples, lambda example: example.file)
    )
