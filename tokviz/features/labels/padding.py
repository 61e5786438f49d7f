"""Where a row's padding is, when no attention mask says so."""

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.features.labels.roles import Roles


def padding_by_id(roles: Roles, ids: Ints, labelled: Flags) -> Flags:
    """A run of a pad or stop token at either end, but for the one that may be the text's own.

    With pad = EOS, `hi EOS EOS EOS` has two tokens of padding: the first EOS is the stop.
    """
    padding = np.zeros(len(ids), bool)
    if not len(ids):
        return padding
    first, last = int(ids[0]), int(ids[-1])
    if first in roles.pads or (first in roles.stops and first != roles.added_start):
        padding[: _run(ids) - (first in roles.starts)] = True
    if last in roles.pads or last in roles.stops:
        start = len(ids) - _run(ids[::-1])
        # Qwen's <|endoftext|> is its pad token, and ends a document too: there the label tells which.
        stops = last in roles.stops and (last == roles.eos or last not in roles.pads or labelled[start])
        padding[start + bool(stops) :] = True
    return padding


def _run(ids: Ints) -> int:
    """How often the first id comes in a row."""
    return int((ids != ids[0]).argmax()) or len(ids)
