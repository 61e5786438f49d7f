import gzip
import json
import multiprocessing
import os
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tests.chats import PLAIN
from tokviz import dataset
from tokviz.features.dataset import batches
from tokviz.features.dataset.records import dataset_json

LINES = [
    *(b'{"text": "a"}', '{"text": "\ufeff茶\u2028🍵", "note": "unread"}'.encode(), b"", b"  ", b"{"),
    *(b'{"text": "\xe9"}', b'\xef\xbb\xbf{"text": "b"}', b'{"text": "' + b"long " * 30 + b'"}'),
]
texts = st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from([b"\n", b"\r\n", b"\r"])), max_size=25)


@pytest.fixture(scope="module")
def threads():
    with ThreadPoolExecutor(3) as executor:
        yield executor


def all_of(files, source, folder, **chosen):
    """The report in its order, every row's figures, and the kept rows."""
    rows, keep = [], folder / "kept.jsonl"
    summary = dataset(files, source, limit=20, take_rows=rows.extend, keep=keep, **chosen)
    return json.dumps(dataset_json(summary) | {"engine": None}), rows, keep.read_bytes()


@pytest.mark.slow
@given(texts, st.sampled_from(["a.jsonl", "a.txt"]), st.integers(1, 200), st.booleans())
def test_lines_give_the_same_wherever_their_file_is_cut(threads, tmp_path_factory, lines, name, size, marked):
    folder = tmp_path_factory.mktemp("cut")
    body = b"".join(line + end for line, end in lines)
    (folder / name).write_bytes(b"\xef\xbb\xbf" * marked + b'{"text": "first"}\n' * 3 + body + LINES[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "TASK_BYTES", size)
        spread = all_of(folder / name, "bytes", folder, executor=threads, plain=name == "a.txt")
    assert spread == all_of(folder / name, "bytes", folder, plain=name == "a.txt")


@pytest.fixture
def mixed(tmp_path, monkeypatch):
    """A folder of every form, named by a relative path, with each file in several tasks."""
    monkeypatch.setattr(batches, "TASK_BYTES", 100)
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "data").mkdir()
    rows = [{"text": "tea " * (number % 9) if number % 7 else None, "id": number} for number in range(40)]
    lines = "".join(json.dumps(row) + "\n" for row in [*rows, {"messages": PLAIN}])
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), folder / "a.parquet", row_group_size=6)
    (folder / "b.jsonl").write_text(lines)
    (folder / "c.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    (folder / "d.csv").write_text('words\n"two\nlines"\n' + "tea\n" * 50)
    (folder / "e.json").write_text(json.dumps(rows))
    (folder / "f.log").write_text("name,city\n" + "a,b\n" * 60)
    (folder / "g.jsonl").write_text("")
    return folder.name


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["threads", pytest.param("processes", marks=pytest.mark.exhaustive)])
def test_an_executor_gives_the_local_report_and_is_left_as_it_was(mixed, chatty, tmp_path, kind, monkeypatch):
    monkeypatch.delenv("TRANSFORMERS_VERBOSITY")
    spawn, environment = multiprocessing.get_context("spawn"), dict(os.environ)
    with ThreadPoolExecutor(2) if kind == "threads" else ProcessPoolExecutor(2, spawn) as executor:
        assert all_of(mixed, chatty, tmp_path, executor=executor) == all_of(mixed, chatty, tmp_path)
        assert dataset(mixed, chatty, executor=executor) == dataset(mixed, chatty)  # In whole files.
        assert executor.submit(abs, -1).result() == 1
    assert dict(os.environ) == environment


@pytest.mark.parametrize(("encoding", "text"), [("utf-16", "\u0a0aé\n"), ("cp1252", "é\n")])
def test_another_encoding_is_read_as_a_whole(threads, save, monkeypatch, encoding, text):
    monkeypatch.setattr(batches, "TASK_BYTES", 10)
    summary = dataset(
        save("a.txt", (text * 30).encode(encoding)), "bytes", encoding=encoding, executor=threads
    )
    assert summary.longest[0].content == {"text": text.strip()} and len(summary.lengths) == 1


def test_only_a_few_tasks_are_under_way_and_progress_ends_at_the_total(save, monkeypatch):
    monkeypatch.setattr(batches, "TASK_BYTES", 10)
    sent, taken, ahead, reports = [], [], [], []

    class Counting(ThreadPoolExecutor):
        def submit(self, *args):
            sent.append(None)
            ahead.append(len(sent) - len(taken))
            return super().submit(*args)

    with Counting(2) as executor:
        watching = {"take_rows": taken.append, "report": lambda *said: reports.append(said)}
        dataset(save("a.txt", "a line of text\n" * 100), "bytes", executor=executor, **watching)
    assert (len(sent), max(ahead), reports[-1]) == (100, 9, ("Rows measured: 100", 1500, 1500))


def test_a_path_that_workers_do_not_see_is_named(save):
    path = save("a.txt", "tea\n")

    class Elsewhere(ThreadPoolExecutor):
        def submit(self, *args):
            path.unlink()
            return super().submit(*args)

    with Elsewhere(1) as executor, pytest.raises(tokviz.InputError, match=r"does not see .*a\.txt"):
        dataset(path, "bytes", executor=executor)


def test_an_executor_that_cannot_be_used_gives_the_cause(save, threads):
    path, closed = save("a.txt", "tea\n"), ThreadPoolExecutor(1)
    closed.shutdown()

    class Lost(Executor):
        def submit(self, *args):
            (future := Future()).cancel()
            return future

    for chosen, message in (
        ({"executor": Lost()}, "was stopped"),
        ({"executor": closed}, "executor failed.*after shutdown"),
        ({"executor": 4}, "type int"),
        ({"executor": threads, "dask": "inproc://a"}, "Give one"),
    ):
        with pytest.raises(tokviz.InputError, match=message):
            dataset(path, "bytes", **chosen)
