"""Find a Hub repository's tokenizer files on disk, or else fetch them, and no others, from the Hub."""

import io
import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from posixpath import basename
from types import SimpleNamespace
from typing import TYPE_CHECKING, BinaryIO, cast

from huggingface_hub import constants

from tokviz.core.backend import Backend
from tokviz.loading import file_names
from tokviz.loading.access import Access, errors_naming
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
from tokviz.runtime import lazy
from tokviz.runtime.errors import LoadError
from tokviz.runtime.trust import WHERE_THE_KEY_IS
from tokviz.runtime.writing import written_whole

if TYPE_CHECKING:
    from tokviz.loading.hub.client import HubClient

_GGUF_STEP_BYTES = 2 << 20


@dataclass(frozen=True)
class Fetched:
    """A repository's tokenizer files, on disk and ready to be read."""

    name: HubName  # With the revision and the path told apart.
    snapshot: Snapshot
    path: str  # The file or folder to read.
    files: list[Path]  # Those that it needs.
    expires: float = math.inf  # When to look the revision up again.
    backend: Backend | None = None  # Of a GGUF file that is not on disk.


def fetch(name: HubName, access: Access, load_error: str = "") -> Fetched:
    """Return a name's files: from disk if fresh, else from the Hub, else from any older copy on disk.

    `load_error` is why the files of an earlier call did not load. With it, the Hub is asked and they are
    checked.
    """
    trust = access.settings.trust
    with errors_naming(name.repository, access, *roots(name, access)):
        lookups = [_Lookup(reading, access) for reading in name.readings()]
        if not load_error and (found := next(filter(None, map(_Lookup.fresh, lookups)), None)):
            return found
        retry = trust.may_hold_up_others and not any(map(_Lookup.newest_on_disk, lookups))
        try:
            return _first_on_hub(lookups, retry, load_error)
        except LoadError as error:
            is_away = isinstance(error, HubUnavailable)
            if is_away or trust.may_use_hub_account:
                for lookup in lookups:
                    if found := lookup.fallback():
                        return found
            if is_away and trust.lacks_key and not trust.may_use_hub_cache(str(name)):
                hint = f"A copy in the owner's cache needs the server's key. {WHERE_THE_KEY_IS}"
                raise HubUnavailable(f"{error} {hint}") from error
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

    def __init__(self, name: HubName, access: Access) -> None:
        self._name, self._access, self._retry = name, access, False
        self._roots, self._own = roots(name, access), own_root(name.repository, access)
        self._listing_file = listing_file(self._own, name.revision)
        self._known = self._read_known()

    def _read_known(self) -> list[Listing]:
        """Return the commits that tokviz's listing and the cache's ref give the revision, newest first."""
        saved = read_listing(self._name, self._access)
        snapshot = cached_snapshot(self._roots[0], self._name.revision)
        if not snapshot or (saved and saved.commit == snapshot.commit):
            return [saved] if saved else []
        by_ref = Listing(snapshot.commit, None, written=0)
        if not saved:
            return [by_ref]
        ref = snapshot.root / "refs" / self._name.revision
        return [by_ref, saved] if ref.is_file() and ref.stat().st_mtime > saved.written else [saved, by_ref]

    def fresh(self) -> Fetched | None:
        """Return the files on disk if the last lookup has not expired, else None."""
        latest = next(iter(self._known), None)
        if not latest or time.time() >= latest.expiry(self._name.revision):
            return None
        found = self.newest_on_disk() if latest.failed else self._on_disk(latest, lenient=False)
        return found and self._completed(found, latest)

    def newest_on_disk(self) -> Fetched | None:
        """Return the files of the newest known commit that can be loaded from disk, however old."""
        return next(filter(None, (self._on_disk(each, lenient=True) for each in self._known)), None)

    def fallback(self) -> Fetched | None:
        """Return any usable files on disk after the Hub failed, and record the failure."""
        if not (found := self.newest_on_disk()):
            return None
        failed = replace(self._known[0], failed=True, written=time.time())
        found = self._completed(found, failed)
        if not constants.HF_HUB_OFFLINE:  # Spare the next loads the wait.
            save_listing(self._listing_file, failed)
        return found

    def from_hub(self, retry: bool, load_error: str) -> Fetched:
        """List the revision on the Hub, download what is missing, and save the listing."""
        self._retry = retry
        listing = self._client.listing()
        if any(each.commit == listing.commit and not each.paths for each in self._known):
            # Should a download fail, the cached part of this commit must not pass for all of it.
            self._known = [listing]
            save_listing(self._listing_file, listing)
        path, files = plan_download(self._name, listing.paths or [], self._access)
        download = Download(self._name, listing.commit, self._client, self._access, load_error)
        snapshot = download.snapshot_with(files)
        found = Fetched(self._name, snapshot, path, [snapshot.folder / each for each in files])
        found = self._completed(found, listing)
        save_listing(self._listing_file, replace(listing, written=time.time()))
        return found

    @lazy
    def _client(self) -> "HubClient":
        if constants.HF_HUB_OFFLINE:
            raise HubUnavailable(
                f"{self._name} is not cached, and HF_HUB_OFFLINE is set. Unset it to download."
            )
        from tokviz.loading.hub.client import HubClient

        return HubClient(self._name, self._access, self._retry)

    def _on_disk(self, listing: Listing, lenient: bool) -> Fetched | None:
        """Return a commit's files from the first cache that has them all, or None.

        If `lenient`, generation_config.json may be missing, which is the model's and not the tokenizer's.
        """
        for snapshot in (Snapshot(root, listing.commit) for root in self._roots):
            with suppress(LoadError, OSError):
                path, names = plan_download(self._name, listing.paths or snapshot.paths(), self._access)
                files = [snapshot.folder / each for each in names]
                if lenient:
                    files = [file for file in files if file.name != "generation_config.json" or file.exists()]
                if any(map(is_web_page, files)):  # Raises if one is missing.
                    continue
                if (listing.paths and files) or self._looks_whole(snapshot, path, files):
                    return Fetched(self._name, snapshot, path, files)
        return None

    def _looks_whole(self, snapshot: Snapshot, path: str, files: list[Path]) -> bool:
        """Return whether files that no listing vouches for can be taken for the whole tokenizer."""
        if (snapshot.folder / path).is_file() or head_file(self._own, snapshot.commit, path).is_file():
            return True
        # huggingface_hub leaves a marker for a file that the commit does not have.
        absent = snapshot.root / ".no_exist" / snapshot.commit / path
        names = [file.name for file in files]
        has_vocabulary = any(map(file_names.is_vocabulary, names)) or (absent / "tokenizer.json").exists()
        has_config = "tokenizer_config.json" in names or (absent / "tokenizer_config.json").exists()
        # Another subfolder may just be the only one that was downloaded.
        is_meant = self._name.path.startswith(path) or basename(path) == "tokenizer"
        return has_vocabulary and (constants.HF_HUB_OFFLINE or (has_config and is_meant))

    def _completed(self, found: Fetched, listing: Listing) -> Fetched:
        """Add the listing's expiry, and the backend of a GGUF file that is not on disk."""
        is_remote = found.path.lower().endswith(".gguf") and not (found.snapshot.folder / found.path).exists()
        if is_remote and not self._access.through_transformers:
            found = replace(found, backend=self._read_gguf(found.snapshot.commit, found.path))
        return replace(found, expires=listing.expiry(self._name.revision))

    def _read_gguf(self, commit: str, path: str) -> Backend:
        """Read a GGUF file's tokenizer by fetching only the metadata at its start.

        The file's size and the fetched bytes are saved, so that the next load needs no network.
        """
        from tokviz.backends.gguf.backend import read_gguf

        saved_head = head_file(self._own, commit, path)
        if saved := saved_head.read_bytes() if saved_head.is_file() else b"":
            head, size = saved[8:], int.from_bytes(saved[:8])
        else:
            head, size = self._client.read_range(commit, path, 0, _GGUF_STEP_BYTES)
        file = io.BytesIO(head)

        def read(count: int) -> bytes:
            if (start := file.tell()) == file.getbuffer().nbytes < size:
                more, _ = self._client.read_range(commit, path, start, min(start + _GGUF_STEP_BYTES, size))
                file.write(more)
                file.seek(start)
            return file.read(count)

        name = str(replace(self._name, path=path, tag=""))
        backend = read_gguf(cast(BinaryIO, SimpleNamespace(read=read)), size, name)
        if (longer := size.to_bytes(8) + file.getvalue()) != saved:
            with suppress(OSError), written_whole(saved_head) as stream:
                stream.write(longer)
        return backend
