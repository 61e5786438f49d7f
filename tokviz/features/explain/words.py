"""From a replay to words small enough to read, each with the reason for its cut."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from tokviz.core.pipeline import Merge, Pipeline, Replay, Split, Trace
from tokviz.core.tokens import Tokens
from tokviz.features.explain.result import Word

_ENOUGH_TOKENS = 16  # From here a word is divided at the next whole character,
_MOST_TOKENS = 24  # and here wherever it stands.
_PAIRS_NAMED = 3
_ADDED = "An added token: it is matched as a whole, before the model sees the text."
_BYTES = "A character that no piece holds is spelled in bytes."
_UNKNOWN = "What no piece holds becomes the unknown token."
_SHARE = "This is part of a longer stretch that the model cuts in one go."


def explained_words(tokens: Tokens, pipeline: Pipeline, replays: list[tuple[Split, Replay]]) -> list[Word]:
    """Merges never cross the end of a token, nor does a best path, so each share is explained whole."""
    words, done = [], 0
    for split, replay in replays:
        count = len(replay.traces)
        for first, last in _shares(tokens, done, done + count):
            word = _plain(tokens, first, last, _ADDED)
            if split.added_id is None:
                traces = replay.traces[first - done : last - done]
                word = _told(word, pipeline, traces, replay.remark, whole=len(traces) == count)
            else:
                word = replace(word, method="added", seen=split.text)
            words.append(word)
        done += count
    return words


def plain_words(tokens: Tokens, reason: str) -> list[Word]:
    """The tokens grouped at spaces, with no explanation."""
    return [_plain(tokens, *share, reason) for share in _shares(tokens, 0, len(tokens))]


def _shares(tokens: Tokens, first: int, last: int) -> Iterator[tuple[int, int]]:
    """Many models take a whole text as one word, so it is divided where a token opens with a space."""
    data, ids = tokens.tokenizer.vocab.data, tokens.ids
    for at in range(first + 1, last):
        opens_word = data[ids[at]].startswith(b" ") and not data[ids[at - 1]][-1:].isspace()
        enough = _ENOUGH_TOKENS if tokens.starts[at] >= tokens.ends[at - 1] else _MOST_TOKENS
        if opens_word or at - first >= enough:
            yield first, at
            first = at
    if first < last:
        yield first, last


def _plain(tokens: Tokens, first: int, last: int, reason: str) -> Word:
    vocab, ids = tokens.tokenizer.vocab, tokens.ids[first:last].tolist()
    start, end = int(tokens.starts[first]), int(tokens.ends[first:last].max())
    texts = [vocab.data[token_id].decode("utf-8", "backslashreplace") for token_id in ids]
    return Word(tokens.text[start:end], start, end, first, ids, list(map(vocab.piece, ids)), texts, reason)


def _told(word: Word, pipeline: Pipeline, traces: list[Trace], remark: str, whole: bool) -> Word:
    word = replace(word, method=pipeline.method, seen="".join(trace.seen for trace in traces))
    origins = {trace.origin for trace in traces}
    remarks = [remark, _BYTES * ("byte" in origins)]
    match pipeline.method:
        case "merges":
            symbols = [symbol for trace in traces for symbol in trace.symbols]
            texts = list(map(pipeline.readable, symbols))
            word = replace(word, symbols=symbols, symbol_texts=texts, merges=_merges(traces))
            remarks = [_why_merging_stopped(word, whole), *remarks, _UNKNOWN * ("unknown" in origins)]
        case "scores":
            word = replace(word, scores=[trace.score for trace in traces])
            total = sum(score or 0 for score in word.scores)
            best = f"No other way to cut this has a higher sum of scores than {total:.2f}."
            remarks = [best, *remarks, _UNKNOWN * ("unknown" in origins)]
        case "longest match":
            word = replace(word, matches=[match for trace in traces for match in trace.matches])
            remarks.append(_why_matched(word, "unknown" in origins))
        case _:
            found = "is not" if "unknown" in origins else "is"
            remarks.append(f"This model only looks whole words up, and this one {found} in its vocabulary.")
    divided = not whole and len(traces) >= _ENOUGH_TOKENS
    return replace(word, reason=" ".join(filter(None, [*remarks, _SHARE * divided])))


def _merges(traces: list[Trace]) -> list[Merge]:
    placed, offset = [], 0
    for trace in traces:
        placed += [(merge, offset) for merge in trace.merges]
        offset += len(trace.symbols)
    placed.sort(key=lambda each: each[0].step)
    return [
        replace(merge, step=step, start=merge.start + offset, end=merge.end + offset)
        for step, (merge, offset) in enumerate(placed)
    ]


def _why_merging_stopped(word: Word, whole: bool) -> str:
    if len(word.ids) == 1:
        return "The whole word is one token." if whole else "No merge joins this token to a neighbor."
    pairs = list(dict.fromkeys(pairwise(word.piece_texts)))
    named = [f"“{left}” and “{right}”" for left, right in pairs[:_PAIRS_NAMED]]
    return f"No merge joins {', or '.join(named + ['any other neighbors'] * (len(pairs) > _PAIRS_NAMED))}."


def _why_matched(word: Word, unknown: bool) -> str:
    if not unknown:
        if len(word.ids) == 1:
            return "The whole word is in the vocabulary."
        return "From the left, each piece is the longest that the vocabulary has for what remains."
    if not word.matches:
        return f"So it becomes {word.pieces[0]} without a try."
    return f"No piece fits the start of “{word.matches[-1].rest}”, so the whole word is {word.pieces[0]}."
