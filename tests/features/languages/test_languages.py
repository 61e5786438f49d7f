import gzip
import re

import pytest
import tiktoken

import tokviz
from tokviz.features.languages.languages import NAMES, SAMPLE, sample_texts
from tokviz.features.languages.report import languages_report
from tokviz.report.html import page_html

GPT2, BERT, T5 = "openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"


@pytest.fixture
def corpus(tmp_path):
    def write(files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return write


@pytest.mark.network
def test_the_sample_is_counted_as_the_library_counts_it():
    result, library = tokviz.languages("cl100k_base"), tiktoken.get_encoding("cl100k_base")
    counts = {code: len(library.encode(text)) for code, text in result.texts.items()}
    assert result.model_translated
    assert set(counts) == {path.stem for path in SAMPLE.glob("*.txt")} == set(NAMES)
    assert {cost.language: cost.tokens for cost in result.rows} == counts
    assert all(cost.premium == counts[cost.language] / counts["eng_Latn"] for cost in result.rows)


@pytest.mark.network
def test_a_tokenizer_that_loses_the_text_is_flagged_and_never_cheapest():
    t5, gpt2 = next(costs for costs in tokviz.languages([T5, GPT2]).by_language if costs[0].name == "Chinese")
    assert t5.tokens < gpt2.tokens
    assert t5.unknown_ratio > 0.3
    assert (t5.flagged, t5.cheapest, gpt2.flagged, gpt2.cheapest) == (True, False, False, True)


@pytest.mark.network
def test_dropped_text_is_flagged_and_changed_case_is_not(corpus):
    english, dropped, nothing = tokviz.languages(
        BERT, corpus({"en": "Hello,\n", "xx": "a\x04\x04b", "yy": "\x04"})
    ).rows
    assert not english.flagged
    assert (dropped.flagged, dropped.lost_ratio, dropped.unknown_ratio) == (True, 0.5, 0)
    assert (nothing.tokens, nothing.bytes_per_token, nothing.cheapest) == (0, None, False)


@pytest.mark.network
def test_a_reference_without_tokens_gives_no_premium(corpus):
    assert [cost.premium for cost in tokviz.languages(BERT, corpus({"en": "\x04", "de": "ja"})).rows] == [
        None,
        None,
    ]


def test_files_are_tokenized_whole_without_specials_or_bom(corpus):
    folder = corpus(
        {"EN.txt": "\ufeffab\r\ncd", "de.dev.gz": gzip.compress("äöü ß".encode()), "README.md": "About"}
    )
    result = tokviz.languages("bytes", folder)
    assert [(cost.language, cost.tokens, cost.premium) for cost in result.rows] == [
        ("EN", 6, 1),
        ("de", 9, 1.5),
    ]
    assert not result.model_translated


def test_another_language_can_be_the_reference(corpus):
    result = tokviz.languages("bytes", corpus({"eng.txt": "ab", "fra.txt": "abcd"}), reference="fra")
    assert [(cost.language, cost.premium) for cost in result.rows] == [("fra", 1), ("eng", 0.5)]


def test_the_cheapest_is_found_without_a_reference(corpus):
    folder = corpus({"de.txt": "a", "fr.txt": "bc"})
    result = tokviz.languages("bytes", folder)
    assert [(cost.tokens, cost.premium, cost.cheapest) for cost in result.rows] == [
        (1, None, True),
        (2, None, True),
    ]
    assert (result.reference, list(result.no_premium)) == (None, ["de", "fr"])
    with pytest.raises(tokviz.InputError, match=r"no file for the reference language.*de, fr"):
        tokviz.languages("bytes", folder, reference="en")


def test_a_file_that_is_not_parallel_has_its_count_and_no_premium(corpus, run):
    folder = corpus({"en.txt": "a\n" * 100, "de.txt": "ab\n\n" * 100, "fr.txt": "a\n" * 90})
    result = tokviz.languages("bytes", folder)
    assert [(cost.tokens, cost.premium) for cost in result.rows] == [(200, 1), (400, 2), (180, None)]
    assert "90 lines" in run("languages", "-t", "bytes", "--corpus", folder).stdout


def test_files_of_about_as_many_lines_may_still_not_be_parallel(corpus):
    one_line = {code: " ".join(text.split()) for code, text in sample_texts().items()}
    folder = corpus(one_line | {"cut": one_line["deu_Latn"][:200]})
    assert list(tokviz.languages("bytes", folder).no_premium) == ["cut"]
    corpus({"en": "a\n" * 997, "de": "a\n" * 1012})  # FLORES' dev and devtest.
    assert list(tokviz.languages("bytes", [folder / "en", folder / "de"]).no_premium) == ["de"]


def test_rows_in_python_are_refused():
    with pytest.raises(tokviz.InputError, match="a file for each language"):
        tokviz.languages("bytes", [{"text": "tea"}])


def test_rows_cost_what_their_texts_do_as_lines(corpus):
    files = {
        "en.txt": "tea\né\n",
        "de.jsonl": '{"n": 1, "text": "tea"}\n{"text": "\\u00e9"}',
        "fr.csv": "text\ntea\né",
    }
    assert [cost.tokens for cost in tokviz.languages("bytes", corpus(files)).rows] == [7, 7, 7]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"en.dev": "a", "en.devtest": "b"}, "both named en"),
        ({"en.txt": "a", "de.txt": "\n"}, "de.txt holds no text"),
        ({"en.txt": "a", "de.txt": b"K\xe4se"}, "de.txt, line 1, is not UTF-8"),
        ({}, "holds no files"),
    ],
)
def test_a_corpus_that_cannot_be_used_says_why(corpus, files, message):
    with pytest.raises(tokviz.InputError, match=message):
        tokviz.languages("bytes", corpus(files))


@pytest.mark.network
def test_progress_reaches_its_total():
    reports = []
    tokviz.languages(["bytes", GPT2], report=lambda _, done, total: reports.append((done, total)))
    assert [done for done, _ in reports] == sorted(done for done, _ in reports)
    assert reports[-1] == (2, 2)


@pytest.mark.network
def test_a_dropped_zero_width_space_is_no_lost_text(corpus):
    (cost,) = tokviz.languages(BERT, corpus({"en": "one \u200b\u200btwo"})).rows
    assert (cost.flagged, cost.cheapest) == (False, True)


@pytest.mark.network
def test_a_dear_tokenizer_is_not_cheapest_because_another_lost_one_character(corpus):
    result = tokviz.languages([T5, "bytes"], corpus({"en": "the cost of a language ^"}))
    assert [(cost.lost_bytes, cost.flagged, cost.cheapest) for cost in result.rows] == [
        (1, True, False),
        (0, False, False),
    ]


@pytest.mark.parametrize("form", ["{}.txt", "{}.devtest", "test.{}", "test.{}.txt", "news.en-hi.{}"])
def test_a_files_language_is_the_part_of_its_name_that_differs(tmp_path, form):
    for code, text in {"en": "tea", "hi": "चाय"}.items():
        (tmp_path / form.format(code)).write_text(text, "utf-8")
    (tmp_path / "README.md").write_text("About these files")
    costs = tokviz.languages("bytes", tmp_path).rows
    assert [(cost.language, cost.tokens) for cost in costs] == [("en", 3), ("hi", 9)]


def test_a_seventh_tokenizer_has_a_color_of_its_own():
    sources = [tokviz.Tokenizer(f"t{number}", tokviz.load("bytes").backend) for number in range(8)]
    drawn = page_html(languages_report(tokviz.languages(sources)))
    swatches = re.findall(r"<i ([^>]*)></i>t\d", drawn)
    assert len(set(swatches)) == 8
