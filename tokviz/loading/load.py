"""From a source to a Tokenizer."""

import math
import os
from collections import Counter
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from pathlib import Path

from tokviz.backends.raw_bytes import BytesBackend
from tokviz.backends.tiktoken import encodings
from tokviz.core.backend import Backend
from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.access import Access, errors_naming
from tokviz.loading.cache import Loaded, Stamps, TokenizerCache, stamps_of
from tokviz.loading.file_names import TEMPLATE_FOLDER, is_weights
from tokviz.loading.folders import Location, narrowed, read_location
from tokviz.loading.hub.cache import note_file, own_root, roots, trim_own_cache
from tokviz.loading.hub.fetch import Fetched, fetch
from tokviz.loading.hub.name import HubName, HubUnavailable, RepositoryMissing
from tokviz.loading.objects import IN_MEMORY, TokenizerObject, name_of, snapshot_of
from tokviz.loading.sources import (
    BuiltIn,
    Target,
    closest_choice,
    is_trusted,
    published_source,
    resolve,
    unpublished,
)
from tokviz.loading.untrusted import try_in_worker
from tokviz.loading.uploads import Upload
from tokviz.runtime.errors import InputError, LoadError, TokvizError, library_failure
from tokviz.runtime.settings import MB
from tokviz.runtime.trust import TRANSFORMERS, WHERE_THE_KEY_IS
from tokviz.runtime.workers import budgets, pool

Source = str | Path | Tokenizer | TokenizerObject

_cache = TokenizerCache()


# Estimates of the memory that a loaded tokenizer and its tables take.
_MEMORY_PER_FILE_BYTE = 30
_MEMORY_PER_PIECE = 300
_MEMORY_WITHOUT_FILE = 200 * MB
_WHOLE_MODEL = 100 * MB  # A larger file holds weights, and its size says nothing.
_SMALL_FILE = 100_000


def load(
    source: Source,
    *,
    models: str | Path | None = None,
    trust_remote_code: bool = False,
    pattern: str | None = None,
) -> Tokenizer:
    """The tokenizer at a path, under `models/`, built in, or on the Hub; or a copy of another library's."""
    return load_with(source, Access.local(models, trust_remote_code, pattern))


def load_with(source: Source, access: Access | None = None) -> Tokenizer:
    """Cheap to call again: a tokenizer is read anew only when its files change, or its lookup expires."""
    if isinstance(source, Tokenizer):
        return source
    if not isinstance(source, str | os.PathLike):
        return _load_object(source, access or Access.local())
    allowed, written = access or Access.local(), os.fspath(source).strip()
    name = written.removeprefix(TRANSFORMERS).strip()
    target = resolve(name, allowed)

    def read() -> Loaded:
        opened = open_target(target, name, allowed, written.startswith(TRANSFORMERS))
        watched = opened.files_read if isinstance(target, Path | HubName) else {}
        tokenizer = Tokenizer(written, opened.backend, opened.file, is_trusted(target, allowed))
        return Loaded(tokenizer, opened.memory, watched, opened.expires)

    return _cache.get((written, target, allowed), _stamp(target, allowed), read, allowed.settings)


def load_each(sources: Sequence[Source], access: Access | None = None) -> list[Tokenizer | TokvizError]:
    """Load in parallel; one that fails has its error in its place."""
    settings = (access or Access.local()).settings
    if len(sources) > (most := settings.max_tokenizers) and not settings.trust.may_hold_up_others:
        raise InputError(
            f"{len(sources)} tokenizers are more than the {most} that this server holds at once. Pick fewer."
        )

    with ThreadPoolExecutor(8) as pool:
        loads = [pool.submit(copy_context().run, load_or_error, source, access) for source in sources]
        return _told_apart([each.result() for each in loads])


def load_or_error(source: Source, access: Access | None) -> Tokenizer | TokvizError:
    try:
        return load_with(source, access)
    except TokvizError as error:
        return error


def default_tokenizer(access: Access) -> tuple[Tokenizer, str | None]:
    """The tokenizer that the page opens on. Where that cannot be had: `bytes`, and why."""
    try:
        return load_with(access.settings.tokenizer, access), None
    except TokvizError as error:
        fallback = load_with(published_source("bytes", access), access)
        return fallback, f"Showing the built-in bytes tokenizer instead. {error}"


def _load_object(held: TokenizerObject, access: Access) -> Tokenizer:
    """Cached by what the object holds now, since it may have been changed since the last call."""
    name = name_of(held)
    with library_failure(
        LoadError, f"{name} cannot be copied ({{cause}}). Save it, and give its path instead."
    ):
        snapshot = snapshot_of(held)

        def read() -> Loaded:
            return Loaded(Tokenizer(name, snapshot.backend()), snapshot.memory, {})

        return _cache.get((name, snapshot.digest), None, read, access.settings)


def _told_apart(rows: list[Tokenizer | TokvizError]) -> list[Tokenizer | TokvizError]:
    """Objects of one name get their places in the list, as in `gpt2 (in memory) #2`."""
    names = Counter(row.source for row in rows if isinstance(row, Tokenizer))
    return [
        Tokenizer(f"{row.source} #{place}", row.backend)
        if isinstance(row, Tokenizer) and row.source.endswith(IN_MEMORY) and names[row.source] > 1
        else row
        for place, row in enumerate(rows, 1)
    ]


def _stamp(target: Target, access: Access) -> Hashable:
    """Changes with the target's configuration, and with any file that could be read in place of another.

    The cache itself watches the vocabulary files that were read, whatever their names. An upload's files
    never change, and a repository's expire.
    """
    if isinstance(target, HubName):
        return tuple(roots(target, access))
    if not isinstance(target, Path):
        return None
    try:
        path = narrowed(target)
        if path.is_dir():
            files = [*path.iterdir(), *path.glob(f"{TEMPLATE_FOLDER}/*")]
        else:
            files = [path, path.with_name("merges.txt"), path.with_name("vocab.json")]
        watched = [file for file in files if (file == path or _may_be_read(file)) and file.is_file()]
    except (OSError, LoadError):
        return object()  # Loading will say what is wrong.
    return frozenset(stamps_of(watched).items())


def _may_be_read(file: Path) -> bool:
    """A training run keeps rewriting its weights and logs beside the tokenizer."""
    return not (is_weights(file.name) or file.name.startswith((".", "events.")) or file.suffix == ".log")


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
            place = target.location(access, through_transformers)
            with errors_naming(target.label, access, target.folder, place.path):
                if through_transformers:  # It was tried when it was stored, but not this way.
                    try_in_worker(place)
                return _open(place)
    with errors_naming(source.rstrip("/"), access, target):
        return _open(Location(target, access, through_transformers))


def _open(place: Location) -> Opened:
    found = read_location(place)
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
        with errors_naming(name.repository, access, *roots(name, access)):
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
    place = Location(snapshot.folder / path, access, through_transformers, name.repository)
    with errors_naming(str(replace(name, path="", tag="")), access, snapshot.folder, snapshot.root):
        if not is_trusted(name, access):
            try_in_worker(place)
        opened = _open(place)
    file = f"{path}/{opened.file}" if path and place.path.is_dir() else opened.file
    return replace(opened, file=file, files_read=watched, expires=fetched.expires)
