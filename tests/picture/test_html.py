import re
from html import unescape

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tokviz
from tokviz.report.blocks import TokenText
from tokviz.report.html import fragment_html

pytestmark = pytest.mark.network

BERT = "google-bert/bert-base-uncased"


def tokens_html(tokens):
    return str(fragment_html(TokenText(tokens)))


def text_in(html):
    html = re.sub(r'<i class="tv-hidden">U\+(\w+)</i>', lambda found: chr(int(found[1], 16)), html)
    html = re.sub(r'<span class="[^"]*tv-inserted.*?</span>', "", html.replace('<i class="tv-cr">', "\r<i>"))
    return unescape(re.sub(r'<(/?(div|span|i|u))( [\w-]+="[^"]*")*>', "", html))


@pytest.mark.parametrize("source", ["openai-community/gpt2", BERT, "google-t5/t5-small"])
@given(st.lists(st.sampled_from([*"aÉ ,\t\r\n\0\u200b\u202e🍵你\"'", "<b>", "&amp;", "स्ते"])).map("".join))
def test_the_drawing_spells_the_text(source, text):
    assert text_in(tokens_html(tokviz.load(source).encode(text))) == text


def test_a_shared_character_tells_its_tokens(gpt2):
    assert 'data-tokens="3" title="12520 235 113"' in tokens_html(gpt2.encode("tea 🍵"))


def test_losses_are_marked_with_their_cause():
    html = tokens_html(tokviz.load(BERT).encode("Hi 🍵"))
    assert re.findall(r'<u class="tv-(\w+)" data-tone="\w+" title="([^:]+):[^>]*>(.)</u>', html) == [
        ("case", "only letter case changed", "H"),
        ("unknown", "became the unknown token", "🍵"),
    ]


@pytest.mark.parametrize(
    "text", ["word " * 50_000, "a" * 250_000, " " * 250_000], ids=["words", "one", "spaces"]
)
def test_a_notebook_gets_only_the_start_of_a_long_text(text):
    html = tokviz.load(BERT).encode(text)._repr_html_()
    assert "only the start is drawn" in html
    assert len(html) < 400_000


def test_a_space_that_the_ids_do_not_record_is_told_from_one_that_was_changed(run):
    tokens = tokviz.load(BERT).encode("a,\tb")
    printed = run("show", tokens.text, "-t", BERT).stdout.splitlines()[-2:]
    for comma, tab in (re.findall(r'<u [^>]*title="([^"]*)"', tokens_html(tokens)), printed):
        assert "the ids do not record whether a space was here" in comma
        assert "do not record" not in tab


def test_a_saved_page_holds_all_tokens_and_needs_nothing_else(run, tmp_path):
    run(
        "show", "<script> {0}" + " word" * 3_000, "-t", "openai-community/gpt2", "--html", tmp_path / "a.html"
    )
    page = (tmp_path / "a.html").read_text("utf-8")
    assert page.count('title="1573"') == 3_000
    assert not re.search(r"<script|<link|src=|url\(|@import", page)


@pytest.mark.parametrize(("source", "name"), [(BERT, "[UNK]"), ("google-t5/t5-small", "<unk>")])
def test_an_unknown_word_as_long_as_the_unknown_token_is_not_drawn_as_a_special(source, name):
    tokenizer = tokviz.load(source)
    assert "tv-special" not in tokens_html(tokenizer.encode("ሀሁሂሃሄ"))
    assert "tv-special" in tokens_html(tokenizer.encode(name))
