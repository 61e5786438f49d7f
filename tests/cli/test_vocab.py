import csv
import json

import pytest


@pytest.mark.network
def test_json_has_the_total_and_one_page(run):
    result = json.loads(run("vocab", "--kind", "partial", "--json").stdout)
    assert (result["total"], len(result["tokens"])) == (344, 50)
    assert {"id": 94, "piece": "¡", "text": r"\xa1"}.items() <= result["tokens"][0].items()


@pytest.mark.network
def test_variants_end_in_a_logit_bias_map(run):
    last = run("vocab", "--variants", "yes", "--bias", "-100").stdout.splitlines()[-1]
    assert {"3763": -100, "5297": -100, "3363": -100}.items() <= json.loads(last)["logit_bias"].items()


@pytest.mark.network
def test_the_export_holds_every_match_and_no_formula(run, tmp_path):
    assert run("vocab", "--id", "0-299", "--csv", tmp_path / "out.csv").exit_code == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert (len(rows), rows[262]["text"], rows[28]["text"]) == (300, " the", "'=")


@pytest.mark.network
def test_the_make_up_is_charted(run):
    printed = run("vocab", "--make-up").stdout
    assert "Tokens by script\nLatin" in printed
    assert "Tokens by length" in printed


@pytest.mark.network
def test_control_characters_do_not_reach_the_terminal(run):
    assert '"\\x1b"' in run("vocab", "--id", "215").stdout


def test_two_searches_at_once_are_refused(run):
    result = run("vocab", "yes", "--id", "3")
    assert result.exit_code == 2
    assert "more than one search" in result.stderr
