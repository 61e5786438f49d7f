"""Read the tokenizer that a file or a folder on disk holds."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from tokviz.backends.segmented import with_saved_segmenter
from tokviz.backends.tokenizer_json.vocab_files import (
    check_whole,
    read_byte_level_pair,
    read_wordpiece,
    vocab_file_kind,
)
from tokviz.backends.transformers.auto_worker import AutoWorker
from tokviz.backends.transformers.configuration import (
    Configuration,
    read_configuration,
    read_object,
    with_configuration,
    with_lower_case,
)
from tokviz.core.backend import Backend
from tokviz.loading import file_names
from tokviz.loading.access import Access, Location
from tokviz.loading.cache import Stamps, stamps_of
from tokviz.loading.hub.cache import cached_snapshot
from tokviz.loading.recognise import check_copy, read_file, recognise, refuse_other_format
from tokviz.runtime import store
from tokviz.runtime.errors import LoadError
from tokviz.runtime.wording import option
from tokviz.runtime.workers import budgets

_DEEPEST = 4
_MOST_FOLDERS = 200
_MOST_FILES = 200
# Classes, and their model types, that need no vocabulary file.
_WITHOUT_VOCABULARY = re.compile(r"(byt5|canine|perceiver|dia)(tokenizer)?", re.IGNORECASE)
# Vocabularies that no class of transformers reads, or only with a further package.
_FOR_OTHER_LIBRARIES = re.compile(r"tekken.*\.json|.*\.tiktoken|.*\.model\.v\w+")


@dataclass(frozen=True)
class Found:
    """A backend, and the files that its vocabulary was read from."""

    backend: Backend
    files: Stamps  # Those that hold the vocabulary.


def read_location(location: Location) -> Found:
    """Read the tokenizer in a file or folder."""
    path = tokenizer_path(location.path)
    if not path.is_dir():
        if location.access.through_transformers:
            raise LoadError(
                f"AutoTokenizer reads a folder, and {path} is a file. Name the folder that holds it."
            )
        return _read_single_file(path, location.access, {})
    config = read_configuration(path)
    if location.access.through_transformers:
        return _read_with_transformers(path, config, location)
    found = _read_best_file(path, config, location)
    return Found(with_lower_case(found.backend, config), found.files)


def tokenizer_path(path: Path) -> Path:
    """Return the tokenizer's own file or folder, given that, a configuration file or a folder above."""
    if not path.is_dir():
        return path.parent if path.name in file_names.CONFIGURATION and not recognise(path) else path
    if snapshot := cached_snapshot(path):
        path = snapshot.folder
    if (path / "tokenizer.json").is_file():
        return path
    paths: list[str] = []
    for inside, names in _walk(path):
        paths += [(inside / name).as_posix() for name in names]
        if not inside.parts and any(map(file_names.is_vocabulary, paths)):
            break
    return path / file_names.tokenizer_folder(paths, str(path))


def _walk(top: Path) -> Iterator[tuple[Path, list[str]]]:
    """Yield each visible folder, relative to `top`, with the names of its visible files."""
    for parent, folders, names in islice(os.walk(top, followlinks=True), _MOST_FOLDERS):
        inside = Path(parent).relative_to(top)
        folders[:] = sorted(name for name in folders if name[0] != "." and len(inside.parts) < _DEEPEST)
        yield inside, sorted(name for name in names if name[0] != ".")


def _read_single_file(file: Path, access: Access, options: Mapping[str, Any]) -> Found:
    """Read a file by its content. Half of a vocab.json and merges.txt pair brings in the other."""
    refuse_other_format(file)
    check_copy(file)
    alone = stamps_of([file])
    kind = None if recognise(file) else vocab_file_kind(file)
    if kind is None:
        return Found(read_file(file, access.pattern), alone)
    if kind == "wordpiece":
        return Found(read_wordpiece(file, options), alone)
    other, usual = ("merges", "merges.txt") if kind == "ids" else ("ids", "vocab.json")
    partners = [each for each in _readable_files(file.parent) if vocab_file_kind(each) == other]
    partners = [each for each in partners if each.name == usual] or partners
    if len(partners) != 1:
        raise LoadError(
            f"{file} is only part of a tokenizer. It needs its {usual} beside it, "
            "or its tokenizer_config.json; then name the folder, or upload them together."
        )
    check_copy(partners[0])
    pair = [file, partners[0]] if kind == "ids" else [partners[0], file]
    both = stamps_of(pair)
    return Found(read_byte_level_pair(pair[0], pair[1], options), both)


def _read_best_file(folder: Path, config: Configuration | None, location: Location) -> Found:
    """Read a folder's tokenizer.json; else the transformers class that it names; else its one file."""
    access, file = location.access, folder / "tokenizer.json"
    if file.is_file():
        return Found(_read_tokenizer_json(folder, config, location), stamps_of([file]))
    names_a_class = config and (config.class_name or config.model_type or config.has_own_code)
    if config and names_a_class and _has_what_a_class_needs(folder, config):
        return _read_with_transformers(folder, config, location)
    candidates = _candidates(folder)
    if len(candidates) > 1:
        raise file_names.several_candidates(str(folder), [each.name for each in candidates])
    if not candidates:
        raise _no_tokenizer(folder)
    found = _read_single_file(candidates[0], access, config.values if config else {})
    return Found(with_configuration(found.backend, config), found.files) if config else found


