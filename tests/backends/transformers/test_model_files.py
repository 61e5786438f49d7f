import codecs
import json

import pytest

import tokviz
from tests.loading.small import LFS_POINTER, TEA, ids, write
from tokviz.loading.untrusted import disarmed

GENERATION, MODEL = "generation_config.json", "config.json"
DAMAGED = ["", '{"eos_token_id": [1', "[1]", "[" * 100_000, LFS_POINTER, b"\xff\x00\x01"]


def profile(folder, files):
    return tokviz.load(write(folder, {"tokenizer.json": TEA} | files)).profile


@pytest.mark.parametrize(
    ("files", "stop_ids", "stated_in"),
    [
        ({}, (), None),
        ({GENERATION: {"eos_token_id": [2, 0]}, MODEL: {"eos_token_id": 1}}, (2, 0), GENERATION),
        ({GENERATION: {"eos_token_id": [2.0]}}, (2,), GENERATION),
        ({GENERATION: {"eos_token_id": 0}}, (0,), GENERATION),
        ({GENERATION: codecs.BOM_UTF8 + b'{\r\n"eos_token_id": 2}'}, (2,), GENERATION),
        ({GENERATION: {"eos_token_id": None}, MODEL: {"eos_token_id": 1}}, (1,), MODEL),
        ({MODEL: {"text_config": {"eos_token_id": 2}}}, (2,), MODEL),
        ({MODEL: {"eos_token_id": [1, 2], "text_config": {"eos_token_id": 2}}}, (1, 2), MODEL),
    ],
)
def test_stop_ids_come_from_the_first_file_that_states_them(tmp_path, files, stop_ids, stated_in):
    found = profile(tmp_path, files)
    assert (found.stop_ids, found.stops_stated_in, found.unreadable_files) == (stop_ids, stated_in, ())


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        ({"vocab_size": 3}, 3),
        ({"vocab_size": 3, "text_config": {"vocab_size": 8}}, 8),
        ({"vocab_size": 3, "text_vocab_size": 8}, 8),
        ({"vocab_size": 3, "text_config": None}, 3),
        *(({"vocab_size": odd}, None) for odd in ("3", True, 0, [3], None)),
    ],
)
def test_the_models_rows_are_those_for_text_also_once_disarmed(tmp_path, model, rows):
    assert profile(tmp_path / "own", {MODEL: model}).model_vocab_size == rows
    upload = profile(
        tmp_path / "up", {MODEL: disarmed(MODEL, json.dumps(model | {"eos_token_id": 2}).encode())}
    )
    assert (upload.model_vocab_size, upload.stop_ids) == (rows, (2,))


@pytest.mark.parametrize("name", [GENERATION, MODEL])
@pytest.mark.parametrize(
    "written", [*DAMAGED, {"eos_token_id": "</s>"}, {"eos_token_id": [True]}], ids=lambda each: str(each)[:20]
)
def test_a_damaged_file_is_noted_and_stops_nothing(tmp_path, name, written):
    found = profile(tmp_path, {name: written})
    assert (found.unreadable_files, found.stop_ids, ids(tokviz.load(tmp_path))) == ((name,), (), [1, 2])


def test_a_damaged_upload_is_noted_too(tmp_path):
    assert profile(tmp_path, {MODEL: disarmed(MODEL, b'{"vocab')}).unreadable_files == (MODEL,)


def test_config_json_does_not_stand_in_for_a_damaged_generation_config(tmp_path):
    assert profile(tmp_path, {GENERATION: "{", MODEL: {"eos_token_id": 1}}).stop_ids == ()


def test_a_damaged_config_json_is_refused_where_it_may_decide_the_ids(tmp_path):
    with pytest.raises(tokviz.LoadError, match=r"config\.json is a damaged"):
        tokviz.load(write(tmp_path, {"vocab.txt": "[UNK]\ntea\n", MODEL: "{"}))


def test_another_format_gets_the_facts_of_its_folder(tmp_path):
    files = {"vocab.json": {"char_to_id": {"<unk>": 0, "a": 1}}, GENERATION: {"eos_token_id": 1}}
    assert tokviz.load(write(tmp_path, files)).profile.stop_ids == (1,)
