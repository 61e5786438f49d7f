"""Expected pieces are those of llama.cpp, build 9222, on the same files.

For what commit f5e6915c2 has added or changed, they follow its source; its patterns were run by that build.
"""

import gc
import io
import struct
import tempfile
import weakref
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import gguf
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tests.backends.damaged import assert_works_or_is_refused_by_name, damaged
from tests.backends.gguf.gguf_files import write_gguf, xlm_roberta_keys
from tests.backends.references import of_tokenizer_json
from tests.backends.subjects import hub_file, source, tokenizer
from tokviz import InputError, LoadError
from tokviz.backends import byte_level
from tokviz.backends.gguf.backend import read_gguf
from tokviz.backends.gguf.splits import SPLITS

ALPHABET = list(byte_level.piece_of(bytes(range(256))))
BYTE_PIECES = [f"<0x{byte:02X}>" for byte in range(256)]
BPE = {
    "model": "gpt2",
    "pre": "gpt-2",
    "tokens": ["<s>", "<think>", "<|im_end|>", "ab", "abc", *ALPHABET],
    "token_type": [3, 4, 1, 1, 1, *[1] * 256],
    "merges": ["a b"],
    "bos_token_id": 0,
    "eos_token_id": 2,
}
SPM = {
    "model": "llama",
    "tokens": ["<unk>", "<s>", "</s>", "<|user|>", "▁", "a", "b", "ab", "ba", "<|endoftext|>", *BYTE_PIECES],
    "token_type": [2, 3, 3, 4, 1, 1, 1, 1, 1, 3, *[6] * 256],
    "scores": [0.0] * 266,
}
WORD_PIECE = {
    "model": "bert",
    "tokens": ["[UNK]", "[CLS]", "[SEP]", "▁a", "b", "▁e", *(f"[unused{n}]" for n in range(100))],
    "token_type": [3, 3, 3, *[1] * 103],
    "unknown_token_id": 0,
    "bos_token_id": 1,
    "seperator_token_id": 2,
}
GEMMA4 = SPM | {"model": "gemma4", "merges": ["b a", "a b"], "bos_token_id": 1, "add_bos_token": False}
MARKED = GEMMA4 | {"model": "gpt2"}
FIM = BPE | {"tokens": [*BPE["tokens"], "<PRE>"], "token_type": [*BPE["token_type"], 1]}
T5 = {
    "model": "t5",
    "tokens": ["<pad>", "</s>", "<unk>", "▁", "a", "b", "ab", "<x>", "[PAD8]"],
    "token_type": [3, 3, 2, 1, 1, 1, 1, 4, 5],
    "scores": [0.0, 0.0, 0.0, -1.0, -2.0, -2.0, -3.0, -1000.0, -10000.0],
    "add_space_prefix": True,
    "remove_extra_whitespaces": True,
}
KINDS = {"bpe": BPE, "spm": SPM, "wordpiece": WORD_PIECE, "gemma4": GEMMA4, "t5": T5}
PREPEND = "tokenizer.ggml.metaspace.prepend_scheme"


@pytest.fixture
def load(tmp_path):
    return lambda keys, **options: tokviz.load(write_gguf(tmp_path / "sha256-0123abcd", keys, **options))


@cache
def file_of(kind):
    with tempfile.TemporaryDirectory() as folder:
        return write_gguf(Path(folder) / "small.gguf", KINDS[kind]).read_bytes()


