import base64
import codecs
import os
from pathlib import Path

import pytest
import tiktoken
from hypothesis import given

import tokviz
from tests.backends.damaged import assert_works_or_is_refused_by_name, damaged
from tests.backends.subjects import reference, tokenizer
from tests.samples import sample
from tests.texts import FRAGMENTS
from tokviz import InputError, LoadError
from tokviz.backends import split_patterns
from tokviz.loading.recognise import read_file

TOKENS = [*(bytes([byte]) for byte in range(256)), b"ab", b"b ", b"12", b"123"]
SMALL = b"".join(b"%b %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(TOKENS))
P50K = "ec7223a39ce59f226a68acc30dc1af2788490e15"


@pytest.fixture
def small(tmp_path):
    (tmp_path / "mine.bin").write_bytes(SMALL)
    return tmp_path / "mine.bin"


# From the makers' packages: llama-models 0.3.0 and dashscope 2.0.2.
@pytest.mark.network
@pytest.mark.parametrize(
    ("name", "size", "specials"),
    [
        ("llama3-ranks", 128256, {"<|python_tag|>": 128010, "<|reserved_special_token_245|>": 128255}),
        ("llama4-ranks", 202048, {"<|patch|>": 200092, "<|reasoning_thinking_end|>": 201143}),
        ("qwen-ranks", 151851, {"<|im_end|>": 151645, "<|extra_204|>": 151850}),
    ],
)
def test_a_known_file_has_its_makers_special_tokens(name, size, specials):
    assert tokenizer(name).details.vocab_size == size
    assert tokenizer(name).encode("".join(specials), add_special=False).ids.tolist() == [*specials.values()]


@pytest.mark.network
def test_openais_files_load_as_their_encodings_do():
    text = " ".join(FRAGMENTS) + "<|fim_suffix|><|endofprompt|>"
    backends = [read_file(path) for path in Path(os.environ["TIKTOKEN_CACHE_DIR"]).iterdir()]
    assert {"p50k_base", "cl100k_base", "o200k_base"} <= {backend.profile.type for backend in backends}
    for backend in backends:
        encoding = tiktoken.get_encoding(backend.profile.type)
        assert backend.encode([text], True)[0].tolist() == encoding.encode(text, allowed_special="all")
        assert encoding._pat_str in split_patterns.BY_NAME.values()


@pytest.mark.network
def test_a_known_file_is_still_known_as_windows_saves_it(tmp_path):
    data = sample(f"tiktoken-cache/{P50K}").read_bytes()
    (tmp_path / "copy.txt").write_bytes(codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n") + b"\r\n")
    assert read_file(tmp_path / "copy.txt").profile.type == "p50k_base"


def test_an_unknown_file_asks_for_its_pattern(small):
    with pytest.raises(LoadError, match=r"mine\.bin is a rank file.*pattern="):
        tokviz.load(small)


@pytest.mark.parametrize(
    ("pattern", "pieces"),
    [("llama3", ["ab", "Ġ", "123"]), ("qwen", ["ab", "Ġ", "1", "2", "3"]), (r"(?s)a|.+", ["a", "bĠ", "123"])],
)
def test_a_pattern_is_a_name_or_an_expression(small, pattern, pieces):
    assert tokviz.load(small, pattern=pattern).encode("ab 123").pieces == pieces


@pytest.mark.parametrize(
    ("pattern", "cause"), [("(", "not valid"), ("lama3", "called lama3"), (r"\w*", "empty text")]
)
def test_a_wrong_pattern_is_refused(small, pattern, cause):
    with pytest.raises(LoadError, match=cause):
        read_file(small, pattern)


def test_text_that_a_pattern_skips_is_a_loss(small):
    losses = tokviz.load(small, pattern="[a-z]+").encode("ab,ab").losses
    assert [(loss.start, loss.end, loss.kind) for loss in losses] == [(2, 3, "dropped")]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (SMALL + b"YWJj", "line 261"),
        (SMALL + b"YWI= 260\n", "a token twice"),
        (SMALL + b"YWJj 7\n", "the same rank"),
        (SMALL + b"YWJj 999999999\n", "ranks up to 999,999,999"),
        (SMALL.removeprefix(b"AA== 0\n"), "the byte 0x00"),
    ],
    ids=range(5),
)
def test_a_damaged_file_is_refused_with_the_cause(small, data, cause):
    small.write_bytes(data)
    with pytest.raises(LoadError, match=rf"mine\.bin is a damaged.*{cause}"):
        read_file(small, "gpt2")


@pytest.mark.slow
@given(data=damaged(SMALL))
def test_any_damage_is_survived(tmp_path, data):
    assert_works_or_is_refused_by_name(tmp_path / "fuzzed.tiktoken", data, "llama3")


@pytest.mark.network
def test_qwen_composes_its_text_and_shows_that_as_a_loss():
    losses = tokenizer("qwen-ranks").encode("cafe\u0301").losses
    assert [(loss.kind, loss.came_back) for loss in losses] == [("normalized", "é")]


@pytest.mark.network
def test_runs_that_would_fail_or_take_quadratic_time_are_refused():
    with pytest.raises(InputError, match="million spaces"):
        tokenizer("gpt-4o").encode(" " * 1_000_000)
    with pytest.raises(InputError, match="combining marks"):
        tokenizer("qwen-ranks").encode("a" + "\u0301\u0323" * 500_000)


@pytest.mark.network
def test_a_batch_that_is_shared_between_threads_keeps_its_order():
    texts = [f"text {number} <s>" * (number % 50) for number in range(1001)]
    found = [ids.tolist() for ids in tokenizer("tekken").batch_ids(texts)]
    assert found == [reference("tekken").encode(text, False, True) for text in texts]
