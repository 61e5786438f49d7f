"""Stands before every route: lets through only those that tokviz uses, within the limits."""

import asyncio
import re
from contextlib import nullcontext
from dataclasses import replace

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tokviz.runtime.settings import Settings, size_in_words
from tokviz.runtime.trust import caller
from tokviz.web.http import bodies
from tokviz.web.http.key import KeyCheck
from tokviz.web.http.origins import check_origin
from tokviz.web.http.refusal import Refusal
from tokviz.web.http.traffic import Traffic, address_of
from tokviz.web.jobs.offload import LONG_BYTES
from tokviz.web.messages import log_failure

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


class Guard:
    """Hands each request on with `scope["settings"]`: the settings, and so the trust, of its caller."""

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
            await refusal.response()(scope, receive, answer)
        elif streaming:  # Gradio's streams send their error and then raise it.
            await send({"type": "http.response.body"})
        return None

    async def _admit(self, path: str, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        headers, address = request.headers, address_of(request.client)
        caller.set(address)
        if not self._open:
            check_origin(headers, self._settings)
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
        """Long texts wait their turn here, where they hold no thread that a keystroke needs."""
        body, fields = await bodies.checked_json(Request(scope, receive))
        held: list[Message] = []

        async def hold(message: Message) -> None:  # A slow reader must not keep the turn.
            held.append(message)

        async with self._large_turn if len(body) > LONG_BYTES else nullcontext():
            await self._app({**scope, "json": fields}, bodies.replaying(body, receive), hold)
        for message in held:
            await send(message)

    def _bounded_text(self, headers: Headers, receive: Receive) -> Receive:
        limit = self._settings.max_text_bytes * _JSON_BYTES_PER_BYTE + _ENVELOPE_BYTES
        return bodies.bounded(receive, headers, limit, self._settings.text_too_large)

    def _bounded_upload(self, headers: Headers, receive: Receive) -> Receive:
        limit = self._settings.max_upload_bytes
        message = (
            f"The upload is over the limit of {size_in_words(limit)}. "
            "Upload less, or raise TOKVIZ_MAX_UPLOAD_BYTES where tokviz runs."
        )
        return bodies.bounded(receive, headers, limit + _ENVELOPE_BYTES, message)

    def _add_headers(self, start: Message, path: str) -> None:
        headers = MutableHeaders(scope=start)
        headers["Content-Security-Policy"] = self._policy
        headers["Referrer-Policy"] = "same-origin"  # The address may name a visitor's upload.
        if path.startswith("/assets/") and start["status"] == 200:  # Their names hold their content's hash.
            headers["Cache-Control"] = "max-age=31536000, immutable"
        else:
            headers["Cache-Control"] = "no-cache" if _STATIC.fullmatch(path) else "no-store"


def _without_prefix(path: str, prefix: str) -> str:
    """A proxy may have taken it off already, and `/tokviz` may be both the prefix and our static files."""
    rest = path.removeprefix(prefix) or "/"
    return rest if any(routes.fullmatch(rest) for routes in (_STATIC, _READ, _JSON, _UPLOAD)) else path
