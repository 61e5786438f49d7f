"""Read the tokenizer that a file or a folder on disk holds."""

import os
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tokviz.backends.class_defaults import ClassDefaults
from tokviz.backends.segmented import with_saved_segmenter
from tokviz.backends.transformers_config import (
    LFS_POINTER,
    Configuration,
    configured,
    read_configuration,
    read_object,
)
from tokviz.backends.vocab_files import read_byte_level_pair, read_wordpiece, vocab_file_kind
from tokviz.core.backend import Backend
from tokviz.core.errors import LoadError
from tokviz.loading import file_names, storage
from tokviz.loading.access import Access
from tokviz.loading.hub_cache import cached_snapshot
from tokviz.loading.recognise import read_file, recognise

_DEEPEST = 4
_MOST_FOLDERS = 200
_MOST_FILES = 200
# Classes, and their model types, that need no vocabulary file.
_WITHOUT_VOCABULARY = re.compile(r"(byt5|canine|perceiver|dia)(tokenizer)?", re.IGNORECASE)


@dataclass(frozen=True)
class Place:
    path: Path
    access: Access
    through_transformers: bool = False
    repository: str | None = None


@dataclass(frozen=True)
class Found:
    backend: Backend
    files: list[Path]  # Those that hold the vocabulary.


def read_place(place: Place) -> Found:
    path = narrowed(place.path)
    if path.is_dir():
        return _read_folder(path, place)
    if place.through_transformers:
        raise LoadError(f"AutoTokenizer reads a folder, and {path} is a file. Name the folder that holds it.")
    return _read_one(path, place.access)


def narrowed(path: Path) -> Path:
    """The folder that is meant, when the path is a configuration file or a folder above the tokenizer's."""
    if not path.is_dir():
        return path.parent if path.name in file_names.CONFIGURATION else path
    if snapshot := cached_snapshot(path):
        path = snapshot.folder
    if (path / "tokenizer.json").is_file():
        return path
    paths: list[str] = []
    for parent, folders, names in islice(os.walk(path, followlinks=True), _MOST_FOLDERS):
        inside = Path(parent).relative_to(path)
        folders[:] = sorted(name for name in folders if name[0] != "." and len(inside.parts) < _DEEPEST)
        paths += [(inside / name).as_posix() for name in names if name[0] != "."]
        if not inside.parts and any(map(file_names.is_vocabulary, paths)):
            break
    return path / file_names.tokenizer_folder(paths, str(path))


def _read_one(file: Path, access: Access) -> Found:
    if not file.is_file():
        raise LoadError(f"{file} is not a regular file. Name a tokenizer's file or folder.")
    kind = None if recognise(file) else vocab_file_kind(file)
    if kind is None:
        return Found(read_file(file, access.pattern), [file])
    if kind == "wordpiece":
        return Found(read_wordpiece(file), [file])
    other, usual = ("merges", "merges.txt") if kind == "ids" else ("ids", "vocab.json")
    partners = [each for each in _readable_files(file.parent) if vocab_file_kind(each) == other]
    partners = [each for each in partners if each.name == usual] or partners
    if len(partners) != 1:
        raise LoadError(
            f"{file} is only part of a tokenizer. It needs its {usual} beside it, "
            "or its tokenizer_config.json; then name the folder, or upload them together."
        )
    pair = [file, partners[0]] if kind == "ids" else [partners[0], file]
    return Found(read_byte_level_pair(*pair), pair)


