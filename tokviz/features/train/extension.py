"""Extend a BPE: learn the merges that come after its own.

The corpus is reduced to its distinct words and their counts. Each is encoded with the old model, and each
of its tokens is spelled as one private character; the library's trainer then merges those. So a new merge
joins what the old ones really leave, and every new token is what its own text ends up as.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from tokenizers import Tokenizer as Engine
from tokenizers import models, pre_tokenizers, trainers

from tokviz.backends import byte_level
from tokviz.backends.tokenizer_json.steps import Parts
from tokviz.features.train.base import Base
from tokviz.features.train.corpus import Reading
from tokviz.features.train.learning import (
    fineness,
    runaway_refused,
    trainer_input,
    training_pipeline,
    words_of,
)
from tokviz.features.train.plan import Plan
from tokviz.runtime.errors import InputError, library_failure
from tokviz.runtime.wording import Report

_FIRST_PRIVATE = 0x10000  # From here on there is no surrogate and no white space.
_WORDS_PER_BATCH = 4096
_CHARACTERS_PER_TEXT = 2048
_READ_AS_A_BYTE = re.compile(r"<0x..>")

Counts = Mapping[str, int]


@dataclass(frozen=True)
class NewToken:
    """A token that an extension adds."""

    id: int
    piece: str
    text: str | None  # None for a piece that starts or ends inside a character.
    old_ids: list[int]  # How the old tokenizer spelled it.
    merge: tuple[str, str] | None  # None for a character that the old one spelled in bytes.


@dataclass(frozen=True)
class Continued:
    """What the worker sends back from continuing a BPE's training."""

    tokens: list[NewToken]  # In the order of learning, up to the largest size asked for.
    sample: list[str]
    fineness: float


def learn_more(base: Base, plan: Plan, reading: Reading, report: Report) -> Continued:
    """Learn the new tokens: first any characters that were spelled in bytes, then merges. For a worker."""
    message = "The training failed ({cause}). Try another tokenizer or corpus."
    with library_failure(InputError, message), runaway_refused():
        old, wanted = base.backend.engine, plan.sizes[-1]
        reading.report = report
        words = _word_counts(old, plan, reading)
        first_id = max(old.get_vocab().values()) + 1
        characters = (
            _missing_characters(old, words, plan.min_frequency or 1) if plan.steps.byte_fallback else []
        )
        tokens = [
            _new_token(base, token_id, character, None)
            for token_id, character in enumerate(characters[:wanted], first_id)
        ]
        if len(tokens) < wanted:
            spelled = _in_private_characters(old, words, tokens)
            del words
            merges = _usable_merges(base, *spelled, wanted - len(tokens), plan.min_frequency or 0)
            tokens += [
                _new_token(base, token_id, left + right, (left, right))
                for token_id, (left, right) in enumerate(merges, first_id + len(tokens))
            ]
        return Continued(tokens, reading.sample, fineness(plan, reading.opening()))


def extended(old: Engine, tokens: Sequence[NewToken]) -> Engine:
    """Return a copy of the engine that has the new tokens."""
    saved = json.loads(old.to_str())
    model = saved["model"]
    # An added token that the model lacks is numbered after the model's own, so its id would move.
    model["vocab"] |= {token["content"]: token["id"] for token in saved["added_tokens"]}
    model["vocab"] |= {token.piece: token.id for token in tokens}
    model["merges"] += [token.merge for token in tokens if token.merge]
    return Engine.from_str(json.dumps(saved))


def _new_token(base: Base, token_id: int, piece: str, merge: tuple[str, str] | None) -> NewToken:
    old = base.backend
    return NewToken(token_id, piece, _text_of(piece, old.parts), _ids(old.engine, piece), merge)


def _word_counts(old: Engine, plan: Plan, reading: Reading) -> dict[str, int]:
    """Count the corpus's words on all cores, with a trainer: only its saved state shows such counts."""
    counter = training_pipeline(plan, models.WordLevel())
    added = list(old.get_added_tokens_decoder().values())
    counter.add_tokens(added)
    trainer = trainers.WordLevelTrainer(vocab_size=0, show_progress=False)
    counter.train_from_iterator(trainer_input(plan, reading, [token.content for token in added]), trainer)
    words = json.loads(trainer.__getstate__())["WordLevelTrainer"]["words"]
    # An added token is counted as a word, with any white space that it strips. The model never sees it.
    names = {token.content for token in added}
    if old.normalizer:
        names |= {old.normalizer.normalize_str(token.content) for token in added if token.normalized}
    return {word: count for word, count in words.items() if word not in names and word.strip() not in names}


def _missing_characters(old: Engine, words: Counts, min_frequency: int) -> list[str]:
    """Return the characters that fall back on bytes, the most frequent first."""
    missing = {
        character
        for character in set("".join(words))
        if old.token_to_id(character) is None and len(_ids(old, character)) == len(character.encode())
    }
    counts: Counter[str] = Counter()
    for word, count in words.items():
        for character in missing.intersection(word):
            counts[character] += count * word.count(character)
    return [each for each in _by_frequency(counts) if counts[each] >= min_frequency]