@pytest.mark.parametrize(
    ("keys", "text", "parse_special", "pieces"),
    [
        (BPE, "abc<s><|im_end|>", True, "ab c <s> <|im_end|>"),
        (BPE, "<s><think>", False, "< s > <think>"),
        (BPE | {"pre": "llama-bpe"}, "abc", True, "<s> abc"),
        (
            BPE | {"pre": "llama-bpe", "add_bos_token": False, "add_eos_token": True},
            "a",
            True,
            "a <|im_end|>",
        ),
        (BPE | {"tokens": [each.replace("Ą", "none") for each in BPE["tokens"]]}, "a\x04b", True, "a b"),
        (SPM, "aba bab", True, "<s> ▁ ab a ▁ ba b"),
        (SPM, "a<|user|>b\n", False, "<s> ▁ a <|user|> ▁ b <0x0A>"),
        (SPM | {"add_space_prefix": False}, "a</s>b", True, "<s> a </s> b"),
        (SPM | {"general.name": "Phi-3 Mini"}, "<|user|>\n a<s>\n", True, "<s> <|user|> ▁ a <s> ▁ <0x0A>"),
        (WORD_PIECE, "Abb É z", True, "[CLS] a ##b ##b e [UNK] [SEP]"),
        (WORD_PIECE, "e\u0301", True, "[CLS] e [SEP]"),
        (GEMMA4, "aba c", True, "<s> a ba ▁ <0x63>"),
        (BPE | {"pre": "glm4"}, "abc", True, "abc"),
        (BPE | {"pre": "chatglm-bpe"}, "abc", True, "ab c"),
        (BPE | {"pre": "nemotron-3.5-embed"}, "<\u200cs>", True, "<s> < s >"),
        (MARKED | {"pre": "granite-embed-multi-311m"}, "aba c", True, "<s> a ba ▁ <0x63>"),
        (MARKED | {"pre": "sarvam-moe"}, "aba c", True, "a ba ▁ <0x63>"),
        (MARKED | {"pre": "mmbert"}, "ab\nb a", True, "▁ ab <0x0A> ▁ b ▁ a"),
        (MARKED | {"pre": "domyn-small", PREPEND: "first"}, "ab<s>a", True, "▁ ab <s> a"),
        (MARKED | {"pre": "soprano", "unknown_token_id": 0}, "ABzz", True, "ab <unk> <unk>"),
        (FIM, "<PRE>", True, "<PRE>"),
        (FIM | {"fim_pre_token_id": 0}, "<PRE>", True, "< P R E >"),
        (T5, "  ab  zz a ", True, "▁ ab ▁ <unk> ▁ a </s>"),
        (T5, "a<pad>b", True, "▁ a <pad> ▁ b </s>"),
        (T5, "<pad><x>[PAD8]", False, "▁ <unk> a <unk> <x> ▁ <unk> </s>"),
        (T5 | {"remove_extra_whitespaces": False}, " a ", True, "▁ ▁ a ▁ </s>"),
        (T5 | {"remove_extra_whitespaces": False, "add_space_prefix": False}, "a b", True, "a ▁ b </s>"),
        (T5 | {"tokenizer.ggml.normalizer.nfc": True}, "a\u0301", True, "▁ <unk> </s>"),
    ],
)
def test_a_vocabulary_runs_as_in_llama_cpp(load, keys, text, parse_special, pieces):
    assert load(keys).encode(text, parse_special=parse_special).pieces == pieces.split()


@pytest.mark.network
def test_a_korean_syllable_loses_all_but_its_first_letter_as_in_llama_cpp():
    tokens = tokenizer("gguf-wordpiece").encode("어", add_special=False)
    assert (tokens.pieces, tokens.exact) == (["ᄋ"], False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pre", "words"),
    [
        ("default", "camelCase|'|S| |123|45| |(|x|).|\n|/| न|े|中文| |~|a|  \n"),
        ("gpt-2", "camelCase|'|S| 12345| (|x|).|\n|/| न|े|中文| ~|a|  \n"),
        ("starcoder", "camelCase|'|S| |1|2|3|4|5| (|x|).|\n|/| न|े|中文| ~|a|  \n"),
        ("llama3", "camelCase|'S| |123|45| (|x|).\n|/| न|े中文| ~|a|  \n"),
        ("qwen2", "camelCase|'S| |1|2|3|4|5| (|x|).\n|/| न|े中文| ~|a|  \n"),
        ("qwen35", "camelCase|'S| |1|2|3|4|5| (|x|).\n|/| ने中文| ~|a|  \n"),
        ("seed-coder", "camelCase|'S| |1|2|3|4|5| (|x|).|\n|/| न|े中文| ~|a|  \n"),
        ("deepseek-coder", "camelCase|'|S| |1|2|3|4|5| (|x|).|\n|/| |न|े|中文| ~|a|  |\n"),
        ("kimi-k2", "camelCase'S| |123|45| (|x|).\n|/| न|े|中文| ~|a|  \n"),
        ("bloom", "camelCase'S| 12345| (|x|).\n|/| ने中文| ~a|  \n"),
        ("viking", "camelCase'S| |1|2|3|4|5| (|x|).\n|/| ने中文| ~a|  \n"),
        ("deepseek-v3", "camelCase|'S| |123|45| (|x|).\n|/| ने|中文| ~|a|  \n"),
        ("gpt-4o", "camel|Case'S| |123|45| (|x|).\n/| ने中文| ~|a|  \n"),
        ("tekken", "camel|Case|'S| |1|2|3|4|5| (|x|).\n/| ने中文| ~|a|  \n"),
        ("pixtral", "camel|Case|'S| |1|2|3|4|5| (|x|).\n/| ने中文| ~|a|  \n"),
        ("deepseek-llm", "camelCase|'|S| |12345| (|x|).|\n|/| |ने中文| ~|a|  |\n"),
        ("chameleon", "camelCase|'|S| |1|2|3|4|5| |(|x|)|.|\n|/| न|े|中文| |~|a|  |\n"),
        ("minicpm5", "camelCase|'S| |123|45| (|x|).\n|/| न|े中文| ~|a|  \n"),
        ("k2-horizon", "camelCase|'S| |123|45| (|x|).\n|/| ने中文| ~|a|  \n"),
        ("laguna", "camelCase|'S| |1|2|3|4|5| (|x|).|\n|/| न|े中文| ~|a|  |\n"),
        ("ufakzeka", "camelCase|'S| |1|2|3|4|5| (|x|).\n|/| न|े中文| ~|a|  \n"),
        ("exaone-moe", "camelCase|'S| |1|2|3|4|5| (|x|).\n|/| ने中文| ~|a|  \n"),
        ("spark2_5", "camelCase|'S| |1|2|3|4|5| (|x|).|\n|/| ने|中文| ~|a|  \n"),
        ("flint", "camelCase'S| |123|45| (|x|).\n|/| ने|中文| ~|a|  \n"),
        ("afmoe", "camelCase|'S| |12|345| (|x|).\n|/| ने|中文| ~|a|  \n"),
        ("tekken-num3", "camel|Case|'S| |12|345| (|x|).\n/| ने中文| ~|a|  \n"),
        ("youtu", "camelCase'S| |1|2|3|4|5| (|x|).\n/| ने|中文| ~|a|  \n"),
        ("tiny_aya", "camelCase'S| |12|345| (|x|).\n/| ने中文| ~|a|  \n"),
        ("superbpe", "camelCase'S |12|345| (x).\n/ ने中文 ~a  \n"),
        ("zonos3", "camelCase'S |123|45| (x|).\n/| ने中文 ~a|  |\n"),
        ("raon", "camelCase|'|S| |12|345| (|x|).\n/| ने|中文| ~|a|  \n"),
        ("raon", "녹차 한 잔|,|  | 中かな| a"),
        ("jais-2", "a|        |    |  | | b|   \n"),
        ("superbpe", "a |1|234|567²12| b"),
        ("deepseek-llm", "É|a| |აა| |12|  "),
        ("llama3", "it|'ſo"),
        ("k2-horizon", "می\u200cرود"),
        ("youtu", "한글|ㄅ|，|中|a"),
    ],
)
def test_each_pre_type_splits_words_its_own_way(load, pre, words):
    # Every part of the text is a token, so each word becomes one.
    text = words.replace("|", "")
    spelled = byte_level.piece_of(text.encode())
    parts = sorted({spelled[start:end] for end in range(len(spelled) + 1) for start in range(end - 1)})
    merges = [f"{part[:gap]} {part[gap:]}" for part in parts for gap in range(1, len(part))]
    loaded = load(
        {"model": "gpt2", "pre": pre, "tokens": ALPHABET + parts, "merges": merges, "bos_token_id": 0}
    )
    assert "|".join(token.data.decode() for token in loaded.encode(text, add_special=False)) == words


