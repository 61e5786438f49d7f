import json
import re
from html.parser import HTMLParser

import pytest
import tiktoken

import tokviz
from tests.chats import SMOLLM, assistant, chatml, user
from tests.engines import CORPUS
from tests.model_folders import model_folder

MARKUP = '<img src=x title="a">&amp;'
TAGS = {"style", "div", "span", "p", "b", "i", "u", "small", "bdi", "mark", "pre", "h3", "section"}
TAGS |= {"dl", "dt", "dd", "table", "thead", "tbody", "tr", "th", "td", "details", "summary"}


class Page(HTMLParser):
    """Each piece of text, with the classes around it."""

    def __init__(self, result):
        super().__init__()
        self.tags, self.open, self.pieces = set(), [], []
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.open.append((tag, dict(attributes).get("class", "").split()))

    def handle_endtag(self, tag):
        assert self.open.pop()[0] == tag

    def handle_data(self, data):
        self.pieces.append((data, {name for _, classes in self.open for name in classes}))

    def text(self, *classes):
        return "".join(text for text, around in self.pieces if around >= {"tv-notebook", *classes})


def encoding(name, *merged):
    pieces = [*(bytes([byte]) for byte in range(256)), *merged]
    ranks = {piece: rank for rank, piece in enumerate(pieces)}
    return tiktoken.Encoding(name, pat_str=r"\S+|\s+", mergeable_ranks=ranks, special_tokens={"<end>": 300})


FIRST, SECOND = encoding(MARKUP, b"im", b"<im"), encoding("second", b"sr")
SEVERAL = [FIRST, SECOND, "./byts"]


def dataset_of(text, folder):
    (folder / "a&lt;.jsonl").write_text(json.dumps({"text": text}) + "\n" + MARKUP)
    return tokviz.dataset(folder / "a&lt;.jsonl", FIRST, limit=5)


RESULTS = {
    "tokens": lambda text, _: tokviz.load(FIRST).encode(text),
    "chat": lambda text, _: tokviz.chat([user(text), assistant(text)], FIRST, template=chatml(), limit=5),
    "decode": lambda text, _: tokviz.decode(FIRST, [[*FIRST.encode(text), -100, 999, 255], []]),
    "compare": lambda text, _: tokviz.compare(SEVERAL, text),
    "check": lambda text, _: tokviz.check(SEVERAL, text),
    "diff": lambda text, _: tokviz.diff(FIRST, SECOND, texts=[text]),
    "languages": lambda text, _: tokviz.languages(SEVERAL),
    "dataset": dataset_of,
    "info": lambda text, _: tokviz.info(FIRST),
    "explain": lambda text, _: tokviz.explain(FIRST, text),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_a_view_has_its_styles_and_no_control_script_or_markup_of_the_users(kind, tmp_path):
    page = Page(RESULTS[kind](MARKUP, tmp_path))
    assert "style" in page.tags and page.tags <= TAGS and not page.open
    assert ("a&lt;.jsonl" if kind == "dataset" else MARKUP) in page.text("mathjax_ignore")


@pytest.mark.slow
@pytest.mark.parametrize("kind", RESULTS)
@pytest.mark.parametrize("unit", [MARKUP + " ", "<im"], ids=["words", "one word"])
def test_what_a_notebook_saves_does_not_grow_with_the_text(kind, unit, tmp_path):
    def saved(characters):
        result = RESULTS[kind](unit * (characters // len(unit)), tmp_path)
        return sum(map(len, result._repr_mimebundle_().values()))

    assert saved(90_000) < min(1.05 * saved(30_000), 1_000_000)


def test_a_view_says_what_it_leaves_out():
    assert "only the first 16 rows are drawn" in Page(tokviz.decode("bytes", [[97]] * 500)).text()
    assert "only the start is drawn" in Page(tokviz.decode("bytes", [97] * 9_000)).text()
    assert "only the start" not in Page(tokviz.decode("bytes", [97] * 8_000)).text()
    for result in (tokviz.compare(["bytes"] * 30, "a"), tokviz.check(["bytes"] * 30, "a")):
        assert "Only the first 12 of 30 tokenizers" in Page(result).text()
    assert "more words" in Page(tokviz.explain(FIRST, " ".join(CORPUS))).text()


@pytest.mark.network
def test_info_draws_its_findings_and_the_checks_that_did_not_run(tmp_path):
    text = Page(tokviz.info(model_folder(tmp_path, {"config.json": {"vocab_size": 258}}))).text()
    assert "1 warning" in text and "no row for <|im_end|> (258)" in text and "Stop idsnot checked" in text


@pytest.mark.network
def test_a_chat_has_its_bar_under_the_reply_and_its_stop():
    page = Page(tokviz.chat([user("Name a tree."), assistant("Oak.")], SMOLLM))
    assert page.text("tv-rows", "tv-trained") == "Oak.<|im_end|>"


def test_a_decoded_row_marks_what_is_not_text():
    page = Page(tokviz.decode(FIRST, [-100, -100, *"é".encode(), 999, 255, 300]))
    marked = [page.text(f"tv-{kind}") for kind in ("masked", "invalid", "bytes", "special")]
    assert marked == ["[masked ×2]", "[no id 999]", r"\xff", "<end>"]
    assert page.text("tv-rows", "tv-text") == r"[masked ×2]é[no id 999]\xff<end>"


def test_a_decoded_row_with_a_mask_has_a_bar_under_what_is_trained():
    decoded = tokviz.decode(FIRST, list(b"ask:reply"))
    assert not Page(decoded).text("tv-trained")
    decoded = tokviz.decode(FIRST, {"input_ids": list(b"ask:reply"), "labels": [-100] * 4 + list(b"reply")})
    assert Page(decoded).text("tv-rows", "tv-trained") == "reply"


def test_a_comparison_marks_the_stretches_that_are_cut_differently():
    page = Page(tokviz.compare([FIRST, SECOND], "a im b sr"))
    assert page.text("tv-sheet", "tv-disputed") == "imsr" * 2


def test_the_styles_reach_nothing_outside_the_view():
    styles = re.search("<style>(.*)</style>", tokviz.decode("bytes", [97])._repr_html_())[1]
    while (outer := re.sub(r"\{[^{}]*\}", "", styles)) != styles:
        styles = outer
    assert set(styles.strip().split(".")) == {"", "tv-notebook"}
