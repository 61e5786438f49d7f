"""What a visitor of a public server can reach through a source."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import constants

import tokviz
from tests.loading.small import OWN_CODE, TEA, access, ids, words, write
from tests.mock_hub import MockHub, Redirect
from tokviz.loading.load import load_each, load_with
from tokviz.loading.sources import offered_sources
from tokviz.loading.untrusted import disarmed
from tokviz.loading.uploads import store_folder

MODEL = {"tokenizer.json": TEA}


def visitor(**settings):
    return access(public=True, **settings)


def refusal(source, allowed):
    with pytest.raises(tokviz.LoadError) as caught:
        load_with(source, allowed)
    return str(caught.value)


@pytest.mark.parametrize("prefix", ["", "transformers:", "upload:"])
@pytest.mark.parametrize(
    "form",
    [
        "{cwd}/own",
        "own",
        "./own",
        "own/tokenizer.json",
        "../own",
        "tea/../../own",
        "..\\own",
        "file://{cwd}/own",
    ],
)
def test_the_answer_is_the_same_whether_or_not_a_server_file_exists(hub, prefix, form):
    write(Path("models/tea"), MODEL)
    source = prefix + form.format(cwd=Path.cwd())
    without = refusal(source, visitor())
    write(Path("own"), MODEL)
    assert refusal(source, visitor()) == without


def test_models_built_ins_and_the_owners_own_default_are_allowed(hub, tmp_path):
    write(Path("models/tea"), MODEL)
    default = str(write(tmp_path / "default", MODEL))
    assert ids(load_with("tea", visitor())) == ids(load_with(default, visitor(tokenizer=default))) == [1, 2]
    assert load_with("bytes", visitor()).source == "bytes"


@pytest.mark.slow
def test_no_error_names_a_place_on_the_server(hub, tmp_path):
    write(Path("models/cut"), {"tokenizer.json": TEA[:-9]})
    hub.add("org/cut", {"tokenizer.json": TEA[:-9]})
    for source in ("cut", "org/cut"):
        message = refusal(source, visitor())
        assert message.startswith(f"{source}/tokenizer.json is a damaged")
        assert str(tmp_path) not in message


def test_the_token_is_sent_only_for_the_owners_list(hub):
    for name in ("org/listed", "org/secret"):
        hub.add(name, MODEL, private=True)
    allowed = visitor(token_repos=("Org/Listed",))
    assert ids(load_with("org/listed", allowed)) == [1, 2]
    assert "not found" in refusal("org/secret", allowed)
    assert all(request.authorized == ("org/listed" in request.path) for request in hub.requests)
    assert "not found" in refusal("org/listed", visitor())


def test_a_private_repository_in_the_owners_cache_can_be_neither_loaded_nor_guessed(hub):
    hub.add("org/secret", MODEL, private=True)
    before = [refusal(source, visitor()) for source in ("org/secret", "org/secrex")]
    tokviz.load("org/secret")
    assert [refusal(source, visitor()) for source in ("org/secret", "org/secrex")] == before
    hub.stop()
    assert "not cached" in refusal("org/secret", visitor())


def test_the_picker_tells_nothing_of_what_anyone_loaded(hub, tmp_path):
    before = offered_sources(visitor())
    hub.add("org/tea", MODEL)
    tokviz.load("org/tea")
    load_with("org/tea", visitor())
    store_folder(write(tmp_path / "mine", MODEL), "mine", visitor())
    assert offered_sources(visitor()) == before


def test_a_redirect_away_from_the_hub_is_not_followed(hub):
    with MockHub() as elsewhere:
        hub.add("org/tea", {"tokenizer.json": Redirect(f"{elsewhere.url_as_another_host}/tokenizer.json")})
        assert "outside the Hub" in refusal("org/tea", visitor())
    assert elsewhere.requests == []


def test_a_later_redirect_is_held_to_the_same_hosts(hub):
    hub.add("org/tea", MODEL)
    with MockHub() as elsewhere:
        moved = 302, {"Location": f"{elsewhere.url}/tokenizer.json"}, b""
        hub.intercept = lambda request: request.method == "GET" and "/resolve/" in request.path and moved
        assert "outside the Hub" in refusal("org/tea", visitor())
    assert elsewhere.requests == []


def test_a_download_that_outgrows_its_stated_size_is_cut_off(hub):
    hub.add("org/tea", MODEL)
    endless = 200, {"Content-Length": None}, b" " * 100_000
    hub.intercept = lambda request: request.method == "GET" and "/resolve/" in request.path and endless
    assert "download limit" in refusal("org/tea", visitor(max_download_bytes=10_000))


def test_xet_is_not_used_since_no_limit_would_hold_there(hub, monkeypatch, tmp_path):
    def with_xet(request):
        status, headers, body = hub.own_answer(request)
        return status, headers | {"X-Xet-Hash": "0" * 64, "X-Xet-Refresh-Route": f"{hub.url}/xet"}, body

    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    hub.add("org/tea", MODEL)
    hub.intercept = with_xet
    assert ids(load_with("org/tea", visitor())) == [1, 2]
    assert hub.downloads == ["tokenizer.json"]
    assert not (tmp_path / "home/hub").exists()


def test_code_never_runs(hub):
    hub.add("org/letters", OWN_CODE)
    assert "own Python code" in refusal("org/letters", replace(visitor(), trust_remote_code=True))
    assert "letters.py" not in hub.downloads


@pytest.mark.slow
@pytest.mark.parametrize("file", ["tokenizer_config.json", "special_tokens_map.json"])
def test_a_configuration_cannot_point_transformers_at_a_server_file(hub, tmp_path, file):
    secret = str(write(tmp_path, {"secret.txt": "[UNK]\nswordfish\n"}) / "secret.txt")
    files = {"config.json": {"model_type": "bert"}, "vocab.txt": "[UNK]\ntea\n", file: {"vocab": secret}}
    folder = write(tmp_path / "sent", files)
    assert tokviz.load(folder).vocab.id_of("swordfish") == 1  # Its owner may do that.
    hub.add("org/sent", {each.name: each.read_bytes() for each in folder.iterdir()})
    for source in ("org/sent", store_folder(folder, "sent", visitor())):
        vocab = load_with(source, visitor()).vocab
        assert (vocab.id_of("swordfish"), vocab.id_of("tea")) == (None, 1)


def test_disarming_keeps_plain_settings_and_nothing_that_could_be_opened():
    plain = {"do_lower_case": False, "eos_token": "</s>", "src_lang": "de", "tokenizer_class": "T5Tokenizer"}
    risky = {"vocab_file": 3, "merges": "a", "init_inputs": ["a"], "sp_model_kwargs": {"model_file": "a"}}
    assert json.loads(disarmed("tokenizer_config.json", json.dumps(plain | risky).encode())) == plain
    model = {"model_type": "bert", "tokenizer_class": "RagRetriever", "configuration_files": ["a"]}
    assert json.loads(disarmed("sub/Config.json", json.dumps(model).encode())) == {"model_type": "bert"}


def test_the_hub_cache_stays_under_the_disk_limit(hub, tmp_path):
    for name in "abc":
        hub.add(f"org/{name}", {"tokenizer.json": words(name * 100_000)})
        load_with(f"org/{name}", visitor(max_disk_bytes=250_000))
    assert sorted(root.name for root in tmp_path.rglob("models--*")) == ["models--org--b", "models--org--c"]


def test_a_visitor_cannot_load_more_tokenizers_at_once_than_the_server_holds():
    assert len(load_each(["bytes"] * 2, visitor(max_tokenizers=2))) == 2
    with pytest.raises(tokviz.InputError, match="3 tokenizers are more than the 2"):
        load_each(["bytes"] * 3, visitor(max_tokenizers=2))


@pytest.mark.parametrize(
    ("source", "trusted"),
    [
        ("org/listed", True),
        ("transformers:org/listed", True),
        ("https://huggingface.co/org/listed", True),
        ("org/default", True),
        ("org/listed@refs/pr/1", False),
        ("org/other", False),
    ],
)
def test_a_repository_is_tried_out_and_offloaded_by_one_rule(hub, monkeypatch, source, trusted):
    files = MODEL | {"tokenizer_config.json": json.dumps({"tokenizer_class": "PreTrainedTokenizerFast"})}
    for name in ("org/listed", "org/default", "org/other"):
        hub.add(name, files)
    hub.add("org/listed", files, revision="refs/pr/1")
    tried = []
    monkeypatch.setattr("tokviz.loading.load.try_in_worker", tried.append)
    tokenizer = load_with(source, visitor(token_repos=("Org/Listed",), tokenizer="org/default"))
    assert (tokenizer.trusted, not tried) == (trusted, trusted)
    assert load_with(source, access()).trusted
