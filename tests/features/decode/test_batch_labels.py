import json

import numpy as np
import pandas as pd
import pyarrow
import pytest
import transformers as hf

import tokviz
from tests.features.labels.collated import both

pytestmark = pytest.mark.network

EOS = 50256
BATCH = {
    "input_ids": [[15496, 995, EOS, EOS], [40, 995, 2534, EOS]],
    "attention_mask": [[1, 1, 1, 0], [1, 1, 1, 1]],
    "labels": [[15496, 995, -100, -100], [-100, 995, 2534, -100]],
}
ROWS = [{name: values[row] for name, values in BATCH.items()} for row in (0, 1)]
ARRAYS = {name: np.array(values) for name, values in BATCH.items()}
PRINTED = """{'input_ids': tensor([[15496,   995, 50256, 50256],
        [   40,   995,  2534, 50256]], device='cuda:0'),
 'attention_mask': tensor([[ True,  True,  True, False],
        [ True,  True,  True,  True]], device='cuda:0'), 'labels': tensor([[15496,   995,  -100,  -100],
        [ -100,   995,  2534,  -100]], device='cuda:0', dtype=torch.int32)}"""


class OnAGpu:
    def __init__(self, values):
        self.tolist = lambda: values


FORMS = {
    "lists": BATCH,
    "arrays": ARRAYS,
    "tensors": {name: OnAGpu(values) for name, values in BATCH.items()},
    "BatchEncoding": hf.BatchEncoding(ARRAYS),
    "rows": ROWS,
    "a dataset": dict(enumerate(ROWS)).values(),
    "DataFrame": pd.DataFrame(ROWS),
    "Arrow table": pyarrow.Table.from_pylist(ROWS),
    "printed tensors": PRINTED,
    "printed arrays": repr(hf.BatchEncoding(ARRAYS)),
    "printed rows": repr(ROWS),
    "printed one by one": "\n".join(f"{name}: {values}" for name, values in ARRAYS.items()),
    "JSON": json.dumps(BATCH, indent=1),
    "saved JSONL": "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_batch_is_read_in_any_form(gpt2, form):
    decoded = tokviz.decode(gpt2, FORMS[form])
    assert [(row.mask.tolist(), row.padding) for row in decoded.rows] == [
        ([1, 1, 0, 0], 1),
        ([0, 1, 1, 0], 0),
    ]
    (finding,) = decoded.findings
    assert (finding.kind, finding.tokens, decoded.warned) == ("masked_stop", (2, 7), True)
    assert finding.message.startswith("Rows 1, 2: <|endoftext|> follows")
    assert [row.findings[0].tokens for row in decoded.rows] == [(2,), (3,)]


@pytest.mark.parametrize("form", [dict, repr])
@pytest.mark.parametrize(
    "labels", [[0, 1], [0.5, 1.0], [1e-07, 2.0], [[0, 1, 1], [1, 0, 0]], ["ham", "spam"]]
)
def test_classes_and_scores_are_not_taken_for_tokens(gpt2, labels, form):
    decoded = tokviz.decode(gpt2, form(BATCH | {"labels": labels}))
    assert ([row.mask for row in decoded.rows], decoded.findings) == ([None, None], [])
    assert "read as classes or scores" in decoded.notes[0]


@pytest.mark.parametrize("form", [dict, repr])
def test_without_labels_nothing_is_judged(gpt2, form):
    decoded = tokviz.decode(gpt2, form({"input_ids": [EOS, EOS], "attention_mask": [1], "labels": None}))
    assert (decoded.rows[0].mask, decoded.findings, decoded.labelled) == (None, [], False)


@pytest.mark.parametrize("form", [dict, repr])
def test_a_square_attention_mask_is_passed_over(gpt2, form):
    batch = ARRAYS | {"attention_mask": np.tril(np.ones((2, 1, 4, 4), int))}
    assert [row.padding for row in tokviz.decode(gpt2, form(batch)).rows] == [1, 0]


def test_a_seq2seq_target_is_spelled():
    library, ours = both("google-t5/t5-small")
    decoded = tokviz.decode(ours, library("translate: The house", text_target="Das Haus"))
    assert (decoded.rows[0].target, decoded.findings) == ("Das Haus</s>", [])


@pytest.mark.parametrize(
    ("batch", "cause"),
    [
        *(
            (repr(ARRAYS | {name: np.arange(2000)}), f"{name} was printed with '...'.*tolist")
            for name in BATCH
        ),
        (BATCH | {"labels": BATCH["labels"][:1]}, r"input_ids \(2\) and of labels \(1\)"),
        (BATCH | {"attention_mask": [[1] * 4, [1]]}, "Row 2: attention_mask has 1 values"),
        ("{'input_ids': [1, 2], 'labels': [1, two]}", "'two' is not an id"),
        (iter(lambda: ROWS[0], None), "over 10,000 rows"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "",
)
def test_a_batch_that_is_not_whole_is_refused_with_its_cause(gpt2, batch, cause):
    with pytest.raises(tokviz.InputError, match=cause):
        tokviz.decode(gpt2, batch)


@pytest.mark.parametrize("form", [dict, repr, json.dumps, lambda row: [row]])
@pytest.mark.parametrize(
    ("beside", "mask"),
    [
        ({"assistant_masks": [0, 0, 0]}, [0, 0, 0]),
        ({"completion_mask": [False, True, True]}, [0, 1, 1]),
        ({"completion_mask": [0, 1, 1], "assistant_masks": [1, 0, 1], "labels": None}, [0, 0, 1]),
        ({"completion_mask": [0, 0, 0], "labels": [-100, 995, EOS]}, [0, 1, 1]),
    ],
)
def test_trls_masks_stand_in_for_labels_as_they_do_in_a_dataset(form, beside, mask):
    row = {"input_ids": [15496, 995, EOS], **beside}
    decoded = tokviz.decode("openai-community/gpt2", form(row))
    assert (decoded.rows[0].mask.tolist(), decoded.warned) == (mask, not any(mask))
