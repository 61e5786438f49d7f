"""Examples, the legend, and the tokens saved as an image."""

import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from benchmarks.prose import english
from tests.browser.viewer import BERT, GPT2, Viewer, library_ids
from tokviz.core.losses import KINDS
from tokviz.picture.marks import STAND_INS
from tokviz.web.viewer.lessons import LESSONS

SCALE = 3


def saved_image(viewer):
    with viewer.page.expect_download() as download:
        viewer.press("Save image")
    return Image.open(download.value.path()).convert("RGB")


def test_every_example_is_drawn_and_undo_brings_back_the_users_own(page, server):
    viewer = Viewer(page, server, "bytes", text="mine")
    for lesson in LESSONS:
        viewer.press("Examples")
        page.get_by_role("link", name=lesson.title).click()
        expect(page.locator(".tv-loading")).to_have_count(0)
        expect(viewer.segments().first).to_be_visible()
        expect(page.locator("#notices")).to_contain_text(lesson.sentence)
        expect(viewer.tokens.locator(".tv-notice.tv-bad, .tv-notice.tv-warn")).to_have_count(0)
        viewer.press("Undo")
        viewer.expect_box("Text", "mine")
        expect(page.locator("#tokenizer input")).to_have_value("bytes")
        expect(page.locator("#notices")).to_be_hidden()


def test_one_undo_brings_back_the_users_own_after_several_examples(page, server):
    viewer = Viewer(page, server, "bytes", text="mine")
    for lesson in (LESSONS[0], LESSONS[2], LESSONS[-1]):
        viewer.press("Examples")
        page.get_by_role("link", name=lesson.title).click()
    viewer.press("Undo")
    viewer.expect_box("Text", "mine")
    expect(page.locator("#tokenizer input")).to_have_value("bytes")


def test_the_legend_opens_below_the_steppers_on_a_phone(new_page, server):
    page = new_page(viewport={"width": 390, "height": 700})
    viewer = Viewer(page, server, "bytes", GPT2, text="green tea")
    expect(page.locator("#differences")).to_be_visible()
    viewer.press("Legend")
    steppers, legend = (page.locator(each).bounding_box() for each in ("#steppers", "#legend"))
    assert legend["y"] >= steppers["y"] + steppers["height"]


def test_a_byte_beside_arabic_letters_keeps_its_backslash_on_the_left(page, server):
    viewer = Viewer(page, server, GPT2, text="اختبار", view="chips")
    lefts = (
        viewer.tokens.locator(".tv-chip", has_text="ا\\xd8")
        .first.get_by_text("\\xd8")
        .evaluate(
            """(label) => [0, 1].map((step) => {
            const [text, range] = [label.lastChild, new Range()];
            range.setStart(text, text.data.indexOf("\\\\") + step);
            range.setEnd(text, range.startOffset + 1);
            return range.getBoundingClientRect().left;
        })"""
        )
    )
    assert lefts[0] < lefts[1]


def test_an_examples_sentence_goes_when_another_tokenizer_is_picked(page, server):
    viewer = Viewer(page, server)
    viewer.press("Examples")
    page.get_by_role("link", name=LESSONS[0].title).click()
    expect(page.locator("#notices")).to_contain_text(LESSONS[0].sentence)
    viewer.pick("bytes")
    expect(page.locator("#notices")).to_be_hidden()


def test_the_legend_shows_every_kind_of_mark(page, server):
    viewer = Viewer(page, server, "bytes", text="a")
    legend = page.locator("#legend")
    expect(legend).to_be_hidden()
    viewer.press("Legend")
    for kind in (*KINDS, *STAND_INS, "special", "added", "hidden", "trained", "template", "drift", "cut"):
        expect(legend.locator(f".tv-{kind}")).to_be_visible()
    expect(legend).to_contain_text("Ġ")


def test_a_saved_image_is_what_the_page_shows_of_a_long_text(page, server):
    viewer = Viewer(page, server, GPT2, text=english(3_000) + "नमस्ते مرحبا 👩‍👩‍👧 <b>&\n" * 20)
    view = page.locator(".tv-view")
    view.press("End")
    view.press("Escape")
    view.blur()
    shown = Image.open(io.BytesIO(view.screenshot())).convert("RGB")
    saved = saved_image(viewer).reduce(SCALE)
    right, bottom = saved.width - 9, saved.height - 9  # The margin, and the card's border.
    saved = saved.crop((right - shown.width, bottom - shown.height, right, bottom))
    blurred = [np.asarray(each.reduce(8), int) for each in (shown, saved)]
    assert np.abs(blurred[0] - blurred[1]).mean() < 3


def test_a_saved_image_holds_all_of_a_short_text_on_every_side(page, server):
    viewer = Viewer(page, server, GPT2, BERT, text="word\n" * 8, view="chips")
    heights = page.locator(".tv-view").evaluate_all("all => all.map((view) => view.scrollHeight)")
    assert heights[0] > page.locator(".tv-view").first.bounding_box()["height"]
    assert saved_image(viewer).height > SCALE * (sum(heights) + 100)
    viewer.pick("./missing.json")
    viewer.press("Remove this tokenizer")
    viewer.press("Save image")
    expect(page.locator("#notices")).to_contain_text("no tokens to save")
    viewer.pick(GPT2)
    expect(page.locator("#notices")).to_be_hidden()


def test_the_inspector_labels_ranks_shows_neighbors_and_folds_plain_code_points(page, server):
    viewer = Viewer(page, server, GPT2, text="don't é")
    viewer.expect_ids(library_ids(GPT2, "don't é"))
    viewer.segments().nth(1).click()
    expect(page.locator(".tv-why > p").first.locator("bdi")).to_have_text(["don", "'t"])
    expect(page.locator(".tv-tree small")).to_have_text("rank 214")
    expect(page.get_by_text("U+0027")).to_be_hidden()
    page.get_by_text("Split pattern", exact=True).click()
    expect(page.get_by_text(r"?\p{L}+")).to_be_visible()
    viewer.segments().last.click()
    expect(page.get_by_text("U+00E9")).to_be_visible()
