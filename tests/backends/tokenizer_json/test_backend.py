from functools import cache

import pytest
from hypothesis import given
from tokenizers import Tokenizer as Engine

import tokviz
from tests.engines import ENGINES, small_tokenizer
from tests.texts import any_text


@cache
def literal_engine(name):
    engine = Engine.from_str(small_tokenizer(name).backend.engine.to_str())
    engine.encode_special_tokens = True
    return engine


@pytest.mark.slow
@pytest.mark.parametrize("name", ENGINES)
@given(text=any_text)
def test_literal_ids_and_decoding_equal_the_librarys(name, text):
    tokenizer = small_tokenizer(name)
    assert tokenizer.encode(text, parse_special=False).ids.tolist() == literal_engine(name).encode(text).ids
    ids = tokenizer.encode(text).ids.tolist()
    if name == "marker on the first word" and ids and "▁" in tokenizer.vocab.piece(ids[0]).lstrip("▁"):
        ids = [1, *ids]  # The library drops the spaces inside a first token too, which tokviz does not.
    if name != "added words":  # The library garbles one of them: see the next test.
        assert tokenizer.decode(ids) == tokenizer.backend.engine.decode(ids, skip_special_tokens=False)


def test_an_added_token_with_accents_is_not_garbled_by_a_byte_level_decoder():
    tokens = small_tokenizer("added words").encode("é日")
    assert (len(tokens), tokens.exact) == (1, True)


def test_dropout_saved_in_a_file_does_not_make_ids_random(tmp_path):
    engine = ENGINES["prefix space"]()
    expected = engine.encode("the other cat said hello").ids
    engine.model.dropout = 0.9
    engine.save(str(tmp_path / "tokenizer.json"))
    assert tokviz.load(tmp_path).encode("the other cat said hello").ids.tolist() == expected
