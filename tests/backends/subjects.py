"""Every kind of tokenizer that tokviz reads, each with its own library as the reference.

`tokenizer(name)` loads one; `PARAMS` are the marked names. A new format is one row of `SUBJECTS`.
"""

import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

import tokviz
from tests.backends import references
from tests.backends.gguf import gguf_files
from tests.samples import HUB_MODELS, sample

GPT2, BERT = "openai-community/gpt2", "google-bert/bert-base-uncased"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHARACTERS = {piece: n for n, piece in enumerate(["<unk>", "<pad>", *" aeIthHlo\n<>中é🍵\u0301"])}

_scratch = tempfile.TemporaryDirectory(prefix="tokviz-subjects-")


@dataclass(frozen=True)
class Subject:
    algorithm: str
    source: Callable[[], str | Path]
    reference: Callable[[], references.Reference]


@cache
def source(name):
    return SUBJECTS[name].source()


@cache
def tokenizer(name):
    return tokviz.load(source(name))


@cache
def reference(name):
    return SUBJECTS[name].reference()


def hub_file(repository, name="tokenizer.json"):
    try:
        return Path(hf_hub_download(repository, name, local_files_only=True))
    except FileNotFoundError:
        return Path(hf_hub_download(repository, name))


def _scratch_file(name):
    return Path(_scratch.name) / name


def _json_file(name, content):
    _scratch_file(name).write_text(json.dumps(content))
    return _scratch_file(name)


def _hub(name):
    algorithm = "WordPiece" if "bert-base-" in name or "MiniLM" in name else "byte-level BPE"
    algorithm = "Unigram" if "t5" in name or "xlm" in name else algorithm
    return Subject(algorithm, lambda: name, lambda: references.of_tokenizer_json(hub_file(name)))


def _file(algorithm, find, reference_of):
    return Subject(algorithm, find, lambda: reference_of(find()))


def _openai(name, encoding):
    return Subject("byte-level BPE", lambda: name, partial(references.of_tiktoken, encoding))


def _gguf(name, algorithm, find, keys_of, reference_of):
    """The reference is the tokenizer that the file was converted from."""
    return Subject(
        algorithm,
        lambda: gguf_files.write_gguf(_scratch_file(name), keys_of(find())),
        lambda: reference_of(find()),
    )


def _folder(name, tokenizer_class, repository=None, files=()):
    """A model's folder without a tokenizer.json."""
    _scratch_file(name).mkdir(exist_ok=True)
    for file in files:
        shutil.copyfile(hub_file(repository, file), _scratch_file(name) / file)
    return _json_file(f"{name}/tokenizer_config.json", {"tokenizer_class": tokenizer_class}).parent


def _through_transformers(algorithm, *folder):
    return _file(algorithm, partial(_folder, *folder), references.of_transformers)


def _characters():
    inverse = {token_id: piece for piece, token_id in CHARACTERS.items()}
    return _json_file("chars", {"char_to_id": CHARACTERS, "id_to_char": inverse, "vocab_size": len(inverse)})


SUBJECTS = {
    **{name: _hub(name) for name in HUB_MODELS},
    "bytes": Subject("bytes", lambda: "bytes", references.of_bytes),
    "byte-kind": Subject("bytes", partial(_json_file, "byte", {"kind": "byte"}), references.of_bytes),
    "characters": Subject("characters", _characters, partial(references.of_characters, CHARACTERS)),
    "mistral-v1": _file("BPE", partial(sample, "mistral-v1/tokenizer.model"), references.of_sentencepiece),
    "mistral-v7": _file("BPE", partial(sample, "mistral-v7/tokenizer.model.v7"), references.of_sentencepiece),
    "t5-spiece": _file(
        "Unigram", partial(hub_file, "google-t5/t5-small", "spiece.model"), references.of_sentencepiece
    ),
    "xlm-r-spiece": _file(
        "Unigram",
        partial(hub_file, "FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"),
        references.of_sentencepiece,
    ),
    "cl100k_base": _openai("cl100k_base", "cl100k_base"),
    "gpt-4o": _openai("gpt-4o", "o200k_base"),
    "llama3-ranks": _file(
        "byte-level BPE", partial(sample, "llama3-ranks/tokenizer.model"), references.of_llama3
    ),
    "llama4-ranks": _file(
        "byte-level BPE", partial(sample, "llama4-ranks/tokenizer.model"), references.of_llama4
    ),
    "qwen-ranks": _file("byte-level BPE", partial(sample, "qwen-ranks/qwen.tiktoken"), references.of_qwen),
    "tekken": _file("byte-level BPE", partial(sample, "tekken/tekken.json"), references.of_tekken),
    "gguf-bpe": _gguf(
        "bpe.gguf",
        "byte-level BPE",
        partial(hub_file, GPT2),
        partial(gguf_files.bpe_keys, pre="gpt-2"),
        references.of_tokenizer_json,
    ),
    "gguf-sentencepiece": _gguf(
        "sentencepiece.gguf",
        "BPE",
        partial(sample, "mistral-v1/tokenizer.model"),
        gguf_files.sentencepiece_keys,
        partial(references.of_sentencepiece, before=[1]),
    ),
    "gguf-t5": _gguf(
        "t5.gguf",
        "Unigram",
        partial(hub_file, "google-t5/t5-small", "spiece.model"),
        gguf_files.t5_keys,
        references.of_unigram_in_llama_cpp,
    ),
    "gguf-wordpiece": _gguf(
        "wordpiece.gguf",
        "WordPiece",
        partial(hub_file, BERT),
        gguf_files.word_piece_keys,
        references.of_bert_in_llama_cpp,
    ),
    "vocab.txt": _through_transformers("WordPiece", "bert", "BertTokenizer", BERT, ["vocab.txt"]),
    "vocab.json+merges.txt": _through_transformers(
        "byte-level BPE", "gpt2", "GPT2Tokenizer", GPT2, ["vocab.json", "merges.txt"]
    ),
    "byt5": _through_transformers("bytes", "byt5", "ByT5Tokenizer"),
    "canine": _through_transformers("characters", "canine", "CanineTokenizer"),
    "wav2vec2": _file("characters", lambda: "facebook/wav2vec2-base-960h", references.of_wav2vec2),
    "transformers-smollm": Subject(
        "byte-level BPE", lambda: f"transformers:{SMOLLM}", partial(references.of_transformers, SMOLLM)
    ),
}
_MADE_HERE = ("bytes", "byte-kind", "characters", "byt5", "canine")
# `make test` has one real tokenizer for each format and algorithm, and `make test-all` the others.
_ONE_OF_EACH = {
    *(GPT2, BERT, "google-t5/t5-small", "bytes", "characters", "mistral-v1", "t5-spiece"),
    *("cl100k_base", "qwen-ranks", "tekken", "gguf-bpe", "gguf-sentencepiece", "gguf-t5", "gguf-wordpiece"),
    *("vocab.txt", "vocab.json+merges.txt", "byt5", "wav2vec2"),
}


def params(names):
    """The subjects as pytest's parameters, each marked with its tier."""
    return tuple(pytest.param(name, marks=list(_marks(name))) for name in names)


def _marks(name):
    if name not in _MADE_HERE:
        yield pytest.mark.network
    elif name != "bytes":
        yield pytest.mark.slow
    if name not in _ONE_OF_EACH:
        yield pytest.mark.exhaustive


PARAMS = params(SUBJECTS)
