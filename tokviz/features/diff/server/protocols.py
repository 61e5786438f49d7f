"""What llama.cpp and vLLM are asked for the ids of a text and of a chat. Neither runs its model for it."""

from contextlib import suppress
from typing import Any, NamedTuple

from tokviz.backends import byte_level
from tokviz.features.diff.server.connection import Connection, Refused
from tokviz.runtime.errors import Unsupported

MOST_IDS = 2**21  # Several times the largest vocabulary.
# How a server spells a token: by its bytes, by a piece whose bytes are not known, or not at all.
Spelling = bytes | str | None


class Answer(NamedTuple):
    ids: list[int]
    spellings: list[Spelling]


class LlamaCpp:
    """llama.cpp's `llama-server`."""

    name = "llama.cpp"

    def __init__(self, connection: Connection, props: dict[str, Any]) -> None:
        self._connection = connection
        self.template = template if isinstance(template := props.get("chat_template"), str) else None
        roles = {role: props.get(role) for role in ("bos_token", "eos_token")}
        self.roles = {role: _text(token) for role, token in roles.items() if token and isinstance(token, str)}

    def tokenize(self, text: str, add_special: bool = False, parse_special: bool = True) -> Answer:
        options = {"add_special": add_special, "parse_special": parse_special, "with_pieces": True}
        answer = self._connection.ask("/tokenize", {"content": text, **options})
        with suppress(TypeError, KeyError, ValueError):
            tokens = answer["tokens"]
            pieces = [token["piece"] for token in tokens]  # Text, or a list of bytes that are not UTF-8.
            spellings = [each.encode() if isinstance(each, str) else bytes([*each]) for each in pieces]
            return _checked(self._connection, [token["id"] for token in tokens], spellings)
        raise self._connection.other_kind("/tokenize")

    def chat(self, request: dict[str, Any]) -> Answer:
        prompt = self._connection.ask("/apply-template", request).get("prompt")
        if not isinstance(prompt, str):
            raise self._connection.other_kind("/apply-template")
        # As for a completion. The server takes the template's BOS off the prompt if it adds one here.
        return self.tokenize(_text(prompt), add_special=True)


class Vllm:
    """vLLM's OpenAI-compatible server. It tells neither its template nor its special tokens."""

    name = "vLLM"

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.template = None
        self.roles: dict[str, str] = {}
        self._is_byte_level = False
        pieces = self.tokenize("a é").spellings
        self._is_byte_level = "".join(map(str, pieces)).endswith(byte_level.piece_of(" é".encode()))

    def tokenize(self, text: str, add_special: bool = False, parse_special: bool = True) -> Answer:
        if not parse_special:
            raise Unsupported("vLLM always reads typed special tokens as special. Compare them that way.")
        return self._ask({"prompt": text, "add_special_tokens": add_special})

    def chat(self, request: dict[str, Any]) -> Answer:
        return self._ask(request)  # Its defaults are those of a chat completion.

    def _ask(self, request: dict[str, Any]) -> Answer:
        answer = self._connection.ask("/tokenize", request | {"return_token_strs": True})
        ids, pieces = answer.get("tokens"), answer.get("token_strs")
        if not isinstance(ids, list) or answer.get("count") != len(ids):
            raise self._connection.other_kind("/tokenize")
        pieces = pieces if isinstance(pieces, list) else [None] * len(ids)  # Older versions give none.
        return _checked(self._connection, ids, list(map(self._spelling, pieces)))

    def _spelling(self, piece: Any) -> Spelling:
        if not isinstance(piece, str) or "\ufffd" in piece:  # Part of a character, with its bytes lost.
            return None
        return byte_level.bytes_of(_text(piece)) if self._is_byte_level else _text(piece)


def server_at(connection: Connection) -> LlamaCpp | Vllm:
    """Return the kind of server that answers. Only llama.cpp has `/props`."""
    try:
        return LlamaCpp(connection, connection.ask("/props"))
    except Refused as refusal:
        if refusal.status != 404:
            raise
    return Vllm(connection)


def _checked(connection: Connection, ids: list[Any], spellings: list[Any]) -> Answer:
    if len(ids) != len(spellings) or not all(type(each) is int and 0 <= each < MOST_IDS for each in ids):
        raise connection.other_kind("/tokenize")
    return Answer(ids, spellings)


def _text(sent: str) -> str:
    """Return a string of JSON without the lone surrogates that it may hold."""
    return sent.encode(errors="replace").decode()
