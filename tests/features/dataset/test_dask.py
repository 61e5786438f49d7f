"""Against a scheduler and workers that each test starts on loopback, each in a process of its own."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from click.testing import CliRunner

import tokviz
from tests.chats import PLAIN
from tokviz import dataset
from tokviz.cli.main import cli
from tokviz.features.dataset import batches
from tokviz.features.dataset.records import dataset_json
from tokviz.runtime.workers import executors

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.exhaustive
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def start(tmp_path_factory):
    """Starts a `dask` command, in a folder where no relative path leads to the data."""
    folder = tmp_path_factory.mktemp("dask")
    with ExitStack() as stack:

        def started(*arguments, first_on_path=Path(tokviz.__file__).parent.parent):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            environment = os.environ | {
                "PYTHONPATH": str(first_on_path),
                "DASK_TEMPORARY_DIRECTORY": str(folder),
            }
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=environment))
            stack.callback(process.kill)
            return process

        yield started


@pytest.fixture
def no_tokviz(tmp_path_factory):
    folder = tmp_path_factory.mktemp("path")
    (folder / "tokviz.py").write_text("raise ImportError")
    return folder


@pytest.fixture
def client(start, no_tokviz, tmp_path_factory):
    file = tmp_path_factory.mktemp("scheduler") / "address.json"
    scheduler = start("scheduler", "--port", "0", "--scheduler-file", file, first_on_path=no_tokviz)
    while not (file.exists() and file.read_text().endswith("}")):
        assert scheduler.poll() is None
        time.sleep(0.1)
    with distributed.Client(json.loads(file.read_text())["address"], set_as_default=False) as connected:
        yield connected


def worker(start, client, **chosen):
    return start("worker", client.scheduler.address, "--nthreads", "1", "--no-nanny", **chosen)


def test_the_report_is_the_local_one_though_a_worker_is_killed_midway(
    start, client, chatty, tmp_path, monkeypatch
):
    monkeypatch.setattr(batches, "TASK_BYTES", 2_000)
    monkeypatch.chdir(tmp_path)
    rows = [{"text": "tea " * (number % 23) if number % 97 else None} for number in range(2_000)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), "a.parquet", row_group_size=100)
    Path("b.jsonl").write_text("".join(json.dumps(row) + "\n" for row in [*rows, {"messages": PLAIN}]))
    Path("c.csv").write_text("text\n" + "tea\n" * 100)
    files, address = ["a.parquet", "b.jsonl", "c.csv"], client.scheduler.address
    workers = [worker(start, client) for _ in range(2)]
    client.wait_for_workers(2, timeout=120)
    killed_at = []

    def kill_one_that_has_work(doing, done, total):
        if not killed_at and done and all(client.has_what().values()) and len(client.has_what()) == 2:
            workers[0].kill()
            killed_at.append(done / total)

    summary = dataset(files, chatty, limit=40, dask=address, report=kill_one_that_has_work)
    expected = dataset(files, chatty, limit=40)
    assert 0 < killed_at[0] < 1 and len(client.nthreads()) == 1
    assert summary == expected and (summary.rows, summary.bad_rows) == (2 * 1_979 + 100, 2 * 21 + 1)

    arguments = ["dataset", *files, "-t", str(chatty), "--limit", "40", "--json"]
    printed = json.loads(CliRunner().invoke(cli, [*arguments, "--dask", address]).stdout)
    unlike = {"engine": None}  # It depends on how much each worker has to do.
    assert printed | unlike == json.loads(json.dumps(dataset_json(expected))) | unlike


def test_a_worker_without_this_tokviz_is_named(start, client, no_tokviz, save):
    worker(start, client, first_on_path=no_tokviz)
    path = save("a.txt", "tea\n")
    with pytest.raises(tokviz.InputError, match="has no tokviz"):
        dataset(path, "bytes", dask=client.scheduler.address)
    with pytest.raises(tokviz.InputError, match="a worker's address"):
        dataset(path, "bytes", dask=next(iter(client.nthreads())))
    (no_tokviz / "tokviz.py").write_text("__version__ = '0.0.1'")
    with pytest.raises(tokviz.InputError, match=r"has tokviz 0\.0\.1\. It must be"):
        dataset(path, "bytes", dask=client.scheduler.address)


def test_no_scheduler_and_no_dask_each_give_one_message(save, monkeypatch):
    monkeypatch.setattr(executors, "_SECONDS_TO_CONNECT", 0.3)

    def error_at(address):
        result = CliRunner().invoke(
            cli, ["dataset", str(save("a.txt", "a")), "-t", "bytes", "--dask", address]
        )
        assert (result.exit_code, len(result.stderr.splitlines())) == (2, 1)
        return result.stderr

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"No Dask scheduler answers at {address}" in error_at(address)
        deaf.listen()
        assert "no reply" in error_at(address)
        assert "No Dask scheduler answers" in error_at(address.replace("tcp", "http"))
        assert "--dask has no address" in error_at("")
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "--dask needs Dask" in error_at(address)
