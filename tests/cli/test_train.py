import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.features.train.corpora import contents, english, saved

# Tests that run in a shell's background hand down an ignored SIGINT.
AT_A_TERMINAL = """
import runpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
runpy.run_module("tokviz")
"""


@pytest.fixture(autouse=True)
def with_a_corpus(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(Path("tea.txt"), english(300))


def test_the_result_is_under_models_and_loads_by_name(run):
    printed = json.loads(run("train", "tea.txt", "--vocab-size", 300, "--eos", "--json").stdout)
    assert (Path(printed["path"]), printed["vocab_size"]) == (Path("models/tea-byte-bpe"), 300)
    assert json.loads(run("show", "-t", printed["source"], "a", "--json").stdout)["pieces"] == ["a", "<eos>"]


def test_the_report_has_the_figures_the_curve_and_the_longest_tokens(run):
    result = run("train", "tea.txt", "--sweep", "300, 400,9000", "-t", "bytes", "--out", "tok")
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    assert "Held out from training, and measured on: 3 lines" in lines[1]
    assert "could not fill" in lines[2]
    assert any(line.startswith("bytes 1.00 ") and line.endswith(" 260 0.00% exact") for line in lines)
    assert [line.split()[0] for line in lines if "█" in line] == ["300", "400", "9,000"]
    assert any(line.startswith("Longest tokens") for line in lines)


def test_tokens_cannot_command_the_terminal(run):
    saved(Path("codes.txt"), "\x1b[\x1b[\x1b[a\n")
    printed = run("train", "codes.txt", color=True).stdout
    assert r"\x1b[\x1b[\x1b[" in printed
    assert "\x1b" not in printed


def test_a_sweep_may_have_thousands_separators(run):
    ran = run("train", "tea.txt", "--sweep", "1,500 2,500", "--out", "tok", "--json")
    assert json.loads(ran.stdout)["options"]["sweep"] == [1500, 2500]


@pytest.mark.parametrize("arguments", [["gone.txt"], [], ["tea.txt", "--sweep", "1,000,2,000"]])
def test_a_refusal_is_one_message(run, arguments):
    result = run("train", *arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)


@pytest.mark.slow
@pytest.mark.linux
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_ends_its_trainer_and_leaves_the_old_folder_whole(run, ending):
    run("train", "--recipe", "bytes", "--out", "tok")
    saved(Path("tea.txt"), english(2000) * 300)
    before = contents(Path())
    sizes = ",".join(map(str, range(340, 370)))  # Many minutes of work.
    arguments = f"train tea.txt --recipe unigram --sweep {sizes} --out tok --force".split()
    command = psutil.Popen([sys.executable, "-c", AT_A_TERMINAL, *arguments], stderr=subprocess.PIPE)
    try:
        while not any(child.cpu_times().user > 1.5 for child in command.children()):
            assert command.poll() is None
            time.sleep(0.05)
        command.send_signal(ending)
        # The trainer shares standard error, so that closes only when both have ended.
        assert command.communicate(timeout=30)[1] == b""
    finally:
        if command.poll() is None:
            command.kill()
    assert contents(Path()) == before
