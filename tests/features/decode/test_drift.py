import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.backends import subjects
from tests.texts import any_text
from tokviz import decode

pytestmark = pytest.mark.network

HELLO = [39, 11109]  # "H" and "ello", for GPT-2's 15496.


def places(tokenizer, ids):
    return [(each.start, each.end, each.other_ids) for each in decode(tokenizer, ids).rows[0].drift]


def test_every_place_is_marked_with_both_cuts(gpt2):
    ids = [*HELLO, 11, 220, 6894, 50256, *HELLO]
    assert places(gpt2, ids) == [(0, 2, [15496]), (3, 5, [995]), (6, 8, [15496])]
    decoded = decode(gpt2, ids)
    (finding,) = decoded.findings
    assert (finding.kind, finding.tokens, decoded.notes) == ("retokenization_drift", (0, 1, 3, 4, 6, 7), [])
    assert "“H│ello” (39, 11109) would be “Hello” (15496)" in finding.message


def test_the_command_lists_every_place_apart_from_the_text(run):
    result = run("decode", str([*HELLO, 198] * 5))
    assert (result.exit_code, result.stdout.split()) == (0, ["Hello"] * 5)
    assert "Token 12: " in result.stderr


def test_a_place_beside_a_masked_id_is_not_judged(gpt2):
    assert places(gpt2, [*HELLO, 11, 198, 198, -100]) == [(0, 2, [15496])]


@pytest.mark.parametrize(
    ("name", "pieces", "expected"),
    [
        ("mistral-v1", ["Hello", "▁world"], []),
        ("mistral-v1", ["Hello", "▁wor", "ld", "</s>"], [(1, 3, [1526])]),
        (subjects.BERT, ["##ing", "hello", "[UNK]", "[PAD]"], []),
        (subjects.BERT, ["[CLS]", "hell", "##o", "[SEP]"], [(1, 3, [7592])]),
    ],
)
def test_a_missing_space_marker_is_no_drift_and_hides_none(name, pieces, expected):
    tokenizer = subjects.tokenizer(name)
    assert places(tokenizer, list(map(tokenizer.vocab.id_of, pieces))) == expected


@pytest.mark.parametrize("name", [subjects.GPT2, subjects.BERT, "mistral-v1", "google-t5/t5-small"])
@given(text=any_text)
def test_a_tokenizers_own_ids_do_not_drift(name, text):
    tokenizer = subjects.tokenizer(name)
    assert places(tokenizer, [*tokenizer.encode(text).ids.tolist(), min(tokenizer.vocab.special_ids)]) == []


@given(ids=st.lists(st.integers(0, 400) | st.integers(0, 50_256), min_size=1, max_size=12))
def test_taking_each_places_other_ids_gives_what_the_text_encodes_to(gpt2, ids):
    expected = gpt2.encode(gpt2.decode(ids)).ids.tolist()
    for start, end, other_ids in reversed(places(gpt2, ids)):
        ids[start:end] = other_ids
    assert ids == expected
