"""What an explanation holds."""

from dataclasses import dataclass, field

from tokviz.core.notebook import Drawable
from tokviz.core.pipeline import Match, Merge, Method


@dataclass(frozen=True)
class Part:
    text: str
    was: str | None = None  # What stood here, if the stage changed it; empty for what the stage added.


@dataclass(frozen=True)
class Stage:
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


@dataclass(frozen=True)
class Explanation(Drawable):
    tokenizer: str
    algorithm: str
    explained: bool  # When False, `note` says why not, and the words have no steps.
    stages: list[Stage]
    words: list[Word]
    note: str = ""
