"""A text's way through the pipeline, stage by stage."""

from itertools import groupby

from rapidfuzz.distance import Levenshtein

from tokviz.core.pipeline import Pipeline
from tokviz.core.tokens import Tokens
from tokviz.features.explain.result import Part, Stage, Word


def first_stages(
    tokens: Tokens, pipeline: Pipeline, span: slice, words: list[Word], seen: list[str]
) -> list[Stage]:
    """Up to the model, for `tokens.text[span]`. The normalizer runs on all of the text, as it really does."""
    added = [Part(word.pieces[0]) for word in words if word.method == "added"]
    normalized = "".join(split.text for split in pipeline.normalized(tokens.text, tokens.parse_special))
    return [
        Stage("added tokens", "" if tokens.parse_special else "special tokens are read as text", added),
        Stage("normalizer", pipeline.normalizer, _changes(tokens.text, normalized, span)),
        Stage("pre-tokenizer", pipeline.pre_tokenizer, list(map(Part, seen))),
    ]


def last_stages(tokens: Tokens, words: list[Word], add_special: bool) -> list[Stage]:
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
    """Runs of the normalized text, in turn unchanged and changed."""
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
