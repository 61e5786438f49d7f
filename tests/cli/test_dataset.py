import csv
import json

import pytest


@pytest.fixture
def data(tmp_path):
    path = tmp_path / "data.jsonl"
    path.write_text('{"body": "abc"}\n{"body": \n{"body": "abcdefgh"}\n')
    return path


def test_json_has_the_figures_and_a_broken_row_makes_the_status_1(run, data):
    result = run("dataset", data, "-t", "bytes", "--no-special", "--field", "body", "--limit", 5, "--json")
    printed = json.loads(result.stdout)
    assert result.exit_code == 1
    assert [printed[key] for key in ("rows", "tokens", "over_limit", "tokens_cut", "bad_rows")] == [
        2,
        11,
        1,
        3,
        1,
    ]
    assert printed["limit_to_keep"] == {"95": 8, "99": 8}
    assert {each["kind"]: each["rows"] for each in printed["findings"]} == {"bad_row": [2], "over_limit": [3]}


def test_the_terminal_names_a_broken_row_by_its_line(run, data):
    printed = run("dataset", data, "-t", "bytes", "--no-special").stdout
    assert "2 rows · 11 tokens" in printed
    assert f"{data}:2: The row is not JSON" in printed


def test_a_clean_dataset_has_status_0(run, tmp_path):
    (tmp_path / "a.txt").write_text("é\n", encoding="cp1252")
    result = run("dataset", tmp_path, "-t", "bytes", "--no-special", "--encoding", "cp1252")
    assert (result.exit_code, "1 row · 2 tokens" in result.stdout) == (0, True)


def test_the_rows_file_has_every_row_as_csv_or_jsonl(run, data, tmp_path):
    for name in ("rows.csv", "rows.jsonl"):
        run("dataset", data, "-t", "bytes", "--no-special", "--rows", tmp_path / name)
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["row"], row["tokens"], row["findings"]) for row in rows] == [
        ("1", "3", ""),
        ("2", "", "bad_row"),
        ("3", "8", ""),
    ]
    lines = (tmp_path / "rows.jsonl").read_text("utf-8").splitlines()
    assert [json.loads(line)["tokens"] for line in lines] == [3, None, 8]


def test_the_rows_file_never_overwrites_the_dataset(run, data):
    before = data.read_text()
    assert run("dataset", data, "-t", "bytes", "--no-special", "--rows", data).exit_code == 2
    assert data.read_text() == before
