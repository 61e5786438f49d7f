import pickle
from contextlib import chdir
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tests.features.train.corpora import CHINESE, chinese, english, saved
from tests.texts import any_text
from tokviz.backends.raw_bytes import BytesBackend
from tokviz.backends.segmented import chinese_words, with_saved_segmenter

mixed_text = st.lists(any_text | st.sampled_from([*CHINESE.split(), "<用户>"]), max_size=6).map("".join)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """`made(recipe)` is tokviz's tokenizer, and the `encode` of the code in the folder's README."""
    corpus = saved(tmp_path_factory.mktemp("zh") / "zh.txt", chinese(400) + english(50))

    @cache
    def make(recipe):
        folder = tmp_path_factory.mktemp(recipe)
        tokviz.train(corpus, recipe, vocab_size=900, segment="zh", special_tokens=["<用户>"], out=folder)
        names = {}
        with chdir(folder):
            exec((folder / "README.md").read_text("utf-8").split("```python")[1].split("```")[0], names)
        return tokviz.load(folder), names["encode"]

    return make


def test_only_chinese_is_cut_and_special_tokens_stay_whole():
    words = chinese_words("我们喜欢Python, don't we 学习<用户>", ["<用户>"])
    assert words == ["我们", "喜欢", "Python, don't we 学习", "<用户>"]


@pytest.mark.slow
def test_tokens_are_words_with_spans_in_the_users_own_text(made):
    ours, _ = made("byte-bpe")
    tokens = pickle.loads(pickle.dumps(ours)).encode("我们喜欢学习历史")
    assert [(token.start, token.end) for token in tokens] == [(0, 2), (2, 4), (4, 6), (6, 8)]
    assert not any("我们喜欢".encode() in data for data in ours.vocab.data)


@pytest.mark.slow
def test_a_cut_is_explained_word_by_word(made):
    explanation = tokviz.explain(made("byte-bpe")[0], "我们喜欢历史")
    assert [word.text for word in explanation.words] == ["我们", "喜欢", "历史"]


@pytest.mark.slow
@given(text=mixed_text, parse_special=st.booleans())
def test_byte_bpe_still_gives_every_text_back(made, text, parse_special):
    assert made("byte-bpe")[0].encode(text, parse_special=parse_special).exact


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["byte-bpe", "normalized-bpe", "unigram", "wordpiece"])
@given(text=mixed_text)
def test_the_readmes_code_gives_transformers_the_same_ids(made, recipe, text):
    ours, encode = made(recipe)
    assert ours.encode(text).ids.tolist() == encode(text)


@pytest.mark.slow
def test_spans_and_losses_skip_the_spaces_that_a_recipe_puts_between_words(made):
    tokens = made("normalized-bpe")[0].encode("我们喜欢历史", add_special=False)
    assert [(token.start, token.end) for token in tokens] == [(0, 2), (2, 4), (4, 6)]
    unknown = made("wordpiece")[0].encode("我们龘历史").losses
    assert [(loss.start, loss.end) for loss in unknown if loss.kind == "unknown"] == [(2, 3)]


@pytest.mark.parametrize("config", [{}, {"name": "tokviz"}, {"tokviz": {"format": 1, "segment": None}}])
def test_other_folders_are_left_alone(config):
    backend = BytesBackend()
    assert with_saved_segmenter(backend, config) is backend


@pytest.mark.parametrize(
    ("entry", "message"), [({"format": 2}, "newer tokviz"), ({"segment": "ja"}, "newer"), ("zh", "damaged")]
)
def test_an_entry_that_is_not_understood_is_refused(entry, message):
    with pytest.raises(tokviz.LoadError, match=message):
        with_saved_segmenter(BytesBackend(), {"tokviz": entry})
