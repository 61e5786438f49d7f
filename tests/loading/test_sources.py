from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tests.loading.small import TEA, access, ids, words, write
from tokviz.loading.file_names import stays_inside
from tokviz.loading.hub.name import HubName, parse_hub_name
from tokviz.loading.load import default_tokenizer, load_each
from tokviz.loading.sources import local_sources, offered_sources


def test_a_path_beats_models_which_beats_a_built_in(hub):
    assert tokviz.load("bytes").backend.algorithm == "bytes"
    write(Path("models"), {"bytes": words("tea", "green")})
    assert ids(tokviz.load("bytes")) == [2, 1]
    write(Path(), {"bytes": TEA})
    assert ids(tokviz.load("bytes")) == [1, 2]


def test_a_name_in_models_must_be_exact_and_beats_the_hub(hub, tmp_path):
    hub.add("org/tea", {"tokenizer.json": words("tea", "green")})
    models = write(tmp_path / "mine", {"org/tea/tokenizer.json": TEA, "org/tea-2/tokenizer.json": words()})
    assert ids(tokviz.load("org/tea", models=models)) == [1, 2]
    assert hub.requests == []
    with pytest.raises(tokviz.LoadError, match="not found"):
        tokviz.load("org/te", models=models)


def test_plain_gpt2_is_the_hubs(hub):
    hub.add("gpt2", {"tokenizer.json": TEA})
    assert ids(tokviz.load("gpt2")) == [1, 2]


@pytest.mark.parametrize("source", ["./tea", "/no/such/tea", "models/tea", "tea.json", "~/no-tea", "a\\b"])
def test_a_missing_path_is_never_sent_to_the_hub(hub, source):
    with pytest.raises(tokviz.LoadError, match="does not exist"):
        tokviz.load(source)
    assert hub.requests == []


@pytest.mark.parametrize(
    "source",
    ["", "  ", "a b", "a\0b", "x" * 300, "x" * 5000, "\ud800", "transformers:", "transformers:bytes", 7],
)
def test_a_senseless_source_gets_a_load_error(hub, source):
    with pytest.raises(tokviz.LoadError):
        tokviz.load(source)


@pytest.mark.parametrize(
    ("written", "parts"),
    [
        ("bert-base-uncased", ["bert-base-uncased"]),
        ("org/na.me/", ["org/na.me"]),
        ("org/name@v1.0", ["org/name", "v1.0"]),
        ("org/name@refs/pr/3", ["org/name", "refs/pr/3"]),
        ("org/name/a/b.json", ["org/name", "main", "a/b.json"]),
        ("org/name@v1/sub", ["org/name", "v1", "sub"]),
        ("org/name/sub@v1", ["org/name", "v1", "sub"]),
        ("https://huggingface.co/org/name?library=transformers", ["org/name"]),
        ("hf.co/org/name/tree/main", ["org/name"]),
        ("hf://org/name/sub", ["org/name", "main", "sub"]),
        ("hf://models/org/name", ["org/name"]),
        ("hf://models/org/name@v1/sub", ["org/name", "v1", "sub"]),
        ("hf.co/org/name:Q4_K_M", ["org/name", "main", "", "Q4_K_M"]),
        ("org/name@release/v2:Q8_0", ["org/name", "release/v2", "", "Q8_0"]),
        ("https://huggingface.co/gpt2/tree/main", ["gpt2"]),
        ("https://huggingface.co/org/name/tree/refs%2Fpr%2F3/sub", ["org/name", "refs/pr/3", "sub"]),
        (
            "https://huggingface.co/org/name/resolve/v1/a%20b.gguf?download=true",
            ["org/name", "v1", "a b.gguf"],
        ),
    ],
)
def test_hub_names_and_pasted_addresses_are_understood(written, parts):
    assert parse_hub_name(written) == HubName(*parts)


@given(
    st.lists(st.sampled_from(["a", "b", "/", "..", ".", "@", "%2e", "%2F", "\\", "--", "hf.co/", "/blob/"]))
)
def test_a_hub_name_never_leaves_its_folder_in_the_cache(parts):
    if name := parse_hub_name("".join(parts)):
        assert stays_inside(f"{name.repository}/{name.revision}/{name.path}".rstrip("/"))
        assert ".." not in str(name).replace("@", "/").split("/")


@pytest.mark.parametrize(
    "source",
    [
        "claude",
        "Claude-3.5-Sonnet",
        "claude-sonnet-4@20250514",
        "us.anthropic.claude-3-5-haiku-20241022-v1:0",
        "gemini-2.5-pro",
        "models/gemini-2.5-flash",
    ],
)
def test_an_unpublished_tokenizer_is_called_that_without_a_request(hub, source):
    with pytest.raises(tokviz.LoadError, match="is not published"):
        tokviz.load(source)
    assert hub.requests == []


def test_a_repository_or_a_folder_with_such_a_name_still_loads(hub):
    hub.add("google/gemini-open", {"tokenizer.json": TEA})
    write(Path("models/claude-mine"), {"tokenizer.json": TEA})
    assert ids(tokviz.load("google/gemini-open")) == ids(tokviz.load("claude-mine")) == [1, 2]
    messages = {
        "anthropic/claude-3": "not published",
        "org/claude-3": "spelling",
        "claude-3.json": "not exist",
    }
    for source, message in messages.items():
        with pytest.raises(tokviz.LoadError, match=message):
            tokviz.load(source)


def test_the_picker_offers_models_then_the_cache_then_well_known_names(hub):
    hub.add("org/tea", {"tokenizer.json": TEA})
    hub.add("org/vision", {"config.json": '{"model_type": "vit"}'})
    load_each(["org/tea", "org/vision"])
    write(Path("models"), {"b.json": TEA, "A/tokenizer.json": TEA, "README.md": "", ".DS_Store": ""})
    assert local_sources(access()) == ["A", "b.json"]
    offered = offered_sources(access())
    assert offered[:4] == ["A", "b.json", "openai-community/gpt2", "org/tea"]
    assert "bytes" in offered
    assert "org/vision" not in offered


def test_the_default_falls_back_to_bytes_and_says_why(hub):
    hub.add("org/tea", {"tokenizer.json": TEA})
    tokenizer, why = default_tokenizer(access(tokenizer="org/tea"))
    assert (tokenizer.source, why) == ("org/tea", None)
    hub.stop()
    tokenizer, why = default_tokenizer(access())
    assert tokenizer.source == "bytes"
    assert "openai-community/gpt2 is not cached, and the Hub cannot be reached" in why
