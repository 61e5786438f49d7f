import json
import os
import subprocess
import sys

import pytest

import tokviz
from tests.loading.small import OWN_CODE
from tokviz.cli.text_input import required_text


@pytest.mark.network
def test_json_has_ids_spans_pieces_and_losses(run):
    shown = json.loads(run("show", "-t", "google-t5/t5-small", "--no-special", "--json", "k<").stdout)
    assert (
        shown.items()
        >= {
            "tokenizer": "google-t5/t5-small",
            "count": 3,
            "characters": 2,
            "ids": [3, 157, 2],
            "spans": [[0, 0], [0, 1], [1, 2]],
            "pieces": ["▁", "k", "<unk>"],
            "exact": False,
            "losses": [{"start": 1, "end": 2, "kind": "unknown", "came_back": "<unk>"}],
        }.items()
    )


@pytest.mark.network
def test_a_file_and_standard_input_lose_a_bom_and_keep_line_ends(run, tmp_path):
    data = "\ufeffa\r\nb".encode()
    (tmp_path / "text").write_bytes(data)
    assert run("show", "--ids", "-f", tmp_path / "text").stdout == "64 201 198 65\n"
    assert run("show", "--ids", stdin=data).stdout == "64 201 198 65\n"


def test_switches_change_the_count(run):
    switches = [], ["--no-special"], ["--literal"]
    assert [run("show", "-t", "bytes", "--count", *each, "<pad>").stdout for each in switches] == [
        "3\n",
        "1\n",
        "7\n",
    ]


@pytest.mark.network
def test_empty_text_is_zero_tokens(run):
    assert run("show", "").stdout.startswith("0 tokens")


@pytest.mark.network
def test_without_color_bars_show_the_cuts(run):
    assert run("show", "tea 🍵").stdout.splitlines()[0] == "te│a│·🍵₃"


@pytest.mark.network
@pytest.mark.parametrize(("variables", "colored"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_color_unless_asked_not_to(run, variables, colored):
    shown = run(
        "show", "tea", env={"FORCE_COLOR": "1", "TERM": "xterm-256color", "NO_COLOR": None} | variables
    )
    assert ("48;" in shown.stdout, "│" in shown.stdout) == (colored, not colored)


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_control_characters_never_reach_the_terminal(run, options):
    printed = run(
        "show", "-t", "google-bert/bert-base-uncased", *options, "\x1b[2J\x07\x9b\r\u202e[red]"
    ).stdout
    assert not set(printed) & set("\x1b\x07\x9b\r\u202e")


@pytest.mark.network
def test_html_is_a_page_in_which_markup_stays_text(run, tmp_path):
    assert run("show", "--html", tmp_path / "out.html", "<img src=x>").exit_code == 0
    page = (tmp_path / "out.html").read_text(encoding="utf-8")
    assert page.lower().startswith("<!doctype html>") and "&lt;" in page and "<img" not in page


@pytest.mark.network
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-f", "missing.txt"], "missing.txt cannot be read"),
        (["a", "-f", "b"], "both a text and a file"),
        (["--ids", "--json", "a"], "Choose one"),
        (["a\udcff"], "lone surrogate"),
        (["--html", "no/such/folder.html", "a"], "cannot be written"),
        (["--html", "x.SVG", "a"], "would not be SVG"),
    ],
)
def test_bad_input_is_one_message_and_status_2(run, arguments, words):
    result = run("show", *arguments)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr


def test_the_real_process_prints_any_text_whatever_the_locale():
    def output(*arguments):
        command = [sys.executable, "-m", "tokviz", *arguments]
        return subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).decode()

    assert "🍵" in output("show", "-t", "bytes", "🍵")
    assert output("--version").split() == ["tokviz", tokviz.__version__]


def test_closed_standard_input_is_no_text(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(tokviz.InputError, match="There is no text"):
        required_text(None, None, "utf-8")


@pytest.mark.slow
def test_the_warnings_of_a_transformers_class_stay_off_the_terminal(tmp_path):
    advice = "import warnings\nwarnings.warn('Recommended: pip install sacremoses.')\n"  # As Marian's does.
    for name, content in OWN_CODE.items():
        (tmp_path / name).write_text(advice * name.endswith(".py") + content)
    quiet = ("TRANSFORMERS_VERBOSITY", "PYTHONWARNINGS")
    ran = subprocess.run(
        [sys.executable, "-m", "tokviz", "show", "ab", "--ids", "-t", tmp_path, "--trust-remote-code"],
        env={name: value for name, value in os.environ.items() if name not in quiet},
        capture_output=True,
        text=True,
    )
    assert (ran.stdout, ran.stderr) == ("2 3\n", "")


@pytest.mark.parametrize(("limit", "cut"), [(5, [[4, 6]]), (7, []), (1, [[1, 6]])])
def test_a_limit_cuts_before_the_closing_token_and_sets_the_status(run, tmp_path, limit, cut):
    show = ("show", "-t", "bytes", "--limit", limit, "tides")
    as_json, drawn = run(*show, "--json", "--html", tmp_path / "page.html"), run(*show)
    assert json.loads(as_json.stdout).items() >= {"limit": limit, "over_limit": bool(cut), "cut": cut}.items()
    assert as_json.exit_code == drawn.exit_code == run(*show, "--count").exit_code == len(cut)
    assert drawn.stdout.count("✂") == len(cut)
    assert (tmp_path / "page.html").read_text().count(' tv-over"') == sum(end - first for first, end in cut)


def test_either_of_two_texts_may_be_over_the_limit(run, tmp_path):
    (tmp_path / "other").write_text("tides")
    result = run("show", "-t", "bytes", "--limit", 5, "--json", "a", "--against", tmp_path / "other")
    shown = json.loads(result.stdout)
    assert (result.exit_code, shown["over_limit"], shown["against"]["over_limit"]) == (1, False, True)


@pytest.mark.network
@pytest.mark.parametrize("limit", [6, 7, 10])
def test_a_pair_is_cut_as_its_library_cuts_it(run, limit):
    from transformers import AutoTokenizer

    bert, first, second = "google-bert/bert-base-uncased", "is the tide high", "it is low at noon"
    shown = json.loads(run("show", "-t", bert, "--limit", limit, "--json", first, "--pair", second).stdout)
    left = [each for at, each in enumerate(shown["ids"]) if not any(a <= at < b for a, b in shown["cut"])]
    assert (
        left
        == AutoTokenizer.from_pretrained(bert)(first, second, truncation=True, max_length=limit).input_ids
    )
