import json

import pytest
import tiktoken

import tokviz
from tests.chats import assistant, chatml, user
from tests.features.chat.openai.cookbook import JARGON, JARGON_COUNTS, WEATHER

pytestmark = pytest.mark.network


def line(body):
    return {
        "custom_id": "a",
        "method": "POST",
        "url": "/v1/chat/completions",
        "body": {"model": "gpt-4o"} | body,
    }


def test_a_batch_file_is_counted_without_a_field():
    summary = tokviz.dataset([line({"messages": JARGON})] * 2, "gpt-4o")
    assert (summary.tokens, summary.estimated, summary.findings) == (2 * JARGON_COUNTS["gpt-4o"], False, ())


def test_a_fine_tuning_file_trains_only_the_replies_with_a_weight():
    messages = [user("a"), assistant("Not this.", weight=0), user("b"), assistant("Only that one.", weight=1)]
    summary = tokviz.dataset([{"messages": messages}], "gpt-4o")
    assert summary.trained == len(tiktoken.get_encoding("o200k_base").encode("Only that one.")) + 1
    assert summary.findings == ()


def test_a_report_says_how_many_rows_are_estimates(run, tmp_path):
    bodies = [{"messages": JARGON}, WEATHER, {"messages": JARGON, "response_format": {"type": "json_object"}}]
    path = tmp_path / "batch.jsonl"
    path.write_text("\n".join(json.dumps(line(body)) for body in bodies))
    answer = json.loads(run("dataset", path, "-t", "gpt-4o", "--json").stdout)
    assert (answer["estimated"], answer["estimated_rows"]) == (True, 2)
    assert [(each["kind"], each["rows"]) for each in answer["findings"]] == [("estimated", [2, 3])]
    assert "an estimate" in run("dataset", path, "-t", "gpt-4o").stdout


def test_a_broken_request_is_skipped():
    rows = [{"messages": JARGON, "functions": 1}, {"messages": [user("\ud83d")]}, {"messages": JARGON}]
    summary = tokviz.dataset(rows, "gpt-4o")
    assert (summary.bad_rows, summary.tokens) == (2, JARGON_COUNTS["gpt-4o"])


def test_only_the_api_reads_functions():
    rows = [{"messages": JARGON, "functions": [{"name": "tide"}]}]
    assert tokviz.dataset(rows, "gpt-4o").unread_columns == ()
    assert tokviz.dataset(rows, "gpt-4o", template=chatml()).unread_columns == ("functions",)


def test_a_preference_file_is_counted_without_a_field():
    good, bad = assistant("Oak."), assistant("A stone.")
    row = {"input": {"messages": JARGON}, "preferred_output": [good], "non_preferred_output": [bad]}
    encode = tiktoken.get_encoding("o200k_base").encode
    replies = sum(3 + len(encode("assistant")) + len(encode(each["content"])) for each in (good, bad))
    assert tokviz.dataset([row], "gpt-4o").tokens == 2 * JARGON_COUNTS["gpt-4o"] + replies
