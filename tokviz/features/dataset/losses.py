"""Many rows' losses in one pass: lining up a short text alone costs many times its encoding."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from tokviz.core.alignment.align import align
from tokviz.core.alignment.ink import PLAIN_INK
from tokviz.core.arrays import code_points, running_total
from tokviz.core.losses import KINDS, losses_of
from tokviz.core.tokens import Tokens

# Ink that no normalizer changes, so that no loss reaches from one row into the next.
_PARTING = "0"
_MOST_CHARACTERS_AT_ONCE = 2_000_000  # Each of their bytes takes about 20.


def loss_counts(rows: Sequence[Tokens]) -> list[dict[str, int]]:
    """What `losses.counts()` gives for each of the rows, which are all of one tokenizer."""
    counts: list[dict[str, int]] = [{} for _ in rows]
    inexact = [place for place in _suspects(rows) if not rows[place].exact]
    together = [
        place for place in inexact if rows[place].tokenizer.vocab.unknown_id not in rows[place].text_ids
    ]
    found = dict(zip(together, _counted_together([rows[place] for place in together]), strict=True))
    for place in inexact:
        counts[place] = found.get(place) or rows[place].losses.counts()
    return counts


def _suspects(rows: Sequence[Tokens]) -> Iterable[int]:
    """The places of all rows but those whose tokens' bytes, end to end, are plainly their text."""
    if not rows:
        return ()
    vocab = rows[0].tokenizer.vocab
    is_spaced = vocab.opening_spaces or vocab.space_before is not None or vocab.space_after is not None
    if is_spaced or vocab.denormalizer or sum(len(row.text) for row in rows) > _MOST_CHARACTERS_AT_ONCE:
        return range(len(rows))
    texts = [row.text.encode() for row in rows]
    ids = np.concatenate([row.text_ids for row in rows])
    lengths = vocab.lengths.take(ids)
    starts = running_total(lengths)
    data, data_starts = vocab.flat_data
    # For each byte that is spelled, how far its place in `data` is from its place in the rows.
    shifts = np.repeat(data_starts.take(ids) - starts[:-1], lengths)
    spelled = data.take(shifts + np.arange(len(shifts), dtype=np.int32)).tobytes()
    bounds = starts[running_total(np.array([len(row.text_ids) for row in rows]))].tolist()
    return [
        place for place, (start, end) in enumerate(pairwise(bounds)) if spelled[start:end] != texts[place]
    ]


def _counted_together(rows: list[Tokens]) -> list[dict[str, int]]:
    """Empty for a row that has to be lined up alone."""
    if len(rows) < 2:
        return [{} for _ in rows]
    text = "".join(row.text + _PARTING for row in rows)
    decoded = "".join(row.decoded + _PARTING for row in rows)
    points, spelled = code_points(text), code_points(decoded)
    ours, theirs = rows[0].tokenizer.ink.of(points), PLAIN_INK.of(spelled)
    bounds = running_total(np.array([len(row.text) + 1 for row in rows]))
    decoded_bounds = running_total(np.array([len(row.decoded) + 1 for row in rows]))
    our_bounds, their_bounds = ours.owners.searchsorted(bounds), theirs.owners.searchsorted(decoded_bounds)
    if not (ours.matches(theirs) and np.array_equal(our_bounds, their_bounds)):
        in_step = [
            np.array_equal(
                ours.values[slice(*our_bounds[at : at + 2])], theirs.values[slice(*their_bounds[at : at + 2])]
            )
            for at in range(len(rows))
        ]
        others = iter(_counted_together([row for row, kept in zip(rows, in_step, strict=True) if kept]))
        return [next(others) if kept else {} for kept in in_step]

    edits = align(points, spelled, ours, theirs)
    losses = losses_of(text, decoded, edits, np.zeros(len(edits), bool))
    table = np.zeros((len(rows), len(KINDS)), int)
    np.add.at(table, (bounds.searchsorted(losses.starts, "right") - 1, losses.kinds), 1)
    return [
        {kind: count for kind, count in zip(KINDS, line, strict=True) if count} for line in table.tolist()
    ]
