import pytest

from tokviz import InputError
from tokviz.web.tabs.layout import typed_number


@pytest.mark.parametrize(
    ("written", "example", "number"), [("32,000", 1, 32000), (" 7 ", 1, 7), (".5", 0.1, 0.5)]
)
def test_a_number_is_read_as_typed(written, example, number):
    assert typed_number("limit", written, example) == number


@pytest.mark.parametrize(("written", "example"), [("1,0", 1), ("2.5", 1), ("2k", 1), ("0,010", 0.1)])
def test_what_could_mean_another_number_is_refused(written, example):
    with pytest.raises(InputError, match="Write it as in"):
        typed_number("limit", written, example)
