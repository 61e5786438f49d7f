"""The bodies of requests to chat APIs, each beside the messages that it stands for."""

import json

import pytest

import tokviz
from tests.chats import CALLS, SMOLLM, SYSTEM, assistant, byte_folder, chatml, kinds, user
from tests.samples import npm_sample

SCHEMA = {"type": "object", "properties": {"port": {"type": "string"}}}
FUNCTION = {"name": "tide", "description": "The next tide.", "parameters": SCHEMA}
PORT = {"port": "Oslo"}
CALL = {"id": "c1", "type": "function", "function": {"name": "tide", "arguments": PORT}}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": "At noon."}
MESSAGES = [SYSTEM, user("Tide?"), assistant("Asking.", reasoning_content="Hm.", tool_calls=[CALL]), RESULT]
TOOLS = [{"type": "function", "function": FUNCTION}]
TEMPLATE = chatml(
    "{{ m.reasoning_content }}" + CALLS,
    start="{{ tools | tojson if tools }}{{ enable_thinking }}",
)


def text(words, kind="text"):
    return {"type": kind, "text": words}


ENCODED = CALL | {"function": {"name": "tide", "arguments": json.dumps(PORT)}}
COMPLETIONS = {
    "model": "tide",
    "tools": TOOLS,
    "messages": [
        SYSTEM | {"role": "developer"},
        user([text("Tide?")]),
        MESSAGES[2] | {"tool_calls": [ENCODED]},
        RESULT,
    ],
}
RESPONSES = {
    "model": "tide",
    "instructions": "Be brief.",
    "text": {"format": {"type": "text"}},
    "tools": [{"type": "function"} | FUNCTION],
    "input": [
        user([text("Tide?", "input_text")]),
        {"type": "reasoning", "id": "r", "summary": [], "content": [text("Hm.", "reasoning_text")]},
        assistant([text("Asking.", "output_text")], type="message"),
        {"type": "function_call", "call_id": "c1"} | ENCODED["function"],
        {"type": "function_call_output", "call_id": "c1", "output": "At noon."},
    ],
}
ANTHROPIC = {
    "model": "tide",
    "max_tokens": 1,
    "system": [text("Be "), text("brief.")],
    "tools": [{"name": "tide", "description": "The next tide.", "input_schema": SCHEMA}],
    "messages": [
        user("Tide?"),
        assistant(
            [
                {"type": "thinking", "thinking": "Hm.", "signature": ""},
                text("Asking."),
                {"type": "tool_use", "id": "c1", "name": "tide", "input": PORT},
            ]
        ),
        user([{"type": "tool_result", "tool_use_id": "c1", "content": [text("At noon.")]}]),
    ],
}
OLLAMA = {
    "model": "tide:latest",
    "tools": TOOLS,
    "messages": [
        *MESSAGES[:2],
        assistant("Asking.", thinking="Hm.", tool_calls=[{"function": CALL["function"]}]),
        {"role": "tool", "tool_name": "tide", "content": "At noon."},
    ],
}
BODIES = {
    "completions": COMPLETIONS,
    "responses": RESPONSES,
    "anthropic": ANTHROPIC,
    "ollama": OLLAMA,
    "batch": {"custom_id": "1", "method": "POST", "url": "/v1/chat/completions", "body": COMPLETIONS},
    "responses batch": {"custom_id": "1", "method": "POST", "url": "/v1/responses", "body": RESPONSES},
    "anthropic batch": {"custom_id": "1", "params": ANTHROPIC},
}


@pytest.fixture(scope="module")
def tide(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("models") / "Tide-1B").mkdir()
    return byte_folder(folder, ["<|im_start|>", "<|im_end|>"], eos_token="<|im_end|>", chat_template=TEMPLATE)


@pytest.mark.parametrize("api", BODIES)
def test_a_request_is_a_prompt_of_the_messages_that_it_stands_for(tide, api):
    expected = tokviz.chat(MESSAGES, tide, tools=TOOLS, add_generation_prompt=True)
    chat, summary = tokviz.chat(json.dumps(BODIES[api]), tide), tokviz.dataset([BODIES[api]], tide)
    assert (chat.text, chat.trained, chat.findings) == (expected.text, 0, [])
    assert (summary.tokens, summary.findings) == (len(expected.ids), ())


