import base64
import json
from itertools import chain
from pathlib import Path

import pytest
import tiktoken
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer as Engine
from tokenizers import models

import tokviz
from tests.features.train.corpora import english, hindi, saved
from tokviz.backends import byte_level
from tokviz.backends.split_patterns import BY_NAME
from tokviz.features.train.learning import training_pipeline, words_of
from tokviz.features.train.plan import TrainOptions, plan_of

OWN = [r"^a|(?:\d[a1]){1,2}+|[$^]{2}+|\s+$|[\s\S]", r"(?m)^a+|b+$|(?s:.)"]


def tiktoken_words(regex, text):
    """With every part of the text as a token, each word comes out whole."""
    data = text.encode()
    parts = {data[start:end] for end in range(len(data) + 1) for start in range(end)}
    ranks = {part: rank for rank, part in enumerate(sorted({b"a", *parts}))}
    encoding = tiktoken.Encoding("", pat_str=regex, mergeable_ranks=ranks, special_tokens={})
    return encoding.decode_tokens_bytes(encoding.encode_ordinary(text))


@pytest.mark.parametrize("pattern", [*BY_NAME, *OWN])
@given(text=st.text("aAbsS'  \n\r\t\u00a0123٣!/$कि字🍵\u0301", max_size=24))
@example(text="1234567 a  \n  b \n")
@example(text="aa\naa1a1a1a$$$$ bb\nbb")
def test_a_split_cuts_where_tiktoken_does(pattern, text):
    plan = plan_of(TrainOptions(pattern=pattern))
    words = words_of(training_pipeline(plan, models.BPE()), text)
    assert list(map(byte_level.bytes_of, words)) == tiktoken_words(BY_NAME.get(pattern, pattern), text)


@pytest.mark.parametrize("recipe", ["byte-bpe", "normalized-bpe", "unigram", "wordpiece"])
@pytest.mark.parametrize("word", ["क्षितिज", "ที่นี่", "မြန်မာ", "مَرْحَبًا", "தமிழ்"])
def test_no_recipe_cuts_a_word_at_its_marks(recipe, word):
    plan = plan_of(TrainOptions(recipe))
    assert len(words_of(training_pipeline(plan, models.BPE()), word)) == 1


def test_the_default_split_can_be_chunked_and_run_by_the_fast_engine():
    text = hindi(300) + english(300)
    folder = tokviz.train(saved(Path("c.txt"), text), vocab_size=600).path
    backend, ids = (
        tokviz.load(folder).backend,
        Engine.from_file(str(folder / "tokenizer.json")).encode(text).ids,
    )
    chunks = backend.chunks(text)
    assert len(chunks) > 5 and any(backend.cuts(text))
    assert list(chain.from_iterable(backend.encode(chunks, True))) == ids
    assert backend.fast_engine_pieces() == 600
    assert backend.build_fast_engine()([text], True)[0].tolist() == ids


def test_a_split_that_stalls_is_blamed_and_the_remedy_works():
    corpus = saved(Path("c.txt"), hindi(300))
    assert 'Try pattern="o200k_base"' in tokviz.train(corpus, vocab_size=500, pattern="gpt2").notes[1]
    assert tokviz.train(corpus, vocab_size=500, pattern="o200k_base", force=True).vocab_size == 500


def test_a_split_that_keeps_words_whole_is_not_blamed(corpus):
    assert "The corpus could not fill" in tokviz.train(corpus, pattern="gpt2").notes[1]


@pytest.mark.slow
def test_what_a_pattern_does_not_match_is_kept(corpus):
    engine = Engine.from_file(str(tokviz.train(corpus, pattern=r"\d").path / "tokenizer.json"))
    assert engine.decode(engine.encode("tea, 1984 🍵\n").ids) == "tea, 1984 🍵\n"
    assert engine.encode("1984").tokens == list("1984")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pattern": "o200k"}, "No split pattern is called 'o200k'.*o200k_base"),
        ({"pattern": ""}, "No split pattern is called"),
        ({"pattern": "(a"}, "not valid"),
        ({"pattern": r"(\w+\s?)+!"}, "too much work"),
        ({"pattern": "qwen", "recipe": "unigram"}, "no use for a split pattern"),
    ],
)
def test_a_bad_pattern_gets_one_message(corpus, capfd, real_worker, options, message):
    with pytest.raises(tokviz.TokvizError, match=message):
        tokviz.train(corpus, **options)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("recipe", "split"), [("byte-bpe", "qwen"), ("wordpiece", None)])
def test_the_pattern_still_loads_a_rank_file_to_compare_with(run, corpus, recipe, split):
    tokens = [*(bytes([byte]) for byte in range(256)), b"te"]
    lines = (b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(tokens))
    saved(Path("mine.tiktoken"), b"".join(lines))
    result = run("train", corpus, "--recipe", recipe, "--pattern", "qwen", "-t", "mine.tiktoken", "--json")
    printed = json.loads(result.stdout)
    assert (printed["scores"][1]["vocab_size"], printed["options"]["pattern"]) == (257, split)
