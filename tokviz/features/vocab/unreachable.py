"""Find the tokens that their own text does not produce, alone or beside other characters.

A token that the library gives for any text is cleared. Each of the few that are left is listed only with
a cause: the model cuts its text otherwise, or never gets that text in one word.
"""

import re
from collections.abc import Iterator
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from tokviz.core.arrays import Flags, joined_ids
from tokviz.core.pipeline import Pipeline
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.vocab import Vocab
from tokviz.runtime.errors import InputError, library_failure
from tokviz.runtime.settings import Settings
from tokviz.runtime.wording import Report, silent
from tokviz.runtime.workers import budgets, pool

Cause = Literal["model", "split", "normalizer"]
Causes = dict[int, Cause]  # By id, in rising order.

_DOING = "Looking for unreachable tokens"
_RARE_LETTER = "ꙮ"  # It merges with nothing, so what follows it is a piece from the inside of a word.
# What stands before and after a text. A split may cut `\n/` alone, and keep it whole after punctuation.
_NEIGHBORS = [
    ("", ""),
    ("a", "a"),
    *((before, "") for before in ("a", " ", "!!", "0", "\n")),
    *(("", after) for after in (" ", "!", "0", "\n")),
    *(("", after) for after in ("s", "ll", "e")),  # For contractions: ` I'` is a piece of ` I'M`.
    ("!!", "!!"),
]
_TEXTS_JOINED = 100
_TEXTS_PER_CALL = 20_000
_MOST_WITHOUT_PIPELINE = 100_000
_BYTE_PIECE = re.compile(r"<0x[0-9A-Fa-f]{2}>")

_found: WeakKeyDictionary[Vocab, Causes] = WeakKeyDictionary()


def unreachable(tokenizer: Tokenizer, settings: Settings, report: Report = silent) -> Causes:
    """Return the cause for each unreachable id, or raise if it cannot be checked. The answer is cached."""
    if tokenizer.vocab not in _found:
        _found[tokenizer.vocab] = unreachable_among(tokenizer, tokenizer.vocab.used, settings, report)
    return _found[tokenizer.vocab]


def unreachable_among(tokenizer: Tokenizer, among: Flags, settings: Settings, report: Report) -> Causes:
    """Like `unreachable`, for the flagged ids only. An untrusted tokenizer is run in a worker."""
    if tokenizer.trusted and settings.trust.may_hold_up_others:
        return _search(tokenizer.on_library, among, report)
    budget = budgets.checks(settings) if tokenizer.trusted else budgets.untrusted(settings)
    return pool.run(budget, _search, tokenizer.on_library, among, report=report)


def _search(tokenizer: Tokenizer, among: Flags, report: Report) -> Causes:
    vocab, pipeline = tokenizer.vocab, tokenizer.backend.pipeline()
    left = among & ~vocab.is_special
    left[[each for each in (*vocab.added_ids, *vocab.byte_ids, vocab.unknown_id) if each is not None]] = False
    if pipeline is None:
        # Without a pipeline there is no cause, and a token that is left proves nothing.
        if left.sum() <= _MOST_WITHOUT_PIPELINE:
            for neighbors in _NEIGHBORS[:2]:
                _clear(tokenizer, left, neighbors, 1, report)
        if left.any():
            raise InputError(
                f"{tokenizer.source} was not checked for unreachable tokens, since it does not show its "
                "steps. Load its tokenizer.json if it has one, or list the tokens that a corpus leaves "
                "unused."
            )
        return {}
    # Most tokens are cleared many to a text, which costs half as much as a text for each.
    _clear(tokenizer, left, ("", ""), _TEXTS_JOINED, report)
    _clear(tokenizer, left, (_RARE_LETTER, ""), _TEXTS_JOINED, report)
    _clear(tokenizer, left, ("", ""), 1, report)
    suspects, causes = np.flatnonzero(left).tolist(), {}
    with library_failure(InputError, f"{tokenizer.source} failed on its own tokens ({{cause}})."):
        for done, token_id in enumerate(suspects):
            if not done % 100:
                report(_DOING, done, len(suspects))
            if cause := _cause(pipeline.without_dictionary(), vocab.piece(token_id), token_id):
                causes[token_id] = cause
    return causes


def _clear(
    tokenizer: Tokenizer, left: Flags, neighbors: tuple[str, str], joined: int, report: Report
) -> None:
    """Encode the tokens that are `left`, `joined` to a text, and unflag every id that comes out."""
    (before, after), data = neighbors, tokenizer.vocab.data_column[left]
    for start in range(0, len(data), _TEXTS_PER_CALL):
        report(_DOING, start, len(data))
        lines = [before + each.decode(errors="ignore") + after for each in data[start:][:_TEXTS_PER_CALL]]
        texts = ["\n".join(lines[at : at + joined]) for at in range(0, len(lines), joined)]
        left[joined_ids(tokenizer.batch_ids(texts, False))] = False


def _cause(pipeline: Pipeline, piece: str, token_id: int) -> Cause | None:
    """Return the stage that keeps a token from its text, or None if none is proven to."""
    if not piece or _BYTE_PIECE.search(piece):  # Merged bytes of a fallback: its spelling is not its text.
        return None
    reachability = pipeline.reachability(piece, token_id)
    if reachability == "never":
        return "model"
    prefix, suffix = pipeline.word_marks
    bare = piece.removeprefix(prefix).removesuffix(suffix) or piece
    data = pipeline.bytes_of(bare)
    # Of a token that opens or ends inside a character, only the whole characters can be tried.
    text = data.decode(errors="ignore")
    wanted = text.encode()
    if reachability == "as a whole word":
        if wanted == data and bare in _words_around(pipeline, text, bare):
            return None
        return "model"
    if not wanted or wanted not in data:
        return None
    continues_word = prefix and piece in (prefix + bare, prefix + bare + suffix)  # As `##ing` does.
    earliest = 1 if continues_word else 0
    if any(wanted in pipeline.bytes_of(word)[earliest:] for word in _words_around(pipeline, text, bare)):
        return None
    normalized = "".join(each.text for each in pipeline.normalized(f"a{text}a", False))
    survives = text in normalized or wanted in pipeline.bytes_of(normalized)
    return "split" if survives else "normalizer"


def _words_around(pipeline: Pipeline, text: str, spelled: str) -> Iterator[str]:
    """Yield the words that the model is given for the text, between each pair of neighbors in turn."""
    is_typable = spelled != text and spelled.replace("▁", " ") == text  # A text may hold `▁` itself.
    for each in (text, spelled) if is_typable else (text,):
        for before, after in (*_NEIGHBORS, (each[0], each[-1])):
            words = pipeline.words(before + each + after, False)
            yield from (word.text for word in words if word.added_id is None)
