"""From what a source names to its backend, with errors that speak of the source and not of the disk."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from tokviz.backends.raw_bytes import BytesBackend
from tokviz.backends.tiktoken import encodings
from tokviz.core.backend import Backend
from tokviz.loading.access import Access
from tokviz.loading.cache import Stamps, stamps_of
from tokviz.loading.catalog import closest_choice
from tokviz.loading.folders import Place, read_place
from tokviz.loading.hub.cache import own_root, roots, trim_own_cache
from tokviz.loading.hub.errors import HubUnavailable, RepositoryMissing
from tokviz.loading.hub.fetch import Fetched, fetch
from tokviz.loading.hub.name import HubName
from tokviz.loading.hub.notes import note_file
from tokviz.loading.resolve import BuiltIn, Target, is_trusted, unpublished
from tokviz.loading.untrusted.trial import try_in_worker
from tokviz.loading.uploads.stored import Upload
from tokviz.runtime.errors import LoadError, TokvizError, library_failure
from tokviz.runtime.settings import MB
from tokviz.runtime.trust import WHERE_THE_KEY_IS
from tokviz.runtime.workers import budgets, pool

# Estimates of the memory that a loaded tokenizer and its tables take.
_MEMORY_PER_FILE_BYTE = 30
_MEMORY_PER_PIECE = 300
_MEMORY_WITHOUT_FILE = 200 * MB
_WHOLE_MODEL = 100 * MB  # A larger file holds weights, and its size says nothing.
_SMALL_FILE = 100_000


@dataclass(frozen=True)
class Opened:
    backend: Backend
    file: str | None
    memory: int = _MEMORY_WITHOUT_FILE
    files_read: Stamps = field(default_factory=dict)
    expires: float = math.inf


def open_target(target: Target, source: str, access: Access, through_transformers: bool) -> Opened:
    match target:
        case BuiltIn() if through_transformers:
            raise LoadError(f"{source} is built in, and unknown to AutoTokenizer. Leave out transformers:.")
        case BuiltIn("bytes"):
            return Opened(BytesBackend(), None, 0)
        case BuiltIn(name):
            return Opened(encodings.backend_for(name), None)
        case HubName():
            return _open_hub(target, source, access, through_transformers)
        case Upload():
            place = _place_of(target, access, through_transformers)
            with _speaking_of(target.label, access, target.folder, place.path):
                if through_transformers:  # It was tried when it was stored, but not this way.
                    try_in_worker(place)
                return _open(place)
    with _speaking_of(source.rstrip("/"), access, target):
        return _open(Place(target, access, through_transformers))


def try_upload(upload: Upload, access: Access) -> None:
    place = _place_of(upload, access, through_transformers=False)
    with _speaking_of(upload.label, access, upload.folder, place.path):
        try_in_worker(place)


def _place_of(upload: Upload, access: Access, through_transformers: bool) -> Place:
    return Place(upload.path, replace(access, trust_remote_code=False), through_transformers)


def _open(place: Place) -> Opened:
    found = read_place(place)
    base = place.path if place.path.is_dir() else place.path.parent
    names = " and ".join(file.relative_to(base).as_posix() for file in found.files)
    size = sum(file.stat().st_size for file in found.files if file.is_file())
    if size > _WHOLE_MODEL:
        return Opened(found.backend, names, files_read=found.files)
    # Reading a large vocabulary would double the wait, but a small one may as well show its faults now.
    pieces = len(found.backend.vocab.pieces) if size < _SMALL_FILE else 0
    return Opened(
        found.backend, names, max(size * _MEMORY_PER_FILE_BYTE, pieces * _MEMORY_PER_PIECE), found.files
    )


def _open_hub(name: HubName, source: str, access: Access, through_transformers: bool) -> Opened:
    # A queue of its own, as the trial inside needs one of the untrusted tokenizers' turns.
    downloads = replace(budgets.untrusted(access.settings), name="downloads")
    turn = nullcontext() if is_trusted(name, access) else pool.turn(downloads)
    try:
        with turn:
            return _fetch_and_open(name, access, through_transformers)
    except RepositoryMissing as error:
        raise _with_other_meaning(error, name, source, access) from None
    finally:
        trim_own_cache(own_root(name.repository, access), access)


def _with_other_meaning(missing: RepositoryMissing, name: HubName, source: str, access: Access) -> LoadError:
    """A mistyped relative path is written just like a repository."""
    if error := unpublished(name.repository):
        return error
    first = name.repository.partition("/")[0]
    if access.settings.trust.may_see_paths and Path(first).is_dir():
        return LoadError(f"{missing} If it is a path in the folder {first}: {name} does not exist.")
    lowered = name.repository.lower()
    close = lowered if encodings.is_known(lowered) else closest_choice(name.repository, access)
    error = LoadError(f"{missing} Did you mean {close}?" if close else str(missing))
    if close:
        error.mistyped, error.suggestion = source, close
    return error


def _fetch_and_open(name: HubName, access: Access, through_transformers: bool) -> Opened:
    def fetched(complaint: str = "") -> Fetched:
        with _speaking_of(name.repository, access, *roots(name, access)):
            try:
                return fetch(name, access, through_transformers, complaint)
            except HubUnavailable as error:
                trust = access.settings.trust
                if trust.lacks_key and not trust.may_use_hub_cache(str(name)):
                    hint = f"A copy in the owner's cache needs the server's key. {WHERE_THE_KEY_IS}"
                    raise LoadError(f"{error} {hint}") from error
                raise

    first = fetched()
    before = _files_of(first)
    try:
        return _open_fetched(first, access, through_transformers)
    except LoadError as error:
        with suppress(LoadError):  # A bad download may be the cause.
            if _files_of(mended := fetched(str(error))) != before:
                return _open_fetched(mended, access, through_transformers)
        raise


def _files_of(fetched: Fetched) -> Stamps:
    return stamps_of(fetched.snapshot.folder / path for path in fetched.files)


def _open_fetched(fetched: Fetched, access: Access, through_transformers: bool) -> Opened:
    name, snapshot, path = fetched.name, fetched.snapshot, fetched.path
    # When another process looks the revision up, this one follows.
    note = note_file(own_root(name.repository, access), name.revision)
    watched = stamps_of([note, snapshot.root / "refs" / name.revision])
    if fetched.backend:
        return Opened(fetched.backend, path, files_read=watched, expires=fetched.expires)
    place = Place(snapshot.folder / path, access, through_transformers, name.repository)
    with _speaking_of(str(replace(name, path="", tag="")), access, snapshot.folder, snapshot.root):
        if not is_trusted(name, access):
            try_in_worker(place)
        opened = _open(place)
    file = f"{path}/{opened.file}" if path and place.path.is_dir() else opened.file
    return replace(opened, file=file, files_read=watched, expires=fetched.expires)


@contextmanager
def _speaking_of(name: str, access: Access, *paths: Path) -> Iterator[None]:
    """Turn any failure into a LoadError in which `name` stands for the paths."""
    try:
        with library_failure(LoadError, f"{name} cannot be loaded ({{cause}}). Check its files."):
            yield
    except RepositoryMissing:
        raise
    except TokvizError as error:
        spellings = [re.escape(each) for each in sorted(map(str, paths), key=len, reverse=True)]
        if not access.settings.trust.may_see_paths:  # A library's words may be cut off inside a path.
            spellings.append(rf"(?<!\w){re.escape(str(Path(*paths[0].parts[:2])))}[/\\][^\s)]*")
        raise LoadError(re.sub("|".join(spellings), lambda _: name, str(error))) from error.__cause__
