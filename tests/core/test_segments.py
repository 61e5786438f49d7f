from itertools import pairwise

import pytest
import regex
from hypothesis import example, given

import tokviz
from tests.texts import any_text
from tokviz.core.tokens import cluster_breaks


def drawn(tokens):
    bounds, firsts = tokens.segments.bounds.tolist(), tokens.segments.firsts.tolist()
    return [
        (tokens.text[a:b], d - c) for (a, b), (c, d) in zip(pairwise(bounds), pairwise(firsts), strict=True)
    ]


def test_tokens_that_split_an_emoji_are_one_segment(gpt2):
    assert drawn(gpt2.encode("tea 🍵")) == [("te", 1), ("a", 1), (" 🍵", 3)]


@pytest.mark.network
def test_added_tokens_have_no_text_and_uncovered_text_has_no_token():
    tokens = tokviz.load("google-bert/bert-base-uncased").encode("a b\n")
    assert drawn(tokens) == [("", 1), ("a", 1), (" ", 0), ("b", 1), ("\n", 0), ("", 1)]


@given(any_text)
@example("a" + "🇫" * 7 + "\u0301\u0600" + "🇫" * 6)
def test_cluster_breaks_equal_a_scan_of_the_whole_text(text):
    expected = [0, *(cluster.end() for cluster in regex.finditer(r"\X", text))]
    assert cluster_breaks(text).nonzero()[0].tolist() == expected
