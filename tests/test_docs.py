import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from docs import cli_page

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)


def read(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(read(page))], ids=lambda page: page.name
)
def test_the_examples_run(page, tmp_path):
    """Commands in order, in an empty folder; then the Python blocks as one program."""
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    examples = EXAMPLE.findall(read(page))
    commands = [line for kind, code in examples if kind == "console" for line in COMMAND.findall(code)]
    program = "\n".join(code for kind, code in examples if kind == "python")
    for command in [
        *(["bash", "-o", "pipefail", "-c", line] for line in commands),
        [sys.executable, "-c", program],
    ]:
        ran = subprocess.run(command, cwd=tmp_path, env=variables, input="", capture_output=True, text=True)
        assert ran.returncode in (0, 1) and "Traceback" not in ran.stderr, f"{command[-1]}\n{ran.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", read(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_command_line_page_is_what_help_prints():
    assert read(cli_page.PAGE) == cli_page.page(), "Run `make docs`."
