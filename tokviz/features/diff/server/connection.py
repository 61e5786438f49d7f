"""Send JSON to an inference server, with a deadline, and with nothing of the user's but TOKVIZ_SERVER_KEY."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import anyio
import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal

from tokviz.picture.visible import shortened, visible
from tokviz.runtime.errors import LoadError
from tokviz.runtime.settings import MB

_KEY = "TOKVIZ_SERVER_KEY"
# What a client of OpenAI's API is given after the server's own address.
_API_PATH = re.compile(r"/*(/v1(/chat/completions|/completions|/models)?/*)?$")
_BYTES_PER_SECOND = 100_000  # A long text gets more time.
_LARGEST_ANSWER, _ANSWER_PER_BYTE = 10 * MB, 100  # And a longer answer.


class Refused(LoadError):
    """The server answered one request with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@contextmanager
def connection_to(address: str, seconds: int) -> Iterator["Connection"]:
    """Yield a connection to the server at an address, which may lack its scheme or end in `/v1`."""
    url, key = _base_url(address), os.environ.get(_KEY, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise LoadError(f"{_KEY} has characters that no HTTP header can hold. Set it to the key alone.")
    # A bare transport knows no proxy, .netrc, cookie or redirect. It is asynchronous because only that can
    # be stopped at a deadline: a timeout starts again with every byte.
    transport = httpx2.AsyncHTTPTransport(verify=url.startswith("https:"))  # Certificates load slowly.
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(transport):
        yield Connection(url, key, seconds, portal, transport)


def _base_url(address: str) -> str:
    """Return the address that the server's routes are under. No error repeats it, as it may hold a secret.

    >>> _base_url("localhost:8080/llm/v1/")
    'http://localhost:8080/llm'
    """
    try:
        url = httpx2.URL(address if "://" in address else f"http://{address}")
    except (httpx2.InvalidURL, UnicodeError):
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise LoadError("The server's address cannot be read. Write it as in server:http://127.0.0.1:8080.")
    if url.userinfo or url.query:
        raise LoadError(
            f"The server's address has a login or a query. Leave it out, and put a key in {_KEY}."
        )
    return f"{url.scheme}://{url.netloc.decode()}{_API_PATH.sub('', url.raw_path.decode().rstrip('?'))}"


class Connection:
    """Requests to one server, one at a time."""

    def __init__(
        self, url: str, key: str, seconds: int, portal: BlockingPortal, transport: httpx2.AsyncHTTPTransport
    ) -> None:
        self.url = url
        self._key, self._seconds, self._portal, self._transport = key, seconds, portal, transport

    def ask(self, route: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """Return the JSON object that answers a POST of `body` or, without one, a GET."""
        try:
            response, content = self._portal.call(self._exchange, route, body)
        except TimeoutError:
            raise LoadError(
                f"{self.url} did not answer in time. Try again, or raise TOKVIZ_MAX_SERVER_SECONDS."
            ) from None
        except (httpx2.HTTPError, OSError, UnicodeError) as error:
            cause = self._words(str(error) or type(error).__name__)
            raise LoadError(
                f"{self.url} cannot be reached ({cause}). Check the address, and that the server is running."
            ) from None
        try:
            answer = json.loads(content)
        except (ValueError, RecursionError):
            answer = None
        if not response.is_success:
            raise self._failure(route, response, answer)
        if not isinstance(answer, dict):
            raise self.other_kind(route)
        return answer

    def other_kind(self, route: str) -> LoadError:
        return LoadError(
            f"{self.url}{route} does not answer as llama.cpp or vLLM does. Give the address of one of those: "
            "other servers, and gateways that pass on only /v1, cannot be asked for ids."
        )

    async def _exchange(self, route: str, body: dict[str, Any] | None) -> tuple[httpx2.Response, bytearray]:
        headers = {"Accept-Encoding": "identity"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        request = httpx2.Request("POST" if body else "GET", self.url + route, headers=headers, json=body)
        content, sent = bytearray(), len(request.content)
        with anyio.fail_after(self._seconds + sent / _BYTES_PER_SECOND):
            response = await self._transport.handle_async_request(request)
            async for part in response.aiter_raw():
                content += part
                if len(content) > _LARGEST_ANSWER + _ANSWER_PER_BYTE * sent:
                    raise self.other_kind(route)
        return response, content

    def _failure(self, route: str, response: httpx2.Response, answer: Any) -> LoadError:
        status = response.status_code
        if status in (401, 403):
            problem = f"refuses the key in {_KEY}" if self._key else "wants a key"
            return LoadError(f"{self.url} {problem} ({status}). Set {_KEY} to the server's API key.")
        if location := response.headers.get("Location"):
            return LoadError(
                f"{self.url}{route} redirects to {self._words(location)}, and tokviz follows no redirect. "
                "Give the server's own address."
            )
        # Both servers write `{"error": {"message": …}}`. Older versions of vLLM leave out the outer object.
        error = answer.get("error", answer) if isinstance(answer, dict) else None
        message = error.get("message") if isinstance(error, dict) else error
        said = f"{status}: {self._words(str(message))}" if message else str(status)
        if status in (429, 502, 503, 504):
            return LoadError(f"{self.url} is loading, busy or down ({said}). Try again when it is ready.")
        if status in (404, 405, 422, 501):
            return Refused(str(self.other_kind(route)), status)
        return Refused(f"{self.url}{route} answered with an error ({said}). See the server's log.", status)

    def _words(self, text: str) -> str:
        """Return what the server or the network said, fit for a message and without the key."""
        text = text.replace(self._key, _KEY) if self._key else text
        return visible(shortened(" ".join(text.split()).rstrip("."), 200))
