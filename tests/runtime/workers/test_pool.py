import itertools
import os
import sys
import threading
import time
from contextlib import ExitStack
from dataclasses import replace

import psutil
import pytest

import tokviz
from tests.servers import wait_until
from tokviz.runtime.settings import Settings
from tokviz.runtime.trust import caller
from tokviz.runtime.workers import budgets, pool
from tokviz.runtime.workers.worker import Stopped, Worker


def budget(**changes):
    return replace(budgets.job(Settings()), **changes)


def identify(tokenizer):
    print("a library that prints does not break the pipe")
    return id(tokenizer), tokenizer.encode("a").ids.tolist()


def count_then_hang():
    yield os.getpid()
    time.sleep(600)


def report_then_hang(report):
    report("Process", os.getpid(), None)
    time.sleep(600)


def count_on_disk(file):
    for number in range(100):
        file.write_text(str(number))
        yield bytes(1_000_000)


def refuse():
    raise tokviz.InputError("No.")


def nested(inner, job, *args):
    return os.getpid(), pool.run(inner, job, *args)


def test_a_tokenizer_is_sent_to_a_worker_once():
    first, second = (pool.run(budget(), identify, tokviz.load("bytes")) for _ in range(2))
    assert first == second and first[1] == [1, 101, 2]


def test_an_error_for_the_user_arrives_as_it_is_and_the_worker_lives_on():
    process_id = pool.run(budget(), os.getpid)
    with pytest.raises(tokviz.InputError, match=r"^No\.$"):
        pool.run(budget(), refuse)
    assert pool.run(budget(), os.getpid) == process_id


def test_a_warm_worker_follows_the_working_directory(tmp_path, monkeypatch):
    pool.run(budget(), os.getpid)
    monkeypatch.chdir(tmp_path)
    assert pool.run(budget(), os.getcwd) == str(tmp_path)


def test_a_job_past_its_time_is_stopped_in_its_budgets_words():
    with pytest.raises(Stopped, match=r"^Too slow\. It was stopped after 0\.2 seconds"):
        pool.run(budget(seconds=0.2, failure="Too slow. {cause}"), time.sleep, 600)


def count_for_ever():
    yield from itertools.count()


def read_for_seconds(stream, seconds=20):
    """Slowly, so that the next value is always waiting."""
    for _ in itertools.islice(stream, seconds * 100):
        time.sleep(0.01)


@pytest.mark.slow
def test_a_job_that_yields_quickly_is_stopped_at_its_time():
    with pytest.raises(Stopped, match=r"after 0\.2 seconds"):
        read_for_seconds(pool.stream(budget(seconds=0.2), count_for_ever))


def test_raising_from_the_tick_stops_a_job_that_yields_quickly():
    cancelled = threading.Event()

    def tick():
        if cancelled.is_set():
            raise TimeoutError

    stream = pool.stream(budget(), count_for_ever, tick=tick)
    next(stream)
    cancelled.set()
    with pytest.raises(TimeoutError):
        next(stream)


def test_a_job_past_its_memory_is_stopped_where_the_system_can():
    if sys.platform == "linux":
        with pytest.raises(Stopped, match="memory"):
            pool.run(budget(memory=100_000_000), bytearray, 500_000_000)
    assert len(pool.run(budget(memory=100_000_000), bytearray, 1000)) == 1000


def test_a_process_that_dies_is_reported():
    with pytest.raises(Stopped, match="died"):
        pool.run(budget(), os._exit, 3)


def test_giving_up_a_stream_kills_its_process():
    stream = pool.stream(budget(), count_then_hang)
    process_id = next(stream)
    stream.close()
    assert not psutil.pid_exists(process_id)


def test_raising_from_the_report_kills_the_process():
    def cancel(doing, done, total):
        if doing == "Process":
            raise TimeoutError(done)

    with pytest.raises(TimeoutError) as caught:
        pool.run(budget(), report_then_hang, report=cancel)
    assert not psutil.pid_exists(caught.value.args[0])


