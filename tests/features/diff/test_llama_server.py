"""`diff` against a real llama-server."""

import json

import httpx
import pytest

import tokviz
from tests import samples
from tests.backends.gguf.gguf_files import bpe_keys, sentencepiece_keys
from tests.llama_server import SMOLLM, running_llama, smollm_keys
from tests.servers import CHECKOUT
from tokviz.features.diff.chats import PROBE_PROMPTS

pytestmark = [pytest.mark.exhaustive, pytest.mark.network]


def kinds(result):
    return [cause.kind for cause in result.causes]


def test_a_sound_conversion_passes_the_gate(llama_url, run):
    assert run("diff", "-t", SMOLLM, "-t", f"server:{llama_url}/v1", "--strict").exit_code == 0
    assert tokviz.diff(f"server:{llama_url}", SMOLLM, CHECKOUT / "README.md").strictly_same
    assert tokviz.diff(SMOLLM, f"server:{llama_url}", texts="<|im_end|>", parse_special=False).same


def test_another_model_is_another_vocabulary(llama_url, gpt2):
    result = tokviz.diff(gpt2, f"server:{llama_url}", CHECKOUT / "README.md")
    assert kinds(result) == ["other_vocabulary"]
    assert {each.second_tokens.decoded == each.text for each in result.examples} == {True}


def test_a_conversion_with_the_wrong_pre_tokenizer_is_caught():
    with running_llama(smollm_keys() | {"pre": "llama-bpe"}) as url:
        result = tokviz.diff(SMOLLM, f"server:{url}")
    assert (result.same, kinds(result)) == (False, ["other_pre_tokenizer"])


@pytest.mark.parametrize(
    ("start", "keys", "causes"),
    [
        ("", {"add_bos_token": True}, []),  # The BOS is <|im_start|>, which it takes off and adds again.
        ("", {"add_bos_token": True, "bos_token_id": 0}, ["other_bos_or_eos"]),
        ("{{ bos_token }}", {"add_bos_token": True}, ["doubled_bos"]),
        ("Hello.", {}, ["other_template"]),
    ],
)
def test_the_verdict_on_prompts_agrees_with_what_a_completion_counts(start, keys, causes):
    from transformers import AutoTokenizer

    keys = smollm_keys() | keys
    keys["tokenizer.chat_template"] = start + keys["tokenizer.chat_template"]
    request = PROBE_PROMPTS["A prompt"]
    with running_llama(keys) as url:
        result = tokviz.diff(SMOLLM, f"server:{url}", add_special=False)
        completion = httpx.post(
            f"{url}/v1/chat/completions", json=request | {"max_tokens": 1}, trust_env=False
        )
    assert (result.same, result.chats_differ, kinds(result)) == (True, bool(causes), causes)
    ids = AutoTokenizer.from_pretrained(SMOLLM).apply_chat_template(
        request["messages"], add_generation_prompt=True
    )["input_ids"]
    assert (completion.json()["usage"]["prompt_tokens"] != len(ids)) == result.chats_differ


@pytest.mark.parametrize(
    ("name", "keys", "causes"),
    [
        ("llama3_1", {"pre": "llama-bpe", "bos_token_id": 128000, "eos_token_id": 128009}, []),
        # Qwen composes accents before it cuts a text, and llama.cpp does not.
        ("qwen3", {"pre": "qwen2", "bos_token_id": 151643, "eos_token_id": 151645}, ["other_normalizer"]),
    ],
)
def test_real_templates_give_the_same_prompts(name, keys, causes):
    folder = samples.npm_sample(name)
    template = json.loads((folder / "tokenizer_config.json").read_bytes())["chat_template"]
    with running_llama(
        bpe_keys(folder / "tokenizer.json", "") | keys | {"tokenizer.chat_template": template}
    ) as url:
        result = tokviz.diff(folder, f"server:{url}")
    assert (result.chats_differ, result.added_tokens, result.special_tokens) == (False, [], None)
    assert kinds(result) == causes


def test_a_sentencepiece_model_gives_the_same_ids():
    model = samples.sample("mistral-v1/tokenizer.model")
    with running_llama(sentencepiece_keys(model)) as url:
        result = tokviz.diff(model, f"server:{url}", add_special=False)
    assert (result.same, result.causes) == (True, [])


def test_a_key_is_asked_for_and_taken(monkeypatch):
    with running_llama(smollm_keys(), "--api-key", "secret") as url:
        with pytest.raises(tokviz.LoadError, match="TOKVIZ_SERVER_KEY"):
            tokviz.diff(SMOLLM, f"server:{url}")
        monkeypatch.setenv("TOKVIZ_SERVER_KEY", "secret")
        assert tokviz.diff(SMOLLM, f"server:{url}").strictly_same
