"""Browser contexts that can be used again, since a page loads at a third of the cost in a warm one."""

from pathlib import Path
from urllib.parse import urlsplit

from tests.servers import AS_OWNER

PATIENCE_MS = 90_000
VIEWPORT = {"width": 1280, "height": 900}


class Visitor:
    """A context with one page. `errors` holds what its scripts have thrown."""

    def __init__(self, browser, **options):
        self.errors = []
        usual = {"viewport": VIEWPORT, "extra_http_headers": AS_OWNER}
        self.context = browser.new_context(**usual | options)
        self.context.set_default_timeout(PATIENCE_MS)
        self.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.context.on(
            "weberror", lambda failure: self.errors.append(failure.error.stack or failure.error.message)
        )
        self.page = self.context.new_page()


class ReusedVisitor(Visitor):
    """One that serves test after test."""

    def __init__(self, browser):
        super().__init__(browser, service_workers="block")
        self._origins = set()
        self.page.on("framenavigated", self._note_origin)
        self.page.add_init_script(path=Path(__file__).with_name("restart.js"))

    def reset(self):
        """Clear the storage, history and routes, and leave a page that is blank or holds no viewer."""
        page = self.page
        if len(self._origins) != 1 or not page.evaluate("window.stopViewer?.()"):
            for origin in list(self._origins):
                # The app saves its state as it is left, so the storage is cleared from another page.
                page.goto(f"{origin}/robots.txt")
                page.evaluate("localStorage.clear(), sessionStorage.clear()")
            page.goto("about:blank")
            self._origins.clear()
        page.unroute_all(behavior="ignoreErrors")
        page.mouse.move(0, 0)
        tools = self.context.new_cdp_session(page)
        tools.send("Page.resetNavigationHistory")
        tools.detach()

    def _note_origin(self, frame):
        address = urlsplit(frame.url)
        if address.hostname == "127.0.0.1":
            self._origins.add(f"http://{address.netloc}")
