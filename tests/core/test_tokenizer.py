import pickle

import numpy as np
import pytest

import tokviz


def test_bytes_puts_four_specials_before_the_bytes():
    tokenizer = tokviz.load("bytes")
    assert tokenizer.encode("é!<pad>").ids.tolist() == [1, 199, 173, 37, 0, 2]
    assert len(tokenizer.vocab) == 260


def test_decode_takes_lists_arrays_and_anything_with_tolist(gpt2):
    class Tensor:
        def tolist(self):
            return [660, 64]

    assert {gpt2.decode(ids) for ids in ([660, 64], (660, 64), np.array([660, 64]), Tensor())} == {"tea"}
    assert (gpt2.decode([]), gpt2.decode(np.int64(64))) == ("", "a")


@pytest.mark.parametrize(
    ("ids", "words"),
    [([64, 50257], "no id 50257"), ([-100], "no id -100"), ([[64]], "is a list"), ([1.5], "is a float")],
)
def test_decode_names_what_is_no_id(gpt2, ids, words):
    with pytest.raises(tokviz.InputError, match=words):
        gpt2.decode(ids)


@pytest.mark.parametrize(("text", "words"), [("ab\ud83c", r"U\+D83C\) at character 2"), (b"ab", "not bytes")])
def test_what_is_no_text_is_refused(gpt2, text, words):
    with pytest.raises(tokviz.InputError, match=words):
        gpt2.encode(text)


@pytest.mark.parametrize("kind", [list, tuple, iter, np.array])
def test_a_batch_is_any_iterable_of_texts(gpt2, kind):
    for tokenizer, expected in ((tokviz.load("bytes"), [[101], [102]]), (gpt2, [[64], [65]])):
        batch = tokenizer.encode_batch(kind(["a", "b"]), add_special=False)
        assert [(tokens.text, tokens.ids.tolist()) for tokens in batch] == list(
            zip("ab", expected, strict=True)
        )


@pytest.mark.parametrize("texts", ["tea", b"tea", None])
def test_one_text_is_no_batch(texts):
    with pytest.raises(tokviz.InputError, match="Give a list of texts, or call encode"):
        tokviz.load("bytes").encode_batch(texts)


@pytest.mark.parametrize("second", ["Ada.", "", ["Ada."]])
@pytest.mark.parametrize(("method", "first"), [("encode", "Who?"), ("encode_batch", ["Who?"])])
def test_a_second_text_is_not_taken_for_a_switch(method, first, second):
    encode = getattr(tokviz.load("bytes"), method)
    with pytest.raises(tokviz.InputError, match="add_special must be True or False"):
        encode(first, second)
    with pytest.raises(tokviz.InputError, match="parse_special must be True or False"):
        encode(first, True, second)


@pytest.mark.parametrize("switch", [0, None, np.False_])
def test_a_switch_need_not_be_a_bool(switch):
    assert tokviz.load("bytes").encode("a", switch).ids.tolist() == [101]


def test_a_slice_of_tokens_is_a_list_of_them():
    tokens = tokviz.load("bytes").encode("abc")
    assert [(token.id, token.start) for token in tokens[1:3]] == [(101, 0), (102, 1)]
    assert (tokens[::-1], tokens[9:]) == (list(tokens)[::-1], [])


@pytest.mark.network
def test_a_used_tokenizer_still_pickles():
    tokenizer = tokviz.load("google-bert/bert-base-uncased")
    losses = tokenizer.encode("Café [CLS]", parse_special=False).losses
    assert pickle.loads(pickle.dumps(tokenizer)).encode("Café [CLS]", parse_special=False).losses == losses


def test_a_limit_leaves_room_for_added_specials():
    tokens = tokviz.load("bytes").encode("abcdef")
    assert [tokens.kept_at(limit) for limit in (1, 2, 5, 100)] == [0, 0, 3, 6]


@pytest.mark.parametrize("length", [0, 65_535, 65_536, 65_537, 140_000])
def test_a_long_text_is_spelled_whole(length):
    tokenizer, text = tokviz.load("bytes"), ("añb" * length)[:length]
    tokens = tokenizer.encode(text, add_special=False)
    assert (tokenizer.decode(tokens.ids), tokens.exact) == (text, True)
