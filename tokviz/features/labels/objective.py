"""What a row's labels are for. A batch does not say, so it is read from how they relate to the ids."""

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.core.vocab import Vocab
from tokviz.corpus.tokenized import IGNORED
from tokviz.features.labels.roles import Roles

CAUSAL = "causal"  # The ids themselves.
MASKED_LM = "masked_lm"  # The ids that a mask token, or a random one, hides.
SEQ2SEQ = "seq2seq"  # The ids of another text.
TOKEN_CLASSES = "token_classes"  # A class number for each token.
ROW_CLASSES = "row_classes"  # A class or a score for the whole row, or several.

_MOST_CLASSES = 1000
_FEW_CLASSES = 50
_SHIFTS = (1, 2, -1)
_FEW = 3


def objective_of(vocab: Vocab, roles: Roles, ids: Ints, labels: Ints, padding: Flags) -> tuple[str, int]:
    """Also by how many places causal labels run ahead of the ids."""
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
    if roles.mask is not None and not special and (roles.masked_lm or labelled.sum() <= _FEW):
        return MASKED_LM, 0  # Only random tokens were put in.
    return SEQ2SEQ if roles.encoder else CAUSAL, 0


def shifted_back(labels: Ints, shift: int) -> Ints:
    """Each label at the place of its id: `[b, c, d]` for `[a, b, c]` gives `[-100, b, c]`."""
    moved = np.roll(labels, shift)
    moved[slice(shift) if shift >= 0 else slice(shift, None)] = IGNORED
    return moved


def _is_whole_text(roles: Roles, labels: Ints, likely: bool = False) -> bool:
    """As the tokenizer frames one, and unless `likely`, with something inside that is no class number."""
    text = [label for label in labels.tolist() if label not in roles.pads]
    before, after = roles.frame
    inside = text[len(before) : len(text) - len(after)]
    framed = bool(after) and text == before + inside + after
    return framed and (likely or max(inside, default=0) > _FEW_CLASSES)


def _are_classes(vocab: Vocab, labels: Ints) -> bool:
    """Hardly any text is spelled by the lowest ids alone."""
    return bool(len(labels)) and 0 <= labels.min() <= labels.max() < min(
        _MOST_CLASSES, len(vocab.pieces) // 8
    )


def _shift(ids: Ints, labels: Ints, labelled: Flags, padding: Flags) -> int:
    for shift in _SHIFTS:
        moved = shifted_back(np.where(labelled, labels, IGNORED), shift)
        compared = (moved != IGNORED) & ~padding
        if compared.sum() > 1 and (moved == ids)[compared].all():
            return shift
    return 0
