import pytest
from tokenizers import Tokenizer as Engine

import tokviz
from tests.backends.subjects import BERT, GPT2, hub_file
from tests.features.dataset.test_dataset import flagged

pytestmark = pytest.mark.network

ROBERTA = "FacebookAI/roberta-base"
ROWS = [
    {"premise": "A man is playing a guitar.", "hypothesis": "Someone makes 🍵 music."},
    {"premise": "it rains", "hypothesis": ""},
]
FIELD = "premise+hypothesis"


def engine(name):
    return Engine.from_file(str(hub_file(name)))


@pytest.mark.parametrize("add_special", [True, False])
@pytest.mark.parametrize(
    "name", [BERT, ROBERTA, pytest.param("FacebookAI/xlm-roberta-base", marks=pytest.mark.exhaustive)]
)
def test_two_fields_are_the_librarys_pair(name, add_special):
    summary = tokviz.dataset(ROWS, name, field=FIELD, add_special=add_special)
    expected = [len(engine(name).encode(*row.values(), add_special_tokens=add_special)) for row in ROWS]
    assert sorted(summary.lengths.elements()) == sorted(expected)
    assert [each.kind for each in summary.findings if each.severity == "warning"] == ["empty_text"]
    assert "read_as_pair" in flagged(summary) and "no_template" not in flagged(summary)


def test_a_separator_that_no_configuration_names_is_told_from_the_layout():
    summary = tokviz.dataset(ROWS[:1], engine(ROBERTA), field=FIELD)
    assert summary.tokens == len(engine(ROBERTA).encode(*ROWS[0].values()))


def test_a_pair_has_the_losses_of_both_texts_and_opens_in_the_viewer_as_a_pair():
    summary = tokviz.dataset([ROWS[0] | {"system": "Not seen by the model."}], BERT, field=FIELD, limit=10)
    assert (summary.unknown, summary.losses["case"], summary.unread_columns) == (1, 2, ("system",))
    assert (summary.tokens, summary.tokens_cut, flagged(summary)["over_limit"]) == (15, 5, [1])
    assert summary.longest[0].content == {"text": ROWS[0]["premise"], "pair": ROWS[0]["hypothesis"]}


@pytest.mark.parametrize("name", [GPT2, "google-t5/t5-small", "bytes"])
def test_without_a_separator_two_fields_are_a_prompt_and_its_completion(name):
    summary = tokviz.dataset([{"prompt": "Two and two is", "response": " four"}], name)
    assert "no_template" in flagged(summary) and "read_as_pair" not in flagged(summary)
    assert 0 < summary.trained < summary.tokens


def test_a_template_that_is_given_wins_over_the_pair():
    template = "{% for message in messages %}{{ message.content }} {% endfor %}"
    assert "read_as_pair" not in flagged(tokviz.dataset(ROWS, BERT, field=FIELD, template=template))


def test_the_two_sides_of_a_preference_are_not_a_pair():
    sides = {"chosen": "yes", "rejected": "not at all"}
    bare = tokviz.dataset([sides], BERT)
    assert bare.tokens == sum(len(engine(BERT).encode(text)) for text in sides.values())
    assert "read_as_pair" not in flagged(bare)


def test_each_side_of_a_preference_is_paired_with_its_prompt():
    row = {"prompt": "is it hot?", "chosen": "yes", "rejected": "not at all"}
    result = tokviz.dataset([row], BERT)
    lengths = [len(engine(BERT).encode(row["prompt"], row[side])) for side in ("chosen", "rejected")]
    assert (result.tokens, result.longest[0].tokens) == (sum(lengths), max(lengths))
    assert not result.warned and not result.unread_columns and "read_as_pair" in flagged(result)


@pytest.mark.parametrize("limit", [6, 9, 12])
def test_paired_sides_are_the_same_after_a_cut_when_the_librarys_are(limit):
    row = {"prompt": "is it hot in the old house today?", "chosen": "it is hot", "rejected": "it is cold"}
    cutting = type(engine(BERT)).from_str(engine(BERT).to_str())
    cutting.enable_truncation(limit)
    chosen, rejected = (cutting.encode(row["prompt"], row[side]).ids for side in ("chosen", "rejected"))
    assert ("same_after_cut" in flagged(tokviz.dataset([row], BERT, limit=limit))) == (chosen == rejected)
