"""Count each token of a vocabulary in a corpus. It streams, so a corpus of any size takes the same memory."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tokviz.core.arrays import Ints, joined_ids
from tokviz.core.backend import Backend
from tokviz.core.tokenizer import Tokenizer
from tokviz.corpus.inputs import inputs_of
from tokviz.corpus.records import ReadOptions
from tokviz.corpus.texts import Corpus, LocatedText, batches_of, corpus_of, expected_size, utf8_size
from tokviz.features.vocab.index import index_of
from tokviz.features.vocab.words import Word, WordCounts, most_cut
from tokviz.runtime.errors import InputError
from tokviz.runtime.text_files import name_of
from tokviz.runtime.wording import Report, silent

_BLOCK = 4_000  # Characters.
_LONGEST = 500_000  # Of a passage in which the tokenizer proves no cut.
_RENYI_ORDER = 2.5  # As in Zouhar et al. 2023, "Tokenization and the Noiseless Channel".
_LINE_START = re.compile(r"(?<=\n)\S")


@dataclass(frozen=True)
class Share:
    """How much of a vocabulary, or of one script's tokens, a corpus uses."""

    size: int  # Tokens in the vocabulary.
    used: int  # Those of them that occur.
    share: float
    tokens: int  # How often they occur.


@dataclass(frozen=True)
class Usage(Share):
    """What a corpus uses of a whole vocabulary. The BOS and EOS added around a text are not counted."""

    texts: int  # Rows and plain files.
    fertility: float | None  # Tokens per word between white space. None if there is no word.
    renyi_efficiency: float | None  # Of order 2.5. None if there is no token.
    scripts: dict[str, Share]  # The one that occurs most comes first.
    words: list[Word]  # The frequent words that are cut into the most pieces.
    word_count_error: int  # A word's count can be this much too low.
    columns: list[str]  # Those that were read.
    notes: list[str]  # How the files were read.


@dataclass(frozen=True)
class Counted:
    """A corpus's token counts. `vocab` takes them in place of the corpus, and then does not count again."""

    counts: Ints  # By id.
    order: Ints  # All ids, the most frequent first.
    usage: Usage


def count_corpus(
    tokenizer: Tokenizer,
    inputs: Any,
    options: ReadOptions,
    report: Report = silent,
) -> Counted:
    """Count the tokens and the frequent words in files or rows."""
    tokenizer = tokenizer.on_library
    counts, words = np.zeros(len(tokenizer.vocab.pieces), np.int64), WordCounts()
    passages = Passages(tokenizer.backend)
    texts = read = 0
    with corpus_of(inputs_of(inputs), options) as corpus:
        size = expected_size(corpus)
        for batch in batches_of(_blocks_of(corpus)):
            report("Counting tokens", read, None if corpus.columns else size)
            texts += sum(number is not None for _, _, number in batch)
            read += sum(utf8_size(*each) for each in batch)
            _add_counts(tokenizer, passages.ended_by(batch), counts)
            words.add("\n".join(text for text, _, _ in batch))
    _add_counts(tokenizer, [passages.rest], counts)
    if not read:
        raise InputError("The corpus has no text. Give a file or rows that do.")
    scripts = {name: _share(counts[ids]) for name, ids in index_of(tokenizer.vocab).scripts.items()}
    usage = Usage(
        **vars(_share(counts[tokenizer.vocab.used])),
        texts=texts,
        fertility=int(counts.sum()) / words.between_spaces if words.between_spaces else None,
        renyi_efficiency=_renyi_efficiency(counts[tokenizer.vocab.used]),
        scripts=dict(sorted(scripts.items(), key=lambda item: -item[1].tokens)),
        words=most_cut(tokenizer, words.counts),
        word_count_error=words.error,
        columns=corpus.columns,
        notes=corpus.notes,
    )
    return Counted(counts, np.argsort(-counts, kind="stable"), usage)


def _add_counts(tokenizer: Tokenizer, texts: Iterable[str], counts: Ints) -> None:
    """Add the texts' tokens to `counts`. A long text goes in chunks: a library needs 100 times its size."""
    chunks = ((chunk, "", None) for text in texts if text for chunk in tokenizer.backend.chunks(text))
    for batch in batches_of(chunks):
        rows = tokenizer.batch_ids([chunk for chunk, _, _ in batch])
        counts += np.bincount(joined_ids(rows), minlength=len(counts))


def _share(counts: Ints) -> Share:
    used = int(np.count_nonzero(counts))
    return Share(len(counts), used, used / len(counts), int(counts.sum()))


def _renyi_efficiency(counts: Ints) -> float | None:
    """Return the Rényi entropy of the tokens' counts, over what it would be if all were equally frequent."""
    if not counts.any() or len(counts) < 2:
        return None
    shares = counts / counts.sum()
    entropy = np.log(np.sum(shares**_RENYI_ORDER)) / (1 - _RENYI_ORDER)
    return abs(float(entropy / np.log(len(counts))))  # One token alone would give -0.0.


def _blocks_of(corpus: Corpus) -> Iterator[LocatedText]:
    r"""Yield each row, and a plain file's lines in blocks. A block that continues a text has no number.

    A plain file is one text: read line by line, it would leave the token `\n\n` unused.
    """
    for path in corpus.files:
        name, texts = name_of(path), corpus.texts_of(path)
        if not corpus.is_plain(path):
            yield from ((text, name, number) for number, text in texts)
            continue
        block, is_first = "", True
        for _, line in texts:
            block += line
            if len(block) >= _BLOCK:
                yield block, name, 1 if is_first else None
                block, is_first = "", False
        if block:
            yield block, name, 1 if is_first else None


class Passages:
    """Joins a text's blocks into passages, cut where the parts' ids add up to those of the whole."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.rest = ""  # What the next block may continue.

    def ended_by(self, blocks: list[LocatedText]) -> Iterator[str]:
        """Yield the passages that these blocks complete."""
        for text, _, number in blocks:
            cut = self._cut(text) if number is None else 0
            if cut is None:
                self.rest += text
            else:
                yield self.rest + text[:cut]
                self.rest = text[cut:]

    def _cut(self, block: str) -> int | None:
        """Return the offset in `block` at which the passage ends, or None if it goes on."""
        cut = next(self._backend.cuts(block), None)
        if cut is None and len(self.rest) >= _LONGEST:
            found = _LINE_START.search(block)
            return found.start() if found else 0
        return cut
