from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer as Engine

import tokviz
from tests.backends import subjects
from tokviz import vocab
from tokviz.features.vocab.index import by_script
from tokviz.loading.access import Access
from tokviz.runtime.settings import Settings


@cache
def library_texts():
    engine = Engine.from_file(str(subjects.hub_file(subjects.GPT2)))
    return engine.decode_batch([[each] for each in range(50257)], skip_special_tokens=False)


def ids(source, *query, **choices):
    return [entry.id for entry in vocab(source, *query, **{"limit": None} | choices).tokens]


@given(query=st.text("etaTH é.\nの", min_size=2, max_size=3), ignore_case=st.booleans())
def test_a_search_finds_what_a_scan_of_the_librarys_decoded_tokens_does(gpt2, query, ignore_case):
    fold = str.lower if ignore_case else str
    expected = [token_id for token_id, text in enumerate(library_texts()) if fold(query) in fold(text)]
    assert ids(gpt2, query, ignore_case=ignore_case) == expected


def test_a_piece_is_found_by_its_own_spelling(gpt2):
    assert ids(gpt2, "Ġthe") == [262]
    assert ids(subjects.tokenizer(subjects.BERT), "##izer") == [17629]


def test_a_regular_expression_sees_each_token_alone(gpt2):
    assert ids(gpt2, r"^ ?yes\Z", by="regex") == [3763, 8505]
    assert ids(gpt2, r"^ yes\Z", by="regex", ignore_case=True) == [3363, 3763, 21560]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(", "not valid"),
        ("(" * 999 + ")" * 999, "not valid"),
        (r"(.*)(.*)(.*)(.*)(.*)(.*)(.*)(.*)\1\2\3\4\5\6\7\8(?<!.)(?=\n)", "too much work"),
        ("(a{9999}){99999}", "too much work"),
    ],
    ids=["broken", "deep", "slow", "huge"],
)
def test_a_bad_regular_expression_is_stopped_with_its_cause(gpt2, pattern, cause):
    seconds = 1 if cause == "too much work" else 60
    with pytest.raises(tokviz.InputError, match=cause):
        vocab(gpt2, pattern, by="regex", access=Access(Settings(max_template_seconds=seconds)))


def test_ids_and_ranges_include_both_ends(gpt2):
    assert ids(gpt2, "7, 10 - 12 50255- 999999", by="id") == [7, 10, 11, 12, 50255, 50256]


def test_a_comma_in_an_id_is_read_as_meant_or_refused(gpt2):
    assert ids(gpt2, "7, 50,256", by="id") == [7, 50256]
    assert ids(gpt2, "464,995", by="id") == [464, 995]  # GPT-2 has no id 464995.
    with pytest.raises(tokviz.InputError, match="50256"):
        ids(gpt2, "50,256", by="id")


@pytest.mark.network
def test_unused_ids_are_no_tokens():
    assert ids(subjects.tokenizer("cl100k_base"), "100255-100257", by="id") == [100255, 100257]


@pytest.mark.parametrize(("kind", "total"), [("partial", 344), ("byte", 256), ("special", 1), ("added", 1)])
def test_kinds_are_counted(gpt2, kind, total):
    page = vocab(gpt2, kind=kind)
    assert page.total == page.make_up.kinds[kind] == total


def test_digits_and_white_space_hold_nothing_else(gpt2):
    texts = list(enumerate(library_texts()))
    assert ids(gpt2, kind="digits") == [n for n, text in texts if text.strip().isdecimal()]
    assert ids(gpt2, kind="whitespace") == [
        n for n, text in texts if text.isspace() and text not in "\x1c\x1d\x1e\x1f"
    ]


def test_the_script_filter_agrees_with_its_chart(gpt2):
    page = vocab(gpt2, script="cyrillic", limit=None)
    assert [entry.id for entry in page.tokens] == ids(gpt2, r"\p{Cyrillic}", by="regex")
    assert page.total == page.make_up.scripts["Cyrillic"] > 0
    assert vocab(gpt2, script="Ol Chiki").total == 0


def test_scripts_are_named_as_unicode_names_them():
    assert by_script("1 ªｶaカ中ᱚ한\u0301") == {
        "Latin": "ªa",
        "Katakana": "ｶカ",
        "Han": "中",
        "Ol Chiki": "ᱚ",
        "Hangul": "한",
    }


def test_every_token_is_in_the_chart_of_lengths(gpt2):
    assert sum(vocab(gpt2).make_up.lengths.values()) == 50257


def test_pages_join_up_to_the_sorted_matches(gpt2):
    everything = vocab(gpt2, "zz", sort="length", limit=None)
    pages = [ids(gpt2, "zz", sort="length", offset=n, limit=20) for n in range(0, everything.total, 20)]
    assert [token_id for page in pages for token_id in page] == [entry.id for entry in everything.tokens]
    lengths = [entry.length for entry in everything.tokens]
    assert lengths == sorted(lengths, reverse=True)


def test_variants_spell_the_word_in_any_case_with_or_without_a_space(gpt2):
    expected = [n for n, text in enumerate(library_texts()) if text.lower() in ("yes", " yes")]
    assert {3763, 5297, 3363} < set(expected)
    page = vocab(gpt2, " Yes", by="variants", bias=-5, limit=1)
    assert page.logit_bias == {str(token_id): -5 for token_id in expected}


@pytest.mark.parametrize(
    "choices",
    [
        {"kind": "odd"},
        {"script": "Latn"},
        {"script": "Elvish}"},
        {"sort": "age"},
        {"by": "smell"},
        {"offset": -1},
        {"bias": float("nan")},
        {"query": "a" * 3000},
        {"query": "9-3", "by": "id"},
        {"query": "-3", "by": "id"},
    ],
)
def test_a_choice_that_makes_no_sense_is_refused(gpt2, choices):
    with pytest.raises(tokviz.InputError):
        vocab(gpt2, **choices)
