"""One visitor of a running server, through its real HTTP routes."""

import html
import itertools
import json
import secrets
import struct

import httpx
import numpy as np

from tests.servers import KEY

SWITCHES = {"addSpecial": True, "parseSpecial": True, "chips": False, "limit": 0}
_numbers = itertools.count(1)


class Refused(Exception):
    """The server's message."""


class Visitor(httpx.Client):
    """The server believes X-Forwarded-For from loopback, so each visitor has an address of their own."""

    def __init__(self, server, key=KEY):
        high, low = divmod(next(_numbers), 256)
        headers = {"X-Forwarded-For": f"198.18.{high}.{low}"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        super().__init__(base_url=server.url, headers=headers, timeout=120, trust_env=False, verify=False)
        self.session = secrets.token_hex(6)

    def tokenize(self, *arguments):
        """`/tokenize`, as curl would call it."""
        return self.answer(self.ask(*arguments))

    def ask(self, source, text, add_special=True, parse_special=True):
        data = [source, text, add_special, parse_special]
        return _accepted(self.post_json("gradio_api/call/tokenize", {"data": data})).json()["event_id"]

    def answer(self, event_id):
        lines = _accepted(self.get(f"gradio_api/call/tokenize/{event_id}")).text.strip().split("\n")
        data = json.loads(lines[-1].removeprefix("data: "))
        if lines[-2] != "event: complete":
            raise Refused(html.unescape(str(data["error"] if isinstance(data, dict) else data)))
        return data[0]

    def call(self, name, **data):
        """One of the Tokenize tab's routes, as its script calls it."""
        return _unpacked(_accepted(self.post_json(f"viewer/{name}", data)).content)

    def draw(self, source, content, add_special=True, parse_special=True, mode="text"):
        """What the page gets for a whole text."""
        switches = SWITCHES | {"addSpecial": add_special, "parseSpecial": parse_special}
        return self.call("tokenize", sources=[source], mode=mode, content=content, **switches)["drawings"][0]

    def edit(self, source, totals, edit):
        """What it gets for an edit (`edits.edit_at`): a patch, or None."""
        return self.call("edit", sources=[source], totals=[totals], **edit, **SWITCHES)["patch"]

    def upload_tokenizer(self, name, data):
        return self.call("upload", names=[name], paths=[self.upload(name, data)])["source"]

    def upload(self, name, data):
        """The file's path on the server."""
        return _accepted(self.post("gradio_api/upload", files={"files": (name, data)})).json()[0]

    def post_json(self, route, body):
        """Unlike httpx's own JSON, this can hold a lone surrogate."""
        return self.post(route, content=json.dumps(body), headers={"Content-Type": "application/json"})


def _accepted(response):
    if not response.is_success:
        raise Refused(response.json()["error"])
    return response


def _unpacked(body):
    """The inverse of `to_bytes` in web/viewer/drawing.py."""
    head_length, columns_start = struct.unpack_from("<II", body)

    def read(value):
        if "error" in value:
            raise Refused(value["error"])
        if "column" not in value:
            return value
        column = np.frombuffer(body, value["column"], value["length"], columns_start + value["start"])
        return column.cumsum() if value["steps"] else column

    return json.loads(body[8 : 8 + head_length], object_hook=read)


def refusal(call, *arguments):
    """The message with which the call is refused."""
    try:
        answer = call(*arguments)
    except Refused as error:
        return str(error)
    raise AssertionError(f"Not refused: {str(answer)[:300]}")