def test_only_raon_composes_a_letter_and_its_accent(load):
    for pre, composes in (("raon", True), ("qwen2", False)):
        loaded = load(BPE | {"pre": pre})
        assert (loaded.encode("e\u0301").ids.tolist() == loaded.encode("\xe9").ids.tolist()) == composes


@pytest.mark.parametrize("pre", {split: name for name, split in SPLITS.items()}.values())
def test_a_long_text_is_cut_into_chunks_that_keep_its_ids(load, pre):
    pairs = ["e Ġ", "Ġ t", "Ġt e", ". Ċ", "Ċ t", "Ġ Ġ", "1 2"]
    tokens = ALPHABET + [pair.replace(" ", "") for pair in pairs]
    loaded = load({"model": "gpt2", "pre": pre, "tokens": tokens, "merges": pairs, "bos_token_id": 0})
    text = "We'll take the tea.\nten  for 121212 tea，中文。中文 and more\n" * 150
    assert len(loaded.backend.chunks(text)) > 1
    assert loaded.encode(text, add_special=False).ids.tolist() == loaded.backend.encode([text], True)[0]


def test_a_mask_swallows_the_space_before_it_in_some_architectures(load):
    keys = T5 | {"tokens": [each.replace("<pad>", "<mask>") for each in T5["tokens"]]}
    keys |= {"remove_extra_whitespaces": False}
    assert load(keys).encode("a <mask>", add_special=False).pieces == ["▁", "a", "▁", "<mask>"]
    tokens = load(keys, architecture="nomic-bert-moe").encode("a <mask>", add_special=False)
    assert (tokens.pieces, tokens.ends.tolist()) == (["▁", "a", "<mask>"], [0, 1, 8])


@pytest.mark.exhaustive
@pytest.mark.network
def test_xlm_roberta_as_in_bge_m3_gets_the_ids_of_its_own_tokenizer(load):
    model = "FacebookAI/xlm-roberta-base"
    loaded = load(xlm_roberta_keys(hub_file(model, "sentencepiece.bpe.model")))
    text = "query: Ｔｅａ  für zwei, 两杯茶 चाय \U0002a6a5"
    assert loaded.encode(text).ids.tolist() == of_tokenizer_json(hub_file(model)).encode(text, True, True)


