"""The figures of a row that holds ids, by the trainer's own labels."""

import numpy as np

from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.tokenized import Tokenized
from tokviz.features.chat.findings import cut_at_limit
from tokviz.features.dataset.row import MeasuredRow
from tokviz.features.dataset.summary import RowFigures
from tokviz.features.labels.labels import check_labels


def by_labels(tokenizer: Tokenizer, row: RowFigures, given: Tokenized, limit: int | None) -> MeasuredRow:
    """Padding counts only where it is trained. With no labels all else is trained, as a collator has it."""
    checked = check_labels(tokenizer, given.input_ids, given.labels, given.attention_mask)
    mask = ~checked.padding if given.labels is None else checked.mask
    counted = ~checked.padding if mask is None else ~checked.padding | mask
    trained = None if mask is None else mask[counted]
    lengths: tuple[int, ...] = (int(counted.sum()),)
    if checked.target is not None:  # An encoder-decoder model's.
        lengths, trained = (*lengths, len(checked.target)), np.ones(len(checked.target), bool)
    cut = int(trained[limit:].sum()) if limit and trained is not None else 0
    findings = list(checked.findings)
    if limit and max(lengths) > limit:
        findings.append(cut_at_limit(max(lengths), limit, None))
    figures = row._replace(
        tokens=sum(lengths),
        trained=None if trained is None else int(trained.sum()),
        trained_cut=cut,
        unknown=int(np.count_nonzero(checked.ids[~checked.padding] == tokenizer.vocab.unknown_id)),
        findings=findings,
        lengths=lengths if lengths[1:] else (),
    )
    over = np.flatnonzero(counted)[limit or len(counted) :]
    lost = range(over[0], over[-1] + 1) if len(over) else range(0)
    return MeasuredRow(figures, mask=mask, tokenized=given, cut=lost)
