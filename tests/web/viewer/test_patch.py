from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import normalizers

from tests.backends import subjects
from tests.edits import edit_at, patched
from tests.engines import ENGINES, small_tokenizer
from tests.texts import FRAGMENTS
from tokviz.backends.tokenizer_json.backend import JsonBackend
from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.access import Access
from tokviz.web.viewer import patch
from tokviz.web.viewer.answers import drawings_for
from tokviz.web.viewer.drawing import DrawRequest
from tokviz.web.viewer.patch import Edit

GPT2, BERT, T5 = "openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"
SMALL = ("several characters at once", "prefix space", "added words", "missing bytes", "end of word")
MORE = (T5, "FacebookAI/roberta-base", "gpt-4o")
FULL_MATRIX = [pytest.mark.network, pytest.mark.exhaustive]
SIDES = [
    *(pytest.param([name], id=name) for name in SMALL),
    *(pytest.param([name], id=name, marks=pytest.mark.network) for name in (GPT2, BERT)),
    pytest.param(["prefix space", "added words"], id="two"),
    *(pytest.param([name], id=name, marks=FULL_MATRIX) for name in MORE),
    pytest.param([GPT2, BERT, T5], id="three", marks=FULL_MATRIX),
]
PROSE = " on dog said no on corner go so on said dog"
WORDS = (
    " dog",
    " dog dog dog",
    " so",
    " said",
    " on",
    " DOG",
    "\non",
    ". so",
    "中文",
    "，中文",
    " да",
    PROSE,
)
parts = st.sampled_from(WORDS) | st.sampled_from(FRAGMENTS)
texts = st.lists(parts | st.just(PROSE), min_size=12, max_size=40).map("".join)
places = st.integers(0, 1000).map(lambda step: step / 1000) | st.sampled_from([0, 1])
edits = st.tuples(places, st.sampled_from([0, 0, 1, 3, 40]), st.lists(parts, max_size=3).map("".join))
switches = st.tuples(st.booleans(), st.booleans(), st.booleans(), st.none() | st.integers(1, 200))


class Page:
    """Holds a text and its picture. Short texts and excerpts make seams fall near every edit."""

    def __init__(self, tokenizers, text, switches=(True, True, False, None)):
        self.tokenizers, self.text, self.switches = tokenizers, text, switches
        self.answer = self.fresh()

    def request(self):
        return DrawRequest([], "text", self.text, *self.switches)

    def fresh(self):
        with mock.patch.object(patch, "_SHORT", 0):
            return drawings_for(self.tokenizers, self.request(), Access.local())

    def edit(self, place, removed, typed, context=60):
        """Whether a patch did it."""
        edit = Edit(**edit_at(self.text, place, removed, typed, context))
        self.text = self.text[:place] + typed + self.text[place + removed :]
        totals = [drawing["totals"] for drawing in self.answer["drawings"]]
        found = all(totals) and patch.patch_for(
            edit, self.tokenizers, [patch.Totals(**each) for each in totals], self.request()
        )
        self.answer = patched(self.answer, found) if found else self.fresh()
        return bool(found)

    def assert_as_fresh(self):
        fresh = self.fresh()
        assert plain(self.answer["differing"]) == plain(fresh["differing"])
        for ours, theirs in zip(self.answer["drawings"], fresh["drawings"], strict=True):
            # Labels that are no longer needed stay, and so do the totals of a text that has lost its cuts.
            needed = {token_id: ours["labels"].get(token_id) for token_id in theirs["labels"]}
            kept = {"labels": needed, "totals": theirs["totals"] and ours["totals"]}
            assert plain(ours | kept) == plain(theirs)


def plain(value):
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    return value.tolist() if isinstance(value, np.ndarray) else value


def tokenizer(name):
    return small_tokenizer(name) if name in ENGINES else subjects.tokenizer(name)


@pytest.mark.slow
@pytest.mark.parametrize("names", SIDES)
def test_a_patched_picture_equals_a_fresh_one(names):
    in_the_middle = []

    @given(text=texts, edits=st.lists(edits, min_size=1, max_size=3), switches=switches)
    def check(text, edits, switches):
        page = Page(list(map(tokenizer, names)), text, switches)
        for share, removed, typed in edits:
            place = round(share * len(page.text))
            inside = 60 < place < len(page.text) - removed - 60
            in_the_middle.append(page.edit(place, removed, typed) and inside)
            page.assert_as_fresh()

    check()
    assert sum(in_the_middle) >= 5


@pytest.mark.parametrize("name", ["comments removed", "one word with a prefix"])
def test_a_tokenizer_that_cannot_be_cut_asks_for_no_edits(name):
    assert Page([small_tokenizer(name)], PROSE * 100).answer["drawings"][0]["totals"] is None


def test_an_edit_that_changes_how_distant_text_is_placed_is_drawn_whole():
    page = Page([small_tokenizer("missing bytes")], PROSE * 5 + "한국어" + PROSE)
    assert page.edit(80, 0, " so")
    losses = plain(page.answer["drawings"][0]["marks"])
    assert not page.edit(80, 5, "<unk>")
    assert plain(page.answer["drawings"][0]["marks"]) != losses
    assert page.answer["drawings"][0]["totals"] is None


def test_the_first_loss_in_a_text_is_drawn_whole():
    page = Page([small_tokenizer("missing bytes")], "<unk>" + PROSE * 6)
    assert page.edit(200, 0, " so")
    page.edit(200, 0, "한국어")
    page.assert_as_fresh()


def test_one_loss_that_runs_across_cuts_stays_one():
    engine = ENGINES["composed"]()
    engine.normalizer = normalizers.NFKD()
    page = Page([Tokenizer("decomposing", JsonBackend(engine))], PROSE + " " + "한국，" * 100 + PROSE)
    assert len(page.answer["drawings"][0]["marks"]["starts"]) == 1
    page.edit(200, 0, "한")
    page.assert_as_fresh()


def test_colors_that_take_turns_down_a_long_run_are_drawn_whole(gpt2):
    page = Page([gpt2], PROSE + " dog" * 200 + PROSE)
    assert not page.edit(len(PROSE) + 400, 0, " dog")
    assert page.edit(len(PROSE) + 400, 0, " dog", context=500)
    page.assert_as_fresh()


def test_only_the_words_near_an_edit_are_encoded(gpt2):
    page = Page([gpt2], PROSE * 1000)
    with mock.patch.object(gpt2.backend, "encode", wraps=gpt2.backend.encode) as encode:
        assert page.edit(20_000, 0, "x", context=2000)
    assert 0 < sum(len(text) for call in encode.call_args_list for text in call.args[0]) < 500


def test_a_tokenizer_that_was_loaded_again_gives_no_patch():
    page = Page([small_tokenizer("composed")], PROSE * 10)
    assert page.edit(200, 0, "x")
    page.tokenizers = [Tokenizer("composed", page.tokenizers[0].backend)]
    assert not page.edit(200, 0, "x")
