"""The tokens that are unreachable on one side, and that the other side either produces or lacks."""

from dataclasses import dataclass

import numpy as np

from tokviz.core.arrays import Ints
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.diff.pair import Pair
from tokviz.features.diff.vocab import ABSENT, LISTED, Entries, Entry
from tokviz.features.vocab.unreachable import unreachable_among
from tokviz.runtime.errors import InputError
from tokviz.runtime.progress import Report
from tokviz.runtime.settings import Settings

# A conversion or an extension keeps nearly all of the smaller vocabulary. Qwen3 has 85% of Llama 3's.
_SHARED_OF_SMALLER = 0.95
_SHARED_OF_LARGER = 0.1  # Every byte-level vocabulary holds the 256 bytes, without extending `bytes`.
# Checking two large vocabularies whole would take longer than the rest of the comparison.
_MOST_SHARED = 4_000
_MOST_OWN = 20_000


@dataclass(frozen=True)
class Unreachable:
    first: Entries
    second: Entries
    sampled: bool  # Not every token was checked, so there may be more.


def unreachable_difference(pair: Pair, settings: Settings, report: Report) -> Unreachable | None:
    """None for unrelated vocabularies, and where a side cannot be checked."""
    first, second = pair.first, pair.second
    if first.backend is second.backend:
        return Unreachable(Entries(0, []), Entries(0, []), sampled=False)
    shared = np.flatnonzero(pair.counterpart != ABSENT)
    smaller, larger = sorted((len(first.vocab), len(second.vocab)))
    if len(shared) < max(_SHARED_OF_SMALLER * smaller, _SHARED_OF_LARGER * larger):
        return None

    def checked(tokenizer: Tokenizer, in_both: Ints) -> Ints:
        own = tokenizer.vocab.used.copy()
        own[in_both] = False
        among = np.zeros_like(own)
        among[_spread(in_both, _MOST_SHARED)] = among[_spread(np.flatnonzero(own), _MOST_OWN)] = True
        causes = unreachable_among(tokenizer, among, settings, report)
        if causes is None:
            raise InputError("It cannot be checked.")
        return np.fromiter(causes, np.int32)

    try:
        ours, theirs = checked(first, shared), checked(second, pair.counterpart[shared])
    except InputError:  # The comparison of ids stands without it.
        return None
    only_ours = ours[~np.isin(pair.counterpart[ours], theirs)].tolist()
    only_theirs = np.setdiff1d(theirs, pair.counterpart[ours]).tolist()
    return Unreachable(
        Entries(len(only_ours), [Entry(first.vocab.piece(at), at, None) for at in only_ours[:LISTED]]),
        Entries(len(only_theirs), [Entry(second.vocab.piece(at), None, at) for at in only_theirs[:LISTED]]),
        sampled=len(shared) > _MOST_SHARED or larger - len(shared) > _MOST_OWN,
    )


def _spread(ids: Ints, most: int) -> Ints:
    """All of them, or that many at even distances."""
    return ids if len(ids) <= most else ids[np.arange(most) * len(ids) // most]
