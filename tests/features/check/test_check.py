import os

import pytest
from hypothesis import given

import tokviz
from tests.texts import any_text
from tokviz.core.probes import PROBES
from tokviz.features.check.check import Excerpt

pytestmark = pytest.mark.network

GPT2, BERT, T5 = "openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"


def verdict(source, text=None):
    (row,) = tokviz.check(source, text).rows
    return row


def test_a_byte_level_tokenizer_passes_every_probe():
    result = tokviz.check([GPT2, "bytes"])
    row = result.rows[0]
    assert result.exact
    assert [trip.probe for trip in row.probes] == list(PROBES)
    assert (row.first_difference, row.excerpt, row.missing_characters) == (None, None, "")
    assert (row.algorithm, row.library, row.byte_tokens) == ("byte-level BPE", "tokenizers", 256)
    assert (row.unknown_token, row.unknown_id, row.unknown_ratio) == ("<|endoftext|>", 50256, 0)


def test_the_probes_tell_which_scripts_are_lost():
    row = verdict(T5)
    trips = {trip.probe: trip for trip in row.probes}
    assert not row.exact
    assert trips["Numbers"].exact
    assert "unknown" in trips["Chinese"].losses
    assert set(trips["Tabs"].losses) == {"whitespace"}
    assert row.excerpt.probe == "Latin with diacritics"
    assert set("<{\\茶") <= set(row.missing_characters)


def test_only_the_bad_character_of_an_unknown_word_is_missing():
    row = verdict(BERT, "hello tea🍵pot")
    assert (row.missing_characters, row.unknown_token, row.unknown_id) == ("🍵", "[UNK]", 100)
    assert row.unknown_ratio == 1 / 2
    assert row.excerpt == Excerpt("Text", "hello ", "tea🍵pot", "[UNK]")


def test_characters_that_come_back_changed_are_told_from_those_that_vanish():
    row = verdict(BERT, "Café\x04\nbar")
    assert (row.missing_characters, row.changed_characters) == ("\x04", "\nCé")


def test_a_byte_that_a_bpe_silently_drops_is_missing():
    row = verdict("HuggingFaceTB/SmolLM2-135M-Instruct", "a\x04b")
    assert (row.missing_characters, row.losses, row.unknown_ratio) == ("\x04", {"dropped": 1}, 0)


@pytest.mark.parametrize(
    ("text", "at", "written", "came_back"),
    [("hi\n", 2, "\n", ""), ("hi,", 2, ",", " ,"), (" ", 0, " ", "")],
)
def test_a_decoded_text_may_be_shorter_or_longer(text, at, written, came_back):
    row = verdict(BERT, text)
    assert (row.first_difference, row.excerpt.written, row.excerpt.came_back) == (at, written, came_back)


def test_an_empty_text_is_checked_rather_than_the_probes():
    result = tokviz.check(BERT, "")
    assert result.exact
    assert len(result.texts) == 1


@given(any_text)
def test_the_first_difference_ends_the_common_start(text):
    for source in (BERT, T5):
        decoded = tokviz.load(source).encode(text).decoded
        expected = None if decoded == text else len(os.path.commonprefix([text, decoded]))  # noqa: RUF071
        assert verdict(source, text).first_difference == expected


def test_a_run_with_a_failed_tokenizer_is_not_exact(tmp_path):
    result = tokviz.check([tmp_path / "missing.json", GPT2], "hi")
    assert "missing.json" in result.rows[0].error
    assert result.rows[1].exact
    assert not result.exact


def test_sources_may_come_from_an_iterator():
    result = tokviz.check(iter(["bytes", T5]), "2 ^ 8")
    assert [row.exact for row in result.rows] == [True, False]


def test_markers_in_a_right_to_left_excerpt_stay_whole():
    drawn = tokviz.check(T5, "مرحبا\x04")._repr_html_()
    assert "<bdi>&lt;unk&gt;</bdi>" in drawn and r"<bdi>\x04</bdi>" in drawn
