import unicodedata

import pytest
from hypothesis import given

from tests.texts import any_text
from tokviz.picture.visible import readable, visible


@given(any_text)
def test_no_control_character_is_left(text):
    assert "Cc" not in map(unicodedata.category, visible(text))


@pytest.mark.parametrize("text", ["👩\u200d👩\u200d👧", "❤\ufe0f", "می\u200cخواهم", "a b"])
def test_joiners_that_shape_something_stay(text):
    assert visible(text) == text


def test_characters_that_hide_are_spelled_out():
    assert visible("a\u200db\u00a0\u202e\U000e0041\n") == r"a\u200db\xa0\u202e\U000e0041\n"
    assert readable(b" \xf0\x9f") == r" \xf0\x9f"
