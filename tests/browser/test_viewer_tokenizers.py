import re

import pytest
from playwright.sync_api import expect
from tokenizers import Tokenizer, models, pre_tokenizers

from tests.browser.viewer import BERT, GPT2, Viewer, library_ids

MARKUP = "<img/src=x/onerror=window.ran=1>"


def word_tokenizer(*words):
    tokenizer = Tokenizer(models.WordLevel({word: id for id, word in enumerate(["[UNK]", *words])}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.add_special_tokens([MARKUP])
    return tokenizer.to_str()


def test_a_failed_load_keeps_the_text_and_shows_no_other_tokenizers_tokens(page, server):
    viewer = Viewer(page, server, GPT2, text="Hello")
    viewer.pick(BERT)
    viewer.expect_ids([101, 7592, 102])
    viewer.pick("./no/such/file.json")
    expect(viewer.tokens.get_by_role("alert")).to_contain_text("no/such/file.json")
    expect(viewer.ids()).to_have_count(0)
    assert viewer.tokens.get_attribute("data-count") is None
    expect(page.locator("#details")).to_be_hidden()
    expect(viewer.box).to_have_value("Hello")


def test_new_files_in_models_are_listed_and_an_exact_name_beats_a_longer_one(page, server):
    viewer = Viewer(page, server, GPT2, text="b")
    (server.models / "a-words.json").write_text(word_tokenizer("b"))
    (server.models / "words.json").write_text(word_tokenizer("a", "b"))
    page.fill("#tokenizer input", "words.json")
    expect(page.get_by_role("option")).to_have_text(["words.json", "a-words.json"])
    page.keyboard.press("Enter")
    viewer.expect_ids([2])
    page.fill("#tokenizer input", "words.json")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    viewer.expect_ids([1])


def test_a_stale_answer_is_never_drawn_under_a_newer_tokenizer(page, server):
    viewer = Viewer(page, server, GPT2, text="")
    held = viewer.hold("tokenize")
    viewer.box.fill("old")
    held.wait()
    viewer.pick("bytes")
    viewer.box.fill("new!")
    expect(page.locator("#tokenizer input")).to_have_value("bytes")
    held.release()
    held.wait(1)
    assert viewer.ids().count() == 0
    held.release(1)
    viewer.expect_ids([1, *(byte + 4 for byte in b"new!"), 2])


def test_a_slow_load_shows_progress_and_loses_to_a_later_choice(page, server):
    viewer = Viewer(page, server, GPT2, text="a")
    held = viewer.hold("load")
    viewer.pick(BERT)
    expect(viewer.tokens.get_by_role("progressbar")).to_be_visible()
    viewer.pick("bytes")
    held.release(1)
    viewer.expect_ids([1, 101, 2])
    with page.expect_response(lambda response: BERT in (response.request.post_data or "")):
        held.release()
    viewer.write("ab")
    viewer.expect_ids([1, 101, 102, 2])


def test_a_dropped_tokenizer_is_drawn_as_text_and_only_this_browser_lists_it(new_page, server):
    page = new_page()
    viewer = Viewer(page, server, GPT2, text=f"b {MARKUP}", load=True)
    transfer = page.evaluate_handle(
        "text => { const to = new DataTransfer(); to.items.add(new File([text], 'mine.json')); return to; }",
        word_tokenizer("a", "b"),
    )
    page.dispatch_event("#tokenizer", "drop", {"dataTransfer": transfer})
    viewer.expect_ids([2, 3])
    viewer.segments().last.click()
    viewer.choose("Chips")
    page.locator(".tv-chip").last.click()
    expect(viewer.inspector).to_contain_text("Through the pipeline")
    for part in (viewer.tokens, viewer.inspector, page.locator("#details")):
        expect(part).to_contain_text(MARKUP)
    assert page.locator("#viewer img").count() == 0

    page.get_by_role("tab", name="Vocabulary").click()
    page.click("#vocabulary-tokenizer input")
    expect(page.get_by_role("option", name="mine.json")).to_be_visible()
    other = Viewer(new_page(), server, "bytes", text="", load=True)
    other.page.click("#tokenizer input")
    expect(other.page.get_by_role("option", name=GPT2)).to_be_visible()
    assert other.page.get_by_role("option", name="mine.json").count() == 0

    broken = {"name": "broken.json", "mimeType": "application/json", "buffer": b'{"model": '}
    other.page.set_input_files("#upload-files", broken)
    expect(other.page.locator("#notices").get_by_role("alert")).to_contain_text("broken.json")
    other.pick(GPT2)
    expect(other.page.locator("#notices")).to_be_hidden()


def test_sides_light_the_same_characters_and_step_through_differing_cuts(page, server):
    text = "🍵 the unaffable cat"
    viewer = Viewer(page, server, GPT2, text=text)
    for source in (BERT, "./missing.json"):
        page.get_by_role("button", name="+ compare").click()
        page.keyboard.type(f"{source}\n")
    viewer.expect_ids(library_ids(BERT, text), side=1)
    expect(viewer.sides.nth(2).get_by_role("alert")).to_contain_text("missing.json")
    expect(page.locator("#differences")).to_contain_text("differ in 2 places")

    viewer.segments().filter(has_text="unaff").hover()
    expect(viewer.sides.nth(1).locator(".tv-text .tv-lit")).to_have_text([" ", "una", "ffa"])
    page.get_by_label("Previous differing cut").click()
    expect(viewer.sides.nth(0).locator(".tv-text .tv-pointed")).to_have_text([" unaff", "able"])
    page.get_by_label("Remove this tokenizer").last.click()
    expect(page).to_have_url(re.compile(f"\\?tokenizer={GPT2}&compare={BERT}$"))
    viewer.write("Hello")
    viewer.expect_ids([101, 7592, 102], side=1)


def test_a_file_over_the_limit_is_refused_and_the_text_stays(page, server, tmp_path):
    viewer = Viewer(page, server, "bytes", text="mine")
    (tmp_path / "big.txt").write_bytes(bytes(11_000_000))
    page.set_input_files("#open-file", tmp_path / "big.txt")
    expect(page.locator("#notices")).to_contain_text("over the limit of 10 MB")
    expect(viewer.box).to_have_value("mine")
    viewer.write("mine, edited")
    expect(page.locator("#notices")).to_be_hidden()


@pytest.mark.exhaustive
def test_the_page_refuses_long_text_and_outlives_its_server(page, start_server):
    server = start_server(env={"TOKVIZ_TOKENIZER": "./missing.json", "TOKVIZ_MAX_TEXT_BYTES": 1000})
    viewer = Viewer(page, server)
    expect(viewer.tokens).to_contain_text("Showing the built-in bytes tokenizer instead")
    for text in ("a" * 1001, "é" * 501):
        viewer.write("fits")
        viewer.box.fill(text)
        expect(viewer.tokens.get_by_role("alert")).to_contain_text("over the limit of 1 KB")

    server.stop()
    viewer.box.fill("hi")
    expect(page.locator("#notices")).to_contain_text("The server does not answer")
    server.start()
    viewer.expect_ids([1, 108, 109, 2])
    expect(page.locator("#notices")).to_be_hidden()
