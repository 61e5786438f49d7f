"""The algorithms that several libraries share, run again step by step so that `explain` can show them."""

import heapq
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import groupby

from tokviz.core.pipeline import Merge, MergeRule, Replay, Trace

# How far below the worst piece an unknown character scores, in `sentencepiece` and in `tokenizers`.
UNKNOWN_PENALTY = 10.0
IdOf = Callable[[str], int | None]


@dataclass(frozen=True)
class MergeRules:
    """What byte pair encoding needs to know of a model."""

    rank: Callable[[str, str], int | None]  # None for two pieces that do not merge.
    id_of: Callable[[str], int]
    readable: Callable[[str], str]
    prefix: str = ""  # Marks a piece inside a word; a right half loses it.


def merge(symbols: list[str], rules: MergeRules) -> list[Trace]:
    """Run byte pair encoding on `symbols`, and return the tokens with the merges that made each.

    The lowest rank goes first, and of equal ranks the leftmost. A heap keeps it to n log n.
    """
    count = len(symbols)
    pieces = list(symbols)  # Each piece is stored at its first symbol, as is the pair that it opens.
    ends, previous = list(range(1, count + 1)), list(range(-1, count - 1))  # A linked list of the pieces.
    pairs: dict[int, MergeRule] = {}  # The merges that are possible now.
    queue: list[tuple[int, int]] = []  # Their ranks and starts. An outdated entry is skipped.
    done: dict[int, list[Merge]] = {}

    def offer(start: int) -> None:
        if start >= 0 and ends[start] < count:
            left, right = pieces[start], pieces[ends[start]]
            if (rank := rules.rank(left, right)) is not None:
                pairs[start] = MergeRule(left, right, rank)
                heapq.heappush(queue, (rank, start))

    for start in range(count):
        offer(start)
    step = 0
    while queue:
        rank, start = heapq.heappop(queue)
        if start not in pairs or pairs[start].rank != rank:
            continue
        pair, middle = pairs.pop(start), ends[start]
        beat = tuple(pairs.pop(rival) for rival in (previous[start], middle) if rival in pairs)
        pieces[start], ends[start] = pair.left + pair.right[len(rules.prefix) :], ends[middle]
        if ends[start] < count:
            previous[ends[start]] = start
        text = rules.readable(pieces[start])
        record = Merge(pair.left, pair.right, pair.rank, step, start, ends[start], text, beat)
        done.setdefault(start, []).append(record)
        step += 1
        offer(previous[start])
        offer(start)

    results, first = [], 0
    while first < count:
        merges = tuple(
            replace(record, start=record.start - first, end=record.end - first)
            for start in range(first, ends[first])
            for record in done.get(start, ())
        )
        piece, own = pieces[first], tuple(symbols[first : ends[first]])
        results.append(Trace(rules.id_of(piece), piece, symbols=own, merges=merges))
        first = ends[first]
    return results


def whole_word_lookup(word: str, token_id: int, merged: Replay) -> Replay:
    """Return the replay of a word that is in the vocabulary, for a model that looks it up before merging."""
    if [trace.id for trace in merged.traces] == [token_id]:
        return merged
    return Replay(
        [Trace(token_id, word, symbols=(word,))],
        "This model looks a word up before it merges. Merges alone would not reach this token.",
    )


class Unigram:
    """The Unigram model. `pieces` gives each piece's id and score.

    `lowest` is the worst score. `rounded` is the precision in which the library adds; it settles near ties.
    """

    def __init__(
        self,
        pieces: Mapping[str, tuple[int, float]],
        unknown_id: int,
        lowest: float,
        rounded: Callable[[float], float] = float,
    ) -> None:
        self.pieces = pieces
        self._unknown = (unknown_id, lowest - UNKNOWN_PENALTY)
        self._rounded = rounded
        self._longest: dict[str, int] = {}  # By first two characters, so that few lengths are tried.
        for piece in pieces:
            self._longest[piece[:2]] = max(self._longest.get(piece[:2], 0), len(piece))

    @classmethod
    def of(cls, scored: list[tuple[str, float]], unknown_id: int) -> "Unigram":
        """Return the model of `tokenizers` for its list of pieces and scores."""
        pieces = {piece: (token_id, score) for token_id, (piece, score) in enumerate(scored)}
        return cls(pieces, unknown_id, min(score for _, score in scored))

    def best_cut(self, word: str) -> list[Trace]:
        """Return the cut whose scores add up highest (Viterbi). Of equal sums the first found stays."""
        totals = [0.0] * (len(word) + 1)  # The best sum for each prefix of the word,
        arrivals: dict[int, tuple[int, int, float]] = {}  # and the start, id and score of its last piece.
        for start in range(len(word)):
            longest = self._longest.get(word[start : start + 2], 1)
            for end in range(start + 1, min(start + longest, len(word)) + 1):
                found = self.pieces.get(word[start:end], self._unknown if end == start + 1 else None)
                if found is None:
                    continue
                total = self._rounded(totals[start] + found[1])
                if end not in arrivals or total > totals[end]:
                    totals[end], arrivals[end] = total, (start, *found)
        traces, end = [], len(word)
        while end:
            start, token_id, score = arrivals[end]
            unknown = token_id == self._unknown[0]
            traces.append(Trace(token_id, word[start:end], "unknown" if unknown else "piece", score=score))
            end = start
        return traces[::-1]


def byte_traces(text: str, id_of: IdOf, score: float | None = None) -> list[Trace]:
    """Return a token such as `<0xF0>` for each byte of `text`, or nothing if one of them is missing."""
    traces: list[Trace] = []
    for piece in (f"<0x{byte:02X}>" for byte in text.encode()):
        if (token_id := id_of(piece)) is None:
            return []
        seen, share = ("", None) if traces else (text, score)
        traces.append(Trace(token_id, seen, "byte", (piece,), score=share))
    return traces


def fuse_unknowns(traces: Iterable[Trace]) -> list[Trace]:
    """Join each run of unknown tokens into one."""
    result: list[Trace] = []
    for unknown, group in groupby(traces, lambda trace: trace.origin == "unknown"):
        run = list(group)
        if unknown:
            seen = "".join(trace.seen for trace in run)
            scores = [trace.score for trace in run if trace.score is not None]
            run = [Trace(run[0].id, seen, "unknown", (seen,), score=sum(scores) if scores else None)]
        result += run
    return result


def with_byte_fallback(traces: Iterable[Trace], id_of: IdOf) -> list[Trace]:
    """Replace each unknown token by byte tokens, where the vocabulary has them all."""
    result: list[Trace] = []
    for trace in traces:
        as_bytes = byte_traces(trace.seen, id_of, trace.score) if trace.origin == "unknown" else []
        result += as_bytes or [trace]
    return result
