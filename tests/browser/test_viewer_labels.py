from playwright.sync_api import expect

from tests.browser.viewer import GPT2, Viewer
from tests.features.decode.test_batch_labels import PRINTED


def test_a_pasted_batch_shows_what_is_trained_and_what_is_wrong(page, server):
    viewer = Viewer(page, server, GPT2, ids="40")
    viewer.box.fill(PRINTED)
    trained = page.locator(".tv-view .tv-text > .tv-trained")
    expect(trained).to_have_text(["Hello", " world", " world", " 22"])
    expect(page.locator(".tv-heading")).to_have_text(
        ["Row 1 4 ids · 1 of padding · 2 trained", "Row 2 4 ids · 2 trained"]
    )
    notes = page.locator(".tv-notes")
    expect(notes).to_contain_text("Warning: The stop is not trained")
    expect(notes.locator(".tv-legend span")).to_have_text(["not trained", "trained"])
    notes.get_by_role("button", name="Show").click()
    expect(page.locator(".tv-view .tv-text > .tv-pointed")).to_have_text(["<|endoftext|>"] * 2)

    viewer.box.fill(PRINTED.replace("2534,  -100", "..., -100"))
    expect(viewer.tokens.get_by_role("alert")).to_contain_text("labels was printed with '...'")
    viewer.box.fill("15496, 995")
    viewer.expect_ids([15496, 995])
    expect(trained).to_have_count(0)
    expect(notes.locator(".tv-legend")).to_have_count(0)
