"""A user's regular expression over a vocabulary. It is compiled and run in a worker that can be killed."""

from weakref import WeakKeyDictionary

import numpy as np
import regex

from tokviz.core.arrays import Flags, Ints, text_of
from tokviz.features.vocab.index import VocabIndex
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.runtime.workers import budgets, pool

# Turning a page or sorting must not run the expression again.
_last: WeakKeyDictionary[VocabIndex, tuple[tuple[str, bool], Flags]] = WeakKeyDictionary()


def matching(index: VocabIndex, pattern: str, ignore_case: bool, settings: Settings) -> Flags:
    """Which tokens the expression matches anywhere in."""
    asked = (pattern, ignore_case)
    last = _last.get(index)
    if last is None or last[0] != asked:
        columns = (text_of(index.points), index.starts, index.lengths)
        found = pool.run(budgets.regex_search(settings), _search, *asked, *columns)
        last = _last[index] = (asked, found)
    return last[1]


def _search(pattern: str, ignore_case: bool, joined: str, starts: Ints, lengths: Ints) -> Flags:
    try:
        search = regex.compile(pattern, regex.IGNORECASE if ignore_case else 0, cache_pattern=False).search
    except MemoryError:
        raise
    except Exception as error:  # Besides its own error, `regex` raises ValueError, RecursionError and more.
        raise InputError(
            f"The regular expression is not valid: {error}. Mend it, or search for plain text."
        ) from None
    spans = zip(starts.tolist(), (starts + lengths).tolist(), strict=True)
    return np.array([search(joined[start:end]) is not None for start, end in spans], bool)
