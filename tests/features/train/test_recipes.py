import json
from functools import cache

import pytest
from hypothesis import given
from tokenizers import Regex, models, pre_tokenizers, trainers
from tokenizers import Tokenizer as Engine
from transformers import AutoTokenizer

import tokviz
from tests.features.train.corpora import chinese, contents, english, hindi, saved
from tests.texts import any_text
from tokviz.backends.split_patterns import O200K
from tokviz.features.train.recipes import RECIPES


@pytest.fixture(scope="module")
def made(corpus, tmp_path_factory):
    """`made(recipe)` is the folder, tokviz's tokenizer and transformers' tokenizer."""

    @cache
    def make(recipe):
        size = 400 if RECIPES[recipe].learns_pieces else None
        extras = [] if recipe == "bytes" else ["<|user|>"]
        out = tmp_path_factory.mktemp(recipe)
        tokviz.train(corpus, recipe, vocab_size=size, special_tokens=extras, out=out)
        return out, tokviz.load(out), AutoTokenizer.from_pretrained(out)

    return make


@pytest.mark.parametrize("recipe", RECIPES)
@given(text=any_text)
def test_tokviz_and_transformers_give_the_same_ids(made, recipe, text):
    _, ours, theirs = made(recipe)
    text += " the teacher<|user|>"
    assert ours.encode(text).ids.tolist() == theirs(text)["input_ids"]
    assert len(theirs) == len(ours.vocab)


@pytest.mark.parametrize("recipe", ["byte-bpe", "bytes"])
@given(text=any_text)
def test_every_text_comes_back_exactly(made, recipe, text):
    _, ours, theirs = made(recipe)
    tokens = ours.encode(text, add_special=False)
    assert tokens.exact
    assert theirs.decode(tokens.ids.tolist()) == text


@pytest.mark.parametrize(
    ("recipe", "first"),
    [
        ("byte-bpe", ["<pad>", "<bos>", "<eos>", "<unk>", "<|user|>"]),
        ("normalized-bpe", ["[PAD]", "[BOS]", "[EOS]", "[UNK]", "<|user|>"]),
        ("unigram", ["<pad>", "<bos>", "<eos>", "<unk>", "<|user|>"]),
        ("wordpiece", ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "<|user|>"]),
    ],
)
def test_special_tokens_come_first_and_count_toward_the_size(made, recipe, first):
    _, ours, theirs = made(recipe)
    assert theirs.convert_ids_to_tokens(list(range(len(first)))) == first
    assert set(theirs.all_special_tokens) == set(first)
    assert ours.vocab.special_ids == ours.vocab.added_ids == set(range(len(first)))
    assert len(theirs) == 400 or (recipe in ("unigram", "wordpiece") and len(theirs) < 400)


