import json

from playwright.sync_api import expect

from tests.browser.viewer import Viewer, viewer_link
from tests.features.chat.openai.cookbook import JARGON, WEATHER


def test_a_request_is_counted_and_an_estimate_says_so(page, server):
    viewer = Viewer(page, server, "gpt-4o", chat=json.dumps(JARGON))
    expect(page.locator(".tv-count")).to_have_text("124 tokens")
    expect(page.get_by_label("Generation prompt")).to_be_checked()

    viewer.open_link(viewer_link(["gpt-4o"], chat=json.dumps(WEATHER)))
    expect(page.locator(".tv-count")).to_contain_text("about ")
    expect(viewer.sides.locator(".tv-side-title .tv-badge:visible")).to_have_text(["estimate"])
    expect(viewer.sides).to_contain_text("has not published how it writes tools")

    viewer.segments().first.click()
    expect(viewer.inspector.locator(".tv-mono").first).to_have_text("<|im_start|>")
    viewer.segments().nth(3).click()
    expect(viewer.inspector.locator(".tv-why")).to_contain_text("You")

    viewer.pick("gpt-oss-20b")
    expect(viewer.sides).to_contain_text("Choose openai/gpt-oss-20b")
