"""A training's result: what it holds, how its figures are measured, and its notes."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

from tokenizers import Tokenizer as Engine

from tokviz.backends.segmented import SegmentedBackend
from tokviz.backends.tokenizer_json.backend import JsonBackend
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.vocab import Vocab
from tokviz.features.languages.languages import sample_texts
from tokviz.features.train.base import Base
from tokviz.features.train.corpus import FEWEST_LINES_TO_HOLD_OUT, CorpusSize, Reading, in_batches
from tokviz.features.train.extension import Continued, NewToken, extended
from tokviz.features.train.learning import WHOLE_WORDS, Learned, full_pipeline
from tokviz.features.train.plan import Plan
from tokviz.features.train.recipes import DEFAULT_RECIPE, SEGMENTED_IDS
from tokviz.runtime.settings import size_in_words
from tokviz.runtime.wording import option, pluralize

_EXAMPLE_CHARACTERS = 600
_LINES_EXPLAINED = 100
_TOO_FINE = 1.25  # A split is named when it makes this many times the parts that whole words do.
_CODE = Path(__file__).parent  # This package's own source.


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


@dataclass(frozen=True)
class SweepPoint:
    """The sample's tokens at one size of a sweep."""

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
    """What an extension added, and what that saves."""

    base: str
    added: int
    first_id: int  # The new ids run on from here.
    changes: list[Change]  # On the sample, then on English and on code.


@dataclass(frozen=True)
class Training:
    """A trained tokenizer: where it is, how it was made, and how well it does."""

    path: Path
    source: str  # What `tokviz.load` and `-t` take.
    vocab_size: int
    options: Plan
    corpus: CorpusSize
    sample: Sample
    scores: list[Score]  # The new tokenizer, any that it extends, then the others. Empty without a corpus.
    longest_tokens: list[str]  # With an escape for each byte that forms no character.
    sweep: list[SweepPoint]
    notes: list[str]
    columns: list[str]  # Those of the corpus that were read.
    replaced: bool = False  # Another tokenizer was at `path`, and is gone.
    extension: Extension | None = None


@dataclass(frozen=True)
class Setup:
    """All that is settled before the trainer starts."""

    plan: Plan
    reading: Reading
    folder: Path
    source: str
    others: list[Tokenizer]  # To compare with.


def measure_vocabulary(setup: Setup, learned: Learned) -> Training:
    """Return the result for a new vocabulary."""
    plan, lines = setup.plan, learned.sample
    new = _tokenizer(setup, full_pipeline(plan, learned.models[plan.vocab_size]))
    least = min(size or 0 for size in learned.models)
    sweep = []
    for size in sorted({max(each, least) for each in plan.sizes if plan.sweep}):
        model = learned.models[size]
        tokenizer = _tokenizer(setup, full_pipeline(plan, model))
        tokens = sum(len(ids) for batch in in_batches(lines) for ids in tokenizer.batch_ids(batch))
        sweep.append(SweepPoint(size, len(model["vocab"]), _bytes_per_token(lines, tokens), tokens))
    notes = _vocabulary_notes(plan, len(new.vocab), learned)
    return replace(_measure(setup, [new, *setup.others], lines, notes), sweep=sweep)


def measure_extension(setup: Setup, base: Base, continued: Continued, engine: Engine) -> Training:
    """Return the result for an extension: `engine`, which has the first `plan.add` of the learned tokens."""
    plan, old, new = setup.plan, base.tokenizer, _tokenizer(setup, engine)
    tokens, first_id = continued.tokens[: plan.add], len(old.vocab.pieces)
    others = [each for each in setup.others if each.key != old.key]
    notes = _extension_notes(plan, tokens, continued.fineness)
    training = _measure(setup, [new, old, *others], continued.sample, notes, first_id)

    after, before = training.scores[:2]
    name = "Held-out text" if training.sample.held_out else "Training text"
    changes = [Change(name, before.tokens, after.tokens)]
    english = [sample_texts()["eng_Latn"]]
    python = [file.read_text("utf-8") for file in sorted(_CODE.glob("*.py"))]
    for name, texts in (("English sample", english), ("Python sample", python)):
        changes.append(Change(name, _id_counts(old, texts).total(), _id_counts(new, texts).total()))
    largest = new
    if len(continued.tokens) > len(tokens):
        largest = _tokenizer(setup, extended(base.backend.engine, continued.tokens))
    sweep = _extension_sweep(plan, largest, continued) if plan.sweep else []
    return replace(training, sweep=sweep, extension=Extension(base.name, len(tokens), first_id, changes))


