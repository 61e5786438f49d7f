"""A plain file is compared in passages, and must give what its whole text would."""

import json

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from hypothesis import given, settings
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor
from tokenizers import Tokenizer as Engine

import tokviz
from tests.backends.subjects import hub_file
from tests.features.diff.test_diff import GPT2, SMOL, XLMR, tiny
from tokviz.features.diff import groups, stretches

BERT = "google-bert/bert-base-uncased"
PARTS = [
    "tea",
    " pot",
    "Éa",
    "\n",
    "\n\n",
    "\r\n",
    "  ",
    " ",
    "12345",
    ".",
    "'s",
    "茶叶",
    "，",
    "🍵",
    "चाय",
    "a" * 30,
]
texts = st.lists(st.sampled_from(PARTS), min_size=1, max_size=120).map("".join)


@pytest.fixture(autouse=True)
def short_passages(monkeypatch):
    for name, size in {"_STRETCH": 150, "_PASSAGE": 45, "_CONTEXT": 12, "_SEARCHED": 20}.items():
        monkeypatch.setattr(stretches, name, size)
    monkeypatch.setattr(groups, "_BLOCK", 17)


@pytest.fixture(scope="module")
def libraries():
    """Each source's tokenizer, and its own library's ids for a text."""

    def of_file(source):
        engine = Engine.from_file(str(hub_file(source)))
        return lambda text: engine.encode(text, add_special_tokens=False).ids

    encoders = {source: of_file(source) for source in (GPT2, SMOL, BERT)}
    model = hf_hub_download(XLMR, "sentencepiece.bpe.model")
    encoders[model] = SentencePieceProcessor(model_file=model).encode
    return [(tokviz.load(source), encode) for source, encode in encoders.items()]


@pytest.mark.slow
@pytest.mark.network
@given(text=texts, first=st.integers(0, 3), second=st.integers(0, 3))
def test_the_stretches_have_the_librarys_ids_for_the_whole_text(libraries, text, first, second):
    tokenizers, encoders = zip(libraries[first], libraries[second], strict=True)
    blocks = [text[start : start + 17] for start in range(0, len(text), 17)]
    found = list(stretches.stretches_of(blocks, tokenizers, True))
    assert "".join(each.text for each in found) == text
    for side, encode in enumerate(encoders):
        assert np.concatenate([each.ids(side) for each in found]).tolist() == encode(text)
        assert all(len(each.spans(side)[0]) == len(each.ids(side)) for each in found)


MERGES = [("a", "b"), ("\n", "\n"), ("b", "\n"), ("\n", "a"), ("a", "a"), ("c", "c")]


@pytest.mark.slow
@settings(max_examples=60)
@given(
    text=st.lists(
        st.sampled_from(["ac ", "ca c", "c\n", "b", "\n", "a", "a" * 40]), min_size=1, max_size=150
    ).map("".join),
    shared=st.lists(st.sampled_from(MERGES), unique=True),
)
def test_the_lines_that_differ_are_those_of_the_whole_files_other_tokens(tmp_path, text, shared):
    # The same vocabulary, but the second lacks a merge.
    files = [tiny(tmp_path / "a.json", merges=shared), tmp_path / "b.json"]
    config = json.loads(files[0].read_text())
    config["model"]["merges"] = config["model"]["merges"][:-1]
    files[1].write_text(json.dumps(config))
    (tmp_path / "a.txt").write_bytes(text.encode())
    first, second = (Engine.from_file(str(file)).encode(text) for file in files)
    others = set(zip(first.offsets, first.ids, strict=True)) ^ set(
        zip(second.offsets, second.ids, strict=True)
    )
    lines = {text.count("\n", 0, start if text[end - 1] == "\n" else end - 1) for (start, end), _ in others}
    result = tokviz.diff(*map(Engine.from_file, map(str, files)), tmp_path / "a.txt", examples=0)
    assert (result.same, result.differing) == (first.ids == second.ids, len(lines))
    assert result.texts == len(text.splitlines())


def test_a_token_across_line_ends_is_found_and_its_line_is_named(tmp_path):
    pair = tiny(tmp_path / "a.json"), tiny(tmp_path / "b.json", merges=[("\n", "\n")])
    (tmp_path / "a.txt").write_bytes(b"ab c\n" * 70 + b"\nab\n")
    (example,) = tokviz.diff(*pair, tmp_path / "a.txt").examples
    assert (example.number, example.original, example.text) == (70, "ab c\n\n", "\n\n")


def test_a_line_that_differs_only_when_it_is_alone_is_no_difference(tmp_path):
    merges = [("\n", "a"), ("a", "b")]
    pair = tiny(tmp_path / "a.json", merges=merges[:1]), tiny(tmp_path / "b.json", merges=merges)
    (tmp_path / "a.txt").write_bytes(b"c\nab" * 99)
    assert not tokviz.diff(*pair, texts=["ab"]).same
    assert tokviz.diff(*pair, tmp_path / "a.txt").same
