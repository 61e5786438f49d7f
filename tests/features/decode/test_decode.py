import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tests.backends import subjects
from tests.texts import any_text
from tokviz import decode
from tokviz.features.decode.row import Mark

pytestmark = pytest.mark.network


def covered(row):
    return [row.shown[start:end] for start, end in zip(row.starts, row.ends, strict=True)]


@pytest.mark.parametrize(
    "ids",
    [
        "15496, 995",
        [15496, 995],
        (15496, 995),
        np.array([[15496, 995]]),
        [np.int64(15496), np.int64(995)],
        {"input_ids": [15496, 995], "attention_mask": [1, 1]},
    ],
)
def test_ids_decode_in_any_container(gpt2, ids):
    decoded = decode(gpt2, ids)
    assert (decoded.text, decoded.notes, decoded.error) == ("Hello world", [], None)


@pytest.mark.parametrize("ids", [[1.5], ["a"], [True], [[[1]]], [1, [2]], None, [2**70]])
def test_what_is_no_id_is_refused(gpt2, ids):
    with pytest.raises(tokviz.InputError, match="is not an id"):
        decode(gpt2, ids)


def test_a_run_of_masked_places_is_one_segment(gpt2):
    decoded = decode(gpt2, [-100, -100, -100, 995, -100])
    (row,) = decoded.rows
    assert row.shown == "[masked ×3] world[masked]"
    assert row.marks == [Mark(0, 11, "masked"), Mark(17, 25, "masked")]
    assert row.segments.firsts.tolist() == [0, 3, 4, 5]
    assert (decoded.text, decoded.error) == (" world", None)
    assert "4 places are masked" in decoded.notes[0]


def test_an_id_outside_the_vocabulary_is_marked_and_named(gpt2):
    decoded = decode(gpt2, [15496, 50257, -1])
    assert covered(decoded.rows[0]) == ["Hello", "[no id 50257]", "[no id -1]"]
    assert "no ids 50257, -1; its ids end at 50256" in decoded.error


def test_an_unused_id_between_used_ones_is_outside_the_vocabulary():
    assert decode(subjects.tokenizer("cl100k_base"), [100256]).rows[0].invalid == [100256]


def test_bytes_that_form_no_character_show_as_bytes(gpt2):
    whole, cut = decode(gpt2, [[12520, 235, 113], [12520, 235, 0]]).rows
    assert (covered(whole), whole.marks) == ([" 🍵", "🍵", "🍵"], [])
    assert (covered(cut), cut.marks) == ([r" \xf0\x9f", r"\x8d", "!"], [Mark(1, 13, "bytes")])


@pytest.mark.parametrize("name", ["gguf-sentencepiece", "FacebookAI/roberta-base", subjects.BERT])
def test_added_special_tokens_are_left_for_the_tokenizer_to_add(name):
    tokenizer = subjects.tokenizer(name)
    (row,) = decode(tokenizer, tokenizer.encode("hello world").ids).rows
    assert (row.input_text, row.add_special, row.other_ids) == ("hello world", True, None)


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("mistral-v1", [1, 22557, 1526, 2]),
        ("gguf-sentencepiece", [1, 22557, 2, 1, 1526]),
        (subjects.BERT, [101, 7592, 102, 0, 0]),
    ],
)
def test_a_rows_text_gives_its_ids_back(name, ids):
    tokenizer = subjects.tokenizer(name)
    (row,) = decode(tokenizer, ids).rows
    assert tokenizer.encode(row.input_text, row.add_special).ids.tolist() == ids
    assert (row.other_ids, row.findings) == (None, [])


def test_too_many_rows_are_refused(gpt2):
    with pytest.raises(tokviz.InputError, match="at most 10,000"):
        decode(gpt2, "[1]" * 10_001)


@pytest.mark.parametrize("name", [subjects.GPT2, subjects.BERT, "mistral-v1"])
class TestAnyIds:
    @given(text=any_text)
    def test_a_texts_ids_show_what_the_tokenizer_decodes(self, name, text):
        tokenizer = subjects.tokenizer(name)
        ids = tokenizer.encode(text).ids
        (row,) = decode(tokenizer, str(ids.tolist())).rows
        assert row.shown == row.text == tokenizer.decode(ids)

    @given(ids=st.lists(st.integers(-2, 400) | st.integers(0, 60_000) | st.just(-100), max_size=12))
    def test_segments_hold_all_the_text_and_all_the_ids(self, name, ids):
        (row,) = decode(subjects.tokenizer(name), ids).rows
        for column, size in ((row.segments.bounds, len(row.shown)), (row.segments.firsts, len(ids))):
            assert (column[0], column[-1]) == (0, size)
            assert (np.diff(column) >= 0).all()
