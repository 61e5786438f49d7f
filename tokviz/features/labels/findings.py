"""Findings about a tokenized row: what goes wrong between its ids and its labels."""

from collections.abc import Iterator

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.core.findings import Finding
from tokviz.core.vocab import Vocab, decoded_bytes
from tokviz.corpus.tokenized import IGNORED
from tokviz.features.labels.roles import Roles

_FEWEST_TAGS = 3  # Fewer may be the classes of a few tasks.


def in_vocab(vocab: Vocab, ids: Ints) -> Flags:
    """Return which of the ids are in the vocabulary."""
    return (ids >= 0) & (ids < len(vocab.pieces)) & vocab.used.take(ids, mode="clip")


def bad_ids(
    vocab: Vocab, roles: Roles, column: str, ids: Ints, checked: Flags, unused: Flags | None
) -> Iterator[Finding]:
    """Yield a finding if any of the `checked` ids of a column are not in the vocabulary.

    The `unused` ones are neither read nor trained. It is None where `ids` are not the row's own tokens.
    """
    bad = checked & ~in_vocab(vocab, ids)
    if not bad.any():
        return
    values = list(dict.fromkeys(ids[bad].tolist()))
    negative, spare = min(values) < 0, max(values) < roles.model_rows
    if values == [IGNORED]:
        remedy = "It belongs in labels alone: copy the ids before you mask them."
    elif negative:
        remedy = f"No id is negative, and only the label {IGNORED} is ignored."
    else:
        cause = "The model has spare rows there" if spare else f"Its ids end at {len(vocab.pieces) - 1}"
        remedy = f"{cause}. Use the tokenizer that made these ids, with any tokens that you added."
    yield Finding.of(
        "bad_id",
        f"The {column} hold {some_ids(values)}, which the vocabulary lacks. {remedy}",
        () if unused is None else _indexes(bad),
        harmless=not negative and (spare or (unused is not None and bool(unused[bad].all()))),
    )


def double_bos(vocab: Vocab, roles: Roles, ids: Ints, padding: Flags) -> Iterator[Finding]:
    for bos in roles.starts if len(ids) else ():
        is_bos = (ids == bos) & ~padding
        pairs = np.flatnonzero(is_bos[:-1] & is_bos[1:])
        if bos in roles.stops:  # Inside a packed row, it ends one text and starts the next.
            pairs = pairs[pairs == padding.argmin()]
        if len(pairs):
            yield Finding.of(
                "double_bos",
                f"The text starts with {vocab.piece(bos)} twice. A chat template writes it already, "
                "so tokenize its text with add_special_tokens=False.",
                np.union1d(pairs, pairs + 1).tolist(),
            )


def nothing_trained(only_first: bool, by_chance: bool) -> Finding:
    """Return the finding for a row with nothing to learn, which a masked LM has `by_chance`."""
    cause = f"Every label of the text is {IGNORED}"
    if only_first:
        cause = "Only the first token, which nothing predicts, has a label"
    remedy = (
        "A masked LM's collator picks no token of a short row now and then."
        if by_chance
        else "Check that truncation leaves some of the reply, and that the collator finds where it starts."
    )
    return Finding.of(
        "no_assistant_tokens",
        f"{cause}, so there is nothing to learn. {remedy}",
        harmless=by_chance,
    )


def trained_padding(trained: Flags, certain: bool, located: bool = True) -> Iterator[Finding]:
    """Yield a finding if any padding has a label. Unless it is `certain` to be padding, that is a note."""
    if count := int(trained.sum()):
        subject = "1 token of padding has" if count == 1 else f"{count:,} tokens of padding have"
        yield Finding.of(
            "trained_padding",
            f"{subject} a label, so padding counts in the loss. Set its labels to {IGNORED}."
            if certain
            else f"A stop comes twice. If the second is padding, set its label to {IGNORED}.",
            _indexes(trained) if located else (),
            harmless=not certain,
        )


