import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import tokviz

LAYERS = ("cli", "web", "features", "report", "picture", "corpus", "loading", "backends", "core", "runtime")
PACKAGE = Path(tokviz.__file__).parent
NOTEBOOK_VIEWS = {
    ("core/notebook.py", "tokviz.report.html"),
    ("core/tokens.py", "tokviz.features.show.report"),
}


def imports_in(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for module in (
                    [node.module] if isinstance(node, ast.ImportFrom) else [n.name for n in node.names]
                ):
                    yield path.relative_to(PACKAGE).as_posix(), module


def modules_after(code):
    printed = subprocess.check_output([sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"])
    return set(printed.decode().split())


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    forbidden = (*(f"tokviz.{each}" for each in LAYERS[: LAYERS.index(layer)]), "torch")
    forbidden += () if layer == "web" else ("gradio",)
    assert {found for found in imports_in(layer) if found[1].startswith(forbidden)} <= NOTEBOOK_VIEWS


def test_importing_tokviz_imports_no_heavy_library():
    assert not modules_after("import tokviz") & {"numpy", "tokenizers", "transformers", "gradio"}


def test_the_train_command_leaves_numpy_to_its_worker():
    assert "numpy" not in modules_after(
        "import tokviz.cli.main, tokviz.cli.train, tokviz.features.train.train"
    )


@pytest.mark.network
def test_first_tokens_need_neither_transformers_nor_gradio():
    code = "import tokviz; tokviz.load('openai-community/gpt2').encode('hi').losses"
    assert not modules_after(code) & {"transformers", "gradio", "torch"}


def test_every_public_name_exists():
    assert [getattr(tokviz, name).__name__ for name in tokviz.__all__] == tokviz.__all__


def test_only_the_trust_policy_asks_whether_the_server_is_public():
    asking = [
        path.name for path in PACKAGE.rglob("*.py") if re.search(r"\.public\b", path.read_text("utf-8"))
    ]
    assert asking == ["settings.py"]  # Which makes the policy.


def test_only_one_file_reaches_into_gradio():
    inside = r"(?m)^ *(from gradio|import gradio\.)|gr\.\w+\._|blocks\._"
    reaching = [path.name for path in PACKAGE.rglob("*.py") if re.search(inside, path.read_text("utf-8"))]
    assert reaching == ["gradio_compat.py"]
