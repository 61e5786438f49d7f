from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.servers import AS_OWNER, chromium, running_server

PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
def server():
    """Local mode, shared by all tests: `.url`, `.models`, `.log()`."""
    with running_server() as running:
        yield running


@pytest.fixture
def start_server():
    """A server for one test: `start_server("--public", env={"TOKVIZ_MAX_JOBS": 1})`."""
    with ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(running_server(*flags, **options))


# Playwright keeps an event loop running in this thread, so it must end before other packages' tests.
@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def new_page(browser):
    """A blank page of a new visitor, given Playwright's context options. A script's error fails the test."""
    errors = []
    with ExitStack() as stack:

        def open_page(**options):
            usual = {"viewport": {"width": 1280, "height": 900}, "extra_http_headers": AS_OWNER}
            context = browser.new_context(**usual | options)
            stack.callback(context.close)
            context.set_default_timeout(PATIENCE_MS)
            context.on(
                "weberror", lambda failure: errors.append(failure.error.stack or failure.error.message)
            )
            return context.new_page()

        yield open_page
    assert errors == []


@pytest.fixture
def page(new_page):
    """Blank: go on with `page.goto(server.url)`."""
    return new_page()