def _by_frequency(counts: Counts) -> list[str]:
    """Sort the most frequent first. Ties go by the key, since the library's order of words varies."""
    return sorted(counts, key=lambda each: (-counts[each], each))


def _in_private_characters(
    old: Engine, words: Counts, characters: list[NewToken]
) -> tuple[Counts, dict[str, str]]:
    """Spell each word of several tokens with one private character a token.

    Return those words with their counts, and the piece that each character stands for.
    """
    model, bare = old.model, Engine(old.model)
    # Nothing is merged with, or across, what the model drops or still spells in byte tokens.
    lacking = {each: " " for each in set("".join(words)) if model.token_to_id(each) is None}
    lacking |= {token.piece: chr(_FIRST_PRIVATE + token.id) for token in characters}
    gap = re.compile(f"([{re.escape(''.join(lacking))}])" if lacking else "(?!)")

    spelled, entries = Counter[str](), iter(words.items())
    while batch := [(gap.split(word), count) for word, count in islice(entries, _WORDS_PER_BATCH)]:
        known = list({part for parts, _ in batch for part in parts[::2]})
        spelling = lacking | {
            part: "".join([chr(_FIRST_PRIVATE + token_id) for token_id in encoding.ids])
            for part, encoding in zip(known, bare.encode_batch_fast(known), strict=True)
        }
        for parts, count in batch:
            for run in "".join(map(spelling.__getitem__, parts)).split():
                if len(run) > 1:
                    spelled[run] += count

    # Of equally frequent pairs the trainer takes the one of lower characters, so those go to the tokens
    # that most words have: their merges are the likeliest to be seen again.
    renamed = {
        ord(each): chr(new)
        for new, each in enumerate(_by_frequency(Counter(chain.from_iterable(spelled))), _FIRST_PRIVATE)
    }
    added = {token.id: token.piece for token in characters}
    pieces = {
        new: added.get(point - _FIRST_PRIVATE) or model.id_to_token(point - _FIRST_PRIVATE)
        for point, new in renamed.items()
    }
    return {word.translate(renamed): count for word, count in spelled.items()}, pieces


def _usable_merges(
    base: Base, spelled: Counts, pieces: dict[str, str], wanted: int, min_frequency: int
) -> list[tuple[str, str]]:
    """Return up to `wanted` usable merges. The trainer cannot skip one, so it is asked for more."""
    asked = wanted + wanted // 4 + 100
    while True:
        merges = _merges(spelled, len(pieces) + asked, min_frequency)
        usable = list(islice(_usable(base, merges, dict(pieces)), wanted))
        if len(usable) == wanted or len({left + right for left, right in merges}) < asked:
            return usable
        asked *= 2


def _merges(spelled: Counts, size: int, min_frequency: int) -> list[list[str]]:
    engine = Engine(models.BPE())
    engine.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    trainer = trainers.BpeTrainer(vocab_size=size, min_frequency=min_frequency, show_progress=False)
    engine.train_from_iterator(_repeated(spelled), trainer)
    return list(json.loads(engine.model.__getstate__())["merges"])


def _repeated(words: Counts) -> Iterator[str]:
    """Yield texts that have each word as often as the corpus does, since the trainer takes no counts."""
    text = ""
    for word, count in words.items():
        at_once = _CHARACTERS_PER_TEXT // (len(word) + 1) + 1
        for done in range(0, count, at_once):
            text += f"{word} " * min(at_once, count - done)
            if len(text) >= _CHARACTERS_PER_TEXT:
                yield text
                text = ""
    yield text


def _usable(base: Base, merges: list[list[str]], pieces: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield, as pieces, the merges that make a token which is new and which its own text produces.

    Leaving one out takes those that build on it too, and changes how no other is reached.
    """
    old, parts, made = base.backend.engine, base.backend.parts, set()
    # Where every text gets a space before it, no text is the inside of a word.
    keeps_start = words_of(old, "a") == ["a"]
    for left, right in merges:
        if left not in pieces or right not in pieces:
            continue
        piece = pieces[left] + pieces[right]
        if piece in made or old.token_to_id(piece) is not None or _READ_AS_A_BYTE.fullmatch(piece):
            continue
        text = _text_of(piece, parts)
        if keeps_start and text is not None and not _reaches_model_whole(old, text, piece):
            continue
        pieces[left + right] = piece
        made.add(piece)
        yield pieces[left], pieces[right]


def _reaches_model_whole(old: Engine, text: str, piece: str) -> bool:
    """Return whether the text alone reaches the model as this one piece.

    Taken out of its word, it may be normalized or split otherwise, or hold an added token.
    """
    encoding = old.encode(text, add_special_tokens=False)
    return len(set(encoding.word_ids)) == 1 and encoding.ids == _ids(old, piece)


def _ids(old: Engine, piece: str) -> list[int]:
    return [token.id for token in old.model.tokenize(piece)]


def _text_of(piece: str, parts: Parts) -> str | None:
    """Return a piece's text, or None if it starts or ends inside a character."""
    try:
        return byte_level.bytes_of(piece).decode() if parts.byte_level else parts.unmarked(piece)
    except UnicodeDecodeError:
        return None