@pytest.mark.parametrize(
    ("setting", "written"),
    [({"think": False}, "False<"), ({"think": "low"}, "True<"), ({"thinking": {"type": "enabled"}}, "True<")],
)
def test_a_switch_for_thinking_reaches_the_template(tide, setting, written):
    assert tokviz.chat({"model": "tide", "messages": [user("Hi")]} | setting, tide).text.startswith(written)


def test_another_model_is_named_and_other_input_is_told_of_the_generation_prompt(tide):
    assert kinds(tokviz.chat({"model": "gpt-4o", "input": "Hi"}, tide)) == ["other_model"]
    for messages in ([user("Hi")], [user("Hi"), assistant("Yes?"), user("Tide?")]):
        (finding,) = tokviz.chat(messages, tide).findings
        assert "add_generation_prompt" in finding.message


def test_a_body_that_ends_in_a_reply_is_a_conversation_to_train_on(tide):
    chat = tokviz.chat({"model": "other", "messages": [user("Hi"), assistant("Yes?")]}, tide)
    assert (chat.text.endswith("Yes?<|im_end|>\n"), chat.trained, chat.findings) == (True, 5, [])


def test_a_model_makes_no_prompt_of_sharegpt_or_of_a_request_for_embeddings(tide):
    assert tokviz.chat({"model": "tide", "conversations": [{"from": "human", "value": "Hi"}]}, tide).warned
    with pytest.raises(tokviz.InputError):
        tokviz.chat({"custom_id": "1", "url": "/v1/embeddings", "body": {"model": "e5", "input": "Hi"}}, tide)


@pytest.mark.parametrize(
    "change",
    [
        {"previous_response_id": "r1"},
        {"input": [{"type": "item_reference", "id": "1"}]},
        {"input": [user([1])]},
        {"tools": 3},
    ],
)
def test_a_request_that_cannot_be_counted_is_refused(tide, change):
    with pytest.raises(tokviz.InputError):
        tokviz.chat(RESPONSES | change, tide)


@pytest.mark.network
def test_openais_models_count_tool_calls_and_results_as_no_media():
    chats = [tokviz.chat(body | {"model": "gpt-4o"}, "gpt-4o") for body in (RESPONSES, ANTHROPIC)]
    assert chats[0].text == chats[1].text.replace('"port":', '"port": ')
    assert [kinds(chat) for chat in chats] == [["estimated"]] * 2


@pytest.mark.exhaustive
def test_requests_have_as_many_tokens_as_llama_server_makes_of_them():
    import httpx

    from tests.llama_server import running_llama, smollm_keys

    template = json.loads((npm_sample("qwen3") / "tokenizer_config.json").read_bytes())["chat_template"]
    parts = {"messages": [user([text("Tide?"), text("In Oslo.")])]}
    requests = [
        ("chat/completions", COMPLETIONS | {"max_tokens": 1}),
        ("chat/completions", COMPLETIONS | parts | {"max_tokens": 1}),
        ("responses", RESPONSES | {"max_output_tokens": 1}),
        ("responses", {"model": "tide", "input": "Tide?", "max_output_tokens": 1}),
        ("messages", ANTHROPIC),
        ("messages", ANTHROPIC | parts),
    ]
    with running_llama(smollm_keys() | {"tokenizer.chat_template": template}) as url:
        answers = [
            httpx.post(f"{url}/v1/{path}", json=body, trust_env=False).raise_for_status().json()["usage"]
            for path, body in requests
        ]
    names = ("prompt_tokens", "input_tokens", "cache_read_input_tokens")
    served = [sum(usage.get(name, 0) for name in names) for usage in answers]
    assert [len(tokviz.chat(body, SMOLLM, template=template).ids) for _, body in requests] == served


@pytest.mark.parametrize(("own", "found"), [("Be brief.", []), ("Be kind.", ["dropped_content"])])
def test_a_second_system_prompt_is_not_dropped_in_silence(tmp_path, own, found):
    row = {"system": "Be brief.", "messages": [{"role": "system", "content": own}, user("a"), assistant("b")]}
    tokenizer = byte_folder(
        tmp_path, ["<|im_start|>", "<|im_end|>"], chat_template=chatml(), eos_token="<|im_end|>"
    )
    for result in (tokviz.chat(row, tokenizer), tokviz.dataset([row], tokenizer)):
        assert [each.kind for each in result.findings[:1]] == found
