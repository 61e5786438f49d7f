import json
from functools import cache

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer as Engine
from tokenizers import models, normalizers, pre_tokenizers

import tokviz
from tests.backends import subjects
from tests.texts import FRAGMENTS, any_text
from tokviz import explain
from tokviz.backends.segmented import SegmentedBackend
from tokviz.backends.tokenizer_json.backend import JsonBackend
from tokviz.core.pipeline import Match, MergeRule
from tokviz.features.explain.explain import ChosenToken, explain_token
from tokviz.features.explain.steps import Part
from tokviz.report.export import json_text

ONE_OF_EACH = [subjects.GPT2, subjects.BERT, "mistral-v1"]
XLM_R = "FacebookAI/xlm-roberta-base"
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
MERGES = [("h", "e"), ("t", "he"), ("▁", "the"), ("a", "a"), ("l", "l")]
PIECES = ["<unk>", *"▁theaIHlo", *map("".join, MERGES), "Hello"]


def exhaustive(*names):
    return [pytest.param(name, marks=[pytest.mark.exhaustive, pytest.mark.network]) for name in names]


def numbered(pieces):
    return {piece: token_id for token_id, piece in enumerate(pieces)}


def small(model, normalizer=None, pre_tokenizer=None):
    engine = Engine(model)
    engine.normalizer, engine.pre_tokenizer = normalizer, pre_tokenizer
    engine.add_special_tokens(["<s>"])
    return tokviz.Tokenizer("small", JsonBackend(engine))


def marked_bpe():
    pieces = ["<unk>", "t", "##h", "##e", "##e</w>", "a</w>", "th", "the</w>"]
    merges = [("t", "##h"), ("th", "##e</w>")]
    marks = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}
    return small(models.BPE(numbered(pieces), merges, unk_token="<unk>", **marks), None, WORDS)


def bpe(pieces=PIECES, **options):
    return models.BPE(numbered(pieces), MERGES, **options)


WORDS = pre_tokenizers.Whitespace()
LLAMA_2 = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
SCORED = [(piece, -1.0 - n % 3) for n, piece in enumerate(PIECES + BYTES)]
# Options that no real test tokenizer has.
BUILT = {
    "ignore-merges": lambda: small(bpe(unk_token="<unk>", ignore_merges=True), None, WORDS),
    "byte-fallback": lambda: small(bpe(PIECES + BYTES, byte_fallback=True), LLAMA_2),
    "some-bytes": lambda: small(
        bpe(PIECES + BYTES[:128], byte_fallback=True, unk_token="<unk>", fuse_unk=True)
    ),
    "no-unknown": lambda: small(bpe(), None, pre_tokenizers.Metaspace(prepend_scheme="first", split=False)),
    "marked-bpe": marked_bpe,
    "unigram-bytes": lambda: small(models.Unigram(SCORED, 0, True), None, pre_tokenizers.Metaspace()),
    "word-level": lambda: small(models.WordLevel(numbered(PIECES), "<unk>"), None, WORDS),
    "segmented": lambda: tokviz.Tokenizer("zh", SegmentedBackend(subjects.tokenizer(subjects.GPT2).backend)),
}
BUILT_PARAMS = [
    pytest.param(name, marks=pytest.mark.network if name == "segmented" else ()) for name in BUILT
]

# One tokenizer for each way of replaying; `make test-all` has the others.
REPLAYED = {*ONE_OF_EACH, "google-t5/t5-small", "t5-spiece", "cl100k_base", "gguf-sentencepiece", "bytes"}
REAL_PARAMS = [
    each if each.values[0] in REPLAYED else exhaustive(*each.values)[0] for each in subjects.PARAMS
]


@cache
def named(name):
    return BUILT[name]() if name in BUILT else subjects.tokenizer(name)


def stage(explanation, name):
    return next(each.parts for each in explanation.stages if each.name == name)


def after_merging(word):
    """The cells that are left, as ranges of symbols. Each merge must join exactly two neighbors."""
    cells = {(at, at + 1) for at in range(len(word.symbols))}
    for merge in word.merges:
        halves = {cell for cell in cells if merge.start <= cell[0] and cell[1] <= merge.end}
        assert len(halves) == 2
        cells = cells - halves | {(merge.start, merge.end)}
    return cells


