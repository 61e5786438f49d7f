import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from huggingface_hub import constants, hf_hub_download

import tokviz
from tests.loading.hub.caches import MODEL, small_gguf
from tests.loading.small import TEA, access, ids, words
from tests.mock_hub import TOKEN_WITHOUT_RIGHTS, MockHub, Redirect, error, rate_limit
from tokviz.loading.load import load_with


def test_only_the_needed_tokenizer_files_are_downloaded(hub):
    hub.add("org/tea", MODEL | {"modeling.py": "", "onnx/tokenizer.json": "", "../tokenizer.json": ""})
    assert ids(tokviz.load("org/tea")) == [1, 2]
    assert sorted(hub.downloads) == ["tokenizer.json", "tokenizer_config.json"]


def test_revisions_folders_files_and_addresses_pick_their_own_tokenizer(hub):
    other = words("tea", "green")
    hub.add("org/tea", {"tokenizer.json": TEA, "sub/tokenizer.json": other, "sub/x.dat": other})
    commit = hub.add("org/tea", {"tokenizer.json": other}, revision="refs/pr/1")
    assert ids(tokviz.load("org/tea")) == [1, 2]
    for source in ("@refs/pr/1", f"@{commit}", "/sub", "/sub/x.dat"):
        assert ids(tokviz.load(f"org/tea{source}")) == [2, 1]
    assert tokviz.load("https://huggingface.co/org/tea/tree/main/sub").file == "sub/tokenizer.json"


def test_a_diffusers_repository_loads_from_its_tokenizer_folder(hub):
    hub.add("org/art", {"model_index.json": "{}", "tokenizer/tokenizer.json": TEA, "unet/config.json": "{}"})
    assert tokviz.load("org/art").file == "tokenizer/tokenizer.json"


def test_the_users_token_opens_private_and_gated_repositories(hub):
    hub.add("org/private", MODEL, private=True)
    hub.add("org/gated", MODEL, gated=True)
    assert ids(tokviz.load("org/private")) == ids(tokviz.load("org/gated")) == [1, 2]


def test_the_token_does_not_follow_a_redirect_to_another_host(hub):
    with MockHub() as store:
        store.add("org/store", MODEL)
        address = f"{store.url_as_another_host}/org/store/resolve/main/tokenizer.json"
        hub.add("org/tea", {"tokenizer.json": Redirect(address, TEA.encode())})
        assert ids(tokviz.load("org/tea")) == [1, 2]
    assert [request.authorized for request in store.requests] == [False]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("org/missing", "not found on the Hub. Check the spelling"),
        ("openai-community/gtp2", r"Did you mean openai-community/gpt2\?"),
        ("GPT-4o", r"Did you mean gpt-4o\?"),
        ("org/gated", "is gated. Accept its terms at https://huggingface.co/org/gated"),
        ("org/tea@v9", "has no revision v9"),
        ("org/tea/nowhere", "has no file or folder nowhere"),
        ("org/tea/model.safetensors", "holds weights"),
        ("org/bare", "^org/bare has config.json but no tokenizer file"),
        ("org/lora", "base model: org/base"),
        ("gtp2", r"Did you mean openai-community/gpt2\?"),
        ("bert", r"Did you mean google-bert/bert-base-uncased\?"),
        ("o200k", r"Did you mean o200k_base\?"),
        ("gpt-9-mini", "does not know gpt-9-mini.*o200k_base"),
        ("ft:o9:org::id", "o200k_base"),
        ("org/cut", "^org/cut/tokenizer.json is a damaged"),
        ("https://example.com/tokenizer.json", "is not on the Hub"),
    ],
)
def test_each_failure_has_its_own_message(hub, monkeypatch, source, message):
    monkeypatch.setenv("HF_TOKEN", TOKEN_WITHOUT_RIGHTS)
    hub.add("org/tea", MODEL)
    hub.add("org/gated", MODEL, gated=True)
    hub.add("org/bare", {"config.json": '{"model_type": "llama"}'})
    hub.add("org/lora", {"adapter_config.json": '{"base_model_name_or_path": "org/base"}'})
    hub.add("org/cut", {"tokenizer.json": TEA[:-20]})
    with pytest.raises(tokviz.LoadError, match=message):
        tokviz.load(source)


