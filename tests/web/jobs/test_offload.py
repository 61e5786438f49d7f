"""Untrusted tokenizers that pass their trial, and then misbehave on some short text."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import copy
from dataclasses import replace

import psutil
import pytest
from tokenizers import Tokenizer, models, normalizers

import tokviz
from tests.chats import ENDLESS, PLAIN
from tests.servers import running_server, wait_until
from tests.visitor import refusal
from tokviz.loading.access import Access
from tokviz.runtime.settings import Settings
from tokviz.runtime.workers import budgets, pool
from tokviz.web.jobs.offload import offloaded

LIMITS = {
    "TOKVIZ_MAX_UNTRUSTED_SECONDS": 8,
    "TOKVIZ_MAX_TEMPLATE_SECONDS": 1,
    "TOKVIZ_MAX_WORKER_BYTES": 1_000_000_000,
}


@pytest.fixture(scope="module")
def hasty(hub, tmp_path_factory):
    env = hub.environment(tmp_path_factory.mktemp("hasty")) | LIMITS
    with running_server("--public", "-t", "bytes", env=env) as running:
        yield running


def word_piece(normalizer=None):
    """Without a longest word, WordPiece takes hours over a long one. `aa` is [1, 2]."""
    vocab = {"[UNK]": 0, "a": 1, "##a": 2}
    engine = Tokenizer(models.WordPiece(vocab, unk_token="[UNK]", max_input_chars_per_word=10**9))
    engine.normalizer = normalizer
    return engine.to_str().encode()


@pytest.mark.parametrize("route", ["draw", pytest.param("tokenize", marks=pytest.mark.exhaustive)])
def test_one_that_hangs_is_stopped_and_then_works_again(hasty, hub, visit, route):
    hub.add("anyone/slow", {"tokenizer.json": word_piece()})
    ask = getattr(visit(hasty), route)
    assert "stopped after 8 seconds" in refusal(ask, "anyone/slow", "a" * 90_000)
    assert list(ask("anyone/slow", "aa")["ids"]) == [1, 2]


@pytest.mark.parametrize("route", ["draw", "tokenize"])
def test_one_that_fills_the_memory_takes_only_its_worker_down(hasty, visit, route):
    visitor = visit(hasty)
    source = visitor.upload_tokenizer("swelling.json", word_piece(normalizers.Replace("~", "a" * 100_000)))
    ask = getattr(visitor, route)
    message = refusal(ask, source, "~" * 1_000)
    assert "too much for this tokenizer" in message
    assert sys.platform != "linux" or "memory" in message
    assert list(ask(source, "aa")["ids"]) == [1, 2]


@pytest.mark.exhaustive
def test_explaining_a_token_has_the_same_limits(hasty, visit):
    visitor = visit(hasty)
    source = visitor.upload_tokenizer("slow.json", word_piece(normalizers.Replace("~", "a" * 100_000)))

    def explain(text):
        switches = {"addSpecial": True, "parseSpecial": True}
        return visitor.call(
            "explain", source=source, text=text, ids=[1, 2], starts=[0, 1], index=0, **switches
        )

    assert explain("aa")
    assert "stopped after 8 seconds" in refusal(explain, "a~")


@pytest.mark.exhaustive
def test_one_address_cannot_keep_the_workers_from_another(hasty, visit):
    eager, other = visit(hasty), visit(hasty)
    source = other.upload_tokenizer("slow.json", word_piece())
    with ThreadPoolExecutor() as threads:
        hanging = [threads.submit(refusal, eager.draw, source, "a" * 90_000) for _ in range(2)]
        wait_until(lambda: any(each.cpu_percent(0.2) > 10 for each in workers_of(hasty)))
        assert other.draw(source, "aa")["ids"].tolist() == [1, 2]
        assert not any(each.done() for each in hanging)


def test_a_text_does_not_wait_for_the_trials_and_checks_of_untrusted_tokenizers(monkeypatch):
    def run_here(budget, function, *args):
        with pool.turn(replace(budget, wait_seconds=0)):
            return function(*args)

    monkeypatch.setattr(pool, "run", run_here)
    access, upload = Access(Settings(public=True)), copy(tokviz.load("bytes"))
    upload.trusted = False
    trial = budgets.untrusted(access.settings)
    with ExitStack() as stack:
        for _ in range(trial.share):
            stack.enter_context(pool.turn(trial))
        assert offloaded(access, [upload], "aa", len, "aa") == 2


def test_a_template_keeps_its_own_limit_in_the_tokenizers_worker(hasty, visit):
    visitor = visit(hasty)
    source = visitor.upload_tokenizer("plain.json", word_piece())
    content = json.dumps({"messages": PLAIN, "template": ENDLESS})
    message = refusal(visitor.draw, source, content, True, True, "chat")
    assert "The template did not finish. It was stopped after 1 seconds." in message


def workers_of(server):
    return psutil.Process(server.process.pid).children()
