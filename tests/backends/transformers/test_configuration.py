import pickle
import shutil

import pytest
from tokenizers import normalizers
from transformers import AutoTokenizer, BertTokenizer

import tokviz
from tests.backends.subjects import params
from tests.loading.small import TEA, write
from tests.samples import HUB_MODELS
from tokviz.features.info.report import fact_rows
from tokviz.runtime.workers import pool

pytestmark = pytest.mark.slow  # Importing transformers takes seconds.


def assert_agrees(tokenizer, reference):
    details = tokenizer.details
    assert details.type == type(reference).__name__
    assert {role: (named.token, named.id) for role, named in details.special_tokens.items()} == {
        role: (name, reference.convert_tokens_to_ids(name))
        for role, name in reference.special_tokens_map.items()
    }
    assert (details.vocab_size, details.base_vocab_size) == (len(reference), reference.vocab_size)
    assert details.max_length == (reference.model_max_length if reference.model_max_length < 1e20 else None)
    assert tokenizer.vocab.special_ids >= set(reference.all_special_ids)
    templates = reference.chat_template or {}
    assert tokenizer.profile.chat_templates == (
        {"default": templates} if isinstance(templates, str) else templates
    )


@pytest.mark.parametrize("model", params(HUB_MODELS))
def test_details_agree_with_autotokenizer(model):
    tokenizer, reference = tokviz.load(model), AutoTokenizer.from_pretrained(model)
    assert_agrees(tokenizer, reference)
    a, b = (reference.encode(text, add_special_tokens=False) for text in "ab")
    for written, ids in (
        (tokenizer.details.single, reference.encode("a")),
        (tokenizer.details.pair, reference.encode("a", "b")),
    ):
        parts = [
            {"A": a, "B": b}.get(part) or [reference.convert_tokens_to_ids(part)] for part in written.split()
        ]
        assert [token_id for part in parts for token_id in part] == ids


@pytest.mark.network
def test_whispers_size_counts_its_added_tokens():
    details = tokviz.load("openai/whisper-tiny").details
    assert (details.vocab_size, details.base_vocab_size) == (51_865, 50_258)


@pytest.mark.network
def test_roberta_has_the_roles_that_only_its_class_knows():
    details = tokviz.load("FacebookAI/roberta-base").details
    assert details.type == "RobertaTokenizer"
    assert {role.removesuffix("_token"): named.token for role, named in details.special_tokens.items()} == {
        "bos": "<s>",
        "cls": "<s>",
        "eos": "</s>",
        "sep": "</s>",
        "pad": "<pad>",
        "unk": "<unk>",
        "mask": "<mask>",
    }


GENERIC = {"tokenizer_class": "PreTrainedTokenizerFast"}
BYT5 = {"tokenizer_class": "ByT5Tokenizer"}
NAMED_TEMPLATES = [{"name": "default", "template": "one"}, {"name": "tools", "template": "two"}]


@pytest.mark.parametrize(
    ("config", "files"),
    [
        ({"added_tokens_decoder": {"4": {"content": "<b>"}, "3": {"content": "<a>", "special": True}}}, {}),
        (
            {
                "pad_token": "<b>",
                "eos_token": {"__type": "AddedToken", "content": "<a>"},
                "unk_token": "<unk>",
            },
            {},
        ),
        ({"additional_special_tokens": ["<b>", "<a>"], "eos_token": "tea", "model_max_length": 77}, {}),
        (
            {"image_token": "<a>", "extra_special_tokens": {"audio_bos_token": "<b>"}, "add_bos_token": True},
            {},
        ),
        (
            {"eos_token": "<b>"},
            {"special_tokens_map.json": {"eos_token": "<a>"}, "added_tokens.json": {"<a>": 3}},
        ),
        ({"extra_special_tokens": {"image_token": "<b>"}, "additional_special_tokens": ["<a>"]}, {}),
        ({"extra_special_tokens": {}, "additional_special_tokens": ["<a>"]}, {}),
        ({"extra_special_tokens": ["<b>"], "additional_special_tokens": ["<a>"]}, {}),
        ({"extra_special_tokens": {"box": "<a>"}}, {}),
        (
            {"extra_special_tokens": {"image_token": "<b>"}},
            {"special_tokens_map.json": {"additional_special_tokens": ["<a>"]}},
        ),
        ({"eos_token": "<a>", "split_special_tokens": True}, {}),
        ({"chat_template": "one"}, {}),
        ({"chat_template": NAMED_TEMPLATES}, {}),
        (
            {"chat_template": "old"},
            {"chat_template.jinja": "new", "additional_chat_templates/rag.jinja": "rag"},
        ),
    ],
)
def test_a_configuration_adds_what_it_adds_in_autotokenizer(tmp_path, config, files):
    write(tmp_path, {"tokenizer.json": TEA, "tokenizer_config.json": GENERIC | config} | files)
    tokenizer, reference = (
        pickle.loads(pickle.dumps(tokviz.load(tmp_path))),
        AutoTokenizer.from_pretrained(tmp_path),
    )
    assert_agrees(tokenizer, reference)
    text = "green<a> <b>tea"
    assert tokenizer.encode(text).ids.tolist() == reference.encode(text)
    assert tokenizer.encode(text, parse_special=False).ids.tolist() == reference.encode(
        text, split_special_tokens=True
    )


