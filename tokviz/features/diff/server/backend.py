"""A server as a backend, whose vocabulary is learned from its answers."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tokviz.core.backend import Backend, IdRows, Profile
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.vocab import Vocab
from tokviz.features.diff.server.protocols import MOST_IDS, Answer, LlamaCpp, Spelling, Vllm
from tokviz.features.diff.vocab import spaced_bytes
from tokviz.runtime import lazy
from tokviz.runtime.errors import LoadError

UNNAMED = "token_id:"  # Before the id of a token whose spelling is not known.


class ServerBackend(Backend):
    """A server's ids. Its vocabulary is the local tokenizer's, but for the ids that it has spelled otherwise.

    So it holds only for ids that the server has sent.
    """

    algorithm = "unknown"

    def __init__(self, server: LlamaCpp | Vllm, local: Tokenizer, is_first: bool) -> None:
        self.server, self.library, self.profile = server, server.name, Profile(server.name, server.roles)
        self.respelled: dict[int, tuple[str, bytes]] = {}  # The piece and the bytes of each such id.
        self.counterpart = np.arange(MOST_IDS, dtype=np.int32)  # As from `counterparts`, so far as is known.
        self._local, self._is_first = local, is_first
        self._local_data = spaced_bytes(local.vocab)
        self._seen: set[int] = set()
        (bare,), framed = self.encode(["a"], True), self.ids_of(server.tokenize("a", add_special=True))
        starts = [at for at in range(len(framed)) if bare and framed[at : at + len(bare)] == bare]
        if not starts:
            raise LoadError(
                f"The server gives no steady ids for the text “a”: {bare}, then {framed}. Check it."
            )
        self.layout = (*framed[: starts[0]], "A", *framed[starts[0] + len(bare) :])

    def encode(self, texts: Sequence[str], parse_special: bool) -> IdRows:
        return [self._encode(text, parse_special) if text else [] for text in texts]

    def ids_of(self, answer: Answer) -> list[int]:
        """Return the ids of an answer, and learn how the server spells them."""
        for token_id, spelling in zip(*answer, strict=True):
            if token_id not in self._seen:
                self._seen.add(token_id)
                self._learn(token_id, spelling)
        return answer.ids

    def read_vocab(self) -> Vocab:
        local = self._local.vocab
        if not self.respelled:
            return replace(local, unknown_id=None)  # A server cannot say what text is behind that token.
        pieces = local.pieces + [None] * (max(self.respelled) + 1 - len(local.pieces))
        data = [self._local_data.get(token_id, b"") for token_id in range(len(pieces))]
        for token_id, spelled in self.respelled.items():
            pieces[token_id], data[token_id] = spelled
        special = local.special_ids.difference(self.respelled)
        return Vocab(pieces, data, len(pieces), special, opening_spaces=local.opening_spaces)

    def _encode(self, text: str, parse_special: bool) -> list[int]:
        ids, spellings = self.server.tokenize(text, False, parse_special)
        if None in spellings and not self._spells(ids, text):
            spellings = [each or f"{UNNAMED}{at}" for at, each in zip(ids, spellings, strict=True)]
        return self.ids_of(Answer(ids, spellings))

    def _spells(self, ids: list[int], text: str) -> bool:
        """Return whether the local vocabulary gives the text back from these ids, as well as from its own."""
        local = self._local
        is_known = all(each in local.vocab for each in ids)
        return is_known and local.decode(ids) in (text, local.encode(text, add_special=False).decoded)

    def _learn(self, token_id: int, spelling: Spelling) -> None:
        local = self._local.vocab
        if token_id in local:
            data = self._local_data[token_id]
            if spelling in (
                None,
                data,
                local.data[token_id],
                local.piece(token_id),
                data.decode(errors="replace"),
            ):
                return
        spelling = f"{UNNAMED}{token_id}" if spelling is None else spelling
        local_id = local.id_of(spelling) if isinstance(spelling, str) else self._local_ids.get(spelling)
        if local_id is not None:
            self.respelled[token_id] = local.piece(local_id), self._local_data[local_id]
            first, second = (token_id, local_id) if self._is_first else (local_id, token_id)
            self.counterpart[first] = second
        else:
            data = spelling.encode() if isinstance(spelling, str) else spelling
            self.respelled[token_id] = data.decode(errors="backslashreplace"), data
            self.spans_known = self.spans_known and isinstance(spelling, bytes)
        vars(self).pop("vocab", None)  # It is read again when it is next needed.

    @lazy
    def _local_ids(self) -> dict[bytes, int]:
        return {data: token_id for token_id, data in self._local_data.items() if data}
