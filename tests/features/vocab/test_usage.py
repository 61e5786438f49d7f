import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer as Engine
from tokenizers import models

import tokviz
from tests.backends import subjects
from tokviz.features.vocab import usage, words

LINES = [
    "Tokenizers tokenize.\n",
    "\n",
    "  हिन्दी में, हिन्दी [SEP] <|endoftext|>\n",
    "我们喜欢，我们 Tokenizers 🍵",
]
LONG_LINE = "".join(LINES).replace("\n", " ") * 6_500  # Longer than a batch.


@pytest.mark.network
@pytest.mark.parametrize(
    ("name", "lines"),
    [
        pytest.param(subjects.GPT2, LINES * 100, id="gpt2 lines"),
        pytest.param(subjects.BERT, LINES * 100, id="bert lines"),
        pytest.param(subjects.GPT2, [LONG_LINE], id="gpt2 one line"),
        pytest.param(subjects.BERT, [LONG_LINE], id="bert one line", marks=pytest.mark.exhaustive),
    ],
)
def test_counts_are_those_of_the_library_without_added_specials(name, lines, tmp_path):
    (path := tmp_path / "corpus.txt").write_bytes("".join(lines).encode())
    engine = Engine.from_file(str(subjects.hub_file(name)))
    expected = Counter(engine.encode("".join(lines), add_special_tokens=False).ids)
    page = tokviz.vocab(subjects.tokenizer(name), corpus=path, sort="count", limit=None)
    assert {each.id: each.count for each in page.tokens if each.count} == expected
    assert [each.count for each in page.tokens[: len(expected)]] == sorted(expected.values(), reverse=True)
    assert (page.usage.tokens, page.usage.used) == (expected.total(), len(expected))


def test_a_token_may_span_the_lines_of_a_file_but_not_two_files_or_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(usage, "_BLOCK", 1)
    engine = Engine(models.BPE({"a": 0, "\n": 1, "\n\n": 2}, [("\n", "\n")]))
    for name, text in {"a.txt": "a\n\na\n", "b.txt": "\na\n", "c.jsonl": '{"text": "\\na\\n"}\n' * 2}.items():
        (tmp_path / name).write_bytes(text.encode())
    page = tokviz.vocab(engine, corpus=tmp_path)
    assert ([each.count for each in page.tokens], page.usage.texts) == ([5, 7, 1], 4)


def test_a_file_is_cut_before_a_line_where_the_tokenizer_proves_no_cut(monkeypatch):
    monkeypatch.setattr(usage, "_LONGEST", 5)
    joined = usage.Passages(tokviz.load("bytes").backend)
    blocks = [("one\n", "", 1), ("two\n", "", None), ("\n  three\nfour\n", "", None)]
    assert ("".join(joined.ended_by(blocks)), joined.rest) == ("one\ntwo\n\n  three\n", "four\n")


def test_rows_are_read_as_everywhere_and_the_unused_are_the_rest():
    rows = [{"text": "abba 1", "title": "Zebras are striped"}]
    page = tokviz.vocab("bytes", corpus=rows, kind="unused", script="Latin", limit=None)
    assert page.total == 50 and not {"a", "b"} & {each.text for each in page.tokens}
    assert vars(page.usage.scripts["Latin"]) == {"size": 52, "used": 2, "share": 2 / 52, "tokens": 4}
    assert page.usage.columns == ["text"] and "title" in page.usage.notes[1]
    assert tokviz.vocab("bytes", "Z", corpus=rows, field="title").tokens[0].count == 1


@pytest.mark.network
@pytest.mark.parametrize("name", [subjects.GPT2, subjects.BERT, "mistral-v1", "google-t5/t5-small"])
def test_a_word_has_the_pieces_of_running_text_which_its_text_gives_too(name):
    tokenizer = subjects.tokenizer(name)
    found = tokviz.vocab(
        tokenizer, corpus={"text": ["Unbelievableness, (Unbelievableness) the the xqzzy."]}
    ).usage.words
    assert [(each.word, each.count) for each in found] == [("Unbelievableness", 2)]
    running = tokenizer.encode("the Unbelievableness", add_special=False).pieces[1:]
    assert found[0].pieces == running == tokenizer.encode(found[0].text, add_special=False).pieces


def test_words_keep_their_marks_and_are_found_without_spaces():
    counted = words.WordCounts()
    counted.add("हिन्दी। می\u200cروم e\u0301te\u0301 don't 'it' 我们喜欢北京 コーヒーを ภาษา " + "ภาษาไทย" * 3)
    expected = "हिन्दी می\u200cروم e\u0301te\u0301 don't it 我们 喜欢 北京 コーヒー を ภาษา"
    assert list(counted.counts) == expected.split()


@given(st.lists(st.lists(st.text("abcd", min_size=1, max_size=2), max_size=12), max_size=20))
def test_few_words_are_kept_and_no_count_is_off_by_more_than_is_said(batches):
    counted, true = words.WordCounts(), Counter()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(words, "_MOST_WORDS", 3)
        for batch in batches:
            counted.add(" ".join(batch))
            true.update(batch)
            assert len(counted.counts) <= 6
    assert all(0 <= count - counted.counts[word] <= counted.error for word, count in true.items())


def test_the_command_reads_files_and_standard_input(run, tmp_path):
    (path := tmp_path / "rows.csv").write_bytes("body,other\nété,x\n".encode("latin-1"))
    options = ["-t", "bytes", "--sort", "count", "--limit", 2]
    result = run("vocab", *options, "--corpus", path, "--field", "body", "--encoding", "latin-1", "--json")
    counts = {each["piece"]: each["count"] for each in json.loads(result.stdout)["tokens"]}
    assert counts == {"<0xA9>": 2, "<0xC3>": 2}
    printed = run("vocab", *options, "--corpus", "-", "--csv", tmp_path / "out.csv", stdin="aab aab").stdout
    assert "3 of 260" in printed and ["aab", "4", "2"] in [line.split() for line in printed.splitlines()]
    assert (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()[1] == "101,<0x61>,a,1,byte,4"
    assert run("vocab", *options, "--corpus", path, "--csv", path).exit_code == 2


@pytest.mark.parametrize("asked", [("--kind", "unused"), ("--sort", "count"), ("--field", "text")])
def test_what_takes_a_corpus_says_so(run, asked):
    result = run("vocab", "-t", "bytes", *asked)
    assert result.exit_code == 2 and "takes a corpus. Give one with --corpus." in result.stderr


def test_an_empty_corpus_is_refused_rather_than_all_called_unused(tmp_path):
    (path := tmp_path / "empty.txt").touch()
    with pytest.raises(tokviz.InputError, match="no text"):
        tokviz.vocab("bytes", corpus=path, kind="unused")


@pytest.mark.network
def test_fertility_and_renyi_efficiency():
    used = tokviz.vocab(subjects.GPT2, corpus={"text": ["to be or not to be, that is the question\n"]}).usage
    assert used.fertility == 12 / 10
    # From tokenization-scorer 1.1.8, with power=2.5 and vocab=50257.
    assert used.renyi_efficiency == pytest.approx(0.2131724816600165)
    assert tokviz.vocab("bytes", corpus={"text": [" \n"]}).usage.fertility is None
