import re

import pytest
from playwright.sync_api import expect

from tests.browser.picker import chips, pick, pick_only, picked
from tests.browser.test_viewer_tokenizers import word_tokenizer
from tests.browser.viewer import BERT, GPT2, Viewer

SEVERAL, ONE = "#check-tokenizers", "#vocabulary-tokenizer"
UPLOAD = re.compile(r"tokenizer\.json \(upload [0-9a-f]{4}\)")


@pytest.fixture
def viewer(page, server):
    return Viewer(page, server, GPT2, text="a b", load=True)


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()


def box(page, selector):
    return page.locator(selector).get_by_role("combobox")


def vocabulary_of(page):
    return page.locator("#vocabulary-heading h2")


def upload(viewer, *words):
    """Its label."""
    data = word_tokenizer(*words).encode()
    viewer.page.set_input_files("#upload-files", {"name": "tokenizer.json", "mimeType": "", "buffer": data})
    viewer.expect_ids([words.index("a") + 1, words.index("b") + 1])
    expect(box(viewer.page, "#tokenizer")).to_have_value(UPLOAD)
    return picked(viewer.page, "#tokenizer")


def test_an_upload_names_the_file_that_it_did_not_use(page, viewer):
    files = {"tokenizer (1).json": word_tokenizer("a").encode(), "notes.txt": b"tea"}
    page.set_input_files(
        "#upload-files", [{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()]
    )
    viewer.expect_ids([1, 0])
    expect(page.locator("#notices")).to_contain_text("Not used: notes.txt.")
    viewer.pick("bytes")
    expect(page.locator("#notices")).to_be_hidden()


def test_enter_or_a_tap_elsewhere_takes_exactly_what_is_typed_but_escape_does_not(page, server, viewer):
    (server.models / "gpt2-port.json").write_text(word_tokenizer("a"))
    open_tab(page, "Vocabulary")
    box(page, ONE).fill("gpt2")
    expect(page.get_by_role("option", name="gpt2-port.json")).to_be_visible()
    page.keyboard.press("Enter")
    expect(vocabulary_of(page)).to_have_text("gpt2")
    assert picked(page, ONE) == "gpt2"

    box(page, ONE).fill(BERT)
    page.keyboard.press("Escape")
    assert picked(page, ONE) == "gpt2"
    box(page, ONE).fill("bytes")
    page.locator("#vocabulary-query input").dispatch_event("click")
    expect(vocabulary_of(page)).to_have_text("bytes")


def test_several_are_chips_and_a_name_typed_without_enter_is_run_on_too(page, viewer):
    open_tab(page, "Compare")
    pick_only(page, SEVERAL, "bytes", "<b>x</b>", "bytes", GPT2)
    expect(chips(page, SEVERAL)).to_have_text(["bytes", "<b>x</b>", GPT2])
    page.get_by_label("Remove <b>x</b>").press("Enter")
    expect(chips(page, SEVERAL)).to_have_text(["bytes", GPT2])
    expect(box(page, SEVERAL)).to_be_focused()

    for width, source in ((1280, BERT), (620, "google-t5/t5-small")):
        page.set_viewport_size({"width": width, "height": 900})
        pick_only(page, SEVERAL, "bytes")
        box(page, SEVERAL).fill(source)  # Without Enter, its chip may move the button under the pointer.
        page.locator("#compare-tab .lay-main:visible").click(delay=100)
        expect(page.locator("#check-heading h2 b")).to_have_text(["bytes", source])


@pytest.mark.parametrize("tab", ["Dataset", pytest.param("Vocabulary", marks=pytest.mark.exhaustive)])
def test_a_tab_follows_the_viewer_until_another_is_picked_there(page, viewer, tab):
    own = f"#{tab.lower()}-tokenizer"

    def after_viewing(source):
        open_tab(page, "Tokenize")
        viewer.pick(source)
        expect(page.locator("html")).to_have_attribute("data-viewer-source", source)
        open_tab(page, tab)
        expect(box(page, own)).to_be_visible()
        page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
        return box(page, own)

    expect(after_viewing("bytes")).to_have_value("bytes")
    expect(after_viewing(BERT)).to_have_value(BERT)
    pick(page, own, GPT2)
    expect(after_viewing("bytes")).to_have_value(GPT2)
    pick(page, own, "bytes")  # The viewer's own again.
    expect(after_viewing(BERT)).to_have_value(BERT)


def test_uploads_of_one_name_are_told_apart_and_removed_from_every_picker(page, viewer):
    first, second = upload(viewer, "a", "b"), upload(viewer, "b", "a")
    link = page.url
    assert first != second
    open_tab(page, "Vocabulary")
    expect(vocabulary_of(page)).to_have_text(second)
    expect(box(page, ONE)).to_have_value(second)

    open_tab(page, "Compare")
    pick_only(page, SEVERAL, "bytes")
    for label in (first, second):
        box(page, SEVERAL).click()
        page.get_by_role("option").get_by_text(label).click()
    expect(chips(page, SEVERAL)).to_have_text(["bytes", first, second])
    page.locator("#compare-tab .lay-main:visible").click()
    expect(page.locator("#check-heading h2 b")).to_have_text(["bytes", first, second])

    box(page, SEVERAL).click()
    option = page.get_by_role("option", name=second)
    option.get_by_text("Remove").click()
    expect(chips(page, SEVERAL)).to_have_count(3)
    option.get_by_text("Remove for good?").click()
    expect(page.locator(SEVERAL)).to_contain_text(f"{second} is deleted from the server.")
    expect(chips(page, SEVERAL)).to_have_text(["bytes", first])
    expect(option).to_have_count(0)
    open_tab(page, "Vocabulary")
    expect(vocabulary_of(page)).to_have_text(GPT2)
    page.goto(link)
    expect(viewer.tokens.get_by_role("alert")).to_contain_text("was removed")


def test_the_keyboard_removes_an_upload(page, viewer):
    label = upload(viewer, "a", "b")
    box(page, "#tokenizer").focus()
    expect(page.get_by_role("option").first).to_contain_text(label)
    for key in ("ArrowDown", "Delete", "Delete"):
        page.keyboard.press(key)
    expect(page.locator("#tokenizer")).to_contain_text("is deleted")
    expect(box(page, "#tokenizer")).to_have_value(GPT2)


def test_a_removed_upload_takes_its_side_with_it(page, viewer):
    label = upload(viewer, "a", "b", "c")
    viewer.press("+ compare")
    page.keyboard.type(f"{GPT2}\n")
    expect(page.locator(".tv-count b")).to_have_count(2)
    box(page, "#tokenizer").focus()
    expect(page.get_by_role("option").first).to_contain_text(label)
    for key in ("ArrowDown", "Delete", "Delete"):
        page.keyboard.press(key)
    expect(viewer.sides).to_have_count(1)
    expect(box(page, "#tokenizer")).to_have_value(GPT2)


def test_did_you_mean_is_clicked_in_the_viewer_in_a_jobs_error_and_in_a_failed_row(page, server, viewer):
    (server.models / "my-words").mkdir(exist_ok=True)
    (server.models / "my-words" / "tokenizer.json").write_text(word_tokenizer("b", "a"))
    offer = page.locator("button[data-pick]:visible")
    viewer.pick("my-wrods")
    offer.click()
    viewer.expect_ids([2, 1])

    open_tab(page, "Vocabulary")
    pick(page, ONE, "transformers:my-wrods")
    offer.click()
    expect(box(page, ONE)).to_have_value("transformers:my-words")

    open_tab(page, "Compare")
    pick_only(page, SEVERAL, "my-wrods", "bytes")
    page.locator("#compare-tab .lay-main:visible").click()
    offer.click()
    expect(chips(page, SEVERAL)).to_have_text(["my-words", "bytes"])
