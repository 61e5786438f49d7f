"""Find a Hub repository's tokenizer files on disk, or else fetch them, and no others, from the Hub."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from posixpath import basename, join
from typing import TYPE_CHECKING, BinaryIO, cast

from huggingface_hub import constants

from tokviz.core.backend import Backend
from tokviz.loading import file_names
from tokviz.loading.access import Access
from tokviz.loading.hub.cache import (
    Listing,
    Snapshot,
    cached_snapshot,
    head_file,
    listing_file,
    own_root,
    read_listing,
    roots,
    save_listing,
)
from tokviz.loading.hub.download import Download, is_web_page, plan_download
from tokviz.loading.hub.name import HubName, HubUnavailable, PathMissing, RevisionMissing
from tokviz.runtime.errors import LoadError
from tokviz.runtime.writing import written_whole

if TYPE_CHECKING:
    from tokviz.loading.hub.client import HubClient


_GGUF_STEP_BYTES = 2 << 20

# Takes a start and an end, and returns those bytes and the file's size.
_ReadRange = Callable[[int, int], tuple[bytes, int]]


@dataclass(frozen=True)
class Fetched:
    """A repository's tokenizer files, on disk and ready to be read."""

    name: HubName  # With the revision and the path told apart.
    snapshot: Snapshot
    path: str  # The file or folder to read.
    files: list[str]  # Those that it needs.
    expires: float  # When to look the revision up again.
    backend: Backend | None = None  # Of a GGUF file that is not on disk.


def fetch(name: HubName, access: Access, through_transformers: bool, load_error: str = "") -> Fetched:
    """Return a name's files: from disk if fresh, else from the Hub, else from any older copy on disk.

    `load_error` is why the files of an earlier call did not load. With it, the Hub is asked and they are
    checked.
    """
    lookups = [_Lookup(reading, access, through_transformers) for reading in name.readings()]
    if not load_error and (found := next(filter(None, (each.fresh() for each in lookups)), None)):
        return found
    retry = access.settings.trust.may_hold_up_others and not any(each.is_cached for each in lookups)
    try:
        return _first_on_hub(lookups, retry, load_error)
    except LoadError as error:
        if isinstance(error, HubUnavailable) or access.settings.trust.may_use_hub_account:
            for lookup in lookups:
                if found := lookup.fallback():
                    return found
        raise


def _first_on_hub(lookups: list["_Lookup"], retry: bool, load_error: str) -> Fetched:
    """Return the files of the first reading of a name that exists on the Hub."""
    missing = []
    for lookup in lookups:
        try:
            return lookup.from_hub(retry, load_error)
        except PathMissing as error:
            missing.append(error)
    raise next((each for each in missing if not isinstance(each, RevisionMissing)), missing[-1])


