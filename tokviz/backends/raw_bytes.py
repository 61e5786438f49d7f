"""The built-in `bytes` tokenizer: four special tokens, then one id per byte."""

from collections.abc import Sequence

import numpy as np

from tokviz.backends.typed_specials import PlainTextBackend
from tokviz.core.arrays import Ints
from tokviz.core.backend import Profile
from tokviz.core.details import roles_by_name
from tokviz.core.vocab import Vocab

SPECIALS = ("<pad>", "<bos>", "<eos>", "<unk>")
_BOS, _EOS = 1, 2


class BytesBackend(PlainTextBackend):
    library = "tokviz"
    algorithm = "bytes"
    layout = (_BOS, "A", _EOS)
    pair_layout = (_BOS, "A", _EOS, _BOS, "B", _EOS)
    profile = Profile("ByteTokenizer", roles_by_name(set(SPECIALS)))

    def plain_ids(self, texts: Sequence[str]) -> list[Ints]:
        return [np.frombuffer(text.encode(), np.uint8).astype(np.int32) + len(SPECIALS) for text in texts]

    def read_vocab(self) -> Vocab:
        size = len(SPECIALS) + 256
        return Vocab(
            pieces=[*SPECIALS, *(f"<0x{byte:02X}>" for byte in range(256))],
            data=[*(name.encode() for name in SPECIALS), *(bytes([byte]) for byte in range(256))],
            base_size=size,
            special_ids=frozenset(range(len(SPECIALS))),
            added_ids=frozenset(range(len(SPECIALS))),
            byte_ids=frozenset(range(len(SPECIALS), size)),
        )
