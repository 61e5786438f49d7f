import gzip
import json
import sys
import tracemalloc
from collections import Counter
from itertools import zip_longest

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

import tokviz
from tests.backends.gguf.gguf_files import bpe_keys, write_gguf
from tests.backends.subjects import hub_file
from tests.chats import byte_folder
from tokviz.backends.byte_level import piece_of
from tokviz.cli.diff import command
from tokviz.core.details import NamedToken
from tokviz.features.diff import groups
from tokviz.features.diff.report import diff_report
from tokviz.features.diff.vocab import Entry
from tokviz.report.html import page_html

GPT2, SMOL, XLMR = (
    "openai-community/gpt2",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "FacebookAI/xlm-roberta-base",
)


def tiny(path, pieces="a b c \n", merges=(), bos=False):
    """A BPE over a few characters, which drops all others."""
    names = [*pieces.split(" "), *map("".join, merges)]
    engine = Tokenizer(models.BPE({name: index for index, name in enumerate(names)}, list(merges)))
    engine.pre_tokenizer = pre_tokenizers.Split(" ", "removed")
    if bos:
        engine.add_special_tokens(["<bos>"])
        engine.post_processor = processors.TemplateProcessing(
            "<bos> $A", special_tokens=[("<bos>", len(names))]
        )
    engine.save(str(path))
    return path


@pytest.fixture
def pair(tmp_path):
    """The second merges `ab` and `cc`."""
    return tiny(tmp_path / "first.json"), tiny(tmp_path / "second.json", merges=[("a", "b"), ("c", "c")])


