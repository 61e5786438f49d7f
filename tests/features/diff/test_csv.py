import csv

import pytest
from tokenizers import Tokenizer, models, processors

RELEASED_COLUMNS = [
    *("count", "only_numbers", "first_piece", "second_piece", "found_in", "number", "original", "text"),
    *("first_ids", "first_pieces", "second_ids", "second_pieces"),
]


@pytest.fixture
def saved_rows(tmp_path, run):
    def rows(second_vocab, bos=False):
        for name, vocab in (("first", ["<s>", "a", "b"]), ("second", second_vocab)):
            engine = Tokenizer(models.BPE({piece: number for number, piece in enumerate(vocab)}, []))
            if bos and name == "second":
                engine.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
            engine.save(str(tmp_path / f"{name}.json"))
        first, second, table = (tmp_path / name for name in ("first.json", "second.json", "out.csv"))
        run("diff", "-t", first, "-t", second, "--csv", table, stdin="ab\nba")
        return list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))

    return rows


def test_a_diffs_csv_holds_the_verdict_when_only_the_bos_differs(saved_rows):
    (row,) = saved_rows(["<s>", "a", "b"], bos=True)
    assert list(row)[: len(RELEASED_COLUMNS)] == RELEASED_COLUMNS
    assert [row[name] for name in ("count", "same", "texts", "differing")] == ["0", "False", "2", "0"]
    assert row["added_tokens"] == 'Added before: none against "<s>" 0'


@pytest.mark.parametrize(("vocab", "same", "count"), [("<s> a b", "True", "0"), ("<s> b a", "False", "2")])
def test_every_row_of_a_diffs_csv_holds_the_verdict(saved_rows, vocab, same, count):
    assert [(row["same"], row["count"]) for row in saved_rows(vocab.split())] == [(same, count)]
