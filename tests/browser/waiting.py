"""Waiting for the page, and making the page wait."""

from contextlib import contextmanager

from tests.servers import wait_until


def until(page, condition):
    """The condition's first true value. Playwright delivers events only while it is being called."""
    return wait_until(lambda: page.wait_for_timeout(1) or condition())


@contextmanager
def recorded_requests(page):
    """The list of the requests that the page makes meanwhile."""
    requests = []

    def record(request):
        requests.append(request)

    page.on("request", record)
    try:
        yield requests
    finally:
        page.remove_listener("request", record)


class Held:
    """Requests to matching addresses wait until the test releases them."""

    def __init__(self, page, pattern, times=None):
        self._page, self._routes = page, []
        page.route(pattern, lambda route: self._routes.append(route), times=times)

    def wait(self, index=0):
        """The page may show a change well before it sends the request."""
        until(self._page, lambda: len(self._routes) > index)

    def release(self, index=0):
        self.wait(index)
        self._routes[index].continue_()