def _measure(
    setup: Setup, tokenizers: list[Tokenizer], lines: list[str], notes: list[str], first_id: int = 0
) -> Training:
    """Return what every result has. The first tokenizer is the new one, with new tokens from `first_id`."""
    new, reading, corpus = tokenizers[0], setup.reading, setup.reading.corpus
    example = "\n".join(line.rstrip("\r\n") for line in lines[:5])[:_EXAMPLE_CHARACTERS]
    sample = Sample(reading.held_out, len(lines), len("".join(lines).encode()), example)
    if lines:
        notes.insert(0, _sample_note(setup.plan, sample, "passage" if reading.in_passages else "line"))
    if new.backend.auto_tokenizer_omits:
        notes.append(SEGMENTED_IDS)
    if corpus.options.field is not None and not corpus.files:
        notes.append(f"There is no corpus to read the field {corpus.options.field!r} from.")
    return Training(
        path=setup.folder,
        source=setup.source,
        vocab_size=len(new.vocab),
        options=setup.plan,
        corpus=reading.size,
        sample=sample,
        scores=[_score(each, lines) for each in tokenizers] if lines else [],
        longest_tokens=_longest_tokens(new.vocab, first_id),
        sweep=[],
        notes=notes + corpus.notes,
        columns=corpus.columns,
    )


def _tokenizer(setup: Setup, engine: Engine) -> Tokenizer:
    backend = JsonBackend(engine)
    return Tokenizer(setup.source, SegmentedBackend(backend) if setup.plan.segment else backend)


def _score(tokenizer: Tokenizer, sample: list[str]) -> Score:
    tokens = unknown = changed = 0
    kinds: Counter[str] = Counter()
    for line in chain.from_iterable(tokenizer.encode_batch(lines, False) for lines in in_batches(sample)):
        tokens += len(line)
        unknown += line.unknown_count
        if not line.exact and (changed := changed + 1) <= _LINES_EXPLAINED:
            kinds.update(line.losses.counts())
    return Score(
        tokenizer=tokenizer.source,
        vocab_size=len(tokenizer.vocab),
        tokens=tokens,
        bytes_per_token=_bytes_per_token(sample, tokens),
        unknown_ratio=unknown / max(tokens, 1),
        exact_ratio=1 - changed / len(sample),
        exact=not changed,
        loss_kinds=[kind for kind, _ in kinds.most_common()],
    )


def _longest_tokens(vocab: Vocab, first_id: int) -> list[str]:
    """Return the ten longest tokens from `first_id` on. Added tokens and single characters do not count."""
    texts = (
        data
        for token_id, data in enumerate(vocab.data[first_id:], first_id)
        if token_id not in vocab.added_ids and len(data.decode(errors="replace")) > 1
    )
    return [data.decode(errors="backslashreplace") for data in heapq.nlargest(10, texts, key=len)]


def _bytes_per_token(sample: list[str], tokens: int) -> float:
    return sum(len(line.encode()) for line in sample) / tokens if tokens else 0.0


def _id_counts(tokenizer: Tokenizer, texts: list[str]) -> Counter[int]:
    return Counter(
        int(each) for lines in in_batches(texts) for ids in tokenizer.batch_ids(lines) for each in ids
    )


