import numpy as np
import pytest

import tokviz
from tests.features.dataset.test_dataset import flagged, jsonl, parquet

STOP, PAD = 257, 258
IDS = [70, 71, 72, STOP]
SOUND = {"input_ids": IDS, "labels": [-100, -100, 72, STOP]}
PADDED = {"input_ids": [*IDS, PAD], "labels": [*SOUND["labels"], -100], "attention_mask": [1, 1, 1, 1, 0]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", jsonl([PADDED] * 2).encode()),
        ("a.parquet", parquet([PADDED] * 2)),
        ("a.json", jsonl([{name: [each] * 2 for name, each in PADDED.items()}]).encode()),
        ("a.csv", ("input_ids;labels\n" + f"{IDS};{SOUND['labels']}\n" * 2).encode()),
    ],
    ids=range(4),
)
def test_the_figures_come_from_the_labels_and_leave_out_padding(chatty, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    summary = tokviz.dataset(tmp_path / name, chatty, limit=4)
    assert (summary.rows, summary.tokens, summary.trained, summary.findings) == (2, 8, 4, ())


def test_a_collators_batch_and_a_loader_of_them_are_rows(chatty):
    batch = {name: np.array([each] * 3) for name, each in PADDED.items()} | {"count": np.array(6)}
    row = {name: np.array(each) for name, each in PADDED.items()}
    assert [tokviz.dataset(each, chatty).trained for each in (batch, [batch, batch], row, [row])] == [
        6,
        12,
        2,
        2,
    ]


def test_labels_win_over_the_text_beside_them_unless_it_is_named(chatty):
    rows = [{"text": "ghijk", "input_ids": IDS, "labels": [-100] * 4}]
    summary = tokviz.dataset(rows, chatty)
    assert (summary.tokens, summary.trained, summary.sound_rows) == (4, 0, 0)
    assert summary.unread_columns == ("text",)
    by_text = tokviz.dataset(rows, chatty, field="text")
    assert (by_text.tokens, "Not read: input_ids, labels." in by_text.findings[0].message) == (5, True)
    assert tokviz.diff("bytes", "bytes", rows).columns == ["text"]


@pytest.mark.parametrize(
    ("change", "trained", "kinds"),
    [
        ({"labels": None}, 4, []),
        ({"labels": None, "completion_mask": [0, 0, 1, 1, 0]}, 2, []),
        ({"labels": [-100, -100, 72, -100, -100]}, 1, ["masked_stop"]),
        ({"labels": [-100, -100, 72, STOP, PAD]}, 3, ["trained_padding"]),
    ],
)
def test_what_is_trained_and_what_is_wrong(chatty, change, trained, kinds):
    summary = tokviz.dataset([PADDED | change], chatty)
    assert (summary.trained, list(flagged(summary))) == (trained, kinds)


def test_the_limit_does_not_count_padding_on_the_left(chatty):
    row = {"input_ids": [PAD, PAD, *IDS], "labels": [-100, -100, *SOUND["labels"]]}
    summary = tokviz.dataset([row], chatty, limit=3)
    assert (summary.tokens_cut, summary.trained_cut, flagged(summary)) == (1, 1, {"over_limit": [1]})


@pytest.mark.parametrize("ids", [[], "70 71", ["a"], [1.5], [None], [[70], 71], [2**70], None])
def test_ids_that_are_no_row_of_numbers_break_only_their_row(chatty, tmp_path, ids):
    (tmp_path / "a.jsonl").write_text(jsonl([SOUND, {"input_ids": ids}]))
    summary = tokviz.dataset(tmp_path / "a.jsonl", chatty)
    assert (summary.rows, flagged(summary)) == (1, {"bad_row": [2]})
