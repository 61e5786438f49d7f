import json

from playwright.sync_api import expect

from tests.browser.viewer import GPT2, Viewer
from tests.features.decode.responses import chat, entry


def test_a_response_is_shaded_inspected_and_stepped_through(page, server):
    entries = [entry("H", -0.01), entry("ello", -6.0), entry("!", -9999.0), entry("", -1.0)]
    response = chat(entries, token_ids=[39, 11109, 0, 50256]) | {"prompt_token_ids": [40]}
    viewer = Viewer(page, server, GPT2, ids=json.dumps(response))
    viewer.expect_ids([40, 39, 11109, 0, 50256])
    expect(viewer.segments()).to_contain_class(["tv-unscored", "tv-p0", "tv-p4", "tv-unscored", "tv-p2"])
    expect(page.locator(".tv-view .tv-text > .tv-drift")).to_have_text(["H", "ello"])
    expect(page.locator(".tv-sizes")).to_contain_text("perplexity 10.35 over the 3")
    viewer.press("Next unlikely token")
    expect(viewer.inspector.locator(".tv-bars tr")).to_have_text(["ello0.25%", " there1.83%"])
    expect(viewer.inspector).to_contain_text("would be “Hello” (15496)")
    viewer.press("Next unlikely token")
    expect(viewer.inspector.locator(".tv-sample")).to_contain_text("<|endoftext|>")


def test_a_response_without_ids_shows_none_and_its_text_stays_text(page, public_server):
    viewer = Viewer(page, public_server, "bytes", ids=json.dumps(chat([entry("<img src=x>"), entry("!")])))
    expect(viewer.segments()).to_have_text(["<img src=x>", "!"])
    expect(viewer.ids()).to_have_count(0)
    expect(page.get_by_role("button", name="Copy ids")).to_be_hidden()
    viewer.segments().first.click()
    expect(viewer.inspector.locator(".tv-sample")).to_have_text("<img src=x>")
    expect(viewer.inspector.locator("img")).to_have_count(0)
    viewer.choose("Chips")
    expect(page.locator(".tv-chip")).to_have_text(["<img src=x>", "!"])
