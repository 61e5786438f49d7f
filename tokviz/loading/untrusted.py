"""Guard against untrusted tokenizer files: disarm their configuration, and try them in a worker first."""

import json
import re
from dataclasses import replace
from pathlib import Path
from posixpath import basename
from typing import Any

from tokviz.backends.transformers.configuration import parse_object, stop_ids_in, vocab_size_in
from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.access import Location
from tokviz.loading.folders import read_location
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
    """Return whether the file must be disarmed. Case is ignored, as on some file systems."""
    return basename(path).casefold() in ("tokenizer_config.json", "special_tokens_map.json", "config.json")


def disarmed(path: str, written: bytes) -> bytes:
    """Return a configuration file with only numbers, switches and the texts known to be plain data.

    transformers hands every key to the tokenizer's class, which opens those that name a file.
    """
    if basename(path).casefold() != "config.json":
        values = parse_object(written, path)
        return json.dumps({key: value for key, value in values.items() if _is_harmless(key, value)}).encode()
    try:
        values = parse_object(written, path)
    except LoadError:
        return b""  # Still damaged, and whoever reads it judges whether that matters.
    safe = {key: values[key] for key in ("model_type", "model_name") if isinstance(values.get(key), str)}
    if size := vocab_size_in(values):
        safe["vocab_size"] = size
    if stops := stop_ids_in(values):
        safe["eos_token_id"] = stops[0] if len(stops) == 1 else stops
    if safe.get("model_type") == "rag":  # Its class loads further folders.
        del safe["model_type"]
    if _is_harmless("tokenizer_class", values.get("tokenizer_class")):
        safe["tokenizer_class"] = values["tokenizer_class"]
    return json.dumps(safe).encode()


def _is_harmless(key: str, value: Any) -> bool:
    if key == "tokenizer_class":  # Any other name would be looked up among all of transformers.
        return isinstance(value, str) and bool(_TOKENIZER_CLASS.fullmatch(value))
    if _PLAIN_DATA.fullmatch(key):
        return True
    return isinstance(value, int | float | None) and not _MAY_BE_OPENED.fullmatch(key)


def try_in_worker(location: Location) -> list[Path]:
    """Load and use a tokenizer in a worker, and return the files of its vocabulary.

    Raise LoadError if it fails, hangs or fills the memory.
    """
    settings = location.access.settings
    memory = min(settings.max_worker_bytes, settings.max_memory_bytes)  # It must then fit in the server.
    try:
        return pool.run(replace(budgets.untrusted(settings), memory=memory), _trial, location)
    except Stopped as error:
        raise LoadError(f"{location.path} could not be tried out. {error} Check its files.") from None


def _trial(location: Location) -> list[Path]:
    """Encode a text and read its pieces and losses, which runs everything that the page will."""
    with library_failure(
        LoadError, f"{location.path} is not a working tokenizer ({{cause}}). Save it again."
    ):
        found = read_location(location)
        tokens = Tokenizer(str(location.path), found.backend).encode(_TEXT)
        _ = tokens.pieces, tokens.losses
    return list(found.files)
