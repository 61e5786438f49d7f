"""A warm load against the `tokenizers` library, and a whole process against an AutoTokenizer script."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer as Engine

import tokviz
from benchmarks.figures import Figure, medians
from tests.samples import npm_sample
from tokviz.loading import load
from tokviz.loading.cache import TokenizerCache

GPT2 = "openai-community/gpt2"
SCRIPT = f"""from transformers import AutoTokenizer
tokenizer = AutoTokenizer.from_pretrained({GPT2!r})
print(len(tokenizer.encode("Hello world")))"""


def figures(scale: float) -> Iterator[Figure]:
    rounds = 7 if scale >= 1 else 3
    sources = {"GPT-2": GPT2, "BERT": "google-bert/bert-base-uncased", "Llama 3.1": npm_sample("llama3_1")}
    for name, source in sources.items():
        _load_anew(source)
        file = (
            source / "tokenizer.json"
            if isinstance(source, Path)
            else hf_hub_download(source, "tokenizer.json")
        )
        times = medians(partial(_load_anew, source), partial(Engine.from_file, str(file)), rounds=rounds)
        yield Figure(f"Warm load, {name}", "`tokenizers`", *times, target=1.5)

    commands = (["-m", "tokviz", "show", "--count", "-t", GPT2, "Hello world"], ["-c", SCRIPT])
    runs = [partial(subprocess.check_output, [sys.executable, *command]) for command in commands]
    assert runs[0]() == runs[1]()
    times = medians(*runs, rounds=rounds)
    yield Figure("`tokviz show --count`, whole process", "an `AutoTokenizer` script", *times, target=0.35)


def _load_anew(source: str | Path) -> None:
    """The tokenizer is freed inside the timing, as the baseline's is."""
    tokviz.load(source)
    load._cache = TokenizerCache()
