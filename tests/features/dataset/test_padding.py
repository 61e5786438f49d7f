import json

import pandas
import pyarrow
import pytest

import tokviz
from tests.chats import CALLS, assistant, calling, chatml, user
from tests.corpus.test_in_memory import Streamed
from tests.features.dataset.test_dataset import flagged, jsonl, parquet

TEMPLATE = chatml(CALLS, start="{{ tools | tojson if tools }}")


def calls(*arguments):
    return [{"messages": [user("Go"), calling(each)]} for each in arguments]


ROWS = calls({"port": "Oslo"}, {"height": 3}, {"port": "Cork", "height": 2})
TABLE = pyarrow.Table.from_pylist(ROWS)


@pytest.fixture
def padded(chatty):
    def rows_flagged(corpus, template=TEMPLATE):
        summary = tokviz.dataset(corpus, chatty, template=template)
        return flagged(summary).get("null_arguments", [])

    return rows_flagged


@pytest.mark.parametrize(
    "corpus",
    [TABLE, TABLE.to_pandas(), TABLE.to_pandas(types_mapper=pandas.ArrowDtype), Streamed(TABLE.to_pylist())],
    ids=range(4),
)
def test_rows_that_came_through_arrow_are_flagged(padded, corpus):
    assert padded(corpus) == [1, 2]


def test_parquet_is_counted_as_the_trainer_gets_it_and_the_finding_has_both_counts(chatty, save):
    bare = tokviz.dataset(ROWS[:1], chatty, template=TEMPLATE).tokens
    (tally,) = tokviz.dataset(save("a.parquet", parquet(ROWS)), chatty, template=TEMPLATE).findings
    nulled = bare + len(', "height": null')
    assert f"null for height, and it has {nulled} tokens, not {bare}." in tally.message


def test_tools_are_padded_too(padded):
    tools = [[{"name": "f", "parameters": {"properties": {key: {"type": "string"}}}}] for key in "ab"]
    rows = [{"messages": [user("Go"), assistant("No.")], "tools": each} for each in tools]
    assert padded(pyarrow.Table.from_pylist(rows)) == [1, 2]


def test_a_null_that_was_written_is_not_flagged(padded, save):
    written = calls({"port": None}, {"port": "Oslo"})
    as_json = pyarrow.array([json.dumps(row["messages"]) for row in written], pyarrow.json_())
    always_null = pyarrow.Table.from_pylist(calls({"port": "Oslo", "unit": None}))
    others = [pandas.DataFrame(written), pyarrow.table({"messages": as_json}), always_null]
    assert [padded(each) for each in (save("a.jsonl", jsonl(written)), written, *others)] == [[]] * 5


def test_a_template_that_skips_nulls_takes_no_harm(padded):
    body = (
        "{{ m.content }}{% for call in m.tool_calls or [] %}"
        "{{ call.function.arguments.values() | select | join }}{% endfor %}"
    )
    assert padded(TABLE, chatml(body)) == []


def test_a_template_that_fails_on_the_nulls_is_explained(padded):
    body = (
        "{% for call in m.tool_calls or [] %}{{ call.function.arguments.get('height', 0) + 1 }}{% endfor %}"
    )
    assert padded(TABLE, chatml(body)) == [1]
