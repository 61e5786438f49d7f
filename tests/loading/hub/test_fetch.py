"""When the Hub is asked again, and what stands in when it is away."""

import time

import pytest
from huggingface_hub import constants, hf_hub_download

import tokviz
from tests.loading.hub.caches import MODEL, NEWER, age, scanned_refs
from tests.loading.small import ids


@pytest.fixture
def later(monkeypatch):
    def move_clock(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return move_clock


def cache_as_transformers_does():
    for name in ("tokenizer.json", "tokenizer_config.json", "vocab.txt"):
        hf_hub_download("org/tea", name)


def test_what_another_program_cached_long_ago_is_refreshed(hub, tmp_path):
    old = hub.add("org/tea", MODEL)
    cache_as_transformers_does()
    age(tmp_path)
    new = hub.add("org/tea", NEWER)
    assert ids(tokviz.load("org/tea")) == [2, 1]
    assert scanned_refs(tmp_path) == {old: {"main"}, new: set()}


def test_what_another_program_cached_takes_one_request_and_then_none(hub, restart):
    hub.add("org/tea", MODEL)
    cache_as_transformers_does()
    hub.requests.clear()
    for _ in range(2):
        assert ids(tokviz.load("org/tea")) == [1, 2]
        restart()
    assert len(hub.requests) == 1


def test_a_partial_snapshot_is_completed_and_used_as_it_is_only_when_told_to(hub, monkeypatch, restart):
    hub.add("org/tea", MODEL | {"chat_template.jinja": "hi"})
    hf_hub_download("org/tea", "tokenizer.json")
    hub.status = 503
    with pytest.raises(tokviz.LoadError, match="error 503"):
        tokviz.load("org/tea")
    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        assert ids(tokviz.load("org/tea")) == [1, 2]
    restart()
    hub.status = None
    assert tokviz.load("org/tea").profile.chat_templates == {"default": "hi"}
    assert hub.downloads.count("tokenizer.json") == 1


def test_a_cached_copy_does_not_stand_in_once_a_file_is_known_to_be_missing(hub):
    hub.add("org/tea", MODEL | {"chat_template.jinja": "hi"})
    cache_as_transformers_does()
    hub.intercept = lambda request: request.path.endswith(".jinja") and (503, {}, b"")
    for hub.status in (None, 503):
        with pytest.raises(tokviz.LoadError, match="error 503"):
            tokviz.load("org/tea")


def test_a_tokenizer_in_memory_is_refreshed_after_a_day(hub, later):
    hub.add("org/tea", MODEL)
    first = tokviz.load("org/tea")
    hub.add("org/tea", NEWER)
    later(86_000)
    assert tokviz.load("org/tea") is first
    later(1000)
    second = tokviz.load("org/tea")
    assert ids(second) == [2, 1]
    assert tokviz.load("org/tea") is second


def test_a_tokenizer_in_memory_follows_another_programs_download(hub):
    hub.add("org/tea", MODEL)
    tokviz.load("org/tea")
    hub.add("org/tea", NEWER)
    cache_as_transformers_does()
    assert ids(tokviz.load("org/tea")) == [2, 1]


def test_a_commit_is_never_looked_up_again(hub, restart, later):
    source = f"org/tea@{hub.add('org/tea', MODEL)}"
    tokviz.load(source)
    restart()
    later(1e9)
    hub.requests.clear()
    assert (ids(tokviz.load(source)), hub.requests) == ([1, 2], [])


@pytest.mark.parametrize("status", [403, 429, 503])
def test_a_hub_that_is_away_is_asked_once_in_ten_minutes(hub, restart, later, status):
    hub.add("org/tea", MODEL)
    cache_as_transformers_does()
    hub.add("org/tea", NEWER)
    hub.requests.clear()
    hub.status = status
    for _ in range(2):
        restart()
        assert ids(tokviz.load("org/tea")) == [1, 2]
        assert len(hub.requests) == 2  # For the listing, and for one file.
    hub.status = None
    later(601)
    assert ids(tokviz.load("org/tea")) == [2, 1]


def test_one_cached_file_does_not_stand_in_for_the_whole_tokenizer(hub):
    hub.add("org/tea", MODEL)
    tokviz.load("org/tea/tokenizer.json")
    hub.status = 503
    with pytest.raises(tokviz.LoadError, match="is not cached"):
        tokviz.load("org/tea")
