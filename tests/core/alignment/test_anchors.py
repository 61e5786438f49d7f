"""Spans after a normalizer has replaced long runs, held to the library's own offsets."""

import re
from functools import cache
from unittest import mock

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer as Engine
from tokenizers import normalizers

import tokviz
from tests.engines import LONG_RUNS, cleaning, small_tokenizer
from tests.rules import assert_obeys_the_rules
from tests.texts import any_text
from tokviz.backends.tokenizer_json.backend import JsonBackend
from tokviz.core.tokenizer import Tokenizer

SMALL = "long runs replaced"
T5 = "google-t5/t5-small"
REAL = [pytest.param(source, marks=pytest.mark.network) for source in ("google-bert/bert-base-uncased", T5)]

lengths = st.sampled_from([2, 3, 20, 60, 700])
words = st.sampled_from(["the", "cat", "The cat said", "email", "12", "no.", "(a)", "café", "<", "e"])
long_runs = st.one_of(
    lengths.map(lambda length: "." * length),
    st.builds(lambda word, length: f"<!--{f' {word}' * length}-->", words, lengths),
    lengths.map(lambda length: f'<a href="{"the/cat/" * length}">'),
    lengths.map(lambda length: f"{'mail' * length}@cat.org"),
)
texts = st.lists(
    st.tuples(words | long_runs, st.sampled_from([" ", " ", "\n", ""])).map("".join), max_size=14
)


@cache
def cleaned(source):
    if source == SMALL:
        return small_tokenizer(SMALL)
    engine = Engine.from_str(tokviz.load(source).backend.engine.to_str())
    engine.normalizer = normalizers.Sequence([*cleaning(), engine.normalizer])
    return Tokenizer(source, JsonBackend(engine))


def bare(text, start, end):
    """A span without white space at its edges, which libraries place loosely."""
    inside = text[start:end]
    return (end - len(inside.lstrip()), start + len(inside.rstrip())) if inside.strip() else None


@pytest.mark.slow
@pytest.mark.parametrize("source", [SMALL, *REAL])
@given(text=texts.map("".join))
@example(text="the <!-- a cat -->\n12")
def test_a_token_that_touches_no_replaced_run_has_the_librarys_offsets(source, text):
    tokens = cleaned(source).encode(text, add_special=False)
    offsets = tokens.tokenizer.backend.engine.encode(text, add_special_tokens=False).offsets
    runs = [found.span() for pattern in LONG_RUNS for found in re.finditer(pattern, text)]
    for token, (start, end) in zip(tokens, offsets, strict=True):
        if token.data.strip() and not any(first <= end and start <= last for first, last in runs):
            assert bare(text, token.start, token.end) == bare(text, start, end)
    assert_obeys_the_rules(tokens)


def test_the_tokens_of_a_replacement_cover_what_it_replaced():
    tokens = cleaned(SMALL).encode("to lima@cat.org ali@cat.org")
    covered = dict.fromkeys(tokens.text[token.start : token.end].strip() for token in tokens)
    assert list(covered)[-2:] == ["lima@cat.org", "ali@cat.org"]
    assert [(loss.kind, loss.came_back) for loss in tokens.losses] == [("normalized", "[email]")] * 2


@pytest.mark.network
def test_control_characters_that_shift_the_librarys_offsets_shift_no_span():
    text = "\x01\x01" + ("hello" + "." * 90 + " good bell ") * 3
    tokens = cleaned(T5).encode(text, add_special=False)
    covered = [text[token.start : token.end].strip() for token in tokens if token.piece != "."]
    assert covered == ["hello", "good", "bell"] * 3


def test_an_added_token_keeps_characters_that_would_vanish_alone():
    tokens = small_tokenizer("punctuation removed").encode("龘<s>")
    assert [(loss.start, loss.end, loss.kind) for loss in tokens.losses] == [(0, 1, "unknown")]


@pytest.mark.slow
@pytest.mark.parametrize("name", [SMALL, "several characters at once", "missing bytes"])
@given(
    parts=st.lists(any_text | st.sampled_from(["e\u0301", "``", "a@b.org", "...", "<!-- a -->"]), max_size=5)
)
def test_replacements_among_any_text_obey_the_rules(name, parts):
    assert_obeys_the_rules(small_tokenizer(name).encode("".join(parts)))


def test_the_library_is_asked_only_about_the_chunk_that_holds_a_replacement():
    tokenizer, prose = small_tokenizer("comments removed"), "the cat said hello to the dog "
    chunks = [prose, f"<!--{prose}-->{prose}", prose]
    with (
        mock.patch.object(JsonBackend, "chunks", return_value=chunks),
        mock.patch.object(JsonBackend, "offsets", autospec=True, side_effect=JsonBackend.offsets) as asked,
    ):
        losses = tokenizer.encode("".join(chunks)).losses
    assert (losses[0].start, losses[-1].end) == (len(prose), 2 * len(prose) + len("<!---->"))
    assert [call.args[1] for call in asked.call_args_list] == [chunks[1:2]]
