"""The lines in an extension's README, run on a real model with random weights."""

import json
import re
from contextlib import chdir
from pathlib import Path

import pytest

import tokviz
from tests.features.train.bases import byte_level
from tests.features.train.corpora import hindi, saved

pytestmark = pytest.mark.exhaustive
ADDED = 20


@pytest.mark.parametrize(("tied", "spare_rows"), [(True, 0), (False, 0), (False, 8), (True, 50)])
def test_new_rows_start_at_the_mean_of_the_old_ids_and_old_rows_stay(tmp_path, tied, spare_rows):
    import torch
    from transformers import AutoTokenizer, Qwen3Config, Qwen3ForCausalLM

    base, text = byte_level(), hindi(300)
    size = base.get_vocab_size()
    tiny = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "head_dim": 4}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    old = Qwen3ForCausalLM(
        Qwen3Config(vocab_size=size + spare_rows, tie_word_embeddings=tied, **tiny, **heads)
    )
    old.save_pretrained(tmp_path / "model")
    folder = tokviz.train(saved(tmp_path / "hindi.txt", text), extend=base, add=ADDED).path.absolute()

    lines = "".join(re.findall(r"(?s)```python\n(.*?)```", (folder / "README.md").read_text("utf-8")))
    names = {}
    with chdir(folder):
        exec(lines.replace('"MODEL"', repr(str(tmp_path / "model"))), names)
        new_tokens = json.loads(Path("new_tokens.json").read_bytes())
    new = names["model"]

    assert len(new_tokens) == ADDED
    for table in ("get_input_embeddings", "get_output_embeddings"):
        before, after = (getattr(model, table)().weight for model in (old, new))
        assert len(after) == size + max(spare_rows, ADDED)
        assert torch.equal(after[:size], before[:size])
        for token in new_tokens:
            assert torch.allclose(after[token["id"]], before[token["old_ids"]].mean(dim=0))
    ids = AutoTokenizer.from_pretrained(folder)(text[:200], return_tensors="pt").input_ids
    assert ids.max() >= size
    assert new(ids, labels=ids).loss.isfinite()
