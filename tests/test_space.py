"""The documented `hf upload` publishes what the app needs, and nothing else that lies in the checkout."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from huggingface_hub.utils import filter_repo_objects

from tests.servers import CHECKOUT, running_server

STRAY = [
    *("train.jsonl", "notes.py", ".env", "out/tokenizer.json", "out/README.md", "out/app.py"),
    *("node_modules/a/index.js", "models/mine/tokenizer.json", ".venv/lib/tokviz/a.py", "tokviz.log"),
    *("tokviz/train.jsonl", "tokviz/corpus.txt", "tokviz/.env", "tokviz/notes.md", "tokviz/picture.html"),
    *("tokviz/models/mine/tokenizer.json", "tokviz/models/mine/README.md", "tokviz/node_modules/a/index.js"),
    *("tokviz/__pycache__/a.pyc", "tokviz/.ipynb_checkpoints/a.py", "tokviz/cli/main.py.orig"),
    *("tokviz/web/tabs/train.jsonl", "tokviz/web/static/screenshot.png", "tokviz/web/static/rows.json"),
    "tokviz/features/languages/sample/mine.txt",
]
AT_THE_TOP = ["README.md", "LICENSE", "requirements.txt", "app.py"]


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def needed():
    package = {f"tokviz/{name}" for name in files_in(CHECKOUT / "tokviz") if not re.search(r"(^|/)\.", name)}
    return {name for name in package if not name.endswith((".pyc", "py.typed"))} | set(AT_THE_TOP)


def published(names):
    manual = (CHECKOUT / "docs/deployment.md").read_text("utf-8")
    words = shlex.split(re.search(r"hf upload (.*\\\n)*.*", manual)[0])

    def values_of(flag):
        return [words[index + 1] for index, word in enumerate(words) if word == flag] or None

    return set(
        filter_repo_objects(
            names, allow_patterns=values_of("--include"), ignore_patterns=values_of("--exclude")
        )
    )


def test_the_whole_package_is_published_and_no_stray_file():
    assert published([*needed(), *STRAY]) == needed()


@pytest.mark.server
def test_what_is_published_runs(tmp_path):
    for name in published(needed()):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, tmp_path / name)
    where = [sys.executable, "-c", "import tokviz; print(tokviz.__file__)"]
    assert Path(subprocess.check_output(where, cwd=tmp_path, text=True).strip()).is_relative_to(tmp_path)
    with running_server("--public", command=(sys.executable, "app.py"), cwd=tmp_path) as server:
        for path in ("", "tokviz/viewer.js"):
            assert httpx.get(server.url + path).status_code == 200