def test_a_t5_cut_is_explained_by_its_scores(load):
    pipeline = load(T5).backend.pipeline()
    (word,) = pipeline.words("ab zz", True)
    traces = pipeline.replay(word.text).traces
    assert [(each.id, each.score) for each in traces] == [(3, -1), (6, -3), (3, -1), (2, -26)]


def test_a_cached_pipeline_does_not_keep_its_backend_in_memory():
    data = file_of("t5")
    backend = read_gguf(io.BytesIO(data), len(data), "t5.gguf")
    pipelines = weakref.WeakKeyDictionary({backend: backend.pipeline()})
    del backend
    gc.collect()
    assert not pipelines


def test_the_first_version_of_the_format_is_not_called_damaged():
    with pytest.raises(LoadError, match=r"^old\.gguf has version 1 "):
        read_gguf(io.BytesIO(b"GGUF" + struct.pack("<III", 1, 0, 0)), 16, "old.gguf")


def test_details_hold_roles_length_and_chat_templates(load):
    templates = {
        "tokenizer.chat_template": "{{ messages }}",
        "tokenizer.chat_template.tool_use": "{{ tools }}",
    }
    loaded = load(BPE | templates | {"qwen3.context_length": 40960}, architecture="qwen3")
    details = loaded.details
    assert (details.type, details.max_length, details.byte_tokens) == ("GGUF (qwen3)", 40960, 256)
    assert {role: token.id for role, token in details.special_tokens.items()} == {
        "eos_token": 2,
        "bos_token": 0,
    }
    assert loaded.profile.chat_templates == {"default": "{{ messages }}", "tool_use": "{{ tools }}"}


def test_a_big_endian_file_reads_the_same(load):
    assert load(SPM, endianess=gguf.GGUFEndian.BIG).encode("ab").ids.tolist() == [1, 4, 7]


@pytest.mark.network
def test_only_the_head_of_a_huge_model_is_read_and_only_forward():
    head = source("gguf-bpe").read_bytes()
    model = io.BytesIO(head + bytes(8 << 20))
    trickle = SimpleNamespace(read=lambda length: model.read(min(length, 99_991)))
    assert len(read_gguf(trickle, 40 << 30, "huge.gguf").vocab) == 50257
    assert model.tell() < len(head) + (1 << 20)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (BPE | {"pre": "next-years"}, "'next-years', which tokviz does not know"),
        (SPM | {"model": "rwkv"}, "kind 'rwkv'"),
        (BPE | {"pre": "sarvam-moe"}, "lacks byte tokens.*'sarvam-moe'"),
        (BPE | {PREPEND: "first"}, "scheme 'first'"),
        (
            GEMMA4 | {"tokens": [*SPM["tokens"][:9], "\n\n", *BYTE_PIECES], "token_type": [1] * 266},
            "line ends",
        ),
        ({"general.type": "adapter"}, "holds no vocabulary"),
        ({"model": "llama"}, "no 'tokenizer.ggml.tokens'"),
        (SPM | {"scores": [0.0]}, "a number for each token"),
        (SPM | {"tokens": ["a"] * 266}, "a token twice"),
    ],
)
def test_what_cannot_be_run_is_refused_by_name(load, keys, cause):
    with pytest.raises(LoadError, match=f"sha256-0123abcd.*{cause}"):
        load(keys)


@pytest.mark.parametrize(
    "value",
    [struct.pack("<IQ", 8, 30 << 30), struct.pack("<IIQ", 9, 8, 1 << 30), struct.pack("<IIQ", 9, 6, 1 << 32)],
)
def test_an_absurd_length_is_refused_even_where_the_file_could_hold_it(value):
    file = io.BytesIO(b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 1) + b"k" + value)
    with pytest.raises(LoadError, match=r"huge\.gguf is a damaged.*claims"):
        read_gguf(file, 40 << 30, "huge.gguf")


def test_a_file_cut_off_anywhere_in_its_metadata_is_refused():
    data = file_of("wordpiece")
    for length in range(len(data)):
        with pytest.raises(LoadError, match=r"cut\.gguf is a damaged or cut-off"):
            read_gguf(io.BytesIO(data[:length]), length, "cut.gguf")


def test_an_endless_word_is_refused_and_a_long_one_is_cut(load):
    loaded = load(WORD_PIECE)
    assert len(loaded.encode("a" + "b" * 299, add_special=False)) == 300
    with pytest.raises(InputError, match="word of more than 500 characters"):
        loaded.encode("a" * 1_000_000)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data())
def test_any_damage_is_survived(tmp_path, kind, data):
    assert_works_or_is_refused_by_name(tmp_path / "fuzzed.gguf", data.draw(damaged(file_of(kind))))
