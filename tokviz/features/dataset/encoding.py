"""Encode many texts and count their losses, in one pass wherever that gives each text's own result."""

from collections.abc import Iterable, Sequence
from itertools import compress, pairwise

import numpy as np

from tokviz.core.alignment.align import align
from tokviz.core.alignment.ink import PLAIN_INK
from tokviz.core.arrays import code_points, indexes_in, running_total
from tokviz.core.losses import KINDS, losses_of
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.runtime.errors import InputError

# Ink that no normalizer changes, so that no loss reaches from one row into the next.
_SEPARATOR = "0"
_MOST_CHARACTERS_AT_ONCE = 2_000_000  # Each of their bytes takes about 20.


def encode_each(
    tokenizer: Tokenizer, texts: Sequence[str], longest: int, add_special: bool, parse_special: bool = True
) -> list[Tokens | InputError]:
    """Return each text's tokens, or its error. Those of up to `longest` characters are encoded together."""

    def alone(text: str) -> Tokens | InputError:
        try:
            return tokenizer.encode(text, add_special, parse_special)
        except InputError as error:
            return error

    short = [text for text in texts if len(text) <= longest]
    try:
        together = iter(tokenizer.encode_batch(short, add_special, parse_special))
    except InputError:  # One by one, to find which are at fault.
        return list(map(alone, texts))
    return [next(together) if len(text) <= longest else alone(text) for text in texts]


def loss_counts(rows: Sequence[Tokens]) -> dict[int, dict[str, int]]:
    """Return `losses.counts()` of each row that is not exact, by its index. All are of one tokenizer.

    Aligning a short text alone would cost many times its encoding.
    """
    inexact = [index for index in _maybe_inexact(rows) if not rows[index].exact]
    together = [
        index for index in inexact if rows[index].tokenizer.vocab.unknown_id not in rows[index].text_ids
    ]
    found = dict(zip(together, _count_together([rows[index] for index in together]), strict=True))
    return {index: found.get(index) or rows[index].losses.counts() for index in inexact}


def _maybe_inexact(rows: Sequence[Tokens]) -> Iterable[int]:
    """Return the indexes of the rows that may have a loss: all but those whose bytes spell their text."""
    if not rows:
        return ()
    vocab = rows[0].tokenizer.vocab
    is_spaced = vocab.opening_spaces or vocab.space_before is not None or vocab.space_after is not None
    if is_spaced or vocab.denormalizer or sum(len(row.text) for row in rows) > _MOST_CHARACTERS_AT_ONCE:
        return range(len(rows))
    texts = [row.text.encode() for row in rows]
    ids = np.concatenate([row.text_ids for row in rows])
    lengths = vocab.lengths.take(ids)
    data, data_starts = vocab.flat_data
    starts = data_starts.take(ids)
    spelled = data.take(indexes_in(starts, starts + lengths)).tobytes()
    first_tokens = running_total(np.array([len(row.text_ids) for row in rows]))
    bounds = running_total(lengths)[first_tokens].tolist()
    return [
        index for index, (start, end) in enumerate(pairwise(bounds)) if spelled[start:end] != texts[index]
    ]


def _count_together(rows: list[Tokens]) -> list[dict[str, int]]:
    """Align the rows as one text, and return their counts: empty for a row that must be aligned alone."""
    if len(rows) < 2:
        return [{} for _ in rows]
    text = "".join(row.text + _SEPARATOR for row in rows)
    decoded = "".join(row.decoded + _SEPARATOR for row in rows)
    points, spelled = code_points(text), code_points(decoded)
    text_ink, decoded_ink = rows[0].tokenizer.ink.of(points), PLAIN_INK.of(spelled)
    bounds = running_total(np.array([len(row.text) + 1 for row in rows]))
    decoded_bounds = running_total(np.array([len(row.decoded) + 1 for row in rows]))
    text_ink_bounds = text_ink.owners.searchsorted(bounds)
    decoded_ink_bounds = decoded_ink.owners.searchsorted(decoded_bounds)
    if not (text_ink.matches(decoded_ink) and np.array_equal(text_ink_bounds, decoded_ink_bounds)):
        # Some row gained or lost ink, which would shift all after it. Count the others without it.
        in_step = [
            np.array_equal(text_ink.values[slice(*of_text)], decoded_ink.values[slice(*of_decoded)])
            for of_text, of_decoded in zip(
                pairwise(text_ink_bounds), pairwise(decoded_ink_bounds), strict=True
            )
        ]
        others = iter(_count_together(list(compress(rows, in_step))))
        return [next(others) if is_in_step else {} for is_in_step in in_step]

    edits = align(points, spelled, text_ink, decoded_ink)
    losses = losses_of(text, decoded, edits, np.zeros(len(edits), bool))
    row_of_loss = bounds.searchsorted(losses.starts, "right") - 1
    table = np.zeros((len(rows), len(KINDS)), int)
    np.add.at(table, (row_of_loss, losses.kinds), 1)
    return [
        {kind: count for kind, count in zip(KINDS, line, strict=True) if count} for line in table.tolist()
    ]
