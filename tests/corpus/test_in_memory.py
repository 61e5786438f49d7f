import datetime
import json
import threading
from itertools import count

import numpy as np
import pandas
import pyarrow
import pytest

import tokviz
from tests.chats import assistant, chatml, user
from tests.features.dataset.test_dataset import flagged, opened

TEXTS = ["Oak is hard.", "Pine is soft, é."]
ROWS = [{"text": text} for text in TEXTS]
TABLE = pyarrow.Table.from_pylist(ROWS)


class Streamed:
    """What tokviz asks of a `datasets` dataset."""

    features = with_format = None

    def __init__(self, rows):
        self.rows = rows

    def __iter__(self):
        return iter(self.rows)


CONTAINERS = {
    "dicts": lambda: ROWS,
    "generator": lambda: (row for row in ROWS),
    "array": lambda: np.array(TEXTS),
    "columns": lambda: {"text": TEXTS},
    "frame": lambda: pandas.DataFrame(ROWS, index=[7, 3]),
    "series": lambda: pandas.Series(TEXTS),
    "tuples": lambda: pandas.DataFrame(ROWS).itertuples(),
    "chunks": lambda: (pandas.DataFrame([row]) for row in ROWS),
    "table": lambda: TABLE,
    "batch": lambda: TABLE.to_batches()[0],
    "reader": TABLE.to_reader,
    "arrow column": lambda: TABLE["text"],
    "stream": lambda: Streamed(ROWS),
    "splits": lambda: {"a": Streamed(ROWS[:1]), "b": Streamed(ROWS[1:])},
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_whatever_holds_the_rows_gives_the_same_texts(container):
    assert opened(tokviz.dataset(CONTAINERS[container](), "bytes")) == ROWS
    assert tokviz.diff("bytes", "bytes", CONTAINERS[container]()).texts == 2


@pytest.mark.slow
def test_a_generator_is_trained_on_whole_though_training_reads_twice(tmp_path):
    rows = ({"text": f"oak {number}"} for number in range(100, 400))
    training = tokviz.train(rows, vocab_size=270, out=tmp_path / "out", encoding="utf-16")
    assert (training.corpus.lines, training.corpus.bytes, training.columns) == (300, 2100, ["text"])
    assert len(tokviz.load(tmp_path / "out").encode("oak", add_special=False)) == 1


def test_unclear_columns_are_asked_about_and_never_read_as_json_text():
    with pytest.raises(tokviz.InputError, match="columns are: a, b"):
        tokviz.diff("bytes", "bytes", [{"a": "x", "b": "y"}])


@pytest.mark.parametrize("missing", [None, float("nan"), pandas.NA, pandas.NaT, np.float32("nan")])
def test_a_missing_cell_is_null(missing):
    frame = pandas.DataFrame({"text": ["ab", missing], "note": [missing, missing]}, dtype=object)
    summary = tokviz.dataset(frame, "bytes", add_special=False)
    assert (summary.tokens, flagged(summary)) == (2, {"bad_row": [2]})
    with pytest.raises(tokviz.InputError, match="data, row 2"):
        tokviz.diff("bytes", "bytes", frame)


def test_messages_may_be_a_numpy_array():
    rows = [{"messages": [user("Oak?"), assistant("Yes.")]}]
    frame = pyarrow.Table.from_pylist(rows).to_pandas()
    assert isinstance(frame.messages[0], np.ndarray)
    (content,) = opened(tokviz.dataset(frame, "bytes", template=chatml()))
    assert json.loads(content["chat"])["messages"] == rows[0]["messages"]


def test_a_row_is_measured_as_it_was_when_it_was_yielded():
    def reusing():
        row = {}
        for text in ("a", "bcd"):
            row["text"] = text
            yield row

    assert tokviz.dataset(reusing(), "bytes", add_special=False).tokens == 4


@pytest.mark.parametrize(
    "names", [["trian.jsonl"], ["It rains."], ["雨"], ["a.txt", "two\nlines"], ["a" * 999]]
)
def test_a_string_is_a_path_and_the_error_tells_how_to_give_texts(names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("oak")
    with pytest.raises(tokviz.InputError, match=r'does not exist.*\{"text": strings\}'):
        tokviz.dataset(iter(names), "bytes")


@pytest.mark.parametrize("column", [lambda texts: {"text": texts}, pandas.Series, np.array])
def test_a_string_in_a_column_is_a_text_even_if_a_file_has_that_name(column):
    assert opened(tokviz.dataset(column([__file__]), "bytes")) == [{"text": __file__}]


def test_an_unknown_object_is_no_row():
    assert flagged(tokviz.dataset([{"text": "a"}, object()], "bytes")) == {"bad_row": [2]}
    with pytest.raises(tokviz.InputError, match="row 1: The row is a Thread"):
        tokviz.dataset([threading.Thread()], "bytes")


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        (7, "type int"),
        ([b"abc"], "is bytes"),
        ({"text": iter("ab")}, "'text' holds a str_"),
        ({"train": __file__}, "not of columns"),
        (iter(()), "no rows"),
        ({"text": ["a"], "id": [1, 2]}, "from 1 to 2 rows"),
        (pandas.DataFrame([["a", "b"]], columns=["text", "text"]), "several columns named 'text'"),
        ([__file__, {"text": "a"}], "both paths and rows"),
        ([{"text": "a"}, "b"], "both paths and rows"),
        (pyarrow.table([["a"], ["b"]], ["tag", "tag"]), "several columns named 'tag'"),
    ],
    ids=range(10),
)
def test_what_is_no_corpus_gives_the_cause(corpus, message):
    with pytest.raises(tokviz.InputError, match=message):
        tokviz.dataset(corpus, "bytes")


