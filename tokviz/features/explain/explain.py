"""Why a text was cut where it was: replayed from the tokenizer's data, and checked against its real ids."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from tokviz.core.arrays import Ints
from tokviz.core.backend import Backend
from tokviz.core.notebook import Drawable
from tokviz.core.pipeline import Pipeline, Replay, Split, Trace
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.features.explain.steps import Stage, Word, explained_words, first_stages, last_stages, plain_words
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_with
from tokviz.runtime.errors import InputError, Unsupported, library_failure
from tokviz.runtime.wording import option, pluralize

MOST_CHARACTERS = 2_000  # Of a text that is explained, and on each side of a token that is.
CONTEXT = 64  # Tokens on each side of that token.
_SHIFTS = 32  # How many characters earlier the text around that token may start.
_MOST_IN_A_NOTEBOOK = 40  # Words, parts of a stage, and steps of a word.
_CANNOT = "This cut cannot be explained: "
_WITHOUT_CHOICE = {
    "bytes": "Each byte of the text's UTF-8 is one token; there is nothing to choose.",
    "characters": "Each character is one token; there is nothing to choose.",
}
_pipelines: WeakKeyDictionary[Backend, Pipeline | None] = WeakKeyDictionary()


@dataclass(frozen=True)
class Explanation(Drawable):
    """A text's way through the pipeline, and why each of its words was cut where it was."""

    tokenizer: str
    algorithm: str
    explained: bool  # When False, `note` says why not, and the words have no steps.
    stages: list[Stage]
    words: list[Word]
    note: str = ""
    patterns: tuple[str, ...] = ()  # The split patterns, where they alone cut the text into words.

    def _blocks(self) -> Any:
        from tokviz.features.explain.report import explanation_report

        return explanation_report(self, _MOST_IN_A_NOTEBOOK)


class ChosenToken(NamedTuple):
    """One of a text's real tokens, among the others but without the added specials.

    `ids` and `starts` may be an excerpt that reaches over CONTEXT tokens to each side, or to the text's end.
    """

    ids: Sequence[int] | Ints
    starts: Sequence[int] | Ints
    position: int  # In both.


def explain(
    source: Source,
    text: str,
    *,
    at: int | None = None,
    add_special: bool = True,
    parse_special: bool = True,
    access: Access | None = None,
) -> Explanation:
    """Explain how each word of a text is cut, or with `at`, the word around one character."""
    tokenizer = load_with(source, access)
    real = tokenizer.encode(text, False, parse_special)
    if at is not None:
        token = ChosenToken(real.ids, real.starts, _token_at(real, at))
        return explain_token(tokenizer, text, token, add_special, parse_special)
    if len(text) <= MOST_CHARACTERS:
        explainer = _Explainer(real)
        return explainer.explanation_of(explainer.words, add_special)
    explainer = _Explainer(tokenizer.encode(text[: 2 * MOST_CHARACTERS], False, parse_special))
    words = [
        word for word in explainer.words if word.start < MOST_CHARACTERS and _agrees(word, real.ids, shift=0)
    ]
    explanation = explainer.explanation_of(words, add_special, slice(0, words[-1].end if words else 0))
    left = len(real) - sum(len(word.ids) for word in words)
    more = (
        f"A text this long is explained without its last {pluralize(left, 'token')}. "
        f"Name a character with {option('at')} to see its word."
    )
    return replace(explanation, note=f"{explanation.note} {more}".strip()) if left else explanation


def explain_token(
    tokenizer: Tokenizer,
    text: str,
    token: ChosenToken,
    add_special: bool = True,
    parse_special: bool = True,
) -> Explanation:
    """Explain the word around one token, at a cost that does not depend on the length of the text."""
    ids, starts, index = token
    if not 0 <= index < len(ids) == len(starts):
        raise InputError(f"There is no token {index} among {len(ids):,}. Choose one of the text's tokens.")
    offset = int(starts[index])
    bounds_before = [0, *starts[max(index - CONTEXT, 0) : index]][-CONTEXT:]
    bounds_after = [*starts[index + 1 : index + 1 + CONTEXT], len(text)][:CONTEXT]
    left = _edge(offset, bounds_before, -MOST_CHARACTERS)
    right = _edge(offset, bounds_after[::-1], MOST_CHARACTERS)
    # Inside an endless word, what a tokenizer puts before a text can move every cut: start a little earlier.
    for start in range(left, max(left - _SHIFTS, -1), -1):
        window = tokenizer.encode(text[start:right], False, parse_special)
        in_window = _index_in(window, offset - start, token)
        if in_window is None:
            continue
        explainer = _Explainer(window)
        word = next(word for word in explainer.words if in_window < word.first_token + len(word.ids))
        shift = index - in_window
        if _agrees(word, ids, shift):
            moved = replace(
                word, start=word.start + start, end=word.end + start, first_token=word.first_token + shift
            )
            return replace(
                explainer.explanation_of([word], add_special, explainer.reach(word)), words=[moved]
            )
    note = _CANNOT + "on its own, the text around this token encodes to other ids."
    return Explanation(tokenizer.source, tokenizer.backend.algorithm, False, [], [], note)


