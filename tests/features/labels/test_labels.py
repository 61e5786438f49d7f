from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tests.chats import SMOLLM, chatml
from tests.model_folders import MARKERS, model_folder
from tokviz.features.labels.labels import check_labels

pytestmark = pytest.mark.network

X = -100
END_OF_TEXT, START, END, LINE = 0, 1, 2, 198  # SmolLM2's. START is its BOS, and END its EOS and pad.
A, B, C = 5000, 6000, 7000


def found(*arguments):
    return [(each.kind, each.severity, each.tokens) for each in check_labels(*arguments).findings]


@pytest.mark.parametrize(
    ("ids", "labels", "attention"),
    [
        ([A, END, B, END], [X, X, B, END], None),
        ([A, END, B, END], [A, END, B, END], None),
        ([A, B, END, LINE, END_OF_TEXT], [X, B, END, LINE, X], None),
        ([A, B, END, END], [X, B, END, X], [1, 1, 0, 0]),
        ([A, B, END, C, A, END], [X, B, END, X, A, END], [1, 1, 1, 2, 2, 2]),
        ([A, B, END], [A, B, END], np.ones((1, 3, 3))),
        ([A, B, END], np.array([X, B, END], float), [True] * 3),
        ([A, END, START, B], [A, END, START, B], None),
        ([A, END, LINE, END_OF_TEXT], [A, END, LINE, END_OF_TEXT], None),
    ],
    ids=[
        "masked user",
        "trained user",
        "two stops",
        "first pad as stop",
        "packed",
        "square mask",
        "floats",
        "block of a stream",
        "another stop",
    ],
)
def test_a_sound_row_has_no_finding(smollm, ids, labels, attention):
    assert found(smollm, ids, labels, attention) == []


@pytest.mark.parametrize(
    ("ids", "labels", "attention", "expected"),
    [
        ([A, B, END, LINE], [X, B, X, LINE], None, ("masked_stop", "warning", (2,))),
        ([A, END, B, END], [A, END, B, X], None, ("masked_stop", "warning", (3,))),
        ([A, END, B, END], [A, X, B, END], None, ("masked_stop", "note", (1,))),
        ([A, B, C], [X, B, C], None, ("missing_end_of_turn", "note", (2,))),
        ([A, B, END], [X, B, X], [1, 1, 0], ("masked_stop", "warning", (2,))),
        ([A, B, END], [A, B, X], [1, 1, 0], ("missing_end_of_turn", "note", (1,))),
        (
            [START, A, END, START, B],
            [START, A, END, START, B],
            None,
            ("missing_end_of_turn", "warning", (4,)),
        ),
        ([START, A, END, B, C], [X, A, END, X, C], None, ("missing_end_of_turn", "warning", (4,))),
        ([A, END, LINE, END], [A, END, LINE, END], None, ("trained_padding", "note", (3,))),
        ([A, END, END], [A, END, END], None, ("trained_padding", "note", (2,))),
        ([A, END, END], [A, END, END], [1, 1, 0], ("trained_padding", "warning", (2,))),
        ([A, END, END, END], [A, END, END, END], [1, 1, 1, 1], ("trained_padding", "warning", (2, 3))),
        ([A, B, END], [X, X, X], None, ("no_assistant_tokens", "warning", ())),
        ([A, B, END], [A, X, X], None, ("no_assistant_tokens", "warning", ())),
        ([A, B, C, END], [0, 0, C, END], None, ("labels_differ", "warning", (0, 1))),
        ([A, B, END], [-1, -1, END], None, ("labels_differ", "warning", (0, 1))),
        ([A, B, C], [C, A, END], None, ("labels_differ", "warning", (0, 1, 2))),
        ([A, B, C], [B, END], None, ("labels_differ", "note", ())),
        ([END, START, START, A, END], [X, X, X, A, END], None, ("double_bos", "warning", (1, 2))),
        ([A, END, START, START, B], None, None, ("double_bos", "warning", (2, 3))),
        ([X, B, END], [X, B, END], None, ("bad_id", "warning", (0,))),
        ([A, 49152, END], [A, 49152, END], None, ("bad_id", "warning", (1,))),
        ([A, END, 49152], [A, END, X], [1, 1, 0], ("bad_id", "note", (2,))),
    ],
)
def test_a_fault_is_found_at_its_tokens(smollm, ids, labels, attention, expected):
    assert found(smollm, ids, labels, attention) == [expected]


@pytest.mark.parametrize(
    ("ids", "length"), [([A, END, END, END], 2), ([END, END, A, END], 2), ([A, B], 2), ([], 0)]
)
def test_without_an_attention_mask_padding_is_told_by_its_ids(smollm, ids, length):
    assert (~check_labels(smollm, ids).padding).sum() == length


