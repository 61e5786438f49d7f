import pytest
from tokenizers import AddedToken, Tokenizer, models, normalizers

import tokviz
from tests.backends.gguf.gguf_files import bpe_keys, write_gguf
from tests.chats import ENDLESS, SMOLLM, chatml, found
from tests.features.train.corpora import chinese, saved
from tests.loading.small import OWN_CODE, TEA, access, write
from tests.model_folders import MARKERS, SOUND, model_folder
from tests.samples import HUB_MODELS
from tokviz.loading.uploads import store_folder
from tokviz.runtime.workers import pool

AUTO = "auto_tokenizer_differs"
PREFIXED = {"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": True}


def severities(result):
    return {each.kind: each.severity for each in result.findings}


def not_run(result):
    return {each.kind: each.message for each in result.checks if not each.ran}


def test_a_sound_folder_passes_every_check(tmp_path):
    result = tokviz.info(model_folder(tmp_path))
    assert (result.findings, not_run(result), len(result.checks)) == ([], {}, 4)
    assert (result.stop_ids, result.model_vocab_size, result.vocab_size) == ([256, 258], 320, 259)


def test_an_object_says_that_its_folder_was_not_checked_and_how_to_have_it_checked(tmp_path):
    from transformers import AutoTokenizer

    skipped = not_run(tokviz.info(AutoTokenizer.from_pretrained(model_folder(tmp_path))))
    assert set(skipped) == {"ids_beyond_model", "stop_not_eos", AUTO}
    assert all("save it with its model" in why for why in skipped.values())


def test_without_a_models_files_no_check_claims_to_have_run():
    result = tokviz.info("bytes")
    assert (result.findings, len(not_run(result))) == ([], 4)


@pytest.mark.parametrize(
    ("added", "rows", "severity"),
    [
        ([], 259, None),
        ([], 258, "warning"),
        (["[PAD]"], 259, "warning"),
        (["<image_soft_token>"], 259, "note"),
        (["<image_soft_token>", "<mine>"], 259, "warning"),
        ([], 10**30, None),
    ],
)
def test_ids_at_or_past_the_models_size(tmp_path, added, rows, severity):
    folder = model_folder(tmp_path, {"config.json": {"vocab_size": rows}}, [*MARKERS, *added])
    assert severities(tokviz.info(folder)).get("ids_beyond_model") == severity


def test_a_token_that_only_the_configuration_adds_needs_a_row_too(tmp_path):
    folder = model_folder(tmp_path, {"config.json": {"vocab_size": 259}}, pad_token="[PAD]")
    message = found(tokviz.info(folder), "ids_beyond_model").message
    assert "[PAD] (259)" in message and "resize_token_embeddings(260)" in message


def test_an_end_of_turn_that_is_no_stop(tmp_path):
    folder = model_folder(tmp_path, {"generation_config.json": {"eos_token_id": 256}})
    assert severities(tokviz.info(folder)) == {"stop_not_eos": "warning"}


@pytest.mark.parametrize(("end", "severity"), [("<|im_end|>", None), ("<|over|>", "warning")])
def test_a_gguf_stops_at_the_names_that_llama_cpp_knows(tmp_path, end, severity):
    keys = bpe_keys(model_folder(tmp_path, special=[*MARKERS, "<|over|>"]) / "tokenizer.json", "gpt-2")
    keys |= {"merges": ["a b"], "eos_token_id": 256, "tokenizer.chat_template": chatml(end=end)}
    keys |= {"tokens": [*keys["tokens"], "ab"], "token_type": [*keys["token_type"], 1]}
    assert severities(tokviz.info(write_gguf(tmp_path / "a.gguf", keys))).get("stop_not_eos") == severity


def test_a_marker_that_is_no_token(tmp_path):
    result = tokviz.info(model_folder(tmp_path, special=["<|endoftext|>", "<|other|>", "<|im_end|>"]))
    assert severities(result) == {"split_control_token": "warning"}
    assert result.findings[0].tokens == ()


