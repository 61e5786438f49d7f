"""What a response says of a row's tokens, in columns: their probabilities and their alternatives."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.picture.probabilities import Floats

NO_ID = -1


@dataclass(frozen=True)
class Alternative:
    """One of the likeliest tokens at a position. The token that was chosen may be among them."""

    id: int | None
    token: str  # As it is drawn, with escapes for hidden characters and for stray bytes.
    logprob: float | None


@dataclass(frozen=True, eq=False)
class Candidates:
    """Tokens that the model chose or could have chosen."""

    ids: Ints  # NO_ID where the response has none.
    labels: list[str]
    logprobs: Floats  # NaN where it has none.


@dataclass(frozen=True, eq=False)
class Sampling:
    """What a row has only if it comes from a response."""

    title: str  # `Prompt` or `Choice 2`.
    tokens: Candidates
    others: Candidates  # The alternatives of all tokens, end to end.
    bounds: Ints  # Token `i` has those from `bounds[i]` up to `bounds[i + 1]`.
    ranking: Floats  # The tokens' log probabilities with the server's stand-ins, which are the least likely.
    merged: Flags  # Which are listed as one token but are several, with the last one's id and probability.
    spelled: bool  # The ids are the chosen tokenizer's.
    has_all_ids: bool
    stop: str | None  # Why generation stopped, in the server's word.
    count: int  # Of its tokens. The server may have counted more than it lists.

    @property
    def scored(self) -> int:
        """How many tokens have a probability."""
        return int(np.count_nonzero(~np.isnan(self.tokens.logprobs)))

    @property
    def perplexity(self) -> float | None:
        """That of the tokens that have a probability, unless there are none or no float holds it."""
        loss = -float(np.nanmean(self.tokens.logprobs)) if self.scored else math.inf
        return math.exp(loss) if loss < 700 else None

    def alternatives(self, first: int, end: int) -> list[list[Alternative]]:
        """Return the alternatives of each token from `first` up to `end`."""
        bounds = self.bounds[first : end + 1]
        part = slice(bounds[0], bounds[-1])
        ids = [None if each == NO_ID else each for each in self.others.ids[part].tolist()]
        flat = list(map(Alternative, ids, self.others.labels[part], or_none(self.others.logprobs[part])))
        return [flat[start:stop] for start, stop in pairwise((bounds - bounds[0]).tolist())]


def or_none(logprobs: Floats) -> list[float | None]:
    """Return the values as a list, with None for NaN."""
    return [None if math.isnan(each) else each for each in logprobs.tolist()]


def least_likely(logprobs: Floats, most: int) -> Ints:
    """Return the indexes of up to `most` tokens that have a probability, the least likely first."""
    order = np.argsort(logprobs, kind="stable")[:most]
    return order[~np.isnan(logprobs[order])]
