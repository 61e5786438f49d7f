"""The page draws in JavaScript and `show --html` in Python. Both must draw the same."""

import pytest
from playwright.sync_api import expect

from tests.browser.viewer import BERT, GPT2, SMOL, Viewer
from tests.texts import FRAGMENTS

TEXTS = {
    "scripts": "tea 🍵 👩\u200d👩\u200d👧 🇫🇷 ❤\ufe0f👍🏽!\nनमस्ते दुनिया, क्षितिज\nمَرْحَبًا بالعالم ﷺ 123",
    "white space": "  a  b\tc\r\n\n\u00a0d\u3000e\u200bf\u2028 ",
    "unknowns": "\x04龘 ^ \U00040000\x00 a\x04",
    "normalized": "Café e\u0301 İ ﬁ ½ Ａ ¨ ΣΑΣ",
    "markup and specials": '<b>&amp;"</b> [MASK] <mask><unk> [UNK]</s><|endoftext|>',
    "only white space": " \n",
    "only dropped": "\x04",
    "first fragments": "".join(FRAGMENTS[:40]),
    "other fragments": "".join(FRAGMENTS[40:]),
}
# Only the page has tv-leads, which says where a line may wrap.
DESCRIBE = """(segments) => segments.map((segment) => ({
  text: segment.textContent,
  tokens: segment.dataset.tokens,
  classes: [...segment.classList].filter((name) => name !== "tv-leads"),
  background: getComputedStyle(segment).backgroundColor,
  marks: [...segment.querySelectorAll("*")].map((mark) => [mark.className, mark.textContent, mark.title]),
}))"""


@pytest.mark.parametrize(
    "source",
    [GPT2, BERT, "google-t5/t5-small"]
    + [
        pytest.param(source, marks=pytest.mark.exhaustive)
        for source in (SMOL, "FacebookAI/xlm-roberta-base", "bytes")
    ],
)
def test_the_page_and_the_file_draw_the_same_segments(new_page, server, run, tmp_path, source):
    viewer = Viewer(new_page(viewport={"width": 1280, "height": 2000}), server, source)
    saved = new_page()
    text_file, html_file = tmp_path / "text.txt", tmp_path / "tokens.html"
    for name, text in TEXTS.items():
        text_file.write_bytes(text.encode())
        ids = run("show", "-t", source, "--file", text_file, "--html", html_file, "--ids").stdout.split()
        saved.goto(html_file.as_uri())
        viewer.open_file("text.txt", text.encode())  # The text box would change line ends.
        expect(viewer.tokens).to_have_attribute("data-length", str(len(text)))
        viewer.expect_ids(ids)

        in_file = saved.locator(".tv-text > span").evaluate_all(DESCRIBE)
        assert in_file, name
        assert viewer.segments().evaluate_all(DESCRIBE) == in_file, name