class _Explainer:
    """Replays a short text into its words. It has a pipeline only if the replay gave the real ids."""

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

    def explanation_of(self, words: list[Word], add_special: bool, span: slice | None = None) -> Explanation:
        """Return the explanation of some words. `span` is the text that they stand for, if not all."""
        tokenizer = self.tokens.tokenizer
        stages = last_stages(self.tokens, words, add_special)
        if self.pipeline:
            seen = [word.seen for word in words] if span else [split.text for split, _ in self.replays]
            stages = first_stages(self.tokens, self.pipeline, span or slice(None), words, seen) + stages
        patterns = self.pipeline.patterns if self.pipeline else ()
        return Explanation(
            tokenizer.source, tokenizer.backend.algorithm, not self.note, stages, words, self.note, patterns
        )

    def reach(self, word: Word) -> slice:
        """Return the word's span, with what the normalizer removed from its end."""
        following = (each.start for each in self.words if each.first_token > word.first_token)
        gap = self.tokens.text[word.end : next(following, None)]
        return slice(word.start, word.end + next(at for at in count() if not gap[at : at + 1].strip()))


def _replayed(tokens: Tokens) -> tuple[Pipeline, list[tuple[Split, Replay]]]:
    """Replay each word from the tokenizer's data. Raise Unsupported unless that gives the real ids."""
    backend = tokens.tokenizer.backend
    if backend not in _pipelines:
        _pipelines[backend] = backend.pipeline()
    if (pipeline := _pipelines[backend]) is None:
        raise Unsupported(f"{backend.library} does not show the steps of this tokenizer, only its ids.")
    replays = []
    for split in pipeline.words(tokens.text, tokens.parse_special):
        replay = (
            pipeline.replay(split.text) if split.added_id is None else Replay([Trace(split.added_id, "")])
        )
        replays.append((split, replay))
    if [trace.id for _, replay in replays for trace in replay.traces] != tokens.ids.tolist():
        raise Unsupported("a replay from the tokenizer's own data does not give its real ids.")
    return pipeline, replays


def _token_at(tokens: Tokens, at: int) -> int:
    """Return the index of the token that covers a character, or else of the next one."""
    if not 0 <= at < len(tokens.text) or not len(tokens):
        raise InputError(
            f"There is no token at character {at} of {len(tokens.text):,}. Name one in the text, from 0."
        )
    return min(int(np.searchsorted(np.maximum.accumulate(tokens.ends), at, "right")), len(tokens) - 1)


def _edge(offset: int, bounds: list[int], reach: int) -> int:
    """Return a window's end: the farthest of `bounds` within `reach`, unless a huge token is in the way."""
    for number, bound in enumerate(map(int, bounds)):
        distance = abs(bound - offset)
        if distance <= abs(reach):
            return bound if number == 0 or distance > abs(reach) // 2 else offset + reach
    return offset + reach


def _index_in(window: Tokens, offset: int, token: ChosenToken) -> int | None:
    """Return the index of the token that starts at `offset` in the window, or None if it is not there."""
    ids, starts, index = token
    # Several tokens can start at one character.
    before = sum(start == starts[index] for start in starts[max(index - CONTEXT, 0) : index])
    found = int(np.searchsorted(window.starts, offset)) + int(before)
    if found < len(window) and window.starts[found] == offset and window.ids[found] == ids[index]:
        return found
    return None


def _agrees(word: Word, ids: Sequence[int] | Ints, shift: int) -> bool:
    """Return whether the word's ids are the real ones, where its indexes are `shift` too low."""
    first = word.first_token + shift
    return first >= 0 and list(ids[first : first + len(word.ids)]) == word.ids
