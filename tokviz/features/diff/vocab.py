"""How two tokenizers differ before any text is read: vocabulary, special tokens and what they add."""

from dataclasses import dataclass

import numpy as np

from tokviz.core.arrays import Ints
from tokviz.core.details import NamedToken
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.vocab import Vocab

ABSENT = -1
LISTED = 100


@dataclass(frozen=True)
class Entry:
    piece: str
    first_id: int | None
    second_id: int | None


@dataclass(frozen=True)
class Entries:
    count: int
    listed: list[Entry]  # Those with the lowest ids.


@dataclass(frozen=True)
class VocabDifference:
    sizes: tuple[int, int]
    only_first: Entries
    only_second: Entries
    renumbered: Entries
    shift: int | None  # What the second adds to the ids of most renumbered tokens, if most move alike.
    shifted: int  # How many move by exactly that.


@dataclass(frozen=True)
class SpecialDifference:
    """`what` is a role such as `eos_token`, `special`, `added before` or `added after`."""

    what: str
    first: list[NamedToken]
    second: list[NamedToken]


def counterparts(first: Vocab, second: Vocab) -> Ints:
    """For each id of the first vocabulary, the id of the same token in the second, or ABSENT."""
    if first.pieces == second.pieces and first.data == second.data:
        return np.where(first.used, np.arange(len(first.pieces), dtype=np.int32), ABSENT)
    # Formats spell one token differently (`Ġa`, `▁a`), and one vocabulary can hold the same bytes twice.
    ours, theirs = _meanings(first), _meanings(second)
    by_meaning = {meaning: token_id for token_id, meaning in theirs.items()}
    found = np.full(len(first.pieces), ABSENT, np.int32)
    for token_id, meaning in ours.items():
        namesake = second.id_of(first.piece(token_id))
        if namesake is not None and theirs[namesake] == meaning:
            found[token_id] = namesake
        else:
            found[token_id] = by_meaning.get(meaning, ABSENT)
    return found


def vocab_difference(first: Vocab, second: Vocab, counterpart: Ints) -> VocabDifference:
    only_first = np.flatnonzero(first.used & (counterpart == ABSENT))
    only_second = np.setdiff1d(np.flatnonzero(second.used), counterpart)
    moved = np.flatnonzero((counterpart != ABSENT) & (counterpart != np.arange(len(counterpart))))
    shifts, counts = np.unique(counterpart[moved] - moved, return_counts=True)
    alike = 2 * counts.max(initial=0) > len(moved)
    return VocabDifference(
        sizes=(len(first), len(second)),
        only_first=Entries(len(only_first), [Entry(first.piece(at), at, None) for at in _some(only_first)]),
        only_second=Entries(
            len(only_second), [Entry(second.piece(at), None, at) for at in _some(only_second)]
        ),
        renumbered=Entries(
            len(moved), [Entry(first.piece(at), at, int(counterpart[at])) for at in _some(moved)]
        ),
        shift=int(shifts[counts.argmax()]) if alike else None,
        shifted=int(counts.max()) if alike else 0,
    )


def added_differences(first: Tokenizer, second: Tokenizer) -> list[SpecialDifference]:
    places = zip(("added before", "added after"), first.added_specials, second.added_specials, strict=True)
    return [
        SpecialDifference(what, _named(first.vocab, ours), _named(second.vocab, theirs))
        for what, ours, theirs in places
        if ours != theirs
    ]


def special_differences(first: Tokenizer, second: Tokenizer) -> list[SpecialDifference]:
    """The roles that differ, then the tokens that only one side holds special under that name and id."""
    ours, theirs = first.details.special_tokens, second.details.special_tokens
    differences = [
        SpecialDifference(role, *([side[role]] if role in side else [] for side in (ours, theirs)))
        for role in ours | theirs
        if ours.get(role) != theirs.get(role)
    ]
    sides = [_named(each.vocab, sorted(each.vocab.special_ids)) for each in (first, second)]
    shared = set(sides[0]) & set(sides[1])
    unshared = [[token for token in side if token not in shared] for side in sides]
    return [*differences, SpecialDifference("special", *unshared)] if any(unshared) else differences


def _meanings(vocab: Vocab) -> dict[int, bytes]:
    """The bytes of each id in use, with the joining spaces that tell `a` from `##a` and `a</w>`."""
    data = vocab.data_column.copy()
    if vocab.space_before is not None:
        spaced = vocab.space_before & ~vocab.is_special
        data[spaced] = [b" " + each for each in data[spaced]]
    if vocab.space_after is not None:
        data[vocab.space_after] = [each + b" " for each in data[vocab.space_after]]
    return dict(zip(np.flatnonzero(vocab.used).tolist(), data[vocab.used].tolist(), strict=True))


def _some(ids: Ints) -> list[int]:
    return ids[:LISTED].tolist()


def _named(vocab: Vocab, ids: list[int]) -> list[NamedToken]:
    return [NamedToken(vocab.piece(token_id), token_id) for token_id in ids]
