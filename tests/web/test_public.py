"""What a visitor of a public server cannot do, through the page's route and through the API."""

import json
import subprocess
import sys

import psutil
import pytest

from tests.crowd import Crowd
from tests.mock_hub import MockHub, Redirect
from tests.visitor import refusal


@pytest.fixture(params=["draw", "tokenize"])
def ids_of(request, visitor):
    return lambda source: list(getattr(visitor, request.param)(source, "green tea")["ids"])


def test_a_visitor_can_use_models_and_the_hub(public, hub, words, ids_of):
    (public.models / "words.json").write_bytes(words)
    hub.add("anyone/open", {"tokenizer.json": words})
    assert ids_of("words.json") == ids_of("anyone/open") == [1, 2]


@pytest.mark.parametrize(
    "pattern",
    ["{path}", "transformers:{path}", "file://{path}", "../{name}", "a/../../{name}", "upload:../../{name}"],
)
def test_no_source_tells_whether_a_path_exists(public, words, ids_of, pattern):
    there, missing = public.models.parent / "there.json", public.models.parent / "other.json"
    there.write_bytes(words)
    said = [refusal(ids_of, pattern.format(path=path, name=path.name)) for path in (there, missing)]
    assert said[0].replace("there.json", "other.json") == said[1]


def test_no_message_names_a_folder_of_the_server(public, hub, home, visitor, words, ids_of):
    (public.models / "cut.json").write_bytes(words[:50])
    (public.models / "empty").mkdir(exist_ok=True)
    hub.add("anyone/cut", {"tokenizer.json": words[:50]})
    said = [refusal(ids_of, source) for source in ("cut.json", "empty", "anyone/cut")]
    said.append(refusal(visitor.upload_tokenizer, "cut.json", words[:50]))
    for message, name in zip(said, ("cut.json", "empty", "anyone/cut", "cut.json"), strict=True):
        assert name in message
        assert not any(folder in message for folder in (public.models.parent.name, home.name, "tokviz-"))


def test_a_server_path_is_no_upload(visitor, tmp_path, words):
    (tmp_path / "tokenizer.json").write_bytes(words)
    paths = [str(tmp_path / "tokenizer.json")]
    assert "not uploaded here" in refusal(lambda: visitor.call("upload", names=["a.json"], paths=paths))


def test_a_repositorys_code_never_runs(hub, words, ids_of, tmp_path):
    mark = tmp_path / "ran"
    config = {"tokenizer_class": "OwnTokenizer", "auto_map": {"AutoTokenizer": ["own.OwnTokenizer", None]}}
    code = f"open({str(mark)!r}, 'w')"
    hub.add("anyone/code", {"tokenizer_config.json": json.dumps(config), "own.py": code, "vocab.txt": "a"})
    for source in ("anyone/code", "transformers:anyone/code"):
        assert "code" in refusal(ids_of, source).replace("anyone/code", "")
    assert not mark.exists()
    assert "own.py" not in hub.downloads


def test_the_token_is_used_only_for_the_owners_list(hub, words, ids_of):
    hub.add("owner/listed", {"tokenizer.json": words}, gated=True)
    hub.add("owner/listed-too", {"tokenizer.json": words}, gated=True)
    assert ids_of("owner/listed") == [1, 2]
    assert "is gated" in refusal(ids_of, "owner/listed-too")
    for source in ("owner/listed/../listed-too", "owner/listed@../../listed-too/resolve/main"):
        refusal(ids_of, source)
    with_token = {request.path for request in hub.requests if request.authorized}
    assert with_token
    assert all(path.startswith(("/owner/listed/", "/api/models/owner/listed/")) for path in with_token)


def test_a_private_repository_in_the_owners_cache_stays_unknown(hub, home, visitor, words, monkeypatch):
    hub.add("owner/private", {"tokenizer.json": words}, private=True)
    with monkeypatch.context() as patch:
        for name, value in hub.environment(home).items():
            patch.setenv(name, value)
        subprocess.run([sys.executable, "-m", "tokviz", "show", "-t", "owner/private", "tea"], check=True)
    hub.requests.clear()
    for status in (None, 503):  # With the Hub away, a cache would stand in.
        monkeypatch.setattr(hub, "status", status)
        private, missing = (refusal(visitor.draw, f"owner/{name}", "tea") for name in ("private", "missing"))
        assert private.replace("owner/private", "owner/missing") == missing
    assert "owner/private" not in str(visitor.call("choices", own=[])) + visitor.get("config").text


