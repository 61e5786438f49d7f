"""Several tokenizers on one text, and the places where they cut it differently."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tokviz.core.arrays import Ints, code_points, running_total, shared_prefix
from tokviz.core.notebook import Drawable
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.features.compare.each_tokenizer import Failed, Sources, Step, for_each_tokenizer
from tokviz.loading.access import Access
from tokviz.runtime.wording import Report, silent


@dataclass(frozen=True)
class Side:
    """One tokenizer's tokens and losses on the text."""

    tokenizer: str
    count: int
    exact: bool
    unknown_ratio: float
    first_difference: int | None
    losses: dict[str, int]  # How many there are of each kind.
    tokens: Tokens = field(repr=False)


@dataclass(frozen=True)
class Comparison(Drawable):
    """A row for each tokenizer, and the spans of the text that they cut differently."""

    text: str = field(repr=False)
    rows: list[Side | Failed]
    differing_starts: Ints
    differing_ends: Ints

    def _blocks(self) -> Any:
        from tokviz.features.compare.report import compare_report

        return compare_report(self)


def compare(
    sources: Sources,
    text: str,
    *,
    add_special: bool = True,
    parse_special: bool = True,
    access: Access | None = None,
    report: Report = silent,
) -> Comparison:
    """Return each tokenizer's tokens, count and losses, and the spans in which their cuts differ."""

    def side(tokenizer: Tokenizer, _: Step) -> Side:
        tokens = tokenizer.encode(text, add_special, parse_special)
        return Side(
            tokenizer=tokenizer.source,
            count=len(tokens),
            exact=tokens.exact,
            unknown_ratio=tokens.unknown_ratio,
            first_difference=first_difference(tokens),
            losses=tokens.losses.counts(),
            tokens=tokens,
        )

    rows = for_each_tokenizer(sources, access, side, report)
    return Comparison(text, rows, *differing_cuts([row.tokens for row in rows if isinstance(row, Side)]))


def differing_cuts(tokens: Sequence[Tokens]) -> tuple[Ints, Ints]:
    """Return the starts and ends of the stretches between shared cuts that are cut differently.

    A cut is shared where no token of any of them lies across it. A stretch is cut alike when their tokens
    end at the same offsets in it, so it does not matter whether a word's token holds the space before it.
    Tokens that stand for no text cut nothing.
    """
    if len(tokens) < 2:
        return np.zeros(0, np.int32), np.zeros(0, np.int32)
    offsets = len(tokens[0].text) + 1
    ends_at = []  # For each tokenizer, how many of its tokens end at each offset.
    opened = np.zeros(offsets, np.int64)  # The change, at each offset, in how many tokens lie across it.
    for each in tokens:
        holds_text = each.ends > each.starts
        ends_at.append(np.bincount(each.ends[holds_text], minlength=offsets))
        opened += np.bincount(each.starts[holds_text] + 1, minlength=offsets) - ends_at[-1]
    shared_cuts = np.flatnonzero(np.cumsum(opened) == 0).astype(np.int32)

    disputed = np.logical_or.reduce([ends != ends_at[0] for ends in ends_at[1:]])
    disputes_up_to_cut = running_total(disputed)[shared_cuts + 1]
    differs = np.diff(disputes_up_to_cut) > 0
    return shared_cuts[:-1][differs], shared_cuts[1:][differs]


def first_difference(tokens: Tokens) -> int | None:
    """Return the offset at which the decoded text first departs from the text, or the shorter one ends."""
    return None if tokens.exact else shared_prefix(code_points(tokens.text), code_points(tokens.decoded))
