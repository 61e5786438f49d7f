import csv
import io
import json

from hypothesis import given

from tests.texts import any_text
from tokviz.report.export import csv_text, json_text


def test_a_cell_that_starts_like_a_formula_stays_text():
    written = csv_text(["=a"], [["=1+1"], [" @x"], ["-2"], [-2], ["a,\nb"]]).removeprefix("\ufeff")
    assert list(csv.reader(io.StringIO(written))) == [
        ["'=a"],
        ["'=1+1"],
        ["' @x"],
        ["'-2"],
        ["-2"],
        ["a,\nb"],
    ]


@given(any_text)
def test_json_gives_every_text_back(text):
    assert json.loads(json_text([text])) == [text]
