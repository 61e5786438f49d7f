"""Load a tokenizer from a source: resolve it, fetch and read its files, and cache the result."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from pathlib import Path
from posixpath import dirname, join

from tokviz.backends.raw_bytes import BytesBackend
from tokviz.backends.tiktoken import encodings
from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.access import Access, Location, errors_naming
from tokviz.loading.cache import Loaded, TokenizerCache, stamps_of
from tokviz.loading.file_names import TEMPLATE_FOLDER, is_weights
from tokviz.loading.folders import read_location, tokenizer_path
from tokviz.loading.hub.cache import listing_file, own_root, roots, trim_own_cache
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
from tokviz.runtime.trust import TRANSFORMERS
from tokviz.runtime.workers import budgets, pool

Source = str | Path | Tokenizer | TokenizerObject

_cache = TokenizerCache()

# Estimates of the memory that a loaded tokenizer and its tables take.
_MEMORY_PER_FILE_BYTE = 30
_MEMORY_PER_PIECE = 300
_MEMORY_WITHOUT_FILE = 200 * MB
_WHOLE_MODEL = 100 * MB  # A larger file holds weights too, so its size is no guide.
_SMALL_FILE = 100_000


def load(
    source: Source,
    *,
    models: str | Path | None = None,
    trust_remote_code: bool = False,
    pattern: str | None = None,
) -> Tokenizer:
    """Load a tokenizer from a path, `models/`, the built-ins or the Hub, or copy another library's."""
    return load_with(source, Access.local(models, trust_remote_code, pattern))


def load_with(source: Source, access: Access | None = None) -> Tokenizer:
    """Load a tokenizer with one caller's access. It is cached until its files change or it expires."""
    if isinstance(source, Tokenizer):
        return source
    access = access or Access.local()
    if not isinstance(source, str | os.PathLike):
        return _load_object(source, access)
    written = os.fspath(source).strip()
    if written.startswith(TRANSFORMERS):
        access = replace(access, through_transformers=True)
    target = resolve(_without_prefix(written), access)
    read = partial(_read_target, written, target, access)
    return _cache.get((written, target, access), _stamp(target, access), read, access.settings)


def load_each(sources: Sequence[Source], access: Access | None = None) -> list[Tokenizer | TokvizError]:
    """Load several sources in parallel. One that fails gives its error instead."""
    settings = (access or Access.local()).settings
    if len(sources) > (most := settings.max_tokenizers) and not settings.trust.may_hold_up_others:
        raise InputError(
            f"{len(sources)} tokenizers are more than the {most} that this server holds at once. Pick fewer."
        )

    with ThreadPoolExecutor(8) as pool:
        loads = [pool.submit(copy_context().run, load_or_error, source, access) for source in sources]
        return _with_distinct_names([each.result() for each in loads])


def load_or_error(source: Source, access: Access | None) -> Tokenizer | TokvizError:
    try:
        return load_with(source, access)
    except TokvizError as error:
        return error


def default_tokenizer(access: Access) -> tuple[Tokenizer, str | None]:
    """Return the tokenizer that the page opens on; if that fails to load, `bytes` and a message."""
    try:
        return load_with(access.settings.tokenizer, access), None
    except TokvizError as error:
        fallback = load_with(published_source("bytes", access), access)
        return fallback, f"Showing the built-in bytes tokenizer instead. {error}"


def _with_distinct_names(rows: list[Tokenizer | TokvizError]) -> list[Tokenizer | TokvizError]:
    """Number the in-memory tokenizers that share a name, as in `gpt2 (in memory) #2`."""
    names = Counter(row.source for row in rows if isinstance(row, Tokenizer))
    return [
        Tokenizer(f"{row.source} #{number}", row.backend)
        if isinstance(row, Tokenizer) and row.source.endswith(IN_MEMORY) and names[row.source] > 1
        else row
        for number, row in enumerate(rows, 1)
    ]


def _load_object(original: TokenizerObject, access: Access) -> Tokenizer:
    """Copy another library's tokenizer. It is cached by content, since it may change between calls."""
    name = name_of(original)
    with library_failure(
        LoadError, f"{name} cannot be copied ({{cause}}). Save it, and give its path instead."
    ):
        content, backend = snapshot_of(original)

        def read() -> Loaded:
            return Loaded(Tokenizer(name, backend()), len(content) * _MEMORY_PER_FILE_BYTE, {})

        return _cache.get((name, hashlib.sha256(content).digest()), None, read, access.settings)


def _stamp(target: Target, access: Access) -> Hashable:
    """Return a value that changes with the target's configuration, or with a file added beside it.

    The cache itself watches the vocabulary files that were read, whatever their names. An upload's files
    never change, and a repository's expire.
    """
    if isinstance(target, HubName):
        return tuple(roots(target, access))
    if not isinstance(target, Path):
        return None
    try:
        path = tokenizer_path(target)
        if path.is_dir():
            files = [*path.iterdir(), *path.glob(f"{TEMPLATE_FOLDER}/*")]
        else:
            files = [path, path.with_name("merges.txt"), path.with_name("vocab.json")]
        watched = [file for file in files if (file == path or _may_be_read(file)) and file.is_file()]
    except (OSError, LoadError):
        return object()  # Loading will say what is wrong.
    return frozenset(stamps_of(watched).items())


