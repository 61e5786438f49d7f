"""The figures of a training's report."""

import heapq
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from tokviz.core.tokenizer import Tokenizer
from tokviz.core.vocab import Vocab
from tokviz.training.result import LongToken, Score

_LINES_EXPLAINED = 100
_BATCH_CHARACTERS = 32_768  # Enough for all cores, and little enough to add nothing to the peak of memory.


def score(tokenizer: Tokenizer, sample: list[str]) -> Score:
    tokens = unknown = changed = 0
    kinds: Counter[str] = Counter()
    for line in chain.from_iterable(tokenizer.encode_batch(lines, False) for lines in _batches(sample)):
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


def bytes_per_token(tokenizer: Tokenizer, sample: list[str]) -> float:
    """That figure of `score` alone, for a fraction of the work."""
    tokens = sum(len(ids) for lines in _batches(sample) for ids in tokenizer.batch_ids(lines))
    return _bytes_per_token(sample, tokens)


def longest_tokens(vocab: Vocab, count: int = 10) -> list[LongToken]:
    """Only those of several characters, which an alphabet has none of."""
    texts = {
        token_id: data
        for token_id, data in enumerate(vocab.data)
        if token_id not in vocab.special_ids and len(data.decode(errors="replace")) > 1
    }
    return [
        LongToken(token_id, data.decode(errors="backslashreplace"), len(data))
        for token_id, data in heapq.nlargest(count, texts.items(), key=lambda entry: len(entry[1]))
    ]


def _bytes_per_token(sample: list[str], tokens: int) -> float:
    return sum(len(line.encode()) for line in sample) / tokens if tokens else 0.0


def _batches(lines: list[str]) -> Iterator[list[str]]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch
