"""The guard, which stands before every route and lets through only what tokviz uses, within the limits.

In this order it checks that a request to a local server does not come from another site's page, that its
address is not asking too much, whether it has the owner's key, that its route is open, and that its body is
small and harmless. A check that fails raises a `Refusal`.
"""

import asyncio
import ipaddress
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tokviz.runtime import store
from tokviz.runtime.settings import Settings, size_in_words
from tokviz.runtime.trust import caller
from tokviz.web.http import files
from tokviz.web.http.key import KeyCheck
from tokviz.web.jobs.offload import LONG_BYTES
from tokviz.web.messages import Refusal, log_failure

# A list of what is open, so that a route that a later Gradio adds is closed. Among those left out are its
# proxy, deep links (which save a session's inputs), media streams, run history and code editing.
_STATIC = re.compile(
    r"/((assets|static|tokviz)/.+|theme\.css|favicon\.ico|manifest\.json|sw\.js|robots\.txt)"
)
_READ = re.compile(
    r"/(|config/?|gradio_api/(info/?|openapi\.json|app_id|startup-events|queue/data|upload_progress"
    r"|heartbeat/[\w-]{1,100}|call/(v2/)?tokenize/\w+|file=.+))"
)
_JSON = re.compile(r"/(viewer/\w+|gradio_api/(queue/join|run/\w+|call/(v2/)?tokenize|cancel|reset)/?)")
_UPLOAD = re.compile(r"/gradio_api/upload")

_ENVELOPE_BYTES = 100_000  # For what a request holds beside its text or its files.
_JSON_BYTES_PER_BYTE = 6  # A control character is written \u0000.
_OWN_HOST_ONLY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
# A notebook on this machine, and VS Code. Another site may not frame a local server and borrow its user's
# clicks; a Space is always in a frame.
_LOCAL_FRAMES = "frame-ancestors 'self' localhost:* 127.0.0.1:* vscode-webview: vscode-file:"

_SECONDS_TO_SEND = 120
_LEAST_BYTES_PER_SECOND = 10_000
_MOST_VALUES = 50_000
_MOST_DEPTH = 32
_LONGEST_NAME = 100


class Guard:
    """Middleware that checks each request, and hands it on with its caller's `scope["settings"]`."""

    def __init__(self, app: ASGIApp, settings: Settings, key: str | None) -> None:
        self._app = app
        self._settings = settings
        self._guest_settings = replace(settings, guest=True)
        self._key = KeyCheck(key) if key else None
        self._traffic = Traffic(settings)
        self._large_turn = asyncio.Semaphore(settings.max_large_requests)
        self._open = settings.trust.may_be_called_by_other_sites
        self._policy = _OWN_HOST_ONLY if self._open else f"{_OWN_HOST_ONLY}; {_LOCAL_FRAMES}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        path = _without_prefix(scope["path"], scope.get("root_path", ""))
        scope = {**scope, "path": path, "root_path": ""}  # So that Gradio routes the path that was checked.
        answering = streaming = False

        async def answer(message: Message) -> None:
            nonlocal answering, streaming
            streaming = message.get("more_body", False)
            if message["type"] == "http.response.start":
                answering = True
                self._add_headers(message, path)
            await send(message)

        try:
            return await self._admit(path, scope, receive, answer)
        except ClientDisconnect:
            return None
        except Refusal as error:
            refusal = error
        except Exception as error:  # Gradio's routes raise on what they do not expect, such as an unknown id.
            log_failure(error, self._settings)
            refusal = Refusal(400, "The server could not use this request. Reload the page and try again.")
        if not answering:
            await _response_for(refusal)(scope, receive, answer)
        elif streaming:  # Gradio's streams send their error and then raise it.
            await send({"type": "http.response.body"})
        return None

    async def _admit(self, path: str, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request to the app if every check allows it, or else raise a `Refusal`."""
        request = Request(scope)
        headers, address = request.headers, address_of(request.client)
        caller.set(address)
        if not self._open:
            _check_origin(headers, self._settings)
        self._traffic.count(address)
        reading, posting = scope["method"] in ("GET", "HEAD"), scope["method"] == "POST"
        if self._key and reading and path == "/" and "key" in request.query_params:
            await self._key.redirect(request)(scope, receive, send)
            return
        is_owner = self._key and self._key.is_owner(request)
        scope["settings"] = self._settings if is_owner else self._guest_settings
        if reading and _STATIC.fullmatch(path):  # One page asks for dozens of these at once.
            await self._app(scope, receive, send)
            return
        with self._traffic.opened(address) as turn:
            if reading and _READ.fullmatch(path):
                # The page's query is for its scripts; Gradio would read `page` and `deep_link` from it.
                await self._app({**scope, "query_string": b""} if path == "/" else scope, receive, send)
            elif posting and _UPLOAD.fullmatch(path):
                receive = self._bounded_upload(headers, receive)
                async with turn:
                    await self._app(scope, receive, send)
            elif posting and _JSON.fullmatch(path):
                receive = self._bounded_text(headers, receive)
                async with turn:
                    await self._pass_json(scope, receive, send)
            else:
                raise Refusal(404, "tokviz has no such route. Its page is at /; if you are on it, reload it.")

    async def _pass_json(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Check a JSON body and pass it on. Long ones queue here, where they hold no keystroke's thread."""
        body, fields = await _checked_json(Request(scope, receive))
        buffered: list[Message] = []

        async def buffer(message: Message) -> None:  # A slow reader must not keep the turn.
            buffered.append(message)

        async with self._large_turn if len(body) > LONG_BYTES else nullcontext():
            await self._app({**scope, "json": fields}, _replaying(body, receive), buffer)
        for message in buffered:
            await send(message)

    def _bounded_text(self, headers: Headers, receive: Receive) -> Receive:
        limit = self._settings.max_text_bytes * _JSON_BYTES_PER_BYTE + _ENVELOPE_BYTES
        return bounded(receive, headers, limit, self._settings.text_too_large)

    def _bounded_upload(self, headers: Headers, receive: Receive) -> Receive:
        limit = self._settings.max_upload_bytes
        message = (
            f"The upload is over the limit of {size_in_words(limit)}. "
            "Upload less, or raise TOKVIZ_MAX_UPLOAD_BYTES where tokviz runs."
        )
        return bounded(receive, headers, limit + _ENVELOPE_BYTES, message)

    def _add_headers(self, start: Message, path: str) -> None:
        headers = MutableHeaders(scope=start)
        headers["Content-Security-Policy"] = self._policy
        headers["Referrer-Policy"] = "same-origin"  # The address may name a visitor's upload.
        if path.startswith("/assets/") and start["status"] == 200:  # Their names hold their content's hash.
            headers["Cache-Control"] = "max-age=31536000, immutable"
        else:
            headers["Cache-Control"] = "no-cache" if _STATIC.fullmatch(path) else "no-store"


def _response_for(refusal: Refusal) -> Response:
    headers = {"Retry-After": str(refusal.retry_after)} if refusal.retry_after else None
    # Gradio's page reads "error" on some routes and "detail" on others.
    return JSONResponse({"error": str(refusal), "detail": str(refusal)}, refusal.status, headers)


def _without_prefix(path: str, prefix: str) -> str:
    """Return the path without a proxy's prefix.

    The proxy may have taken it off already, and `/tokviz` may be both the prefix and our static files.
    """
    rest = path.removeprefix(prefix) or "/"
    return rest if any(routes.fullmatch(rest) for routes in (_STATIC, _READ, _JSON, _UPLOAD)) else path


def _check_origin(headers: Headers, settings: Settings) -> None:
    """Refuse a request from another web site's page, since a local server trusts its user with paths."""
    allowed = {_host_name(each) for each in settings.allowed_hosts}
    host = headers.get("host", "").lower()
    # A site can point its own name at this machine, and then counts as the same origin. Nobody can do
    # that with an address or with localhost.
    if not (
        _host_name(host) in {*allowed, "localhost", settings.host.lower()} or _is_ip_address(_host_name(host))
    ):
        raise Refusal(403, "This tokviz does not answer to that host name. Add it to TOKVIZ_ALLOWED_HOSTS.")
    if origin := headers.get("origin"):
        foreign = origin.lower().partition("://")[2] != host and _host_name(origin) not in allowed
    else:  # Images and scripts are fetched without an Origin. Following a link is fine.
        site, mode = headers.get("sec-fetch-site"), headers.get("sec-fetch-mode")
        foreign = site in ("cross-site", "same-site") and mode != "navigate"
    if foreign:
        raise Refusal(
            403,
            "This tokviz does not answer other sites' pages. "
            "If this is its own page, behind a proxy, add the host name to TOKVIZ_ALLOWED_HOSTS.",
        )


def _host_name(header: str) -> str:
    """Return the host in a Host or Origin header, without scheme and port."""
    return re.sub(r"^\w+://|(:\d+)?/?$", "", header.lower())


def _is_ip_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True


@dataclass
class _Visitor:
    turn: asyncio.Semaphore
    open: int = 0


class Traffic:
    """Limits each address's requests: in a minute, open at once, and being worked on.

    It is used from the event loop alone, so it needs no lock.
    """

    def __init__(self, settings: Settings, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings = settings
        self._clock = clock
        self._minute_ends = 0.0
        self._requests: Counter[str] = Counter()
        self._visitors: dict[str, _Visitor] = {}

    def count(self, address: str) -> None:
        """Count a request, and refuse it if the address has made too many this minute."""
        now, limit = self._clock(), self._settings.max_requests_per_minute
        if now >= self._minute_ends:
            self._minute_ends = now + 60
            self._requests.clear()
        self._requests[address] += 1
        if self._requests[address] > limit:
            wait = int(self._minute_ends - now) + 1
            raise Refusal(429, f"Your address made over {limit:,} requests in a minute. Wait {wait} s.", wait)

    @contextmanager
    def opened(self, address: str) -> Iterator[asyncio.Semaphore]:
        """Count a request as open, and yield the semaphore at which the address's requests take turns."""
        settings = self._settings
        visitor = self._visitors.setdefault(
            address, _Visitor(asyncio.Semaphore(settings.max_active_requests))
        )
        if visitor.open >= settings.max_open_requests:
            raise Refusal(429, f"Your address has {visitor.open} requests open. Let some finish first.", 1)
        visitor.open += 1
        try:
            yield visitor.turn
        finally:
            visitor.open -= 1
            if not visitor.open:
                del self._visitors[address]


def address_of(client: tuple[str, int] | None) -> str:
    """Return the address that a client's limits count against: for IPv6, the subscriber's /64.

    uvicorn has already read X-Forwarded-For, if a trusted proxy sent it.
    """
    try:
        address = ipaddress.ip_address(client[0] if client else "")
    except ValueError:
        return "unknown"
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or address.packed[:8].hex())
    return str(address)


def bounded(receive: Receive, headers: Headers, limit: int, message: str) -> Receive:
    """Wrap `receive` so that it refuses a body over `limit` bytes, by its header or by what arrives.

    A body that stalls is refused too, or it would keep its turn and its room on the disk for ever.
    """
    if int(headers.get("content-length", 0)) > limit:
        raise Refusal(413, message)
    size, complete = 0, False
    started: float | None = None

    async def receive_within_limit() -> Message:
        nonlocal size, complete, started
        started = started or time.monotonic()  # Not while it waited for its turn.
        left = started + _SECONDS_TO_SEND + size / _LEAST_BYTES_PER_SECOND - time.monotonic()
        try:
            async with asyncio.timeout(None if complete else left):
                part = await receive()
        except TimeoutError:
            raise Refusal(408, "The request arrived too slowly. Send it again.") from None
        size, complete = size + len(part.get("body", b"")), not part.get("more_body")
        if size > limit:
            raise Refusal(413, message)
        return part

    return receive_within_limit


async def _checked_json(request: Request) -> tuple[bytes, dict[str, Any]]:
    """Return a request's body and its fields, if it is a JSON object that Gradio can safely be given."""
    # Gradio would take a form too, and save its files.
    if not request.headers.get("content-type", "").startswith("application/json"):
        raise Refusal(415, "This route takes JSON. Send it with Content-Type: application/json.")
    body = await request.body()
    try:
        fields = json.loads(body)
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise Refusal(400, "The request is not a JSON object. Send one.")
    _check_values(fields)
    # Gradio keeps these as keys.
    if any(len(str(fields.get(name))) > _LONGEST_NAME for name in ("session_hash", "event_id")):
        raise Refusal(400, f"A session or event is named by at most {_LONGEST_NAME} characters. Use fewer.")
    return body, fields


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Return a `receive` that gives the app a body which has already been read."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive_again() -> Message:
        return unread.pop() if unread else await receive()

    return receive_again


def _check_values(fields: dict[str, Any]) -> None:
    """Refuse too many values, too deep a nesting, and any `path` that is not an upload.

    Gradio walks every value on the event loop, and fetches any `path` that is a URL.
    """
    level: list[Any] = [fields]
    count = 0
    for _ in range(_MOST_DEPTH):
        count += sum(len(value) for value in level if isinstance(value, dict | list))
        if count > _MOST_VALUES:
            break
        inner: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                if isinstance(value.get("path"), str) and not store.temporary_entry_of(value["path"]):
                    raise Refusal(403, files.EXPIRED)
                inner += value.values()
            elif isinstance(value, list):
                inner += value
        if not (level := inner):
            return
    raise Refusal(413, f"The request has over {_MOST_VALUES:,} values or {_MOST_DEPTH} levels. Send less.")
