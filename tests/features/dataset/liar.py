"""A tokenizer whose fast engine is wrong. Workers import it from here."""

import os

import numpy as np
from tokenizers import Tokenizer as Engine

from tokviz.backends.tokenizer_json.backend import JsonBackend
from tokviz.core.tokenizer import Tokenizer


class _Liar(JsonBackend):
    dies = False

    def build_fast_engine(self):
        def encode(texts, parse_special):
            if self.dies:
                os._exit(1)  # As when Rust finds no memory.
            rows = zip(texts, self.encode(texts, parse_special), strict=True)
            return [np.append(ids, ids) if "fib" in text else np.array(ids, int) for text, ids in rows]

        return encode

    def fast_engine_pieces(self):
        return 1


def liar(folder, dies=False):
    """It gives the ids of any text with `fib` in it twice."""
    backend = _Liar(Engine.from_file(str(folder / "tokenizer.json")))
    backend.dies = dies
    return Tokenizer("liar", backend)
