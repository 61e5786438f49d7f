"""The four comparisons in a notebook."""

from dataclasses import replace
from functools import partial

import numpy as np

from tokviz.core.tokens import Tokens
from tokviz.features.chat.report import legend_html
from tokviz.features.check.check import RoundTrips
from tokviz.features.check.html import check_html
from tokviz.features.compare import html_parts, words
from tokviz.features.compare.compare import Comparison, Side
from tokviz.features.compare.each_tokenizer import Failed
from tokviz.features.diff.diff import EXAMPLES, Difference
from tokviz.features.diff.html import diff_html
from tokviz.features.languages.html import languages_tables
from tokviz.features.languages.languages import Costs
from tokviz.picture.html import sheet_html
from tokviz.picture.visible import visible
from tokviz.report.blocks import CHARACTERS_PER_TOKEN, NOTEBOOK_TOKENS

_MOST_TOKENIZERS = 12
_MOST_LANGUAGES = 250
_COMPARED_TOKENS = 3 * NOTEBOOK_TOKENS  # For all tokenizers together.


def compare_view(result: Comparison) -> str:
    rows = result.rows[:_MOST_TOKENIZERS]
    most = min(NOTEBOOK_TOKENS, _COMPARED_TOKENS // len(rows))
    sheets = [
        html_parts.failure(row, {}, live=False)
        if isinstance(row, Failed)
        else sheet_html(row.tokens, most, most * CHARACTERS_PER_TOKEN, partial(_disputed, result, row.tokens))
        for row in rows
    ]
    if sum(isinstance(row, Side) for row in result.rows) > 1:
        legend = legend_html({"cut differently": "tv-c0 tv-disputed"}) * bool(len(result.differing_starts))
        sheets.append(
            f'<p class="tv-notice">{html_parts.in_order(words.differing_cuts(result))} {legend}</p>'
        )
    return html_parts.stack(_first_of(len(result.rows), _MOST_TOKENIZERS, "tokenizers"), *sheets)


def check_view(result: RoundTrips) -> str:
    drawn = check_html(replace(result, rows=result.rows[:_MOST_TOKENIZERS]), {}, live=False)
    return _first_of(len(result.rows), _MOST_TOKENIZERS, "tokenizers") + drawn


def diff_view(result: Difference) -> str:
    drawn, rest = result.examples[:EXAMPLES], result.examples[EXAMPLES:]
    not_shown = result.not_shown + sum(example.count for example in rest)
    names = html_parts.facts([("First", visible(result.first)), ("Second", visible(result.second))])
    return html_parts.stack(
        f'<div class="tv-card">{names}</div>',
        diff_html(replace(result, examples=drawn, not_shown=not_shown), {}, live=False),
    )


def languages_view(result: Costs) -> str:
    costs = [each[:_MOST_LANGUAGES] for each in result.by_tokenizer[:_MOST_TOKENIZERS]]
    return (
        _first_of(len(result.by_tokenizer), _MOST_TOKENIZERS, "tokenizers")
        + _first_of(len(result.failed), _MOST_TOKENIZERS, "failures")
        + _first_of(len(result.texts), _MOST_LANGUAGES, "languages")
        + languages_tables(replace(result, by_tokenizer=costs, failed=result.failed[:_MOST_TOKENIZERS]))
    )


def _disputed(result: Comparison, tokens: Tokens, first: int, end: int) -> str:
    last = int(tokens.ends[end - 1]) - 1
    stretch = int(np.searchsorted(result.differing_starts, last, "right")) - 1
    inside = stretch >= 0 and tokens.starts[end - 1] <= last < result.differing_ends[stretch]
    return " tv-disputed" if inside else ""


def _first_of(count: int, most: int, what: str) -> str:
    return f'<p class="tv-notice">Only the first {most} of {count:,} {what} are drawn.</p>' * (count > most)
