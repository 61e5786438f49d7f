"""Findings about a tokenized row: what goes wrong between its ids and its labels."""

from collections.abc import Iterator

import numpy as np

from tokviz.core.arrays import Flags, Ints
from tokviz.core.findings import Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.vocab import Vocab
from tokviz.corpus.tokenized import IGNORED
from tokviz.features.chat.control_tokens import stop_finding
from tokviz.features.labels.roles import Roles

_BLANKS_AFTER_A_STOP = 3  # As the line end in `<|im_end|>\n`.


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


def stops(vocab: Vocab, roles: Roles, ids: Ints, trained: Flags, padding: Flags) -> Iterator[Finding]:
    """Yield findings if a reply's stop has no label, or the trained text ends in no stop.

    Only a stop that follows trained text is a reply's: a masked prompt ends in one too.
    """
    is_stop = roles.is_stop.take(ids, mode="clip") & (ids < len(roles.is_stop))
    learned = is_stop & trained
    masked: dict[int, list[int]] = {}
    untrained_stops = is_stop & ~trained & ~padding
    after_trained_text = np.flatnonzero(untrained_stops[1:] & trained[:-1]) + 1
    for index in after_trained_text.tolist():
        opens_next = ids[index] == roles.added_start and not padding[index + 1 :].all()
        if not opens_next and not learned[_last_word(vocab, ids, index)]:
            masked.setdefault(int(ids[index]), []).append(index)
    for stop, indexes in masked.items():
        name, last = vocab.piece(stop), indexes[-1]
        learned_later = bool((learned & (ids == stop))[last:].any())
        # A control token before it may be an end of turn whose name is not a usual one.
        words = [int(ids[_last_word(vocab, ids, index)]) for index in indexes]
        after_control = all(word in vocab.special_ids and word != vocab.unknown_id for word in words)
        if learned_later:
            effect = ", though a later one is trained. If it ends a reply, give it its id as its label."
        elif after_control:
            effect = f". If {vocab.piece(words[-1])} does not stop generation, give it its id as its label."
        else:
            effect = (
                ", so the model does not learn to stop there. Give it its id as its label. If it is also "
                "the pad token, mask padding by attention_mask, or pad with another token."
            )
        yield Finding.of(
            "masked_stop",
            f"{name} follows trained text but has the label {IGNORED}{effect}",
            indexes,
            harmless=learned_later or after_control,
        )
    if not masked and not learned.any() and roles.stops:
        last = int(np.flatnonzero(trained)[-1])
        if int(ids[_last_word(vocab, ids, last + 1)]) not in vocab.special_ids:
            yield Finding.of(
                "missing_end_of_turn",
                "The trained text ends without a stop, so this row does not teach the model to stop. "
                "Unless it is a piece of a longer text, end it in eos_token, within the limit and with an "
                "attention_mask of 1.",
                [last],
                harmless=True,
            )


def unknown_stop(tokenizer: Tokenizer, roles: Roles, ids: Ints, trained: Flags) -> Iterator[Finding]:
    """Yield a finding if the trained text ends in a stop at which the model's files do not stop."""
    if not roles.unknown_stops or not trained.any():
        return
    last = _last_word(tokenizer.vocab, ids, int(np.flatnonzero(trained)[-1]) + 1)
    stop, stop_ids = int(ids[last]), tokenizer.profile.stop_ids
    if stop in roles.unknown_stops and trained[last] and not np.isin(ids[trained], stop_ids).any():
        yield stop_finding(tokenizer, stop_ids, "The trained text ends", stop, [last])


def _last_word(vocab: Vocab, ids: Ints, end: int) -> int:
    """Return the index of the last token before `end` that is not white space."""
    for index in range(end - 1, max(end - 2 - _BLANKS_AFTER_A_STOP, -1), -1):
        if int(ids[index]) not in vocab or vocab.data[ids[index]].strip():
            return index
    return end - 1


def some_ids(ids: list[int]) -> str:
    """Return the first few ids, for a message."""
    listed = ", ".join(map(str, ids[:6])) or "nothing"
    return f"{listed}, …" if len(ids) > 6 else listed


def _indexes(flags: Flags) -> list[int]:
    return np.flatnonzero(flags).tolist()
