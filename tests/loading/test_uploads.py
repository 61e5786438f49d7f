import io
import json
import os
import pickle
import re
import subprocess
import sys
import zipfile

import pytest

import tokviz
from tests.loading.small import OWN_CODE, TEA, access, ids, words, write
from tokviz.loading.load import load_with
from tokviz.loading.uploads import label, remove_upload, store_folder, store_upload
from tokviz.runtime.store import remove_expired

CONFIG = json.dumps({"eos_token": "<end>", "chat_template": "hi"})


@pytest.fixture
def upload(send):
    return lambda files, **settings: send(files, **settings).source


@pytest.fixture
def send(hub, tmp_path):
    def send(files, **settings):
        sent = write(tmp_path / "sent", {str(index): data for index, data in enumerate(files.values())})
        return store_upload(
            [(name, sent / str(index)) for index, name in enumerate(files)], access(**settings)
        )

    return send


@pytest.fixture
def stored(tmp_path):
    return lambda: sorted(
        file.name for file in tmp_path.glob("home/**/uploads/*/files/**/*") if file.is_file()
    )


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def test_one_file_of_any_name_gets_an_unguessable_source(upload):
    first, second = (upload({"C:\\fakepath\\my tea (1).bin": TEA}) for _ in range(2))
    assert re.fullmatch("upload:[0-9a-f]{32}", first)
    assert first != second
    assert ids(tokviz.load(first)) == [1, 2]
    assert label(first, access()) == f"my tea (1).bin (upload {first[7:11]})"
    assert label(f"transformers:{first}", access()) == f"transformers:{label(first, access())}"
    assert label("bytes", access()) == "bytes"


def test_removing_an_upload_leaves_another_of_the_same_content(upload, stored):
    first, second = (upload({"tea.json": TEA}) for _ in range(2))
    tokviz.load(first)
    assert remove_upload(first, access())
    with pytest.raises(tokviz.LoadError, match="was removed"):
        tokviz.load(first)
    for no_upload in (first, "upload:", "upload:..", "bytes"):
        remove_upload(no_upload, access())
    assert ids(tokviz.load(second)) == [1, 2]
    assert stored() == ["tea.json"]


@pytest.mark.parametrize("mark", [" (1)", "(2)", "-2", " copy", " - Copy (2)"])
def test_a_second_download_of_a_file_is_read_as_the_file(send, mark):
    source, unused = send({f"tokenizer_config{mark}.json": CONFIG, f"tokenizer{mark}.json": TEA})
    assert (ids(tokviz.load(source), "tea <end>"), unused) == ([2, 3], [])


@pytest.mark.parametrize("as_zip", [False, True])
def test_files_that_are_not_read_are_named(send, as_zip):
    unused = dict.fromkeys(["my_config.json", "tokenizer_config (1).json", "model.safetensors"], "{}")
    files = {"tokenizer.json": TEA, "tokenizer_config.json": CONFIG, ".DS_Store": ""} | unused
    assert send({"a.zip": zipped(files)} if as_zip else files).unused == list(unused)


def test_files_that_belong_together_are_read_together(upload):
    source = upload({"tokenizer_config.json": CONFIG, "tokenizer.json": TEA})
    assert ids(tokviz.load(source), "tea <end>") == [2, 3]
    assert tokviz.load(source).profile.chat_templates == {"default": "hi"}
    assert label(source, access()) == f"tokenizer.json and 1 more (upload {source[7:11]})"


def test_a_zip_of_a_checkpoint_loads_and_its_code_and_weights_are_left_out(upload, stored):
    files = {
        "tokenizer.json": TEA,
        "tokenizer_config.json": CONFIG,
        "optimizer.pt": "0" * 9999,
        "model.py": "",
    }
    archive = zipped({f"run/{name}": data for name, data in files.items()} | {"__MACOSX/run/._vocab.txt": ""})
    assert ids(tokviz.load(upload({"run.zip": archive}, max_unpacked_bytes=1000)), "tea <end>") == [2, 3]
    assert stored() == ["tokenizer.json", "tokenizer_config.json"]


