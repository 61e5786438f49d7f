"""Why a text was cut where it was: replayed from the tokenizer's data, and checked against its real ids."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from weakref import WeakKeyDictionary

import numpy as np

from tokviz.core.arrays import Ints
from tokviz.core.backend import Backend
from tokviz.core.pipeline import Pipeline, Replay, Split, Trace
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.features.explain.steps import (
    Explanation,
    Word,
    explained_words,
    first_stages,
    last_stages,
    plain_words,
)
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_with
from tokviz.runtime.errors import InputError, Unsupported, library_failure
from tokviz.runtime.wording import option

MOST_CHARACTERS = 2_000  # Of a text that is explained, and on each side of a token that is.
CONTEXT = 64  # Tokens on each side of that token.
_SHIFTS = 32
_CANNOT = "This cut cannot be explained: "
_WITHOUT_CHOICE = {
    "bytes": "Each byte of the text's UTF-8 is one token; there is nothing to choose.",
    "characters": "Each character is one token; there is nothing to choose.",
}
_pipelines: WeakKeyDictionary[Backend, Pipeline | None] = WeakKeyDictionary()


def explain(
    source: Source,
    text: str,
    *,
    at: int | None = None,
    add_special: bool = True,
    parse_special: bool = True,
    access: Access | None = None,
) -> Explanation:
    """Each word's way through the pipeline, or with `at`, that of the word around one character."""
    tokenizer = load_with(source, access)
    real = tokenizer.encode(text, False, parse_special)
    if at is not None:
        index = _token_at(real, at)
        return explain_token(tokenizer, text, real.ids, real.starts, index, add_special, parse_special)
    if len(text) <= MOST_CHARACTERS:
        explainer = _Explainer(real)
        return explainer.about(explainer.words, add_special)
    explainer = _Explainer(tokenizer.encode(text[: 2 * MOST_CHARACTERS], False, parse_special))
    words = [
        word for word in explainer.words if word.start < MOST_CHARACTERS and _agrees(word, real.ids, shift=0)
    ]
    explanation = explainer.about(words, add_special, slice(0, words[-1].end if words else 0))
    left = len(real) - sum(len(word.ids) for word in words)
    more = (
        f"{left:,} more tokens are left out of a text this long. "
        f"Name a character with {option('at')} to see its word."
    )
    return replace(explanation, note=f"{explanation.note} {more}".strip()) if left else explanation


def explain_token(
    tokenizer: Tokenizer,
    text: str,
    ids: Sequence[int] | Ints,
    starts: Sequence[int] | Ints,
    index: int,
    add_special: bool = True,
    parse_special: bool = True,
) -> Explanation:
    """The word around `ids[index]`, at a cost that does not depend on the length of the text.

    `ids` are the text's real tokens without the added specials, and `starts` where they start. All three
    may be an excerpt, if it reaches further than CONTEXT tokens to each side or to the text's end.
    """
    if not 0 <= index < len(ids) == len(starts):
        raise InputError(f"There is no token {index} among {len(ids):,}. Choose one of the text's tokens.")
    place = int(starts[index])
    left = _edge(place, [0, *starts[max(index - CONTEXT, 0) : index]][-CONTEXT:], -MOST_CHARACTERS)
    right = _edge(
        place, [*starts[index + 1 : index + 1 + CONTEXT], len(text)][:CONTEXT][::-1], MOST_CHARACTERS
    )
    # Inside an endless word, what a tokenizer puts before a text can move every cut: start a little earlier.
    for start in range(left, max(left - _SHIFTS, -1), -1):
        window = tokenizer.encode(text[start:right], False, parse_special)
        twin = _twin(window, place - start, ids, starts, index)
        if twin is None:
            continue
        explainer = _Explainer(window)
        word = next(word for word in explainer.words if twin < word.first_token + len(word.ids))
        if _agrees(word, ids, index - twin):
            explanation = explainer.about([word], add_special, explainer.reach(word))
            moved = replace(word, start=word.start + start, end=word.end + start)
            return replace(explanation, words=[replace(moved, first_token=word.first_token + index - twin)])
    note = _CANNOT + "on its own, the text around this token encodes to other ids."
    return Explanation(tokenizer.source, tokenizer.backend.algorithm, False, [], [], note)


