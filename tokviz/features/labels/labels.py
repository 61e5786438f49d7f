"""Checks one tokenized row as a trainer gets it: what is padding, what is trained, and what is wrong."""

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
from tokviz.features.labels.roles import Roles, padding_by_id, roles_of
from tokviz.features.labels.stops import stops, unknown_stop
from tokviz.runtime.errors import InputError

# Objectives: what a row's labels are.
CAUSAL = "causal"  # The ids themselves.
MASKED_LM = "masked_lm"  # The ids that a mask token, or a random one, hides.
SEQ2SEQ = "seq2seq"  # The ids of another text.
TOKEN_CLASSES = "token_classes"  # A class number for each token.
ROW_CLASSES = "row_classes"  # A class or a score for the whole row, or several.

_MOST_CLASSES = 1000
_FEW_CLASSES = 50
_SHIFTS = (1, 2, -1)
_FEW = 3


@dataclass(frozen=True, eq=False)
class CheckedRow:
    """A row's ids, with what its labels train and what is wrong with them."""

    ids: Ints
    padding: Flags
    objective: str | None  # One of those above; None without labels.
    mask: Flags | None  # The tokens that have a label. None where labels are not one for each token.
    target: Ints | None  # The ids that an encoder-decoder model learns to write.
    findings: list[Finding]  # Warnings first. Their `tokens` index `ids`.


def check_labels(
    tokenizer: Tokenizer,
    input_ids: Any,
    labels: Any = None,
    attention_mask: Any = None,
    *,
    encoder_decoder: bool = False,
) -> CheckedRow:
    """Check one row, given as lists or arrays. Labels are read as transformers reads them: not shifted.

    `encoder_decoder` says that the model is one, where its `config.json` is not there to say so.
    """
    vocab, roles = tokenizer.vocab, roles_of(tokenizer)
    ids = _whole_numbers("input_ids", input_ids)
    token_labels = None if labels is None else _token_labels(labels)
    aligned = token_labels is not None and len(token_labels) == len(ids)
    labelled = token_labels != IGNORED if token_labels is not None and aligned else np.zeros(len(ids), bool)
    by_id = padding_by_id(roles, ids, labelled)
    padding = by_id if attention_mask is None else _unattended(attention_mask, by_id)
    found = [
        *findings.bad_ids(vocab, roles, "input_ids", ids, np.ones(len(ids), bool), padding & ~labelled),
        *findings.double_bos(vocab, roles, ids, padding),
    ]
    objective, mask, target = None if labels is None else ROW_CLASSES, None, None
    if token_labels is not None:
        objective, shift = _objective_of(vocab, roles, ids, token_labels, padding)
        has_decoder = encoder_decoder or tokenizer.profile.encoder_decoder
        if has_decoder and objective in (CAUSAL, MASKED_LM):
            objective = SEQ2SEQ
        if not has_decoder and objective in (ROW_CLASSES, TOKEN_CLASSES):
            found += findings.word_tags(vocab, ids, token_labels, padding)
        if objective == SEQ2SEQ:
            target = token_labels[token_labels != IGNORED]
            if not (roles.encoder or has_decoder or aligned):
                found.append(findings.other_length(ids, token_labels))
            found += _target_findings(vocab, roles, target)
        elif objective != ROW_CLASSES:
            token_labels = _shifted_back(token_labels, shift) if shift else token_labels
            mask = token_labels != IGNORED
            if shift:
                found.append(findings.shifted(shift, mask, harmless=roles.encoder))
            # A mask of all ones may have been made after the padding.
            stated = attention_mask is not None and bool(padding.any())
            found += _token_findings(
                tokenizer, objective, ids, token_labels, padding if stated else by_id, stated
            )
            if objective == CAUSAL:
                found += unknown_stop(tokenizer, roles, ids, mask)
    found.sort(key=lambda finding: finding.severity != WARNING)
    return CheckedRow(ids, padding, objective, mask, target, found)


def _token_findings(
    tokenizer: Tokenizer, objective: str, ids: Ints, labels: Ints, padding: Flags, stated: bool
) -> Iterator[Finding]:
    """Yield the findings of labels that are one for each token. `stated` padding is an attention mask's."""
    vocab, roles = tokenizer.vocab, roles_of(tokenizer)
    mask = labels != IGNORED
    text, trained_padding = mask & ~padding, mask & padding
    if (indexes := np.flatnonzero(trained_padding)).size:
        first = int(indexes[0])
        lone_stop = len(indexes) == 1 and int(labels[first]) in roles.stops and objective == CAUSAL
        if lone_stop and first and text[first - 1] and int(ids[first - 1]) not in roles.stops:
            # Some collators train the first pad token, as the stop.
            ids = np.where(trained_padding, labels, ids)
        else:
            yield from findings.trained_padding(trained_padding, certain=stated or not lone_stop)
    learned = text[1:] if objective == CAUSAL else text  # Nothing predicts a causal model's first token.
    if not learned.any():
        yield findings.nothing_trained(bool(text.any()), by_chance=objective == MASKED_LM)
    elif objective == CAUSAL:
        differing = text & (labels != ids)
        yield from findings.differing_labels(ids, labels, differing)
        if not differing.any():
            yield from findings.trained_placeholders(vocab, roles, ids, text)
            yield from stops(vocab, roles, ids, mask, padding)
    elif objective != TOKEN_CLASSES:
        yield from findings.bad_ids(vocab, roles, "labels", labels, text, padding)