@pytest.mark.parametrize(
    ("status", "message"), [(429, "rate limit.*42 seconds"), (503, "error 503"), (200, "else")]
)
def test_a_hub_in_trouble_is_asked_for_one_file_only(hub, status, message):
    hub.status = status
    with pytest.raises(tokviz.LoadError, match=message):
        tokviz.load("org/tea")
    assert len({request.path for request in hub.requests}) == 2  # And for the listing.


def test_a_hub_that_never_answers_is_given_up(hub, monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.03)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        hub.url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        hub.use(monkeypatch, tmp_path / "home")
        with pytest.raises(tokviz.LoadError, match=r"did not answer in time\. .*HF_HUB_ETAG_TIMEOUT"):
            tokviz.load("org/tea")


def test_a_short_name_gets_its_suggestion_without_the_network(hub):
    hub.stop()
    with pytest.raises(tokviz.LoadError) as caught:
        tokviz.load("o200k")
    assert caught.value.suggestion == "o200k_base"


def test_offline_mode_is_obeyed(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(tokviz.LoadError, match="HF_HUB_OFFLINE"):
        tokviz.load("org/tea")
    assert hub.requests == []


@pytest.mark.slow
def test_a_cached_repository_needs_neither_the_network_nor_a_slow_import(hub, tmp_path):
    hub.add("org/tea", MODEL | {"config.json": '{"model_type": "gpt2"}'})
    tokviz.load("org/tea")
    hub.requests.clear()
    script = (
        "import sys, tokviz; print(tokviz.load('org/tea').encode('tea').ids,"
        "[name for name in ('transformers', 'httpx', 'httpx2', 'tiktoken') if name in sys.modules])"
    )
    environment = os.environ | hub.environment(tmp_path / "home")
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "[2] []\n"
    assert hub.requests == []


def test_files_over_the_download_limit_are_refused_and_not_kept(hub, tmp_path):
    hub.add("org/tea", MODEL)
    with pytest.raises(tokviz.LoadError, match="over the download limit of 100 bytes"):
        load_with("org/tea", access(max_download_bytes=100))
    assert not [*tmp_path.rglob("tokenizer.json"), *tmp_path.rglob("*.partial")]


@pytest.mark.slow
def test_only_the_start_of_a_gguf_file_is_fetched_and_only_once(hub, tmp_path, restart):
    # The metadata takes more than one request.
    hub.add("org/tea", {"model.gguf": small_gguf(tmp_path, padding=3_000_000) + bytes(10_000_000)})
    with pytest.raises(tokviz.LoadError, match="download limit"):
        load_with("org/tea", access(max_download_bytes=2_500_000))
    limited = access(max_download_bytes=6_000_000)
    assert ids(load_with("org/tea", limited)) == [1, 3, 4, 2]
    assert all(request.range for request in hub.requests if "resolve" in request.path)
    restart()
    hub.requests.clear()
    assert ids(load_with("org/tea/model.gguf", limited)) == [1, 3, 4, 2]
    assert hub.requests == []


def test_a_mistyped_relative_path_is_not_blamed_on_the_hub_alone(hub, tmp_path, monkeypatch):
    (tmp_path / "run").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tokviz.LoadError, match="run/checkpoint-50 does not exist"):
        tokviz.load("run/checkpoint-50")


@pytest.mark.parametrize("route", ["/", "/resolve/"])
@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (error(403, "GatedRepo", "Your request is awaiting a review."), "gated .Your request is awaiting"),
        (error(403, None, "Access to this resource is disabled."), "has been disabled on the Hub"),
        (error(403, None, "Enable gated repositories for your token"), "Enable gated.*token's permissions"),
        ((403, {"Content-Type": "text/html"}, b"<html>No"), r"error 403\. Check what your proxy"),
        (error(402, "EgressLimitReached", "10 TB of 10 TB"), "allowance is used up .10 TB of 10 TB"),
        (error(401, None, "Invalid credentials in Authorization header"), "rejected the token"),
        ((429, rate_limit(0, 250), b""), "rate limit.*250 seconds"),
        ((429, rate_limit(9, 250), b""), "rate limit.*a few minutes"),
    ],
)
def test_each_refusal_is_told_apart(hub, route, answer, message):
    hub.add("org/tea", MODEL)
    hub.intercept = lambda request: route in request.path and answer
    with pytest.raises(tokviz.LoadError, match=message) as caught:
        tokviz.load("org/tea")
    assert "spelling" not in str(caught.value)


