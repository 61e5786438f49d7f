"""One tokenized row as a trainer gets it: what is trained, how long it is, and what is wrong."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tokviz.core.arrays import Flags, Ints
from tokviz.core.findings import WARNING, Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.vocab import Vocab
from tokviz.corpus.tokenized import IGNORED
from tokviz.features.labels import findings
from tokviz.features.labels.objective import (
    CAUSAL,
    MASKED_LM,
    ROW_CLASSES,
    SEQ2SEQ,
    TOKEN_CLASSES,
    objective_of,
    shifted_back,
)
from tokviz.features.labels.padding import padding_by_id
from tokviz.features.labels.roles import Roles, roles_of
from tokviz.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class CheckedRow:
    ids: Ints
    padding: Flags
    objective: str | None  # One of those in `objective.py`; None without labels.
    mask: Flags | None  # The tokens that have a label. None where labels are not one for each token.
    target: Ints | None  # The ids that an encoder-decoder model learns to write.
    findings: list[Finding]  # Warnings first. Their `tokens` index `ids`.

    @property
    def length(self) -> int:
        """Without padding."""
        return len(self.ids) - int(self.padding.sum())

    @property
    def trained(self) -> int | None:
        if self.target is not None:
            return len(self.target)
        return None if self.mask is None else int(self.mask.sum())


def check_labels(
    tokenizer: Tokenizer, input_ids: Any, labels: Any = None, attention_mask: Any = None
) -> CheckedRow:
    """Each is one row, as a list or an array. Labels are read as transformers reads them: not yet shifted."""
    vocab, roles = tokenizer.vocab, roles_of(tokenizer)
    ids = _whole_numbers("input_ids", input_ids)
    given = None if labels is None else _token_labels(labels)
    aligned = given is not None and len(given) == len(ids)
    labelled = given != IGNORED if given is not None and aligned else np.zeros(len(ids), bool)
    by_id = padding_by_id(roles, ids, labelled)
    padding = by_id if attention_mask is None else _unattended(attention_mask, by_id)
    found = [
        *findings.bad_ids(vocab, roles, "input_ids", ids, np.ones(len(ids), bool), padding & ~labelled),
        *findings.double_bos(vocab, roles, ids, padding),
    ]
    objective, mask, target = None if labels is None else ROW_CLASSES, None, None
    if given is not None:
        objective, shift = objective_of(vocab, roles, ids, given, padding)
        if objective == SEQ2SEQ:
            target = given[given != IGNORED]
            found += [] if roles.encoder or aligned else [findings.other_length(ids, given)]
            found += _target_findings(vocab, roles, target)
        elif objective != ROW_CLASSES:
            given = shifted_back(given, shift) if shift else given
            mask = given != IGNORED
            found += [findings.shifted(shift, mask, roles.encoder)] if shift else []
            # A mask of all ones may have been made after the padding.
            stated = attention_mask is not None and bool(padding.any())
            found += _token_findings(
                vocab, roles, objective, ids, given, padding if stated else by_id, stated
            )
            found += findings.unknown_stop(tokenizer, roles, ids, mask) if objective == CAUSAL else []
    found.sort(key=lambda finding: finding.severity != WARNING)
    return CheckedRow(ids, padding, objective, mask, target, found)


def _token_findings(
    vocab: Vocab, roles: Roles, objective: str, ids: Ints, labels: Ints, padding: Flags, stated: bool
) -> Iterator[Finding]:
    mask = labels != IGNORED
    text, extra = mask & ~padding, mask & padding
    if (places := np.flatnonzero(extra)).size:
        first = int(places[0])
        lone_stop = len(places) == 1 and int(labels[first]) in roles.stops and objective == CAUSAL
        if lone_stop and first and text[first - 1] and int(ids[first - 1]) not in roles.stops:
            # Some collators train the first pad token, as the stop.
            ids = np.where(extra, labels, ids)
        else:
            yield from findings.trained_padding(extra, certain=stated or not lone_stop)
    if not text[objective == CAUSAL :].any():
        yield findings.nothing_trained(bool(text.any()), by_chance=objective == MASKED_LM)
    elif objective == CAUSAL:
        differing = text & (labels != ids)
        yield from findings.differing_labels(ids, labels, differing)
        if not differing.any():
            yield from findings.stops(vocab, roles, ids, mask, padding)
    elif objective != TOKEN_CLASSES:
        yield from findings.bad_ids(vocab, roles, "labels", labels, text, padding)


def _target_findings(vocab: Vocab, roles: Roles, target: Ints) -> Iterator[Finding]:
    every = np.ones(len(target), bool)
    if not len(target):
        yield findings.nothing_trained(only_first=False, by_chance=False)
    yield from findings.bad_ids(vocab, roles, "labels", target, every, None)
    padding = padding_by_id(roles, target, every)
    padding[:1] &= padding[1:2].any()  # A decoder may start from the pad or the stop token.
    certain = padding.sum() > 1 or not roles.stops.intersection(target[padding].tolist())
    yield from findings.trained_padding(padding, certain, placed=False)


def _token_labels(labels: Any) -> Ints | None:
    """None for a class, a class's name or scores."""
    values = _array("labels", labels)
    if values.ndim == 0 or (values.dtype.kind == "f" and np.isfinite(values).all() and (values % 1).any()):
        return None
    return None if values.dtype.kind in "Ub" else _whole_numbers("labels", values)


def _unattended(attention_mask: Any, by_id: Flags) -> Flags:
    attended = _array("attention_mask", attention_mask)
    if attended.ndim > 1:  # A packed row's square mask says who sees whom, not what is padding.
        return by_id
    attended = _whole_numbers("attention_mask", attended.astype(int) if attended.dtype == bool else attended)
    if len(attended) != len(by_id):
        raise InputError(
            f"attention_mask has {len(attended):,} values for {len(by_id):,} input_ids. "
            "Pad and cut both alike."
        )
    return attended == 0


def _whole_numbers(name: str, values: Any) -> Ints:
    array = _array(name, values)
    kind = array.dtype.kind
    whole = kind in "iu" or (kind == "f" and (abs(array) < 2**53).all() and not (array % 1).any())
    if array.ndim != 1 or not whole:
        raise _no_row(name)
    return array.astype(np.int64, copy=False)


def _array(name: str, values: Any) -> NDArray[Any]:
    if hasattr(values, "tolist") and (not isinstance(values, np.ndarray) or values.dtype == object):
        values = values.tolist()  # A tensor on a GPU gives NumPy nothing.
    try:
        return np.asarray(values)
    except ValueError:
        raise _no_row(name) from None


def _no_row(name: str) -> InputError:
    return InputError(f"{name} is not a row of whole numbers. Give a list such as [40, 995].")
