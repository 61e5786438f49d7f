import base64
import json
from functools import cache

import pytest
from hypothesis import example, given

import tokviz
from tests.backends.damaged import assert_works_or_is_refused_by_name, damaged
from tests.backends.subjects import source, tokenizer
from tests.texts import any_text
from tokviz import LoadError
from tokviz.loading.recognise import read_file


def small_tekken(specials=("<unk>", "<s>", "[THINK]"), **config):
    tokens = [*(bytes([byte]) for byte in range(256)), b"ab", b"abc"]
    defaults = {
        "pattern": r"\S+|\s+",
        "default_vocab_size": 262,
        "default_num_special_tokens": 5,
        "version": "v13",
    }
    content = {
        "config": defaults | config,
        "vocab": [
            {"rank": n, "token_bytes": base64.b64encode(each).decode()} for n, each in enumerate(tokens)
        ],
        "special_tokens": specials and [{"rank": n, "token_str": each} for n, each in enumerate(specials)],
    }
    return json.dumps(content).encode()


def test_ids_follow_the_special_tokens_and_stop_at_the_stated_size(tmp_path):
    (tmp_path / "any").write_bytes(small_tekken())
    tokens = tokviz.load(tmp_path / "any").encode("[THINK]abc<SPECIAL_4>")
    assert tokens.ids.tolist() == [1, 2, 5 + 256, 5 + ord("c"), 4]


@pytest.mark.network
def test_an_early_file_gets_the_special_tokens_that_mistral_common_gives_it():
    tekken = tokenizer("tekken")
    assert tekken.encode("[/INST][TOOL_CONTENT]<SPECIAL_999>").ids.tolist() == [1, 4, 19, 999]
    assert (tekken.details.vocab_size, tekken.details.byte_tokens) == (131072, 256)
    assert tekken.details.special_tokens["pad_token"].id == 11


@cache
def tekkenizer():
    from mistral_common.tokens.tokenizers.tekken import Tekkenizer

    return Tekkenizer.from_file(source("tekken"))


@pytest.mark.exhaustive
@pytest.mark.network
@given(text=any_text)
@example(text="[INST] Don't pay $1,234.50 for the HTTPServer's café.\r\n\t🍵 中文</s>")
def test_ids_and_decoding_are_those_of_mistral_common(text):
    # mistral-common never reads a special token in a text.
    ids = tokenizer("tekken").encode(text, parse_special=False).ids.tolist()
    assert ids == tekkenizer().encode(text, bos=True, eos=False)
    assert tokenizer("tekken").decode(ids[1:]) == tekkenizer().decode(ids[1:])


@pytest.mark.exhaustive
@pytest.mark.network
def test_every_id_and_role_is_that_of_mistral_common():
    ours, theirs = tokenizer("tekken"), tekkenizer()
    specials, ranks = range(theirs.num_special_tokens), range(theirs.num_special_tokens, theirs.n_words)
    assert ours.vocab.special_ids == set(specials)
    assert ours.vocab.data == [
        *(theirs.id_to_piece(each).encode() for each in specials),
        *map(theirs.id_to_byte_piece, ranks),
    ]
    assert {role: token.id for role, token in ours.details.special_tokens.items()} == {
        f"{role}_token": getattr(theirs, f"{role}_id") for role in ("bos", "eos", "pad", "unk")
    }


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"specials": None}, "no 'special_tokens'"),
        ({"specials": ("<s>", "<s>")}, "not 5 different"),
        ({"default_vocab_size": 10**12}, "does not hold"),
        ({"default_num_special_tokens": 10**12}, "claims"),
        ({"default_vocab_size": "262"}, "whole numbers"),
        ({"pattern": "("}, "parenthesis"),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(tmp_path, changes, cause):
    (tmp_path / "mine.json").write_bytes(small_tekken(**changes))
    with pytest.raises(LoadError, match=rf"mine\.json is a damaged.*{cause}"):
        read_file(tmp_path / "mine.json")


@pytest.mark.slow
@given(data=damaged(small_tekken()))
def test_any_damage_is_survived(tmp_path, data):
    assert_works_or_is_refused_by_name(tmp_path / "fuzzed.json", data)