@pytest.mark.parametrize("status", [403, 404])
def test_a_suggestion_reaches_the_caller_even_from_a_mirror_that_only_refuses(hub, status):
    hub.intercept = lambda request: (status, {}, b"\x1b[2Jnot here")
    with pytest.raises(tokviz.LoadError) as caught:
        tokviz.load("openai-community/gtp2")
    assert (caught.value.mistyped, caught.value.suggestion) == (
        "openai-community/gtp2",
        "openai-community/gpt2",
    )
    assert "\x1b" not in str(caught.value)


@pytest.mark.parametrize(
    "written",
    [
        "https://huggingface.co/openai-community/gtp2/tree/main",
        "huggingface.co/openai-community/gtp2?library=transformers",
        "hf://models/openai-community/gtp2",
        "openai-community/gtp2@main",
    ],
)
@pytest.mark.parametrize("prefix", ["", "transformers:"])
def test_a_suggestion_is_for_the_name_as_it_was_written(hub, prefix, written):
    with pytest.raises(tokviz.LoadError) as caught:
        tokviz.load(prefix + written)
    assert (caught.value.mistyped, caught.value.suggestion) == (written, "openai-community/gpt2")


@pytest.mark.parametrize(("method", "route"), [("HEAD", "/resolve/"), ("GET", "/resolve/")])
def test_a_short_rate_limit_is_waited_out(hub, waits, method, route):
    hub.add("org/tea", MODEL)
    hub.intercept = lambda request: (
        request.method == method and route in request.path and not waits and (429, rate_limit(0, 7), b"")
    )
    assert ids(tokviz.load("org/tea")) == [1, 2]
    assert waits == [8]


@pytest.mark.parametrize(("public", "most_waits"), [(False, 5), (True, 0)])
@pytest.mark.parametrize(("route", "status"), [("/", 429), ("/resolve/", 429), ("/resolve/", 503)])
def test_retries_end_and_a_visitor_gets_none(hub, waits, route, status, public, most_waits):
    hub.add("org/tea", MODEL)
    hub.intercept = lambda request: route in request.path and (status, rate_limit(0, 1), b"")
    with pytest.raises(tokviz.LoadError, match=r"rate limit|error 503"):
        load_with("org/tea", access(public=public))
    assert len(waits) <= most_waits


def test_a_mirror_that_is_slow_to_find_a_file_gets_a_second_try(hub, monkeypatch):
    def slow_at_first(request):
        if [each.method for each in hub.requests] == ["GET", "HEAD"]:
            time.sleep(1)

    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.5)
    hub.add("org/tea", {"tokenizer.json": TEA})
    hub.intercept = slow_at_first
    assert ids(tokviz.load("org/tea")) == [1, 2]


def test_the_limits_leave_other_users_of_huggingface_hub_alone(hub):
    hub.add("org/tea", MODEL)
    with pytest.raises(tokviz.LoadError, match="download limit"):
        load_with("org/tea", access(max_download_bytes=100))
    assert Path(hf_hub_download("org/tea", "tokenizer.json")).read_text() == TEA


