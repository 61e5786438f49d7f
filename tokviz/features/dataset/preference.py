"""A preference row's figures, from those of its two sides."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from tokviz.core.arrays import shared_prefix
from tokviz.core.findings import KINDS, WARNING, Finding
from tokviz.core.tokens import Pair
from tokviz.corpus.preference import SIDES
from tokviz.features.dataset.row import MeasuredRow

_SAME = Finding.of(
    "same_sides",
    "The chosen and the rejected side give the same tokens, so there is no preference to learn. "
    "Remove the row, or see whether the template drops what differs.",
)


def both_sides(chosen: MeasuredRow, rejected: MeasuredRow, limit: int | None) -> MeasuredRow:
    shared = shared_prefix(chosen.ids, rejected.ids)
    sides = tuple(
        _after(side, shared, limit) if side.pair is None and not side.chat else side
        for side in (chosen, rejected)
    )
    first, second = (side.figures for side in sides)
    findings = [*_alike(chosen, rejected, shared, limit), *_by_side(first.findings, second.findings)]
    figures = first._replace(
        tokens=len(chosen.ids) + len(rejected.ids),
        trained=None if first.trained is None or second.trained is None else first.trained + second.trained,
        trained_cut=first.trained_cut + second.trained_cut,
        unknown=first.unknown + second.unknown,
        losses=dict(Counter(first.losses) + Counter(second.losses)),
        findings=sorted(findings, key=lambda finding: finding.severity != WARNING),
        lengths=(len(chosen.ids), len(rejected.ids)),
    )
    return MeasuredRow(figures, sides=sides)


def _after(side: MeasuredRow, shared: int, limit: int | None) -> MeasuredRow:
    """The prompt of two bare texts is what they begin with alike."""
    mask = np.arange(len(side.ids)) >= shared
    cut = int(mask[limit:].sum()) if limit else 0
    return side._replace(figures=side.figures._replace(trained=int(mask.sum()), trained_cut=cut), mask=mask)


def _alike(chosen: MeasuredRow, rejected: MeasuredRow, shared: int, limit: int | None) -> Iterator[Finding]:
    if shared == len(chosen.ids) == len(rejected.ids):
        yield _SAME
    elif limit and _cut_alike(chosen, rejected, shared, limit):
        yield Finding.of(
            "same_after_cut",
            f"The sides first differ at token {shared + 1:,}, so a limit of {limit:,} leaves them the same, "
            "with no preference to learn. Raise the limit, or shorten the prompt.",
        )


def _cut_alike(chosen: MeasuredRow, rejected: MeasuredRow, shared: int, limit: int) -> bool:
    if chosen.pair is not None and rejected.pair is not None:
        return _left_of(chosen.pair, limit) == _left_of(rejected.pair, limit)
    closing = chosen.tokens.added_after if chosen.tokens else 0  # These keep their room.
    return shared + closing >= limit


def _left_of(pair: Pair, limit: int) -> list[list[int]]:
    """A pair is cut in its longer text, not at its end."""
    cuts = (len(part) - kept for part, kept in zip(pair.parts, pair.limits_at(limit), strict=True))
    return [
        part.text_ids[: len(part.text_ids) - cut].tolist() for part, cut in zip(pair.parts, cuts, strict=True)
    ]


def _by_side(*sides: Sequence[Finding]) -> Iterator[Finding]:
    """What holds for both is said once, and the rest with its side."""
    said = [{(finding.kind, finding.message): finding for finding in side} for side in sides]
    for place, name in enumerate(SIDES):
        for key, finding in said[place].items():
            if key in said[1 - place]:
                yield from [] if place else [finding]
            elif KINDS[finding.kind].about_tokenizer:
                yield finding
            else:
                yield replace(finding, message=f"{name.title()}: {finding.message}")