@pytest.mark.parametrize(
    ("files", "settings", "message"),
    [
        ({}, {}, "No file"),
        ({"tea.json": TEA[:-9]}, {}, "^tea.json is a damaged"),
        ({"tea.json": TEA.replace('"<unk>":0,', "")}, {}, "^tea.json failed"),
        ({"notes.txt": "Dear diary"}, {}, "^notes.txt is not a tokenizer file"),
        ({"tea.dat": pickle.dumps({})}, {}, "pickle"),
        ({"tea.pkl": pickle.dumps({}), "tea.py": ""}, {}, "^tea.pkl and 1 more has no tokenizer file"),
        ({"a.zip": zipped({"a.bin": " " * 2_000_000})}, {"max_unpacked_bytes": 10**6}, "of 1 MB"),
        (OWN_CODE, {}, "own Python code"),
        ({"..": TEA}, {}, "no plain file name"),
        ({"a/tea.json": TEA, "b/Tea.json": TEA}, {}, "Two files"),
        ({"tea.json": TEA}, {"max_upload_bytes": 100}, "over the limit of 100 bytes"),
        ({"tea.json": TEA}, {"max_disk_bytes": 100}, "no room"),
        ({"a.zip": zipped({"tokenizer.json": " " * 2_000_000})}, {"max_unpacked_bytes": 10**6}, "of 1 MB"),
        ({"a.zip": zipped({"../../tokenizer.json": TEA})}, {}, "no plain file name"),
        ({"a.zip": zipped({"/tokenizer.json": TEA})}, {}, "no plain file name"),
        ({"a.zip": zipped({"a": TEA, "a/b": TEA})}, {}, "could not be stored"),
        ({"a.zip": zipped(dict.fromkeys(map(str, range(1001)), ""))}, {}, "over 1,000 files"),
        ({"a.zip": zipped({"tokenizer.json": TEA}, zipfile.ZIP_BZIP2)}, {}, "ordinary zip"),
        ({"a.zip": zipped({"tokenizer.json": TEA})[:-30]}, {}, "damaged, cut-off or encrypted zip"),
    ],
)
def test_a_bad_upload_is_refused_and_leaves_nothing(upload, stored, tmp_path, files, settings, message):
    with pytest.raises(tokviz.LoadError, match=message) as caught:
        upload(files, **settings)
    assert str(tmp_path) not in str(caught.value)
    assert stored() == []


@pytest.mark.slow
def test_a_file_that_outgrows_the_workers_memory_never_reaches_the_server(upload):
    greedy = {"tokenizer_config.json": {"tokenizer_class": "ByT5Tokenizer", "extra_ids": 10**10}}
    with pytest.raises(tokviz.LoadError, match="could not be tried out"):
        upload(greedy, max_worker_bytes=400_000_000, max_job_seconds=20)


def test_an_upload_expires_even_while_it_is_in_memory(upload, stored, tmp_path):
    used, unused = upload({"a.json": TEA}), upload({"b.json": TEA})
    tokviz.load(used)
    for root in tmp_path.glob("home/**/uploads/*"):
        os.utime(root, (0, 0))
    with pytest.raises(tokviz.LoadError, match="expired"):
        tokviz.load(used)
    remove_expired(access().settings)
    assert stored() == []
    assert label(unused, access()) == unused


@pytest.mark.slow
def test_a_stored_folder_loads_in_another_process_of_the_same_mode(hub, tmp_path):
    source = store_folder(
        write(tmp_path / "trained", {"tokenizer.json": TEA, "byte.json": {}}), "mine", access()
    )
    script = f"import tokviz; print(tokviz.load({source!r}).encode('tea').ids)"
    environment = os.environ | hub.environment(tmp_path / "home")
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "[2]\n"
    with pytest.raises(tokviz.LoadError, match="never on this server"):
        load_with(source, access(public=True))


def test_a_stored_folder_keeps_its_word_segmentation(hub, tmp_path):
    config = {"tokviz": {"format": 1, "segment": "zh"}}
    folder = write(
        tmp_path / "trained", {"tokenizer.json": words("喜欢", "绿茶"), "tokenizer_config.json": config}
    )
    assert ids(tokviz.load(store_folder(folder, "mine", access())), "喜欢绿茶") == [1, 2]
