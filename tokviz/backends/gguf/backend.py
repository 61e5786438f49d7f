"""Read the tokenizer in a GGUF model file, and choose the backend that runs it as llama.cpp does.

The reference is llama.cpp at commit f5e6915c2. Two differences are known: a typed `▁` inside a WordPiece
word, and text that only begins like a `t5` vocabulary's user-defined token, which llama.cpp leaves as it is.
"""

from collections.abc import Callable
from typing import Any, BinaryIO

from tokviz.backends.gguf.converted import bpe_backend, word_piece_backend
from tokviz.backends.gguf.metadata import CannotRun, read_metadata
from tokviz.backends.gguf.scored import GgufSentencePiece, GgufUnigram
from tokviz.backends.gguf.vocabulary import Vocabulary
from tokviz.core.backend import Backend
from tokviz.runtime.errors import LoadError, damage_to

_BUILDERS: dict[str, Callable[[Vocabulary], Backend]] = {
    "gpt2": bpe_backend,
    "gemma4": bpe_backend,
    "llama": GgufSentencePiece,
    "t5": GgufUnigram,
    "bert": word_piece_backend,
}


def read_gguf(file: BinaryIO, size: int, name: str) -> Backend:
    """Return the backend for a GGUF file of `size` bytes.

    It calls nothing but `file.read`, and stops within a megabyte of the metadata's end.
    """
    with damage_to(name, "GGUF file"):
        try:
            return _backend(read_metadata(file, size), name)
        except CannotRun as reason:
            raise LoadError(
                f"{name} {reason}. Load the tokenizer of the model that it was made from, "
                "by its Hub name or its tokenizer.json."
            ) from None


def _backend(metadata: dict[str, Any], name: str) -> Backend:
    kind = str(metadata.get("tokenizer.ggml.model", "none"))
    if kind in ("none", "no_vocab"):
        raise LoadError(
            f"{name} holds no vocabulary, as with an adapter, a vision projector or a later part of a "
            "split model. Name the main model file, or its first part."
        )
    if kind not in _BUILDERS:
        raise CannotRun(f"has a vocabulary of the kind {kind[:40]!r}, which tokviz cannot run")
    return _BUILDERS[kind](Vocabulary(metadata))
