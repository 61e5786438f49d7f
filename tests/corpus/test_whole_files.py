import errno
import gzip
import os
import subprocess
from pathlib import Path

import pytest

from tests.folders import PNG, write_files
from tokviz.corpus.whole_files import Skipped, find_files, texts_of
from tokviz.runtime.errors import InputError


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".git" / "of-user"))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)


def git(*arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    return subprocess.run(["git", *identity, *arguments], capture_output=True, text=True, check=True).stdout


def find(*paths, **options):
    return find_files(map(Path, paths), **options)


def names(paths):
    return [path.replace(os.sep, "/") for path in paths]


def read(name, encoding="utf-8-sig", limit=100_000):
    return dict(texts_of(find("."), encoding, limit))[name]


@pytest.mark.parametrize(
    ("rules", "ignored"),
    [
        ({".gitignore": "*.log\n!keep.log"}, ["a.log", "src/b.log"]),
        ({".gitignore": "\ufeff*.log  \r\n#x\r\n"}, ["a.log", "keep.log", "src/b.log"]),
        ({".gitignore": "*.log", "src/.gitignore": "!b.log"}, ["a.log", "keep.log"]),
        ({".gitignore": "/out"}, ["out/"]),
        ({".gitignore": "out/"}, ["out/"]),
        ({".gitignore": "out"}, ["out/", "src/out"]),
        ({".gitignore": "out/\n!out/x"}, ["out/"]),
        ({".gitignore": "out/*\n!out/x"}, ["out/y"]),
        ({".gitignore": "*\n!*/\n!*.log\n!.gitignore"}, ["out/x", "out/y", "src/out"]),
        ({"src/.gitignore": "/b.log\n/a.log"}, ["src/b.log"]),
        ({".gitignore": "[\n\\\n[[:alpha:]].log"}, ["a.log", "src/b.log"]),
        ({".git/info/exclude": "*.log", ".gitignore": "!a.log"}, ["keep.log", "src/b.log"]),
        ({".gitignore": "*.log", "src/.git": "gitdir: ../.git"}, ["a.log", "keep.log"]),
    ],
)
def test_what_git_ignores_is_ignored(rules, ignored):
    plain = ["a.log", "keep.log", "out/x", "out/y", "src/b.log", "src/out"]
    write_files(Path(), dict.fromkeys([*plain, ".git/objects/x"], "") | rules)
    found = find(".")
    assert names(found.ignored) == ignored
    kept = [name for name in plain if not name.startswith(tuple(ignored))]
    assert [name for name in names(found.files) if not name.endswith(".gitignore")] == kept


@pytest.mark.parametrize("setting", ["index.version=2", "index.version=4"])
@pytest.mark.parametrize("top", ["repo", "repo/src", "linked"])
def test_the_files_are_those_that_git_would_take(setting, top):
    tracked = ["src/lib/deep/core.py", "src/old.log", "src/main.py"]
    write_files(Path("repo"), dict.fromkeys(tracked, "") | {".gitignore": "lib/\n*.log"})
    git("-c", setting, "init", "repo")
    git("-c", setting, "-C", "repo", "add", "--force", ".")
    git("-C", "repo", "commit", "-m", "Start")
    git("-C", "repo", "worktree", "add", "../linked")
    write_files(Path(), {".git/of-user/git/ignore": "*.swp", "repo/.git/info/exclude": "mine"})
    for folder in ("repo/src", "linked/src"):
        new = dict.fromkeys(["lib/new.py", "lib/deep/new.py", "new.log", "new.py", "a.swp", "mine"], "")
        write_files(Path(folder), new | {"lib/.gitignore": "!new.py"})
    taken = git("-C", top, "ls-files", "--cached", "--others", "--exclude-standard").split()
    assert names(find(top).files) == sorted(f"{top}/{name}" for name in taken)


@pytest.mark.parametrize("fault", ["split", "damaged"])
def test_an_index_that_cannot_be_read_is_refused(fault):
    write_files(Path(), {"a.log": "", ".gitignore": "*.log"})
    git("init")
    git("add", "--force", ".")
    if fault == "split":
        git("update-index", "--split-index")
    else:
        Path(".git/index").write_bytes(b"DIRC")
    with pytest.raises(InputError, match="which files it tracks"):
        find(".")


def test_the_rules_of_parent_folders_apply_up_to_the_root_of_the_repository():
    files = {".gitignore": "*.txt", "repo/.gitignore": "/a/b/x.txt", "repo/a/.gitignore": "b/y.txt"}
    write_files(Path(), files | {f"repo/a/b/{name}.txt": "" for name in "xyz"})
    assert find("repo/a/b").ignored == []
    Path("repo/.git").mkdir()
    assert names(find("repo/a/b").files) == ["repo/a/b/z.txt"]


def test_what_is_named_is_never_ignored_and_is_found_once():
    write_files(Path(), {".git/HEAD": "", ".gitignore": "*.log\nout/", "a.log": "", "b": "", "out/x": ""})
    found = find(".", "a.log", "out", "b", Path("b").absolute(), ".")
    assert (names(found.files), found.ignored) == ([".gitignore", "b", "a.log", "out/x"], [])
    assert names(find(".", gitignore=False).files) == [".gitignore", "a.log", "b", "out/x"]


def test_an_ignored_folder_is_not_walked_and_one_that_cannot_be_is_reported(monkeypatch):
    write_files(Path(), {".gitignore": "out", "out/x": "", "shut/x": ""})
    scandir = os.scandir

    def guarded(path):
        if Path(path).name in ("out", "shut"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    assert find(".").skipped == [Skipped("shut", "cannot be read: Permission denied", unread=True)]


@pytest.mark.linux
def test_links_and_pipes_neither_hang_nor_count_twice():
    write_files(Path(), {"top/z": "", "outside": ""})
    for name, target in {"a": "z", "loop": "loop", "up": "..", "gone": "none", "far": "../outside"}.items():
        Path("top", name).symlink_to(target)
    os.mkfifo("top/.gitignore")
    found = find("top")
    assert found.files == ["top/z", "top/far"]
    assert {each.path: each.reason for each in found.skipped} == {
        "top/.gitignore": "a pipe, socket or device",
        "top/a": "a link to a file that is already listed",
        "top/gone": "a link that leads to no file",
        "top/loop": "a link that leads to no file",
        "top/up": "a link to a folder",
    }
    with pytest.raises(InputError, match="top/loop cannot be read: Too many levels"):
        find("top/loop")


@pytest.mark.parametrize(
    ("content", "reason", "unread"),
    [
        (PNG, "an image", False),
        (b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n1 0 obj\0", "a PDF document", False),
        (b"\0" * 200_000, "binary data", False),
        (gzip.compress(b"a\0"), "binary data", False),
        (b"caf\xe9", "not UTF-8 text", True),
        ("tea".encode("utf-16"), "not UTF-8 text", True),
        ("green tea".encode("utf-16-le"), "not UTF-8 text", True),
        ("green tea".encode("utf-16-be"), "not UTF-8 text", True),
        (b"a" * 100_001, "over the limit of 100 KB for one text", True),
        (gzip.compress(b"a" * 100_001), "over the limit of 100 KB for one text", True),
        (gzip.compress(b"tea")[:-6], "packed, and cannot be unpacked", True),
    ],
    ids=range(11),
)
def test_what_is_not_read_has_its_reason(content, reason, unread):
    Path("file").write_bytes(content)
    ((_, in_folder),), ((_, named),) = (texts_of(find(each), "utf-8", 100_000) for each in (".", "file"))
    assert in_folder == Skipped("file", reason, unread)
    assert named == Skipped("file", reason, unread=content != PNG)


@pytest.mark.parametrize("size", [0, 7_999, 8_000, 8_001, 100_000])
def test_a_text_is_read_whole(size):
    Path("file").write_bytes(b"a" * size)
    assert read("file") == "a" * size


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_text_in_the_stated_encoding_is_not_taken_for_binary(encoding):
    Path("file").write_bytes("café\r\n".encode(encoding))
    assert read("file", encoding) == "café\r\n"


def test_a_file_that_goes_away_is_reported():
    Path("file").touch()
    found = find(".")
    Path("file").unlink()
    ((_, skipped),) = texts_of(found, "utf-8", 100)
    assert skipped.unread and skipped.reason.startswith("cannot be read: ")


def test_a_file_named_as_a_dash_is_not_standard_input():
    Path("-").write_text("tea")
    assert [text for _, text in texts_of(find("."), "utf-8", 100)] == ["tea"]
