from playwright.sync_api import expect

from tests.browser.viewer import Viewer
from tests.browser.waiting import Held
from tests.model_folders import MARKERS, model_folder


def test_tokens_and_details_never_wait_for_the_checks(page, server, tmp_path):
    folder = model_folder(tmp_path, {"config.json": {"vocab_size": 259}}, [*MARKERS, "<b>x</b>"])
    held = Held(page, "**/viewer/checks")
    viewer, details = Viewer(page, server, str(folder), text="a"), page.locator("#details")
    held.wait()
    viewer.write("tea for two")
    expect(details).to_contain_text("byte-level BPE")
    expect(details).to_contain_text("Checking…")

    held.release()
    finding = details.get_by_text("no row for <b>x</b> (259)")
    expect(details.locator("summary")).to_contain_text("1 warning")
    expect(finding).to_be_hidden()
    details.locator("summary").press("Enter")
    expect(finding).to_be_visible()
    expect(details).to_contain_text("not checked: no generation_config.json")