@pytest.mark.parametrize("prefix", ["", "transformers:"])
@pytest.mark.parametrize(
    "files", [{"tokenizer.json": TEA, "tokenizer_config.json": GENERIC}, {"tokenizer_config.json": BYT5}]
)
def test_split_special_tokens_is_followed(tmp_path, prefix, files):
    config = files["tokenizer_config.json"] | {"eos_token": "</s>", "split_special_tokens": True}
    write(tmp_path, files | {"tokenizer_config.json": config})
    tokenizer, reference = tokviz.load(f"{prefix}{tmp_path}"), AutoTokenizer.from_pretrained(tmp_path)
    text = "green</s> tea"
    assert reference.encode(text) != reference.encode(text, split_special_tokens=False)
    assert tokenizer.encode(text).ids.tolist() == reference.encode(text)
    if pipeline := tokenizer.backend.pipeline():
        assert [word.text for word in pipeline.words(text, True)] == ["green</s>", "tea"]


@pytest.mark.parametrize("prefix", ["", "transformers:"])
@pytest.mark.parametrize(
    ("settings", "length", "row"),
    [
        ({"max_seq_length": 256}, 256, "512; sentence-transformers cuts at 256"),
        (
            {"max_seq_length": 256, "tokenizer_args": {"model_max_length": 2048}},
            2048,
            "512; sentence-transformers cuts at 2,048",
        ),
        ({"max_seq_length": None}, None, "512"),
    ],
)
def test_both_lengths_are_given_and_watched(tmp_path, prefix, settings, length, row):
    write(tmp_path, {"tokenizer.json": TEA, "tokenizer_config.json": GENERIC | {"model_max_length": 512}})
    assert tokviz.load(f"{prefix}{tmp_path}").details.sentence_transformers_max_length is None
    write(tmp_path, {"sentence_bert_config.json": settings})
    details = tokviz.load(f"{prefix}{tmp_path}").details
    assert (details.max_length, details.sentence_transformers_max_length) == (512, length)
    assert dict(fact_rows(details))["Max length"] == row


@pytest.mark.network
def test_the_length_of_sentence_transformers_comes_from_the_hub_too():
    details = tokviz.load("sentence-transformers/all-MiniLM-L6-v2").details
    assert (details.max_length, details.sentence_transformers_max_length) == (512, 256)


def test_transformers_is_asked_only_for_details_and_only_once(tmp_path, monkeypatch):
    asked, run = [], pool.run
    monkeypatch.setattr(pool, "run", lambda *args, **limits: asked.append(args) or run(*args, **limits))
    tokenizer = tokviz.load(write(tmp_path, {"tokenizer.json": TEA, "config.json": {"model_type": "gpt2"}}))
    copy = pickle.loads(pickle.dumps(tokenizer))
    assert tokenizer.encode("tea").exact
    assert asked == []
    assert tokenizer.profile.roles["eos_token"] == copy.profile.roles["eos_token"] == "<|endoftext|>"
    assert len(asked) == 1


def test_the_written_configuration_stands_when_transformers_cannot_read_the_folder(tmp_path):
    config = {"tokenizer_class": "GPT2Tokenizer", "eos_token": "tea"}
    tokenizer = tokviz.load(
        write(tmp_path / "gone", {"tokenizer.json": TEA, "tokenizer_config.json": config})
    )
    shutil.rmtree(tmp_path / "gone")
    assert (tokenizer.profile.type, tokenizer.profile.roles) == ("GPT2Tokenizer", {"eos_token": "tea"})


CASED_TEXT = "Green TEA [SEP] İ Oolong"


def cased_folder(folder, lower_case, files, own_lower_case=False):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "Green", "green", "TEA", "tea"]
    saved = BertTokenizer({piece: at for at, piece in enumerate(pieces)}, do_lower_case=own_lower_case)
    saved.add_tokens(["Oolong"])
    saved.save_pretrained(folder)
    if files == "vocab.txt":
        (folder / "tokenizer.json").unlink()
        (folder / "vocab.txt").write_text("\n".join(pieces))
    return write(folder, {"sentence_bert_config.json": {"do_lower_case": lower_case}})


