import json

import pytest

pytestmark = pytest.mark.network


def test_json_has_the_stages_and_each_words_merges(run):
    result = json.loads(run("explain", "1234567", "--json").stdout)
    (word,) = result["words"]
    assert (len(result["stages"]), word["text"], word["pieces"]) == (5, "1234567", ["123", "45", "67"])
    assert {"left": "4", "right": "5", "rank": 1975}.items() <= word["merges"][1].items()


def test_each_merge_is_a_row_with_its_rank(run):
    assert "1975  12 3 45 6 7    4+5 before 3+4" in run("explain", "1234567").stdout


def test_changes_are_marked_without_color(run):
    printed = run("explain", "-t", "google-bert/bert-base-uncased", "Tea🍵").stdout
    assert "⟦T→t⟧ea🍵" in printed
    assert "##🍵 → no piece" in printed


def test_an_escape_character_does_not_reach_the_terminal(run):
    printed = run("explain", stdin="\x1b[31mred\u202e").stdout
    assert "\\x1b" in printed
    assert not {"\x1b", "\u202e"} & set(printed)


def test_the_split_pattern_is_printed_where_it_made_a_cut(run):
    assert r"?\p{L}+" in run("explain", "don't").stdout
    assert "split pattern" not in run("explain", "Hello world").stdout
