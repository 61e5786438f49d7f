from pathlib import Path

import pytest

import tokviz
from tests.loading.small import TEA, access, ids, words, write
from tokviz.loading.load import default_tokenizer, load_with
from tokviz.loading.sources import local_sources, name_problem, offered_sources, resolve


@pytest.mark.parametrize(
    "name", ["bytes", "o200k_base", "O200K_base", "gpt-4o", "gpt-4o-mine", "gpt2", "t5-small"]
)
def test_a_name_that_would_hide_a_built_in_is_a_problem(name):
    assert "would hide" in name_problem(name)


@pytest.mark.parametrize(
    "name",
    ["notes.md", "__mine", ".mine", "config.json", "merges.txt", " mine", "upload:a", "transformers:a"],
)
def test_a_name_that_could_not_be_picked_is_a_problem(name):
    assert "picker" in name_problem(name)


@pytest.mark.parametrize("name", ["mine", "gpt2-port", "my bytes", "茶.v2"])
def test_a_name_with_no_problem_is_listed_and_found(hub, name):
    assert name_problem(name) is None
    write(Path("models"), {f"{name}/tokenizer.json": TEA})
    assert local_sources(access()) == [name]
    assert resolve(name, access()) == Path("models", name).absolute()


def test_an_entry_of_models_loads_although_the_working_directory_has_its_name(hub):
    write(Path("models"), {"mine/tokenizer.json": TEA})
    write(Path(), {"mine/tokenizer.json": words("tea", "green")})
    assert offered_sources(access())[0] == "models:mine"
    assert [ids(tokviz.load(source)) for source in local_sources(access())] == [[1, 2]]
    assert ids(load_with("models:mine", access(public=True))) == [1, 2]  # A link works without paths too.
    assert ids(tokviz.load("mine")) == [2, 1]


@pytest.mark.parametrize("folder", [".", "models"])
def test_a_built_in_and_a_cached_repository_load_although_folders_have_their_names(hub, folder):
    hub.add("org/tea", {"tokenizer.json": TEA})
    tokviz.load("org/tea")
    write(Path(folder), {f"{name}/tokenizer.json": words("tea", "green") for name in ("org/tea", "bytes")})
    offered = offered_sources(access())
    assert {"hf://org/tea", "builtin:bytes", "o200k_base"} <= set(offered)
    assert "org/tea" not in offered
    assert ids(tokviz.load("hf://org/tea")) == [1, 2]
    assert tokviz.load("builtin:bytes").backend.algorithm == "bytes"
    assert default_tokenizer(access(tokenizer="./missing"))[0].backend.algorithm == "bytes"


def test_a_public_list_tells_nothing_of_the_working_directory(hub):
    write(Path("models"), {"mine/tokenizer.json": TEA})
    before = offered_sources(access(public=True))
    write(Path(), {"mine/tokenizer.json": TEA, "bytes": TEA})
    assert offered_sources(access(public=True)) == before


@pytest.mark.parametrize("source", ["models:", "models:../tea", "models:tea", "builtin:tea", "builtin:gpt2"])
def test_a_prefix_reaches_no_other_kind_of_source(hub, source):
    write(Path(), {"tea/tokenizer.json": TEA, "models/other/tokenizer.json": TEA})
    with pytest.raises(tokviz.LoadError, match=" is not "):
        tokviz.load(source)
    assert hub.requests == []
