"""Several tokenizers on one text, and the places where they cut it differently."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tokviz.core.arrays import Ints, code_points, running_total
from tokviz.core.notebook import Drawable
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.features.compare.each_tokenizer import Failed, Sources, Step, for_each_tokenizer
from tokviz.loading.access import Access
from tokviz.runtime.progress import Report, silent


@dataclass(frozen=True)
class Side:
    tokenizer: str
    count: int
    exact: bool
    unknown_ratio: float
    first_difference: int | None
    losses: dict[str, int]  # How many there are of each kind.
    tokens: Tokens = field(repr=False)


@dataclass(frozen=True)
class Comparison(Drawable):
    text: str = field(repr=False)
    rows: list[Side | Failed]
    differing_starts: Ints
    differing_ends: Ints


def compare(
    sources: Sources,
    text: str,
    *,
    add_special: bool = True,
    parse_special: bool = True,
    access: Access | None = None,
    report: Report = silent,
) -> Comparison:
    """Each tokenizer's tokens, count and losses, and the stretches of the text where their cuts differ."""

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
    """The starts and ends of the stretches between shared cuts that the tokenizers cut differently.

    A cut is shared where no token of any of them lies across it. A stretch is cut alike when their tokens
    end at the same places in it, so it does not matter whether a word's token holds the space before it.
    Tokens that stand for no text cut nothing.
    """
    if len(tokens) < 2:
        return np.zeros(0, np.int32), np.zeros(0, np.int32)
    places = len(tokens[0].text) + 1
    crossing = np.zeros(places, np.int64)
    endings = []
    for each in tokens:
        holds_text = each.ends > each.starts
        endings.append(np.bincount(each.ends[holds_text], minlength=places))
        crossing += np.bincount(each.starts[holds_text] + 1, minlength=places) - endings[-1]
    shared = np.flatnonzero(np.cumsum(crossing) == 0).astype(np.int32)
    disputed = np.logical_or.reduce([ending != endings[0] for ending in endings[1:]])
    differs = np.diff(running_total(disputed)[shared + 1]) > 0
    return shared[:-1][differs], shared[1:][differs]


def first_difference(tokens: Tokens) -> int | None:
    """Where the decoded text first departs from the text; if it only ends early or runs on, at that end."""
    if tokens.exact:
        return None
    length = min(len(tokens.text), len(tokens.decoded))
    unequal = code_points(tokens.text[:length]) != code_points(tokens.decoded[:length])
    return int(np.append(unequal, True).argmax())
