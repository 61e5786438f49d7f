"""Make a backend through transformers: from a folder with `AutoTokenizer`, or from a tokenizer in memory."""

import codecs
import copy
import hashlib
import logging
import os
import pickle
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

from tokviz.backends.tokenizer_json.backend import JsonBackend
from tokviz.backends.transformers import IMPORT_LOCK
from tokviz.backends.transformers.configuration import (
    USAGE_KEYS,
    Configuration,
    length_limit,
    named_templates,
    token_names,
)
from tokviz.backends.transformers.python_tokenizer import PythonBackend
from tokviz.core.backend import Backend, Profile
from tokviz.runtime.errors import LoadError, library_failure

# transformers converts these for any class that runs on `tokenizers`.
_CONVERTED_FILES = ("tokenizer.json", "tekken.json", "tokenizer.model", "tiktoken.model")
READ_SUFFIXES = (".json", ".txt", ".model", ".spm", ".codes", ".tokenizer", ".tiktoken", ".py")
_LARGEST_COPY = 64 << 20  # A larger file beside a tokenizer is a corpus, or weights.


@dataclass(frozen=True)
class AutoFolder:
    """A folder, and how `AutoTokenizer` is to open it. It can be sent to a worker."""

    folder: Path
    repository: str | None = None
    trust_remote_code: bool = False
    skips_boms: bool = False  # Not where the question is what AutoTokenizer itself makes of the files.

    def open(self) -> Any:
        with IMPORT_LOCK:  # `from_pretrained` imports the tokenizer's class.
            from transformers import AutoTokenizer, TokenizersBackend
            from transformers.models.auto import tokenization_auto

            # AutoTokenizer may pick this class by the repository's name, which a folder does not tell it.
            names = getattr(tokenization_auto, "MODEL_IDS_TO_TOKENIZERS_BACKEND", ())
            by_name = any(fnmatch((self.repository or "").lower(), each) for each in names)
            with (
                library_failure(LoadError, self.failure),
                _without_boms(self.folder) if self.skips_boms else nullcontext(self.folder) as folder,
                _without_tiktoken_copies(folder),
            ):
                return (TokenizersBackend if by_name else AutoTokenizer).from_pretrained(
                    str(folder),
                    trust_remote_code=self.trust_remote_code,
                    local_files_only=not self.trust_remote_code,
                )

    @property
    def failure(self) -> str:
        """The message for `library_failure`."""
        return (
            f"AutoTokenizer cannot load {self.folder} ({{cause}}). "
            "Check that its tokenizer files are all there and whole."
        )


def read_with_transformers(origin: AutoFolder, config: Configuration | None) -> tuple[Backend, list[str]]:
    """Return the folder's backend, and the names of the files that hold its vocabulary."""
    tokenizer = origin.open()
    files = _vocabulary_files(tokenizer, origin.folder)
    profile = profile_of(tokenizer)
    if config:
        profile = replace(
            profile,
            chat_templates=config.chat_templates,
            sentence_transformers_max_length=config.sentence_transformers_max_length,
            **config.model,
        )
    backend: Backend
    with library_failure(LoadError, origin.failure):
        if getattr(tokenizer, "is_fast", False):
            engine = tokenizer.backend_tokenizer
            backend = JsonBackend(engine, profile, "transformers", tokenizer.split_special_tokens)
        else:
            backend = PythonBackend(tokenizer, origin.open, profile)
    marked = [name for name in (*files, "tokenizer_config.json") if _has_bom(origin.folder / name)]
    if marked and origin.skips_boms:
        backend.auto_tokenizer_omits = (
            f"{marked[0]} starts with a byte order mark, which tokviz skips. AutoTokenizer fails on it, "
            "or takes it for text. Save the file as UTF-8 without one."
        )
    return backend, files


def class_profile(folder: Path, repository: str | None) -> Profile:
    """Return the profile that `AutoTokenizer` gives the folder. It runs in a worker."""
    return profile_of(_opened_quietly(AutoFolder(folder, repository, skips_boms=True)))


def class_ids(origin: AutoFolder, texts: Sequence[str]) -> list[list[int]]:
    """Return `AutoTokenizer`'s ids for each text, with the added specials. It runs in a worker."""
    tokenizer = _opened_quietly(origin)
    _vocabulary_files(tokenizer, origin.folder)
    with library_failure(LoadError, "AutoTokenizer loads it, but fails on a text ({cause})."):
        return [list(tokenizer.encode(text)) for text in texts]


