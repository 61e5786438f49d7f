"""What a training made, and how well it does."""

from dataclasses import dataclass
from pathlib import Path

from tokviz.features.train.corpus import CorpusSize
from tokviz.features.train.plan import Plan


@dataclass(frozen=True)
class Score:
    """One tokenizer on the sample, each line encoded alone and without added specials."""

    tokenizer: str
    vocab_size: int
    tokens: int
    bytes_per_token: float
    unknown_ratio: float
    exact_ratio: float  # The share of lines that come back exactly.
    exact: bool
    loss_kinds: list[str]  # In the first hundred lines that changed, the commonest first.


@dataclass(frozen=True)
class Sample:
    """The text that was measured on."""

    held_out: bool
    lines: int
    bytes: int
    example: str  # Its first few lines.
    in_passages: bool = False  # Its lines are parts of the corpus's few long ones.


@dataclass(frozen=True)
class SweepPoint:
    size: int  # As asked for. For an extension, a number of new tokens.
    vocab_size: int  # As reached.
    bytes_per_token: float
    tokens: int = 0  # In the sample.


@dataclass(frozen=True)
class Change:
    """How many tokens a text takes with the old tokenizer, and with the extended one."""

    text: str  # Its name.
    before: int
    after: int


@dataclass(frozen=True)
class Extension:
    base: str
    added: int
    first_id: int  # The new ids run on from here.
    changes: list[Change]  # On the sample, then on English and on code.


@dataclass(frozen=True)
class LongToken:
    id: int
    text: str  # With an escape for each byte that forms no character.
    bytes: int


@dataclass(frozen=True)
class Training:
    path: Path
    source: str  # What `tokviz.load` and `-t` take.
    vocab_size: int
    options: Plan
    corpus: CorpusSize
    sample: Sample
    scores: list[Score]  # The new tokenizer, any that it extends, then the others. Empty without a corpus.
    longest_tokens: list[LongToken]
    sweep: list[SweepPoint]
    notes: list[str]
    columns: list[str]  # Those of the corpus that were read.
    replaced: bool = False  # Another tokenizer was at `path`, and is gone.
    extension: Extension | None = None
