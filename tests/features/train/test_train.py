import json
from pathlib import Path

import pytest
from tokenizers import Tokenizer as Engine

import tokviz
from tests.features.train.corpora import english, saved
from tokviz.features.train.report import training_report
from tokviz.report.html import page_html


def test_held_out_lines_are_not_trained_on(tmp_path):
    # Each line has a word of its own, which a training that is run to its end learns whole.
    words = ["".join(chr(ord("a") + int(digit)) for digit in f"{number:03}") * 2 for number in range(300)]
    training = tokviz.train(saved(tmp_path / "c.txt", "\n".join(words)))
    vocabulary = Engine.from_file(str(training.path / "tokenizer.json")).get_vocab()
    assert [word for word in words if word not in vocabulary] == training.sample.example.split()
    assert (training.sample.held_out, training.sample.lines) == (True, 3)
    assert "Held out from training" in training.notes[0]


@pytest.mark.parametrize(
    ("lines", "options", "reason"),
    [
        (99, {}, "fewer than 100"),
        (200, {"holdout": 0}, "holdout is 0"),
        (200, {"recipe": "chars"}, "for chars"),
    ],
)
def test_the_report_says_why_nothing_is_held_out(tmp_path, lines, options, reason):
    training = tokviz.train(saved(tmp_path / "c.txt", english(lines)), **options)
    assert not training.sample.held_out
    assert reason in training.notes[0]


@pytest.mark.network
def test_the_figures_are_those_of_each_tokenizers_own_library(tmp_path):
    lines = ["the tea\n", "Tea 🍵\n"]
    bert = "google-bert/bert-base-uncased"
    training = tokviz.train(saved(tmp_path / "c.txt", "".join(lines)), tokenizers=["bytes", bert])
    new, raw, uncased = training.scores
    engine = Engine.from_file(str(training.path / "tokenizer.json"))
    assert new.bytes_per_token == 17 / sum(len(engine.encode(line)) for line in lines)
    assert (new.tokenizer, new.exact, new.unknown_ratio) == ("c-byte-bpe", True, 0)
    assert (raw.tokens, raw.bytes_per_token) == (17, 1)
    assert (uncased.tokens, uncased.unknown_ratio, uncased.exact_ratio) == (4, 0.25, 0)
    assert set(uncased.loss_kinds) == {"whitespace", "case", "unknown"}
    assert training.longest_tokens[0] == " 🍵\n"


def test_a_size_that_the_corpus_cannot_fill_is_said_plainly(tmp_path, corpus):
    small = tokviz.train(saved(tmp_path / "c.txt", "abc"))
    assert small.vocab_size == 262
    assert "could not fill the size asked for: 262 of 16,384" in small.notes[-1]
    assert not any("could not fill" in note for note in tokviz.train(corpus, vocab_size=300).notes)


@pytest.mark.parametrize("recipe", ["byte-bpe", "wordpiece"])
def test_a_point_of_the_sweep_equals_a_training_of_that_size(corpus, recipe):
    swept = tokviz.train(corpus, recipe, sweep=[330, 270, 300])
    alone = tokviz.train(corpus, recipe, vocab_size=300, name="alone")
    assert swept.vocab_size == 330
    assert [(point.size, point.vocab_size) for point in swept.sweep] == [(270, 270), (300, 300), (330, 330)]
    assert swept.sweep[0].bytes_per_token < swept.sweep[1].bytes_per_token == alone.scores[0].bytes_per_token


def test_the_saved_size_is_on_the_curve(corpus):
    swept = tokviz.train(corpus, vocab_size=300, sweep=[270, 330])
    assert [point.size for point in swept.sweep] == [270, 300, 330]


def test_a_unigram_sweep_trains_each_size(corpus):
    first, second = tokviz.train(corpus, "unigram", sweep=[330, 360]).sweep
    assert (first.vocab_size, second.vocab_size) == (330, 360)
    assert first.bytes_per_token < second.bytes_per_token


def test_the_folder_records_how_it_was_made(corpus):
    folder = tokviz.train(corpus, vocab_size=300, min_frequency=3, eos=True).path
    readme = (folder / "README.md").read_text("utf-8")
    recorded = json.loads(readme.split("```json")[1].split("```")[0])
    assert (
        recorded.items() >= {"recipe": "byte-bpe", "vocab_size": 300, "min_frequency": 3, "eos": True}.items()
    )
    assert f"Lines with text: 1,000. Size: {corpus.stat().st_size:,} bytes" in readme
    assert json.loads((folder / "tokenizer_config.json").read_bytes())["tokviz"]["format"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vocab_size": 259}, "at least 260"),
        ({"sweep": [100, 200]}, "of 200 is too small.*at least 260"),
        ({"vocab_size": 260, "special_tokens": ["<sep>"]}, "at least 261"),
        ({"recipe": "chars", "vocab_size": 5}, "too small"),
        ({"recipe": "wordpiece", "vocab_size": 50}, "too small"),
        ({"recipe": "unigram", "vocab_size": 270}, "too small"),
        ({"vocab_size": 10**12}, "whole number from 1 to"),
        ({"vocab_size": 300.5}, "whole number"),
        ({"min_frequency": -1}, "whole number from 0"),
        ({"holdout": 5}, "0.01 for 1%"),
        ({"recipe": "bpe"}, "Choose one of: byte-bpe"),
        ({"segment": "ja"}, "only one is zh"),
        ({"recipe": "chars", "sweep": [300]}, "no use for a sweep"),
        ({"recipe": "chars", "bos": True}, "no use for BOS"),
        ({"recipe": "unigram", "min_frequency": 2}, "no use for a minimum frequency"),
        ({"special_tokens": ["Ġ"]}, "two or more"),
        ({"special_tokens": ["<é>"]}, "would not come back"),
        ({"name": "a", "out": "b"}, "Give one of them"),
        ({"tokenizers": ["./missing.json"]}, "missing.json"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(corpus, options, message):
    with pytest.raises(tokviz.TokvizError, match=message):
        tokviz.train(corpus, **options)
    assert not any(Path().iterdir())


def test_raising_from_the_report_cancels_and_writes_nothing(corpus, real_worker):
    def cancel(doing, done, total):
        if doing == "Measuring":
            raise TimeoutError

    with pytest.raises(TimeoutError):
        tokviz.train(corpus, report=cancel)
    assert not any(Path().iterdir())


def test_one_tokenizer_to_compare_with_needs_no_list(corpus):
    training = tokviz.train(corpus, "chars", tokenizers=tokviz.load("bytes"))
    assert training.scores[1].bytes_per_token == 1


def test_the_curve_ends_at_the_size_that_was_reached(tmp_path):
    html = page_html(training_report(tokviz.train(saved(tmp_path / "c.txt", "abc"), sweep=[260, 9000])))
    curve = html[html.index("<svg") : html.index("</svg>")]
    assert ">262<" in curve
    assert "9,000" not in curve


def test_the_curve_starts_where_the_alphabet_allows(tmp_path):
    characters = "".join(map(chr, range(0x4E00, 0x4E00 + 400)))
    training = tokviz.train(saved(tmp_path / "c.txt", characters * 3), "unigram", sweep=[300, 500, 1000])
    # The bytes, the characters, `▁`, those that spell a byte piece, and the special tokens.
    least = 256 + 400 + 1 + len(set("<0x>0123456789ABCDEF")) + 4
    assert [point.size for point in training.sweep] == [least, 1000]
    assert any(f"The curve starts at {least}" in note for note in training.notes)