def test_a_revision_may_hold_a_slash_but_a_folder_of_that_name_comes_first(hub, restart):
    other = words("tea", "green")
    hub.add("org/tea", {"tokenizer.json": other, "sub/tokenizer.json": TEA}, revision="release/v2")
    hub.add("org/tea", {"sub/tokenizer.json": other}, revision="v1")
    hub.add("org/tea", {"tokenizer.json": TEA}, revision="v1/sub")
    hub.add("org/tea", {"tokenizer.json": TEA}, revision="v1/fix")
    expected = {"@release/v2": [2, 1], "@release/v2/sub": [1, 2], "@v1/sub": [2, 1], "@v1/fix": [1, 2]}
    for _ in ("from the Hub", "from the cache"):
        hub.requests.clear()
        assert {place: ids(tokviz.load(f"org/tea{place}")) for place in expected} == expected
        restart()
    assert hub.requests == []
    assert ids(tokviz.load("https://huggingface.co/org/tea/tree/release/v2")) == [2, 1]
    for place, message in (("@release/v3", "no revision release/v3"), ("@v1/no", "no file or folder no")):
        with pytest.raises(tokviz.LoadError, match=message):
            tokviz.load(f"org/tea{place}")


def test_a_tag_picks_the_gguf_file_of_that_quantization(hub, tmp_path):
    files = {
        "Q4_K_M": "tea-Q4_K_M.gguf",
        "q2_k": "tea.Q2_K.gguf",
        "Q2_K_L": "tea-Q2_K_L.gguf",
        "F16": "tea-f16.gguf",
        "BF16": "BF16/tea-BF16-00001-of-00002.gguf",
        "latest": "tea-Q4_K_M.gguf",
        "tea-f16.gguf": "tea-f16.gguf",
    }
    others = ["mmproj-F16.gguf", "BF16/tea-BF16-00002-of-00002.gguf"]
    hub.add("org/tea", MODEL | dict.fromkeys([*files.values(), *others], small_gguf(tmp_path)))
    assert {tag: tokviz.load(f"hf.co/org/tea:{tag}").file for tag in files} == files
    assert ids(tokviz.load("org/tea:Q4_K_M")) == [1, 3, 4, 2]
    with pytest.raises(tokviz.LoadError, match=r"no GGUF file for Q4_K\. Name one of BF16/tea"):
        tokviz.load("hf.co/org/tea:Q4_K")


@pytest.mark.parametrize("tag", ["", ":latest"])
@pytest.mark.parametrize(
    ("taken", "others"),
    [
        ("tea-Q4_K_M", ["tea-F16", "tea-Q8_0", "tea-UD-Q4_K_M", "mtp-tea-Q4_K_M"]),
        ("tea-Q8_0", ["tea-F16", "mmproj-Q4_K_M"]),
        ("tea-F16", ["tea-Q2_K", "imatrix_tea"]),
        ("Q4_K_M/tea-00001-of-00002", ["Q4_K_M/tea-00002-of-00002", "BF16/tea"]),
    ],
)
def test_of_several_quantizations_llama_cpps_default_is_taken(hub, tmp_path, caplog, tag, taken, others):
    hub.add("org/tea", {f"{each}.gguf": "" for each in others} | {f"{taken}.gguf": small_gguf(tmp_path)})
    tokenizer = tokviz.load(f"org/tea{tag}")
    assert (tokenizer.file, ids(tokenizer)) == (f"{taken}.gguf", [1, 3, 4, 2])
    assert f"{taken}.gguf" in caplog.text


def test_a_gguf_file_that_the_user_has_is_not_fetched(hub, tmp_path):
    hub.add("org/tea", {"model.gguf": small_gguf(tmp_path)})
    hf_hub_download("org/tea", "model.gguf")
    hub.requests.clear()
    assert (ids(tokviz.load("org/tea")), hub.downloads) == ([1, 3, 4, 2], [])


@pytest.mark.parametrize("public", [False, True])
def test_a_gguf_file_that_is_cut_short_is_named_as_damaged(hub, tmp_path, public):
    hub.add("org/tea", {"model.gguf": small_gguf(tmp_path)[:150]})
    with pytest.raises(tokviz.LoadError, match=r"^org/tea/model.gguf is a damaged.*ends in the middle"):
        load_with("org/tea", access(public=public))


@pytest.mark.parametrize("public", [False, True])
def test_a_renamed_repository_is_followed(hub, public):
    hub.add("org/tea", MODEL)
    hub.intercept = lambda request: (
        "old/tea" in request.path and (307, {"Location": request.path.replace("old/", "org/")}, b"Moved")
    )
    assert ids(load_with("old/tea", access(public=public))) == [1, 2]