def test_an_endless_generator_is_not_copied_for_ever(monkeypatch):
    monkeypatch.setenv("TOKVIZ_MAX_UNPACKED_BYTES", "10000")
    with pytest.raises(tokviz.InputError, match="TOKVIZ_MAX_UNPACKED_BYTES"):
        tokviz.diff("bytes", "bytes", ({"text": str(number)} for number in count()))


def test_infinity_is_kept_as_a_number_and_a_text_that_spells_it_as_it_is(tmp_path):
    row = {"text": 'Infinity \\" NaN', "range": [-float("inf"), float("inf")]}
    tokviz.dataset([row], "bytes", keep=tmp_path / "a.jsonl")
    assert json.loads((tmp_path / "a.jsonl").read_text(), parse_constant=pytest.fail) == row


def test_values_that_json_lacks_are_kept_in_its_terms_or_refused(tmp_path):
    row = {"text": "a", "day": datetime.date(2024, 5, 1), "data": b"\0", "scores": np.array([0.5, np.nan])}
    tokviz.dataset([row], "bytes", keep=tmp_path / "a.jsonl")
    expected = {"text": "a", "day": "2024-05-01", "data": {"base64": "AA=="}, "scores": [0.5, None]}
    assert json.loads((tmp_path / "a.jsonl").read_text()) == expected

    rows = [{"text": "a", "image": (each for each in "no pickle")}]
    assert tokviz.dataset(rows, "bytes").rows == 1
    with pytest.raises(tokviz.InputError, match="Python object"):
        tokviz.dataset(rows, "bytes", keep=tmp_path / "b.jsonl")
    assert not (tmp_path / "b.jsonl").exists()


def test_a_cell_of_a_frame_is_a_conversation():
    messages = [user("Tide?"), assistant("High.")]
    cell = pyarrow.Table.from_pylist([{"messages": messages}]).to_pandas().messages[0]
    template = "{% for m in messages %}{{ m.content }}{% endfor %}"
    assert isinstance(cell, np.ndarray)
    assert tokviz.chat(cell, "bytes", template=template).tokens.text == "Tide?High."
