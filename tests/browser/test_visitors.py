"""A page that is used again holds nothing of the test before."""

from playwright.sync_api import expect

from tests.browser.viewer import Viewer, viewer_link
from tests.browser.visitors import ReusedVisitor
from tests.browser.waiting import recorded_requests


def test_a_reset_leaves_no_content_storage_history_route_or_listener(browser, server):
    visitor = ReusedVisitor(browser)
    with visitor.context:
        page = visitor.page
        viewer = Viewer(page, server, "bytes")
        example = viewer.box.input_value()
        for tab, restarts in (("Tokenize", True), ("Train", False)):
            viewer.write("left behind")
            viewer.hold("load")
            page.evaluate("window.stayed = localStorage.left = true")
            page.get_by_role("tab", name=tab).click()
            expect(page.locator(f"#{tab.lower()}-tab textarea").first).to_be_visible()
            visitor.reset()

            Viewer(page, server, "bytes").expect_box("Text", example)
            expect(page.locator("#undo")).to_be_hidden()
            assert page.evaluate("['stayed' in window, localStorage.left]") == [restarts, None]
            assert page.evaluate("history.length") <= 2
            with recorded_requests(page) as requests:
                viewer.open_link(viewer_link(["bytes"], text="a"))
                viewer.expect_ids([1, 101, 2])
            assert sum(each.url.endswith("/viewer/load") for each in requests) == 1
    assert visitor.errors == []
