"""A dataset's summary for the page."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from html import escape

from tokviz.core.findings import KINDS, WARNING, Finding
from tokviz.features.dataset.browsing.page import View
from tokviz.features.dataset.summary import Bar, Dataset, Tally
from tokviz.features.dataset.words import bar_label, facts, tally_message, tally_places
from tokviz.picture.visible import visible
from tokviz.runtime.wording import pluralize

_MOST_FINDINGS = 20


def dataset_html(summary: Dataset, live: bool = True) -> str:
    """Unless `live`, it has no controls, and a finding names its first rows instead."""
    figures = {
        "rows": f"{summary.rows:,}",
        "tokens" + " (an estimate)" * summary.estimated: f"{summary.tokens:,}",
        f"trained ({summary.trained_share:.1%})": f"{summary.trained:,}",
        "broken, skipped": f"{summary.bad_rows:,}",
    }
    if summary.limit:
        figures["over the limit"] = f"{summary.over_limit:,}"
    head = "".join(f"<div><b>{figure}</b>{name}</div>" for name, figure in figures.items())
    said = "".join(f"<dt>{name}</dt><dd>{text_html(words)}</dd>" for name, words in facts(summary).items())
    lengths = f'<section class="tv-card"><h3>Rows by length in tokens</h3>{_histogram(summary)}</section>'
    findings = "".join(_tally(tally, live) for tally in summary.findings) or "<p>None.</p>"
    return (
        f'<div class="dataset-summary"><section class="tv-card tv-stack"><div class="tv-figures">{head}</div>'
        f'<dl class="tv-facts">{said}</dl></section>{lengths if summary.rows else ""}'
        f'<section class="tv-card dataset-findings"><h3>Findings</h3>{findings}</section></div>'
    )


def findings_html(findings: Sequence[Finding]) -> str:
    listed = "".join(
        f'<div class="dataset-finding">{finding_title(each.kind, each.severity)}'
        f"<p>{text_html(each.message)}</p></div>"
        for each in findings[:_MOST_FINDINGS]
    )
    more = len(findings) - _MOST_FINDINGS
    return listed + f'<p class="tv-muted">And {pluralize(more, "more finding")}.</p>' * (more > 0)


def finding_title(kind: str, severity: str, more: str = "") -> str:
    badge = f'<span class="tv-badge{" tv-warn" * (severity == WARNING)}">{severity}</span>'
    return (
        f'<div class="dataset-line">{badge}'
        f'<b>{KINDS[kind].title}</b><small class="tv-mono">{kind}</small>{more}</div>'
    )


def view_json(view: View) -> str:
    """For an attribute of a control that asks for this view of the rows."""
    return escape(json.dumps(asdict(view)))


def text_html(text: str) -> str:
    return escape(visible(text))


def _tally(tally: Tally, live: bool) -> str:
    view = view_json(View(flag=(tally.kind, tally.severity)))
    rows = pluralize(tally.count, "row")
    show = (
        f'<button class="tv-link dataset-end" data-view="{view}">Show {rows}</button>'
        if live and tally.about == "rows"
        else f'<span class="tv-muted dataset-end">{text_html(tally_places(tally))}</span>'
    )
    return (
        f'<div class="dataset-finding" data-kind="{tally.kind}">'
        f"{finding_title(tally.kind, tally.severity, show)}<p>{text_html(tally_message(tally))}</p></div>"
    )


def _histogram(summary: Dataset) -> str:
    """The limit is a line between two bars, so it parts the bar that it falls in."""
    whole, cut = _parted_at_limit(summary)
    most = max((bar.rows for bar in whole + cut), default=1)

    def lines(bars: list[Bar], style: str) -> str:
        return "".join(
            f'<tr><th scope="row">{bar_label(bar)}</th><td>'
            + f'<i class="{style}" style="width:{100 * bar.rows / most:.1f}%"></i>' * bool(bar.rows)
            + f"</td><td>{bar.rows:,}</td></tr>"
            for bar in bars
        )

    limit = ""
    if summary.limit:
        below = (
            f"{pluralize(summary.over_limit, 'longer row')} cut" if summary.over_limit else "no row is cut"
        )
        words = f"✂ Limit {summary.limit:,}: {below}"
        limit = f'<tr class="dataset-limit"><td colspan="3"><span>{words}</span></td></tr>'
    body = lines(whole, "dataset-whole") + limit + lines(cut, "dataset-cut")
    return f'<table class="dataset-histogram">{body}</table>'


def _parted_at_limit(summary: Dataset) -> tuple[list[Bar], list[Bar]]:
    whole, cut, limit = [], [], summary.limit
    for bar in summary.histogram:
        if not limit or bar.longest <= limit:
            whole.append(bar)
        elif bar.shortest > limit:
            cut.append(bar)
        else:
            kept = sum(rows for length, rows in summary.lengths.items() if bar.shortest <= length <= limit)
            whole.append(Bar(bar.shortest, limit, kept))
            cut.append(Bar(limit + 1, bar.longest, bar.rows - kept))
    return whole, cut
