from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.browser.visitors import PATIENCE_MS, VIEWPORT, ReusedVisitor, Visitor
from tests.servers import chromium, running_server

expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def server():
    """Local mode, shared by all tests: `.url`, `.models`, `.log()`."""
    with running_server() as running:
        yield running


@pytest.fixture(scope="session")
def public_server():
    """Public mode, shared by all tests."""
    with running_server("--public", "-t", "bytes") as running:
        yield running


@pytest.fixture
def start_server():
    """A server for one test: `start_server("--public", env={"TOKVIZ_MAX_JOBS": 1})`. It takes seconds."""
    with ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(running_server(*flags, **options))


# Playwright keeps an event loop running in this thread, so it must end before other packages' tests.
@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def idle_visitors(browser):
    return []


@pytest.fixture
def new_page(browser, idle_visitors, request):
    """The page of a new visitor, given Playwright's context options. A script's error fails the test.

    The page is an earlier test's, reset, unless the test starts a server, gives an option other than
    `viewport`, or says `fresh=True`. Say that for what a reset leaves, such as an init script or a listener.
    """
    visitors = []

    def give_back(visitor):
        if not visitor.page.is_closed():
            visitor.reset()
            idle_visitors.append(visitor)

    with ExitStack() as stack:

        def open_page(fresh=False, viewport=VIEWPORT, **options):
            if fresh or options or "start_server" in request.fixturenames:
                visitor = Visitor(browser, viewport=viewport, **options)
                stack.callback(visitor.context.close)
            else:
                visitor = idle_visitors.pop() if idle_visitors else ReusedVisitor(browser)
                stack.callback(give_back, visitor)
                visitor.page.set_viewport_size(viewport)
            visitor.errors.clear()
            visitors.append(visitor)
            return visitor.page

        yield open_page
    assert [error for visitor in visitors for error in visitor.errors] == []


@pytest.fixture
def page(new_page):
    """Go on with `page.goto(server.url)` or `Viewer(page, server)`."""
    return new_page()
