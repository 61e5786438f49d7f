import json
from pathlib import Path

import pytest
from tokenizers import Tokenizer as Engine

import tokviz
from tests.features.train.bases import TEMPLATE, byte_fallback, byte_level, saved_base
from tests.features.train.corpora import hindi, saved


def stages(folder):
    content = json.loads((folder / "tokenizer.json").read_bytes())
    return [content[name] for name in ("normalizer", "pre_tokenizer", "decoder")], content["model"]["type"]


@pytest.mark.parametrize("make", [byte_level, byte_fallback])
def test_a_new_vocabulary_has_the_pipeline_the_added_tokens_and_the_template(make):
    old = make()
    base = saved_base(old, Path("base"))
    training = tokviz.train(
        saved(Path("c.txt"), hindi(200)), like=base, vocab_size=320, special_tokens=["<sep>"]
    )
    new = Engine.from_file(str(training.path / "tokenizer.json"))
    assert (stages(training.path), new.get_vocab_size()) == (stages(base), 320)
    assert [new.get_added_tokens_decoder()[each] for each in range(3)] == [
        token for _, token in sorted(old.get_added_tokens_decoder().items())
    ]
    assert new.encode("<think> <|end|><sep>").ids == [0, 2, 1, 3]
    assert new.decode(new.encode("tea 🍵 ताला").ids) == "tea 🍵 ताला"
    profile = tokviz.load(training.source).profile
    assert (profile.chat_templates, profile.roles["eos_token"]) == ({"default": TEMPLATE}, "<|end|>")


@pytest.mark.parametrize("recipe", ["wordpiece", "unigram"])
def test_the_kind_of_model_is_kept(corpus, recipe):
    base = tokviz.train(corpus, recipe, vocab_size=340).path
    training = tokviz.train(saved(Path("c.txt"), hindi(200)), like=base, vocab_size=350)
    assert stages(training.path) == stages(base)
    assert training.scores[0].unknown_ratio == 0


@pytest.mark.parametrize("options", [{"pattern": "qwen"}, {"bos": True}, {"add": 5}])
def test_options_that_would_change_the_pipeline_are_refused(corpus, options):
    with pytest.raises(tokviz.TokvizError, match=r"no use for|is for an extension"):
        tokviz.train(corpus, like=byte_level(), **options)
