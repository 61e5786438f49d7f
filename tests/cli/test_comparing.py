"""compare, check, diff and languages on the command line."""

import csv
import json
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

GPT2, BERT, T5 = "openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"
PROMISED = ("tokenizer", "count", "exact", "unknown_ratio", "first_difference")


def table(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.network
@pytest.mark.parametrize(("command", "status"), [("compare", 0), ("check", 1)])
def test_json_has_an_entry_for_each_tokenizer(run, command, status):
    result = run(command, "-t", GPT2, "-t", BERT, "--json", stdin="tea 🍵")
    assert result.exit_code == status
    assert [[entry[key] for key in PROMISED] for entry in json.loads(result.stdout)] == [
        [GPT2, 5, True, 0, None],
        [BERT, 4, False, 0.5, 4],
    ]


@pytest.mark.parametrize("command", [["compare", "hi"], ["check", "hi"], ["languages"]])
def test_a_failed_tokenizer_has_its_row_and_the_others_finish(run, tmp_path, command):
    arguments = [*command, "-t", tmp_path / "missing.json", "-t", "bytes"]
    result = run(*arguments, "--json", "--csv", tmp_path / "out.csv")
    entries = {entry["tokenizer"]: entry for entry in json.loads(result.stdout)}
    failed, finished = entries[str(tmp_path / "missing.json")], entries["bytes"]
    assert result.exit_code == 2
    assert failed["error"] in result.stderr
    assert (finished["error"], list(finished)) == (None, list(failed))
    assert failed["error"] in [row["error"] for row in table(tmp_path / "out.csv")]
    assert "failed:" in run(*arguments).stdout


@pytest.mark.network
def test_compare_draws_each_side_and_lists_the_differing_places(run):
    lines = run("compare", "-t", GPT2, "-t", BERT, "hello unhappily").stdout.splitlines()
    assert "hello│·unh│app│ily" in lines
    assert lines[-1] == 'The cuts differ in 1 place: " unhapp"'


@pytest.mark.network
def test_check_runs_the_probes_when_standard_input_is_empty(run):
    result = run("check", "-t", GPT2, "-t", T5, stdin="")
    assert result.exit_code == 1
    assert ["Amharic", "exact", "unknown"] in [line.split() for line in result.stdout.splitlines()]
    assert run("check").exit_code == 0


@pytest.mark.network
@pytest.mark.parametrize(
    ("source", "text", "written", "came_back"),
    [
        (BERT, "a\x1b[2J", r"a\x1b[2J", "a␣[ 2j"),
        (BERT, "hi\r\n", r"hi\r\n", "hi⟨end⟩"),
        (T5, "cafe\u0301", r"cafe\u0301", r"caf\xe9"),
    ],
)
def test_check_shows_both_sides_of_the_first_difference_with_escapes(run, source, text, written, came_back):
    lines = [" ".join(line.split()) for line in run("check", "-t", source, text).stdout.splitlines()]
    assert f"Text {written}" in lines
    assert f"Came back {came_back}" in lines


@pytest.mark.network
def test_check_all_covers_the_models_folder(run, tmp_path):
    assert "holds no tokenizer" in run("check", "--all", "--models", tmp_path).stderr
    for name, source in (("one.json", GPT2), ("two.json", BERT)):
        (tmp_path / name).write_bytes(Path(hf_hub_download(source, "tokenizer.json")).read_bytes())
    result = run("check", "--all", "--models", tmp_path, "--json")
    assert [(entry["tokenizer"], entry["exact"]) for entry in json.loads(result.stdout)] == [
        ("one.json", True),
        ("two.json", False),
    ]


@pytest.mark.network
def test_a_cell_that_starts_like_a_formula_stays_text(run, tmp_path):
    (tmp_path / "corpus.txt").write_text("=SUM(A1)")
    run("check", "-t", BERT, "=SUM(A1)", "--csv", tmp_path / "check.csv")
    run("diff", "-t", GPT2, "-t", BERT, tmp_path / "corpus.txt", "--csv", tmp_path / "diff.csv")
    assert table(tmp_path / "check.csv")[0]["written"] == "'=SUM(A1)"
    assert table(tmp_path / "diff.csv")[0]["original"] == "'=SUM(A1)"


@pytest.mark.network
def test_diff_exits_1_only_when_ids_differ(run):
    same, differing = (run("diff", "-t", GPT2, "-t", other, "--json") for other in (GPT2, "bytes"))
    found = json.loads(differing.stdout)
    assert (same.exit_code, json.loads(same.stdout)["differing"], differing.exit_code) == (0, 0, 1)
    assert found["differing"] == found["texts"]
    assert all(example["first_ids"] != example["second_ids"] for example in found["examples"])


def test_diff_says_when_only_the_numbers_are_shifted(run, tmp_path):
    for name, start in (("a.json", 0), ("b.json", 3)):
        model = {"type": "BPE", "vocab": {"a": start, "b": start + 1}, "merges": []}
        (tmp_path / name).write_text(json.dumps({"version": "1.0", "added_tokens": [], "model": model}))
    result = run("diff", "-t", tmp_path / "a.json", "-t", tmp_path / "b.json")
    assert result.stdout.endswith("The cuts agree: only the numbers are shifted, by +3.\n")


@pytest.mark.network
@pytest.mark.parametrize("files", [[], ["-"]])
def test_diff_reads_piped_text_rather_than_the_probes(run, files):
    found = json.loads(run("diff", "-t", GPT2, "-t", "bytes", *files, "--json", stdin="hello\nworld").stdout)
    assert (found["texts"], found["probes"], found["examples"][0]["found_in"]) == (2, False, "stdin")


def test_diff_says_when_it_compared_only_the_probes(run):
    assert "built-in probes" in run("diff", "-t", "bytes", "-t", "bytes", stdin="").stdout


def test_diff_takes_two_tokenizers(run):
    result = run("diff", "-t", GPT2)
    assert result.exit_code == 2
    assert "-t FIRST -t SECOND" in result.stderr


@pytest.mark.network
def test_the_sample_is_labelled_model_translated_in_every_form(run, tmp_path):
    drawn = run("languages", "-t", T5, "-t", GPT2, "--sort", "--csv", tmp_path / "out.csv").stdout
    t5, gpt2 = (line for line in drawn.splitlines() if line.startswith("Chinese"))
    assert (t5.endswith("% lost"), gpt2.endswith("cheapest")) == (True, True)
    assert "model-translated" in drawn
    assert {row["model_translated"] for row in table(tmp_path / "out.csv")} == {"True"}
    assert all(entry["model_translated"] for entry in json.loads(run("languages", "--json").stdout))


def test_languages_reads_a_corpus(run, tmp_path):
    (tmp_path / "en.txt").write_text("ab", "utf-16")
    (tmp_path / "de.txt").write_text("äöü", "utf-16")
    result = run("languages", "-t", "bytes", "--corpus", tmp_path, "--encoding", "utf-16", "--json")
    keys = ("tokenizer", "language", "tokens", "premium", "bytes_per_token", "unknown_ratio")
    assert [[entry[key] for key in keys] for entry in json.loads(result.stdout)] == [
        ["bytes", "en", 2, 1, 1, 0],
        ["bytes", "de", 6, 3, 1, 0],
    ]


@pytest.mark.network
def test_sorting_puts_languages_with_lost_text_last(run, tmp_path):
    for code, text in {"en": "a cup of tea", "de": "eine Tasse Tee mit Milch", "zh": "一杯茶"}.items():
        (tmp_path / f"{code}.txt").write_text(text, "utf-8")
    lines = run("languages", "-t", T5, "--corpus", tmp_path, "--sort").stdout.splitlines()
    assert [line.split()[0] for line in lines[2:5]] == ["en", "de", "zh"]


@pytest.mark.network
def test_the_unknown_ratio_is_not_told_as_a_share_of_a_count_that_holds_specials(run):
    lines = [line.split() for line in run("check", "-t", BERT, "tea 🍵").stdout.splitlines()]
    assert ["Unknown", "ratio", "50.0%"] in lines
    assert ["Tokens", "4"] in lines
