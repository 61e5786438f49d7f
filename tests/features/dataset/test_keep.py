import json
import subprocess
import sys
import time

import pytest

import tokviz
from tests.chats import assistant, chatml, user
from tests.features.dataset.test_dataset import FORMS, TEXTS, flagged, jsonl

CHAT = {"messages": [user("Oak?"), assistant("Yes.")]}


def test_lines_with_no_warning_are_kept_byte_for_byte(run, save, tmp_path):
    lines = ['{ "text":"\\u00e9",  "n": 1.50 }\r\n', '{"text": "far too long"}\n', "{\n", '{"text": "é"}']
    data, out = save("a.jsonl", "\ufeff" + "".join(lines)), tmp_path / "out.jsonl"
    result = run("dataset", data, "-t", "bytes", "--limit", 6, "--keep", out)
    assert out.read_bytes() == (lines[0] + lines[3] + "\n").encode()
    assert (result.exit_code, "Kept 2 of 4 rows" in result.stderr) == (1, True)


@pytest.mark.parametrize("name", ["a.json", "excel.csv", "a.parquet"])
def test_other_formats_keep_every_column(save, tmp_path, name):
    tokviz.dataset(save(name, FORMS[name]), "bytes", keep=tmp_path / "out.jsonl")
    kept = map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())
    assert [list(row.values()) for row in kept] == [[str(number), text] for number, text in enumerate(TEXTS)]


@pytest.mark.parametrize("around", ["[{}]", '{{"version": 1.0, "data": [\r\n {} ]}}', "{}"])
def test_a_row_of_a_json_file_is_kept_as_it_is_written(save, tmp_path, around):
    row = '{"text": "a, ]\\n",\n  "n": [1e999, 0.10000000000000000001, -0], "k": 1, "k": 2}'
    tokviz.dataset(save("a.json", around.format(row)), "bytes", keep=tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == row.replace("\n  ", "") + "\n"


def test_columns_of_one_name_are_all_kept(save, tmp_path):
    tokviz.dataset(save("a.csv", "text,n,n.1,n\na,1,2,3\n"), "bytes", keep=tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text()) == {"text": "a", "n": "1", "n.1": "2", "n.2": "3"}


@pytest.mark.parametrize(
    ("row", "column"),
    [
        ({"text": "a"}, "text"),
        ({"prompt": "a", "chosen": "b", "rejected": "c"}, "prompt"),
        ({"instruction": "a", "output": "b"}, "instruction"),
    ],
)
def test_a_row_with_an_empty_text_is_not_clean(chatty, row, column):
    summary = tokviz.dataset([row, row | {column: ""}, row | {column: " \n"}], chatty)
    assert (summary.sound_rows, flagged(summary)["empty_text"]) == (1, [2, 3])


@pytest.mark.slow
@pytest.mark.linux
def test_sigterm_leaves_no_file(tmp_path):
    command = [sys.executable, "-m", "tokviz", "dataset", "-", "-t", "bytes"]
    outputs = ["--keep", tmp_path / "a.jsonl", "--rows", tmp_path / "b.csv"]
    with subprocess.Popen([*command, *outputs], stdin=subprocess.PIPE) as process:
        while len(list(tmp_path.iterdir())) < 2 and process.poll() is None:
            time.sleep(0.02)
        process.terminate()
        assert (process.wait(30), list(tmp_path.iterdir())) == (143, [])


@pytest.mark.slow
def test_many_batches_are_kept_in_order(tmp_path):
    rows = [{"text": "a" * (number % 3 + 1), "n": number} for number in range(9_000)]
    summary = tokviz.dataset(iter(rows), "bytes", limit=4, keep=tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == jsonl(row for row in rows if row["text"] != "aaa")
    assert summary.sound_rows == 6_000


def test_a_warning_about_the_tokenizer_is_said_once_and_drops_no_row(chatty, tmp_path):
    template = chatml(start="<|begin_of_chat|>")
    summary = tokviz.dataset([CHAT] * 3, chatty, template=template, keep=tmp_path / "out.jsonl")
    (warning,) = (tally for tally in summary.findings if tally.severity == "warning")
    assert (warning.kind, warning.about) == ("split_control_token", "tokenizer")
    assert (tmp_path / "out.jsonl").read_text() == jsonl([CHAT] * 3)


@pytest.mark.parametrize("out", ["a.jsonl", "out.parquet", "rows.jsonl"])
def test_keep_takes_the_place_of_no_input_nor_of_another_format(run, save, tmp_path, out):
    data = save("a.jsonl", '{"text": "a"}')
    result = run("dataset", data, "-t", "bytes", "--rows", tmp_path / "rows.jsonl", "--keep", tmp_path / out)
    assert (result.exit_code, list(tmp_path.iterdir()), data.read_text()) == (2, [data], '{"text": "a"}')


def test_unread_columns_are_named_once_whichever_batch_has_them():
    rows = [{"text": "a", "id": 1}, *[{"text": "a", "title": "Oak"}] * 5_000, {"text": "a", "label": 0}]
    (tally,) = tokviz.dataset(rows, "bytes").findings
    assert (tally.kind, tally.count, tally.examples[0].row) == ("unread_columns", 1, 2)
    assert tally.message.startswith("Not read: id, label, title.")


def test_unread_columns_of_shards_add_up(save):
    a, b = save("a.jsonl", '{"text": "a", "id": 1}'), save("b.jsonl", '{"text": "a", "title": "Oak"}')
    assert tokviz.dataset(b, "bytes") + tokviz.dataset(a, "bytes") == tokviz.dataset([a, b], "bytes")


def test_unread_numbers_are_named_without_a_finding():
    summary = tokviz.dataset([{"text": "a", "id": "17", "score": 0.5, "blank": ""}], "bytes")
    assert flagged(summary) == {}
    assert "id, score" in summary._repr_html_()
