import json

import pytest

import tokviz
from tests.chats import assistant, user
from tests.features.dataset.test_dataset import flagged, opened

ASKED, YES, NO = user("Oak?"), assistant("Yes."), assistant("No.")
PAIR = {"question": "Oak?", "chosen": "Yes.", "rejected": "No."}
CHOSEN, REJECTED = 12 + 17, 12 + 16


def shared(speaker, words):
    return {"from": speaker, "value": words}


@pytest.mark.parametrize(
    ("row", "field"),
    [
        (PAIR, None),
        ({"Question": "Oak?", "Chosen": "Yes.", "Rejected": "No.", "system": ""}, None),
        ({"instruction": "Oak?", "input": "", "chosen": "Yes.", "rejected": "No."}, None),
        ({"prompt": [ASKED], "chosen": [YES], "rejected": [NO]}, None),
        ({"prompt": "Oak?", "chosen": [YES], "rejected": json.dumps([NO])}, None),
        ({"chosen": [ASKED, YES], "rejected": [ASKED, NO]}, None),
        ({"prompt": "Oak?", "chosen": [ASKED, YES], "rejected": [ASKED, NO]}, None),
        ({"prompt": [ASKED], "chosen": [ASKED, YES], "rejected": [ASKED, NO]}, None),
        (
            {
                "conversations": [shared("human", "Oak?")],
                "chosen": shared("gpt", "Yes."),
                "rejected": shared("gpt", "No."),
            },
            None,
        ),
        ({"q": "Oak?", "good": "Yes.", "bad": "No."}, "q+good+bad"),
    ],
)
def test_every_form_of_preference_row_is_one_row_of_two_sides(chatty, row, field):
    summary = tokviz.dataset([row], chatty, field=field)
    line_ends = 2 if isinstance(row.get("chosen"), list) else 0  # TRL trains on those after the stops.
    assert (summary.rows, summary.tokens, summary.trained) == (1, CHOSEN + REJECTED, 5 + 4 + line_ends)
    assert (summary.limit_for(100), summary.findings, summary.unread_columns) == (CHOSEN, (), ())


def test_ultrafeedbacks_messages_do_not_hide_a_rejected_side_that_is_cut(chatty):
    chosen, rejected = [ASKED, NO], [ASKED, assistant("Yes, it is.")]
    row = {"prompt": "Oak?", "chosen": chosen, "rejected": rejected, "messages": chosen, "score": 8.0}
    summary = tokviz.dataset([row], chatty, limit=REJECTED)
    assert (summary.over_limit, summary.tokens_cut, summary.trained_cut) == (1, 8, 8)
    assert summary.findings[0].message.startswith("Rejected: A limit of 28")
    assert summary.unread_columns == ("messages", "score")
    assert tokviz.dataset([row], chatty, field="messages").tokens == REJECTED


@pytest.mark.parametrize(("limit", "is_same"), [(22, True), (23, True), (24, False), (None, False)])
def test_the_sides_are_the_same_until_the_limit_reaches_their_first_difference(chatty, limit, is_same):
    summary = tokviz.dataset([PAIR], chatty, limit=limit)
    assert ("same_after_cut" in flagged(summary)) == is_same
    assert summary.tokens_cut == (CHOSEN + REJECTED - 2 * limit if limit else 0)


def test_sides_that_never_differ_are_not_blamed_on_the_limit(chatty):
    assert flagged(tokviz.dataset([PAIR | {"rejected": "Yes."}], chatty, limit=99)) == {"same_sides": [1]}


def test_a_reply_within_the_prompt_is_not_trained(chatty):
    history = [user("Hi"), assistant("Hello."), ASKED]
    explicit, implicit = (
        {"prompt": history, "chosen": [YES], "rejected": [NO]},
        {"chosen": [*history, YES], "rejected": [*history, NO]},
    )
    summary = tokviz.dataset([explicit], chatty) + tokviz.dataset([implicit], chatty)
    assert (summary.trained, summary.findings) == (2 * (6 + 5), ())


def test_bare_strings_are_two_texts_that_are_trained_from_where_they_part(chatty):
    summary = tokviz.dataset([{"chosen": "Sky: blue", "rejected": "Sky: red"}], chatty)
    assert (summary.tokens, summary.trained) == (10 + 9, len(" blue") + len(" red") + 2)
    assert opened(summary) == [{"text": "Sky: blue<|im_end|>"}]


def test_a_base_model_joins_the_prompt_and_each_side(gpt2):
    summary = tokviz.dataset([{"prompt": "The sky is", "chosen": " blue", "rejected": " not blue"}], gpt2)
    assert (summary.tokens, summary.trained, list(flagged(summary))) == (5 + 6, 2 + 3, [])


@pytest.mark.parametrize("rejected", [None, [{"role": "assistant", "content": 3}]])
def test_one_broken_side_breaks_the_row(chatty, rejected):
    summary = tokviz.dataset([PAIR, PAIR | {"rejected": rejected}], chatty)
    assert (summary.tokens, flagged(summary)) == (CHOSEN + REJECTED, {"bad_row": [2]})


def test_votes_beside_a_conversation_are_no_sides(chatty):
    summary = tokviz.dataset([{"messages": [ASKED, YES], "chosen": 1, "rejected": 0}], chatty)
    assert (summary.shapes, summary.tokens) == ({"messages": 1}, CHOSEN)


def test_diff_takes_the_prompt_once_and_both_sides():
    difference = tokviz.diff("bytes", "bytes", [PAIR])
    assert (difference.texts, difference.columns) == (3, ["question", "chosen", "rejected"])


def test_a_prompt_alone_is_counted_with_the_generation_prompt_and_is_no_fault(chatty):
    summary = tokviz.dataset([{"prompt": [ASKED], "answer": "yes"}], chatty)
    assert (summary.tokens, summary.trained, list(flagged(summary))) == (12 + 11, 0, ["unread_columns"])


def test_a_prompt_whose_completion_is_missing_is_still_broken(chatty):
    rows = [{"prompt": [ASKED], "completion": [YES]}, {"prompt": [ASKED], "completion": None}]
    assert flagged(tokviz.dataset(rows, chatty)) == {"bad_row": [2]}
