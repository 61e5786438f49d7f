import re

from hypothesis import given
from hypothesis import strategies as st

from tokviz.backends.typed_specials import TypedSpecials

ALPHABET = "ab<|(\n"


@given(st.sets(st.text(ALPHABET, min_size=1, max_size=4), min_size=1), st.text(ALPHABET, max_size=30))
def test_the_tree_finds_what_a_list_from_longest_to_shortest_finds(names, text):
    flat = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    assert TypedSpecials(dict.fromkeys(names, 0)).split(text) == re.split(f"({flat})", text)


def test_without_names_a_text_stays_whole():
    assert TypedSpecials({}).split("a<s>") == TypedSpecials({"": 1}).split("a<s>") == ["a<s>"]


def test_only_a_trimming_token_swallows_the_space_after_it():
    typed = TypedSpecials({"<a>": 1, "<b>": 2}, rstrip=frozenset([1]))
    assert typed.split(" <a> \nx<b> y") == [" ", "<a>", "x", "<b>", " y"]