def _read_tokenizer_json(folder: Path, config: Configuration | None, location: Location) -> Backend:
    """Read a folder's tokenizer.json, with what its configuration and class add to it."""
    settings = location.access.settings
    backend = read_file(folder / "tokenizer.json", location.access.pattern)
    if not config:
        return backend
    auto = AutoWorker(
        folder=folder.absolute(),
        repository=location.repository,
        model_type=config.model_type,
        has_own_code=config.has_own_code,
        may_run_code=location.access.runs_code,
        cache=store.own_folder(settings, "classes"),
        budget=budgets.checks(settings),
    )
    backend = with_saved_segmenter(with_configuration(backend, config, auto), config.values)
    if config.values or config.model_type:
        backend.auto_tokenizer_ids = auto.ids
    return backend


def _candidates(folder: Path) -> list[Path]:
    """Return the folder's tokenizer files, recognised by content.

    Failing that they are taken by name, so that a damaged file is read and says what is wrong with it.
    """
    files = _readable_files(folder)
    kinds = {file: recognise(file) or vocab_file_kind(file) for file in files}
    # Without merges, a table of ids is as likely to be a classifier's labels.
    others = (None, "merges") if "merges" in kinds.values() else (None, "ids")
    return [file for file in files if kinds[file] not in others] or [
        file for file in files if file_names.is_vocabulary(file.name) or file_names.is_gguf(file.name)
    ]


def _read_with_transformers(folder: Path, config: Configuration | None, location: Location) -> Found:
    """Read a folder with AutoTokenizer, after refusing what that would misread or need to run."""
    from tokviz.backends.transformers.auto_tokenizer import AutoFolder, read_with_transformers

    if config and not _has_what_a_class_needs(folder, config) and not _candidates(folder):
        raise _no_tokenizer(folder)
    needs_own_code = config and config.has_own_code and not (folder / "tokenizer.json").is_file()
    if needs_own_code and not location.access.runs_code:
        raw = next((file for file in _readable_files(folder) if recognise(file)), None)
        raise LoadError(
            f"{folder} has no tokenizer.json, and its tokenizer is its own Python code, which was not run. "
            "If you trust that code, load it on your own machine, from its folder or Hub name, "
            f"with {option('trust_remote_code', True)}."
            + (f" To read its vocabulary without that code, name {raw}." if raw else "")
        )
    _check_vocabulary_files(folder, config)
    origin = AutoFolder(folder.absolute(), location.repository, location.access.runs_code)
    if not location.access.through_transformers:
        check_whole(folder, read_object(folder / "config.json").get("vocab_size"))
        origin = replace(origin, skips_boms=True)
    backend, names = read_with_transformers(origin, config)
    return Found(backend, stamps_of(folder / name for name in names or ["tokenizer_config.json"]))


def _check_vocabulary_files(folder: Path, config: Configuration | None) -> None:
    """Raise LoadError for a damaged vocabulary file.

    transformers takes a Git LFS pointer for a vocabulary, and a damaged model for a rank file.
    """
    files = [file for file in _readable_files(folder) if file_names.is_vocabulary(file.name)]
    for file in [file for file in files if file.name == "tokenizer.json"] or files:
        check_copy(file)
        is_model = file.suffix in (".model", ".spm") and not (config and config.has_own_code)
        if is_model and recognise(file) != "rank file":
            read_file(file)


def _has_what_a_class_needs(folder: Path, config: Configuration) -> bool:
    """Return whether a transformers class could be built from the folder's files."""
    if config.has_own_code or _WITHOUT_VOCABULARY.fullmatch(config.class_name or config.model_type or ""):
        return True
    return any(
        file_names.is_vocabulary(file.name)
        and not _FOR_OTHER_LIBRARIES.fullmatch(file.name)
        and file.is_file()
        and recognise(file) not in ("characters", "bytes")
        for file in folder.iterdir()
    )


def _readable_files(folder: Path) -> list[Path]:
    """Return the folder's files that may be a tokenizer: not hidden, configuration or weights."""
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
    """Return the error for a folder without a tokenizer, or raise one for a file that explains it."""
    for file in sorted(folder.iterdir()):
        if file.is_symlink() and file_names.is_vocabulary(file.name):
            check_copy(file)
    below = [inside / name for inside, names in _walk(folder) for name in names]
    adapters = (read_object(folder / each) for each in below if each.name == "adapter_config.json")
    if adapter := next(adapters, None):
        base = adapter.get("base_model_name_or_path")
        return LoadError(
            f"{folder} is a LoRA adapter with no tokenizer of its own. "
            f"Use its base model{f': {base}' if base else ''}."
        )
    if unnamed := [each.as_posix() for each in below[:_MOST_FILES] if recognise(folder / each)]:
        return LoadError(
            f"{folder} has no tokenizer file under a usual name. Name or upload one of those in it: "
            f"{file_names.listed(unnamed)}."
        )
    for file in _readable_files(folder):
        if file.suffix == ".vocab" or file_names.is_vocabulary(file.name.removesuffix(".gz")):
            refuse_other_format(file)
    present = [name for name in ("config.json", "tokenizer_config.json") if (folder / name).is_file()]
    return LoadError(
        f"{folder} has {' and '.join(present)}{' but ' if present else ''}no tokenizer file. "
        "Add tokenizer.json or tokenizer.model, or use the model's Hub name."
    )