class _Lookup:
    """Finds the files for one reading of a name, on disk or on the Hub."""

    def __init__(self, name: HubName, access: Access, through_transformers: bool) -> None:
        self._name, self._access, self._through_transformers = name, access, through_transformers
        self._roots, self._own = roots(name, access), own_root(name.repository, access)
        self._listing_file = listing_file(self._own, name.revision)
        self._known = self._read_known()

    def _read_known(self) -> list[Listing]:
        """Return the commits that tokviz's listing and the cache's ref give the revision, newest first."""
        saved = read_listing(self._listing_file)
        snapshot = cached_snapshot(self._roots[0], self._name.revision)
        if not snapshot or (saved and saved.commit == snapshot.commit):
            return [saved] if saved else []
        by_ref = Listing(snapshot.commit, None, written=0)
        if not saved:
            return [by_ref]
        ref = snapshot.root / "refs" / self._name.revision
        return [by_ref, saved] if ref.is_file() and ref.stat().st_mtime > saved.written else [saved, by_ref]

    @property
    def is_cached(self) -> bool:
        return any(next(self._on_disk(listing, lenient=True), None) for listing in self._known)

    def fresh(self) -> Fetched | None:
        """Return the files on disk if the last lookup has not expired, else None."""
        latest = next(iter(self._known), None)
        if not latest or time.time() >= self._expiry(latest):
            return None
        return self._any_from_disk(latest) if latest.failed else self._from_disk(latest, lenient=False)

    def fallback(self) -> Fetched | None:
        """Return any usable files on disk after the Hub failed, and record the failure."""
        if not self._known:
            return None
        failed = replace(self._known[0], failed=True, written=time.time())
        if (found := self._any_from_disk(failed)) and not constants.HF_HUB_OFFLINE:
            # Spare the next loads the wait, unless they would go on showing part of a tokenizer.
            target = found.snapshot.folder / found.path
            if failed.paths or not target.is_dir() or (target / "tokenizer_config.json").is_file():
                save_listing(self._listing_file, failed)
        return found

    def _any_from_disk(self, failed: Listing) -> Fetched | None:
        """Return the files of the newest known commit that is on disk, expiring as `failed` does."""
        listings = (replace(failed, commit=each.commit, paths=each.paths) for each in self._known)
        return next(filter(None, (self._from_disk(listing, lenient=True) for listing in listings)), None)

    def from_hub(self, retry: bool, load_error: str) -> Fetched:
        """List the revision on the Hub, download what is missing, and save the listing."""
        client = self._client(retry)
        listing = client.listing()
        path, files = plan_download(self._name, listing.paths or [], self._access, self._through_transformers)
        snapshot = Download(self._name, listing.commit, client, self._access, load_error).snapshot_with(files)
        found = self._fetched(snapshot, path, files, listing, lambda: client)
        save_listing(self._listing_file, replace(listing, written=time.time()))
        return found

    def _client(self, retry: bool = False) -> "HubClient":
        if constants.HF_HUB_OFFLINE:
            raise HubUnavailable(
                f"{self._name} is not cached, and HF_HUB_OFFLINE is set. Unset it to download."
            )
        from tokviz.loading.hub.client import HubClient

        return HubClient(self._name, self._access, retry)

    def _expiry(self, listing: Listing) -> float:
        """Return when to ask the Hub again: never for a revision that is a listed commit."""
        is_final = listing.commit == self._name.revision and listing.paths and not listing.failed
        return math.inf if is_final else listing.expires

    def _from_disk(self, listing: Listing, lenient: bool) -> Fetched | None:
        found = next(self._on_disk(listing, lenient), None)
        return found and self._fetched(*found, listing, cache(self._client))

    def _on_disk(self, listing: Listing, lenient: bool) -> Iterator[tuple[Snapshot, str, list[str]]]:
        """Yield each snapshot that has the needed files, with the path to read and those files.

        If `lenient`, files that only describe the model may be missing.
        """
        for snapshot in (Snapshot(root, listing.commit) for root in self._roots):
            paths = listing.paths or snapshot.paths()
            with suppress(LoadError, OSError):
                path, files = plan_download(self._name, paths, self._access, self._through_transformers)
                if lenient:
                    files = [
                        each
                        for each in files
                        if not _is_about_model(each) or (snapshot.folder / each).exists()
                    ]
                if any(is_web_page(snapshot.folder / each) for each in files):  # Raises if one is missing.
                    continue
                if self._holds_tokenizer(snapshot, path, files) or (listing.paths and files):
                    yield snapshot, path, files

    def _holds_tokenizer(self, snapshot: Snapshot, path: str, files: list[str]) -> bool:
        """Return whether the snapshot has a vocabulary, or is known to need none, as ByT5 does."""
        # huggingface_hub leaves this marker for a file that the commit does not have.
        absent = snapshot.root / ".no_exist" / snapshot.commit / join(path, "tokenizer.json")
        return any(file_names.is_vocabulary(basename(each)) for each in files) or any(
            file.is_file()
            for file in (snapshot.folder / path, head_file(self._own, snapshot.commit, path), absent)
        )

    def _fetched(
        self,
        snapshot: Snapshot,
        path: str,
        files: list[str],
        listing: Listing,
        client: Callable[[], "HubClient"],
    ) -> Fetched:
        """Return the result for a snapshot. A GGUF file that is not on disk is read from the Hub here."""
        found = Fetched(self._name, snapshot, path, files, self._expiry(listing))
        if (
            not path.lower().endswith(".gguf")
            or (snapshot.folder / path).exists()
            or self._through_transformers
        ):
            return found

        def read_range(start: int, end: int) -> tuple[bytes, int]:
            return client().read_range(snapshot.commit, path, start, end)

        name = str(replace(self._name, path=path, tag=""))
        return replace(
            found, backend=_read_remote_gguf(head_file(self._own, snapshot.commit, path), read_range, name)
        )


def _is_about_model(path: str) -> bool:
    """Return whether the file changes neither ids nor chat template, as generation_config.json."""
    return path.endswith("_config.json") and basename(path) != "tokenizer_config.json"


def _read_remote_gguf(saved_head: Path, read_range: _ReadRange, name: str) -> Backend:
    """Read a GGUF file's tokenizer by fetching only the metadata at its start.

    The file's size and the fetched bytes are saved, so that the next load needs no network.
    """
    from tokviz.backends.gguf.backend import read_gguf

    if saved_head.is_file():
        saved = saved_head.read_bytes()
        head, size = saved[8:], int.from_bytes(saved[:8])
    else:
        head, size = read_range(0, _GGUF_STEP_BYTES)
    file = _GrowingFile(head, size, read_range)
    backend = read_gguf(cast(BinaryIO, file), size, name)
    if not saved_head.is_file() or len(file.head) > len(head):
        with suppress(OSError), written_whole(saved_head) as stream:
            stream.write(size.to_bytes(8) + file.head)
    return backend


class _GrowingFile:
    """A remote file that is read from its start, and fetched in steps as reads reach its end."""

    def __init__(self, head: bytes, size: int, read_range: _ReadRange) -> None:
        self.head = bytearray(head)
        self._size, self._read_range = size, read_range
        self._position = 0

    def read(self, count: int) -> bytes:
        if len(self.head) == self._position < self._size:
            self.head += self._read_range(self._position, min(self._position + _GGUF_STEP_BYTES, self._size))[
                0
            ]
        data = bytes(self.head[self._position : self._position + count])
        self._position += len(data)
        return data
