"""Caches that the first release wrote by hand, with notes in `.tokviz/` and refs that have no snapshot."""

import hashlib
from pathlib import Path

import pytest
from huggingface_hub import constants, hf_hub_download

import tokviz
from tests.loading.hub.caches import MODEL, WEB_PAGE, small_gguf
from tests.loading.small import access, ids, write
from tokviz.loading.load import load_with

ROOT = "home/hub/models--org--tea"


def as_released(root, commit, files, listing):
    snapshot = {f"snapshots/{commit}/{name}": data for name, data in files.items()}
    write(root, snapshot | {"refs/main": commit, f".tokviz/{commit}/listing.json": list(listing)})


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize("public", [False, True])
def test_its_tokenizers_load_without_a_download(hub, tmp_path, monkeypatch, public, offline):
    root = tmp_path / ("home/assets/tokviz/public/hub/models--org--tea" if public else ROOT)
    as_released(root, hub.add("org/tea", MODEL), MODEL, MODEL)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
    assert ids(load_with("org/tea", access(public=public))) == [1, 2]
    assert hub.downloads == []


def test_a_ref_with_no_snapshot_counts_as_not_cached(hub, tmp_path, monkeypatch):
    data = small_gguf(tmp_path)
    commit = hub.add("org/tea", {"model.gguf": data})
    as_released(tmp_path / ROOT, commit, {}, ["model.gguf"])
    head = f".tokviz/{commit}/{hashlib.sha256(b'model.gguf').hexdigest()}.head"
    write(tmp_path / ROOT, {head: len(data).to_bytes(8) + data})
    with monkeypatch.context() as offline:
        offline.setattr(constants, "HF_HUB_OFFLINE", True)
        with pytest.raises(tokviz.LoadError, match="not cached"):
            tokviz.load("org/tea")
    assert ids(tokviz.load("org/tea")) == [1, 3, 4, 2]


@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"])
def test_a_proxys_page_that_it_kept_is_replaced(hub, tmp_path, name):
    files = MODEL | {"chat_template.jinja": "hi"}
    as_released(tmp_path / ROOT, hub.add("org/tea", files), files | {name: WEB_PAGE}, files)
    assert tokviz.load("org/tea").profile.chat_templates == {"default": "hi"}
    assert hub.downloads == [name]
    assert Path(hf_hub_download("org/tea", name, local_files_only=True)).read_text() == files[name]
