"""The docs' examples are run, in order and in an empty folder.

The lines under a `$ command`, and the comment in `print(...)  # output`, must be what is printed. A line
`...` stands for any lines. Where no output is shown, any will do.
"""

import os
import re
import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import pytest
from click.testing import CliRunner

from docs import cli_page
from tokviz.cli.main import cli

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
PRINT = re.compile(r"^ *print\(.*?(?:  # (.*))?$", re.MULTILINE)
NEEDS_SHELL = re.compile(r"[|<>$*&;`\\]")
ELIDED = "..."
FINDING = 1  # The exit status.


def read(page):
    return page.read_text(encoding="utf-8")


def run_program(*arguments):
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    ran = subprocess.run(arguments, env=variables, input="", capture_output=True, encoding="utf-8")
    return ran.returncode, ran.stdout, ran.stderr


def run_python(program):
    return run_program(sys.executable, "-c", program)


def run_command(command):
    """A plain tokviz command runs in this process, which has the libraries and the tokenizers loaded."""
    one_line = command.replace("\\\n", "")
    if not one_line.startswith("tokviz ") or NEEDS_SHELL.search(one_line):
        return run_program("bash", "-o", "pipefail", "-c", command)
    ran = CliRunner().invoke(cli, shlex.split(one_line)[1:], "", catch_exceptions=False)
    return ran.exit_code, ran.stdout, ran.stderr


def examples(markdown):
    """Each example's runner, code, allowed statuses and shown lines. The Python blocks are one, the last."""
    blocks = EXAMPLE.findall(markdown)
    for command, shown in COMMAND.findall("".join(code for kind, code in blocks if kind == "console")):
        statuses = (0, FINDING) if "tokviz " in command else (0,)
        yield run_command, command, statuses, shown.splitlines() or [ELIDED]
    if program := "\n".join(code for kind, code in blocks if kind == "python"):
        yield run_python, program, (0,), [shown or ELIDED for shown in PRINT.findall(program)]


def shows(shown, printed):
    pattern = "".join(r"(?:.*\n)*" if line == ELIDED else f"{re.escape(line.rstrip())}\n" for line in shown)
    return re.fullmatch(pattern, "".join(f"{line.rstrip()}\n" for line in printed.splitlines()))


def check_examples(markdown, folder):
    with chdir(folder):
        for run, code, statuses, shown in examples(markdown):
            status, stdout, stderr = run(code)
            assert status in statuses and "Traceback" not in stderr, f"{code}\nfailed:\n{stderr}"
            assert shows(shown, stdout), f"{code}\nprinted something else:\n{stdout}"


@pytest.mark.network
@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(read(page))], ids=lambda page: page.name
)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path):
    check_examples(read(page), tmp_path)


@pytest.mark.parametrize(
    ("kind", "code", "complaint"),
    [
        ("python", "x = (", "failed"),
        ("python", "assert 1 == 2", "failed"),
        ("python", "print(1 + 1)  # 3", "printed something else"),
        ("console", "$ false", "failed"),
        ("console", "$ tokviz show --no-such-option", "failed"),
        ("console", "$ tokviz --version\ntokviz 0", "printed something else"),
        ("console", "$ echo 12\n1", "printed something else"),
        ("console", "$ seq 3\n1\n2", "printed something else"),
        ("console", "$ seq 3\n1\n...\n2", "printed something else"),
        ("console", "$ echo 1\n1\n$ echo 2\n1", "printed something else"),
    ],
)
def test_a_wrong_example_is_caught(kind, code, complaint, tmp_path):
    with pytest.raises(AssertionError, match=complaint):
        check_examples(f"```{kind}\n{code}\n```\n", tmp_path)


def test_output_may_be_left_out_in_whole_or_in_part(tmp_path):
    console = "```console\n$ seq 4\n1\n...\n4\n$ echo hi | \\\n  tee said.txt\n```\n"
    check_examples(f"{console}```python\nprint(1)\nprint(1 + 1)  # 2\n```\n", tmp_path)
    assert (tmp_path / "said.txt").read_text() == "hi\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", read(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_command_line_page_is_what_help_prints():
    assert read(cli_page.PAGE) == cli_page.page(), "Run `make docs`."
