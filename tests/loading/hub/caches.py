"""Repositories for the mock Hub, and what huggingface_hub makes of a cache."""

import os

import gguf
from huggingface_hub import scan_cache_dir

from tests.loading.small import TEA, words

MODEL = {
    "tokenizer.json": TEA,
    "tokenizer_config.json": "{}",
    "vocab.txt": "",
    "model.safetensors": "weights",
}
NEWER = MODEL | {"tokenizer.json": words("tea", "green")}
WEB_PAGE = b"<!DOCTYPE html><html><body>Sign in to the network</body></html>"


def small_gguf(folder, padding=1):
    """It gives [1, 3, 4, 2] for "green tea"."""
    writer = gguf.GGUFWriter(folder / "model.gguf", "bert")
    writer.add_description("x" * padding)
    writer.add_tokenizer_model("bert")
    writer.add_token_list(["[UNK]", "[CLS]", "[SEP]", "▁green", "▁tea"])
    writer.add_token_types([3, 3, 3, 1, 1])
    writer.add_unk_token_id(0)
    writer.add_bos_token_id(1)
    writer.add_sep_token_id(2)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return (folder / "model.gguf").read_bytes()


def scanned_refs(tmp_path):
    """Each snapshot with its refs, in a cache that huggingface_hub finds sound and that has no notes."""
    cache = tmp_path / "home/hub"
    cache.mkdir(parents=True, exist_ok=True)
    found = scan_cache_dir(cache)
    assert (found.warnings, list(cache.rglob("*.incomplete"))) == ([], [])
    assert {each.name for each in cache.glob("models--*/*")} <= {"blobs", "refs", "snapshots", "trees"}
    return {each.commit_hash: set(each.refs) for repo in found.repos for each in repo.revisions}


def age(tmp_path):
    """As if everything had been cached long ago."""
    for file in (tmp_path / "home").rglob("*"):
        os.utime(file, (1e9, 1e9))
