from copy import copy, deepcopy

import numpy as np
import pytest
import transformers as hf

from tests.chats import SMOLLM
from tests.features.labels.collated import (
    TEXTS,
    both,
    causal_batches,
    completions,
    documents,
    encoder_batches,
    rows_of,
)
from tokviz.features.labels.labels import check_labels

pytestmark = pytest.mark.network

GPT2, T5 = "openai-community/gpt2", "google-t5/t5-small"
sides = pytest.mark.parametrize("side", ["left", "right"])
masks = pytest.mark.parametrize("attention", [True, False])


def padded(source, side="right", pad=None):
    library, ours = both(source)
    library = deepcopy(library)
    library.padding_side, library.pad_token = side, pad or library.pad_token
    return library, ours


def warnings(ours, batch, attention=True):
    checked = [check_labels(ours, *row) for row in rows_of(batch, attention)]
    return [[each.kind for each in row.findings if each.severity == "warning"] for row in checked]


@sides
@pytest.mark.parametrize(
    ("source", "pad", "batches"),
    [
        (GPT2, "<|endoftext|>", causal_batches),
        (SMOLLM, "<|im_end|>", causal_batches),
        (SMOLLM, "<empty_output>", causal_batches),
        ("google-bert/bert-base-uncased", None, encoder_batches),
        ("FacebookAI/roberta-base", None, encoder_batches),
        (T5, None, encoder_batches),
    ],
)
def test_sound_batches_get_no_warning(source, pad, batches, side):
    library, ours = padded(source, side, pad)
    for name, batch in batches(library, TEXTS):
        for attention in (True, False):
            assert not any(warnings(ours, batch, attention)), (name, attention)
        for ids, labels, attended in rows_of(batch):
            row = check_labels(ours, ids, labels, attended)
            assert (~row.padding).sum() == (len(ids) if attended is None else attended.sum())
            if name in ("classes", "scores", "several classes"):
                assert row.mask is None and row.target is None
            elif name.startswith("seq2seq") and row.mask is None:
                assert row.target.tolist() == labels[labels != -100].tolist()
            else:
                assert row.mask.tolist() == (labels != -100).tolist()


@sides
@masks
@pytest.mark.parametrize("source", [GPT2, SMOLLM])
def test_padding_with_the_stop_masks_the_stop(source, side, attention):
    library, ours = padded(source, side, both(source)[0].eos_token)
    collate = hf.DataCollatorForLanguageModeling(library, mlm=False, return_tensors="np")
    texts = [text for text in TEXTS if text != "Yes"]
    assert warnings(ours, collate(documents(library, texts)), attention) == [["masked_stop"]] * len(texts)


@sides
@masks
def test_labels_copied_from_padded_ids_train_the_padding(side, attention):
    library, ours = padded(GPT2, side, "<|endoftext|>")
    collate = hf.DataCollatorWithPadding(library, return_tensors="np", padding="max_length", max_length=40)
    batch = collate(documents(library, TEXTS))
    batch["labels"] = copy(batch["input_ids"])
    assert warnings(ours, batch, attention) == [["trained_padding"]] * len(TEXTS)


def test_a_seq2seq_target_padded_with_the_pad_token_trains_it():
    library, ours = padded(T5)
    rows = [library(text, text_target="Ja") for text in TEXTS]
    collate = hf.DataCollatorForSeq2Seq(
        library, return_tensors="np", label_pad_token_id=0, pad_to_multiple_of=8
    )
    assert warnings(ours, collate(rows)) == [["trained_padding"]] * len(TEXTS)


@sides
def test_a_reply_lost_to_truncation_trains_nothing(side):
    library, ours = padded(SMOLLM, side)
    rows = [{name: values[:20] for name, values in row.items()} for row in completions(library, TEXTS)]
    batch = hf.DataCollatorForSeq2Seq(library, return_tensors="np")(rows)
    assert warnings(ours, batch) == [["no_assistant_tokens"]] * len(TEXTS)


@sides
@pytest.mark.parametrize("shift", [1, 2, -1])
def test_shifted_labels_are_told_apart_and_drawn_under_their_own_tokens(side, shift):
    library, ours = padded(SMOLLM, side)
    collate = hf.DataCollatorForSeq2Seq(library, return_tensors="np", padding="max_length", max_length=90)
    for ids, labels, attended in rows_of(collate(completions(library, TEXTS))):
        moved = np.roll(np.append(labels, -100), -shift)[:-1]
        row = check_labels(ours, ids, moved, attended)
        assert [each.kind for each in row.findings if each.severity == "warning"] == ["labels_differ"]
        assert "without a shift" in row.findings[0].message
        assert row.mask[:-1].tolist() == (labels != -100)[:-1].tolist()


def test_a_target_of_the_lowest_ids_over_the_inputs_padding_is_still_a_target():
    library, ours = padded(T5, "left")
    rows = [library("I", text_target="the the the"), library("one two three", text_target="Ja")]
    batch = hf.DataCollatorForSeq2Seq(library, return_tensors="np")(rows)
    row = check_labels(ours, *rows_of(batch)[0])
    assert (len(row.ids), row.objective, row.findings) == (len(batch["labels"][0]), "seq2seq", [])


@sides
def test_a_tag_for_each_word_falls_on_the_wrong_tokens(side):
    library, ours = padded("google-bert/bert-base-uncased", side)
    row = dict(library(["Sigurd", "sailed", "to", "Tromsø"], is_split_into_words=True), labels=[1, 0, 0, 5])
    batch = hf.DataCollatorForTokenClassification(library, return_tensors="np", pad_to_multiple_of=16)([row])
    assert warnings(ours, batch) == [["labels_differ"]]
    assert [each.kind for each in check_labels(ours, row["input_ids"], row["labels"]).findings] == [
        "labels_differ"
    ]
    for classes in ([0, 1, 1, 0], [2, 5, 7, 9]):
        assert not check_labels(ours, row["input_ids"], classes).findings


def test_a_target_without_special_tokens_is_no_masked_lms():
    library, ours = padded("FacebookAI/roberta-base")
    row = library("Why?", text_target="Since the tide was high.", add_special_tokens=False)
    batch = hf.DataCollatorForSeq2Seq(library, return_tensors="np", padding="max_length", max_length=9)([row])
    checked = check_labels(ours, *rows_of(batch)[0])
    assert (checked.objective, checked.findings) == ("seq2seq", [])
