import json

import pytest
import tiktoken
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tests.chats import TOOL, TOOLS, TREE, assistant, calling, chatml, found, kinds, stretches, trained, user
from tests.features.chat.openai.cookbook import JARGON, JARGON_COUNTS, WEATHER, WEATHER_COUNTS
from tokviz import chat
from tokviz.features.chat.template import NoTemplate

pytestmark = pytest.mark.network

START, END, SEPARATOR = 200264, 200265, 200266
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
SCHEMA = {"type": "json_schema", "json_schema": {"name": "tree", "schema": {"type": "object"}}}


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(("model", "count"), JARGON_COUNTS.items())
def test_the_count_is_the_one_that_the_api_gave(model, count):
    result = chat({"model": model, "messages": JARGON, "temperature": 0, "max_tokens": 1}, model)
    assert (len(result.ids), result.estimated, result.findings) == (count, False, [])


@pytest.mark.parametrize(("model", "count"), WEATHER_COUNTS.items())
def test_tools_come_within_a_token_of_the_api_and_are_an_estimate(model, count):
    result = chat(WEATHER, model)
    assert abs(len(result.ids) - count) <= 1
    assert result.estimated
    assert result.tool_tokens == len(result.ids) - len(chat(WEATHER["messages"], model).ids)


WORDS = st.lists(st.sampled_from([*"a :\n🍵é.", "<|im_end|>", "<|endoftext|>", "user"])).map("".join)
MESSAGES = st.fixed_dictionaries(
    {"role": st.sampled_from(["system", "developer", "user", "assistant"]), "content": WORDS},
    optional={"name": st.sampled_from(["ada", "_b", "7", "example_user"])},
)


@given(st.lists(MESSAGES, min_size=1, max_size=4))
def test_any_plain_chat_is_counted_by_the_published_rule(messages):
    encode = tiktoken.get_encoding("o200k_base").encode_ordinary
    words = sum(len(encode(value)) for message in messages for value in message.values())
    result = chat(messages, "gpt-4o")
    assert len(result.ids) == words + sum(3 + ("name" in message) for message in messages) + 3
    assert result.ids[result.is_content].tolist() == [n for each in messages for n in encode(each["content"])]
    assert result.tokens.exact
    assert not result.estimated
    assert set(kinds(result)) <= {"empty_reply"}


def test_a_message_is_drawn_in_its_framing_and_a_reply_is_trained_through_its_end():
    result = chat([user("Hi"), assistant("Yes", weight=0), assistant("No")], "gpt-4o")
    encode = tiktoken.get_encoding("o200k_base").encode
    assert result.ids[:5].tolist() == [START, *encode("user"), SEPARATOR, *encode("Hi"), END]
    assert result.text.endswith("<|im_start|>assistant<|im_sep|>")
    assert result.message_of.tolist() == [0] * 5 + [1] * 5 + [2] * 5 + [-1] * 3
    assert trained(result) == ["No<|im_end|>"]


def test_plain_text_keeps_the_ids_and_the_vocabulary_of_tiktoken():
    tokenizer, reference = tokviz.load("gpt-4o"), tiktoken.get_encoding("o200k_base")
    written = chat(TREE, tokenizer).text
    assert tokenizer.encode(written).ids.tolist() == reference.encode(written)
    assert len(tokenizer.vocab.pieces) == reference.n_vocab


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        ({"tools": TOOLS}, "tools"),
        ({"functions": [TOOLS[0]["function"]]}, "tools"),
        ({"response_format": SCHEMA}, "response_format"),
        ({"response_format": {"type": "json_object"}}, "response_format"),
        ({"messages": [user("a"), calling("{}", None), TOOL]}, "tool calls or tool results"),
        ({"messages": [user("a") | {"name": ""}]}, "an empty name"),
        ({"messages": [user("a"), assistant(None, function_call={"name": "f"})]}, "tool calls"),
        ({"messages": [user([text("a"), IMAGE])]}, "not counted"),
        ({"messages": [user([text("a"), text("b")])]}, "several text parts"),
        ({"messages": [user("a"), assistant(None, refusal="No.")]}, "a refusal"),
        ({"messages": [user("a"), assistant("b", audio={"id": "c"})]}, "not counted"),
        ({"add_generation_prompt": False}, "generation prompt is off"),
        ({"continue_final_message": True}, "generation prompt is off"),
    ],
)
def test_what_has_no_published_rule_is_an_estimate_with_its_reason(request_, reason):
    result = chat({"messages": TREE} | request_, "gpt-4o")
    assert result.estimated
    assert reason in found(result, "estimated").message
    assert result.tokens.exact
    assert not result.warned