def _extension_sweep(plan: Plan, largest: Tokenizer, continued: Continued) -> list[SweepPoint]:
    """Return a point for each number of new tokens, from one encoding of the sample with all of them.

    Going back from the last token, each use of a token is replaced by its parts.
    """
    tokens, counts = continued.tokens, _id_counts(largest, continued.sample)
    old_size, totals = len(largest.vocab) - len(tokens), [counts.total()]
    new_ids = {token.piece: token.id for token in tokens}
    for token in reversed(tokens):
        uses = counts[token.id]
        for part in filter(new_ids.__contains__, token.merge or ()):
            counts[new_ids[part]] += uses
        totals.append(totals[-1] + uses * (len(token.merge or token.old_ids) - 1))
    totals.reverse()
    reached = {size: min(size, len(tokens)) for size in plan.sizes}
    return [
        SweepPoint(size, old_size + added, _bytes_per_token(continued.sample, totals[added]), totals[added])
        for size, added in reached.items()
    ]


def _vocabulary_notes(plan: Plan, reached: int, learned: Learned) -> list[str]:
    notes = []
    if plan.vocab_size and reached < plan.vocab_size:
        notes.append(_shortfall(plan, plan.vocab_size, reached, learned.fineness))
    if plan.sweep and plan.sweep[0] not in learned.models:
        least = min(size for size in learned.models if size)
        notes.append(f"The curve starts at {least:,}, which the alphabet and the special tokens take.")
    if (inherited := plan.steps.inherited) and inherited.left_out:
        notes.append(
            f"Left out: {inherited.left_out:,} added tokens of {plan.like} that are not special and that no "
            "template names."
        )
    return notes


def _extension_notes(plan: Plan, tokens: Sequence[NewToken], fineness: float) -> list[str]:
    notes = []
    if characters := sum(not token.merge for token in tokens):
        notes.append(
            f"New tokens for characters that were spelled in bytes: {characters:,}. They come first."
        )
    if plan.add and len(tokens) < plan.add:
        notes.append(
            f"Only {len(tokens):,} of {plan.add:,} tokens could be added: nothing is left to merge inside "
            f"the parts that the corpus is split into. {_more_text(plan)}"
        )
    if fineness > _TOO_FINE:
        notes.append(
            f"The split of {plan.extend} cuts this text into {fineness:.1f} times as many parts as "
            f"{WHOLE_WORDS} does. An extension has to keep it, and no token reaches across a cut, which "
            "limits what new tokens can save."
        )
    notes.append("The English and Python samples are small: other such text may change more.")
    return notes


def _shortfall(plan: Plan, asked: int, reached: int, fineness: float) -> str:
    """Return the note that says why the vocabulary is smaller than was asked for."""
    filled = f"{reached:,} of {asked:,} tokens"
    if not plan.steps.learns_pieces:
        return f"The alphabet could not fill the size asked for: {filled}."
    if fineness <= _TOO_FINE:
        return f"The corpus could not fill the size asked for: {filled}. {_more_text(plan)}"
    other = f"the recipe {DEFAULT_RECIPE}" if plan.like else option("pattern", WHOLE_WORDS)
    return (
        f"The training stopped at {filled}. The split cuts this text into {fineness:.1f} times as many parts "
        f"as {WHOLE_WORDS} does, and no token reaches across a cut. Try {other}, or more text."
    )


def _more_text(plan: Plan) -> str:
    remedy = "More text, or a lower minimum frequency," if (plan.min_frequency or 0) > 1 else "More text"
    return f"{remedy} would give more."


def _sample_note(plan: Plan, sample: Sample, unit: str) -> str:
    amount = f"{pluralize(sample.lines, unit)} ({size_in_words(sample.bytes)})"
    if sample.held_out:
        return f"Held out from training, and measured on: {amount}."
    if not plan.steps.learns_pieces:
        return f"Nothing is held out for {plan.recipe}. Measured on {amount} of the corpus."
    why = (
        f"the corpus has fewer than {FEWEST_LINES_TO_HOLD_OUT} lines" if plan.holdout else "the holdout is 0"
    )
    return f"Nothing was held out, as {why}. Measured on {amount} of the training text, which flatters it."
