"""How a response reads: its summary, its scale, its least likely tokens, and its text in a terminal."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from tokviz.features.chat.report import legend
from tokviz.features.decode.response_rows import PROMPT
from tokviz.features.decode.row import Row
from tokviz.features.decode.sampling import NO_ID, Sampling, least_likely
from tokviz.picture.probabilities import SHADES, percent, segment_shades
from tokviz.report.blocks import Block, Column, Inline, Picture, Span, Table
from tokviz.runtime.wording import pluralize

if TYPE_CHECKING:
    from rich.text import Text

_LEAST_LIKELY = 5
_ALTERNATIVES = 5


def about_response(rows: Sequence[Row]) -> str:
    """Return a line such as `8 tokens · perplexity 1.13 · stop reason: length`."""
    samplings = [row.sampling for row in rows if row.sampling]
    choices = [each for each in samplings if each.title != PROMPT] or samplings
    if len(choices) > 1:
        return pluralize(len(choices), "choice")
    (sampling,) = choices
    listed, scored, perplexity = len(sampling.tokens.ids), sampling.scored, sampling.perplexity
    parts = [pluralize(sampling.count, "token") if sampling.count else "no tokens are listed"]
    if len(samplings) > 1:
        parts[0] = f"{sampling.title}: {parts[0]}"
    if 0 < listed < sampling.count:
        parts[0] += f", {listed:,} of them listed"
    if perplexity is not None:
        over = f" over the {scored:,} with a probability" if scored < sampling.count else ""
        parts.append(f"perplexity {perplexity:{',.2f' if perplexity < 1e6 else '.2e'}}{over}")
    if sampling.title != PROMPT:
        parts.append(
            f"stop reason: {sampling.stop}" if sampling.stop else "no stop reason, so it may be cut off"
        )
    return " · ".join(parts)


def token_words(sampling: Sampling, index: int) -> str:
    """Return a token's id, probability and alternatives, for a tooltip."""
    token_id = sampling.tokens.ids[index]
    parts = [
        f"id {token_id}" if token_id != NO_ID else "",
        _probability(sampling, index),
        _alternatives(sampling, index),
    ]
    return " · ".join(filter(None, parts))


def least_likely_table(rows: Sequence[Row]) -> Block:
    """Return the least likely tokens of the choices, or of the prompts if only those have probabilities."""
    found = [
        (each.ranking[index], each, index)
        for each in stepped_through(rows)
        for index in least_likely(each.ranking, _LEAST_LIKELY).tolist()
    ]
    lines: list[list[Inline]] = [
        [
            Span(f"“{each.tokens.labels[index]}”", mono=True, verbatim=True),
            f"{each.title}, {index}" if len(rows) > 1 else str(index),
            _probability(each, index),
            Span(_alternatives(each, index), verbatim=True),
        ]
        for _, each, index in sorted(found, key=lambda token: token[0])[:_LEAST_LIKELY]
    ]
    numbers = [Column("index", number=True), Column("probability", number=True)]
    return Table([Column("least likely"), *numbers, Column("likeliest there")], lines)


def stepped_through(rows: Sequence[Row]) -> list[Sampling]:
    """Return those rows' samplings among which the least likely tokens are sought."""
    scored = [row.sampling for row in rows if row.sampling and row.sampling.scored]
    return [each for each in scored if each.title != PROMPT] or scored


def shaded_text(row: Row) -> Picture:
    """Return a row's tokens for a terminal."""
    return Picture(terminal=partial(_shaded_text, row))


def _probability(sampling: Sampling, index: int) -> str:
    if np.isnan(logprob := sampling.tokens.logprobs[index]):
        return "no probability" if np.isnan(sampling.ranking[index]) else "very low"
    return percent(logprob) + (" for its end" if sampling.merged[index] else "")


def _alternatives(sampling: Sampling, index: int) -> str:
    alternatives = sampling.alternatives(index, index + 1)[0][:_ALTERNATIVES]
    return ", ".join(
        f"“{each.token}” {percent(each.logprob)}" for each in alternatives if each.logprob is not None
    )


def _shaded_text(row: Row) -> "Text":
    from tokviz.picture.terminal import shaded  # It imports rich, which JSON and HTML do not need.

    assert row.sampling
    segments, labels = row.segments, row.sampling.tokens.labels
    shades = segment_shades(row.sampling.tokens.logprobs, segments) % len(SHADES)
    spans, firsts = pairwise(segments.bounds.tolist()), segments.firsts.tolist()
    texts = [
        row.shown[start:end] or f"⟨{labels[first]}⟩"
        for (start, end), first in zip(spans, firsts, strict=False)
    ]
    return shaded(texts, np.diff(firsts).tolist(), shades.tolist())


def _scale_text() -> "Text":
    from tokviz.picture.terminal import scale_text

    return scale_text()


SCALE: Inline = [legend({shade.name: shade.css for shade in SHADES}), Picture(terminal=_scale_text)]
