import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer as Engine

import tokviz
from tests.backends.subjects import GPT2, hub_file

BYTES = tokviz.load("bytes")
TEMPLATE = "{% for message in messages %}[{{ message.role }}]{{ message.content }}{% endfor %}"


def against(first, second):
    return tokviz.against(BYTES.encode(first, False), BYTES.encode(second, False))


@given(st.text("aé🍵", max_size=5), st.text("aé🍵", max_size=5))
def test_the_shared_prefix_is_the_longest_run_of_ids_that_agree(first, second):
    result, one, other = against(first, second), first.encode(), second.encode()
    shared = result.shared_prefix
    assert result.counts == (len(one), len(other))
    assert one[:shared] == other[:shared]
    assert result.same == (one == other) == (one[: shared + 1] == other[: shared + 1])


def test_the_first_difference_has_each_token_with_its_surroundings():
    ours, theirs = against("x" * 50 + "Mon, hi", "x" * 50 + "Tue, hi").first_difference
    assert (ours.before, ours.text, ours.after, ours.start) == ("x" * 40, "M", "on, hi", 50)
    assert (theirs.id, theirs.text, theirs.message) == (ord("T") + 4, "T", None)


def test_a_prompt_that_ends_with_the_prefix_has_no_differing_token():
    ours, theirs = against("tea", "teas").first_difference
    assert (ours, theirs.text) == (None, "s")
    assert against("tea", "tea").first_difference == (None, None)


@pytest.mark.network
def test_a_text_that_goes_on_may_change_its_last_token():
    texts, engine, gpt2 = (
        ("Say hello wor", "Say hello world"),
        Engine.from_file(str(hub_file(GPT2))),
        tokviz.load(GPT2),
    )
    result = tokviz.against(*map(gpt2.encode, texts))
    assert result.shared_prefix == 2
    assert [token.id for token in result.first_difference] == [engine.encode(text).ids[2] for text in texts]


def test_in_a_chat_the_difference_names_its_message():
    first, second = (
        tokviz.chat(
            [{"role": "system", "content": "Hi"}, {"role": "user", "content": asked}],
            BYTES,
            template=TEMPLATE,
        )
        for asked in ("ab", "ac")
    )
    result = tokviz.against(first, second)
    assert result.shared_prefix == len("[system]Hi[user]a")
    assert [(token.text, token.message) for token in result.first_difference] == [("b", 1), ("c", 1)]


def test_plain_texts_are_refused_with_the_way_to_tokenize_them():
    with pytest.raises(tokviz.InputError, match=r"not a str.*encode"):
        tokviz.against("a", "b")


@pytest.mark.network
def test_ids_of_two_vocabularies_are_not_compared():
    with pytest.raises(tokviz.InputError, match="mean different things"):
        tokviz.against(BYTES.encode("a"), tokviz.load(GPT2).encode("a"))


def test_a_notebook_marks_the_shared_tokens_in_both_and_keeps_text_as_text():
    drawn = against("ab<b>x", "ab<i>")._repr_html_().partition("</style>")[2]
    assert (drawn.count("tv-shared"), drawn.count("tv-differs")) == (6, 2)
    assert "<i>" not in drawn
