from importlib import import_module
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent


def test_a_script_is_type_checked_unless_it_is_listed_as_older_than_the_checks():
    lines = (CHECKOUT / ".prettierignore").read_text("utf-8").splitlines()
    listed = {line for line in lines if line.startswith("tokviz/")}
    unchecked = {
        script.relative_to(CHECKOUT).as_posix()
        for script in CHECKOUT.glob("tokviz/**/*.js")
        if not script.read_text("utf-8").startswith("// @ts-check\n")
    }
    assert unchecked == listed


@pytest.mark.slow
def test_the_scripts_that_no_test_runs_can_be_imported():
    for script in (CHECKOUT / "docs/screenshots.py", *CHECKOUT.glob("benchmarks/bench_*.py")):
        module = import_module(f"{script.parent.name}.{script.stem}")
        assert callable(getattr(module, "main", None) or module.figures)