def llama_like(folder):
    """As Phi-3's file, it opens every stretch between added tokens with a space."""
    pieces = ["<unk>", "<s>", "</s>", "▁", *(f"<0x{byte:02X}>" for byte in range(256))]
    engine = Tokenizer(models.BPE({piece: at for at, piece in enumerate(pieces)}, [], byte_fallback=True))
    engine.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    engine.add_special_tokens([*pieces[:3], AddedToken("<|end|>", rstrip=True, normalized=False)])
    config = {"tokenizer_class": "LlamaTokenizer", "legacy": False, "add_bos_token": False}
    template = "{% for m in messages %}{{ m.content }}<|end|>{% endfor %}"
    files = {"tokenizer.json": engine.to_str(), "tokenizer_config.json": config | {"chat_template": template}}
    return write(folder, files)


def nllb_like(folder):
    """The file was saved for one source language, and the configuration names another."""
    from transformers import NllbTokenizer

    vocab = {piece: at for at, piece in enumerate(["<s>", "<pad>", "</s>", "<unk>", "▁", "l", "o"])}
    NllbTokenizer(vocab, [], src_lang="eng_Latn").backend_tokenizer.save(str(folder / "tokenizer.json"))
    return write(
        folder, {"tokenizer_config.json": {"tokenizer_class": "NllbTokenizer", "src_lang": "fra_Latn"}}
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda folder: model_folder(folder, **PREFIXED), "Hello world"),
        (
            lambda folder: model_folder(folder, **PREFIXED | {"tokenizer_class": "RobertaTokenizer"}),
            "Hello world",
        ),
        (nllb_like, "Hello world"),
        (llama_like, "</s>\nHi"),
    ],
    ids=["gpt2", "roberta", "nllb", "phi3"],
)
def test_auto_tokenizers_other_ids_come_with_an_example_and_a_source(tmp_path, make, text):
    from transformers import AutoTokenizer

    finding = found(tokviz.info(make(tmp_path)), AUTO)
    expected = AutoTokenizer.from_pretrained(tmp_path).encode(text)
    assert finding.severity == "warning"
    assert f'For "{text}"'.replace("\n", "\\n") in finding.message
    assert f"AutoTokenizer {str(expected[:3])[:-1]}" in finding.message
    assert f"transformers:{tmp_path}" in finding.message
    assert AUTO not in severities(tokviz.info(f"transformers:{tmp_path}"))


def test_the_answer_is_kept_until_a_file_changes(tmp_path, monkeypatch):
    assert AUTO in severities(tokviz.info(model_folder(tmp_path, chat_template=None, **PREFIXED)))
    with monkeypatch.context() as patched:
        patched.setattr(pool, "run", lambda *_: pytest.fail("A worker was asked again."))
        assert AUTO in severities(tokviz.info(tmp_path))
    model_folder(tmp_path, chat_template=None, **PREFIXED | {"add_prefix_space": False})
    assert AUTO not in severities(tokviz.info(tmp_path))


def test_showing_tokens_runs_no_check(tmp_path, monkeypatch, run):
    monkeypatch.setattr(pool, "run", lambda *_: pytest.fail("A worker was asked."))
    assert run("show", "-t", model_folder(tmp_path, **PREFIXED), "tea").exit_code == 0


def test_own_code_runs_only_if_it_is_trusted(tmp_path):
    ran = tmp_path / "ran"
    code = f"open({str(ran)!r}, 'w').close()\n{OWN_CODE['letters.py']}"
    folder = write(tmp_path / "model", OWN_CODE | {"letters.py": code, "tokenizer.json": TEA})
    assert "own code" in not_run(tokviz.info(folder))[AUTO]
    assert not ran.exists()
    assert AUTO in severities(tokviz.info(tokviz.load(folder, trust_remote_code=True)))


