import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tokviz
from tests.engines import small_tokenizer
from tests.loading.small import TEA, access, ids, words, write
from tokviz.loading.cache import Loaded, TokenizerCache
from tokviz.loading.load import load_with
from tokviz.runtime.settings import Settings


def test_ten_requests_together_share_one_load(hub):
    hub.add("org/tea", {"tokenizer.json": TEA})
    together = threading.Barrier(10)

    def ask(_):
        together.wait()
        return tokviz.load("org/tea")

    with ThreadPoolExecutor(10) as pool:
        assert len(set(pool.map(ask, range(10)))) == 1
    assert hub.downloads == ["tokenizer.json"]


def test_a_slow_load_does_not_hold_up_another():
    cache, started, release = TokenizerCache(), threading.Event(), threading.Event()

    late, quick = small_tokenizer("composed"), small_tokenizer("stripped")

    def slow():
        started.set()
        release.wait()
        return Loaded(late, 0, {})

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(cache.get, "a", None, slow, Settings())
        started.wait()
        assert cache.get("b", None, lambda: Loaded(quick, 0, {}), Settings()) is quick
        release.set()
        assert waiting.result() is late


@pytest.mark.parametrize("name", ["", "tokenizer/tokenizer.json"])
def test_a_changed_file_is_read_again(tmp_path, name):
    write(tmp_path, {"tokenizer/tokenizer.json": TEA})
    first = tokviz.load(tmp_path / name)
    assert tokviz.load(tmp_path / name) is first
    write(tmp_path, {"tokenizer/tokenizer.json": words("black", "tea", "green")})
    assert ids(tokviz.load(tmp_path / name)) == [3, 2]


@pytest.mark.parametrize(
    ("source", "merges"),
    [("encoder.json", "vocab.bpe"), ("encoder.json", "any name"), ("", "merges.log"), ("", "events.bpe")],
)
def test_every_file_that_was_read_is_watched_whatever_its_name(tmp_path, source, merges):
    pieces = [*"abcdefghijklmnopqrstuvwxyzĠ", "te", "ea"]
    write(tmp_path, {"encoder.json": {piece: at for at, piece in enumerate(pieces)}})
    write(tmp_path, {merges: "#version: 0.2\nt e\n"})
    first = tokviz.load(tmp_path / source)
    assert first.encode("tea").pieces == ["te", "a"]
    assert tokviz.load(tmp_path / source) is first
    write(tmp_path, {merges: "#version: 0.2\ne a\nt e\n"})
    assert tokviz.load(tmp_path / source).encode("tea").pieces == ["t", "ea"]
    (tmp_path / merges).unlink()
    with pytest.raises(tokviz.LoadError):
        tokviz.load(tmp_path / source)


def test_a_file_that_was_not_read_does_not_reload_the_one_beside_it(tmp_path):
    first = tokviz.load(write(tmp_path, {"tea.json": TEA}) / "tea.json")
    assert tokviz.load(write(tmp_path, {"notes.txt": "hi"}) / "tea.json") is first


def test_a_new_chat_template_is_noticed_but_new_weights_are_not(tmp_path):
    first = tokviz.load(write(tmp_path, {"tokenizer.json": TEA}))
    assert tokviz.load(write(tmp_path, {"model.safetensors": "1"})) is first
    changed = tokviz.load(write(tmp_path, {"chat_template.jinja": "hi"}))
    assert changed.profile.chat_templates == {"default": "hi"}
    assert changed.profile.roles == first.profile.roles == {"unk_token": "<unk>"}


def test_a_failure_is_not_remembered(hub):
    with pytest.raises(tokviz.LoadError):
        tokviz.load("org/tea")
    hub.add("org/tea", {"tokenizer.json": TEA})
    assert ids(tokviz.load("org/tea")) == [1, 2]


@pytest.mark.parametrize("limit", [{"max_tokenizers": 2}, {"max_memory_bytes": len(TEA) * 70}])
def test_the_tokenizer_used_longest_ago_makes_room(tmp_path, restart, limit):
    restart()
    write(tmp_path, dict.fromkeys("abc", TEA))
    a, b, a_again, _ = (load_with(tmp_path / name, access(**limit)) for name in "abac")
    assert a is a_again is load_with(tmp_path / "a", access(**limit))
    assert load_with(tmp_path / "b", access(**limit)) is not b