@pytest.mark.parametrize("files", ["tokenizer.json", "vocab.txt"])
def test_do_lower_case_gives_the_ids_of_sentence_transformers(tmp_path, files):
    cased_folder(tmp_path, True, files)
    reference = AutoTokenizer.from_pretrained(tmp_path)
    plain = reference.encode(CASED_TEXT)
    # As `Transformer.__init__` does in sentence-transformers 6.3.
    engine = reference.backend_tokenizer
    engine.normalizer = normalizers.Sequence([normalizers.Lowercase(), engine.normalizer])
    tokenizer = tokviz.load(tmp_path)
    tokens = tokenizer.encode(CASED_TEXT)
    assert tokens.ids.tolist() == reference.encode(CASED_TEXT) != plain
    assert pickle.loads(pickle.dumps(tokenizer)).encode(CASED_TEXT).ids.tolist() == tokens.ids.tolist()
    assert [CASED_TEXT[token.start : token.end] for token in tokens][1:3] == ["Green", "TEA"]
    assert "case" in tokens.losses.counts()
    assert tokviz.load(f"transformers:{tmp_path}").encode(CASED_TEXT).ids.tolist() == plain
    (finding,) = tokviz.info(tokenizer).findings
    assert (finding.kind, finding.severity) == ("auto_tokenizer_differs", "warning")


@pytest.mark.parametrize(("lower_case", "own_lower_case"), [(False, False), (True, True)])
def test_do_lower_case_that_changes_nothing_is_no_finding(tmp_path, lower_case, own_lower_case):
    cased_folder(tmp_path, lower_case, "tokenizer.json", own_lower_case)
    assert tokviz.load(tmp_path).encode(CASED_TEXT).ids.tolist() == AutoTokenizer.from_pretrained(
        tmp_path
    ).encode(CASED_TEXT)
    assert tokviz.info(tmp_path).findings == []


def python_folder(folder, tokenizer_class, **config):
    vocabulary = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nTEA\ntea\n"
    config |= {"tokenizer_class": tokenizer_class}
    files = {"vocab.txt": vocabulary, "tokenizer_config.json": config}
    return write(folder, files | {"sentence_bert_config.json": {"do_lower_case": True}})


def test_do_lower_case_reaches_a_class_written_in_python(tmp_path):
    python_folder(tmp_path, "BertTokenizerLegacy", do_lower_case=False)
    reference = AutoTokenizer.from_pretrained(tmp_path)
    plain = reference.encode("TEA")
    reference.basic_tokenizer.do_lower_case = True  # As sentence-transformers 6.3 does.
    tokenizer = tokviz.load(tmp_path)
    for each in (tokenizer, pickle.loads(pickle.dumps(tokenizer))):
        tokens = each.encode("TEA")
        assert tokens.ids.tolist() == reference.encode("TEA") != plain
        assert tokens.losses.counts() == {"case": 1}
    assert tokviz.load(f"transformers:{tmp_path}").encode("TEA").ids.tolist() == plain
    assert [finding.kind for finding in tokviz.info(tokenizer).findings] == ["auto_tokenizer_differs"]


def test_a_class_that_ignores_do_lower_case_keeps_capitals_as_in_sentence_transformers(tmp_path):
    write(tmp_path, {"tokenizer_config.json": BYT5, "sentence_bert_config.json": {"do_lower_case": True}})
    reference = AutoTokenizer.from_pretrained(tmp_path)
    reference.do_lower_case = True  # As sentence-transformers 6.3 does.
    assert tokviz.load(tmp_path).encode("TEA").ids.tolist() == reference.encode("TEA")
    assert tokviz.info(tmp_path).findings == []


def test_a_class_on_which_do_lower_case_cannot_be_set_is_refused_unless_it_lowers_anyway(tmp_path):
    cased = python_folder(tmp_path / "cased", "BertJapaneseTokenizer", do_lower_case=False)
    with pytest.raises(tokviz.LoadError, match=r"do_lower_case.*BertJapaneseTokenizer"):
        tokviz.load(cased)
    assert tokviz.load(f"transformers:{cased}").encode("TEA", add_special=False).pieces == ["TEA"]
    uncased = python_folder(tmp_path / "uncased", "BertJapaneseTokenizer", do_lower_case=True)
    assert tokviz.load(uncased).encode("TEA", add_special=False).pieces == ["tea"]
