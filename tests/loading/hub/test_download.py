"""What a load does to the user's huggingface_hub cache."""

import errno
import os
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

import tokviz
from tests.loading.hub.caches import MODEL, NEWER, WEB_PAGE, age, scanned_refs, small_gguf
from tests.loading.small import TEA, access, ids
from tokviz.loading.hub.cache import cached_repositories
from tokviz.loading.load import load_with


def offline(name):
    return Path(hf_hub_download("org/tea", name, local_files_only=True))


def test_huggingface_hub_can_use_what_was_downloaded(hub, tmp_path):
    commit = hub.add("org/tea", MODEL)
    tokviz.load("org/tea")
    assert scanned_refs(tmp_path) == {commit: {"main"}}
    assert offline("tokenizer.json").resolve().parent.name == "blobs"


def test_a_remote_gguf_file_leaves_no_trace_in_the_cache(hub, tmp_path):
    hub.add("org/tea", {"model.gguf": small_gguf(tmp_path)})
    tokviz.load("org/tea")
    assert not (tmp_path / "home/hub").exists()


@pytest.mark.parametrize("source", ["org/tea", "org/tea/model.gguf", "org/tea/tokenizer.json"])
def test_a_model_that_the_user_has_still_loads_offline_after_its_branch_moves(hub, tmp_path, restart, source):
    old = hub.add("org/tea", MODEL)
    hf_hub_download("org/tea", "model.safetensors")
    hub.add("org/tea", NEWER | {"model.gguf": small_gguf(tmp_path)})
    expected = [1, 3, 4, 2] if source.endswith("gguf") else [2, 1]
    assert ids(tokviz.load(source)) == expected
    assert scanned_refs(tmp_path)[old] == {"main"}
    assert offline("model.safetensors").read_text() == "weights"
    restart()
    age(tmp_path)
    hub.status = 503
    assert ids(tokviz.load(source)) == expected


@pytest.mark.parametrize("public", [False, True])
@pytest.mark.parametrize("name", ["tokenizer.json", "chat_template.jinja"])
@pytest.mark.parametrize("lie", ["in every answer", "in the download", "with the right size"])
def test_a_proxys_page_is_not_kept(hub, tmp_path, lie, name, public):
    def proxy(request):
        if request.path.endswith(name) and (request.method == "GET" or lie == "in every answer"):
            return 200, {}, WEB_PAGE.ljust(len(files[name])) if lie == "with the right size" else WEB_PAGE
        return None

    files = MODEL | {"chat_template.jinja": "hi " * 50}
    hub.add("org/tea", files)
    hub.intercept = proxy
    with pytest.raises(tokviz.LoadError, match="something else answered in its place"):
        load_with("org/tea", access(public=public))
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and WEB_PAGE in file.read_bytes()]
    assert not any(scanned_refs(tmp_path).values())
    hub.intercept = lambda request: None
    assert ids(load_with("org/tea", access(public=public))) == [1, 2]


@pytest.mark.parametrize("damage", [WEB_PAGE, b"", TEA[:-9].encode(), b'{"error": "blocked"}'])
def test_a_damaged_file_is_downloaded_again_for_every_program(hub, tmp_path, restart, damage):
    commit = hub.add("org/tea", MODEL)
    tokviz.load("org/tea")
    offline("tokenizer.json").write_bytes(damage)
    restart()
    assert ids(tokviz.load("org/tea")) == [1, 2]
    assert offline("tokenizer.json").read_text() == TEA
    assert scanned_refs(tmp_path) == {commit: {"main"}}


def test_a_file_that_is_damaged_on_the_hub_is_downloaded_once(hub):
    hub.add("org/tea", {"tokenizer.json": TEA[:-9]})
    for _ in range(2):
        with pytest.raises(tokviz.LoadError, match="is a damaged"):
            tokviz.load("org/tea")
    assert hub.downloads == ["tokenizer.json"]


def test_a_file_that_the_user_patched_is_left_alone(hub, tmp_path):
    hub.add("org/tea", MODEL)
    Path(hf_hub_download("org/tea", "tokenizer_config.json")).write_text('{"chat_template": "mine"}')
    assert tokviz.load("org/tea").profile.chat_templates == {"default": "mine"}


@pytest.fixture
def read_only(monkeypatch):
    """File modes would not stop the root user, so nothing can be created or replaced under a folder."""

    def refusing(call, folder):
        def refuse(*paths, **options):
            if any(str(path).startswith(str(folder)) for path in paths):
                raise OSError(errno.EROFS, os.strerror(errno.EROFS))
            return call(*paths, **options)

        return refuse

    def protect(folder):
        for name in ("makedirs", "mkdir", "replace", "symlink"):
            monkeypatch.setattr(os, name, refusing(getattr(os, name), folder))

    return protect


@pytest.mark.parametrize(("folder", "newer"), [("home", [1, 2]), ("home/hub", [2, 1])])
def test_a_read_only_cache_loads(hub, tmp_path, restart, read_only, folder, newer):
    hub.add("org/tea", MODEL | {"generation_config.json": "{}"})
    for name in ("tokenizer.json", "tokenizer_config.json"):
        hf_hub_download("org/tea", name)
    read_only(tmp_path / folder)
    assert ids(tokviz.load("org/tea")) == [1, 2]
    restart()
    age(tmp_path)
    hub.add("org/tea", NEWER)
    assert ids(tokviz.load("org/tea")) == newer


def test_what_a_read_only_cache_lacks_is_kept_in_tokvizs_own_folder(hub, tmp_path, restart, read_only):
    hub.add("org/tea", MODEL)
    read_only(tmp_path / "home/hub")
    tokviz.load("org/tea")
    restart()
    hub.requests.clear()
    assert ids(tokviz.load("org/tea")) == [1, 2]
    assert (hub.requests, cached_repositories()) == ([], ["org/tea"])


def test_with_nowhere_to_write_the_message_says_so(hub, tmp_path, read_only):
    hub.add("org/tea", MODEL)
    read_only(tmp_path / "home")
    with pytest.raises(tokviz.LoadError, match=r"cannot be written: Read-only.*HF_ASSETS_CACHE"):
        tokviz.load("org/tea")
