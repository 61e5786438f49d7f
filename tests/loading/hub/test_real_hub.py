import pytest
from huggingface_hub import constants
from transformers import AutoTokenizer

import tokviz

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.exhaustive
@pytest.mark.network
@pytest.mark.parametrize("prefix", ["", "transformers:"])
def test_a_first_download_gives_what_transformers_then_finds_in_the_cache(tmp_path, monkeypatch, prefix):
    for name in ("HF_HUB_CACHE", "HF_ASSETS_CACHE"):
        monkeypatch.setattr(constants, name, str(tmp_path / name))
    tokenizer, messages = tokviz.load(prefix + SMOLLM), [{"role": "user", "content": "Tea for 2 🍵"}]
    reference = AutoTokenizer.from_pretrained(SMOLLM, cache_dir=constants.HF_HUB_CACHE, local_files_only=True)
    expected = reference.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    assert tokviz.chat(messages, tokenizer, add_generation_prompt=True).ids.tolist() == expected
