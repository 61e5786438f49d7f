import csv
import io
import json

import pytest

import tokviz
from tests.chats import assistant, user
from tests.corpus.reading import WRITTEN, contents
from tests.features.dataset.test_dataset import jsonl, parquet
from tokviz.corpus.reading import columns_in

CHAT = [user("Oak?"), assistant("Yes.")]
TOOLS = [{"name": "look"}]
REQUEST = {"custom_id": "a1", "Body": {"model": "m", "messages": CHAT, "tools": TOOLS}}


def cells(*rows):
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize("field", [None, "talk"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", cells(["talk"], [json.dumps(CHAT, indent=1)])),
        ("a.csv", cells(["talk"], [json.dumps({"messages": CHAT})])),
        ("a.csv", cells(["talk"], [json.dumps(list(map(json.dumps, CHAT)))])),
        ("a.parquet", parquet([{"talk": json.dumps(CHAT)}])),
        ("a.parquet", parquet([{"talk": list(map(json.dumps, CHAT))}])),
    ],
    ids=range(5),
)
def test_a_chat_stored_as_json_text_is_a_chat(save, name, content, field):
    assert contents(save(name, content), field) == [{"messages": CHAT}]


def test_a_prompt_and_a_reply_may_be_json_text_too(save):
    path = save("a.csv", cells(["prompt", "completion"], [json.dumps([each]) for each in CHAT]))
    assert contents(path) == [{"messages": CHAT, "completion_messages": 1}]


@pytest.mark.parametrize("text", ['[{"name": "Ada"}]', "[{x}] is a set", '{"messages": ["hi"]}', "[1]", " "])
def test_other_json_in_a_cell_stays_text(save, text):
    assert contents(save("a.jsonl", jsonl([{"talk": text}]))) == [text]


@pytest.mark.parametrize("names", [("prompt", "completion"), ("instruction", "output")])
def test_one_reply_that_is_the_json_of_messages_is_a_reply(save, names):
    rows = [dict(zip(names, ["Oak?", reply], strict=True)) for reply in (json.dumps(CHAT), "Yes.", "No.")]
    assert contents(save("a.jsonl", jsonl(rows)))[0] == {"messages": [CHAT[0], assistant(json.dumps(CHAT))]}


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ({"text": "a"}, {"messages": CHAT}),
        ({"messages": CHAT}, {"conversations": CHAT}),
        ({"talk": json.dumps(CHAT)}, {"talk": "Oak?"}),
        ({"prompt": "a", "completion": "b"}, {"prompt": CHAT[:1], "completion": CHAT[1:]}),
        ({"prompt": "a", "chosen": "b", "rejected": "c"}, {"chosen": "b", "rejected": "c"}),
        ({"Text": "a"}, {"body": "a"}),
    ],
)
@pytest.mark.parametrize("number", [1, 120])
def test_a_row_of_another_shape_than_its_file_is_bad_wherever_it_stands(save, usual, other, number):
    rows = [usual] * 130
    rows[number - 1] = other
    assert [each for each in contents(save("a.jsonl", jsonl(rows))) if isinstance(each, int)] == [number]


@pytest.mark.parametrize("rows", [[{"text": "a", "Text": "b"}], [{"Text": "b", "text": "a"}]])
def test_a_key_in_another_case_hides_no_column(save, rows):
    path = save("a.jsonl", jsonl([*rows, {"text": None, "Text": "c"}]))
    assert (contents(path), contents(path, "Text")) == (["a", 2], ["b", "c"])
    assert tokviz.dataset(path, "bytes").unread_columns == ("Text",)


def test_rows_may_spell_a_column_in_any_case(save):
    rows = [{"Text": "a"}, {"text": "b"}, *[{"TEXT": "c"}] * 100, {"text": "d", "Text": "e"}]
    assert contents(save("a.jsonl", jsonl(rows))) == ["a", "b", *"c" * 100, 103]


def test_rows_whose_words_are_in_an_object_are_not_read_by_their_ids(save):
    path = save("a.jsonl", jsonl([{"ID": "a1", "translation": {"en": "Oak", "zh": "橡树"}}]))
    with pytest.raises(tokviz.InputError, match=r"ID, translation\.en, translation\.zh"):
        tokviz.dataset(path, "bytes")
    assert contents(path, "translation.zh") == ["橡树"]


def test_the_column_text_is_always_text(save):
    assert contents(save("a.jsonl", jsonl([{"text": json.dumps(CHAT)}]))) == [json.dumps(CHAT)]


def test_a_chat_that_is_not_json_is_broken_and_not_prose(save):
    assert contents(save("a.csv", cells(["talk"], [json.dumps(CHAT)[:-9]]))) == [2]
    summary = tokviz.dataset(WRITTEN / "datasets/printed.csv", "bytes", field="dialog")
    assert (summary.rows, summary.bad_rows) == (0, 2)
    assert "as Python prints them" in summary.findings[0].message


@pytest.mark.parametrize(
    ("row", "field", "content"),
    [
        (REQUEST, "body.messages", {"messages": CHAT, "tools": TOOLS}),
        (REQUEST, "body", {"messages": CHAT, "tools": TOOLS}),
        (
            REQUEST | {"Body": json.dumps(REQUEST["Body"])},
            "body.messages",
            {"messages": CHAT, "tools": TOOLS},
        ),
        (REQUEST, "BODY.messages.1.content", "Yes."),
        ({"a": {"q": "Oak?"}, "b": {"c": {"r": "Yes."}}}, "a.q+b.c.r", {"messages": CHAT}),
        ({"a.b": "flat", "a": {"b": "nested"}}, "a.b", "flat"),
        ({"content": "Oak", "meta": {"source": "web"}}, None, "Oak"),
    ],
)
def test_a_dotted_field_reaches_into_a_row(save, row, field, content):
    assert contents(save("a.jsonl", jsonl([row])), field) == [content]


def test_a_row_that_lacks_the_dotted_field_is_broken(save):
    rows = [{"a": {"b": "Oak"}}, {"a": "b"}, {"a": None}, {"a": {"b": None}}]
    assert contents(save("a.jsonl", jsonl(rows)), "a.b") == ["Oak", 2, 3, 4]


def test_a_batch_file_is_read_as_prompts_without_a_field(save):
    request = REQUEST | {"Body": {"messages": [*CHAT, CHAT[0]]}}
    messages = [CHAT[0], CHAT[1] | {"weight": 0}, CHAT[0]]
    assert contents(save("a.jsonl", jsonl([request])), None) == [{"messages": messages, "is_prompt": True}]


def test_a_requests_id_is_not_read_in_place_of_its_body(save):
    path, names = (
        save("a.jsonl", jsonl([REQUEST])),
        ["custom_id", "Body.model", "Body.messages", "Body.tools"],
    )
    assert columns_in([path], "utf-8") == names
    with pytest.raises(tokviz.InputError, match=f"columns are: {', '.join(names)}\\."):
        contents(path, "body.prompt")


def test_a_conversation_takes_its_settings_from_a_table_too(save):
    row = {"messages": CHAT, "documents": "[]", "tools": "", "continue_final_message": "TRUE"}
    (content,) = contents(save("a.jsonl", jsonl([row])))
    assert content == {"messages": CHAT, "documents": "[]", "continue_final_message": True}
