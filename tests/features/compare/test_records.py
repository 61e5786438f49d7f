import csv

import pytest
from tokenizers import Tokenizer, models, processors

import tokviz
from tokviz.features.compare.records import diff_csv

RELEASED_COLUMNS = [
    *("count", "only_numbers", "first_piece", "second_piece", "found_in", "number", "original", "text"),
    *("first_ids", "first_pieces", "second_ids", "second_pieces"),
]


@pytest.fixture
def saved_rows(tmp_path):
    def rows(second_vocab, bos=False):
        for name, vocab in (("first", ["<s>", "a", "b"]), ("second", second_vocab)):
            engine = Tokenizer(models.BPE({piece: number for number, piece in enumerate(vocab)}, []))
            if bos and name == "second":
                engine.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
            engine.save(str(tmp_path / f"{name}.json"))
        result = tokviz.diff(tmp_path / "first.json", tmp_path / "second.json", texts=["ab", "ba"])
        return list(csv.DictReader(diff_csv(result).removeprefix("\ufeff").splitlines()))

    return rows


def test_a_diffs_csv_holds_the_verdict_when_only_the_bos_differs(saved_rows):
    (row,) = saved_rows(["<s>", "a", "b"], bos=True)
    assert list(row)[: len(RELEASED_COLUMNS)] == RELEASED_COLUMNS
    assert [row[name] for name in ("count", "same", "texts", "differing")] == ["0", "False", "2", "0"]
    assert row["added_tokens"] == 'Added before: none against "<s>" 0'


@pytest.mark.parametrize(("vocab", "same", "count"), [("<s> a b", "True", "0"), ("<s> b a", "False", "2")])
def test_every_row_of_a_diffs_csv_holds_the_verdict(saved_rows, vocab, same, count):
    assert [(row["same"], row["count"]) for row in saved_rows(vocab.split())] == [(same, count)]


def test_the_command_lines_csv_has_no_rows_when_the_ids_are_the_same(run, tmp_path):
    run("diff", "-t", "bytes", "-t", "bytes", "--csv", tmp_path / "same.csv")
    (header,) = (tmp_path / "same.csv").read_text("utf-8-sig").splitlines()
    assert header.startswith(",".join(RELEASED_COLUMNS))