class _Explainer:
    """All the words of a short text. It has a pipeline only if the replay gave the real ids."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens, backend = tokens, tokens.tokenizer.backend
        self.pipeline: Pipeline | None = None
        self.note = ""
        try:
            with library_failure(Unsupported, "replaying it failed ({cause})."):
                self.pipeline, self.replays = _replayed(tokens)
        except Unsupported as error:
            reason = _WITHOUT_CHOICE.get(backend.algorithm, "")
            self.note = "" if reason else _CANNOT + str(error)
            self.words = plain_words(tokens, reason)
        else:
            self.words = explained_words(tokens, self.pipeline, self.replays)

    def about(self, words: list[Word], add_special: bool, span: slice | None = None) -> Explanation:
        """`span` is the text that the words stand for, if not all of it."""
        tokenizer = self.tokens.tokenizer
        stages = last_stages(self.tokens, words, add_special)
        if self.pipeline:
            seen = [word.seen for word in words] if span else [split.text for split, _ in self.replays]
            stages = first_stages(self.tokens, self.pipeline, span or slice(None), words, seen) + stages
        return Explanation(
            tokenizer.source, tokenizer.backend.algorithm, not self.note, stages, words, self.note
        )

    def reach(self, word: Word) -> slice:
        """The word's span, with what the normalizer removed from its end."""
        following = (each.start for each in self.words if each.first_token > word.first_token)
        gap = self.tokens.text[word.end : next(following, None)]
        return slice(word.start, word.end + next(at for at in count() if not gap[at : at + 1].strip()))


def _replayed(tokens: Tokens) -> tuple[Pipeline, list[tuple[Split, Replay]]]:
    backend = tokens.tokenizer.backend
    if backend not in _pipelines:
        _pipelines[backend] = backend.pipeline()
    if (pipeline := _pipelines[backend]) is None:
        raise Unsupported(f"{backend.library} does not show the steps of this tokenizer, only its ids.")
    replays = [
        (split, pipeline.replay(split.text) if split.added_id is None else _matched(split.added_id))
        for split in pipeline.words(tokens.text, tokens.parse_special)
    ]
    if [trace.id for _, replay in replays for trace in replay.traces] != tokens.ids.tolist():
        raise Unsupported("a replay from the tokenizer's own data does not give its real ids.")
    return pipeline, replays


def _matched(added_id: int) -> Replay:
    return Replay([Trace(added_id, "")])


def _token_at(tokens: Tokens, at: int) -> int:
    """The token that covers a character, or else the next one."""
    if not 0 <= at < len(tokens.text) or not len(tokens):
        raise InputError(
            f"There is no token at character {at} of {len(tokens.text):,}. Name one in the text, from 0."
        )
    return min(int(np.searchsorted(np.maximum.accumulate(tokens.ends), at, "right")), len(tokens) - 1)


def _edge(place: int, bounds: list[int], reach: int) -> int:
    """A window's end: the farthest token boundary within reach, unless a huge token is in the way."""
    for number, bound in enumerate(map(int, bounds)):
        distance = abs(bound - place)
        if distance <= abs(reach):
            return bound if number == 0 or distance > abs(reach) // 2 else place + reach
    return place + reach


def _twin(
    window: Tokens, place: int, ids: Sequence[int] | Ints, starts: Sequence[int] | Ints, index: int
) -> int | None:
    """Where the token is in the window. Several tokens can start at one character, so they are counted."""
    before = sum(start == starts[index] for start in starts[max(index - CONTEXT, 0) : index])
    twin = int(np.searchsorted(window.starts, place)) + int(before)
    return (
        twin
        if twin < len(window) and window.starts[twin] == place and window.ids[twin] == ids[index]
        else None
    )


def _agrees(word: Word, ids: Sequence[int] | Ints, shift: int) -> bool:
    first = word.first_token + shift
    return first >= 0 and list(ids[first : first + len(word.ids)]) == word.ids