def _may_be_read(file: Path) -> bool:
    """Return False for weights and logs, which a training run keeps rewriting beside the tokenizer."""
    return not (is_weights(file.name) or file.name.startswith((".", "events.")) or file.suffix == ".log")


def _without_prefix(written: str) -> str:
    return written.removeprefix(TRANSFORMERS).strip()


def _read_target(written: str, target: Target, access: Access) -> Loaded:
    """Read the tokenizer of a resolved source. Errors name the source, not its path on disk."""
    source = _without_prefix(written)
    match target:
        case BuiltIn() if access.through_transformers:
            raise LoadError(f"{source} is built in, and unknown to AutoTokenizer. Leave out transformers:.")
        case BuiltIn("bytes"):
            return Loaded(Tokenizer(written, BytesBackend()), 0, {})
        case BuiltIn(name):
            return Loaded(Tokenizer(written, encodings.backend_for(name)), _MEMORY_WITHOUT_FILE, {})
        case HubName():
            # A queue of its own, as the trial inside needs one of the untrusted tokenizers' turns.
            downloads = replace(budgets.untrusted(access.settings), name="downloads")
            try:
                with nullcontext() if is_trusted(target, access) else pool.turn(downloads):
                    return _fetch_and_read(written, target, access)
            except RepositoryMissing as error:
                raise _with_suggestion(error, target, source, access) from None
            except HubUnavailable as error:
                if "/" in target.repository:
                    raise
                raise _with_suggestion(error, target, source, access) from None
            finally:
                trim_own_cache(own_root(target.repository, access), access)
        case Upload():
            location = target.location(access)
            with errors_naming(target.label, access, target.folder, location.path):
                if access.through_transformers:  # It was tried when it was stored, but not this way.
                    try_in_worker(location)
                return _read_files(written, location, is_trusted(target, access))._replace(files_read={})
    with errors_naming(source.rstrip("/"), access, target):
        return _read_files(written, Location(target, access), trusted=True)


def _read_files(written: str, location: Location, trusted: bool, prefix: str = "") -> Loaded:
    """Read a file or folder, and estimate its tokenizer's memory. `prefix` goes before the files' names."""
    found = read_location(location)
    base = location.path if location.path.is_dir() else location.path.parent
    names = prefix + " and ".join(file.relative_to(base).as_posix() for file in found.files)
    size = sum(file.stat().st_size for file in found.files if file.is_file())
    memory = _MEMORY_WITHOUT_FILE if size > _WHOLE_MODEL else size * _MEMORY_PER_FILE_BYTE
    # Reading a large vocabulary would double the wait, but a small one may as well show its faults now.
    if size < _SMALL_FILE:
        memory = max(memory, len(found.backend.vocab.pieces) * _MEMORY_PER_PIECE)
    return Loaded(Tokenizer(written, found.backend, names, trusted), memory, found.files)


def _with_suggestion(missing: LoadError, name: HubName, source: str, access: Access) -> LoadError:
    """Return the error for a missing repository, with what the user may have meant instead."""
    if error := unpublished(name.repository):
        return error
    first = name.repository.partition("/")[0]
    if access.settings.trust.may_see_paths and Path(first).is_dir():
        return LoadError(f"{missing} If it is a path in the folder {first}: {name} does not exist.")
    lowered = name.repository.lower()
    close = lowered if encodings.is_known(lowered) else closest_choice(name.repository, access)
    if not close:
        return LoadError(str(missing))
    error = LoadError(f"{missing} Did you mean {close}?")
    error.mistyped, error.suggestion = source, close
    return error


def _fetch_and_read(written: str, name: HubName, access: Access) -> Loaded:
    """Fetch and read a repository. If that fails, repair any bad download and read it once more."""
    first = fetch(name, access)
    before = stamps_of(first.files)
    try:
        return _read_fetched(written, first, access)
    except LoadError as error:
        with suppress(LoadError):  # A bad download may be the cause.
            repaired = fetch(name, access, str(error))
            if stamps_of(repaired.files) != before:
                return _read_fetched(written, repaired, access)
        raise


def _read_fetched(written: str, fetched: Fetched, access: Access) -> Loaded:
    name, snapshot, path = fetched.name, fetched.snapshot, fetched.path
    trusted = is_trusted(name, access)
    # When another process looks the revision up, this one follows.
    listing = listing_file(own_root(name.repository, access), name.revision)
    watched = stamps_of([listing, snapshot.root / "refs" / name.revision])
    is_picked = path.endswith(".gguf") and path != name.path and name.tag.lower() in ("", "latest")
    if is_picked and access.settings.trust.may_see_paths:  # What others load is not logged.
        logging.getLogger("tokviz").warning(
            "Using %s of %s, as llama.cpp would.", ascii(path), name.repository
        )
    location = Location(snapshot.folder / path, access, name.repository)
    with errors_naming(str(replace(name, path="", tag="")), access, snapshot.folder, snapshot.root):
        if not trusted:
            try_in_worker(location)
        prefix = join(path if location.path.is_dir() else dirname(path), "")
        loaded = _read_files(written, location, trusted, prefix)
    return loaded._replace(files_read=watched, expires=fetched.listing.expiry(name.revision))
