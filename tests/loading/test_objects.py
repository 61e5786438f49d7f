"""Expected ids come from the object that was given."""

import json
import pickle
import subprocess
import sys

import pytest
import tiktoken
from hypothesis import given
from sentencepiece import SentencePieceProcessor
from tokenizers import ByteLevelBPETokenizer, models, pre_tokenizers
from tokenizers import Tokenizer as Engine
from transformers import AutoTokenizer, ByT5Tokenizer, ProcessorMixin

import tokviz
from tests.chats import SMOLLM, TREE, chatml
from tests.engines import CORPUS
from tests.samples import sample
from tests.texts import any_text

GPT2 = "openai-community/gpt2"
TEXT = "Hello <tool> bay  7, naïve 🍵<|turn|>"
network = pytest.mark.network


def words(*vocabulary):
    engine = Engine(models.WordLevel({word: at for at, word in enumerate(["?", *vocabulary])}, unk_token="?"))
    engine.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return engine


def small_encoding(**changes):
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256}
    parts = {"pat_str": r"\S+|\s+", "mergeable_ranks": ranks, "special_tokens": {}}
    return tiktoken.Encoding("small", **parts | changes)


def mistral(**options):
    return SentencePieceProcessor(model_file=str(sample("mistral-v1/tokenizer.model")), **options)


def ids(source, text):
    return tokviz.load(source).encode(text).ids.tolist()


MAKERS = {
    "gpt2": lambda: AutoTokenizer.from_pretrained(GPT2),
    "gpt2, splitting": lambda: AutoTokenizer.from_pretrained(GPT2, split_special_tokens=True),
    "bert": lambda: AutoTokenizer.from_pretrained("google-bert/bert-base-uncased"),
    "t5": lambda: AutoTokenizer.from_pretrained("google-t5/t5-small"),
    "roberta": lambda: AutoTokenizer.from_pretrained("FacebookAI/roberta-base", add_prefix_space=True),
    "smollm": lambda: AutoTokenizer.from_pretrained(SMOLLM),
    "byt5": ByT5Tokenizer,
}


@pytest.fixture(scope="module", params=MAKERS)
def extended(request):
    original = MAKERS[request.param]()
    original.add_tokens(["<tool>"])
    original.add_special_tokens({"pad_token": "<|turn|>"})
    return original, tokviz.load(original)


@network
@given(text=any_text)
def test_ids_are_those_of_a_transformers_tokenizer_with_its_added_tokens(extended, text):
    original, loaded = extended
    for each in (text, TEXT + text):
        assert loaded.encode(each).ids.tolist() == original(each)["input_ids"]
    assert loaded.details.special_tokens["pad_token"].id == original.pad_token_id


@network
def test_ids_are_those_of_an_extended_tiktoken_encoding():
    base = tiktoken.get_encoding("cl100k_base")
    specials = base._special_tokens | {"<|turn|>": 100264}
    original = tiktoken.Encoding(
        "chat", pat_str=base._pat_str, mergeable_ranks=base._mergeable_ranks, special_tokens=specials
    )
    for each in (base, original):
        assert ids(each, TEXT) == each.encode(TEXT, allowed_special="all")
    assert tokviz.load(original).details.tokenizer == "chat (in memory)"


def test_an_encoding_without_special_tokens_has_no_roles():
    original = small_encoding()
    assert ids(original, "abc ab") == original.encode("abc ab")
    assert tokviz.load(original).details.special_tokens == {}


@network
@pytest.mark.parametrize("options", [{}, {"add_bos": True}, {"add_bos": True, "add_eos": True}])
def test_ids_are_those_of_a_sentencepiece_processor_with_its_bos_and_eos(options):
    original = mistral(**options)
    assert ids(original, TEXT) == original.encode(TEXT)
    assert pickle.loads(pickle.dumps(tokviz.load(original))).encode(TEXT).ids.tolist() == original.encode(
        TEXT
    )


def test_ids_are_those_of_a_ready_made_tokenizers_class():
    original = ByteLevelBPETokenizer()
    original.train_from_iterator(CORPUS, vocab_size=300, show_progress=False)
    assert ids(original, TEXT) == original.encode(TEXT).ids


def test_an_engine_keeps_its_truncation_padding_and_switch():
    original = words("a", "b")
    original.add_special_tokens(["<s>"])
    original.encode_special_tokens = True
    whole = original.encode("a <s> b").ids
    original.enable_truncation(2)
    original.enable_padding(length=9)
    before = original.to_str()
    assert ids(original, "a <s> b") == whole
    assert (original.to_str(), original.encode_special_tokens) == (before, True)


@network
def test_a_transformers_tokenizers_last_call_neither_counts_nor_is_undone():
    original = AutoTokenizer.from_pretrained(SMOLLM)
    whole = original("<|im_start|>one two three")["input_ids"]
    original("a", truncation=True, padding="max_length", max_length=2, split_special_tokens=True)
    engine = original.backend_tokenizer
    before = engine.to_str()
    assert ids(original, "<|im_start|>one two three") == whole
    assert (engine.to_str(), engine.encode_special_tokens) == (before, True)


@pytest.mark.parametrize("make", [lambda: words("a"), ByT5Tokenizer], ids=["tokenizers", "python"])
def test_a_later_change_reaches_the_next_load_and_not_the_earlier_one(make):
    def own_ids():
        encoded = original.encode("a <new>")
        return getattr(encoded, "ids", encoded)

    original = make()
    earlier, before = tokviz.load(original), own_ids()
    original.add_tokens(["<new>"])
    assert ids(original, "a <new>") == own_ids() != before
    assert earlier.encode("a <new>").ids.tolist() == before


