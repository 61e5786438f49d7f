"""The steps that an explanation shows: the pipeline's stages, and each word with the reason for its cut."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from rapidfuzz.distance import Levenshtein

from tokviz.core.pipeline import Match, Merge, Method, Pipeline, Replay, Split, Trace
from tokviz.core.tokens import Tokens
from tokviz.picture.visible import visible

_ENOUGH_TOKENS = 16  # From here a word is divided at the next whole character,
_MOST_TOKENS = 24  # and here wherever it stands.
_PAIRS_NAMED = 3
_NEIGHBOR_CHARACTERS = 12
_ADDED = "An added token: it is matched as a whole, before the model sees the text."
_BYTES = "A character that no piece holds is spelled in bytes."
_UNKNOWN = "What no piece holds becomes the unknown token."
_SHARE = "This is part of a longer stretch that the model cuts in one go."


@dataclass(frozen=True)
class Part:
    """An item, or a run of text, that comes out of a stage."""

    text: str
    was: str | None = None  # What stood here, if the stage changed it; empty for what the stage added.


@dataclass(frozen=True)
class Stage:
    """One stage of the pipeline, and what it made of the text."""

    name: str  # added tokens, normalizer, pre-tokenizer, model or post-processor
    steps: str  # What the tokenizer has there; empty if nothing.
    parts: list[Part]  # What comes out. The normalizer's are runs of one text, the others' separate items.


@dataclass(frozen=True)
class Word:
    """What the model cut in one go, or a readable share of it. Fields of other methods are empty."""

    text: str  # As the user wrote it.
    start: int
    end: int
    first_token: int  # Counted in the text's own tokens, without the added specials.
    ids: list[int]
    pieces: list[str]
    piece_texts: list[str]  # Here and below, `_texts` are readable where the others are the model's spelling.
    reason: str  # Why the cut is where it is, in sentences.
    method: Method | None = None  # None where there is nothing to replay.
    seen: str = ""  # As the model got it.
    symbols: list[str] = field(default_factory=list)  # What the merges start from.
    symbol_texts: list[str] = field(default_factory=list)
    merges: list[Merge] = field(default_factory=list)
    scores: list[float | None] = field(default_factory=list)  # None for all but the first byte of a fallback.
    matches: list[Match] = field(default_factory=list)
    before: str = ""  # The near ends of the words that the pre-tokenizer cut this one from.
    after: str = ""


def first_stages(
    tokens: Tokens, pipeline: Pipeline, span: slice, words: list[Word], seen: list[str]
) -> list[Stage]:
    """Return the stages before the model, for `tokens.text[span]`. The normalizer gets the whole text."""
    added = [Part(word.pieces[0]) for word in words if word.method == "added"]
    normalized = "".join(split.text for split in pipeline.normalized(tokens.text, tokens.parse_special))
    return [
        Stage("added tokens", "" if tokens.parse_special else "special tokens are read as text", added),
        Stage("normalizer", pipeline.normalizer, _changes(tokens.text, normalized, span)),
        Stage("pre-tokenizer", pipeline.pre_tokenizer, list(map(Part, seen))),
    ]


def last_stages(tokens: Tokens, words: list[Word], add_special: bool) -> list[Stage]:
    """Return the model's stage and the post-processor's."""
    tokenizer = tokens.tokenizer
    pieces = [Part(piece) for word in words for piece in word.pieces]
    before, after = (
        [Part(tokenizer.vocab.piece(token_id), "") for token_id in side] for side in tokenizer.added_specials
    )
    template = " ".join(part.text for part in [*before, Part("…"), *after]) if before or after else ""
    return [
        Stage("model", tokenizer.backend.algorithm, pieces),
        Stage("post-processor", template, [*before, *pieces, *after] if add_special else pieces),
    ]


def _changes(text: str, normalized: str, span: slice) -> list[Part]:
    """Return what `text[span]` was normalized to, as runs that are in turn unchanged and changed."""
    # For each character of the text: what it became, and what was inserted before and after it.
    became, opening, closing = list(text), [""] * len(text), [""] * len(text)
    edits = Levenshtein.opcodes(text, normalized)
    replaced = {edit.src_start for edit in edits if edit.tag == "replace"}
    for edit in edits:
        start, end, new = edit.src_start, edit.src_end, normalized[edit.dest_start : edit.dest_end]
        if edit.tag != "insert":
            became[start:end] = new or [""] * (end - start)
        elif start < len(text) and (start == 0 or start in replaced or not new.strip(" ▁")):
            opening[start] = new
        elif start:
            closing[start - 1] = new
    pairs = []
    for before, old, new, after in zip(opening[span], text[span], became[span], closing[span], strict=True):
        pairs += [pair for pair in (("", before), (old, new), ("", after)) if any(pair)]
    parts = []
    for same, run in groupby(pairs, lambda pair: pair[0] == pair[1]):
        old, new = map("".join, zip(*run, strict=True))
        parts.append(Part(new, None if same else old))
    return parts


def explained_words(tokens: Tokens, pipeline: Pipeline, replays: list[tuple[Split, Replay]]) -> list[Word]:
    """Return the words of a replay, each with its steps and its reason.

    A long word is divided. Neither a merge nor a best path crosses the end of a token, so no step is lost.
    """
    words, done = [], 0
    replays = [(split, replay) for split, replay in replays if replay.traces]
    texts = ["" if split.added_id is not None else pipeline.readable(split.text) for split, _ in replays]
    neighbors = ["", *texts, ""]
    for index, (split, replay) in enumerate(replays):
        count = len(replay.traces)
        for first, last in _shares(tokens, done, done + count):
            word = _plain(tokens, first, last, _ADDED)
            if split.added_id is None:
                traces = replay.traces[first - done : last - done]
                if pipeline.pre_tokenizer:
                    before = neighbors[index] if first == done else ""
                    after = neighbors[index + 2] if last == done + count else ""
                    word = _with_neighbors(word, tokens, before, after)
                word = _with_steps(word, pipeline, traces, replay.remark, whole=len(traces) == count)
            else:
                word = replace(word, method="added", seen=split.text)
            words.append(word)
        done += count
    return words


def plain_words(tokens: Tokens, reason: str) -> list[Word]:
    """Return the tokens grouped at spaces, with no steps."""
    return [_plain(tokens, *share, reason) for share in _shares(tokens, 0, len(tokens))]


def _shares(tokens: Tokens, first: int, last: int) -> Iterator[tuple[int, int]]:
    """Divide a range of tokens into readable ranges, since many models take a whole text as one word."""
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
    """Return the tokens from `first` up to `last` as a word with no steps."""
    vocab, ids = tokens.tokenizer.vocab, tokens.ids[first:last].tolist()
    start, end = int(tokens.starts[first]), int(tokens.ends[first:last].max())
    texts = [vocab.data[token_id].decode("utf-8", "backslashreplace") for token_id in ids]
    return Word(tokens.text[start:end], start, end, first, ids, list(map(vocab.piece, ids)), texts, reason)


def _with_neighbors(word: Word, tokens: Tokens, before: str, after: str) -> Word:
    """Add the words on either side, but for one that white space parts it from: that cut needs no reason."""

    def precedes_space(token: int) -> bool:
        end = int(tokens.ends[token])
        return tokens.text[end : end + 1].isspace() and not tokens.text[end - 1 : end].isspace()

    if before and not precedes_space(word.first_token - 1):
        word = replace(word, before=before[-_NEIGHBOR_CHARACTERS:])
    if after and not precedes_space(word.first_token + len(word.ids) - 1):
        word = replace(word, after=after[:_NEIGHBOR_CHARACTERS])
    return word


def _why_cut(word: Word, pipeline: Pipeline) -> str:
    named = " and ".join(f"“{visible(each)}”" for each in (word.before, word.after) if each)
    cutter = "split pattern" if pipeline.patterns else "pre-tokenizer"
    return named and f"The {cutter} cut this from {named}: no token crosses its cuts."


def _with_steps(word: Word, pipeline: Pipeline, traces: list[Trace], remark: str, whole: bool) -> Word:
    """Add the traces' steps and the reason to a word, which is `whole` unless it was divided."""
    word = replace(word, method=pipeline.method, seen="".join(trace.seen for trace in traces))
    origins = {trace.origin for trace in traces}
    about_unknown = _UNKNOWN if "unknown" in origins else ""
    remarks = [remark, _BYTES if "byte" in origins else ""]
    match pipeline.method:
        case "merges":
            symbols = [symbol for trace in traces for symbol in trace.symbols]
            texts = list(map(pipeline.readable, symbols))
            word = replace(word, symbols=symbols, symbol_texts=texts, merges=_merges(traces))
            remarks = [_why_merging_stopped(word, whole), *remarks, about_unknown]
        case "scores":
            word = replace(word, scores=[trace.score for trace in traces])
            total = sum(score or 0 for score in word.scores)
            best = f"No other way to cut this has a higher sum of scores than {total:.2f}."
            remarks = [best, *remarks, about_unknown]
        case "longest match":
            word = replace(word, matches=[match for trace in traces for match in trace.matches])
            remarks.append(_why_matched(word, "unknown" in origins))
        case _:
            found = "is not" if "unknown" in origins else "is"
            remarks.append(f"This model only looks whole words up, and this one {found} in its vocabulary.")
    if not whole and len(traces) >= _ENOUGH_TOKENS:
        remarks.append(_SHARE)
    return replace(word, reason=" ".join(filter(None, [_why_cut(word, pipeline), *remarks])))


