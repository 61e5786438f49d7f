"""Stand-ins for llama.cpp's and vLLM's servers, with the routes, defaults and errors of their source."""

import json
import threading
from collections import namedtuple
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jinja2
from tokenizers import Tokenizer

Request = namedtuple("Request", "path headers body")
# GPT-2's alphabet: a printable byte is its own letter, and the others follow U+00FF in order.
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTE_OF = {chr(byte): byte for byte in _PRINTABLE}
_BYTE_OF |= {chr(256 + at): byte for at, byte in enumerate(sorted({*range(256)} - {*_PRINTABLE}))}


class MockServer:
    """Records its requests, and answers 404. Set `answer` to a function that takes a request."""

    def __init__(self):
        self.requests = []
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.mock = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.source = f"server:{self.url}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, request):
        """A status, a body and perhaps headers; or raw parts of a response, which are sent one by one."""
        return error(404, "File Not Found")


def error(status, message):
    return status, {"error": {"message": message, "code": status}}


class _Model(MockServer):
    """Serves a folder's tokenizer.json with a chat template. `bos` is added before a text."""

    def __init__(self, folder, template=None, bos=None, prefix=""):
        super().__init__()
        self.engine = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.template, self.bos, self.prefix = template, bos, prefix

    def answer(self, request):
        route = self.routes.get(request.path.removeprefix(self.prefix))
        if not route or not request.path.startswith(self.prefix):
            return super().answer(request)
        try:
            return 200, route(self, request.body)
        except jinja2.TemplateError as failure:
            return error(self.template_status, str(failure))

    def encode(self, text, add_special):
        added = [self.engine.token_to_id(self.bos)] if add_special and self.bos else []
        return added + self.engine.encode(text, add_special_tokens=False).ids

    def render(self, body):
        if self.template is None:
            raise jinja2.TemplateError("There is no chat template.")
        return (
            jinja2.Environment(trim_blocks=True)
            .from_string(self.template)
            .render(body, add_generation_prompt=True)
        )


class MockLlamaCpp(_Model):
    eos = "<|endoftext|>"
    template_status = 500

    def props(self, _):
        return {"chat_template": self.template, "bos_token": self.bos or "", "eos_token": self.eos}

    def tokenize(self, body):
        self.engine.encode_special_tokens = not body.get("parse_special", True)
        ids = self.encode(body["content"], body.get("add_special", False)) if "content" in body else []
        return {
            "tokens": [{"id": at, "piece": self.piece(at)} for at in ids] if body.get("with_pieces") else ids
        }

    def piece(self, token_id):
        data = bytes(map(_BYTE_OF.get, self.engine.id_to_token(token_id)))
        with suppress(UnicodeDecodeError):
            return data.decode()
        return list(data)

    def apply_template(self, body):
        return {"prompt": self.render(body).removeprefix(self.bos or "")}

    routes = {"/props": props, "/tokenize": tokenize, "/apply-template": apply_template}  # noqa: RUF012


class MockVllm(_Model):
    names_tokens = True
    template_status = 400

    def tokenize(self, body):
        is_chat = "messages" in body
        text = self.render(body) if is_chat else body["prompt"]
        ids = self.encode(text, body.get("add_special_tokens", not is_chat))
        is_named = self.names_tokens and body.get("return_token_strs")
        pieces = list(map(self.engine.id_to_token, ids)) if is_named else None
        return {"count": len(ids), "max_model_len": 2048, "tokens": ids, "token_strs": pieces}

    routes = {"/tokenize": tokenize}  # noqa: RUF012


class MockOldVllm(MockVllm):
    names_tokens = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, self.headers, json.loads(sent) if sent else None)
        self.server.mock.requests.append(request)
        answer = self.server.mock.answer(request)
        self.close_connection = not isinstance(answer, tuple)
        with suppress(OSError):  # The client may have given up.
            for part in _parts(*answer) if isinstance(answer, tuple) else answer:
                self.wfile.write(part)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def _parts(status, body, headers=None):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    fields = {"Content-Length": len(data), "Set-Cookie": "visit=1"} | (headers or {})
    lines = [f"HTTP/1.1 {status} -", *(f"{name}: {value}" for name, value in fields.items()), "", ""]
    return ["\r\n".join(lines).encode() + data]
