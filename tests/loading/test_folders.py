import json
import pickle

import pytest

import tokviz
from tests.loading.small import LFS_POINTER, OWN_CODE, TEA, ids, write
from tests.samples import sample

COMMIT = "a" * 40
LLAMA = {"config.json": {"model_type": "llama"}}


@pytest.mark.parametrize(
    ("file", "others"),
    [
        (
            "tokenizer.json",
            {"optimizer.pt": "x", "trainer_state.json": {}, "checkpoint-1/tokenizer.json": ""},
        ),
        ("checkpoint-500/tokenizer.json", {"runs/log.txt": ""}),
        (
            "tokenizer/tokenizer.json",
            {"model_index.json": {}, "tokenizer_2/tokenizer.json": "", "unet/config.json": {}},
        ),
        (
            f"snapshots/{COMMIT}/tokenizer.json",
            {"refs/main": COMMIT, f"snapshots/{'b' * 40}/tokenizer.json": ""},
        ),
        ("any-name.dat", {"README.md": "Tea"}),
    ],
    ids=["checkpoint", "training run", "diffusers", "Hub cache", "by content"],
)
def test_folders_load_as_people_have_them(tmp_path, file, others):
    tokenizer = tokviz.load(write(tmp_path, {file: TEA} | others))
    assert (ids(tokenizer), tokenizer.file) == ([1, 2], file)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"README.md": ""}, "has no tokenizer file"),
        (LLAMA, "has config.json but no tokenizer file. Add tokenizer.json or tokenizer.model"),
        ({"tokenizer_config.json": {"tokenizer_class": "BertTokenizer"}}, "but no tokenizer file"),
        ({"adapter_config.json": {"base_model_name_or_path": "org/base"}}, "LoRA.*base model: org/base"),
        ({"a.json": TEA, "b.json": TEA}, "several tokenizers: a.json, b.json"),
        ({"one/tokenizer.json": TEA, "two/tokenizer.json": TEA}, "several tokenizers: one, two"),
        ({"tokenizer.json": TEA[:-30]}, "tokenizer.json is a damaged or cut-off"),
        ({"tokenizer.json": LFS_POINTER}, "Git LFS pointer"),
        ({"tokenizer.model": LFS_POINTER}, "Git LFS pointer"),
        ({"tokenizer.model": LFS_POINTER} | LLAMA, "tokenizer.model is a Git LFS pointer"),
        ({"vocab.txt": LFS_POINTER, "config.json": {"model_type": "bert"}}, "vocab.txt is a Git LFS pointer"),
        ({"tokenizer.model": ""} | LLAMA, "tokenizer.model is empty"),
        ({"tokenizer.json": TEA, "tokenizer_config.json": '{"eos'}, "tokenizer_config.json is a damaged"),
        ({"tokenizer.json": TEA, "tokenizer_config.json": {"added_tokens_decoder": 3}}, "special tokens"),
        ({"tokenizer.json": TEA, "tokenizer_config.json": {"chat_template": [1]}}, "chat template"),
        ({"tokenizer.json": TEA.replace('"tea":2', '"tea":4000000000')}, "ids up to"),
        (OWN_CODE, "its own Python code.*--trust-remote-code"),
    ],
)
def test_a_folder_that_cannot_be_loaded_says_why(tmp_path, files, message):
    with pytest.raises(tokviz.LoadError, match=message):
        tokviz.load(write(tmp_path, files))


def test_an_error_names_the_folder_as_it_was_typed(tmp_path):
    with pytest.raises(tokviz.LoadError, match=r"^llama has config\.json but"):
        tokviz.load("llama", models=write(tmp_path / "llama", LLAMA).parent)


def test_a_cut_off_sentencepiece_model_is_named_when_a_class_would_read_it(tmp_path):
    model = sample("mistral-v1/tokenizer.model").read_bytes()[:100_001]
    with pytest.raises(tokviz.LoadError, match=r"tokenizer\.model is a damaged"):
        tokviz.load(write(tmp_path, {"tokenizer.model": model} | LLAMA))


def test_a_file_that_is_named_loads_without_the_configuration_beside_it(tmp_path):
    write(tmp_path, {"tokenizer.json": TEA, "tokenizer_config.json": {"eos_token": "<end>"}})
    assert ids(tokviz.load(tmp_path), "tea <end>") == [2, 3]
    assert ids(tokviz.load(tmp_path / "tokenizer_config.json"), "tea <end>") == [2, 3]
    assert ids(tokviz.load(tmp_path / "tokenizer.json"), "tea <end>") == [2, 0]


def test_own_code_is_not_needed_beside_a_tokenizer_json(tmp_path):
    tokenizer = tokviz.load(write(tmp_path, OWN_CODE | {"tokenizer.json": TEA, "letters.py": "1 / 0"}))
    assert (ids(tokenizer), tokenizer.details.type) == ([1, 2], "Letters")


def test_own_code_runs_when_it_is_trusted(hub):
    hub.add("org/letters", OWN_CODE)
    with pytest.raises(tokviz.LoadError, match="own Python code"):
        tokviz.load("org/letters")
    assert "letters.py" not in hub.downloads
    tokenizer = pickle.loads(pickle.dumps(tokviz.load("org/letters", trust_remote_code=True)))
    tokens = tokenizer.encode("ab a")
    assert (tokens.ids.tolist(), tokens.ends.tolist(), tokens.exact) == ([2, 3, 1, 2], [1, 2, 3, 4], True)


def test_a_configuration_saved_on_windows_reads_the_same(tmp_path):
    config = "\ufeff" + json.dumps({"eos_token": "tea"}, indent=1).replace("\n", "\r\n")
    files = {"tokenizer.json": TEA, "tokenizer_config.json": config, "chat_template.jinja": "\ufeffa\r\nb"}
    profile = tokviz.load(write(tmp_path, files)).profile
    assert (profile.roles, profile.chat_templates) == ({"eos_token": "tea"}, {"default": "a\nb"})
