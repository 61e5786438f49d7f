import gzip
import json
import os
from pathlib import Path

import pytest

from tests.folders import PNG, write_files

BYTES = ("-t", "bytes", "--no-special")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_table_has_the_largest_first_and_says_what_is_left_out(run):
    write_files(Path(), {".gitignore": "*.log\n", "a": "x" * 4, "b": "x" * 10, "c.log": "x", "d.png": PNG})
    assert run("count", ".", *BYTES).stdout.splitlines() == [
        "bytes   Share  File",
        "   10   50.0%  b",
        "    6   30.0%  .gitignore",
        "    4   20.0%  a",
        "   20  100.0%  Total of 3 files",
        "",
        "Skipped 1 (an image): d.png",
        "Ignored 1 file (.gitignore): c.log",
    ]
    assert json.loads(run("count", "b", "d.png", "-", *BYTES, "--json", stdin="tea").stdout) == [
        {
            "tokenizer": "bytes",
            "total": 13,
            "files": [{"path": "b", "tokens": 10}, {"path": "-", "tokens": 3}],
            "skipped": [{"path": "d.png", "reason": "an image", "unread": False}],
            "ignored": [],
            "over_limit": None,
            "engine": "tokviz",
        }
    ]


def test_many_files_fit_on_a_screen_unless_all_are_asked_for(run):
    write_files(
        Path(), {f"{number}.{kind}": b for number in range(200) for kind, b in (("a", "a"), ("b", PNG))}
    )
    lines = run("count", ".", *BYTES).stdout.splitlines()
    assert len(lines) == 35 and lines[-1].endswith(" and 195 more")
    assert lines[31] == "  170   85.0%  170 smaller files (--all lists them)"
    listed = run("count", ".", *BYTES, "--all").stdout
    assert listed.count(".a") == listed.count(".b") == 200


@pytest.mark.parametrize(
    ("paths", "limit", "status"),
    [
        (["a"], 5, 0),
        (["."], 5, 2),
        (["."], 4, 1),
        (["."], None, 0),
        (["a", "old"], 5, 2),
        (["a", "old"], None, 2),
        (["none"], 5, 2),
        (["a"], 0, 2),
    ],
)
def test_the_status_is_0_only_if_the_total_is_known_to_fit(run, paths, limit, status):
    write_files(Path(), {"a": "12345", "old": b"caf\xe9"})
    ran = run("count", *paths, *BYTES, *([] if limit is None else ["--limit", limit]))
    assert ran.exit_code == status
    assert ("within" in ran.stdout) == (status == 0 and limit is not None)


def test_a_text_that_is_too_large_to_count_gives_no_all_clear(run):
    write_files(Path(), {"a": "1", "huge": "x" * 2000})
    ran = run("count", ".", *BYTES, "--limit", 5, env={"TOKVIZ_MAX_INPUT_BYTES": "1000"})
    assert ran.exit_code == 2 and "huge could not be counted" in ran.stderr


@pytest.mark.network
@pytest.mark.parametrize("flags", [[], ["--no-special"], ["--literal"], ["--encoding", "utf-8"]])
def test_a_files_count_is_that_of_show(run, flags):
    files = {
        "bom": "\ufeffHello\r\nthere\r",
        "eos": "a</s>",
        "empty": "",
        "a.gz": gzip.compress(b"packed tea"),
    }
    write_files(Path(), files)
    sources = ["google-t5/t5-small", "openai-community/gpt2"]
    rows = json.loads(run("count", ".", "-t", sources[0], "-t", sources[1], "--json", *flags).stdout)
    for source, row in zip(sources, rows, strict=True):
        shown = {name: int(run("show", "--count", "-f", name, "-t", source, *flags).stdout) for name in files}
        assert {each["path"]: each["tokens"] for each in row["files"]} == shown


@pytest.mark.linux
def test_a_name_cannot_move_the_cursor_and_need_not_be_utf8(run):
    write_files(Path(), {"a\x1b[2J\n": "1", os.fsdecode(b"caf\xe9"): "1", ".gitignore": "x"})
    printed = run("count", ".", *BYTES).stdout
    assert r"a\x1b[2J\n" in printed and r"caf\udce9" in printed


def test_show_points_here_from_a_folder(run):
    assert "is a folder. Name one file, or use tokviz count" in run("show", "-f", ".", *BYTES).stderr


def test_dataset_points_here_from_an_image_in_a_folder(run):
    write_files(Path(), {"a.txt": "tea", "b.png": PNG})
    ran = run("dataset", ".", *BYTES)
    assert ran.exit_code == 2 and "b.png is an image" in ran.stderr and "use tokviz count" in ran.stderr