@pytest.mark.parametrize(
    "request_",
    [
        {"tools": [], "response_format": {"type": "text"}, "stream": True},
        {"messages": [each | {"content": [text(each["content"])], "refusal": None} for each in TREE]},
    ],
)
def test_what_changes_nothing_is_no_estimate(request_):
    result = chat({"messages": TREE} | request_, "gpt-4o")
    assert (result.ids.tolist(), result.estimated) == (chat(TREE, "gpt-4o").ids.tolist(), False)


@pytest.mark.parametrize(
    ("model", "reason"),
    [("gpt-5", "no rule for gpt-5"), ("ft:gpt-4.1:org::id", "gpt-4.1"), ("o200k_base", "is an encoding")],
)
def test_a_newer_model_or_a_bare_encoding_is_an_estimate(model, reason):
    result = chat(JARGON, model)
    assert (len(result.ids), result.estimated) == (JARGON_COUNTS["gpt-4o"], True)
    assert reason in found(result, "estimated").message


def test_a_call_is_trained_from_its_recipient_and_its_result_comes_under_its_name():
    call = {"id": "c1", "type": "function", "function": {"name": "tide", "arguments": '{"a": 1}'}}
    result = chat([user("a"), assistant(None, tool_calls=[call]), TOOL | {"tool_call_id": "c1"}], "gpt-4o")
    assert trained(result) == [' to=functions.tide<|im_sep|>{"a": 1}<|im_end|>']
    assert "<|im_start|>tide<|im_sep|>rain<|im_end|>" in result.text


def test_tools_without_a_system_message_get_one_of_their_own():
    result = chat([user("a")], "gpt-4o", tools=TOOLS)
    (tools,) = stretches(result, result.is_tools)
    assert tools + chat([user("a")], "gpt-4o").text == result.text


JSON = st.recursive(
    st.sampled_from([None, 1, "a", "object", "array", True]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["type", "properties", "items", "enum", "anyOf", "$ref", "$defs", "required"]),
            inner,
        )
    ),
    max_leaves=12,
)


@given(JSON)
def test_any_schema_is_written(schema):
    tool = {"function": {"name": "f", "parameters": {"properties": {"p": schema}}}}
    assert "type f = (_: {\np?: " in chat([user("a")], "gpt-4o", tools=[tool]).text


@pytest.mark.parametrize(
    ("messages", "kind"),
    [
        ([user("a"), {"role": "Assistant", "content": "b"}], "unknown_role"),
        ([{"role": "user", "parts": ["a"]}], "dropped_content"),
        ([user("a"), assistant("b", weight=0)], "no_assistant_tokens"),
    ],
)
def test_what_the_api_refuses_is_a_warning(messages, kind):
    assert found(chat(messages, "gpt-4o"), kind).severity == "warning"


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("gpt-oss", "openai/gpt-oss-20b"),
        ("gpt-oss-120b", "openai/gpt-oss-120b"),
        ("text-embedding-3-small", "takes no chats"),
        ("davinci-002", "takes no chats"),
        ("gpt-3.5-turbo-instruct", "takes no chats"),
        ("p50k_base", "takes no chats"),
    ],
)
def test_other_models_say_what_to_choose(model, words):
    with pytest.raises(NoTemplate, match=words):
        chat(TREE, model)


def test_a_template_wins():
    result = chat(TREE, "gpt-4o", template=chatml())
    assert result.ids.tolist() == tiktoken.get_encoding("o200k_base").encode(result.text)
    assert (result.template_name, result.estimated) == ("custom", False)


def test_the_command_line_says_which_counts_are_estimates(run):
    exact = run("chat", "-t", "gpt-4o", "--json", stdin=json.dumps(JARGON))
    answer = json.loads(exact.stdout)
    assert (exact.exit_code, answer["count"], answer["estimated"]) == (0, 124, False)
    rough = run("chat", "-t", "gpt-4o", stdin=json.dumps(WEATHER))
    assert rough.exit_code == 0
    assert "tokens (an estimate)" in rough.stdout
    assert "\ntools " in rough.stdout


def test_a_request_can_be_set_against_plain_text():
    assert tokviz.against(chat(TREE, "gpt-4o"), tokviz.load("gpt-4o").encode("a")).shared_prefix == 0
