import json
from functools import cache

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import AddedToken, Regex, models, pre_tokenizers
from tokenizers import Tokenizer as Engine

import tokviz
from tests.engines import ENGINES
from tests.samples import npm_sample
from tests.texts import FRAGMENTS
from tokviz.backends.gguf.splits import SPLITS
from tokviz.backends.split_patterns import BY_NAME
from tokviz.backends.tokenizer_json.backend import JsonBackend

pytest.importorskip("fastokens")

HUB = ("openai-community/gpt2", "FacebookAI/roberta-base", "HuggingFaceTB/SmolLM2-135M-Instruct")
NPM = ("llama3_1", "qwen3", "deepseek_v3", "gemma3")
SMALL = ("one character into several", "prefix space", "added words")
# Where regular expression libraries part: case folding, what is a space, and what is a digit.
EDGES = ("'S", "'LL", "'ſ", "\u212a", "\r", "\x0b", "\x1c", "\u180e", "١٢٣٤", "HELLO", "aB", "/", "ab", " cd")


def texts_with(names):
    fragment = st.sampled_from([*FRAGMENTS, *EDGES]) | st.sampled_from(names) | st.text(max_size=4)
    return st.lists(st.lists(fragment, max_size=10).map("".join), min_size=1, max_size=8)


@cache
def built(name):
    if name in SMALL:
        backend = JsonBackend(ENGINES[name]())
    else:
        backend = tokviz.load(npm_sample(name) if name in NPM else name).backend
    assert backend.fast_engine_pieces()
    return backend, backend.build_fast_engine(), texts_with(backend.added_names()[:40])


def is_refused(engine):
    backend = JsonBackend(engine)
    return not backend.fast_engine_pieces() or backend.build_fast_engine() is None


def assert_same(backend, encode, texts, parse_special=True):
    assert [ids.tolist() for ids in encode(texts, parse_special)] == backend.encode(texts, parse_special)


@pytest.mark.parametrize(
    "name", [*SMALL, *(pytest.param(each, marks=pytest.mark.network) for each in (*HUB, *NPM))]
)
@given(data=st.data(), parse_special=st.booleans())
def test_each_family_gets_the_librarys_ids(name, data, parse_special):
    backend, encode, texts = built(name)
    assert_same(backend, encode, data.draw(texts), parse_special)


@cache
def all_pairs():
    """Any two bytes merge unless the split parts them, so the ids show where it cuts."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    merges = [(first, second) for first in alphabet for second in alphabet]
    pieces = [*alphabet, *map("".join, merges)]
    return models.BPE({piece: number for number, piece in enumerate(pieces)}, merges)


def split_by(patterns):
    engine = Engine(all_pairs())
    splits = [pre_tokenizers.Split(Regex(pattern), "isolated") for pattern in patterns]
    engine.pre_tokenizer = pre_tokenizers.Sequence(
        [*splits, pre_tokenizers.ByteLevel(False, use_regex=False)]
    )
    return JsonBackend(engine)


@pytest.mark.slow
def test_every_known_split_is_refused_or_cuts_as_in_the_library():
    fragments = [*FRAGMENTS, *EDGES]
    texts = [f"a{one}{other}a" for one in fragments for other in (" ", "\n", "1", "!", *EDGES)]
    known = {split.patterns for split in SPLITS.values()} | {(pattern,) for pattern in BY_NAME.values()}
    accepted = 0
    for patterns in sorted(known):
        backend = split_by(patterns)
        if backend.fast_engine_pieces() and (encode := backend.build_fast_engine()):
            assert_same(backend, encode, texts)
            accepted += 1
    assert accepted >= 10


@pytest.mark.parametrize(
    "pattern",
    [r"\p{N}{1,3}+", r"\s+$", r"[a-z&&[^b]]", r"\h", r"(?m:a.)", r"\w+", r"(?i:ss)", r"(?i:\p{Lu})"],
)
def test_a_pattern_that_the_two_dialects_may_read_differently_is_refused(pattern):
    engine = ENGINES["prefix space"]()
    split = pre_tokenizers.Split(Regex(pattern), "isolated")
    engine.pre_tokenizer = pre_tokenizers.Sequence([split, pre_tokenizers.ByteLevel(use_regex=False)])
    assert is_refused(engine)


@pytest.mark.parametrize("name", ["no unknown token", "stripping tokens", "whole words", "composed"])
def test_what_it_cannot_run_or_would_get_wrong_is_refused(name):
    assert is_refused(ENGINES[name]())


def test_byte_fallback_is_refused_where_a_piece_has_a_character_that_the_model_lacks():
    described = json.loads(ENGINES["one word with a prefix"]().to_str())
    vocab = described["model"]["vocab"]
    vocab |= {f"<0x{byte:02X}>": len(vocab) + byte for byte in range(256)}
    described["model"]["byte_fallback"] = True
    assert is_refused(Engine.from_str(json.dumps(described)))


@pytest.mark.parametrize(("lacking", "refused"), [(None, False), (ord("a"), False), (0xF3, True)])
def test_byte_fallback_is_refused_if_it_lacks_a_byte_that_a_text_may_need(lacking, refused):
    pieces = [*"a<>x0123456789ABCDEF", *(f"<0x{byte:02X}>" for byte in range(256) if byte != lacking)]
    model = models.BPE({piece: number for number, piece in enumerate(pieces)}, [], byte_fallback=True)
    assert is_refused(Engine(model)) == refused


def test_white_space_that_two_added_tokens_may_both_strip_is_refused():
    engine = ENGINES["prefix space"]()
    engine.add_tokens([AddedToken("<t>", rstrip=True), AddedToken("\n\n", lstrip=True)])
    assert engine.encode("<t>\n\n").tokens == ["<t>\n\n"]
    assert is_refused(engine)


@cache
def with_overlapping_names(flag):
    engine = ENGINES["prefix space"]()
    options = {"normalized": False} | {flag: True}
    names = ("cd", "<s> a", "<", "s>", "cd " if flag == "lstrip" else "  ")
    engine.add_tokens([AddedToken(name, **options) for name in names])
    backend = JsonBackend(engine)
    return backend, backend.build_fast_engine()


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["lstrip", "rstrip", "single_word", "normalized", "special"])
@given(texts=texts_with(["cd", "<s> a", "<s>", "  "]), parse_special=st.booleans())
@example(texts=["<s> a"], parse_special=True)
def test_added_tokens_are_matched_as_in_the_library(flag, texts, parse_special):
    assert_same(*with_overlapping_names(flag), texts, parse_special)


def test_split_special_tokens_holds_for_the_engine_too():
    backend = JsonBackend(ENGINES["prefix space"](), split_special_tokens=True)
    assert_same(backend, backend.build_fast_engine(), ["a<s>b"])
