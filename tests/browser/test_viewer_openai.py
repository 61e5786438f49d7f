import json

import pytest
from playwright.sync_api import expect

from tests.browser.viewer import Viewer
from tests.features.chat.openai.cookbook import JARGON, WEATHER

pytestmark = [pytest.mark.browser, pytest.mark.network]


def test_a_request_is_counted_and_an_estimate_says_so(new_page, start_server):
    server = start_server()
    exact = Viewer(new_page(), server, "gpt-4o", chat=json.dumps(JARGON))
    expect(exact.page.locator(".tv-count")).to_have_text("124 tokens")
    expect(exact.page.get_by_label("Generation prompt")).to_be_checked()

    rough = Viewer(new_page(), server, "gpt-4o", chat=json.dumps(WEATHER))
    expect(rough.page.locator(".tv-count")).to_contain_text("about ")
    expect(rough.sides.locator(".tv-side-title .tv-badge:visible")).to_have_text(["estimate"])
    expect(rough.sides).to_contain_text("has not published how it writes tools")

    rough.segments().first.click()
    expect(rough.inspector.locator(".tv-mono").first).to_have_text("<|im_start|>")
    rough.segments().nth(3).click()
    expect(rough.inspector.locator(".tv-why")).to_contain_text("You")

    rough.pick("gpt-oss-20b")
    expect(rough.sides).to_contain_text("Choose openai/gpt-oss-20b")