@pytest.fixture
def corpus(tmp_path):
    def write(content, name="corpus.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.mark.network
def test_transformers_rebuilds_smollm2_differently():
    result = tokviz.diff(SMOL, f"transformers:{SMOL}", texts=["hello", "the loading bay  7 is shut"])
    (example,) = result.examples
    assert (result.same, result.texts, result.differing, example.number) == (False, 2, 1, 2)
    assert (example.text, example.first_piece, example.second_piece) == ("  7", "ĠĠ", "Ġ")
    assert (example.first_tokens.ids.tolist(), example.second_tokens.ids.tolist()) == (
        [256, 39],
        [216, 216, 39],
    )
    assert "  7" in [each.text for each in tokviz.diff(SMOL, f"transformers:{SMOL}").examples]


@pytest.mark.network
def test_xlm_roberta_numbers_its_sentencepiece_model_one_higher():
    result = tokviz.diff(f"{XLMR}/sentencepiece.bpe.model", XLMR, texts=["Hello world", "你好"])
    assert (result.differing, result.only_numbers, result.vocabulary.shift) == (2, 2, 1)
    assert [example.only_numbers for example in result.examples] == [True]
    assert [entry.piece for entry in result.vocabulary.only_second.listed] == ["<pad>", "<mask>"]


@pytest.mark.network
def test_gpt2_gives_the_same_ids_as_its_gguf(tmp_path):
    keys = bpe_keys(hub_file(GPT2), pre="gpt-2")
    result = tokviz.diff(GPT2, write_gguf(tmp_path / "same.gguf", keys))
    assert (result.same, result.differing, result.vocabulary.renumbered.count) == (True, 0, 0)
    assert not tokviz.diff(GPT2, write_gguf(tmp_path / "other.gguf", keys | {"pre": "qwen2"})).same


@pytest.mark.network
def test_a_tokenizer_is_the_same_as_itself():
    result = tokviz.diff(GPT2, GPT2)
    assert result.same
    assert (result.differing, result.examples, result.special_tokens, result.added_tokens) == (0, [], [], [])


def test_groups_come_largest_first_with_their_shortest_text_reduced(pair, corpus):
    path = corpus("acca\nba\ncacabca\nbab\r\ncaabcc\n")
    result = tokviz.diff(*pair, path)
    assert (result.texts, result.differing, result.not_shown) == (5, 4, 0)
    assert [
        (e.count, e.first_piece, e.second_piece, e.original, e.number, e.text) for e in result.examples
    ] == [
        (3, "a", "ab", "bab\r\n", 4, "ab"),
        (1, "c", "cc", "acca\n", 1, "cc"),
    ]
    assert result.vocabulary.only_second.listed == [Entry("ab", None, 4), Entry("cc", None, 5)]
    assert tokviz.diff(*pair, path, examples=1).not_shown == 1


def test_a_line_is_compared_with_its_line_end(tmp_path, corpus):
    result = tokviz.diff(tiny(tmp_path / "a.json"), tiny(tmp_path / "b.json", "a b c"), corpus("ab\nab"))
    (example,) = result.examples
    assert (result.differing, example.first_piece, example.second_piece, example.text) == (
        1,
        "\n",
        "a",
        "\na",
    )


def test_whole_files_and_fields_are_other_units(pair, corpus):
    rows = "\ufeff" + "\r\n\r\n".join(json.dumps({"id": "ab", "body": body}) for body in ("a\nb", "cc", ""))
    by_field = tokviz.diff(*pair, corpus(gzip.compress(rows.encode()), "rows.jsonl.gz"), field="body")
    whole = tokviz.diff(*pair, [corpus("ab\nab\n"), corpus("a\nb\n", "other.txt")], whole=True)
    assert [(result.texts, result.differing) for result in (by_field, whole)] == [(3, 1), (2, 1)]


@pytest.mark.parametrize(
    "reply",
    [
        {"reasoning_content": "ab"},
        {"tool_calls": [{"function": {"name": "ab", "arguments": {}}}]},
        {"tool_calls": [{"function": {"name": "c", "arguments": {"ab": 1}}}]},
    ],
)
def test_a_difference_outside_a_messages_content_is_found(pair, corpus, reply):
    row = {"messages": [{"role": "assistant", "content": "a"} | reply]}
    assert tokviz.diff(*pair, corpus(json.dumps(row), "a.jsonl")).differing == 1


def test_a_difference_deep_in_a_long_text_is_reduced(pair):
    (example,) = tokviz.diff(*pair, texts=["ac " * 20_000 + "ab" + " ac" * 20_000]).examples
    assert example.text == "ab"
    assert len(example.original) < 1_000


def test_an_added_bos_is_a_difference_unless_specials_are_off(tmp_path):
    plain, with_bos = tiny(tmp_path / "a.json"), tiny(tmp_path / "b.json", bos=True)
    result = tokviz.diff(plain, with_bos)
    (added,) = result.added_tokens
    assert (result.same, result.differing) == (False, 0)
    assert (added.what, added.first, added.second) == ("added before", [], [NamedToken("<bos>", 4)])
    assert [each.what for each in result.special_tokens] == ["bos_token", "special"]
    assert tokviz.diff(plain, with_bos, add_special=False).same


def test_shuffled_numbers_are_not_called_a_shift(tmp_path):
    result = tokviz.diff(tiny(tmp_path / "a.json"), tiny(tmp_path / "b.json", "c b a \n"), texts=["abc", "b"])
    assert (result.differing, result.only_numbers, result.vocabulary.shift) == (1, 1, None)
    assert result.vocabulary.renumbered.listed == [Entry("a", 0, 2), Entry("c", 2, 0)]


@pytest.mark.slow
@given(texts=st.lists(st.text("abcde \n", max_size=6), min_size=1, max_size=6))
def test_groups_agree_with_a_slow_and_obvious_comparison(tmp_path, texts):
    # Each has a character and a merge of its own, and they number some shared tokens differently.
    first_file = tiny(tmp_path / "a.json", "a b c \n d", [("a", "b"), ("b", "c")])
    second_file = tiny(tmp_path / "b.json", "a c b \n e", [("b", "c"), ("c", "c")])
    sides = [tokviz.load(first_file), tokviz.load(second_file)]
    expected = Counter()
    for text in texts:
        first, second = (side.encode(text, add_special=False) for side in sides)
        if first.ids.tolist() != second.ids.tolist():
            pairs = zip_longest(first.pieces, second.pieces)
            expected[next((pair for pair in pairs if pair[0] != pair[1]), (None, None))] += 1
    examples = tokviz.diff(*sides, texts=texts).examples
    assert {(each.first_piece, each.second_piece): each.count for each in examples} == expected
    assert all(each.first_tokens.ids.tolist() != each.second_tokens.ids.tolist() for each in examples)


@pytest.mark.slow
def test_memory_does_not_grow_with_the_corpus(pair, corpus, monkeypatch):
    monkeypatch.setattr("tokviz.features.diff.stretches._STRETCH", 20_000)
    peaks = []
    for lines in (10, 4_000, 40_000):
        path = corpus("abc ac cab\n" * lines)
        tracemalloc.start()
        assert tokviz.diff(*pair, path).differing == lines
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_texts_past_the_limit_on_groups_are_still_counted(pair, monkeypatch):
    monkeypatch.setattr(groups, "_MOST_GROUPS", 1)
    result = tokviz.diff(*pair, texts=["ab", "cc", "cc"])
    assert (result.differing, len(result.examples), result.not_shown) == (3, 1, 2)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no text to compare"),
        ("a", {"field": "text", "whole": True}, "Choose one"),
        ('{"body": "a"}', {"field": "text"}, "Its columns are: body"),
        ('{"a": "b"}\n{"a": "\\ud83d"}', {"field": "a"}, "Row 2 of .*corpus.txt has a lone surrogate"),
        (b"a\n\xff", {}, "line 2, is not UTF-8"),
        ("a", {"texts": ["a"]}, "both files and texts"),
    ],
)
def test_input_that_cannot_be_compared_says_why(pair, corpus, content, options, message):
    with pytest.raises(tokviz.InputError, match=message):
        tokviz.diff(*pair, corpus(content), **options)