@pytest.mark.parametrize("label", [1, 0.5, "spam", [0, 1], [0.25, 0.5, 0.25], np.int64(2)])
def test_a_class_is_no_mask(smollm, label):
    row = check_labels(smollm, [A, B, C], label)
    assert (row.objective, row.mask, row.findings) == ("row_classes", None, [])


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (([A, "b"],), "input_ids is not a row"),
        (([[A], [B, C]],), "input_ids is not a row"),
        (([2**70],), "input_ids is not a row"),
        (([A, B], [A, None]), "labels is not a row"),
        (([A, B], [A, B], [1]), "1 values for 2 input_ids"),
    ],
)
def test_what_is_no_row_is_refused(smollm, row, cause):
    with pytest.raises(tokviz.InputError, match=cause):
        check_labels(smollm, *row)


loaded = cache(tokviz.load)
some_id = st.sampled_from([X, -1, 0, 1, 2, 101, 102, 103, LINE, A, B, 50256, 10**12])


@pytest.mark.parametrize(
    "source", [SMOLLM, "openai-community/gpt2", "google-bert/bert-base-uncased", "bytes"]
)
@given(
    columns=st.lists(st.tuples(some_id, some_id | st.none(), st.integers(0, 1)), max_size=6),
    cut=st.booleans(),
)
def test_any_row_is_judged_and_findings_point_into_it(source, columns, cut):
    ids, attention = [each[0] for each in columns], [each[2] for each in columns]
    labels = [token if label is None else label for token, label, _ in columns][cut:]
    for given_mask in (attention, None):
        row = check_labels(loaded(source), ids, labels, given_mask)
        assert all(0 <= token < len(ids) for each in row.findings for token in each.tokens)
        assert row.mask is None or len(row.mask) == len(ids)


def test_a_class_number_that_happens_to_be_the_id_is_still_a_class(gpt2):
    ids = gpt2.encode("Go to Oslo! Go to Bergen! Go home! Now!").ids
    row = check_labels(gpt2, ids, [0] * len(ids))
    assert (int((ids == 0).sum()), row.objective, row.findings) == (4, "token_classes", [])


@pytest.mark.parametrize(("model_rows", "severity"), [(320, "note"), (259, "warning")])
def test_an_id_in_the_models_spare_rows_is_a_note(tmp_path, model_rows, severity):
    folder = model_folder(tmp_path, {"config.json": {"vocab_size": model_rows}})
    assert found(tokviz.load(folder), [70, 300, 258], [X, X, 258]) == [("bad_id", severity, (1,))]


@pytest.mark.parametrize(
    ("file", "stops", "ending", "template", "severity"),
    [
        ("generation_config.json", [256], [258], chatml(), "warning"),
        ("generation_config.json", [256], [258, 198], None, "warning"),
        ("config.json", [256], [258], chatml(), "note"),
        ("generation_config.json", [256, 258], [258], chatml(), None),
        ("generation_config.json", [256], [258, 198, 256], chatml(), None),
        ("generation_config.json", [256], [258], chatml() + "<|endoftext|>", None),
        ("generation_config.json", [], [258], chatml(), None),
    ],
)
def test_a_trained_stop_that_generation_does_not_know(tmp_path, file, stops, ending, template, severity):
    folder = model_folder(tmp_path, {file: {"eos_token_id": stops}}, chat_template=template)
    row = {"input_ids": [70, 71, 72, *ending], "labels": [X, 71, 72, *ending]}
    for result in (tokviz.decode(folder, row), tokviz.dataset([row], folder)):
        expected = [("stop_not_eos", severity)] if severity else []
        assert [(each.kind, each.severity) for each in result.findings] == expected


@pytest.mark.parametrize(("label", "expected"), [(259, [("trained_padding", "warning", (1, 2))]), (X, [])])
def test_an_images_placeholders_are_not_to_be_trained(tmp_path, label, expected):
    tokenizer = tokviz.load(model_folder(tmp_path, special=[*MARKERS, "<|image_pad|>"]))
    assert found(tokenizer, [70, 259, 259, 71, 258], [70, label, label, 71, 258]) == expected


def test_a_chat_whose_template_has_no_stop_gets_only_a_note(tmp_path):
    tokenizer, ids = tokviz.load(model_folder(tmp_path, chat_template=chatml(end=""))), [257, 70, 257, 71]
    assert found(tokenizer, ids, ids) == [("missing_end_of_turn", "note", (3,))]


@pytest.mark.parametrize(
    ("config", "more", "warned"),
    [
        ({"is_encoder_decoder": True}, {}, False),
        ({}, {"decoder_input_ids": [[0, 90, 91]]}, False),
        ({}, {}, True),
    ],
)
def test_an_encoder_decoder_may_have_as_many_labels_as_ids(tmp_path, config, more, warned):
    folder = model_folder(tmp_path, {"config.json": config})
    batch = {"input_ids": [[70, 71, 72]], "labels": [[90, 91, 256]]} | more
    for written in (batch, str(batch)):
        result = tokviz.decode(folder, written)
        assert (result.warned, result.rows[0].objective) == (warned, "causal" if warned else "seq2seq")


@pytest.mark.parametrize("shape", [dict, str, lambda row: [row]])
def test_labels_may_be_named_label_ids(smollm, shape):
    row = {"input_ids": [A, B, END], "label_ids": [X, B, X]}
    assert [each.kind for each in tokviz.decode(smollm, shape(row)).findings] == ["masked_stop"]
