"""From what a source names to its backend, with errors that speak of the source and not of the disk."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tokviz.backends import tiktoken_names
from tokviz.backends.raw_bytes import BytesBackend
from tokviz.core.backend import Backend
from tokviz.core.errors import LoadError, TokvizError, library_failure
from tokviz.core.settings import MB
from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.access import Access
from tokviz.loading.catalog import WELL_KNOWN, choices
from tokviz.loading.folders import Place, read_place
from tokviz.loading.hub import fetch
from tokviz.loading.hub_cache import repository_root, trim_public_cache
from tokviz.loading.hub_client import HubClient, RepositoryMissing
from tokviz.loading.hub_gguf import read_remote_gguf
from tokviz.loading.hub_name import HubName
from tokviz.loading.resolve import BuiltIn, Target
from tokviz.loading.upload_store import Upload

# A loaded tokenizer and its tables take about this many times the size of its file.
_MEMORY_PER_BYTE = 30
# The size assumed where there is no file, or where the file is a whole model.
_LARGE_VOCABULARY = 10 * MB
_LARGEST_VOCABULARY = 100 * MB
_TRIAL_SECONDS = 60
_TRIAL_TEXT = "Hello, wörld! 你好 🍵\n  12345 " + "a" * 40 + "!"


@dataclass(frozen=True)
class Opened:
    backend: Backend
    file: str | None
    memory: int = _MEMORY_PER_BYTE * _LARGE_VOCABULARY


def open_target(target: Target, source: str, access: Access, through_transformers: bool) -> Opened:
    match target:
        case BuiltIn() if through_transformers:
            raise LoadError(
                f"{source} is built in, and AutoTokenizer does not know it. Leave out transformers:."
            )
        case BuiltIn("bytes"):
            return Opened(BytesBackend(), None, 0)
        case BuiltIn(name):
            return Opened(tiktoken_names.backend_for(name), None)
        case HubName():
            return _open_hub(target, access, through_transformers)
        case Upload():
            with _speaking_of(target.label, target.folder, _without_code(target, access).path):
                return _open(
                    replace(_without_code(target, access), through_transformers=through_transformers)
                )
    with _speaking_of(source.rstrip("/"), target):
        return _open(Place(target, access, through_transformers))


def try_upload(upload: Upload, access: Access) -> None:
    place = _without_code(upload, access)
    with _speaking_of(upload.label, upload.folder, place.path):
        _try_in_worker(place)


def _without_code(upload: Upload, access: Access) -> Place:
    return Place(upload.path, replace(access, trust_remote_code=False))


def _open(place: Place) -> Opened:
    found = read_place(place)
    base = place.path if place.path.is_dir() else place.path.parent
    names = " and ".join(file.relative_to(base).as_posix() for file in found.files)
    size = sum(file.stat().st_size for file in found.files if file.is_file())
    return Opened(
        found.backend, names, _MEMORY_PER_BYTE * (size if size < _LARGEST_VOCABULARY else _LARGE_VOCABULARY)
    )


def _open_hub(name: HubName, access: Access, through_transformers: bool) -> Opened:
    client, root, settings = (
        HubClient(name, access),
        repository_root(name.repository, access),
        access.settings,
    )
    try:
        with _speaking_of(name.repository, root):
            fetched = fetch(name, client, access, whole=through_transformers)
        snapshot = fetched.snapshot
        place = Place(snapshot.folder / fetched.path, access, through_transformers, name.repository)
        with _speaking_of(str(replace(name, path="")), snapshot.folder, root):
            if (
                fetched.path.lower().endswith(".gguf")
                and not place.path.exists()
                and not through_transformers
            ):
                shown = str(replace(name, path=fetched.path))
                return Opened(read_remote_gguf(snapshot, fetched.path, client, shown), fetched.path)
            if settings.public and str(name) not in (settings.tokenizer, *WELL_KNOWN):
                _try_in_worker(place)
            opened = _open(place)
        folder = fetched.path if place.path.is_dir() else ""
        return replace(opened, file=f"{folder}/{opened.file}".lstrip("/"))
    except RepositoryMissing as error:
        raise LoadError(f"{error}{_suggestion(name.repository, access)}") from None
    finally:
        if settings.public:
            trim_public_cache(root, access)


def _suggestion(typed: str, access: Access) -> str:
    from difflib import get_close_matches

    known = choices(access)
    spellings = {each.rpartition("/")[2].lower(): each for each in known} | {
        each.lower(): each for each in known
    }
    close = [spellings[each] for each in get_close_matches(typed.lower(), spellings, 1, 0.8)]
    return f" Did you mean {close[0]}?" if close and close[0] != typed else ""


def _try_in_worker(place: Place) -> None:
    """A stranger's files may hang, crash or fill the memory of whatever reads them."""
    from tokviz.core import workers

    settings = place.access.settings
    seconds = min(_TRIAL_SECONDS, settings.max_job_seconds)
    try:
        workers.run(_trial, place, seconds=seconds, memory=settings.max_worker_bytes)
    except workers.Stopped as error:
        raise LoadError(
            f"{place.path} could not be tried out. {error} Check that it is a tokenizer."
        ) from None


def _trial(place: Place) -> None:
    with library_failure(LoadError, f"{place.path} is not a working tokenizer ({{cause}}). Save it again."):
        tokens = Tokenizer(str(place.path), read_place(place).backend).encode(_TRIAL_TEXT)
        tokens.pieces, tokens.losses  # noqa: B018


@contextmanager
def _speaking_of(name: str, *paths: Path) -> Iterator[None]:
    """Turn any failure into a LoadError in which `name` stands for the paths."""
    try:
        with library_failure(LoadError, f"{name} cannot be loaded ({{cause}}). Check its files."):
            yield
    except RepositoryMissing:
        raise
    except TokvizError as error:
        spellings = sorted(map(str, paths), key=len, reverse=True)
        message = re.sub("|".join(map(re.escape, spellings)), lambda _: name, str(error))
        raise LoadError(message) from error.__cause__
