import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tokviz.picture.marks import COLORS, colors_of, hidden_offsets
from tokviz.picture.visible import HIDDEN

id_lists = st.lists(st.integers(-100, 300_000) | st.integers(0, 3))


@given(id_lists)
def test_neighbors_differ_in_color(ids):
    colors = colors_of(np.array(ids, np.int32))
    assert (np.diff(colors) != 0).all()
    assert set(colors.tolist()) <= set(range(COLORS))


@given(id_lists)
def test_an_edit_before_a_sentence_leaves_its_colors(before):
    sentence = [15496, 11, 995, 0, 383, 3797]
    edited = colors_of(np.array([*before, 30642, 11341, *sentence], np.int32))
    assert edited[-len(sentence) :].tolist() == colors_of(np.array([30642, 11341, *sentence]))[2:].tolist()


@given(st.text(st.characters() | st.sampled_from("a \t\r\n\0\u200d\u202e\ufe0f\xa0👨क्\U000e0067🏴")))
def test_the_hidden_offsets_are_those_of_the_plain_search(text):
    expected = [found.start() for found in HIDDEN.finditer(text) if found[0] not in "\t\r\n"]
    assert hidden_offsets(text).tolist() == expected
