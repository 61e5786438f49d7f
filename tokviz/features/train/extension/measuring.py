"""What an extension saves on the corpus, and what it does to other text."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tokenizers import Tokenizer as Engine

from tokviz.backends.segmented import SegmentedBackend
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.languages.languages import sample_texts
from tokviz.features.train import notes
from tokviz.features.train.base import Base
from tokviz.features.train.corpus import Reading
from tokviz.features.train.extension.learning import Continued
from tokviz.features.train.extension.tokens import NewToken, extended
from tokviz.features.train.measuring import batches, bytes_per_token, longest_tokens, sample_of, score
from tokviz.features.train.plan import Plan
from tokviz.features.train.result import Change, Extension, SweepPoint, Training

_CODE = Path(__file__).parent.parent  # This package's own source.


def measured_extension(
    folder: Path,
    source: str,
    base: Base,
    plan: Plan,
    reading: Reading,
    continued: Continued,
    others: list[Tokenizer],
) -> tuple[Training, Engine]:
    old, lines, tokens = base.tokenizer, continued.sample, continued.tokens[: plan.add]
    engine = extended(base.backend.engine, tokens)
    new, sample = _tokenizer(source, base, engine), sample_of(reading, lines)
    scores = [score(each, lines) for each in [new, old, *(each for each in others if each.key != old.key)]]
    texts = {
        "English sample": [sample_texts()["eng_Latn"]],
        "Python sample": [file.read_text("utf-8") for file in sorted(_CODE.glob("*.py"))],
    }
    changes = [
        Change("Held-out text" if sample.held_out else "Training text", scores[1].tokens, scores[0].tokens),
        *(
            Change(name, _counts(old, text).total(), _counts(new, text).total())
            for name, text in texts.items()
        ),
    ]
    first_id = len(old.vocab.pieces)
    largest = new
    if len(continued.tokens) > len(tokens):
        largest = _tokenizer(source, base, extended(base.backend.engine, continued.tokens))
    training = Training(
        path=folder,
        source=source,
        vocab_size=len(new.vocab),
        options=plan,
        corpus=reading.size,
        sample=sample,
        scores=scores,
        longest_tokens=longest_tokens(new.vocab, first_id),
        sweep=_sweep(plan, largest, continued) if plan.sweep else [],
        notes=notes.of_extension(plan, reading.corpus, sample, tokens, continued.fineness),
        columns=reading.corpus.columns,
        extension=Extension(base.name, len(tokens), first_id, changes),
    )
    return training, engine


def _tokenizer(source: str, base: Base, engine: Engine) -> Tokenizer:
    backend = type(base.backend)(engine)
    return Tokenizer(source, SegmentedBackend(backend) if base.segment else backend)


def _counts(tokenizer: Tokenizer, texts: list[str]) -> Counter[int]:
    return Counter(
        int(each) for lines in batches(texts) for ids in tokenizer.batch_ids(lines) for each in ids
    )


def _sweep(plan: Plan, largest: Tokenizer, continued: Continued) -> list[SweepPoint]:
    """The sample is encoded once. Without its last new token, it has that token's parts in its place."""
    tokens, counts = continued.tokens, _counts(largest, continued.sample)
    old_size, totals = len(largest.vocab) - len(tokens), [counts.total()]
    new_ids = {token.piece: token.id for token in tokens}
    for token in reversed(tokens):
        uses = counts[token.id]
        for part in filter(new_ids.__contains__, token.merge or ()):
            counts[new_ids[part]] += uses
        totals.append(totals[-1] + uses * (len(_parts(token)) - 1))
    totals.reverse()
    reached = {size: min(size, len(tokens)) for size in plan.sweep}
    return [
        SweepPoint(size, old_size + added, bytes_per_token(continued.sample, totals[added]), totals[added])
        for size, added in reached.items()
    ]


def _parts(token: NewToken) -> Sequence[object]:
    return token.merge or token.old_ids