def test_an_unchanged_object_is_copied_once():
    original = words("a")
    assert tokviz.load(original) is tokviz.load(original)


@network
def test_a_template_and_a_role_that_were_set_in_memory_are_used():
    original = AutoTokenizer.from_pretrained(SMOLLM)
    earlier = tokviz.load(original)
    original.chat_template = {"default": chatml(end="{{ eos_token }}")}
    assert tokviz.chat(TREE, original).ids.tolist() == original.apply_chat_template(TREE)["input_ids"]
    original.eos_token = "<|endoftext|>"
    assert tokviz.chat(TREE, original).ids.tolist() == original.apply_chat_template(TREE)["input_ids"]
    assert "<|endoftext|>" not in tokviz.chat(TREE, earlier).text


@network
def test_a_processors_template_wins_over_its_tokenizers():
    class Processor(ProcessorMixin):
        def __init__(self, tokenizer, chat_template=None):
            super().__init__(tokenizer, chat_template=chat_template)

    original = Processor(AutoTokenizer.from_pretrained(SMOLLM), chatml(start="Seen:"))
    result = tokviz.chat(TREE, original)
    assert result.text == original.apply_chat_template(TREE)
    assert result.tokens.tokenizer.source == f"{SMOLLM} (in memory)"


def test_objects_of_one_name_are_told_apart_by_their_places():
    first, second = words("a"), words("b")
    rows = tokviz.compare([first, "bytes", tokviz.load(second), small_encoding()], "a").rows
    assert [row.tokenizer for row in rows] == [
        "Tokenizer (in memory) #1",
        "bytes",
        "Tokenizer (in memory) #3",
        "small (in memory)",
    ]
    different = tokviz.diff(first, second, texts=["a"])
    assert (different.first, different.second) == ("Tokenizer (in memory) #1", "Tokenizer (in memory) #2")
    assert not different.same


@pytest.mark.slow
def test_every_function_takes_an_object(tmp_path):
    original = small_encoding()
    (tmp_path / "a.txt").write_text("abc ab\n")
    count = len(original.encode("abc ab"))
    assert tokviz.compare(original, "abc ab").rows[0].count == count
    assert tokviz.check(original).rows[0].exact
    assert not tokviz.languages(original).failed
    assert tokviz.decode(original, [256]).text == "ab"
    assert tokviz.explain(original, "ab").words[0].ids == [256]
    assert tokviz.vocab(original).tokenizer == "small (in memory)"
    assert tokviz.dataset(tmp_path / "a.txt", original).tokens == count
    trained = tokviz.train(tmp_path / "a.txt", vocab_size=300, out=tmp_path / "out", tokenizers=original)
    assert "small (in memory)" in [score.tokenizer for score in trained.scores]


UNGUARDED = """
import json, sys
import tokviz
from transformers import ByT5Tokenizer

def count(original):
    print(json.dumps([tokviz.dataset("a.txt", original).tokens, len(original("straße")["input_ids"])]))

class Shouting(ByT5Tokenizer):
    def _tokenize(self, text):
        return super()._tokenize(text.upper() + "!")

count(Shouting())
sys.path.append("modules")  # As transformers does for a model's own code, after the workers have started.
from own_code import Doubling
count(Doubling())
"""
OWN_CODE = """
from transformers import ByT5Tokenizer

class Doubling(ByT5Tokenizer):
    def _tokenize(self, text):
        return super()._tokenize(text * 2)
"""


@pytest.mark.slow
def test_workers_get_a_class_from_an_unguarded_script_or_from_a_models_own_code(tmp_path):
    (tmp_path / "modules").mkdir()
    for name, text in {"a.txt": "straße", "script.py": UNGUARDED, "modules/own_code.py": OWN_CODE}.items():
        (tmp_path / name).write_text(text, "utf-8")
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path)
    assert list(map(json.loads, printed.splitlines())) == [[9, 9], [15, 15]]


def with_python_step():
    engine = words("a")
    engine.pre_tokenizer = pre_tokenizers.PreTokenizer.custom(object())
    return engine


def with_replaced_model():
    engine = words()
    engine.add_tokens(["<new>"])
    engine.model = words("a", "b").model
    return engine


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda: None, "cannot read NoneType as a tokenizer. Give a name or a path"),
        (lambda: AutoTokenizer, "the class AutoTokenizer itself"),
        (with_python_step, "cannot be copied .*Custom PreTokenizer"),
        (with_replaced_model, "'<new>' has the id 1, but 3 once"),
        (lambda: small_encoding(mergeable_ranks={b"a": 0}), "no token for the byte 0x00"),
        (SentencePieceProcessor, "has no model"),
        pytest.param(lambda: mistral(reverse=True), "reverses its ids", marks=network),
    ],
)
def test_what_cannot_be_copied_gets_one_message(make, complaint):
    with pytest.raises(tokviz.LoadError, match=complaint):
        tokviz.load(make())


def test_an_object_that_fails_keeps_its_row_under_a_short_name():
    failed, _ = tokviz.compare([with_python_step(), "bytes"], "a").rows
    assert failed.tokenizer == "Tokenizer (in memory)"


@pytest.mark.slow
def test_an_object_is_recognised_without_importing_other_libraries():
    code = (
        "import sys, tokviz, tokenizers; tokviz.load(tokenizers.Tokenizer(tokenizers.models.BPE()));"
        "print(*{'transformers', 'tiktoken', 'sentencepiece'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", code]).strip()
