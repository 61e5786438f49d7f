"""How two tokenizers differ before any text is read: vocabulary, special and unreachable tokens."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.core.details import NamedToken
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.vocab import Vocab
from tokviz.features.vocab.unreachable import unreachable_among
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.runtime.wording import Report

ABSENT = -1
_LISTED = 100
# A conversion or an extension keeps nearly all of the smaller vocabulary. Qwen3 has 85% of Llama 3's.
_SHARED_OF_SMALLER = 0.95
_SHARED_OF_LARGER = 0.1  # Every byte-level vocabulary holds the 256 bytes, without extending `bytes`.
# Checking two large vocabularies whole would take longer than the rest of the comparison.
_MOST_SHARED = 4_000
_MOST_OWN = 20_000


@dataclass(frozen=True)
class Entry:
    """A token and its id on each side that has it."""

    piece: str
    first_id: int | None
    second_id: int | None
    text: str = field(default="", compare=False, repr=False, metadata={"json": False})  # By `token_text`.


@dataclass(frozen=True)
class Entries:
    """How many tokens there are of some sort, and the first of them."""

    count: int
    listed: list[Entry]  # Those with the lowest ids.


@dataclass(frozen=True)
class VocabDifference:
    """The tokens that only one side has, and those that have another id in the second."""

    sizes: tuple[int, int]
    only_first: Entries
    only_second: Entries
    renumbered: Entries
    shift: int | None  # What the second adds to the ids of most renumbered tokens, if most move alike.
    shifted: int  # How many move by exactly that.


@dataclass(frozen=True)
class SpecialDifference:
    """Special tokens in which the sides differ."""

    what: str  # A role such as `eos_token`, or `special`, `added before` or `added after`.
    first: list[NamedToken]
    second: list[NamedToken]


@dataclass(frozen=True)
class Unreachable:
    """The tokens that are unreachable on one side, and that the other side either produces or lacks."""

    first: Entries
    second: Entries
    sampled: bool  # Not every token was checked, so there may be more.


def token_text(vocab: Vocab, token_id: int) -> str:
    """Return the text that a token stands for, or its piece where only that tells `a` from `##a`."""
    if vocab.space_before is not None or vocab.space_after is not None:
        return vocab.piece(token_id)
    return vocab.data[token_id].decode(errors="backslashreplace") or vocab.piece(token_id)


def shared_tokens(first: Vocab, second: Vocab) -> int:
    """Return how many tokens spell the same bytes in both vocabularies. None is paired twice."""
    return (Counter(spaced_bytes(first).values()) & Counter(spaced_bytes(second).values())).total()


def counterparts(first: Vocab, second: Vocab) -> Ints:
    """Return, for each id of the first vocabulary, the id of the same token in the second, or ABSENT."""
    if first.pieces == second.pieces and first.data == second.data:
        return np.where(first.used, np.arange(len(first.pieces), dtype=np.int32), ABSENT)
    # Formats spell one token differently (`Ġa`, `▁a`), and one vocabulary can hold the same bytes twice.
    ours, theirs = spaced_bytes(first), spaced_bytes(second)
    by_bytes = {data: token_id for token_id, data in theirs.items()}
    found = np.full(len(first.pieces), ABSENT, np.int32)
    for token_id, data in ours.items():
        same_piece = second.id_of(first.piece(token_id))
        if same_piece is not None and theirs[same_piece] == data:
            found[token_id] = same_piece
        else:
            found[token_id] = by_bytes.get(data, ABSENT)
    return found


def vocab_difference(first: Vocab, second: Vocab, counterpart: Ints) -> VocabDifference:
    """Return the tokens that only one side has or that are renumbered, given their `counterparts`."""
    only_first = np.flatnonzero(first.used & (counterpart == ABSENT))
    only_second = np.setdiff1d(np.flatnonzero(second.used), counterpart)
    moved = np.flatnonzero((counterpart != ABSENT) & (counterpart != np.arange(len(counterpart))))
    renumbered = [
        Entry(first.piece(at), at, int(counterpart[at]), token_text(first, at))
        for at in moved[:_LISTED].tolist()
    ]
    shifts, counts = np.unique(counterpart[moved] - moved, return_counts=True)
    most_move_alike = 2 * counts.max(initial=0) > len(moved)
    return VocabDifference(
        sizes=(len(first), len(second)),
        only_first=_in_first(first, only_first),
        only_second=_in_second(second, only_second),
        renumbered=Entries(len(moved), renumbered),
        shift=int(shifts[counts.argmax()]) if most_move_alike else None,
        shifted=int(counts.max()) if most_move_alike else 0,
    )


def added_differences(first: Tokenizer, second: Tokenizer) -> list[SpecialDifference]:
    """Return how the tokens that are added before and after a text differ."""
    ends = zip(("added before", "added after"), first.added_specials, second.added_specials, strict=True)
    return [
        SpecialDifference(what, _named(first.vocab, ours), _named(second.vocab, theirs))
        for what, ours, theirs in ends
        if ours != theirs
    ]


def special_differences(first: Tokenizer, second: Tokenizer) -> list[SpecialDifference]:
    """Return the roles that differ, then the special tokens that only one side has under that id."""
    ours, theirs = first.details.special_tokens, second.details.special_tokens
    differences = [
        SpecialDifference(
            role, [ours[role]] if role in ours else [], [theirs[role]] if role in theirs else []
        )
        for role in ours | theirs
        if ours.get(role) != theirs.get(role)
    ]
    sides = [_named(each.vocab, sorted(each.vocab.special_ids)) for each in (first, second)]
    shared = set(sides[0]) & set(sides[1])
    unshared = [[token for token in side if token not in shared] for side in sides]
    return [*differences, SpecialDifference("special", *unshared)] if any(unshared) else differences


def unreachable_difference(
    first: Tokenizer, second: Tokenizer, counterpart: Ints, settings: Settings, report: Report
) -> Unreachable | None:
    """Return the tokens that are unreachable on one side only.

    It is None for unrelated vocabularies, and where a side cannot be checked.
    """
    if first.backend is second.backend:
        return Unreachable(Entries(0, []), Entries(0, []), sampled=False)
    shared = np.flatnonzero(counterpart != ABSENT)
    smaller, larger = sorted((len(first.vocab), len(second.vocab)))
    if len(shared) < max(_SHARED_OF_SMALLER * smaller, _SHARED_OF_LARGER * larger):
        return None
    try:
        ours = np.fromiter(unreachable_among(first, _sample(first.vocab, shared), settings, report), np.int32)
        theirs = np.fromiter(
            unreachable_among(second, _sample(second.vocab, counterpart[shared]), settings, report), np.int32
        )
    except InputError:  # The comparison of ids stands without it.
        return None
    return Unreachable(
        _in_first(first.vocab, ours[~np.isin(counterpart[ours], theirs)]),
        _in_second(second.vocab, np.setdiff1d(theirs, counterpart[ours])),
        sampled=len(shared) > _MOST_SHARED or larger - len(shared) > _MOST_OWN,
    )


def _sample(vocab: Vocab, shared: Ints) -> Flags:
    """Return flags for a sample of the `shared` ids and a sample of the others."""
    own = vocab.used.copy()
    own[shared] = False
    sample = np.zeros_like(own)
    sample[_evenly_spaced(shared, _MOST_SHARED)] = True
    sample[_evenly_spaced(np.flatnonzero(own), _MOST_OWN)] = True
    return sample


def _evenly_spaced(ids: Ints, most: int) -> Ints:
    return ids if len(ids) <= most else ids[np.arange(most) * len(ids) // most]


def spaced_bytes(vocab: Vocab) -> dict[int, bytes]:
    """Return the bytes of each id in use, with the joining spaces that tell `a` from `##a` and `a</w>`."""
    data = vocab.data_column.copy()
    if vocab.space_before is not None:
        spaced = vocab.space_before & ~vocab.is_special
        data[spaced] = [b" " + each for each in data[spaced]]
    if vocab.space_after is not None:
        data[vocab.space_after] = [each + b" " for each in data[vocab.space_after]]
    return dict(zip(np.flatnonzero(vocab.used).tolist(), data[vocab.used].tolist(), strict=True))


def _in_first(vocab: Vocab, ids: Ints) -> Entries:
    return Entries(
        len(ids), [Entry(vocab.piece(at), at, None, token_text(vocab, at)) for at in ids[:_LISTED].tolist()]
    )


def _in_second(vocab: Vocab, ids: Ints) -> Entries:
    return Entries(
        len(ids), [Entry(vocab.piece(at), None, at, token_text(vocab, at)) for at in ids[:_LISTED].tolist()]
    )


def _named(vocab: Vocab, ids: list[int]) -> list[NamedToken]:
    return [NamedToken(vocab.piece(token_id), token_id) for token_id in ids]
