import json

import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

from tests.servers import AS_OWNER
from tests.visitor import refusal


@pytest.fixture(scope="module")
def client(local):
    client = Client(local.url, headers=AS_OWNER, verbose=False, analytics_enabled=False)
    yield client
    client.close()


def test_tokenize_is_the_only_endpoint(client):
    endpoints = client.view_api(return_format="dict")
    assert list(endpoints["named_endpoints"]) == ["/tokenize"]
    assert endpoints["unnamed_endpoints"] == {}


def test_it_returns_what_show_prints(client, run):
    source, text = "openai-community/gpt2", "tea 🍵\r\n<|endoftext|>"
    for flags, switches in ([], {}), (["--literal"], {"parse_special": False}):
        answer = client.predict(tokenizer=source, text=text, **switches, api_name="/tokenize")
        assert answer == json.loads(run("show", "-t", source, "--json", *flags, text).stdout)


def test_special_tokens_are_added_unless_it_is_told_not_to(client):
    assert client.predict("bytes", "hi", api_name="/tokenize")["ids"] == [1, 108, 109, 2]
    assert client.predict("bytes", "hi", False, api_name="/tokenize")["ids"] == [108, 109]


def test_an_error_reaches_the_client_as_its_message(client):
    with pytest.raises(AppError, match=r"\./missing does not exist"):
        client.predict("./missing", "hi", api_name="/tokenize")


def test_a_message_that_quotes_a_lone_surrogate_reaches_the_queues_clients(visitor):
    event = next(
        each for each in visitor.get("config").json()["dependencies"] if each["api_name"] == "tokenize"
    )
    body = {"data": ["./\ud83c", "hi", True, True], "fn_index": event["id"], "session_hash": visitor.session}
    visitor.post_json("gradio_api/queue/join", body)
    assert "reads no paths" in visitor.get(f"gradio_api/queue/data?session_hash={visitor.session}").text


def test_a_local_server_reads_paths(client, tmp_path, words):
    (tmp_path / "tokenizer.json").write_bytes(words)
    assert client.predict(str(tmp_path), "green tea", api_name="/tokenize")["ids"] == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("bytes", None), "as strings"),
        ((["bytes"], "hi"), "as strings"),
        (("bytes", "hi", "false"), "true or false"),
        (("bytes", "a\ud83c"), "lone surrogate"),
        (("./\ud83c", "hi"), "reads no paths"),
        (("bytes", "é" * 500_001), "over the limit of 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments_get_a_message(visitor, arguments, message):
    assert message in refusal(visitor.tokenize, *arguments)
