"""A `tokenizers` pipeline run by fastokens, where that is known to give the same ids."""

import re
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np
from tokenizers import AddedToken, normalizers, pre_tokenizers
from tokenizers import Tokenizer as Engine

from tokviz.backends.tokenizer_json.steps import Parts, Step
from tokviz.core.backend import Encode, IdRows

_STEPS = {"NFC", "Prepend", "Replace", "ByteLevel", "Digits", "Split"}
# The library's regular expressions are Oniguruma's and fastokens' are PCRE2's. They read this much alike.
_ESCAPE = r"\\p\{(?:[LMNPS]|L[ultmo])\}|\\[sSrnt\W]"
_PORTABLE = re.compile(
    rf"(?:{_ESCAPE}|\[(?:{_ESCAPE}|&(?!&)|[^\\\[\]&])++\]|\((?:\?[:!])?|\{{\d+(?:,\d*)?\}}(?![+?])"
    r"|(?<!\()\?|[^\\\[\]{}(?^$.])*+"
)
# Only Oniguruma folds `ß` to `ss`, so case is ignored alike in little but these groups.
_CONTRACTIONS = re.compile(r"\(\?i:(?:'?(?:[sdmt]|\[sdmt\]|ll|ve|re)(?:\||(?=\))))+\)")
# But fastokens takes the first of these for a space, and does not always take the second for an `s`.
_VOWEL_SEPARATOR, _LONG_S = "\u180e", "\u017f"


def may_run(engine: Engine, parts: Parts) -> bool:
    """Return whether fastokens is installed, and known to give this pipeline's ids.

    Every byte needs a piece, as fastokens merges otherwise around a character that has none.
    """
    if parts.model != "BPE" or not find_spec("fastokens"):
        return False
    model = engine.model
    return (
        (parts.byte_level or (model.byte_fallback and _has_every_byte(model)))
        and not (model.continuing_subword_prefix or model.end_of_word_suffix)
        and all(map(_is_read_alike, parts.normalizers + parts.pre_tokenizers))
        and not any(map(_may_be_swallowed, engine.get_added_tokens_decoder().values()))
    )


def built(bare: Engine, parts: Parts, library: Encode) -> Encode | None:
    """Return fastokens' encoder for a pipeline, or None if it refuses the pipeline or would differ.

    `bare` has no post-processor, and may be changed. `library` encodes the texts that fastokens misreads.
    """
    import fastokens

    if _has_piece_without_parts(bare, parts):
        return None
    if not bare.normalizer:  # Without one, it would not match the tokens marked `normalized` last.
        bare.normalizer = normalizers.Sequence([])
    try:
        engine = fastokens.Tokenizer.from_json_str(bare.to_str())
    except ValueError:
        return None

    def encode(texts: Sequence[str], parse_special: bool) -> IdRows:
        flat, bounds = engine.encode_batch_flat(list(texts), split_special_tokens=not parse_special)
        ids = np.frombuffer(flat, "<i4")
        rows = [ids[start:end] for start, end in pairwise(np.frombuffer(bounds, "<u8").tolist())]
        for index, text in enumerate(texts):
            if _VOWEL_SEPARATOR in text or _LONG_S in text:
                rows[index] = np.array(library([text], parse_special)[0], np.int32)
        return rows

    return encode


def _is_read_alike(step: Step) -> bool:
    """Return whether fastokens has this step, and reads its pattern as the library does."""
    pattern = _CONTRACTIONS.sub("a", step.get("pattern", {}).get("Regex", ""))
    return step["type"] in _STEPS and bool(_PORTABLE.fullmatch(pattern))


def _has_every_byte(model: Any) -> bool:
    """Return whether every byte has a fallback piece, or is an ASCII character with its own piece."""
    return all(
        model.token_to_id(f"<0x{byte:02X}>") is not None
        or (byte < 0x80 and model.token_to_id(chr(byte)) is not None)
        for byte in range(256)
    )


def _may_be_swallowed(token: AddedToken) -> bool:
    """Return whether the token strips on its left and starts with white space.

    The library drops white space that one token strips on its right and the next on its left.
    """
    return token.lstrip and token.content[:1].isspace()


def _has_piece_without_parts(engine: Engine, parts: Parts) -> bool:
    """Return whether some piece has a character that is not a piece itself.

    No merge leads to such a piece, but fastokens gives it for its text.
    """
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    if parts.byte_level and None not in map(engine.model.token_to_id, alphabet):
        return False
    pieces = engine.get_vocab(with_added_tokens=False)
    used = set("".join(pieces))
    return not pieces.keys() >= (used.intersection(alphabet) if parts.byte_level else used)
