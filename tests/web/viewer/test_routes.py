import pytest

import tokviz
from tokviz.loading.access import Access
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings
from tokviz.web.viewer import routes
from tokviz.web.viewer.drawing import text_drawing

REQUEST = {
    "sources": ["bytes"],
    "mode": "text",
    "content": "hi",
    "addSpecial": True,
    "parseSpecial": True,
    "chips": False,
    "limit": 0,
}


ACCESS = Access(Settings.resolve(public=True, max_text_bytes=100))


@pytest.mark.parametrize(
    "change",
    [
        *({name: None} for name in REQUEST),
        {"sources": []},
        {"sources": [1]},
        {"sources": ["bytes"] * 7},
        {"mode": "other"},
        {"limit": True},
        {"content": "é" * 51},
        {"second": "é" * 51, "asPair": False},
        {"second": None, "asPair": False},
        {"second": "a"},
        {"second": "a", "asPair": True, "mode": "chat"},
        {"second": "1", "asPair": False, "mode": "ids"},
    ],
    ids=str,
)
def test_a_malformed_or_oversized_request_is_refused(change):
    with pytest.raises(InputError):
        routes.tokenize(ACCESS, REQUEST | change)


@pytest.mark.parametrize(
    "name",
    ["choices", "name", "remove", "load", "upload", "details", "checks", "inspect", "explain", "command"],
)
@pytest.mark.parametrize("request_", [None, [], {"source": 1}])
def test_every_call_checks_what_it_is_sent(name, request_):
    with pytest.raises(InputError, match="Reload the page"):
        getattr(routes, name)(ACCESS, request_)


def test_a_source_that_fails_leaves_the_others_their_tokens():
    failed, drawn = routes.tokenize(ACCESS, REQUEST | {"sources": [__file__, "bytes"]})["drawings"]
    assert failed["error"]
    assert drawn["ids"].tolist() == [1, 108, 109, 2]


def test_only_an_uploaded_file_can_be_stored_as_a_tokenizer():
    with pytest.raises(InputError):
        routes.upload(ACCESS, {"names": ["tokenizer.json"], "paths": [__file__]})


def test_tokens_whose_spans_are_not_known_are_drawn_as_chips(monkeypatch):
    tokenizer = tokviz.load("bytes")
    monkeypatch.setattr(tokenizer.backend, "spans_known", False)
    drawing = text_drawing(tokenizer.encode("é", add_special=False))
    assert drawing["chips"] and drawing["notes"]
    assert drawing["labels"] == {199: r"\xc3", 173: r"\xa9"}
    assert drawing["firsts"].tolist() == [0, 1, 2]


def test_a_long_second_text_is_offloaded_as_a_long_first_one_is(monkeypatch):
    access, offloaded = Access(Settings.resolve(public=True)), []
    monkeypatch.setattr("tokviz.runtime.workers.pool.run", lambda *arguments: offloaded.append(arguments))
    routes.tokenize(access, REQUEST | {"second": "short", "asPair": True})
    assert offloaded == []
    routes.tokenize(access, REQUEST | {"second": "a" * 100_001, "asPair": True})
    assert len(offloaded) == 1


def test_a_limit_cuts_the_longer_text_of_a_pair():
    asked = REQUEST | {"second": "longer", "asPair": True, "limit": 9}
    (drawn,) = routes.tokenize(ACCESS, asked)["drawings"]
    assert "cut" not in drawn
    assert drawn["second"]["cut"] == {"limit": 5, "from": 4, "to": 7}
    assert "3 over the limit" in drawn["both"]["words"]
