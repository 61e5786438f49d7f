"""Disarm untrusted configuration files as they are stored.

transformers hands every key of them to the tokenizer's class, which opens those that name a file.
So only numbers, switches and the texts known to be plain data are kept.
"""

import json
import re
from dataclasses import replace
from posixpath import basename
from typing import Any

from tokviz.backends.transformers.configuration import parse_object, stop_ids_in, vocab_size_in
from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.folders import Location, read_location
from tokviz.runtime.errors import LoadError, library_failure
from tokviz.runtime.workers import budgets, pool
from tokviz.runtime.workers.worker import Stopped

_PLAIN_DATA = re.compile(
    r"\w+_tokens?|added_tokens_decoder|chat_template|auto_map|tokviz|never_split|\w+_lang|language(_codes)?"
    r"|task|errors|\w+_side|prepend_scheme|\w*word_tokenizer_type|replace_word_delimiter_char"
    r"|special_tokens_pattern"
)
# To `open`, even a number is a file.
_MAY_BE_OPENED = re.compile(r".*(file|path|dir|spm).*|(.*_)?(vocab|merges)", re.IGNORECASE | re.DOTALL)
_TOKENIZER_CLASS = re.compile(r"(?!Auto|Rag)\w*Tokenizer(Fast|Legacy)?|TokenizersBackend")


_TEXT = "Hello, wörld! 你好 🍵\n  12345 " + "a" * 40 + "!"


def is_configuration(path: str) -> bool:
    """Some file systems ignore the case of a name."""
    return basename(path).casefold() in ("tokenizer_config.json", "special_tokens_map.json", "config.json")


def disarmed(path: str, written: bytes) -> bytes:
    if basename(path).casefold() != "config.json":
        values = parse_object(written, path)
        return json.dumps({key: value for key, value in values.items() if _is_harmless(key, value)}).encode()
    try:
        values = parse_object(written, path)
    except LoadError:
        return b""  # Still damaged, and whoever reads it judges whether that matters.
    kept = {key: values[key] for key in ("model_type", "model_name") if isinstance(values.get(key), str)}
    if size := vocab_size_in(values):
        kept["vocab_size"] = size
    if stops := stop_ids_in(values):
        kept["eos_token_id"] = stops[0] if len(stops) == 1 else stops
    if kept.get("model_type") == "rag":  # Its class loads further folders.
        del kept["model_type"]
    if _is_harmless("tokenizer_class", values.get("tokenizer_class")):
        kept["tokenizer_class"] = values["tokenizer_class"]
    return json.dumps(kept).encode()


def _is_harmless(key: str, value: Any) -> bool:
    if key == "tokenizer_class":  # Any other name would be looked up among all of transformers.
        return isinstance(value, str) and bool(_TOKENIZER_CLASS.fullmatch(value))
    if _PLAIN_DATA.fullmatch(key):
        return True
    return isinstance(value, int | float | None) and not _MAY_BE_OPENED.fullmatch(key)


def try_in_worker(place: Location) -> None:
    settings = place.access.settings
    memory = min(settings.max_worker_bytes, settings.max_memory_bytes)  # It must then fit in the server.
    try:
        pool.run(replace(budgets.untrusted(settings), memory=memory), _trial, place)
    except Stopped as error:
        raise LoadError(f"{place.path} could not be tried out. {error} Check its files.") from None


def _trial(place: Location) -> tuple[list[str], int]:
    """Reading the pieces and the losses runs everything that the page will."""
    with library_failure(LoadError, f"{place.path} is not a working tokenizer ({{cause}}). Save it again."):
        tokens = Tokenizer(str(place.path), read_location(place).backend).encode(_TEXT)
        return tokens.pieces, len(tokens.losses)