def test_a_file_keeps_its_folder_beside_standard_input(pair, corpus, run):
    path = corpus("ab\n")
    printed = run("diff", "-t", pair[0], "-t", pair[1], path, "-", "--json", stdin="cc\n").stdout
    assert [each["found_in"] for each in json.loads(printed)["examples"]] == [str(path), "stdin"]


def test_closed_standard_input_leaves_the_probes(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(SystemExit, match="0"):
        command(["-t", "bytes", "-t", "bytes", "--json"])
    assert json.loads(capsys.readouterr().out)["probes"]


def test_shared_tokens_are_those_with_the_same_bytes_whichever_side_is_first(tmp_path):
    sides = tiny(tmp_path / "first.json", "a b c x"), tiny(tmp_path / "second.json", "c b a y z")
    assert (
        tokviz.diff(*sides, texts="a").shared_tokens
        == tokviz.diff(*sides[::-1], texts="a").shared_tokens
        == 3
    )


def test_tokens_are_shown_as_text_and_json_keeps_their_pieces(tmp_path, run):
    engine = Tokenizer(
        models.BPE({piece_of(bytes([byte])): byte for byte in range(256)} | {"Ã©": 256}, [("Ã", "©")])
    )
    engine.pre_tokenizer, engine.decoder = (
        pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoders.ByteLevel(),
    )
    engine.save(str(path := tmp_path / "tokenizer.json"))
    arguments = ("diff", "-t", path, "-t", "bytes")
    shown = run(*arguments, stdin="é").stdout
    assert r'"é" against "\xc3"' in shown and '"é" 256' in shown and "Ã" not in shown
    assert json.loads(run(*arguments, "--json", stdin="é").stdout)["examples"][0]["first_piece"] == "Ã©"


def test_a_card_on_the_page_leads_with_the_tokens(pair):
    card = page_html(diff_report(tokviz.diff(*pair, texts="cab")))
    assert card.index("tv-example-tokens") < card.index("Reduced from") and "Shortest" not in card


@pytest.mark.network
def test_a_difference_that_begins_on_a_line_with_another_gets_an_example_of_its_own(gpt2, tmp_path):
    (corpus := tmp_path / "corpus.txt").write_text("a tokenizer b\n      rank b\n", encoding="utf-8")
    examples = tokviz.diff(gpt2, "HuggingFaceTB/SmolLM2-135M-Instruct", corpus).examples
    (example,) = (each for each in examples if each.first_piece == "Ċ")
    assert (example.original, example.second_tokens.pieces[0]) == ("\n      rank b\n", example.second_piece)


def test_the_verdict_names_the_role_that_fails_strict(tmp_path_factory, run):
    first, second = (
        byte_folder(tmp_path_factory.mktemp(name), ["<a>", "<b>"], unk_token=f"<{name}>")
        for name in ("a", "b")
    )
    result = run("diff", "-t", first, "-t", second, "--strict")
    assert result.exit_code == 1 and "unk_token" in result.stdout.splitlines()[-1]