def test_the_server_is_sent_to_no_other_host(hub, words, ids_of):
    with MockHub() as bystander:
        bystander.add("anyone/open", {"tokenizer.json": words})
        address = f"{bystander.url}/anyone/open/resolve/main/tokenizer.json"
        hub.add("anyone/moved", {"tokenizer.json": Redirect(address)})
        assert "not on the Hub" in refusal(ids_of, address)
        assert "outside the Hub" in refusal(ids_of, "anyone/moved")
    assert bystander.requests == []


def test_a_download_past_the_limit_is_refused(hub, words, ids_of):
    hub.add("anyone/large", {"tokenizer.json": words + b" " * 1_000_000})
    assert "download limit of 1 MB" in refusal(ids_of, "anyone/large")


def test_an_upload_is_known_only_to_whoever_holds_its_source(public, visit, words):
    owner, other = visit(public), visit(public)
    source = owner.upload_tokenizer("my-words.json", words)
    assert owner.draw(source, "green tea")["ids"].tolist() == [1, 2]
    label, listed, _ = owner.call("choices", own=[source])["choices"][0]
    assert (label, listed) == (f"my-words.json (upload {source[7:11]})", source)
    seen = str(other.call("choices", own=[])) + other.get("").text
    assert source not in seen
    assert "my-words" not in seen
    for guess in (source[:-1], "upload:", "upload:*", "upload:" + "0" * 32):
        assert "never on this server" in refusal(other.draw, guess, "tea")


def test_a_link_to_an_upload_gives_no_right_to_delete_it(public, visit, words):
    owner, other = visit(public), visit(public)
    source, twin = (each.upload_tokenizer("words.json", words) for each in (owner, other))
    assert "stays on the server" in other.call("remove", source=source)["message"]
    assert owner.draw(source, "tea")["ids"].tolist() == [2]
    assert "is deleted" in owner.call("remove", source=source)["message"]
    assert "was removed" in refusal(other.draw, source, "tea")
    assert other.draw(twin, "tea")["ids"].tolist() == [2]


def test_no_text_is_logged_even_when_an_event_fails(public, visitor):
    text = "a visitor's own words"
    visitor.draw("bytes", text)
    visitor.tokenize("bytes", text)
    refusal(visitor.tokenize, f"./{text}", text)
    visitor.get("", params={"text": text})
    visitor.post("gradio_api/call/v2/tokenize", json={text: text})
    for event in visitor.get("config").json()["dependencies"]:
        if event["backend_fn"]:
            data = [text] * len(event["inputs"])
            body = {"data": data, "fn_index": event["id"], "session_hash": visitor.session}
            assert visitor.post("gradio_api/queue/join", json=body).is_success
    assert "close_stream" in visitor.get(f"gradio_api/queue/data?session_hash={visitor.session}").text
    assert "Error at:" in public.log()
    assert "own words" not in public.log()


def test_a_long_text_is_offloaded_with_the_same_answer(public, visitor, words):
    source = visitor.upload_tokenizer("words.json", words)
    for ask in (visitor.draw, visitor.tokenize):
        assert list(ask(source, "green tea " * 11_000)["ids"]) == [1, 2] * 11_000
        assert "lone surrogate" in refusal(ask, source, "green tea " * 11_000 + "\ud83c")
    if psutil.POSIX:
        server = psutil.Process(public.process.pid)
        assert max(worker.nice() for worker in server.children()) > server.nice()


def test_a_crowd_gets_right_answers_and_leaves_memory_flat(public):
    crowd = Crowd(public)
    crowd.send(200)
    before = crowd.server_megabytes()
    crowd.send(400)
    assert crowd.server_megabytes() < 1.15 * before