def shifted(shift: int, trained: Flags, harmless: bool) -> Finding:
    """Return the finding for labels that run `shift` tokens ahead of the ids."""
    message = (
        "Each label is the id of the next token. transformers' models shift labels themselves, and would "
        "learn the token after next. Copy input_ids without a shift, unless your own loss does not shift."
        if shift == 1
        else f"Each label is the id of the token {'two places on' if shift > 0 else 'before it'}. "
        "Copy input_ids without a shift: transformers' models shift labels themselves."
    )
    return Finding.of("labels_differ", message, _indexes(trained), harmless=harmless)


def differing_labels(ids: Ints, labels: Ints, differing: Flags) -> Iterator[Finding]:
    if indexes := _indexes(differing):
        first = indexes[0]
        subject = "1 label is" if len(indexes) == 1 else f"{len(indexes):,} labels are"
        yield Finding.of(
            "labels_differ",
            f"{subject} neither {IGNORED} nor the token's id: token {first} is {ids[first]}, and its "
            f"label is {labels[first]}. For a causal model, copy input_ids, with prompt and reply in "
            f"one row, and mask with {IGNORED}.",
            indexes,
        )


def other_length(ids: Ints, labels: Ints) -> Finding:
    return Finding.of(
        "labels_differ",
        f"There are {len(labels):,} labels for {len(ids):,} ids, which suits only an encoder-decoder model. "
        f"For a causal model, copy input_ids, with prompt and reply in one row, and mask with {IGNORED}.",
        harmless=True,
    )


def word_tags(vocab: Vocab, ids: Ints, labels: Ints, padding: Flags) -> Iterator[Finding]:
    """Yield a finding if class labels are one for each word, where the model needs one for each token."""
    labelled, own = labels != IGNORED, ids[~padding]
    tags, indexes = labels[labelled], np.flatnonzero(labelled)
    if (
        not 0 < len(tags) < len(own)
        or indexes[-1] - indexes[0] >= len(tags)
        or not in_vocab(vocab, own).all()
    ):
        return
    if len(labels) == len(ids):
        # A collator pads them, which leaves a tag on the added token at one end of the text alone.
        ends = np.flatnonzero(~padding)[[0, -1]]
        suspect = (labelled[ends] & vocab.is_special[ids[ends]]).sum() == 1 and labelled[ends].sum() == 1
    else:
        # Several classes for a whole row are flags of 0 and 1, or a list of numbers in rising order.
        suspect = tags.max() > 1 and (np.diff(tags) <= 0).any()
    if not suspect or len(tags) < _FEWEST_TAGS:
        return
    words = len(decoded_bytes(vocab, own[~vocab.is_special[own] | (own == vocab.unknown_id)]).split())
    # Decoding may part a word at its punctuation.
    if words / 2 < len(tags) <= words:
        yield Finding.of(
            "labels_differ",
            f"There are {len(tags):,} class labels for {len(own):,} tokens, as if one for each word, so they "
            f"fall on the wrong tokens. Spread them over the tokens with word_ids(), with {IGNORED} for "
            "the special ones.",
        )


def trained_placeholders(vocab: Vocab, roles: Roles, ids: Ints, trained: Flags) -> Iterator[Finding]:
    """Yield a finding if the placeholders that a processor repeats for an image or a sound have labels."""
    if not roles.placeholders:
        return
    flags = trained & np.isin(ids, list(roles.placeholders))
    if (flags[1:] & flags[:-1]).any():
        indexes = _indexes(flags)
        yield Finding.of(
            "trained_padding",
            f"{len(indexes):,} placeholders such as {vocab.piece(ids[indexes[0]])} have a label, so the "
            f"model learns to write them. Set their labels to {IGNORED}.",
            indexes,
        )


def some_ids(ids: list[int]) -> str:
    """Return the first few ids, for a message."""
    listed = ", ".join(map(str, ids[:6])) or "nothing"
    return f"{listed}, …" if len(ids) > 6 else listed


def _indexes(flags: Flags) -> list[int]:
    return np.flatnonzero(flags).tolist()