def _opened_quietly(origin: AutoFolder) -> Any:
    logging.disable(logging.WARNING)  # Such as that PyTorch is missing.
    return origin.open()


@contextmanager
def _without_boms(folder: Path) -> Iterator[Path]:
    """Yield the folder, or a copy without byte order marks: transformers fails on one, or keeps it."""
    files = [file for file in folder.iterdir() if file.suffix in READ_SUFFIXES and file.is_file()]
    if not any(map(_has_bom, files)):
        yield folder
        return
    with tempfile.TemporaryDirectory() as clean:
        for file in files:
            if file.stat().st_size <= _LARGEST_COPY:
                Path(clean, file.name).write_bytes(file.read_bytes().removeprefix(codecs.BOM_UTF8))
        yield Path(clean)


def _has_bom(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return stream.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8


@contextmanager
def _without_tiktoken_copies(folder: Path) -> Iterator[None]:
    """Afterwards, delete the copies that tiktoken caches when transformers reads a rank file through it.

    Such a copy would outlive an upload, and would be read in place of a file that has changed.
    """
    try:
        yield
    finally:
        default = os.environ.get("DATA_GYM_CACHE_DIR", Path(tempfile.gettempdir(), "data-gym-cache"))
        cache = Path(os.environ.get("TIKTOKEN_CACHE_DIR", default))
        for file in folder.glob("*.model"):
            with suppress(OSError):
                (cache / hashlib.sha1(os.fsencode(file)).hexdigest()).unlink()


def profile_of(tokenizer: Any) -> Profile:
    """Return the profile of a transformers tokenizer, without its chat templates."""
    roles = {role: name for role, name in tokenizer.special_tokens_map.items() if isinstance(name, str)}
    usage = {key: getattr(tokenizer, key) for key in USAGE_KEYS if hasattr(tokenizer, key)}
    usage["additional_special_tokens"] = list(map(str, getattr(tokenizer, "extra_special_tokens", ())))
    return Profile(
        type(tokenizer).__name__,
        roles,
        length_limit(tokenizer.model_max_length),
        sanitize_control_tokens=bool(getattr(tokenizer, "sanitize_control_tokens", False)),
        chat_control_tokens=token_names(getattr(tokenizer, "chat_control_tokens", None)),
        usage=usage,
    )


def _vocabulary_files(tokenizer: Any, folder: Path) -> list[str]:
    """Return the names of the files that hold the vocabulary, and refuse a folder that lacks them.

    Without its files a class loads all the same, as a nearly empty tokenizer.
    """
    own = [name for name in tokenizer.vocab_files_names.values() if name != "tokenizer_config.json"]
    converted = _CONVERTED_FILES if getattr(tokenizer, "is_fast", False) else ()
    if whole := [name for name in converted if (folder / name).is_file()]:
        return whole[:1]
    present = [name for name in own if (folder / name).is_file()]
    missing = [name for name in own if name not in present and name != "tokenizer.json"]
    if (own and not present) or {"merges.txt", "vocab.json"} & set(missing):
        raise LoadError(
            f"{folder} is configured as a {type(tokenizer).__name__} but lacks "
            f"{' and '.join(missing or own)}. Add what is missing, or use the model's Hub name."
        )
    return present


def profile_with_templates(tokenizer: Any, processor_template: Any) -> Profile:
    """Return the profile with its chat templates. A processor's template wins over the tokenizer's."""
    written = processor_template or tokenizer.chat_template or {}
    return replace(profile_of(tokenizer), chat_templates=named_templates(written))


def python_copy(tokenizer: Any, pickled: bytes, profile: Profile) -> Backend:
    """Return a backend on a copy of a tokenizer that is written in Python.

    `pickled` is for workers. Loaded here, it would replace the methods of a class from a notebook.
    """
    return PythonBackend(copy.deepcopy(tokenizer), partial(_unpickled, pickled, list(sys.path)), profile)


def _unpickled(pickled: bytes, import_path: list[str]) -> Any:
    """Unpickle a tokenizer in a worker, whose path may predate the folder of the model's own code."""
    sys.path += [folder for folder in import_path if folder not in sys.path]
    with IMPORT_LOCK:
        return pickle.loads(pickled)
