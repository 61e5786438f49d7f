import gzip
import json
from pathlib import Path

import pytest

import tokviz
from tests.features.train.corpora import english, saved
from tokviz.corpus.records import ReadOptions
from tokviz.corpus.texts import Corpus
from tokviz.features.train.corpus import Reading, survey
from tokviz.runtime.wording import silent


def reading_of(text, holdout=0.01):
    corpus = Corpus((saved(Path("c.txt"), text),), ReadOptions())
    return Reading(corpus, survey(corpus, silent), holdout)


def fed(reading):
    return [text for batch in reading for text in batch]


def test_every_form_of_a_corpus_gives_the_same_tokenizer():
    text = english(150)
    lines = text.splitlines(keepends=True)
    rows = "\r\n\r\n".join(json.dumps({"id": 1, "body": line}) for line in lines)
    saved(Path("parts/a.txt"), "".join(lines[:70]))
    saved(Path("parts/deeper/b.txt.gz"), gzip.compress("".join(lines[70:]).encode()))
    saved(Path("parts/.DS_Store"), b"\0\0\0\1")
    forms = [
        (saved(Path("plain.txt"), text), {}),
        (saved(Path("bom.txt"), "\ufeff" + text), {}),
        (saved(Path("wide.txt"), text.encode("utf-16")), {"encoding": "utf-16"}),
        (saved(Path("rows.jsonl.gz"), gzip.compress(rows.encode())), {"field": "body"}),
        ("parts", {}),
    ]
    folders = [tokviz.train(path, vocab_size=400, **options).path for path, options in forms]
    assert len({(folder / "tokenizer.json").read_bytes() for folder in folders}) == 1


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, {}, "c.txt does not exist"),
        (b"", {}, "empty: c.txt"),
        (b"\xef\xbb\xbf \r\n\n", {}, "empty: c.txt"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", {}, "c.txt is a binary file"),
        (gzip.compress(b"a\0b"), {}, "c.txt is a binary file"),
        (gzip.compress(b"tea " * 99)[:-9], {}, "cut-off gzip"),
        (b"tea\n" * 9000 + b"caf\xe9\n", {}, "c.txt, line 9001, is not UTF-8"),
        ("tea".encode("utf-16"), {}, "utf-16, with encoding="),
        (b'{"text": "a"}\n{"body": "b"}\n', {"field": "text"}, "line 2: The row has nothing in 'text'"),
        (b'{"text": "\\ud83d"}\n', {"field": "text"}, "lone surrogate"),
        (b"tea", {"encoding": "klingon"}, "no text encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_corpus_is_refused_before_training(content, options, message):
    if content is not None:
        saved(Path("c.txt"), content)
    steps = []
    with pytest.raises(tokviz.InputError, match=message):
        tokviz.train("c.txt", report=lambda doing, *_: steps.append(doing), **options)
    assert set(steps) <= {"Checking c.txt"}
    assert not Path("models").exists()


def test_no_corpus_is_refused():
    with pytest.raises(tokviz.InputError, match="needs a corpus"):
        tokviz.train([])


def test_each_line_is_either_trained_on_or_held_out_and_blank_lines_are_never_the_sample():
    text = "".join(f"line {number}\r\n\r\n" for number in range(1000))
    reading = reading_of(text)
    trained = [line for line in fed(reading) if line]
    assert sorted(trained + reading.sample) == sorted(text.splitlines(keepends=True))
    assert [int(line.split()[1]) // 100 for line in reading.sample] == list(range(10))


def test_at_most_a_megabyte_is_held_out_from_all_over_the_corpus():
    reading = reading_of("".join(f"{number} {'茶' * 1000}\n" for number in range(2000)), holdout=0.5)
    fed(reading)
    assert 990_000 < len("".join(reading.sample).encode()) <= 1_000_000
    assert int(reading.sample[-1].split()[0]) > 1900


def test_one_huge_line_is_fed_in_parts_that_keep_words_whole():
    text = "green tea " * 150_000
    reading = reading_of(text)
    parts = [part for part in fed(reading) if part]
    assert "".join(parts) == text
    assert max(map(len, parts)) < 20_000
    assert all(part.startswith(" ") for part in parts[1:])
    assert reading.sample == [text[:1_000_000]]


def test_progress_moves_through_a_corpus_of_long_lines():
    reading = reading_of(("word " * 4000 + "\n") * 4)
    shares = []
    reading.report = lambda doing, done, total: shares.append(done)
    fed(reading)
    assert shares[:3] == pytest.approx([0, 0.45, 0.95], abs=0.01)