@pytest.mark.parametrize("pattern", [None, "gpt2"])
def test_byte_bpe_is_what_the_bare_trainer_makes(tmp_path, pattern):
    corpus = saved(tmp_path / "mixed.txt", english(300) + hindi(300))
    bare = Engine(models.BPE())
    bare.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=pattern == "gpt2")
    if pattern is None:
        split = pre_tokenizers.Split(Regex(O200K), "isolated")
        bare.pre_tokenizer = pre_tokenizers.Sequence([split, bare.pre_tokenizer])
    trainer = trainers.BpeTrainer(
        vocab_size=450,
        special_tokens=["<pad>", "<bos>", "<eos>", "<unk>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    bare.train([str(corpus)], trainer)
    # The larger size of the sweep makes this one a cut of a longer training.
    folder = tokviz.train(corpus, pattern=pattern, vocab_size=450, holdout=0, sweep=[520]).path
    ours = json.loads((folder / "tokenizer.json").read_bytes())
    assert ours["model"] == json.loads(bare.to_str())["model"]


@pytest.mark.parametrize(
    ("options", "single", "pair"),
    [
        ({}, "a", "a I"),
        ({"bos": True}, "<bos> a", "<bos> a <bos> I"),
        ({"eos": True}, "a <eos>", "a <eos> I <eos>"),
        ({"bos": True, "eos": True}, "<bos> a <eos>", "<bos> a <eos> <bos> I <eos>"),
    ],
)
def test_bos_and_eos_are_added_only_when_asked_for(corpus, options, single, pair):
    folder = tokviz.train(corpus, vocab_size=300, **options).path
    theirs = AutoTokenizer.from_pretrained(folder)
    assert tokviz.load(folder).encode("a").pieces == theirs("a").tokens() == single.split()
    assert theirs("a", "I").tokens() == pair.split()


def test_normalized_bpe_frames_texts_and_pads_and_truncates_on_the_right(made):
    *_, theirs = made("normalized-bpe")
    assert " ".join(theirs("Tea", "the").tokens()) == "[BOS] Ġtea [EOS] [BOS] Ġthe [EOS]"
    batch = theirs(["tea", "the tea of a river"], padding=True, truncation=True, max_length=4)
    assert batch.tokens(0) == ["[BOS]", "Ġtea", "[EOS]", "[PAD]"]
    assert batch.tokens(1) == ["[BOS]", "Ġthe", "Ġtea", "[EOS]"]


@pytest.mark.parametrize(
    ("text", "back"),
    [
        *[
            ("Café", "cafe"),
            ("CAFE\u0301", "cafe"),
            ("ﬁＡİ", "fiai"),
            ("ｶﾞ", "ガ"),
            ("1984,tea", "1 9 8 4 , tea"),
        ],
        *[(kept, kept) for kept in ("हिन्दी किताब", "สวัสดี ที่นี่", "がぎぱ", "한국어", "≠")],
    ],
)
def test_normalized_bpe_strips_accents_and_keeps_other_scripts(made, text, back):
    _, ours, theirs = made("normalized-bpe")
    assert theirs(text)["input_ids"] == theirs(back)["input_ids"]
    assert ours.encode(text).decoded == theirs.decode(theirs(text)["input_ids"][1:-1]) == back


def test_normalized_bpe_merges_only_what_it_saw_four_times(tmp_path):
    folder = tokviz.train(saved(tmp_path / "c.txt", "ab ab ab ab xy xy xy"), "normalized-bpe").path
    assert tokviz.load(folder).encode("ab xy", add_special=False).pieces == ["Ġab", "Ġ", "x", "y"]


def test_chars_are_numbered_by_frequency_then_first_appearance(tmp_path):
    folder = tokviz.train(saved(tmp_path / "c.txt", "zbanana é\n"), "chars").path
    order = ["<unk>", "a", "n", "z", "b", " ", "é", "\n"]
    assert json.loads((folder / "vocab.json").read_bytes()) == {
        "char_to_id": {character: number for number, character in enumerate(order)},
        "id_to_char": {str(number): character for number, character in enumerate(order)},
        "vocab_size": 8,
    }
    tokens = tokviz.load(folder).encode("ban é??")
    assert tokens.ids.tolist() == [4, 1, 2, 5, 6, 0, 0]
    assert [(loss.start, loss.end, loss.kind) for loss in tokens.losses] == [(5, 7, "unknown")]


def test_bytes_needs_no_corpus_and_does_not_hide_the_built_in():
    training = tokviz.train(recipe="bytes")
    assert (training.source, training.vocab_size, training.scores) == ("my-bytes", 260, [])
    assert json.loads((training.path / "byte.json").read_bytes()) == {"kind": "byte"}
    assert tokviz.load("my-bytes").encode("é!").ids.tolist() == [1, 199, 173, 37, 2]


@pytest.mark.parametrize(("recipe", "file"), [("chars", "vocab.json"), ("bytes", "byte.json")])
@given(text=any_text)
def test_the_extra_file_alone_gives_the_folders_ids(made, recipe, file, text):
    folder, ours, _ = made(recipe)
    text += "tea <|user|>"
    assert tokviz.load(folder / file).encode(text).ids.tolist() == ours.encode(text).ids.tolist()


def test_unigram_falls_back_on_bytes_and_leaves_a_typed_byte_piece_alone(made):
    _, ours, theirs = made("unigram")
    assert theirs.tokenize("tea 🍵")[-4:] == ["<0xF0>", "<0x9F>", "<0x8D>", "<0xB5>"]
    assert ours.encode("tea 🍵\n\n龘 <0x41>").exact


def test_wordpiece_marks_continuations_as_bert_does(made):
    *_, theirs = made("wordpiece")
    pieces = theirs("teaq 🍵").tokens()
    assert pieces == ["[CLS]", "tea", "##q", "[UNK]", "[SEP]"]


@pytest.mark.parametrize("recipe", ["byte-bpe", "normalized-bpe", "chars", "wordpiece"])
def test_the_same_input_gives_the_same_folder(made, corpus, recipe):
    size = 400 if RECIPES[recipe].learns_pieces else None
    again = tokviz.train(corpus, recipe, vocab_size=size, special_tokens=["<|user|>"])
    assert contents(again.path) == contents(made(recipe)[0])


@pytest.mark.parametrize("recipe", ["byte-bpe", "wordpiece"])
def test_segmenting_gets_a_note_only_if_auto_tokenizer_then_gives_other_ids(tmp_path, recipe):
    training = tokviz.train(saved(tmp_path / "c.txt", chinese(200) + "学生\n" * 50), recipe, segment="zh")
    ours, theirs = tokviz.load(training.path), AutoTokenizer.from_pretrained(training.path)
    # rjieba reads 大学 生活, across the 学生 that was learned.
    texts = [*chinese(50).splitlines(), "the北京tea，我们1984年", "大学生活"]
    differ = any(ours.encode(text).ids.tolist() != theirs(text)["input_ids"] for text in texts)
    assert any("AutoTokenizer" in note for note in training.notes) == differ
    assert ("transformers does not" in (training.path / "README.md").read_text("utf-8")) == differ
