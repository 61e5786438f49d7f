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
    ("tokviz.core.notebook", "tokviz.report.html"),
    ("tokviz.core.tokens", "tokviz.features.show.report"),
}


def module_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


@pytest.fixture(scope="module")
def imports():
    """What each module imports, inside functions too. `from a import b` gives `a`, and `a.b` if it is one."""
    paths = {module_of(path): path for path in PACKAGE.rglob("*.py")}
    found = {module: set() for module in paths}
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                found[module].update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                found[module].add(node.module)
                found[module].update(paths.keys() & {f"{node.module}.{alias.name}" for alias in node.names})
    return found


def modules_after(code):
    printed = subprocess.check_output([sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)"])
    return set(printed.decode().split())


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer, imports):
    forbidden = (*(f"tokviz.{each}" for each in LAYERS[: LAYERS.index(layer)]), "torch")
    forbidden += () if layer == "web" else ("gradio",)
    modules = [module for module in imports if module.startswith(f"tokviz.{layer}.")]
    upward = {(module, each) for module in modules for each in imports[module] if each.startswith(forbidden)}
    assert modules and upward <= NOTEBOOK_VIEWS


def test_no_import_circle_is_larger_than_a_dozen_modules(imports):
    def reached_from(start):
        reached, waiting = set(), [start]
        while waiting:
            new = (imports[waiting.pop()] & imports.keys()) - reached
            reached |= new
            waiting += new
        return reached

    reach = {module: reached_from(module) for module in imports}
    largest = max(([other for other in reach[module] if module in reach[other]] for module in reach), key=len)
    assert len(largest) <= 12, sorted(largest)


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
