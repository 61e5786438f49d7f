"""`diff` against the libraries' own batch encoding, and its memory as the corpus grows."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import psutil

import tokviz
from benchmarks.figures import Figure, seconds
from benchmarks.prose import english
from tokviz.runtime.settings import MB, Settings
from tokviz.runtime.workers import budgets, pool

SMOL, XLMR = "HuggingFaceTB/SmolLM2-135M-Instruct", "FacebookAI/xlm-roberta-base"
SENTENCEPIECE = f"{XLMR}/sentencepiece.bpe.model"
PAIRS = {
    "SmolLM2 against transformers' SmolLM2": (SMOL, f"transformers:{SMOL}"),
    "XLM-R's `.model` against its `tokenizer.json` (every line differs)": (SENTENCEPIECE, XLMR),
}
_BATCH_LINES = 5_000


def figures(scale: float) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        large, small = (_corpus(Path(folder, f"{size}.txt"), size * scale) for size in (100, 10))
        for name, pair in PAIRS.items():
            took, peak = _in_new_process(_diff, pair, large)
            work = f"`diff` of {100 * scale:g} MB, {name}"
            yield Figure(
                work, "both libraries' batch encoding", took, _in_new_process(_encode, pair, large), 1.5
            )
            _, small_peak = _in_new_process(_diff, pair, small)
            yield Figure(
                "Its peak memory", f"the same on {10 * scale:g} MB", peak / MB, small_peak / MB, 1.2, "MB"
            )


def _corpus(path: Path, megabytes: float) -> Path:
    with path.open("w", encoding="utf-8") as file:
        for seed in range(10):
            file.write(english(int(megabytes * MB / 10), seed))
    return path


def _in_new_process(job: Callable, pair: tuple[str, str], path: Path):
    """So that no run meets another's caches or memory."""
    return pool.run(replace(budgets.job(Settings()), idle_seconds=0), job, pair, path)


def _diff(pair: tuple[str, str], path: Path) -> tuple[float, int]:
    """Seconds and peak bytes. Loading is left out, as it is from the baseline."""
    first, second = map(tokviz.load, pair)
    assert first.details and second.details
    process, finished = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not finished.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    took = seconds(lambda: tokviz.diff(first, second, path))
    finished.set()
    return took, max(sizes)


def _encode(pair: tuple[str, str], path: Path) -> float:
    """Each library's quickest way to ids, with the lines already in memory."""
    encoders = list(map(_library_encoder, pair))
    lines = path.read_text("utf-8").splitlines(keepends=True)

    def work() -> None:
        for start in range(0, len(lines), _BATCH_LINES):
            for encode in encoders:
                encode(lines[start : start + _BATCH_LINES])

    return seconds(work)


def _library_encoder(source: str) -> Callable[[list[str]], list[list[int]]]:
    from huggingface_hub import hf_hub_download
    from sentencepiece import SentencePieceProcessor
    from tokenizers import Tokenizer
    from transformers import AutoTokenizer

    if source == SENTENCEPIECE:
        return SentencePieceProcessor(model_file=hf_hub_download(XLMR, "sentencepiece.bpe.model")).encode
    if source.startswith("transformers:"):
        engine = AutoTokenizer.from_pretrained(source.removeprefix("transformers:")).backend_tokenizer
    else:
        engine = Tokenizer.from_file(hf_hub_download(source, "tokenizer.json"))
    return lambda lines: [each.ids for each in engine.encode_batch_fast(lines, add_special_tokens=False)]
