import io
import pickle
import sys

import numpy as np
import pytest

import tokviz
from tests.engines import ENGINES
from tokviz.backends.tokenizer_json import fast
from tokviz.backends.tokenizer_json.backend import JsonBackend
from tokviz.core.engine import EngineDiffers
from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.cache import Loaded, TokenizerCache
from tokviz.runtime.settings import Settings

pytest.importorskip("fastokens")

LONG = "the zebra said no to the other cat\n" * 1_000
PLENTY = 10**9


@pytest.fixture(autouse=True)
def a_smaller_text_is_long(monkeypatch):
    monkeypatch.setattr("tokviz.core.tokenizer._LONG_TEXT", 20_000)
    monkeypatch.setattr("tokviz.core.tokenizer.CORES", 1)
    monkeypatch.setattr("tokviz.features.count.count.CORES", 1)


class Watched(JsonBackend):
    """Its engine gives a wrong first id for any text with `lie` in it, and fails on one with `fail`."""

    def __init__(self, lie=None, fail=None):
        super().__init__(ENGINES["one character into several"]())
        self.lie, self.fail, self.given = lie, fail, 0

    def build_fast_engine(self):
        honest = super().build_fast_engine()

        def encode(texts, parse_special):
            self.given += sum(map(len, texts))
            if self.fail and any(self.fail in text for text in texts):
                raise ValueError("match limit exceeded")
            rows = zip(texts, honest(texts, parse_special), strict=True)
            return [np.append(0, ids) if self.lie and self.lie in text else ids for text, ids in rows]

        return encode


def watched(**faults):
    return Tokenizer("small", Watched(**faults))


def librarys(tokenizer, text):
    return tokenizer.backend.engine.encode(text).ids


def test_a_long_text_goes_to_the_engine_and_a_short_one_does_not():
    tokenizer = watched()
    tokenizer.encode(LONG[:10_000])
    assert not tokenizer.backend.given
    assert tokenizer.encode(LONG).ids.tolist() == librarys(tokenizer, LONG)
    assert tokenizer.backend.given >= len(LONG)


def test_work_that_does_not_repay_the_build_stays_with_the_library():
    tokenizer = watched()
    small, large = (tokenizer.for_bulk(size, Settings()) for size in (1_000, PLENTY))
    for bulk in (small, large):
        assert list(bulk.batch_ids(["the cat"])[0]) == librarys(tokenizer, "the cat")
    assert (small.engine, large.engine) == ("tokenizers", "fastokens")


def test_a_bulk_stays_on_the_engine_in_another_process():
    bulk = pickle.loads(pickle.dumps(watched().for_bulk(PLENTY, Settings())))
    bulk.batch_ids(["the cat"])
    assert bulk.engine == "fastokens"


@pytest.mark.parametrize("why", ["turned off", "no wheel"])
def test_without_it_nothing_changes(monkeypatch, why):
    if why == "turned off":
        monkeypatch.setenv("TOKVIZ_FAST_ENGINE", "0")
    else:
        monkeypatch.setattr(fast, "find_spec", lambda name: None)
    tokenizer = watched()
    for each in (tokenizer, tokenizer.for_bulk(PLENTY, Settings.without_server())):
        assert each.encode(LONG).ids.tolist() == librarys(tokenizer, LONG)
    assert not tokenizer.backend.given


def test_diff_and_check_judge_the_library_even_once_the_engine_is_built():
    tokenizer = watched()
    tokenizer.encode(LONG)
    tokenizer.backend.given = 0
    assert tokviz.check([tokenizer], LONG).exact
    assert tokviz.diff(tokenizer, tokenizer, texts=[LONG]).same
    assert not tokenizer.backend.given


@pytest.mark.parametrize("lie", ["Ёжик", "<s>"], ids=["a script", "an added token"])
def test_the_probes_find_a_difference_that_the_job_does_not_hold(lie):
    with pytest.raises(EngineDiffers, match="TOKVIZ_FAST_ENGINE=0"):
        watched(lie=lie).for_bulk(PLENTY, Settings()).batch_ids(["the cat"])


@pytest.mark.parametrize("texts", [["zebra", "cat"] * 15_000, [LONG]], ids=["many short", "one long"])
def test_the_sample_finds_a_difference_that_the_probes_do_not(texts):
    with pytest.raises(EngineDiffers, match="other ids") as raised:
        watched(lie="zebra").for_bulk(PLENTY, Settings()).batch_ids(texts)
    assert "zebra" not in str(raised.value)  # A server shows it to the tokenizer's other users too.


def test_a_long_text_is_done_again_and_the_user_is_told(caplog):
    tokenizer = watched(lie="zebra")
    tokens = tokenizer.encode(LONG)
    assert tokens.ids.tolist() == librarys(tokenizer, LONG)
    assert "TOKVIZ_FAST_ENGINE=0" in caplog.text
    tokenizer.backend.given = 0
    tokenizer.encode(LONG)
    tokenizer.for_bulk(PLENTY, Settings()).batch_ids([LONG])
    assert not tokenizer.backend.given


def test_what_the_engine_fails_on_goes_to_the_library():
    tokenizer = watched(fail="zebra")
    assert tokenizer.encode(LONG).ids.tolist() == librarys(tokenizer, LONG)


def test_one_text_that_it_fails_on_leaves_the_others_to_the_engine_that_is_named(monkeypatch):
    bulk, texts = watched(fail="zebra").for_bulk(PLENTY, Settings()), ["a zebra", *["the cat"] * 100]
    expected, asked, library = bulk.backend.encode(texts, True), [], bulk.backend.encode
    monkeypatch.setattr(
        bulk.backend, "encode", lambda texts, flag: asked.extend(texts) or library(texts, flag)
    )
    assert list(map(list, bulk.batch_ids(texts))) == expected
    assert bulk.engine == "fastokens" and asked.count("the cat") < 10


def test_a_wheel_that_cannot_be_imported_leaves_the_work_to_the_library(monkeypatch):
    tokenizer = Tokenizer("small", JsonBackend(ENGINES["one character into several"]()))
    bulk = tokenizer.for_bulk(PLENTY, Settings())
    monkeypatch.setitem(sys.modules, "fastokens", None)
    assert list(bulk.batch_ids(["the cat"])[0]) == librarys(tokenizer, "the cat")
    assert bulk.engine == "tokenizers"


def test_a_count_of_standard_input_gets_the_engine_and_names_it(monkeypatch):
    tokenizer, text = watched(), LONG
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text.encode()))))
    counts = tokviz.count("-", [tokenizer])
    assert (counts[0].total, counts[0].engine) == (len(librarys(tokenizer, text)), "fastokens")
    assert "fastokens" in counts._repr_html_()


def test_a_count_stops_at_a_difference_and_names_the_way_out(tmp_path):
    (tmp_path / "a.txt").write_text(LONG)
    with pytest.raises(tokviz.TokvizError, match="TOKVIZ_FAST_ENGINE=0"):
        tokviz.count(tmp_path, [watched(lie="zebra")])


def test_the_engines_memory_counts_toward_the_limit_of_tokenizers_in_memory():
    cache, limits = TokenizerCache(), Settings(max_memory_bytes=1_000)

    def get(key):
        return cache.get(key, None, lambda: Loaded(watched(), 1, {}), limits)

    first, second = get("first"), get("second")
    assert get("first") is first
    second.encode(LONG)
    assert get("second") is second
    assert get("first") is not first
