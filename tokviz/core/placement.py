"""Spans and losses: where a text's tokens lie in it, and what they leave out."""

from dataclasses import dataclass

import numpy as np

from tokviz.core.align import align, opens_run
from tokviz.core.arrays import Flags, Ints, code_points, running_total
from tokviz.core.backend import Backend
from tokviz.core.edits import Edits
from tokviz.core.ink import InkTable
from tokviz.core.losses import Losses, losses_of
from tokviz.core.spelling import Spelling, spell, stripped_spaces


@dataclass(frozen=True)
class Placement:
    starts: Ints
    ends: Ints
    losses: Losses
    unknown_count: int = 0


def place(backend: Backend, ink: InkTable, text: str, ids: Ints, parse_special: bool) -> Placement:
    vocab = backend.vocab
    stripped = stripped_spaces(vocab, ids)
    plain = spell(vocab, ids)
    decoded = plain.text[stripped:]
    if decoded == text:
        return Placement(
            np.maximum(plain.starts - stripped, 0), np.maximum(plain.ends - stripped, 0), Losses.none()
        )

    # An unknown token is lined up as the text behind it.
    unknowns = np.flatnonzero(ids == vocab.unknown_id)
    hidden = _unknown_texts(backend, text, parse_special) if len(unknowns) else []
    revealed = spell(vocab, ids, hidden) if hidden else plain
    hiding = unknowns[
        [each.encode() != vocab.data[ids[at]] for each, at in zip(hidden, unknowns, strict=True)]
    ]

    edits = align(code_points(text), code_points(revealed.text), ink)
    starts, ends = edits.origins(revealed.starts, revealed.ends)
    edits, unknown = _to_decoded(edits, revealed, plain, hiding, stripped)
    return Placement(starts, ends, losses_of(text, decoded, edits, unknown), len(hiding))


def _unknown_texts(backend: Backend, text: str, parse_special: bool) -> list[str]:
    return [hidden for part in backend.unknown_texts(backend.chunks(text), parse_special) for hidden in part]


def _to_decoded(
    edits: Edits, revealed: Spelling, plain: Spelling, hiding: Ints, stripped: int
) -> tuple[Edits, Flags]:
    """Carry edits on from the revealed text to the decoded one, and tell which hold an unknown token."""
    starts, ends = revealed.starts[hiding], revealed.ends[hiding]
    decoded_lengths = plain.ends[hiding] - plain.starts[hiding]
    if stripped:
        starts, ends = np.insert(starts, 0, 0), np.insert(ends, 0, stripped)
        decoded_lengths = np.insert(decoded_lengths, 0, 0)
    covered = Edits(*edits.origins(starts, ends), starts, ends)

    both = Edits.joined(covered, edits)
    growth, unknown = np.zeros(len(both), np.int32), np.zeros(len(both), bool)
    growth[: len(covered)] = decoded_lengths - (ends - starts)
    unknown[bool(stripped) : len(covered)] = True
    order = both.order()
    both, growth, unknown = both[order], growth[order], unknown[order]

    opens = opens_run(both)
    bounds = np.append(np.flatnonzero(opens), len(both))
    fused, grown = both.fused(opens), running_total(growth)[bounds]
    return (
        Edits(fused.starts, fused.ends, fused.new_starts + grown[:-1], fused.new_ends + grown[1:]),
        np.diff(running_total(unknown)[bounds]) > 0,
    )
