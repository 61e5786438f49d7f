"""Explaining one token, searching a large vocabulary, and seeing what it does on a corpus."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import tokviz
from benchmarks.figures import Figure, medians
from benchmarks.prose import english
from tests.samples import npm_sample, sample
from tokviz.features.explain.explain import ChosenToken, explain_token
from tokviz.features.vocab.report import tokens_table
from tokviz.features.vocab.unreachable import unreachable_among
from tokviz.features.vocab.vocab import vocab
from tokviz.report.html import page_html
from tokviz.runtime.settings import Settings
from tokviz.runtime.wording import silent

_SEARCHES = {
    "`token`": {"query": "token"},
    "`e`, longest first": {"query": "e", "sort": "length"},
    "`語`": {"query": "語"},
    "`THE` in any case, Latin only": {"query": "THE", "ignore_case": True, "script": "Latin"},
    "the variants of `yes`": {"query": "yes", "by": "variants"},
}


def figures(scale: float) -> Iterator[Figure]:
    size = int(1_000_000 * scale)
    for name, source in (
        ("GPT-2", "openai-community/gpt2"),
        ("Mistral", sample("mistral-v1/tokenizer.model")),
    ):
        tokenizer, middle = tokviz.load(source), english(4_000)
        around = english(size // 2, seed=1)
        long = _explaining(tokenizer, f"{around} {middle} {around}", len(around) + 2_001)
        times = medians(long, _explaining(tokenizer, middle, 2_000), rounds=21)
        yield Figure(
            f"Explain a token in {size / 1e6:g} MB, {name}", "the same in 4 KB", *_ms(times), 1.2, "ms"
        )

    gemma = tokviz.load(npm_sample("gemma3"))
    pieces = [piece or "" for piece in gemma.vocab.pieces]
    for name, search in _SEARCHES.items():
        vocab(gemma, **search)
        times = medians(partial(vocab, gemma, **search), partial(_scan, pieces, search["query"]), rounds=21)
        yield Figure(f"Search Gemma 3 for {name}", "one `in` scan of its pieces", *_ms(times), 1, "ms")
    sent = [len(page_html(tokens_table(vocab(each))).encode()) / 1000 for each in (gemma, "bytes")]
    yield Figure("A page of Gemma 3's 262,000 tokens", "a page of 260 tokens", *sent, 1.5, "KB")
    yield from _on_a_corpus(int(10_000_000 * scale))


def _on_a_corpus(size: int) -> Iterator[Figure]:
    qwen = tokviz.load(npm_sample("qwen3")).on_library
    text = english(size)
    lines = [f"{text[start : start + 200]}\n" for start in range(0, len(text), 200)]
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.txt")
        corpus.write_text("".join(lines), "utf-8")
        times = medians(partial(vocab, qwen, corpus=corpus), partial(_encode, qwen, lines), rounds=3)
    yield Figure(f"Count tokens and words in {size / 1e6:g} MB, Qwen3", "encoding its lines", *times, 1.5)

    texts = [data.decode(errors="replace") for data in qwen.vocab.data]
    check = partial(unreachable_among, qwen, qwen.vocab.used, Settings(), silent)
    times = medians(check, partial(_encode, qwen, texts), rounds=3)
    yield Figure("Find Qwen3's unreachable tokens", "encoding each token's text", *times, 3)


def _encode(tokenizer: tokviz.Tokenizer, texts: list[str]) -> None:
    for start in range(0, len(texts), 2_000):
        tokenizer.backend.encode(texts[start : start + 2_000], True)


def _explaining(tokenizer: tokviz.Tokenizer, text: str, at: int) -> partial[object]:
    tokens = tokenizer.encode(text, add_special=False)
    index = int(tokens.starts.searchsorted(at))
    work = partial(explain_token, tokenizer, text, ChosenToken(tokens.ids, tokens.starts, index))
    assert work().explained
    return work


def _scan(pieces: list[str], query: str) -> list[str]:
    return [piece for piece in pieces if query in piece]


def _ms(times: list[float]) -> list[float]:
    return [1000 * each for each in times]
