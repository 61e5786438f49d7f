"""Findings about the stops in a causal model's row: masked, missing, doubled or unknown to generation."""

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
    yield from _second_stops(vocab, ids, learned)
    last = int(np.flatnonzero(trained)[-1])
    word = _last_word(vocab, ids, last + 1)
    ends_open = roles.stops and not is_stop[word] and int(ids[word]) not in vocab.special_ids
    if ends_open and not any(last + 1 in indexes for indexes in masked.values()):
        yield from _open_end(vocab, roles, ids, trained, padding, has_stop=bool(masked or learned.any()))


def _second_stops(vocab: Vocab, ids: Ints, learned: Flags) -> Iterator[Finding]:
    """Yield a finding if a trained stop comes again after white space. With none between, it is padding."""
    repeated = []
    for index in (np.flatnonzero(learned[1:]) + 1).tolist():
        word = _last_word(vocab, ids, index)
        if word < index - 1 and ids[word] == ids[index]:
            repeated.append(index)
    if repeated:
        yield Finding.of(
            "trained_padding",
            f"{vocab.piece(ids[repeated[0]])} comes twice, with only white space between, and the second is "
            "trained. A chat template ends the reply already, so do not append eos_token to its text.",
            repeated,
            harmless=True,
        )


def _open_end(
    vocab: Vocab, roles: Roles, ids: Ints, trained: Flags, padding: Flags, has_stop: bool
) -> Iterator[Finding]:
    """Yield the finding for trained text that ends in no stop. `has_stop` says that one comes earlier."""
    last, first = int(np.flatnonzero(trained)[-1]), int(padding.argmin())
    following = int(ids[last + 1]) if last + 1 < len(ids) else None
    has_prompt = not trained[first:last].all()
    # A block of a packed stream starts anywhere, and the next block goes on with its last reply.
    starts_chat = int(ids[first]) in roles.starts | roles.turn_markers
    if has_prompt and following in roles.stops and padding[last + 1]:
        yield Finding.of(
            "masked_stop",
            f"The reply is followed only by {vocab.piece(ids[last + 1])} that counts as padding, so the "
            "model does not learn to stop. End it in a stop that has a label and an attention_mask of 1. "
            "A mask that is made by comparing ids with the pad token hides that stop too.",
            [last + 1],
        )
    elif starts_chat and not roles.turn_markers.isdisjoint(ids.tolist()):
        yield Finding.of(
            "missing_end_of_turn",
            "The chat's trained text ends without a stop, so its last reply does not teach the model to "
            "stop. If truncation cut it, raise the limit or leave the row out.",
            [last],
            harmless=not roles.ends_turns,
        )
    elif not has_stop:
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


def ends_in_stop(vocab: Vocab, roles: Roles, ids: Ints) -> bool:
    """Return whether the ids end in a stop, white space aside."""
    return int(ids[_last_word(vocab, ids, len(ids))]) in roles.stops


def _last_word(vocab: Vocab, ids: Ints, end: int) -> int:
    """Return the index of the last token before `end` that is not white space."""
    for index in range(end - 1, max(end - 2 - _BLANKS_AFTER_A_STOP, -1), -1):
        if int(ids[index]) not in vocab or vocab.data[ids[index]].strip():
            return index
    return end - 1
