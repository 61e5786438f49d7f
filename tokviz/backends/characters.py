"""A character vocabulary: JSON with `char_to_id`, `id_to_char` and `vocab_size`."""

import json
from collections.abc import Sequence

import numpy as np

from tokviz.backends.typed_specials import PlainTextBackend
from tokviz.core.arrays import Ints, code_points
from tokviz.core.backend import Profile
from tokviz.core.details import roles_by_name
from tokviz.core.vocab import Vocab
from tokviz.runtime import lazy
from tokviz.runtime.errors import LoadError

# Ids index tables, so a file may not scatter a few tokens over millions of them.
_MOST_UNUSED_IDS = 1_200_000


class CharacterBackend(PlainTextBackend):
    """One id per character. Entries of several characters, such as `<unk>`, are the special tokens."""

    library = "tokviz"
    algorithm = "characters"

    def __init__(self, ids: dict[str, int], unknown: str) -> None:
        self._ids = ids
        self._unknown = unknown
        self._specials = {name: token_id for name, token_id in ids.items() if len(name) != 1}
        self.profile = Profile("CharTokenizer", roles_by_name(set(self._specials)) | {"unk_token": unknown})

    def plain_ids(self, texts: Sequence[str]) -> list[Ints]:
        return [self._by_code_point.take(code_points(text), mode="clip") for text in texts]

    def plain_unknowns(self, text: str) -> list[str]:
        return [character for character in text if character not in self._ids]

    def read_vocab(self) -> Vocab:
        by_id = {token_id: piece for piece, token_id in self._ids.items()}
        pieces = [by_id.get(token_id) for token_id in range(max(by_id) + 1)]
        return Vocab(
            pieces=pieces,
            data=[(piece or "").encode() for piece in pieces],
            base_size=len(by_id),
            special_ids=frozenset(self._specials.values()),
            added_ids=frozenset(self._specials.values()),
            unknown_id=self._ids[self._unknown],
        )

    @lazy
    def _by_code_point(self) -> Ints:
        """The id of each code point. The last entry is the unknown id, for all the code points beyond."""
        known = {ord(piece): token_id for piece, token_id in self._ids.items() if len(piece) == 1}
        table = np.full(max(known, default=0) + 2, self._ids[self._unknown], np.int32)
        table[list(known)] = list(known.values())
        return table


def read_characters(data: bytes, name: str) -> CharacterBackend:
    """Check the JSON of a character vocabulary, and return its backend."""
    content = json.loads(data)
    ids = dict(content["char_to_id"])
    "".join(ids).encode()  # JSON can spell half of a character, which no text holds.
    if not all(type(each) is int and 0 <= each < len(ids) + _MOST_UNUSED_IDS for each in ids.values()):
        raise ValueError("char_to_id holds an id that is negative, far too large or not a whole number")
    by_id = {token_id: piece for piece, token_id in ids.items()}
    if len(by_id) < len(ids):
        raise ValueError("char_to_id gives two characters the same id")
    inverse = content.get("id_to_char", {})
    for token_id, piece in enumerate(inverse) if isinstance(inverse, list) else inverse.items():
        if by_id.get(int(token_id), piece) != piece:
            raise ValueError(f"char_to_id and id_to_char disagree about id {token_id}")

    unknown = next((each for each in ids if each.lower() in ("<unk>", "[unk]")), by_id.get(0, "<unk>"))
    if len(unknown) == 1:
        raise LoadError(
            f"{name} has no <unk> for the characters that it lacks, and id 0 is taken. "
            f'Add "<unk>": {max(by_id) + 1} to its char_to_id.'
        )
    return CharacterBackend({unknown: 0} | ids, unknown)
