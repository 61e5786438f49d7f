"""The Compare tab's jobs. They run in a worker, and render there, since a result holds its tokenizers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tokviz.features.check.check import check
from tokviz.features.check.html import check_html
from tokviz.features.compare import records
from tokviz.features.compare.each_tokenizer import Sources
from tokviz.features.compare.html_parts import Labels
from tokviz.features.diff.diff import DiffOptions, Sides, diff_sides
from tokviz.features.diff.html import diff_html
from tokviz.features.languages.html import languages_html
from tokviz.features.languages.languages import languages
from tokviz.report.export import json_text
from tokviz.runtime.wording import Report


class Rendered(NamedTuple):
    """The two files call an upload by its label: its source would let any reader of them load it."""

    html: str
    csv: str
    json: str


def run_check(sources: Sources, labels: Labels, text: str | None, report: Report) -> Rendered:
    result = check(sources, text, report=report)
    saved = replace(result, rows=labelled(result.rows, labels))
    return Rendered(
        check_html(result, labels), records.check_csv(saved), json_text(records.check_json(saved))
    )


def run_diff(
    sides: Sides, labels: Labels, paths: list[Path], options: DiffOptions, report: Report
) -> Rendered:
    result = diff_sides(sides, paths, options, report=report).without_folders()
    first, second = (labels.get(source, source) for source in (result.first, result.second))
    saved = replace(result, first=first, second=second)
    return Rendered(diff_html(result, labels), records.diff_csv(saved), json_text(records.diff_json(saved)))


def run_languages(sources: Sources, labels: Labels, paths: list[Path], **options: Any) -> Rendered:
    result = languages(sources, paths or None, **options)
    costs = [labelled(each, labels) for each in result.by_tokenizer]
    saved = replace(result, by_tokenizer=costs, failed=labelled(result.failed, labels))
    json = json_text(records.languages_json(saved))
    return Rendered(languages_html(result, labels), records.languages_csv(saved), json)


def labelled(rows: Sequence[Any], labels: Labels) -> list[Any]:
    """Dataclasses that have a `tokenizer`, with its label there."""
    return [replace(row, tokenizer=labels.get(row.tokenizer, row.tokenizer)) for row in rows]
