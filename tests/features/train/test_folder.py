from pathlib import Path

import pytest

import tokviz
from tests.features.train.corpora import contents, saved
from tokviz.features.train.folder import (
    AlreadyExists,
    default_name,
    named_folder,
    unused_folder,
    write_folder,
)
from tokviz.loading.access import Access


@pytest.mark.parametrize(
    "name", ["..", "../x", "a/b", "a\\b", "/tmp/x", "C:x", ".", "", ".hidden", "NUL", "a\0"]
)
def test_a_name_cannot_leave_models(name):
    with pytest.raises(tokviz.InputError, match="inside models/"):
        tokviz.train(recipe="bytes", name=name)


@pytest.mark.parametrize(
    ("file", "name"), [("wiki.txt.gz", "wiki-chars"), ("my: notes.txt", "my-notes-chars"), ("茶", "茶-chars")]
)
def test_the_default_name_comes_from_the_corpus(file, name):
    assert named_folder(Path("models"), default_name([Path(file)], "chars")) == Path("models", name)


def test_an_existing_folder_is_replaced_only_with_force_and_then_wholly(corpus):
    tokviz.train(recipe="bytes", out="tok")
    before = contents(Path())
    with pytest.raises(tokviz.InputError, match="force=True"):
        tokviz.train(corpus, "chars", out="tok")
    assert contents(Path()) == before
    tokviz.train(corpus, "chars", out="tok", force=True)
    assert {path.name for path in Path().rglob("*")} == {
        *("tok", "README.md", "tokenizer.json", "tokenizer_config.json", "vocab.json")
    }


@pytest.mark.parametrize(
    ("files", "out", "message"),
    [
        ([], ".", "working directory"),
        ([], "..", "working directory"),
        (["data/tokenizer.json"], "data", "holds the corpus"),
        (["run/tokenizer.json", "run/model.safetensors"], "run", "holds model.safetensors"),
        (["project/README.md"], "project", "holds README.md"),
        (["models/README.md", "models/a/tokenizer.json"], "models", "holds a,"),
        (["notes"], "notes", "is a file"),
        (["notes"], "notes/tok", "cannot be made.*Choose another place"),
    ],
)
def test_force_never_wipes_what_is_not_just_a_tokenizer(files, out, message):
    for file in ["data/vocab.txt", *files]:
        saved(Path(file), "tea")
    before = contents(Path())
    with pytest.raises(tokviz.InputError, match=message):
        tokviz.train("data/vocab.txt", out=out, force=True)
    assert contents(Path()) == before


def test_a_failure_while_writing_leaves_the_old_folder_whole():
    saved(Path("tok/tokenizer.json"), "old")
    with pytest.raises(tokviz.InputError, match="cannot be written"):
        write_folder(Path("tok"), {"tokenizer.json": "new", "no/such/folder": ""}, force=True)
    assert contents(Path()) == {Path("tok/tokenizer.json"): b"old"}


def test_an_interruption_between_the_two_moves_puts_the_old_folder_back(monkeypatch):
    saved(Path("tok/tokenizer.json"), "old")
    rename = Path.rename

    def interrupted(path, target):
        if path.name == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_folder(Path("tok"), {"tokenizer.json": "new"}, force=True)
    assert contents(Path()) == {Path("tok/tokenizer.json"): b"old"}


@pytest.mark.parametrize(
    "name", ["o200k_base", "bytes", "GPT2", "gpt-4o", "notes.md", "__mine", "merges.txt"]
)
def test_a_name_that_would_hide_a_built_in_or_go_unlisted_is_refused_before_any_work(corpus, name):
    def no_work(*progress):
        pytest.fail(f"Work began: {progress}")

    for place in ({"name": name}, {"out": Access.local().settings.models / name}):
        with pytest.raises(tokviz.InputError, match="Choose another name"):
            tokviz.train(corpus, force=True, report=no_work, **place)


def test_a_default_name_is_one_that_the_picker_lists():
    assert default_name([Path("__init__.py")], "chars") == "init__-chars"


def test_a_training_says_whether_it_replaced_a_tokenizer():
    Path("tok").mkdir()
    assert [tokviz.train(recipe="bytes", out="tok", force=True).replaced for _ in range(2)] == [False, True]


def test_a_tokenizer_that_is_saved_between_the_last_check_and_the_move_is_not_replaced(monkeypatch):
    rename = Path.rename

    def overtaken(path, target):
        saved(Path("tok/tokenizer.json"), "theirs")
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", overtaken)
    with pytest.raises(AlreadyExists):
        write_folder(Path("tok"), {"tokenizer.json": "ours"})
    assert contents(Path()) == {Path("tok/tokenizer.json"): b"theirs"}


def test_an_unused_name_passes_over_folders_and_files_but_not_an_empty_folder():
    saved(Path("models/tea/tokenizer.json"), "old")
    saved(Path("models/tea-2"), "a file")
    assert unused_folder(Path("models/tea")) == Path("models/tea-3")
    Path("models/tea-3").mkdir()
    assert unused_folder(Path("models/tea")) == Path("models/tea-3")
