"""The stages of a tokenizer and its model's own data, from which a cut is explained."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

Method = Literal["merges", "scores", "longest match", "lookup", "added"]
Reachability = Literal["inside a word", "as a whole word", "never"]


@dataclass(frozen=True)
class Split:
    """A stretch of text in the model's own spelling, or an added token that was matched in it."""

    text: str
    added_id: int | None = None


@dataclass(frozen=True)
class MergeRule:
    """Two pieces that byte pair encoding joins."""

    left: str
    right: str
    rank: int  # From 0; the lowest is merged first.


@dataclass(frozen=True)
class Merge(MergeRule):
    """One use of a rule in a word."""

    step: int  # Orders the merges of one word.
    start: int  # The result covers `symbols[start:end]`.
    end: int
    text: str  # The result, readable.
    beat: tuple[MergeRule, ...]  # Merges that wanted one of the two halves, and came later.


@dataclass(frozen=True)
class Match:
    """One step of WordPiece: the longest piece that starts what is left of a word."""

    rest: str
    piece: str | None  # None when no piece does.


@dataclass(frozen=True)
class Trace:
    """How one token came about."""

    id: int
    seen: str  # Its share of the word. The bytes of a character that no piece holds come after the first.
    origin: Literal["piece", "byte", "unknown"] = "piece"
    symbols: tuple[str, ...] = ()  # What its merges start from; their positions count from here.
    merges: tuple[Merge, ...] = ()
    score: float | None = None
    matches: tuple[Match, ...] = ()


@dataclass(frozen=True)
class Replay:
    """The tokens of one word, each with how it came about."""

    traces: list[Trace]
    remark: str = ""  # Sentences on what is particular to this word.


class Pipeline(ABC):
    """What a backend shows of its inner steps. It is believed only where it gives the real ids."""

    method: Method
    normalizer: str = ""  # The steps by name; empty where there is none.
    pre_tokenizer: str = ""
    patterns: tuple[str, ...] = ()  # The pre-tokenizer's regular expressions, if they alone make its cuts.
    word_marks = ("", "")  # On a piece that continues a word and on one that ends it: `##` and `</w>`.

    @abstractmethod
    def normalized(self, text: str, parse_special: bool) -> list[Split]:
        """Return the added tokens, and the normalized text between them."""

    def words(self, text: str, parse_special: bool) -> list[Split]:
        """Return the added tokens, and the words that the model is given one at a time."""
        return self.normalized(text, parse_special)  # Without a pre-tokenizer, a whole stretch is one word.

    @abstractmethod
    def replay(self, word: str) -> Replay:
        """Do the model's work on one word again, from its data, and return each step."""

    def reachability(self, piece: str, token_id: int) -> Reachability:
        """Return where the model can produce a token. What it makes in a longer word, it also makes alone."""
        replay = self.replay(piece)
        if [trace.id for trace in replay.traces] != [token_id]:
            return "never"
        return "as a whole word" if replay.remark or self.method == "lookup" else "inside a word"

    def without_dictionary(self) -> "Pipeline":
        """Return the pipeline without any word segmentation, whose cuts depend on the whole sentence."""
        return self

    def bytes_of(self, spelled: str) -> bytes:
        """Return the bytes that the model's spelling stands for."""
        return spelled.replace("▁", " ").encode()

    def readable(self, spelled: str) -> str:
        r"""Return the model's spelling as text: ` the` for `Ġthe`, and `\xf0` for a stray byte."""
        return self.bytes_of(spelled).decode("utf-8", "backslashreplace")
