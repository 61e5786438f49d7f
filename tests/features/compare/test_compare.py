from itertools import pairwise

import pytest
from hypothesis import given

import tokviz
from tests.texts import any_text

GPT2, BERT, T5 = "openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"


def stretches(sources, text):
    result = tokviz.compare(sources, text)
    return [
        text[start:end] for start, end in zip(result.differing_starts, result.differing_ends, strict=True)
    ]


@pytest.mark.network
def test_only_the_stretch_that_is_cut_differently_is_a_place():
    assert stretches([GPT2, BERT], "the hello strawberry unhappily") == [" unhapp"]


@pytest.mark.network
def test_added_specials_and_the_owner_of_a_space_are_no_difference():
    assert stretches([GPT2, BERT], "hello world") == []


@pytest.mark.network
def test_a_character_split_into_more_tokens_is_a_difference():
    assert stretches([GPT2, "bytes"], "aé") == ["é"]


@pytest.mark.network
def test_text_that_only_one_tokenizer_covers_is_a_difference():
    assert stretches([GPT2, BERT], "hello\nworld") == ["\n"]


@pytest.mark.parametrize(("sources", "text"), [(["bytes"], "tokenizer"), (["bytes", "bytes"], "")])
def test_one_tokenizer_or_no_text_has_no_differences(sources, text):
    assert stretches(sources, text) == []


@pytest.fixture(scope="module")
def three():
    return [tokviz.load(source) for source in (GPT2, BERT, T5)]


@pytest.mark.network
@given(text=any_text)
def test_differing_cuts_agree_with_a_slow_and_obvious_search(three, text):
    result = tokviz.compare(three, text)
    tokens = [row.tokens for row in result.rows]
    spans = [[(token.start, token.end) for token in each if token.end > token.start] for each in tokens]
    shared = [at for at in range(len(text) + 1) if not any(a < at < b for each in spans for a, b in each)]
    expected = [
        (start, end)
        for start, end in pairwise(shared)
        if len({tuple(sorted(b for _, b in each if start < b <= end)) for each in spans}) > 1
    ]
    assert list(zip(result.differing_starts, result.differing_ends, strict=True)) == expected


@pytest.mark.network
def test_each_row_has_its_count_and_losses():
    gpt2, bert = tokviz.compare([GPT2, BERT], "hello World").rows
    assert (gpt2.count, gpt2.exact, gpt2.first_difference, gpt2.losses) == (2, True, None, {})
    assert (bert.count, bert.exact, bert.first_difference, bert.losses) == (4, False, 6, {"case": 1})


@pytest.mark.network
def test_a_tokenizer_that_fails_has_its_error_in_its_own_row(tmp_path):
    broken = tmp_path / "tokenizer.json"
    broken.write_text("{")
    failed, finished = tokviz.compare([broken, GPT2], "hello world").rows
    assert isinstance(failed, tokviz.Failed)
    assert failed.tokenizer == str(broken)
    assert finished.count == 2


def test_no_tokenizer_is_an_error():
    with pytest.raises(tokviz.InputError, match="at least one"):
        tokviz.compare([], "hi")
