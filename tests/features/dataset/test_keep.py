import json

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


@pytest.mark.slow
def test_many_batches_are_kept_in_order(tmp_path):
    rows = [{"text": "a" * (number % 3), "n": number} for number in range(9_000)]
    summary = tokviz.dataset(iter(rows), "bytes", limit=3, keep=tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == jsonl(row for row in rows if row["text"] != "aa")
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
