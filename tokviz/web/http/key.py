"""The key by which a local server tells its owner from anyone else who reaches the port."""

import hashlib
import os
import secrets
import sys
from contextlib import suppress
from pathlib import Path

import click
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from tokviz.runtime.trust import WHERE_THE_KEY_IS
from tokviz.web.messages import Refusal

_COOKIE_SECONDS = 400 * 86_400  # Browsers allow no more.


def server_key() -> str:
    """Return `TOKVIZ_KEY`, or else the user's saved key, which is made at the first start."""
    if key := os.environ.get("TOKVIZ_KEY", "").strip():
        return key
    # Not under HF_HOME, which the users of a machine often share.
    file = Path(click.get_app_dir("tokviz"), "key")
    with suppress(OSError, UnicodeError):
        is_private = sys.platform == "win32" or not file.stat().st_mode & 0o077
        if is_private and (key := file.read_text("ascii").strip()):
            return key
    key = secrets.token_hex(24)
    try:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        file.unlink(missing_ok=True)
        file.touch(mode=0o600, exist_ok=False)
        file.write_text(key, "ascii")
    except OSError as error:
        remedy = "To keep one after a restart, set TOKVIZ_KEY."
        print(f"The key cannot be saved in {file}: {error.strerror}. {remedy}", file=sys.stderr)
    return key


class KeyCheck:
    """Finds the key in a request, and moves it from the page's address into a cookie."""

    def __init__(self, key: str) -> None:
        self._digest = _digest(key)
        # Cookies ignore the port, so servers with other keys, as behind two tunnels, need other names.
        self._cookie_name = f"tokviz-{_digest(self._digest)[:8]}"

    def is_owner(self, request: Request) -> bool:
        """Return whether the request has the key. Any other credentials may be meant for a proxy."""
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self._is_key(credentials):
            return True
        cookie = request.cookies.get(self._cookie_name, "")
        return secrets.compare_digest(cookie.encode(), self._digest.encode())

    def redirect(self, request: Request) -> Response:
        """Answer an address that has `?key=` with the cookie, and the same address without the key."""
        if not self._is_key(request.query_params["key"]):
            raise Refusal(403, f"That is not this server's key. {WHERE_THE_KEY_IS}")
        query = request.url.remove_query_params("key").query
        # The address is relative and the cookie has no Path, so that both follow a proxy's prefix.
        response = RedirectResponse(f"./?{query}" if query else "./", 303)
        cookie = f"{self._cookie_name}={self._digest}; Max-Age={_COOKIE_SECONDS}; HttpOnly"
        if request.headers.get("sec-fetch-dest") == "iframe":  # An editor's frame gets no other kind.
            cookie += "; SameSite=None; Secure; Partitioned"
        elif request.url.scheme == "https":
            cookie += "; SameSite=Lax; Secure"
        else:
            cookie += "; SameSite=Lax"
        response.headers["Set-Cookie"] = cookie
        return response

    def _is_key(self, candidate: str) -> bool:
        return secrets.compare_digest(_digest(candidate.strip()), self._digest)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="surrogatepass")).hexdigest()