def _target_findings(vocab: Vocab, roles: Roles, target: Ints) -> Iterator[Finding]:
    """Yield the findings of the ids that an encoder-decoder model learns to write."""
    every = np.ones(len(target), bool)
    if not len(target):
        yield findings.nothing_trained(only_first=False, by_chance=False)
    yield from findings.bad_ids(vocab, roles, "labels", target, every, None)
    padding = padding_by_id(roles, target, every)
    padding[:1] &= padding[1:2].any()  # A decoder may start from the pad or the stop token.
    certain = padding.sum() > 1 or not roles.stops.intersection(target[padding].tolist())
    yield from findings.trained_padding(padding, certain, located=False)


def _token_labels(labels: Any) -> Ints | None:
    """Return the labels as a row of whole numbers, or None for one class, a class's name or scores."""
    values = _array("labels", labels)
    are_scores = values.dtype.kind == "f" and np.isfinite(values).all() and (values % 1).any()
    if values.ndim == 0 or are_scores or values.dtype.kind in "Ub":
        return None
    return _whole_numbers("labels", values)


def _unattended(attention_mask: Any, by_id: Flags) -> Flags:
    """Return which tokens the attention mask hides, or `by_id` if it does not tell."""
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


def _objective_of(vocab: Vocab, roles: Roles, ids: Ints, labels: Ints, padding: Flags) -> tuple[str, int]:
    """Return what the labels are for, and by how many tokens causal labels run ahead of the ids.

    A batch does not say, so it is read from how the labels relate to the ids.
    """
    labelled = labels != IGNORED
    if len(labels) != len(ids):
        classes = _are_classes(vocab, labels[labelled]) and not _is_whole_text(roles, labels[labelled])
        return ROW_CLASSES if classes else SEQ2SEQ, 0
    if not roles.encoder:  # An encoder-decoder's target may be longer than its input.
        labelled &= ~padding
    differing = labelled & (labels != ids)
    if not differing.any():
        # A masked LM's collator leaves a tenth of what it picks as it is, and never picks the last token.
        whole = labelled[np.flatnonzero(~padding)[-1:]].any()
        return MASKED_LM if roles.masked_lm and not whole else CAUSAL, 0
    hidden = 0 if roles.mask is None else int((ids[differing] == roles.mask).sum())
    if hidden and differing.sum() <= _FEW * (1 + hidden):  # BART's labels differ from the first mask on.
        return MASKED_LM, 0
    agreeing = labelled & ~differing & ~vocab.is_special.take(ids, mode="clip")
    sparse = roles.masked_lm and labelled.sum() == 1 and (~padding).sum() > 2 * _FEW
    if _are_classes(vocab, labels[labelled]) and agreeing.sum() < max(_FEW, differing.sum()) and not sparse:
        # Classes lie on words, so labels on the padding or the closing token speak for a target.
        off_words = (labelled & (padding | np.isin(ids, roles.frame[1]))).any()
        return SEQ2SEQ if _is_whole_text(roles, labels[labelled], bool(off_words)) else TOKEN_CLASSES, 0
    if roles.encoder and _is_whole_text(roles, labels[labelled]):
        return SEQ2SEQ, 0
    if shift := _shift(ids, labels, labelled, padding):
        return CAUSAL, shift
    special = vocab.is_special.take(labels[differing], mode="clip").any()
    scattered = (np.diff(np.flatnonzero(labelled)) > 1).any()  # A target's labels are one run.
    if roles.mask is not None and not special and ((roles.masked_lm and scattered) or labelled.sum() <= _FEW):
        return MASKED_LM, 0  # Only random tokens were put in.
    return SEQ2SEQ if roles.encoder else CAUSAL, 0


def _shifted_back(labels: Ints, shift: int) -> Ints:
    """Move each label to the index of its id: `[b, c, d]` for `[a, b, c]` gives `[-100, b, c]`."""
    moved = np.roll(labels, shift)
    moved[slice(shift) if shift >= 0 else slice(shift, None)] = IGNORED
    return moved


def _is_whole_text(roles: Roles, labels: Ints, likely: bool = False) -> bool:
    """Return whether the labels are framed by the tokens that the tokenizer adds to a text.

    Unless a text is `likely` already, they must also hold an id that is too high for a class.
    """
    text = [label for label in labels.tolist() if label not in roles.pads]
    before, after = roles.frame
    inside = text[len(before) : len(text) - len(after)]
    framed = bool(after) and text == before + inside + after
    return framed and (likely or max(inside, default=0) > _FEW_CLASSES)


def _are_classes(vocab: Vocab, labels: Ints) -> bool:
    """Return whether all labels are small numbers. Hardly any text is spelled by the lowest ids alone."""
    most_classes = min(_MOST_CLASSES, len(vocab.pieces) // 8)
    return bool(len(labels)) and 0 <= labels.min() <= labels.max() < most_classes


def _shift(ids: Ints, labels: Ints, labelled: Flags, padding: Flags) -> int:
    """Return the shift at which the labels equal the ids, or 0 if there is none."""
    for shift in _SHIFTS:
        moved = _shifted_back(np.where(labelled, labels, IGNORED), shift)
        compared = (moved != IGNORED) & ~padding
        if compared.sum() > 1 and (moved == ids)[compared].all():
            return shift
    return 0