@pytest.mark.slow
def test_a_job_does_not_run_far_ahead_of_its_reader(tmp_path):
    stream = pool.stream(budget(), count_on_disk, tmp_path / "count")
    next(stream)
    time.sleep(0.5)
    assert int((tmp_path / "count").read_text() or 0) < 10
    assert len(list(stream)) == 99


@pytest.mark.slow
def test_a_job_in_a_job_starts_no_process_and_keeps_its_own_limit():
    outer, inner = pool.run(budget(), nested, budget(), os.getpid)
    assert outer == inner != os.getpid()
    with pytest.raises(Stopped, match=r"^Inner\. It was stopped after 0\.2 seconds"):
        pool.run(budget(), nested, budget(seconds=0.2, failure="Inner. {cause}"), time.sleep, 600)


@pytest.mark.slow
@pytest.mark.parametrize("limit", [{"idle_seconds": 0}, {"idle_seconds": 0.1}, {"idle_bytes": 1}], ids=str)
def test_an_idle_worker_ends_after_its_time_or_when_it_holds_too_much(monkeypatch, limit):
    monkeypatch.setattr(pool, "_PAUSE_SECONDS", 0)
    process_id = pool.run(budget(**limit), os.getpid)
    assert wait_until(lambda: not psutil.pid_exists(process_id), 30)


def test_a_worker_that_dies_while_idle_leaves_no_zombie_and_is_not_used_again():
    process_id = pool.run(budget(), os.getpid)
    psutil.Process(process_id).kill()
    wait_until(lambda: not psutil.pid_exists(process_id), 30)
    assert pool.run(budget(), abs, -1) == 1


def test_a_worker_of_low_priority_gets_no_other_work():
    assert pool.run(budget(niceness=5), os.getpid) != pool.run(budget(), os.getpid)


def test_in_public_one_address_gets_a_share_of_the_workers():
    shared = replace(budgets.job(Settings(public=True, max_jobs=4)), wait_seconds=0)

    def take(stack, address):
        stack.callback(caller.reset, caller.set(address))
        stack.enter_context(pool.turn(shared))

    with ExitStack() as stack:
        for address, admitted in zip("aaabbc", [True, True, False, True, True, False], strict=True):
            if admitted:
                take(stack, address)
            else:
                with pytest.raises(pool.Busy, match="busy with other jobs"):
                    take(stack, address)


def test_whoever_waits_comes_before_one_who_asks_again():
    single, order, waiting = budget(size=1, wait_seconds=None), [], threading.Event()

    def wait_for_a_turn():
        with pool.turn(single, waiting.set):
            order.append("waited")

    other = threading.Thread(target=wait_for_a_turn)
    with pool.turn(single):
        other.start()
        waiting.wait()
    with pool.turn(single):
        order.append("again")
    other.join()
    assert order == ["waited", "again"]


def test_a_worker_ignores_ctrl_c_while_it_still_imports(tmp_path, monkeypatch, capfd):
    (tmp_path / "tokviz.py").write_text("import os, signal\nsignal.raise_signal(signal.SIGINT)\nos._exit(0)")
    monkeypatch.syspath_prepend(tmp_path)
    worker = Worker(0)
    while worker.alive:
        time.sleep(0.01)
    worker.close()
    assert capfd.readouterr().err == ""


def test_busy_untrusted_tokenizers_leave_a_turn_for_all_other_work():
    public = Settings(public=True)
    untrusted = replace(budgets.untrusted(public), wait_seconds=0)
    with ExitStack() as stack:
        for address in range(untrusted.size):
            stack.callback(caller.reset, caller.set(str(address)))
            stack.enter_context(pool.turn(untrusted))
        for other in (budgets.job, budgets.batches, budgets.templates, budgets.checks, budgets.long_text):
            stack.enter_context(pool.turn(replace(other(public), wait_seconds=0)))
        with pytest.raises(pool.Busy):
            stack.enter_context(pool.turn(untrusted))