def _merges(traces: list[Trace]) -> list[Merge]:
    """Return the merges of several tokens in the order that they happened, indexed within the word."""
    shifted, offset = [], 0
    for trace in traces:
        shifted += [(merge, offset) for merge in trace.merges]
        offset += len(trace.symbols)
    shifted.sort(key=lambda each: each[0].step)
    return [
        replace(merge, step=step, start=merge.start + offset, end=merge.end + offset)
        for step, (merge, offset) in enumerate(shifted)
    ]


def _why_merging_stopped(word: Word, whole: bool) -> str:
    if len(word.ids) == 1:
        if not whole:
            return "No merge joins this token to a neighbor."
        return "This part is one token." if word.before or word.after else "The whole word is one token."
    pairs = list(dict.fromkeys(pairwise(word.piece_texts)))
    named = [f"“{left}” and “{right}”" for left, right in pairs[:_PAIRS_NAMED]]
    if len(pairs) > _PAIRS_NAMED:
        named.append("any other neighbors")
    return f"No merge joins {', or '.join(named)}."


def _why_matched(word: Word, unknown: bool) -> str:
    if not unknown:
        if len(word.ids) == 1:
            return f"{'This part' if word.before or word.after else 'The whole word'} is in the vocabulary."
        return "From the left, each piece is the longest that the vocabulary has for what remains."
    if not word.matches:
        return f"So it becomes {word.pieces[0]} without a try."
    return f"No piece fits the start of “{word.matches[-1].rest}”, so the whole word is {word.pieces[0]}."
