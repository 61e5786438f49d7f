import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer as Engine
from tokenizers import models, pre_tokenizers

import tokviz
from tests.chats import SMOLLM
from tests.features.train.bases import TEMPLATE, byte_fallback, byte_level, saved_base
from tests.features.train.corpora import chinese, contents, english, hindi, saved
from tokviz.corpus.records import ReadOptions
from tokviz.corpus.texts import Corpus
from tokviz.features.train.base import Base
from tokviz.features.train.corpus import Reading, survey
from tokviz.features.train.extension import extended, learn_more
from tokviz.features.train.plan import TrainOptions, plan_of
from tokviz.features.train.report import training_report
from tokviz.report.html import page_html
from tokviz.runtime.wording import silent

BASES = {"byte-level": byte_level, "whole words": lambda: byte_level(True), "byte fallback": byte_fallback}


@pytest.fixture
def text():
    return saved(Path("hindi.txt"), hindi(300) + "<|start|>तारा <|end|><think>\n" * 50)


def engine_of(training):
    return Engine.from_file(str(training.path / "tokenizer.json"))


def new_tokens(training):
    return json.loads((training.path / "new_tokens.json").read_bytes())


def ids(engine, text):
    return engine.encode(text, add_special_tokens=False).ids


@pytest.mark.parametrize("kind", BASES)
def test_old_ids_stay_and_each_new_token_comes_from_its_own_text(text, kind):
    old = BASES[kind]()
    training = tokviz.train(text, extend=old, add=60)
    new, listed, first = engine_of(training), new_tokens(training), old.get_vocab_size()
    assert new.get_vocab().items() >= old.get_vocab().items()
    assert new.get_added_tokens_decoder() == old.get_added_tokens_decoder()
    assert new.encode("tea <|end|>").ids == old.encode("tea <|end|>").ids
    assert [token["id"] for token in listed] == list(range(first, first + 60))
    for token in listed:
        assert [each.id for each in new.model.tokenize(token["piece"])] == [token["id"]]
        if token["text"] is not None:
            assert (ids(new, token["text"]), ids(old, token["text"])) == ([token["id"]], token["old_ids"])
    assert not any("<" in token["piece"] for token in listed)
    unseen = hindi(20, seed=1)
    assert new.decode(ids(new, unseen)) == unseen
    assert len(ids(new, unseen)) < len(ids(old, unseen)) / 2


@pytest.mark.slow
def test_auto_tokenizer_gives_the_same_ids_and_keeps_roles_and_template(text):
    from transformers import AutoTokenizer

    training = tokviz.train(text, extend=saved_base(byte_level(), Path("base")), add=50)
    auto, sample = AutoTokenizer.from_pretrained(training.path), hindi(5, seed=1) + "<think> <|end|>"
    assert auto.encode(sample) == engine_of(training).encode(sample).ids
    assert auto.special_tokens_map == {"bos_token": "<|start|>", "eos_token": "<|end|>"}
    assert (auto.chat_template, auto.padding_side, auto.model_max_length) == (TEMPLATE, "left", 777)
    assert len(auto) == training.vocab_size


def test_with_byte_fallback_characters_come_first_and_no_merge_holds_a_byte_or_two_words():
    corpus = saved(Path("c.txt"), hindi(200) + "ताꙮरा 12 12, 12\n")
    old = byte_fallback()
    listed = new_tokens(tokviz.train(corpus, extend=old, add=2000, min_frequency=2, holdout=0))
    characters = {each for each in hindi(200) if old.token_to_id(each) is None} - {" "}
    assert {token["piece"] for token in listed[: len(characters)]} >= characters
    for piece in (token["piece"] for token in listed):
        assert "▁" not in piece[1:]
        assert not any(part in piece for part in ("<0x", "ꙮ", "12"))


@pytest.mark.slow
@pytest.mark.parametrize("kind", BASES)
def test_the_report_counts_as_the_library_does_at_every_point_of_the_curve(kind):
    old, corpus = BASES[kind](), saved(Path("c.txt"), hindi(100))
    lines = hindi(100).splitlines(keepends=True)
    swept = tokviz.train(corpus, extend=old, add=30, sweep=[5, 30, 70], holdout=0)

    def count(engine):
        return sum(len(ids(engine, line)) for line in lines)

    change = swept.extension.changes[0]
    assert (change.before, change.after) == (count(old), count(engine_of(swept)))
    for point in swept.sweep:
        alone = engine_of(tokviz.train(corpus, extend=old, add=point.size, holdout=0, force=True))
        assert (point.tokens, point.vocab_size) == (count(alone), alone.get_vocab_size())


def test_a_corpus_of_one_long_line_still_has_held_out_text():
    training = tokviz.train(saved(Path("c.txt"), hindi(600).replace("\n", " ")), extend=byte_level(), add=9)
    assert training.extension.changes[0].text == "Held-out text"
    assert "1 passage" in training.notes[0]


def test_a_merge_that_would_make_an_old_piece_again_is_passed_over():
    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    old = Engine(models.BPE({piece: place for place, piece in enumerate([*letters, "ab"])}, []))
    old.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    old.add_tokens(["Ġx"])  # Not the text " x", but spelled like its piece.
    training = tokviz.train(saved(Path("c.txt"), "ab\nab\nab x\ncd\n"), extend=old, add=5)
    assert [token["piece"] for token in new_tokens(training)] == ["cd"]
    assert "Only 1 of 5 tokens could be added: nothing is left to merge" in training.notes[1]