def _read_folder(folder: Path, place: Place) -> Found:
    access, config, file = place.access, read_configuration(folder), folder / "tokenizer.json"
    if place.through_transformers:
        return _read_with_transformers(folder, config, place)
    if file.is_file():
        backend = read_file(file, access.pattern)
        if config:
            answers, memory = storage.own_folder(access, "classes"), access.settings.max_worker_bytes
            defaults = ClassDefaults(folder.absolute(), place.repository, config.model_type, answers, memory)
            backend = configured(backend, config, defaults)
        return Found(with_saved_segmenter(backend, folder), [file])
    if (
        config
        and (config.class_name or config.model_type or config.has_own_code)
        and _has_what_a_class_needs(folder, config)
    ):
        return _read_with_transformers(folder, config, place)
    candidates = [
        each
        for each in _readable_files(folder)
        if recognise(each) or vocab_file_kind(each) in ("ids", "wordpiece")
    ] or [
        each
        for each in _readable_files(folder)
        if file_names.is_vocabulary(each.name) or file_names.is_gguf(each.name)
    ]
    if len(candidates) > 1:
        raise file_names.several_candidates(str(folder), [each.name for each in candidates])
    if not candidates:
        raise _no_tokenizer(folder)
    return _read_one(candidates[0], access)


def _read_with_transformers(folder: Path, config: Configuration | None, place: Place) -> Found:
    from tokviz.backends.auto_tokenizer import AutoFolder, read_with_transformers

    if config and not _has_what_a_class_needs(folder, config):
        raise _no_tokenizer(folder)
    if (
        config
        and config.has_own_code
        and not place.access.runs_code
        and not (folder / "tokenizer.json").is_file()
    ):
        raise LoadError(
            f"{folder} has no tokenizer.json, and its tokenizer is its own Python code, which was not run. "
            "If you trust that code, load it on your own machine, from its folder or Hub name, "
            "with --trust-remote-code (trust_remote_code=True in Python)."
        )
    _check_vocabulary_files(folder, config)
    origin = AutoFolder(folder.absolute(), place.repository, place.access.runs_code)
    backend, names = read_with_transformers(origin, config.chat_templates if config else {})
    return Found(backend, [folder / name for name in names or ["tokenizer_config.json"]])


def _check_vocabulary_files(folder: Path, config: Configuration | None) -> None:
    """transformers takes a Git LFS pointer for a vocabulary, and a damaged model for a rank file."""
    files = [file for file in _readable_files(folder) if file_names.is_vocabulary(file.name)]
    for file in [file for file in files if file.name == "tokenizer.json"] or files:
        with file.open("rb") as stream:
            head = stream.read(len(LFS_POINTER))
        is_model = file.suffix in (".model", ".spm") and not (config and config.has_own_code)
        if (
            head == LFS_POINTER
            or (not head and file.name != "merges.txt")
            or (is_model and recognise(file) != "rank file")
        ):
            read_file(file)


def _has_what_a_class_needs(folder: Path, config: Configuration) -> bool:
    return (
        config.has_own_code
        or bool(_WITHOUT_VOCABULARY.fullmatch(config.class_name or config.model_type or ""))
        or any(file_names.is_vocabulary(file.name) for file in folder.iterdir())
    )


def _readable_files(folder: Path) -> list[Path]:
    """Those that may be a tokenizer under any name."""
    files = (
        file
        for file in sorted(folder.iterdir())
        if file.name[0] != "."
        and file.name not in file_names.CONFIGURATION
        and not file_names.is_weights(file.name)
        and (file.suffix != ".gguf" or file_names.is_gguf(file.name))
        and file.is_file()
    )
    return list(islice(files, _MOST_FILES))


def _no_tokenizer(folder: Path) -> LoadError:
    if adapter := read_object(folder / "adapter_config.json"):
        base = adapter.get("base_model_name_or_path")
        return LoadError(
            f"{folder} is a LoRA adapter with no tokenizer of its own. "
            f"Use its base model{f': {base}' if base else ''}."
        )
    present = [name for name in ("config.json", "tokenizer_config.json") if (folder / name).is_file()]
    return LoadError(
        f"{folder} has {' and '.join(present)}{' but ' if present else ''}no tokenizer file. "
        "Add tokenizer.json or tokenizer.model, or use the model's Hub name."
    )
