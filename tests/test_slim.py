"""tokviz-slim, built and installed in each way that the manual offers."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.servers import CHECKOUT

pytestmark = [pytest.mark.exhaustive, pytest.mark.network]


def from_git(source):
    git = ["git", "-C", source, "-c", "user.name=tokviz", "-c", "user.email=tokviz@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "All"]):
        subprocess.run([*git, *arguments], check=True)
    return f"git+{source.as_uri()}#subdirectory=slim"


def from_wheel(source):
    """`build` makes an sdist, and the wheel from that."""
    subprocess.run([sys.executable, "-m", "build", source / "slim"], check=True, capture_output=True)
    return next(source.glob("slim/dist/tokviz_slim-*.whl"))


@pytest.mark.parametrize("package", [from_git, from_wheel])
def test_it_has_the_commands_and_says_how_to_get_the_page(tmp_path, package):
    source, target = tmp_path / "source", tmp_path / "installed"
    for name in ("tokviz", "slim"):
        shutil.copytree(CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("dist"))
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--target", target]
    subprocess.run([*install, package(source)], check=True)

    def files(top):
        found = {path.relative_to(top) for path in top.glob("tokviz/**/*") if path.is_file()}
        return {path for path in found if "__pycache__" not in path.parts}

    assert files(target) == {path for path in files(source) if path.parts[1] != "web"}

    def run(*arguments):
        command, env = [sys.executable, "-m", "tokviz", *arguments], os.environ | {"PYTHONPATH": str(target)}
        return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    assert json.loads(run("show", "-t", "bytes", "--json", "hi").stdout)["ids"] == [1, 108, 109, 2]
    alone = run()
    assert (alone.returncode, alone.stderr.count("\n")) == (2, 1)
    assert "pip install" in alone.stderr
