"""Loading where the Hub's API does not list a repository's files."""

import pytest

import tokviz
from tests.loading.hub.caches import MODEL, WEB_PAGE, age, scanned_refs, small_gguf
from tests.loading.small import access, ids, words
from tests.mock_hub import rate_limit
from tokviz.loading.load import load_with

CHAT = MODEL | {"chat_template.jinja": "hi", "additional_chat_templates/tool_use.jinja": "tools"}


def without_api(hub, answer=(404, {}, b"")):
    hub.intercept = lambda request: request.path.startswith("/api/") and answer


@pytest.mark.parametrize("public", [False, True])
@pytest.mark.parametrize(
    "answer", [(503, {}, b""), (429, rate_limit(0, 20), b""), (404, {}, b""), (200, {}, WEB_PAGE)]
)
def test_the_usual_files_are_found_without_a_listing(hub, waits, restart, answer, public):
    hub.add("org/tea", CHAT)
    without_api(hub, answer)
    allowed = access(public=public, tokenizer="org/tea")
    for _ in ("from the Hub", "from the cache"):
        hub.requests.clear()
        tokenizer = load_with("org/tea", allowed)
        assert ids(tokenizer) == [1, 2]
        assert tokenizer.profile.chat_templates == {"default": "hi", "tool_use": "tools"}
        restart()
    assert hub.requests == [] and sum(waits) <= 1


def test_one_failed_listing_is_asked_for_again(hub, tmp_path):
    commit = hub.add("org/tea", MODEL | {"additional_chat_templates/mine.jinja": "hi"})
    hub.intercept = lambda request: len(hub.requests) == 1 and (503, {}, b"")
    assert tokviz.load("org/tea").profile.chat_templates == {"mine": "hi"}
    assert scanned_refs(tmp_path) == {commit: {"main"}}


@pytest.mark.parametrize("status", [403, 429, 503])
@pytest.mark.parametrize("name", ["tokenizer_config.json", "chat_template.jinja"])
def test_a_file_that_fails_is_not_taken_for_one_that_is_absent(hub, name, status):
    hub.add("org/tea", CHAT)
    hub.intercept = lambda request: ("/api/" in request.path or name in request.path) and (status, {}, b"")
    with pytest.raises(tokviz.LoadError, match=f"error {status}|rate limit"):
        tokviz.load("org/tea")


def test_what_was_found_for_one_name_does_not_pass_for_another(hub):
    hub.add(
        "org/tea", CHAT | {"sub/tokenizer.json": words("tea", "green"), "sub/tokenizer_config.json": "{}"}
    )
    without_api(hub)
    assert ids(tokviz.load("org/tea/sub")) == [2, 1]
    hub.status = 503
    with pytest.raises(tokviz.LoadError, match="error 503"):
        tokviz.load("org/tea")
    hub.status = None
    assert ids(tokviz.load("org/tea/tokenizer.json")) == [1, 2]
    assert tokviz.load("org/tea").profile.chat_templates["default"] == "hi"


@pytest.mark.parametrize("tag", ["", ":latest"])
def test_a_file_of_another_name_must_be_named(hub, tmp_path, tag):
    hub.add("org/tea", {".gitattributes": "", "tea.gguf": small_gguf(tmp_path)})
    without_api(hub)
    with pytest.raises(tokviz.LoadError, match="did not list the files"):
        tokviz.load(f"org/tea{tag}")
    assert ids(tokviz.load("org/tea/tea.gguf")) == [1, 3, 4, 2]


def test_an_earlier_listing_of_the_same_commit_still_holds(hub, tmp_path, restart):
    hub.add("org/tea", {"tokenizer_config.json": "{}", "tea.gguf": small_gguf(tmp_path)})
    tokviz.load("org/tea")
    restart()
    age(tmp_path)
    without_api(hub)
    assert ids(tokviz.load("org/tea")) == [1, 3, 4, 2]


def test_a_visitor_finds_no_private_repository_this_way(hub):
    hub.add("org/secret", MODEL, private=True)
    without_api(hub)
    tokviz.load("org/secret")
    hub.requests.clear()
    for stranger in (access(public=True), access(guest=True)):
        with pytest.raises(tokviz.LoadError, match="not found"):
            load_with("org/secret", stranger)
    assert not any(request.token for request in hub.requests)


def test_a_fault_in_the_library_is_not_blamed_on_a_proxy(hub, monkeypatch):
    def broken(**_):
        raise TypeError("unexpected keyword")

    monkeypatch.setattr("tokviz.loading.hub.client.build_hf_headers", broken)
    with pytest.raises(tokviz.LoadError, match="unexpected keyword"):
        tokviz.load("org/tea")