@pytest.mark.parametrize(("language", "add"), [(hindi, 5), (hindi, 5000), (english, 5000)])
def test_a_split_that_cuts_inside_words_is_named_however_many_were_added(language, add):
    training = tokviz.train(saved(Path("c.txt"), language(300)), extend=byte_level(), add=add)
    assert any(note.startswith("The split of") for note in training.notes) == (language is hindi)


def test_the_curve_shows_where_the_old_tokenizer_stood(text):
    old = byte_level()
    training = tokviz.train(text, extend=old, sweep=[20, 40], holdout=0)
    lines = text.read_bytes().decode().splitlines(keepends=True)
    before = f"{text.stat().st_size / sum(len(ids(old, line)) for line in lines):.2f}"
    assert f'>0</td><td class="tv-number">{before}</td>' in page_html(training_report(training))
    assert f">before: {before}<" in page_html(training_report(training))


def test_drawing_a_report_does_not_read_the_pattern(text, monkeypatch):
    training = tokviz.train(text, vocab_size=270, pattern=r" ?\w+")
    monkeypatch.delattr("tokviz.features.train.plan.regex_of")
    assert "&lt;pad&gt;" in page_html(training_report(training))


@pytest.mark.slow
@pytest.mark.network
@pytest.mark.parametrize("prefix", ["", "transformers:"])
def test_an_extension_that_changes_auto_tokenizers_ids_says_so(text, prefix):
    from transformers import AutoTokenizer

    training = tokviz.train(text, extend=prefix + SMOLLM, add=5)
    old, new = (AutoTokenizer.from_pretrained(each)("a\n\n2").input_ids for each in (SMOLLM, training.path))
    assert (old != new) == (not prefix) == any("AutoTokenizer" in note for note in training.notes)


def test_chinese_word_splitting_is_kept():
    corpus = saved(Path("c.txt"), chinese(200))
    first = tokviz.train(corpus, vocab_size=280, segment="zh")
    second = tokviz.train(corpus, extend=first.source, add=500)
    assert any("AutoTokenizer alone" in note for note in second.notes)
    assert len(tokviz.load(second.source).encode("我们喜欢北京")) == 3


@pytest.mark.slow
@settings(max_examples=25, deadline=None)
@given(st.sampled_from(list(BASES)), st.text("aaab é\u0301कि字🍵 \n1'<>▁", min_size=1, max_size=200))
def test_any_corpus_gives_tokens_that_their_own_pieces_produce(tmp_path_factory, kind, text):
    old = BASES[kind]()
    base = Base(tokviz.load(old), "base", "extend")
    plan = plan_of(TrainOptions(holdout=0, add=200), base)
    corpus = Corpus([saved(tmp_path_factory.mktemp("any") / "c.txt", f"x {text}")], ReadOptions())
    tokens = learn_more(base, plan, Reading(corpus, survey(corpus, silent), 0), silent).tokens
    new = extended(old, tokens)
    assert new.get_vocab_size() == old.get_vocab_size() + len(tokens)
    assert all([each.id for each in new.model.tokenize(token.piece)] == [token.id] for token in tokens)
    assert new.decode(ids(new, text)) == old.decode(ids(old, text))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"add": None}, "how many tokens to add"),
        ({"add": 0}, "whole number from 1"),
        ({"vocab_size": 500}, "no use for a vocabulary size"),
        ({"pattern": "qwen"}, "no use for a split pattern"),
        ({"special_tokens": ["<sep>"]}, "no use for more special tokens"),
        ({"eos": True}, "no use for EOS"),
        ({"segment": "zh"}, "no use for word segmentation"),
        ({"recipe": "unigram"}, "both recipe= and extend="),
        ({"recipe": "byte-bpe"}, "both recipe= and extend="),
        ({"recipe": "byte-bpe", "extend": None, "like": "bytes"}, "both recipe= and like="),
        ({"like": "bytes"}, "both like= and extend="),
        ({"extend": None}, "add= is for an extension"),
        ({"extend": "bytes"}, "not a tokenizer.json"),
        ({"extend": Engine(models.WordPiece({"[UNK]": 0}))}, "WordPiece model, and only a BPE"),
        ({"extend": Engine(models.BPE({"a": 0}, []))}, "neither byte-level nor has byte fallback"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_reason(corpus, options, message):
    with pytest.raises(tokviz.TokvizError, match=message):
        tokviz.train(corpus, **{"extend": byte_level(), "add": 5} | options)
    assert not any(Path().iterdir())


def test_the_old_tokenizer_is_never_replaced(text):
    before = contents(saved_base(byte_level(), Path("base")))
    with pytest.raises(tokviz.TokvizError, match="holds the tokenizer to start from"):
        tokviz.train(text, extend="base", add=5, out="base", force=True)
    assert contents(Path("base")) == before


@pytest.mark.slow
def test_nor_is_the_folder_that_an_object_in_memory_came_from(text):
    from transformers import AutoTokenizer

    held = AutoTokenizer.from_pretrained(saved_base(byte_level(), Path("base")))
    with pytest.raises(tokviz.TokvizError, match="holds the tokenizer to start from"):
        tokviz.train(text, extend=held, add=5, out="base", force=True)


@pytest.mark.slow
def test_the_command_reports_before_and_after(run, real_worker):
    saved(Path("c.txt"), hindi(300) + english(20))
    saved_base(byte_level(), Path("base"))
    printed = run("train", "c.txt", "--extend", "base", "--sweep", "20,40").stdout
    assert "c-base-extended: base with 40 new tokens" in printed
    assert all(row in printed for row in ("Held-out text", "English sample", "Python sample", "tokens added"))
    assert (
        "both --recipe and --extend"
        in run("train", "c.txt", "--extend", "base", "--recipe", "byte-bpe").stderr
    )
