from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Regex, pre_tokenizers

from tests.backends.subjects import params, tokenizer
from tests.engines import ENGINES, small_tokenizer
from tests.samples import HUB_MODELS
from tests.texts import FRAGMENTS
from tokviz.backends.tokenizer_json import chunking
from tokviz.backends.tokenizer_json.backend import JsonBackend

WORDS = ("ab", "cd", "the", "'ll", " ab", " cd", " the", "\nab", "中文", "。中文", "，中文", ".", " да", "да")
wordy_text = st.lists(st.sampled_from(WORDS) | st.sampled_from(FRAGMENTS), min_size=10, max_size=40).map(
    "".join
)


def cut_everywhere(backend, text):
    with mock.patch.object(chunking, "CHUNK", 0):
        return backend._chunker.cut(text)


@pytest.mark.slow
@pytest.mark.parametrize("source", [*params(HUB_MODELS), *ENGINES])
@given(text=wordy_text, parse_special=st.booleans())
def test_chunks_give_the_ids_of_the_whole(source, text, parse_special):
    backend = (small_tokenizer(source) if source in ENGINES else tokenizer(source)).backend
    chunks = cut_everywhere(backend, text)
    assert "".join(chunks) == text
    joined = [token_id for ids in backend.encode(chunks, parse_special) for token_id in ids]
    assert joined == backend.encode([text], parse_special)[0]


@pytest.mark.parametrize("source", params(HUB_MODELS))
def test_long_prose_is_cut_and_keeps_the_librarys_ids(source):
    loaded, text = tokenizer(source), "Some words, and 12 more.\n" * 4000
    assert len(loaded.backend.chunks(text)) > 40
    assert loaded.encode(text).ids.tolist() == loaded.backend.engine.encode(text).ids


def test_a_split_pattern_that_is_not_known_to_be_local_is_never_cut():
    engine = ENGINES["no unknown token"]()
    engine.pre_tokenizer = pre_tokenizers.Split(Regex(r'"[^"]*"| ?\p{L}+'), "isolated")
    text = 'ab cd "ab cd ab cd" ab cd'
    assert cut_everywhere(JsonBackend(engine), text) == [text]


@given(
    edits=st.lists(st.tuples(st.integers(0, 9000), st.integers(0, 9), wordy_text, st.booleans()), max_size=3)
)
def test_reusing_the_chunks_that_an_edit_left_alone_changes_no_id(gpt2, edits):
    text = "".join(f"Line {number} of <|endoftext|> some words.\n" for number in range(250))
    for position, removed, typed, parse_special in edits:
        text = text[:position] + typed + text[position + removed :]
        whole = gpt2.batch_ids([text], parse_special)[0]
        with mock.patch("tokviz.core.tokenizer._CHARACTERS_CACHED", 15_000):  # So that it is emptied too.
            assert gpt2.encode(text, parse_special=parse_special).ids.tolist() == whole


def test_typing_at_the_end_encodes_only_the_last_chunk_again(gpt2):
    text = " ".join(f"word number {number}" for number in range(3000))
    gpt2.encode(text)
    with mock.patch.object(gpt2.backend, "encode", wraps=gpt2.backend.encode) as encode:
        gpt2.encode(text + "!")
    assert [len(call.args[0]) for call in encode.call_args_list] == [1]