@pytest.mark.slow
@pytest.mark.parametrize("name", [*REAL_PARAMS, *BUILT_PARAMS])
@settings(max_examples=settings().max_examples // 2)
@given(text=any_text, parse_special=st.booleans())
def test_every_text_is_explained_and_the_explanation_ends_in_the_real_ids(name, text, parse_special):
    tokenizer = named(name)
    explanation = explain(tokenizer, text, parse_special=parse_special)
    assert explanation.explained, explanation.note
    real = tokenizer.encode(text, False, parse_special).ids.tolist()
    assert [token_id for word in explanation.words for token_id in word.ids] == real
    for word in explanation.words:
        assert word.reason
        assert word.method != "merges" or len(after_merging(word)) == len(word.ids)


@pytest.mark.network
@pytest.mark.parametrize("name", [*ONE_OF_EACH, *exhaustive(XLM_R, "cl100k_base")])
@settings(max_examples=15)
@given(random=st.randoms(use_true_random=True))
def test_a_token_in_a_long_text_has_the_explanation_that_the_whole_text_gives(name, random):
    tokenizer = named(name)
    text = "".join(random.choices([*FRAGMENTS, *" " * 20], k=300))
    tokens = tokenizer.encode(text, False)
    word = random.choice([word for word in explain(tokenizer, text).words if len(word.ids) < 16])
    index = word.first_token + random.randrange(len(word.ids))
    assert explain_token(tokenizer, text, ChosenToken(tokens.ids, tokens.starts, index)).words == [word]


def test_a_rare_word_is_one_token_after_seventeen_merges(gpt2):
    (word,) = explain(gpt2, " SolidGoldMagikarp").words
    assert (word.pieces, len(word.merges)) == (["ĠSolidGoldMagikarp"], 17)


def test_a_merge_names_the_merges_that_it_came_before(gpt2):
    (word,) = explain(gpt2, "1234567").words
    merges = json.loads(subjects.hub_file(subjects.GPT2).read_text("utf-8"))["model"]["merges"]
    (merge,) = [each for each in word.merges if (each.left, each.right) == ("4", "5")]
    assert (word.pieces, merge.rank) == (["123", "45", "67"], 1975)
    assert merge.beat == (MergeRule("3", "4", merges.index("3 4")), MergeRule("5", "6", merges.index("5 6")))
    assert word.reason == "No merge joins “123” and “45”, or “45” and “67”."


def test_a_word_that_merges_cannot_reach_is_said_to_be_looked_up():
    (word,) = explain(named("ignore-merges"), "Hello").words
    assert (word.pieces, word.merges) == (["Hello"], [])
    assert "looks a word up before it merges" in word.reason


@pytest.mark.network
def test_byte_fallback_is_named():
    (word,) = explain(named("mistral-v1"), "🍵").words
    assert word.pieces == ["▁", "<0xF0>", "<0x9F>", "<0x8D>", "<0xB5>"]
    assert "spelled in bytes" in word.reason


@pytest.mark.network
def test_unigram_pieces_have_the_scores_in_the_file():
    (word,) = explain(named("google-t5/t5-small"), "Tokenizers").words
    scores = dict(json.loads(subjects.hub_file("google-t5/t5-small").read_text("utf-8"))["model"]["vocab"])
    assert len(word.pieces) > 1
    assert word.scores == pytest.approx([scores[piece] for piece in word.pieces])


@pytest.mark.network
def test_word_piece_shows_its_matches_and_why_a_word_is_unknown():
    known, unknown, endless = explain(named(subjects.BERT), f"tokenizer tea🍵 {'a' * 101}").words
    assert known.matches == [Match("tokenizer", "token"), Match("##izer", "##izer")]
    assert (unknown.pieces, unknown.matches) == (["[UNK]"], [Match("tea🍵", "tea"), Match("##🍵", None)])
    assert "more than 100 characters" in endless.reason


@pytest.mark.network
def test_stages_mark_what_they_change_and_add():
    explanation = explain(named(subjects.BERT), "Cafés![MASK]")
    assert stage(explanation, "added tokens") == [Part("[MASK]")]
    assert stage(explanation, "normalizer") == [Part("c", "C"), Part("af"), Part("e", "é"), Part("s![MASK]")]
    assert stage(explanation, "pre-tokenizer") == [Part("cafes"), Part("!"), Part("[MASK]")]
    assert stage(explanation, "post-processor") == [
        Part("[CLS]", ""),
        *stage(explanation, "model"),
        Part("[SEP]", ""),
    ]


@pytest.mark.network
def test_the_stages_of_one_word_hold_only_that_word():
    explanation = explain(named("google-t5/t5-small"), "one ﬁne day", at=5)
    assert stage(explanation, "normalizer") == [Part(" "), Part("fi", "ﬁ"), Part("ne")]
    assert stage(explanation, "pre-tokenizer") == [Part("▁fine")]


def test_a_replay_that_disagrees_explains_nothing():
    class Contrary(JsonBackend):
        def encode(self, texts, parse_special):
            return [[PIECES.index(letter) for letter in text] for text in texts]

    explanation = explain(tokviz.Tokenizer("contrary", Contrary(Engine(bpe()))), "the")
    assert not explanation.explained
    assert "cannot be explained" in explanation.note
    assert [(word.pieces, word.merges) for word in explanation.words] == [(["t", "h", "e"], [])]


def test_a_tokenizer_that_hides_its_steps_still_shows_its_pieces():
    class Closed(JsonBackend):
        def pipeline(self):
            return None

    explanation = explain(tokviz.Tokenizer("closed", Closed(Engine(bpe()))), "the")
    assert (explanation.explained, explanation.words[0].pieces) == (False, ["the"])
    assert "does not show the steps" in explanation.note


def test_ids_that_the_text_would_not_give_cannot_be_explained(gpt2):
    explanation = explain_token(gpt2, "Hello", ChosenToken([39, 11109], [0, 1], 1))
    assert (explanation.explained, explanation.words) == (False, [])


@pytest.mark.network
@pytest.mark.parametrize("name", [*ONE_OF_EACH, *exhaustive("t5-spiece", "cl100k_base")])
@pytest.mark.parametrize("unit", ["a", ".", "1234567890"])
def test_an_endless_word_has_a_short_answer_at_its_start_and_in_its_middle(name, unit):
    text = unit * (12_000 // len(unit))
    start, middle = explain(named(name), text), explain(named(name), text, at=6_001)
    assert start.explained and middle.explained
    assert len(json_text(start)) < 1_000_000
    assert len(middle.words[0].ids) <= 24


def test_a_long_text_says_how_much_is_left_out(gpt2):
    explanation = explain(gpt2, " word" * 1000)
    assert len(explanation.words) == 400
    assert "600 tokens" in explanation.note


def test_explaining_a_token_encodes_only_a_window(gpt2, monkeypatch):
    text = " word" * 20_000
    tokens, sizes, encode = gpt2.encode(text), [], gpt2.backend.encode
    starts = tokens.starts
    monkeypatch.setattr(
        gpt2.backend, "encode", lambda texts, on: sizes.extend(map(len, texts)) or encode(texts, on)
    )
    (word,) = explain_token(gpt2, text, ChosenToken(tokens.ids, starts, 10_000)).words
    assert (word.text, word.start, word.first_token) == (" word", 50_000, 10_000)
    assert 0 < sum(sizes) < 1_000


@pytest.mark.parametrize("at", [-1, 2])
def test_a_character_outside_the_text_is_refused(gpt2, at):
    with pytest.raises(tokviz.InputError, match="no token at character"):
        explain(gpt2, "hi", at=at)


@pytest.mark.network
@pytest.mark.parametrize("name", ["cl100k_base", *exhaustive("llama3-ranks")])
def test_a_cut_that_the_split_pattern_made_is_put_down_to_it(name):
    explanation = explain(named(name), "costs 1234567", at=10)
    (word,) = explanation.words
    assert (word.before, word.text, word.after) == ("123", "456", "7")
    assert "split pattern" in word.reason and "whole word" not in word.reason
    assert r"\p{N}{1,3}" in explanation.patterns[0]


@pytest.mark.network
def test_only_cuts_that_are_not_at_white_space_name_their_neighbors(gpt2):
    explanation = explain(gpt2, "I don't know")
    assert [(word.before, word.after) for word in explanation.words] == [
        ("", ""),
        ("", "'t"),
        (" don", ""),
        ("", ""),
    ]
    assert regex.findall(explanation.patterns[0], "I don't know") == ["I", " don", "'t", " know"]


def test_a_cut_by_another_step_is_not_put_down_to_a_split_pattern():
    steps = [pre_tokenizers.Digits(individual_digits=True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    explanation = explain(small(bpe(unk_token="<unk>"), None, pre_tokenizers.Sequence(steps)), "12")
    assert explanation.patterns == ()
    assert "The pre-tokenizer cut" in explanation.words[0].reason
