import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.features.dataset.liar import liar
from tokviz import TokvizError, dataset
from tokviz.features.dataset import batches
from tokviz.loading.access import Access
from tokviz.runtime.settings import Settings

TRUE = [{"text": f"row {number}"} for number in range(500)]
FIBS = [{"text": "one more fib"}] * 500


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def bytes_in(rows):
    return sum(len(row["text"]) for row in rows)


@pytest.fixture
def thread():
    with ThreadPoolExecutor(1) as executor:
        yield executor


@pytest.mark.parametrize("where", ["pool", "executor"])
def test_a_difference_stops_the_job_names_the_way_out_and_writes_no_file(chatty, tmp_path, thread, where):
    executor = thread if where == "executor" else None
    with pytest.raises(TokvizError, match="TOKVIZ_FAST_ENGINE=0"):
        dataset(FIBS, liar(chatty), keep=tmp_path / "kept.jsonl", executor=executor)
    assert not list(tmp_path.iterdir())


def test_the_command_ends_with_status_2_and_no_rows(run, chatty, save, tmp_path, monkeypatch):
    monkeypatch.setattr("tokviz.features.dataset.dataset.load_with", lambda *_: liar(chatty))
    data = save("a.jsonl", jsonl(FIBS))
    result = run("dataset", data, "-t", "bytes", "--rows", tmp_path / "rows.csv")
    assert (result.exit_code, result.stdout, list(tmp_path.iterdir())) == (2, "", [data])
    assert "TOKVIZ_FAST_ENGINE=0" in result.stderr


@pytest.mark.exhaustive
def test_a_worker_that_dies_of_the_engine_names_the_way_out(chatty):
    with pytest.raises(TokvizError, match=r"memory.*TOKVIZ_FAST_ENGINE=0"):
        dataset(TRUE, liar(chatty, dies=True))


def test_the_setting_turns_the_engine_off(chatty):
    summary = dataset(FIBS, liar(chatty), access=Access(Settings(fast_engine=False)))
    assert (summary.tokens, summary.engine) == (bytes_in(FIBS), "tokenizers")


@pytest.mark.parametrize(("rows", "engine"), [(TRUE[:1], "tokenizers"), (TRUE, "fastokens")])
def test_a_generator_gets_the_engine_if_it_is_long_enough(chatty, thread, monkeypatch, rows, engine):
    monkeypatch.setattr(batches, "BATCH_CHARACTERS", 1)  # So that several are read ahead.
    taken = []
    summary = dataset(iter(rows), liar(chatty), take_rows=taken.extend, executor=thread)
    assert [row.tokens for row in taken] == [len(row["text"]) for row in rows]
    assert summary.engine == engine


@pytest.mark.linux
def test_a_pipe_gets_the_engine(chatty, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.jsonl")
    threading.Thread(target=pipe.write_text, args=[jsonl(TRUE)], daemon=True).start()
    summary = dataset(pipe, liar(chatty))
    assert (summary.tokens, summary.engine) == (bytes_in(TRUE), "fastokens")


@pytest.mark.slow
def test_the_real_engine_gives_the_librarys_report_and_rows(chatty, save, thread):
    pytest.importorskip("fastokens")
    chat = {"messages": [{"role": "user", "content": "Tea 🍵?"}, {"role": "assistant", "content": "是"}]}
    path = save("a.jsonl", jsonl(TRUE + [chat] * 50))
    fast, slow = [], []
    summary = dataset(path, chatty, take_rows=fast.extend, executor=thread)
    expected = dataset(path, chatty, take_rows=slow.extend, access=Access(Settings(fast_engine=False)))
    assert (summary, fast) == (expected, slow)
    assert (summary + expected).engine == "fastokens, tokenizers"
