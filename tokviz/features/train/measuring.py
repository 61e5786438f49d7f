"""The figures of a training's report."""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from tokviz.backends.segmented import SegmentedBackend
from tokviz.backends.tokenizer_json.backend import JsonBackend
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.vocab import Vocab
from tokviz.features.train import notes
from tokviz.features.train.corpus import Reading
from tokviz.features.train.learning import Learned, Saved, finished
from tokviz.features.train.plan import Plan
from tokviz.features.train.result import LongToken, Sample, Score, SweepPoint, Training

_EXAMPLE_CHARACTERS = 600
_LINES_EXPLAINED = 100
_BATCH_CHARACTERS = 32_768  # Enough for all cores, and little enough to add nothing to the peak of memory.


def measured(
    folder: Path, source: str, plan: Plan, reading: Reading, learned: Learned, others: list[Tokenizer]
) -> Training:
    lines = learned.sample
    new = _tokenizer(source, plan, learned.models[plan.vocab_size])
    sample, least = sample_of(reading, lines), min(size or 0 for size in learned.models)
    return Training(
        path=folder,
        source=source,
        vocab_size=len(new.vocab),
        options=plan,
        corpus=reading.size,
        sample=sample,
        scores=[score(each, lines) for each in [new, *others] if lines],
        longest_tokens=longest_tokens(new.vocab),
        sweep=[
            _sweep_point(plan, size, learned) for size in sorted({max(each, least) for each in plan.sweep})
        ],
        notes=notes.of_new_vocabulary(plan, reading.corpus, sample, len(new.vocab), learned),
        columns=reading.corpus.columns,
    )


def sample_of(reading: Reading, lines: list[str]) -> Sample:
    return Sample(
        reading.held_out, len(lines), len("".join(lines).encode()), _example(lines), reading.in_passages
    )


def score(tokenizer: Tokenizer, sample: list[str]) -> Score:
    tokens = unknown = changed = 0
    kinds: Counter[str] = Counter()
    for line in chain.from_iterable(tokenizer.encode_batch(lines, False) for lines in batches(sample)):
        tokens += len(line)
        unknown += line.unknown_count
        if not line.exact and (changed := changed + 1) <= _LINES_EXPLAINED:
            kinds.update(line.losses.counts())
    return Score(
        tokenizer=tokenizer.source,
        vocab_size=len(tokenizer.vocab),
        tokens=tokens,
        bytes_per_token=bytes_per_token(sample, tokens),
        unknown_ratio=unknown / max(tokens, 1),
        exact_ratio=1 - changed / len(sample),
        exact=not changed,
        loss_kinds=[kind for kind, _ in kinds.most_common()],
    )


def longest_tokens(vocab: Vocab, first_id: int = 0, count: int = 10) -> list[LongToken]:
    """Only those of several characters, which an alphabet has none of."""
    texts = {
        token_id: data
        for token_id, data in enumerate(vocab.data[first_id:], first_id)
        if token_id not in vocab.added_ids and len(data.decode(errors="replace")) > 1
    }
    return [
        LongToken(token_id, data.decode(errors="backslashreplace"), len(data))
        for token_id, data in heapq.nlargest(count, texts.items(), key=lambda entry: len(entry[1]))
    ]


def bytes_per_token(sample: list[str], tokens: int) -> float:
    return sum(len(line.encode()) for line in sample) / tokens if tokens else 0.0


def batches(lines: list[str]) -> Iterator[list[str]]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def _tokenizer(source: str, plan: Plan, model: Saved) -> Tokenizer:
    backend = JsonBackend(finished(plan, model))
    return Tokenizer(source, SegmentedBackend(backend) if plan.segment else backend)


def _sweep_point(plan: Plan, size: int, learned: Learned) -> SweepPoint:
    model = learned.models[size]
    tokenizer = _tokenizer(f"The tokenizer of size {size:,}", plan, model)
    tokens = sum(len(ids) for lines in batches(learned.sample) for ids in tokenizer.batch_ids(lines))
    return SweepPoint(size, len(model["vocab"]), bytes_per_token(learned.sample, tokens), tokens)


def _example(sample: list[str]) -> str:
    return "\n".join(line.rstrip("\r\n") for line in sample[:5])[:_EXAMPLE_CHARACTERS]