@pytest.mark.parametrize(
    ("files", "config", "skipped"),
    [
        ({"generation_config.json": "{"}, {}, "stop_not_eos"),
        ({"config.json": {"model_type": "llama", "hidden_size": "wide"}}, {"padding_side": "up"}, AUTO),
        ({}, {"chat_template": "{% if %}"}, "split_control_token"),
    ],
)
def test_a_check_that_breaks_is_a_warning(tmp_path, files, config, skipped):
    result = tokviz.info(model_folder(tmp_path, SOUND | files, **config))
    assert severities(result)["check_failed"] == "warning"
    assert skipped in not_run(result)


def test_a_template_for_other_input_is_not_checked_and_no_fault(tmp_path):
    result = tokviz.info(model_folder(tmp_path, chat_template="{{ raise_exception('Give a query.') }}"))
    assert (result.findings, list(not_run(result))) == ([], ["stop_not_eos", "split_control_token"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("config", "kind"),
    [
        (PREFIXED, AUTO),
        ({"padding_side": "up"}, "check_failed"),
        ({"chat_template": ENDLESS}, "check_failed"),
    ],
)
def test_a_visitors_upload_is_probed_only_in_a_worker_and_no_path_is_told(
    tmp_path, monkeypatch, config, kind
):
    visitor = access(public=True, max_template_seconds=1)
    source = store_folder(model_folder(tmp_path, **config), "mine", visitor)
    monkeypatch.setattr(tokviz.Tokenizer, "_ids", lambda *_: pytest.fail("The server encoded."))
    result = tokviz.info(source, access=visitor)
    assert severities(result) == {kind: "warning"}
    assert "/" not in result.findings[0].message


@pytest.mark.network
@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        pytest.param(
            model, marks=[] if model in (SMOLLM, "openai-community/gpt2") else pytest.mark.exhaustive
        )
        for model in [*HUB_MODELS, "facebook/bart-large-cnn"]
    ],
)
def test_published_models_get_only_the_warning_that_is_true(model):
    warnings = [kind for kind, severity in severities(tokviz.info(model)).items() if severity == "warning"]
    assert warnings == [AUTO] * (model == SMOLLM)


@pytest.mark.slow
@pytest.mark.parametrize(
    "recipe",
    [
        "byte-bpe",
        "wordpiece",
        *(pytest.param(each, marks=pytest.mark.exhaustive) for each in ("normalized-bpe", "unigram")),
    ],
)
def test_a_segmented_folder_warns_where_auto_tokenizer_gives_other_ids(tmp_path, recipe):
    from transformers import AutoTokenizer

    corpus = saved(tmp_path / "zh.txt", chinese(300))
    folder = tokviz.train(corpus, recipe, segment="zh", vocab_size=400, out=tmp_path / "out").path
    ours, theirs = tokviz.load(folder), AutoTokenizer.from_pretrained(folder)
    texts = [*chinese(50).splitlines(), "伟大学说", "其中文字", "马上海边"]
    differs = any(ours.encode(text).ids.tolist() != theirs.encode(text) for text in texts)
    assert differs == (recipe != "wordpiece")
    assert severities(tokviz.info(folder)) == ({AUTO: "warning"} if differs else {})


@pytest.mark.parametrize(("stop", "expected"), [(256, []), (257, [("stop_not_eos", "warning")])])
def test_a_base_model_has_to_stop_at_its_eos(tmp_path, stop, expected):
    result = tokviz.info(
        model_folder(tmp_path, {"generation_config.json": {"eos_token_id": stop}}, chat_template=None)
    )
    assert [(each.kind, each.severity) for each in result.findings] == expected
    assert next(check.ran for check in result.checks if check.kind == "stop_not_eos")


@pytest.mark.parametrize("garbles", [True, False])
def test_a_class_whose_decode_garbles_its_own_ids(garbles):
    from transformers import ByT5Tokenizer

    class Garbling(ByT5Tokenizer):
        def convert_tokens_to_string(self, tokens):
            return "".join(tokens)

    result = tokviz.info(Garbling() if garbles else ByT5Tokenizer())
    assert [each.kind for each in result.findings] == ["auto_tokenizer_differs"] * garbles
