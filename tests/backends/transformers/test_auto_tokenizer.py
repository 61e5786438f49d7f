import base64
import pickle
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from transformers import AutoTokenizer

import tokviz
from tests.loading.small import TEA, write

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEXT = "Héllo,  wörld! 你好 <mask> </s> [MASK]"

pytestmark = pytest.mark.slow  # Importing transformers takes seconds.


def folder_of(folder, model, *names):
    return write(folder, {name: Path(hf_hub_download(model, name)).read_bytes() for name in names})


@pytest.mark.network
def test_the_file_and_autotokenizer_can_both_be_seen_where_they_differ():
    assert tokviz.load(SMOL).encode("bay  7").ids.tolist() == [33969, 256, 39]
    rebuilt = tokviz.load(f"transformers:{SMOL}")
    assert rebuilt.encode("bay  7").ids.tolist() == AutoTokenizer.from_pretrained(SMOL).encode("bay  7")
    assert (rebuilt.details.library, rebuilt.details.file) == ("transformers", "tokenizer.json")
    assert rebuilt.profile.chat_templates == tokviz.load(SMOL).profile.chat_templates


@pytest.mark.network
@pytest.mark.parametrize(
    ("model", "files"),
    [
        ("FacebookAI/roberta-base", ["vocab.json", "merges.txt"]),
        ("google-bert/bert-base-uncased", ["vocab.txt"]),
        ("google-t5/t5-small", ["spiece.model"]),
        pytest.param(
            "FacebookAI/xlm-roberta-base", ["sentencepiece.bpe.model"], marks=pytest.mark.exhaustive
        ),
    ],
)
def test_a_configured_folder_without_tokenizer_json_equals_autotokenizer(tmp_path, model, files):
    tokenizer = tokviz.load(folder_of(tmp_path, model, "config.json", *files))
    reference = AutoTokenizer.from_pretrained(tmp_path)
    assert tokenizer.encode(TEXT).ids.tolist() == reference.encode(TEXT)
    assert (tokenizer.file, tokenizer.profile.type) == (" and ".join(files), type(reference).__name__)


def test_a_class_without_all_its_files_is_refused_rather_than_nearly_empty(tmp_path):
    write(tmp_path, {"config.json": {"model_type": "gpt2"}, "vocab.txt": "[UNK]\n"})
    with pytest.raises(tokviz.LoadError, match=r"GPT2Tokenizer but lacks vocab\.json and merges\.txt"):
        tokviz.load(tmp_path)


def test_autotokenizer_needs_a_folder(tmp_path):
    write(tmp_path, {"tokenizer.json": TEA})
    with pytest.raises(tokviz.LoadError, match="Name the folder"):
        tokviz.load(f"transformers:{tmp_path / 'tokenizer.json'}")


def test_a_changed_rank_file_is_not_read_from_tiktokens_copy(tmp_path):
    def with_merge(merged):
        pieces = [*(bytes([byte]) for byte in range(256)), merged]
        ranks = "".join(f"{base64.b64encode(piece).decode()} {rank}\n" for rank, piece in enumerate(pieces))
        config = {"tokenizer_class": "PreTrainedTokenizerFast"}
        tokenizer = tokviz.load(write(tmp_path, {"tokenizer.model": ranks, "tokenizer_config.json": config}))
        return pickle.loads(pickle.dumps(tokenizer)).encode("tea").ids.tolist()

    assert with_merge(b"te") == [256, ord("a")]
    assert with_merge(b"ea") == [ord("t"), 256]


def test_a_class_reads_files_with_a_bom_as_it_reads_clean_ones(tmp_path):
    files = {
        "vocab.txt": "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ntea\n",
        "config.json": '{"model_type": "bert"}',
    }
    tokenizer = tokviz.load(write(tmp_path, {name: f"\ufeff{text}" for name, text in files.items()}))
    assert tokenizer.encode("tea [PAD]").ids.tolist() == [2, 5, 0, 3]
    assert [finding.kind for finding in tokviz.info(tokenizer).findings] == ["auto_tokenizer_differs"]


def test_a_bom_that_autotokenizer_fails_on_is_no_all_clear(tmp_path):
    config = '\ufeff{"tokenizer_class": "TokenizersBackend"}'
    folder = write(tmp_path, {"tokenizer.json": TEA, "tokenizer_config.json": config})
    with pytest.raises(ValueError, match="BOM"):
        AutoTokenizer.from_pretrained(folder)
    assert [finding.kind for finding in tokviz.info(folder).findings] == ["check_failed"]
    with pytest.raises(tokviz.LoadError, match="BOM"):
        tokviz.load(f"transformers:{folder}")
