"""From a source to a Tokenizer."""

import os
from collections import Counter
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.access import Access
from tokviz.loading.cache import Loaded, TokenizerCache, stamps_of
from tokviz.loading.catalog import published_source
from tokviz.loading.file_names import TEMPLATE_FOLDER, is_weights
from tokviz.loading.folders import narrowed
from tokviz.loading.hub.cache import roots
from tokviz.loading.hub.name import HubName
from tokviz.loading.objects import IN_MEMORY, TokenizerObject, name_of, snapshot_of
from tokviz.loading.opening import open_target
from tokviz.loading.resolve import Target, is_trusted, resolve
from tokviz.runtime.errors import InputError, LoadError, TokvizError, library_failure
from tokviz.runtime.trust import TRANSFORMERS

Source = str | Path | Tokenizer | TokenizerObject

_cache = TokenizerCache()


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
