import json

import pytest
from hypothesis import given

import tokviz
from tests.backends.damaged import assert_works_or_is_refused_by_name, damaged
from tokviz import LoadError

TABLE = {"<unk>": 0, "a": 1, "n": 2, " ": 3, "b": 4, "é": 5}


def as_json(table, **changes):
    inverse = {token_id: piece for piece, token_id in table.items()}
    return json.dumps(
        {"char_to_id": table, "id_to_char": inverse, "vocab_size": len(table)} | changes
    ).encode()


@pytest.fixture
def load(tmp_path):
    def write_and_load(table, **changes):
        (tmp_path / "vocab.json").write_bytes(as_json(table, **changes))
        return tokviz.load(tmp_path / "vocab.json")

    return write_and_load


def test_a_missing_character_is_an_unknown_loss(load):
    tokens = load(TABLE).encode("ban é?")
    assert tokens.ids.tolist() == [4, 1, 2, 3, 5, 0]
    assert [(loss.start, loss.end, loss.kind) for loss in tokens.losses] == [(5, 6, "unknown")]


def test_a_typed_name_is_one_token_unless_it_is_literal(load):
    tokenizer = load(TABLE)
    assert tokenizer.encode("<unk>").ids.tolist() == [0]
    assert tokenizer.encode("<unk>?").unknown_count == 1
    assert tokenizer.encode("<unk>", parse_special=False).ids.tolist() == [0, 0, 2, 0, 0]


def test_id_zero_is_unknown_when_the_table_leaves_it_free(load):
    assert load({"a": 1}, id_to_char=["<unk>", "a"]).encode("ab").pieces == ["a", "<unk>"]


@pytest.mark.parametrize(
    ("table", "changes", "cause"),
    [
        ({"a": 0}, {}, 'no <unk>.*Add "<unk>": 1'),
        (TABLE | {"c": 1}, {}, "the same id"),
        (TABLE | {"c": 10**9}, {}, "too large"),
        (TABLE | {"c": "6"}, {}, "whole number"),
        (TABLE, {"id_to_char": {"1": "n"}}, "disagree about id 1"),
    ],
)
def test_a_table_that_cannot_be_followed_is_refused(load, table, changes, cause):
    with pytest.raises(LoadError, match=rf"vocab\.json.*{cause}"):
        load(table, **changes)


@pytest.mark.slow
@given(data=damaged(as_json(TABLE)))
def test_any_damage_is_survived(tmp_path, data):
    assert_works_or_is_refused_by_name(tmp_path / "fuzzed.json", data)
