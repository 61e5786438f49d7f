"""The docs' examples are run, in order and in an empty folder.

The lines under a `$ command`, and the comment in `print(...)  # output`, must be what is printed. A line
`...` stands for any lines. Where no output is shown, any will do. Blocks are marked `console` and `python`,
or `shell-session` if they need a GGUF file or a server, and `py` if they need a trainer.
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

from docs import cli_page, findings_page
from tests.backends.gguf.gguf_files import write_gguf
from tests.llama_server import SMOLLM, running_llama, smollm_keys
from tokviz.cli.main import cli

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
PRINT = re.compile(r"^ *print\(.*?(?:  # (.*))?$", re.MULTILINE)
NEEDS_SHELL = re.compile(r"[|<>$*&;`\\]")
ELIDED = "..."
FINDING = 1  # The exit status.
# The training guide's corpus comes with Python, so on any other release only its wording is compared.
PYTHON_OF_TRAINING_GUIDE = (3, 11, 7)
FIGURES = re.compile(r"[-+\d,.% █]+")
# A folder of the model's name stands in for the Hub's, so that no weights are downloaded.
TINY_MODEL = f"""
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM
tokenizer = AutoTokenizer.from_pretrained("{SMOLLM}")
sizes = dict(hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1)
LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained("{SMOLLM}")
tokenizer.save_pretrained("{SMOLLM}")
"""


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


def check_examples(markdown, folder, same_figures=True):
    with chdir(folder):
        for run, code, statuses, shown in examples(markdown):
            status, stdout, stderr = run(code)
            assert status in statuses and "Traceback" not in stderr, f"{code}\nfailed:\n{stderr}"
            if not same_figures:
                shown = [line if line == ELIDED else FIGURES.sub(" ", line) for line in shown]
                stdout = FIGURES.sub(" ", stdout)
            assert shows(shown, stdout), f"{code}\nprinted something else:\n{stdout}"


def blocks(kind, *pages):
    found = re.findall(rf"(?ms)^```{kind}\n(.*?)^```", "".join(map(read, pages)))
    assert found
    return "".join(found)


@pytest.mark.network
@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(read(page))], ids=lambda page: page.name
)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path):
    same_figures = page.name != "training.md" or sys.version_info[:3] == PYTHON_OF_TRAINING_GUIDE
    check_examples(read(page), tmp_path, same_figures)


@pytest.mark.exhaustive
@pytest.mark.network
def test_the_examples_with_a_trainer_print_what_is_shown(tmp_path):
    program = blocks("py", *reversed(PAGES))  # The README goes on from the guide's trainer.
    check_examples(f"```python\n{TINY_MODEL}{program}```", tmp_path)


@pytest.mark.exhaustive
@pytest.mark.network
def test_the_examples_with_a_faulty_conversion_print_what_is_shown(tmp_path):
    keys = smollm_keys() | {"pre": "llama-bpe"}
    write_gguf(tmp_path / "model.gguf", keys)
    with running_llama(keys) as url:
        commands = re.sub(r"server:http\S+", f"server:{url}", blocks("shell-session", *PAGES))
        check_examples(f"```console\n{commands}```", tmp_path)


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


def anchors(page):
    """The anchors that GitHub makes of a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?ms)^```.*?^```", "", read(page)))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [*PAGES, CHECKOUT / "CHANGELOG.md", CHECKOUT / "models/README.md"],
    ids=lambda page: page.relative_to(CHECKOUT).as_posix(),
)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("writer", [cli_page, findings_page], ids=lambda writer: writer.PAGE.name)
def test_a_generated_page_is_up_to_date(writer):
    assert read(writer.PAGE) == writer.page(), "Run `make docs`."
