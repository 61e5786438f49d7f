"""The Compare tab's jobs, and the loading of the tokenizers in a picker of several.

A job runs in a worker and draws its result there, since a result holds its tokenizers.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tokviz.core.tokenizer import Tokenizer
from tokviz.features.check.check import check
from tokviz.features.check.report import check_csv, check_json, check_report
from tokviz.features.compare.each_tokenizer import Failed, Sources, load_rows
from tokviz.features.diff.diff import diff
from tokviz.features.diff.report import diff_csv, diff_json, diff_report
from tokviz.features.languages.languages import languages
from tokviz.features.languages.report import languages_csv, languages_json, languages_report
from tokviz.report.export import json_text
from tokviz.report.html import page_html
from tokviz.runtime.errors import InputError, LoadError
from tokviz.runtime.wording import Report
from tokviz.web.messages import message_for

if TYPE_CHECKING:
    from tokviz.web.site import Site  # It imports gradio, which a worker must not wait for.

# What to call each source. An upload's source is a random string, with which anyone could load it.
Labels = Mapping[str, str]


class Rendered(NamedTuple):
    """A result for the page, and its two downloads."""

    html: str
    csv: str
    json: str


def load_picked(site: "Site", sources: Sequence[str] | None) -> list[Tokenizer | Failed]:
    """Load a picker's tokenizers in the server rather than the worker, so that its cache and limits apply."""
    if not sources or not all(sources):
        raise InputError("No tokenizer is picked. Pick one, or type its name.")
    return [
        replace(row, error=message_for(LoadError(row.error), site.settings))
        if isinstance(row, Failed)
        else row
        for row in load_rows(list(map(str, sources)), site.access)
    ]


def labels_of(site: "Site", sources: Sequence[str]) -> dict[str, str]:
    return {source: site.label(source) for source in map(str, sources)}


def labelled(rows: Sequence[Any], labels: Labels) -> list[Any]:
    """Return copies of dataclasses that have a `tokenizer`, with its label there."""
    return [replace(row, tokenizer=labels.get(row.tokenizer, row.tokenizer)) for row in rows]


def run_check(sources: Sources, labels: Labels, text: str | None, report: Report) -> Rendered:
    result = check(sources, text, report=report)
    html = page_html(check_report(result, labels))  # Its links need the sources.
    result = replace(result, rows=labelled(result.rows, labels))
    return Rendered(html, check_csv(result), json_text(check_json(result)))


def run_diff(
    sides: Sequence[Tokenizer], labels: Labels, names: Mapping[Path, str], **options: Any
) -> Rendered:
    result = diff(sides[0], sides[1], list(names), **options)
    # An upload's folder is not for visitors to see.
    examples = [
        replace(each, found_in=names.get(Path(each.found_in), each.found_in)) for each in result.examples
    ]
    first, second = (labels.get(source, source) for source in (result.first, result.second))
    result = replace(result, first=first, second=second, examples=examples)
    return Rendered(page_html(diff_report(result)), diff_csv(result), json_text(diff_json(result)))


def run_languages(sources: Sources, labels: Labels, paths: list[Path], **options: Any) -> Rendered:
    result = languages(sources, paths or None, **options)
    costs = [labelled(each, labels) for each in result.by_tokenizer]
    result = replace(result, by_tokenizer=costs, failed=labelled(result.failed, labels))
    html = page_html(languages_report(result))
    return Rendered(html, languages_csv(result), json_text(languages_json(result)))
