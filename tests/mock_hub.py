"""A Hub on loopback, with the routes, headers and errors that huggingface_hub expects of the real one.

with MockHub() as hub:
    hub.add("org/name", {"tokenizer.json": data}, private=True)
    subprocess.run(..., env=os.environ | hub.environment(tmp_path))  # or hub.use(monkeypatch, tmp_path)
"""

import hashlib
import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote, urlsplit

from huggingface_hub import constants

TOKEN = "hf_mock_token"
TOKEN_WITHOUT_RIGHTS = "hf_without_rights"  # The Hub knows no third.
_LISTING = re.compile(r"/api/models/(.+)/revision/([^/]+)")
_FILE = re.compile(r"/(.+?)/resolve/([^/]+)/(.+)")
_IN_LFS = (".gguf", ".model", ".safetensors")


@dataclass(frozen=True)
class Request:
    path: str
    authorized: bool
    range: str | None
    method: str = "GET"
    token: str | None = None


@dataclass(frozen=True)
class Redirect:
    """In place of a file's bytes, which are `data` and are kept at `location`."""

    location: str
    data: bytes = b"{}"


def rate_limit(remaining, seconds):
    return {
        "RateLimit": f'"api";r={remaining};t={seconds}',
        "RateLimit-Policy": '"fixed window";"api";q=500;w=300',
    }


def error(status, code=None, message=None):
    headers = {"X-Error-Code": code, "X-Error-Message": message, "Content-Type": "application/json"}
    body = json.dumps({"error": message}).encode()
    return status, {name: value for name, value in headers.items() if value}, body


class MockHub:
    def __init__(self):
        self.requests = []
        self.status = None  # Set it, and every request is answered with it.
        self.intercept = lambda request: None  # What it returns is sent in place of the Hub's answer.
        self._revisions = {}
        self._locks = {}
        self._storage = {}
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    @property
    def url_as_another_host(self):
        return self.url.replace("127.0.0.1", "localhost")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def add(self, repository, files, revision="main", private=False, gated=False):
        """`files` maps each path to bytes, text or a Redirect. Returns the commit."""
        files = {path: data.encode() if isinstance(data, str) else data for path, data in files.items()}
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        self._revisions.setdefault(repository, {}).update(dict.fromkeys((revision, commit), (commit, files)))
        self._locks[repository] = "private" if private else "gated" if gated else None
        return commit

    @property
    def downloads(self):
        paths = [each.path for each in self.requests if each.method == "GET"]
        stored = [path.split("/", 3)[3] for path in paths if path in self._storage]
        return [found[3] for found in map(_FILE.fullmatch, paths) if found] + stored

    def environment(self, home):
        """For a new process: this Hub, its token, and empty caches under `home`."""
        return {
            "HF_ENDPOINT": self.url,
            "HF_HUB_OFFLINE": "0",
            "HF_TOKEN": TOKEN,
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_ASSETS_CACHE": str(home / "assets"),
        }

    def use(self, monkeypatch, home):
        """The same for this process, where huggingface_hub has read its variables already."""
        monkeypatch.setenv("HF_TOKEN", TOKEN)
        values = {
            "ENDPOINT": self.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": self.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_OFFLINE": False,
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_ASSETS_CACHE": str(home / "assets"),
        }
        for name, value in values.items():
            monkeypatch.setattr(constants, name, value)

    def answer(self, request):
        """The status, the headers and the body."""
        if request.path == "/api/agent-harnesses":  # huggingface_hub's own request, once in a process.
            return error(404)
        self.requests.append(request)
        if self.status:
            return self.status, rate_limit(0, 42) if self.status == 429 else {}, b""
        if intercepted := self.intercept(request):
            return intercepted
        status, headers, body = self.own_answer(request)
        return status, rate_limit(499, 300) | headers, body

    def own_answer(self, request):
        if request.path in self._storage:
            return _bytes(*self._storage[request.path], request.range)
        if request.token not in (None, TOKEN, TOKEN_WITHOUT_RIGHTS):
            return error(401, message="Invalid credentials in Authorization header")
        listing = _LISTING.fullmatch(request.path)
        found = listing or _FILE.fullmatch(request.path)
        repository = found[1] if found else None
        lock = None if request.authorized else self._locks.get(repository)
        if repository not in self._revisions or lock == "private":
            if request.token:
                return error(404, "RepoNotFound", "Repository not found")
            return error(401, message="Invalid username or password.")
        if unquote(found[2]) not in self._revisions[repository]:
            return error(404, "RevisionNotFound", f"Invalid rev id: {found[2]}")
        commit, files = self._revisions[repository][unquote(found[2])]
        if listing:
            info = {"id": repository, "sha": commit, "siblings": [{"rfilename": path} for path in files]}
            return 200, {"Content-Type": "application/json"}, json.dumps(info).encode()
        if lock == "gated":
            return error(403 if request.token else 401, "GatedRepo")
        status, headers, body = self._file(
            commit, unquote(found[3]), files.get(unquote(found[3])), request.range
        )
        return status, headers | {"X-Repo-Commit": commit}, body

    def _file(self, commit, path, data, wanted):
        if data is None:
            return error(404, "EntryNotFound", "Entry not found")
        if isinstance(data, bytes) and path.endswith(_IN_LFS):
            etag = hashlib.sha256(data).hexdigest()
            data = Redirect(f"/storage/{etag}/{quote(path)}", data)
            # huggingface_hub 1 follows a redirect within a host, and reads these at its end.
            self._storage[data.location] = data.data, {"X-Repo-Commit": commit, "ETag": f'"{etag}"'}
        if isinstance(data, Redirect):
            etag, size = hashlib.sha256(data.data).hexdigest(), str(len(data.data))
            return 302, {"Location": data.location, "X-Linked-Etag": f'"{etag}"', "X-Linked-Size": size}, b""
        etag = hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()
        return _bytes(data, {"ETag": f'"{etag}"', "Content-Type": "text/plain; charset=utf-8"}, wanted)


def _bytes(data, headers, wanted):
    if not wanted:
        return 200, headers, data
    first, last = wanted.removeprefix("bytes=").split("-")
    start, part = int(first), data[int(first) : int(last) + 1 if last else None]
    if not part:
        return 416, {"Content-Range": f"bytes */{len(data)}"}, b""
    return 206, headers | {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(data)}"}, part


class _Server(ThreadingHTTPServer):
    request_queue_size = 64  # Past the default of 5, a connection waits a second.


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        token = self.headers.get("Authorization", "").removeprefix("Bearer ") or None
        request = Request(
            urlsplit(self.path).path, token == TOKEN, self.headers["Range"], self.command, token
        )
        status, headers, body = self.server.hub.answer(request)
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(body))} | headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            with suppress(ConnectionError):  # The client may refuse what it is sent.
                self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
