"""`tokviz train` against the bare trainer, each as a process of its own."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarks.figures import Figure
from benchmarks.prose import english
from tokviz.runtime.settings import MB, size_in_words

_BARE = """
import sys
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

tokenizer = Tokenizer(models.BPE())
tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
trainer = trainers.BpeTrainer(
    vocab_size=16384,
    special_tokens=["<pad>", "<bos>", "<eos>", "<unk>"],
    initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
    show_progress=False,
)
tokenizer.train([sys.argv[1]], trainer)
tokenizer.save(sys.argv[2])
"""


def figures(scale: float) -> Iterator[Figure]:
    size = int(100 * MB * scale)
    with tempfile.TemporaryDirectory() as folder:
        corpus = Path(folder, "corpus.txt")
        _write_corpus(corpus, size)
        ours = [
            "-m",
            "tokviz",
            "train",
            str(corpus),
            "--out",
            f"{folder}/ours",
            "--force",
            "--pattern",
            "gpt2",
        ]
        commands = [
            ["-c", _BARE, str(corpus), f"{folder}/bare.json"],
            ours,
            [*ours, "--sweep", "1000,2000,4000,8000,16000"],
        ]
        bare, single, sweep = np.median([list(map(cost, commands)) for _ in range(3)], axis=0)
    work = f"Train byte-level BPE on {size_in_words(size)}"
    yield Figure(work, "the bare `tokenizers` trainer", single[0], bare[0], 1.3)
    yield Figure(f"{work}: peak memory, all processes", "the same", single[1], bare[1], 1.2, "MB")
    yield Figure("A sweep of five sizes", "one training", sweep[0], single[0], 1.5)


def _write_corpus(path: Path, size: int) -> None:
    """A trainer's cost goes with the number of distinct words, and the generated English has a few thousand.

    So one word in forty is made up, for the long tail of names and rare words that a real corpus has.
    """
    random = np.random.default_rng(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        for seed, start in enumerate(range(0, size, MB)):
            words = english(min(MB, size - start), seed).split(" ")
            for place, first, second in random.integers(len(words), size=(len(words) // 40, 3)):
                words[place] = words[first][:4] + words[second][-4:]
            file.write(" ".join(words))


def cost(arguments: list[str]) -> tuple[float, float]:
    """Seconds, and the most megabytes that the process and its children held together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, _resident([process, *process.children()]))
        time.sleep(0.03)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - start, peak / MB


def _resident(processes: list[psutil.Process]) -> int:
    """Where the system tells them apart, the pages of shared libraries count once."""
    memories = [process.memory_info() for process in processes]
    shared = [getattr(memory, "shared", 0) for memory in memories]
    return sum(memory.rss for memory in memories) - sum(shared) + max(shared)
