"""Finds retokenization drift: the places where the text of some ids would encode to other ids."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from tokviz.core.arrays import Flags, Ints, runs_of
from tokviz.core.findings import Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.core.vocab import Vocab, decoded_bytes, spell, stripped_spaces
from tokviz.picture.marks import token_label
from tokviz.picture.visible import shortened
from tokviz.runtime.wording import pluralize

PLACES_IN_FINDING = 3
_LONGEST_CUT = 120  # Characters.


@dataclass(frozen=True)
class Drift:
    """A row's tokens from `start` up to `end`, whose text would encode to `other_ids`."""

    start: int
    end: int
    other_ids: list[int]
    cuts: str  # Both, as in `“H│ello” (39, 11109) would be “Hello” (15496)`.


def drift_in(tokenizer: Tokenizer, ids: Ints, known: Flags) -> list[Drift]:
    """Return every place where the same text would be cut otherwise.

    Each run between special tokens is encoded on its own. A text that comes back changed is a loss, not
    drift, and a place beside an id that is not `known` is not judged, as its context is missing.
    """
    vocab = tokenizer.vocab
    is_text = known & ~vocab.is_special[np.where(known, ids, 0)] & (ids != vocab.unknown_id)
    beside_hole = np.append(False, ~known[:-1]) | np.append(~known[1:], False)
    label = cache(lambda token_id: token_label(vocab, token_id))

    def cut(part: list[int]) -> str:
        pieces, numbers = "│".join(map(label, part)), ", ".join(map(str, part))
        return f"“{shortened(pieces, _LONGEST_CUT)}” ({shortened(numbers, _LONGEST_CUT)})"

    places = []
    for first, last in runs_of(is_text):
        for start, end, other in _places(tokenizer, ids[first:last]):
            start, end = first + start, first + end
            if not (beside_hole[start] or beside_hole[end - 1]):
                places.append(
                    Drift(start, end, other, f"{cut(ids[start:end].tolist())} would be {cut(other)}")
                )
    return places


def drift_findings(places: Sequence[Drift]) -> list[Finding]:
    """Return one finding for all of a row's places, if it has any."""
    if not places:
        return []
    listed = "; ".join(place.cuts for place in places[:PLACES_IN_FINDING])
    more = "; …" if len(places) > PLACES_IN_FINDING else "."
    message = (
        f"The text would encode to other ids in {pluralize(len(places), 'place')}: {listed}{more} "
        "To train on these tokens or score them, keep the ids rather than the text."
    )
    tokens = (index for place in places for index in range(place.start, place.end))
    return [Finding.of("retokenization_drift", message, tokens)]


def _places(tokenizer: Tokenizer, ids: Ints) -> Iterator[tuple[int, int, list[int]]]:
    """Yield the start, the end and the other ids of each place in a run of ordinary tokens."""
    vocab = tokenizer.vocab
    again = tokenizer.encode(decoded_bytes(vocab, ids).decode("utf-8", "replace"), add_special=False)
    if np.array_equal(again.ids, ids):
        return
    own, other = _shared_cuts(vocab, ids, again)
    # Most stretches between two shared cuts are one token, the same on both sides.
    same = (np.diff(own) == 1) & (np.diff(other) == 1)
    same[same] = ids[own[:-1][same]] == again.ids[other[:-1][same]]
    for at in np.flatnonzero(~same).tolist():
        before, after = ids[own[at] : own[at + 1]], again.ids[other[at] : other[at + 1]]
        if (
            len(after)
            and before.tolist() != after.tolist()
            and _spelled(vocab, before) == _spelled(vocab, after)
        ):
            yield int(own[at]), int(own[at + 1]), after.tolist()


def _shared_cuts(vocab: Vocab, ids: Ints, again: Tokens) -> tuple[Ints, Ints]:
    """Return for each side the token indexes at which both cut the text, from 0 to its number of ids."""
    spelling, stripped = spell(vocab, ids), stripped_spaces(vocab, ids)
    sides = [(spelling.starts - stripped, spelling.ends - stripped), (again.starts, again.ends)]
    # Tokens that split a character overlap, so there is no cut between them.
    indexes = [np.flatnonzero((starts[1:] >= ends[:-1]) & (ends[:-1] > 0)) for starts, ends in sides]
    offsets = [ends[index] for (_, ends), index in zip(sides, indexes, strict=True)]
    _, own, other = np.intersect1d(offsets[0], offsets[1], return_indices=True)
    return np.r_[0, indexes[0][own] + 1, len(ids)], np.r_[0, indexes[1][other] + 1, len(again)]


def _spelled(vocab: Vocab, ids: Ints) -> tuple[str, bool, bool]:
    """Return the ids' text, and whether decoding would put a space before it and after it."""
    before = vocab.space_before is not None and bool(vocab.space_before[ids[0]])
    after = vocab.space_after is not None and bool(vocab.space_after[ids[-1]])
    return b"".join(vocab.data_column[ids].tolist()).decode("utf-8", "replace"), before, after
