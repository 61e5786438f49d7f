import warnings
from functools import cache
from itertools import product

import pytest
from tokenizers import Tokenizer as Engine
from tokenizers import models, pre_tokenizers, processors

import tokviz
from tests.backends import subjects
from tests.backends.subjects import BERT, GPT2, hub_file

HUB = (BERT, "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base", "google-t5/t5-small", GPT2)
TEXTS = ("Is Tea 🍵  hot?", " Yes, it is.", "", " ", "a</s>", "[SEP]")
CASES = list(product(TEXTS, TEXTS, (True, False)))


def columns(pair):
    return pair.ids.tolist(), pair.type_ids.tolist()


@cache
def auto_tokenizer(source):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(source)


def assert_as_transformers(tokenizer, reference):
    for first, second, add_special in CASES:
        with warnings.catch_warnings(action="ignore"):
            # As a batch: alone, transformers takes an empty second text for none.
            expected = reference(
                [first], [second], add_special_tokens=add_special, return_token_type_ids=True
            )
        pair = tokenizer.encode(first, add_special, pair=second)
        ids, type_ids = expected["input_ids"][0], expected["token_type_ids"][0]
        # ByT5 gives a type id to the EOS that it does not repeat.
        assert columns(pair) == (ids, type_ids[: len(ids)]), (first, second)


def assert_as_tokenizers(tokenizer, engine):
    for first, second, add_special in CASES:
        expected = engine.encode(first, second, add_special_tokens=add_special)
        pair = tokenizer.encode(first, add_special, pair=second)
        assert columns(pair) == (expected.ids, expected.type_ids), (first, second, add_special)


def small_engine(pair=None):
    engine = Engine(models.WordLevel({"?": 0, "<a>": 1, "<b>": 2, "Is": 3, "it": 4, "a": 5}, unk_token="?"))
    engine.pre_tokenizer = pre_tokenizers.Whitespace()
    if pair:
        engine.post_processor = processors.TemplateProcessing("$A <a>", pair, [("<a>", 1), ("<b>", 2)])
    return engine


@pytest.mark.parametrize("name", subjects.params(HUB))
def test_a_pair_has_the_ids_and_type_ids_of_both_libraries(name):
    assert_as_tokenizers(subjects.tokenizer(name), Engine.from_file(str(hub_file(name))))
    assert_as_transformers(subjects.tokenizer(name), auto_tokenizer(name))


@pytest.mark.network
@pytest.mark.parametrize(
    "name", subjects.params(["byt5", "canine", "wav2vec2", "vocab.txt", "vocab.json+merges.txt"])
)
def test_a_folder_without_a_tokenizer_json_joins_a_pair_as_its_class_does(name):
    assert_as_transformers(subjects.tokenizer(name), auto_tokenizer(str(subjects.source(name))))


@pytest.mark.slow
def test_a_python_class_with_type_ids_and_its_own_way_with_an_empty_text():
    from transformers import ByT5Tokenizer

    class Typed(ByT5Tokenizer):
        def build_inputs_with_special_tokens(self, first, second=None):
            return [2, *first, 1] + ([*second, 1] if second else [])

        def create_token_type_ids_from_sequences(self, first, second=None):
            return [0] * (len(first) + 2) + ([1] * (len(second) + 1) if second else [])

    assert_as_transformers(tokviz.load(Typed()), Typed())


@pytest.mark.parametrize("layout", [None, "$A:0 <a>:0 $B:1 <a>:1 <b>:2", "<b> $B:0 <a>:0 $A:1"])
def test_any_post_processor_is_followed(layout):
    assert_as_tokenizers(tokviz.load(small_engine(layout)), small_engine(layout))


def test_spans_follow_a_layout_that_puts_the_second_text_first():
    pair = tokviz.load(small_engine("<b> $B:0 <a>:0 $A:1")).encode("Is it", pair="a")
    assert pair.pieces == [token.piece for token in pair] == ["<b>", "a", "<a>", "Is", "it"]
    assert (pair.text_of.tolist(), pair.ends.tolist()) == ([1, 1, 1, 0, 0], [0, 1, 1, 2, 5])
    assert [pair.ids[place].tolist() for place in pair.slices] == [[3, 4], [2, 5, 1]]


@pytest.mark.network
def test_each_span_and_loss_points_into_its_own_text():
    texts = ("Tea is hot", "so 🍵 Is")
    pair = subjects.tokenizer(BERT).encode(texts[0], pair=texts[1])
    covered = [texts[at][token.start : token.end] for at, token in zip(pair.text_of, pair, strict=True)]
    assert [each.strip() for each in covered] == ["", "Tea", "is", "hot", "", "so", "🍵", "Is", ""]
    assert [token.added for token in pair] == [not each for each in covered]
    lost = [(loss.text_of, texts[loss.text_of][loss.start : loss.end], loss.kind) for loss in pair.losses]
    assert lost == [(0, "T", "case"), (1, "🍵", "unknown"), (1, "I", "case")]
    assert (pair.exact, pair.unknown_count, pair[-2].piece) == (False, 1, "is")


def test_a_limit_cuts_a_pair_as_longest_first_does():
    layout = "$A <a> $B:1 <b>:1"
    tokenizer, engine = tokviz.load(small_engine(layout)), small_engine(layout)
    for first, second, limit in product(range(7), range(7), range(4, 16)):
        engine.enable_truncation(limit)
        kept = engine.encode("a " * first, "it " * second).type_ids
        pair = tokenizer.encode("a " * first, pair="it " * second)
        assert pair.limits_at(limit) == (kept.count(0), kept.count(1)), (first, second, limit)


def test_special_tokens_are_read_as_text_in_both_texts_or_in_neither():
    tokenizer = tokviz.load("bytes")
    assert columns(tokenizer.encode("<pad>", pair="<pad>")) == ([1, 0, 2, 1, 0, 2], [0, 0, 0, 1, 1, 1])
    assert len(tokenizer.encode("<pad>", False, False, pair="<pad>")) == 10


@pytest.mark.network
@pytest.mark.parametrize("name", ["gpt-4o", "mistral-v1", "tekken", "gguf-bpe", "characters"])
def test_a_format_without_a_layout_for_pairs_says_so(name):
    with pytest.raises(tokviz.Unsupported, match=r"no layout for pairs.*Join them into one text"):
        subjects.tokenizer(name).encode("a", pair="b")


def test_a_layout_that_repeats_a_text_is_refused():
    with pytest.raises(tokviz.Unsupported, match="repeats one"):
        tokviz.load(small_engine("$A <a> $B $A")).encode("a", pair="it")


def test_a_second_text_in_the_place_that_transformers_has_for_it_is_pointed_to_pair():
    with pytest.raises(tokviz.InputError, match="pair="):
        tokviz.load("bytes").encode("a", "b")
    with pytest.raises(tokviz.InputError, match="must be a str"):
        tokviz.load("bytes").encode("a", pair=["b"])
