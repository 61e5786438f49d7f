"""Spans and losses: where a text's tokens lie in it, and what they leave out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from tokviz.core.alignment.align import Edits, align, opens_run
from tokviz.core.alignment.ink import PLAIN_INK, InkTable
from tokviz.core.arrays import Flags, Ints, code_points, indexes_in, running_total
from tokviz.core.backend import Encoded
from tokviz.core.losses import Losses, losses_of
from tokviz.core.vocab import Spelling, spell, stripped_spaces


@dataclass(frozen=True)
class Placement:
    """The spans of a text's tokens, and its losses."""

    starts: Ints
    ends: Ints
    losses: Losses
    unknown_count: int = 0
    ink_agrees: bool = True


def place_tokens(text: str, ids: Ints, ink: InkTable, encoded: Encoded) -> Placement:
    """Return where each of `ids` lies in `text`, and what does not come back."""
    vocab, stripping = encoded.backend.vocab, encoded.backend.stripping(encoded.parse_special)
    stripped = stripped_spaces(vocab, ids)
    plain = spell(vocab, ids)
    decoded = plain.text[stripped:]
    if decoded == text:
        starts, ends = np.maximum(plain.starts - stripped, 0), np.maximum(plain.ends - stripped, 0)
        if stripping:
            starts, ends = stripping.trimmed(text, ids, starts, ends)
        return Placement(starts, ends, Losses.none())

    # Spell the ids again with each unknown token revealed as the text behind it, so that the ink agrees.
    points = code_points(text)
    ours = ink.of(points)
    unknowns = np.flatnonzero(ids == vocab.unknown_id)

    def candidates() -> Iterator[list[str]]:
        """Yield the texts behind the unknown tokens: a guess, then the library's slower answer."""
        if len(unknowns) and (runs := ink.unknown_runs(points, len(unknowns))):
            yield [text[start:end] for start, end in zip(runs[0].tolist(), runs[1].tolist(), strict=True)]
        lossy = [chunk for chunk, own in encoded.chunks if vocab.unknown_id in own] if len(unknowns) else []
        yield list(chain(*encoded.backend.unknown_texts(lossy, encoded.parse_special))) if lossy else []

    for hidden in candidates():
        revealed = spell(vocab, ids, hidden) if hidden else plain
        spelled = code_points(revealed.text)
        theirs = PLAIN_INK.of(spelled)
        if ink_agrees := ours.matches(theirs):
            break
    name = vocab.data[ids[unknowns[0]]].decode() if hidden else ""
    hiding = unknowns[np.array(hidden, object) != name]  # The others were typed by name.

    # Line the two texts up, and carry the tokens' ranges over to the user's text.
    if not ink_agrees:
        from tokviz.core.alignment.anchors import pair_differing_ink

        here, there = pair_differing_ink(ours, theirs, revealed, encoded)
        ours, theirs = ours[here], theirs[there]
    edits = align(points, spelled, ours, theirs)
    starts, ends = edits.origins(revealed.starts, revealed.ends)
    if stripping:
        typed = ids.copy()
        typed[hiding] = -1  # An unknown token strips only where its own name was typed.
        wide_starts, _ = stripping.swallowed(text, typed, starts, ends)
        if (wide_starts[1:] < np.minimum(starts[1:], ends[:-1])).any():
            # Spaces are paired from the right, so a token took what `lstrip` swallows instead of its own.
            blank = ours.blank.copy()
            blank[indexes_in(wide_starts, starts)] = False
            edits = align(points, spelled, replace(ours, blank=blank), theirs)
            starts, ends = edits.origins(revealed.starts, revealed.ends)
        starts, ends = stripping.trimmed(text, typed, starts, ends)
    edits, unknown = _to_decoded(edits, revealed, plain, hiding, stripped)
    return Placement(starts, ends, losses_of(text, decoded, edits, unknown), len(hiding), ink_agrees)


def _to_decoded(
    edits: Edits, revealed: Spelling, plain: Spelling, hiding: Ints, stripped: int
) -> tuple[Edits, Flags]:
    """Carry edits on from the revealed text to the decoded one, and tell which hold an unknown token."""
    # The two texts differ in the unknown tokens, and in the opening spaces that decoding strips.
    starts, ends = revealed.starts[hiding], revealed.ends[hiding]
    decoded_lengths = plain.ends[hiding] - plain.starts[hiding]
    if stripped:
        starts, ends = np.insert(starts, 0, 0), np.insert(ends, 0, stripped)
        decoded_lengths = np.insert(decoded_lengths, 0, 0)
    covered = Edits(*edits.origins(starts, ends), starts, ends)

    # Sort those ranges in among the edits, each with how much longer it is in the decoded text.
    both = Edits.joined(covered, edits)
    growth, unknown = np.zeros(len(both), np.int32), np.zeros(len(both), bool)
    growth[: len(covered)] = decoded_lengths - (ends - starts)
    unknown[(1 if stripped else 0) : len(covered)] = True
    order = both.order()
    both, growth, unknown = both[order], growth[order], unknown[order]

    # Fuse what overlaps, and shift each edit by the growth before it.
    opens = opens_run(both)
    bounds = np.append(np.flatnonzero(opens), len(both))
    fused, grown = both.fused(opens), running_total(growth)[bounds]
    return (
        Edits(fused.starts, fused.ends, fused.new_starts + grown[:-1], fused.new_ends + grown[1:]),
        np.diff(running_total(unknown)[bounds]) > 0,
    )
