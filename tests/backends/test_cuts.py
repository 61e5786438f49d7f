from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tests.backends import subjects
from tests.backends.tokenizer_json.test_chunking import wordy_text
from tests.engines import ENGINES
from tests.samples import sample
from tests.texts import any_text
from tokviz.backends.tokenizer_json.backend import JsonBackend

CUT = ("cl100k_base", "gpt-4o", "qwen-ranks", "tekken", "google-t5/t5-small", "FacebookAI/roberta-base")


@pytest.mark.parametrize("name", subjects.params(CUT))
@given(before=any_text, text=wordy_text, after=any_text, parse_special=st.booleans())
def test_a_cut_holds_in_any_longer_text(name, before, text, after, parse_special):
    backend, text = subjects.tokenizer(name).backend, text + " ab.\nab。，ab ab"
    whole = before + text + after
    cuts = [len(before) + cut for cut in backend.cuts(text)]
    assert cuts
    parts = [whole[start:end] for start, end in pairwise([0, *cuts, len(whole)])]
    joined = [token_id for ids in backend.encode(parts, parse_special) for token_id in ids]
    assert joined == list(backend.encode([whole], parse_special)[0])


@pytest.mark.network
def test_ranks_with_a_pattern_of_the_users_own_are_never_cut(tmp_path):
    lines = sample("qwen-ranks/qwen.tiktoken").read_bytes().splitlines(keepends=True)
    (ranks := tmp_path / "own.tiktoken").write_bytes(b"".join(lines[:1000]))
    assert list(tokviz.load(ranks, pattern="gpt2").backend.cuts("green tea")) == [5]
    assert list(tokviz.load(ranks, pattern=r"[^\n]+|\n").backend.cuts("green tea")) == []


@pytest.mark.parametrize(("added", "cuts"), [(["  ", "    "], [5, 9]), (["  ", " "], []), (["  t"], [])])
def test_added_indents_alone_leave_the_cuts_at_single_spaces(added, cuts):
    engine = ENGINES["composed"]()
    engine.add_tokens(added)
    backend, text = JsonBackend(engine), "green tea in    a cup"
    assert list(backend.cuts(text)) == cuts
    parts = [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]
    assert [token_id for part in parts for token_id in engine.encode(part).ids] == engine.encode(text).ids
