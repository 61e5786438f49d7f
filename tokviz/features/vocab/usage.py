"""What a vocabulary does on a corpus. It streams, so a corpus of any size takes the same memory."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from tokviz.core.arrays import Ints
from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.given import corpus_of, given_as
from tokviz.corpus.placed import batches_of, expected_size, size_of
from tokviz.features.vocab.index import index_of
from tokviz.features.vocab.passages import Passages, blocks_of
from tokviz.features.vocab.words import Word, WordCounts, most_cut
from tokviz.runtime.errors import InputError
from tokviz.runtime.lazy import lazy
from tokviz.runtime.progress import Report, silent
from tokviz.runtime.text_files import DEFAULT_ENCODING, check_encoding


@dataclass(frozen=True)
class Share:
    size: int  # Tokens in the vocabulary.
    used: int  # Those of them that occur.
    share: float
    tokens: int  # How often they occur.


@dataclass(frozen=True)
class Usage(Share):
    """The BOS, EOS and the like that are added around a text are not counted."""

    texts: int  # Rows and plain files.
    scripts: dict[str, Share]  # The one that occurs most comes first.
    words: list[Word]  # The frequent words that are cut into the most pieces.
    word_count_error: int  # A word's count can be this much too low.
    columns: list[str]  # Those that were read.
    notes: list[str]  # How the files were read.


@dataclass(frozen=True)
class Counted:
    """It can stand for its corpus in further searches of the same vocabulary."""

    counts: Ints  # By id.
    usage: Usage

    @lazy
    def order(self) -> Ints:
        return np.argsort(-self.counts, kind="stable")


def count_corpus(
    tokenizer: Tokenizer,
    given: Any,
    field: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    report: Report = silent,
) -> Counted:
    check_encoding(encoding)
    tokenizer = tokenizer.on_library
    counts, words = np.zeros(len(tokenizer.vocab.pieces), np.int64), WordCounts()
    passages = Passages(tokenizer.backend)
    texts = read = 0
    with corpus_of(given_as(given), field or None, encoding) as corpus:
        size = expected_size(corpus)
        for batch in batches_of(blocks_of(corpus)):
            report("Counting tokens", read, None if corpus.columns else size)
            texts += sum(number is not None for _, _, number in batch)
            read += size_of(batch)
            _tally(tokenizer, passages.ended_by(batch), counts)
            words.add("\n".join(text for text, _, _ in batch))
    _tally(tokenizer, [passages.rest], counts)
    if not read:
        raise InputError("The corpus has no text. Give a file or rows that do.")
    scripts = {name: _share(counts[ids]) for name, ids in index_of(tokenizer.vocab).scripts.items()}
    usage = Usage(
        **vars(_share(counts[tokenizer.vocab.used])),
        texts=texts,
        scripts=dict(sorted(scripts.items(), key=lambda item: -item[1].tokens)),
        words=most_cut(tokenizer, words.counts),
        word_count_error=words.error,
        columns=corpus.columns,
        notes=corpus.notes,
    )
    return Counted(counts, usage)


def _tally(tokenizer: Tokenizer, texts: Iterable[str], counts: Ints) -> None:
    """A long text goes in chunks, since a library needs a hundred times a text's size."""
    chunks = ((chunk, "", None) for text in texts if text for chunk in tokenizer.backend.chunks(text))
    for batch in batches_of(chunks):
        rows = tokenizer.batch_ids([chunk for chunk, _, _ in batch])
        if isinstance(rows[0], np.ndarray):
            ids = np.concatenate(rows).astype(np.int32)
        else:
            ids = np.fromiter(chain.from_iterable(rows), np.int32)
        counts += np.bincount(ids, minlength=len(counts))


def _share(counts: Ints) -> Share:
    used = int(np.count_nonzero(counts))
    return Share(len(counts), used, used / len(counts), int(counts.sum()))
