import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokviz import InputError
from tokviz.features.decode.reading import read_ids


@pytest.mark.parametrize(
    "pasted",
    [
        "40, 995",
        "40 995",
        "\ufeff40\r\n\r\n995\r\n",
        "40;995",
        "40\t995,",
        '"40","995"',
        '"[40, 995]"',
        "[40, 995]",
        "(40, 995)",
        "```python\r\n[40, 995]\r\n```",
        "Input_IDs\n40\n995",
        "ids = [40, 995]",
        "Out[12]: [40, 995]",
        "tensor([[40, 995]], device=cuda:0)",
        "tensor([40, 995], device=device(type='cuda', index=0))",
        "torch.Size([1, 2]) tensor([[40, 995]])",
        "Uint32Array(2) [ 40, 995 ]",
        "length: 2\n40 995",
        "shape: (2,) [40, 995]",
        "tensor([[ 40, 995]], device='cuda:0')",
        "tensor([40., 995.], dtype=torch.float16, grad_fn=<CopyBackwards>)",
        "array([ 40, 995], shape=(2,), dtype=int64)",
        "[np.int64(40), np.int64(995)]",
        "[tensor(40, device='cuda:1'), tensor(995, device='cuda:1')]",
        "tf.Tensor([ 40 995], shape=(2,), dtype=int32)",
        "<tf.Tensor: shape=(1, 2), dtype=int32, numpy=array([[ 40, 995]], dtype=int32)>",
        "{'attention_mask': [1, 1], 'input_ids': [40, 995], 'token_type_ids': [0, 0]}",
        "{'input_ids': tensor([[40, 995]], device='cuda:0'), 'attention_mask': tensor([[1, ..., 1]])}",
        "{'input_ids': <tf.Tensor: shape=(1, 2), dtype=int32, numpy=array([[40, 995]])>, 'labels': [7]}",
        '{"text": "7 [of] 9...", "count": 2, "ids": [40, 995], "spans": [[0, 1], [1, 7]], "exact": true}',
    ],
)
def test_one_row_is_read_however_it_was_printed(pasted):
    assert (read_ids(pasted).rows, read_ids(pasted).balanced) == ([[40, 995]], True)


@pytest.mark.parametrize(
    "pasted",
    [
        "[[1, -100], [3]]",
        "[1, -100]\n[3]",
        "[tensor([1, -100]), tensor([3])]",
        '{"input_ids": [1, -100], "labels": [5, 6]}\n{"input_ids": [3], "labels": [7]}',
    ],
)
def test_brackets_make_the_rows_of_a_batch(pasted):
    assert read_ids(pasted).rows == [[1, -100], [3]]


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        (repr(np.arange(2000)), "incomplete"),
        ("tensor([[1, 2],\n ...,\n [3, 4]])", "incomplete"),
        ("1, 2…", "incomplete"),
        ("{'input_ids': [...], 'attention_mask': [1]}", "incomplete"),
        ("1, 2...", "incomplete"),
        ("Encoding(num_tokens=3, attributes=[ids, type_ids, tokens])", "is not an id"),
        ("0     40\n1    995\nName: ids, dtype: int64", "pandas"),
        ("1 two 3", "'two' is not an id"),
        ("1.5", "'1.5' is not an id"),
        ("1e5", "'1e5' is not an id"),
        ("10-20", "'10-20' is not an id"),
        ("9" * 5000, "is not an id"),
        ("{'a': [1], 'b': [2]}", r"\(a, b\) is named input_ids"),
        ("1 2 note: 3", "both before and after 'note'"),
        ("[" * 100_000, "nested"),
        ("'" + "a'\"" * 300_000, "is not an id"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(pasted, cause):
    with pytest.raises(InputError, match=cause):
        read_ids(pasted)


@pytest.mark.parametrize("pasted", ["[1, 2", "1, 2]])"])
def test_a_bracket_without_its_partner_is_noticed(pasted):
    assert (read_ids(pasted).rows, read_ids(pasted).balanced) == ([[1, 2]], False)


@pytest.mark.slow
@given(st.lists(st.lists(st.integers(-100, 300_000), min_size=3, max_size=3), min_size=1, max_size=4))
def test_every_printout_of_a_batch_reads_back(rows):
    for pasted in (json.dumps(rows, indent=1), str(np.array(rows)), repr(np.array(rows, np.int32))):
        assert read_ids(pasted).rows == rows


@given(st.text("0123456789-.,:= \n[](){}'\"\\aids"))
def test_any_text_is_read_or_refused(pasted):
    with suppress(InputError):
        assert all(type(each) is int for row in read_ids(pasted).rows for each in row)
