import csv
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from tests.features.dataset.liar import TEXTS, liar
from tokviz import dataset
from tokviz.cli.main import cli
from tokviz.features.dataset.batches import batches_in
from tokviz.features.dataset.browsing.kept import kept_in, measure_into
from tokviz.features.dataset.browsing.sound import sound_jsonl
from tokviz.features.dataset.engine import on_engine
from tokviz.features.dataset.html import dataset_html
from tokviz.features.dataset.records import dataset_json
from tokviz.features.dataset.rows import Options
from tokviz.loading.access import Access
from tokviz.runtime.progress import silent
from tokviz.runtime.settings import Settings

pytestmark = pytest.mark.slow
ROWS = [{"text": text} for text in TEXTS]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
LENGTHS = list(map(len, TEXTS))  # A token for each byte.
DROPPED = "fastokens gave other ids than tokenizers"


@pytest.mark.parametrize("given", [lambda save: save("a.jsonl", LINES), lambda _: ROWS], ids=["file", "list"])
@pytest.mark.parametrize("threads", [0, 2])
def test_after_a_difference_every_row_is_the_librarys_and_comes_once(chatty, save, tmp_path, given, threads):
    rows, keep = [], tmp_path / "kept.jsonl"
    with ThreadPoolExecutor(2) as executor:
        chosen = {"take_rows": rows.extend, "keep": keep, "executor": executor if threads else None}
        summary = dataset(given(save), liar(chatty), limit=12, **chosen)
    assert [(row.row, row.tokens) for row in rows] == list(enumerate(LENGTHS, 1))
    assert (summary.tokens, summary.over_limit, keep.read_text()) == (sum(LENGTHS), 0, LINES)
    assert dataset_json(summary)["engine"] == "tokenizers"
    assert DROPPED in dataset_json(summary)["engine_dropped"] and DROPPED in dataset_html(summary)


def test_the_command_says_so_and_writes_the_librarys_rows(chatty, save, tmp_path, monkeypatch):
    monkeypatch.setattr("tokviz.features.dataset.dataset.load_with", lambda *_: liar(chatty))
    out = tmp_path / "rows.csv"
    result = CliRunner().invoke(cli, ["dataset", str(save("a.jsonl", LINES)), "--rows", str(out)])
    assert DROPPED in " ".join(result.stdout.split())
    assert [int(row["tokens"]) for row in csv.DictReader(out.read_text().splitlines())] == LENGTHS


def test_the_rows_that_are_kept_for_the_page_are_the_librarys(chatty, save, tmp_path):
    path, options = save("a.jsonl", LINES), Options(None, None, {}, True, True)

    def attempt(twin):
        given = (batches_in([path], None, "utf-8"), "liar", twin, options, lambda _: None, Settings(), silent)
        return measure_into(tmp_path, {path: path.name}, *given)

    assert DROPPED in on_engine(attempt, liar(chatty), len(LINES), Settings()).engine_dropped
    kept = kept_in(tmp_path)
    assert [entry.tokens for entry in kept.table.entries(range(2 * len(ROWS))).values()] == LENGTHS
    assert b"".join(sound_jsonl(kept)).decode() == LINES


def test_a_worker_that_dies_of_the_engine_leaves_the_work_to_the_library(chatty):
    summary = dataset(ROWS, liar(chatty, dies=True))
    assert (summary.tokens, summary.engine) == (sum(LENGTHS), "tokenizers")
    assert "out of memory" in summary.engine_dropped


def is_by_the_library_alone(summary):
    return (summary.tokens, summary.engine, summary.engine_dropped) == (sum(LENGTHS), "tokenizers", None)


def test_a_generator_stays_on_the_library(chatty):
    assert is_by_the_library_alone(dataset(iter(ROWS), liar(chatty)))


def test_the_setting_turns_the_engine_off(chatty):
    assert is_by_the_library_alone(dataset(ROWS, liar(chatty), access=Access(Settings(fast_engine=False))))


@pytest.mark.linux
@pytest.mark.parametrize("is_input", [True, False])
def test_a_pipe_on_either_side_keeps_the_job_on_the_library(chatty, save, tmp_path, is_input):
    os.mkfifo(pipe := tmp_path / "pipe.jsonl")
    other_end = (lambda: pipe.write_text(LINES)) if is_input else pipe.read_text
    threading.Thread(target=other_end, daemon=True).start()
    source, keep = (pipe, None) if is_input else (save("a.jsonl", LINES), pipe)
    assert is_by_the_library_alone(dataset(source, liar(chatty), keep=keep))


def test_the_real_engine_gives_the_librarys_report_and_rows(chatty, save):
    pytest.importorskip("fastokens")
    chat = {"messages": [{"role": "user", "content": "Tea 🍵?"}, {"role": "assistant", "content": "是"}]}
    path = save("a.jsonl", LINES + (json.dumps(chat) + "\n") * 50)
    fast, slow = [], []
    with ThreadPoolExecutor(1) as one_process:
        summary = dataset(path, chatty, take_rows=fast.extend, executor=one_process)
    expected = dataset(path, chatty, take_rows=slow.extend, access=Access(Settings(fast_engine=False)))
    assert (summary, fast) == (expected, slow)
    assert (summary + expected).engine == "fastokens, tokenizers"
