import io
from functools import cache

import pytest
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import tokviz
from tests.backends.damaged import assert_works_or_is_refused_by_name, damaged
from tests.backends.subjects import tokenizer
from tests.rules import assert_obeys_the_rules
from tokviz import LoadError
from tokviz.loading.recognise import read_file


@cache
def trained(model_type="bpe", **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["ab abc cab", "the cat sat on the mat"] * 5),
        model_writer=model,
        model_type=model_type,
        **{"vocab_size": 30, "hard_vocab_limit": False, "normalization_rule_name": "identity"} | options,
        minloglevel=2,
    )
    return model.getvalue()


@pytest.mark.parametrize(
    ("model_type", "algorithm", "options"),
    [
        ("unigram", "Unigram", {"byte_fallback": True, "vocab_size": 290}),
        ("bpe", "BPE", {"user_defined_symbols": "<sep>,at", "control_symbols": "<ctl>"}),
        ("bpe", "BPE", {"add_dummy_prefix": False, "remove_extra_whitespaces": False}),
        ("unigram", "Unigram", {"treat_whitespace_as_suffix": True}),
        ("char", "characters", {"unk_id": 3, "bos_id": -1, "eos_id": -1}),
        ("word", "WordLevel", {}),
    ],
)
def test_every_kind_of_model_gives_the_librarys_ids(tmp_path, model_type, algorithm, options):
    (tmp_path / "model.bin").write_bytes(trained(model_type, **options))
    loaded, text = tokviz.load(tmp_path / "model.bin"), " the  cat<sep>sat <ctl> on 龘 ab"
    tokens = loaded.encode(text, parse_special=False)
    library = sentencepiece.SentencePieceProcessor(model_proto=trained(model_type, **options))
    assert tokens.ids.tolist() == library.encode(text)
    assert loaded.details.algorithm == algorithm
    assert loaded.details.byte_tokens == (256 if options.get("byte_fallback") else 0)
    assert_obeys_the_rules(tokens)


@pytest.mark.network
def test_text_after_a_typed_control_token_opens_anew():
    tokens = tokenizer("mistral-v7").encode("[INST]Hi[/INST]")
    assert tokens.pieces == ["[INST]", "▁Hi", "[/INST]"]
    assert [(loss.start, loss.end, loss.came_back) for loss in tokens.losses] == [(6, 6, " ")]


@pytest.mark.network
def test_a_user_defined_piece_is_read_even_literally():
    assert "[REF]" in tokenizer("mistral-v7").encode("a[REF]", parse_special=False).pieces


@pytest.mark.network
def test_an_unknown_token_covers_the_text_behind_it():
    tokens = tokenizer("t5-spiece").encode("a 龘龘 b<unk>")
    assert [(loss.start, loss.end) for loss in tokens.losses if loss.kind == "unknown"] == [(2, 4)]
    assert tokens.unknown_count == 1


@pytest.mark.network
def test_a_million_spaces_are_tokenized():
    assert tokenizer("mistral-v1").encode(" " * 1_000_000).exact


@pytest.mark.network
def test_white_space_that_is_unknown_is_covered_by_its_token():
    tokens = tokenizer("t5-spiece").encode("\x85´")
    assert [(token.start, token.end) for token in tokens] == [(0, 0), (0, 1), (1, 1), (1, 2)]


def with_rules(folder, normalization, denormalization=None):
    """A model of characters with these replacements, as tokviz and as its library load it."""
    options = {"normalization_rule_name": "user_defined"}
    for name, rules in {"normalization": normalization, "denormalization": denormalization}.items():
        if rules:
            rows = [
                "\t".join(" ".join(f"{ord(each):X}" for each in side) for side in rule)
                for rule in rules.items()
            ]
            (folder / f"{name}.tsv").write_text("\n".join(rows) + "\n")
            options[f"{name}_rule_tsv"] = str(folder / f"{name}.tsv")
    (folder / "m.model").write_bytes(trained("char", **options))
    return tokviz.load(folder / "m.model"), sentencepiece.SentencePieceProcessor(str(folder / "m.model"))


@pytest.fixture(scope="module")
def capitals(tmp_path_factory):
    """`b` marks a capital, and `s` comes back as `ß`."""
    return with_rules(
        tmp_path_factory.mktemp("rules"), {"A": "ba", "T": "bt"}, {"ba": "A", "bt": "T", "s": "ß"}
    )


def test_what_the_denormalizer_restores_is_no_loss(capitals):
    loaded, _ = capitals
    tokens = loaded.encode("A cat")
    assert tokens.exact and not tokens.losses
    assert [tokens.text[token.start : token.end] for token in tokens] == ["", "A", "A", " ", "c", "a", "t"]
    assert tokviz.decode(loaded, [*tokens.ids, -100, *tokens.ids]).rows[0].shown == "A cat[masked] A cat"


def test_what_the_denormalizer_changes_is_a_loss_and_special_tokens_keep_their_names(capitals):
    tokens = capitals[0].encode("A bat龘<s>")
    assert tokens.decoded == "A At<unk><s>"
    assert [(loss.start, loss.end, loss.kind) for loss in tokens.losses] == [
        (2, 4, "normalized"),
        (5, 6, "unknown"),
    ]


@given(text=st.text("ATabts 龘", max_size=12))
def test_a_denormalizer_decodes_as_in_the_library(capitals, text):
    loaded, library = capitals
    tokens = loaded.encode(text)
    assert tokens.decoded == library.decode(library.encode(text)).replace(" ⁇ ", "<unk>")
    assert_obeys_the_rules(tokens)


def test_rules_that_remove_a_long_run_shift_no_later_span(tmp_path):
    loaded, _ = with_rules(tmp_path, {"ab": ""})
    text = "<s>" + ("ab" * 300 + "c at") * 3
    tokens = loaded.encode(text)
    starts = [token.start for token in tokens if token.piece == "a"]
    assert starts == [place for place in range(len(text)) if text.startswith("at", place)]


def test_a_model_cut_off_between_two_pieces_is_refused(tmp_path):
    start = ModelProto(pieces=ModelProto.FromString(trained()).pieces[:20]).SerializeToString()
    assert trained().startswith(start)
    (tmp_path / "cut.model").write_bytes(start)
    with pytest.raises(LoadError, match=r"cut\.model is a damaged or cut-off"):
        read_file(tmp_path / "cut.model")


def test_a_piece_that_is_not_text_is_refused(tmp_path):
    (tmp_path / "bad.model").write_bytes(trained().replace("▁the".encode(), b"\xff\xff\xffthe"))
    with pytest.raises(LoadError, match=r"bad\.model is a damaged"):
        tokviz.load(tmp_path / "bad.model")


@pytest.mark.slow
@given(data=st.deferred(lambda: damaged(trained())))
def test_any_damage_is_survived(tmp_path, data):
    assert_works_or_is_refused_by_name(tmp_path / "fuzzed.model", data)
