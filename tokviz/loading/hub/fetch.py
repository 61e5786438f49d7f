"""Find a Hub repository's tokenizer files on disk, or else fetch them, and no others, from the Hub."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from posixpath import basename

from huggingface_hub import constants

from tokviz.loading import file_names
from tokviz.loading.access import Access, errors_naming
from tokviz.loading.hub import cache
from tokviz.loading.hub.cache import Listing, Snapshot
from tokviz.loading.hub.download import Download, plan_download
from tokviz.loading.hub.name import HubName, HubUnavailable, PathMissing, RevisionMissing
from tokviz.runtime.errors import LoadError
from tokviz.runtime.trust import WHERE_THE_KEY_IS


@dataclass(frozen=True)
class Fetched:
    """A repository's tokenizer files, on disk and ready to be read."""

    name: HubName  # With the revision and the path told apart.
    listing: Listing
    snapshot: Snapshot
    path: str  # The file or folder to read.
    files: list[Path]  # Those that it needs.


def fetch(name: HubName, access: Access, load_error: str = "") -> Fetched:
    """Return a name's files: from disk if fresh, else from the Hub, else from any older copy on disk.

    `load_error` is why the files of an earlier call did not load. With it, the Hub is asked and they are
    checked.
    """
    trust = access.settings.trust
    with errors_naming(name.repository, access, *cache.roots(name, access)):
        lookups = [_Lookup(reading, access) for reading in name.readings()]
        if not load_error and (found := next(filter(None, map(_Lookup.fresh, lookups)), None)):
            return found
        retry = trust.may_hold_up_others and not any(map(_Lookup.on_disk, lookups))
        try:
            return _first_on_hub(lookups, retry, load_error)
        except LoadError as error:
            is_away = isinstance(error, HubUnavailable)
            may_stand_in = is_away or trust.may_use_hub_account
            if may_stand_in and (found := next(filter(None, map(_Lookup.fallback, lookups)), None)):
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
        self._name, self._access = name, access
        self._listing_file = cache.listing_file(cache.own_root(name.repository, access), name.revision)
        self._known = cache.known_listings(name, access)

    def fresh(self) -> Fetched | None:
        """Return the files of the newest listing if they are on disk and it has not expired, else None."""
        found = self.on_disk()
        is_newest = found and found.listing is self._known[0]
        return found if is_newest and time.time() < self._known[0].expiry(self._name.revision) else None

    def fallback(self) -> Fetched | None:
        """Return any usable files on disk after the Hub failed, and record the failure."""
        self._known = [replace(each, failed=True, written=time.time()) for each in self._known]
        found = self.on_disk()
        if found and not constants.HF_HUB_OFFLINE:  # Spare the next loads the wait.
            cache.save_listing(self._listing_file, found.listing)
        return found

    def from_hub(self, retry: bool, load_error: str) -> Fetched:
        """List the revision on the Hub, download what is missing, and save the listing."""
        if constants.HF_HUB_OFFLINE:
            raise HubUnavailable(
                f"{self._name} is not cached, and HF_HUB_OFFLINE is set. Unset it to download."
            )
        from tokviz.loading.hub.client import HubClient

        client = HubClient(self._name, self._access, retry)
        listing = client.listing()
        same = next((each for each in self._known if each.commit == listing.commit), None)
        if same and not same.paths:  # Should a download fail, the cached files must not pass for all.
            cache.save_listing(self._listing_file, listing)
        elif same and same.only_for is None:  # It has the unusual names too.
            listing = replace(listing, paths=same.paths, only_for=None)
        self._known = [listing, *(each for each in self._known if each.commit != listing.commit)]
        path, files = plan_download(self._name, listing.paths or [], self._access)
        snapshot = Download(self._name, listing.commit, client, self._access, load_error).snapshot_with(files)
        cache.save_listing(self._listing_file, listing)
        return Fetched(self._name, listing, snapshot, path, [snapshot.folder / each for each in files])

    def on_disk(self) -> Fetched | None:
        """Return the files of the newest known commit that a cache holds whole, however old, or None."""
        for listing, root in product(self._known, cache.roots(self._name, self._access)):
            snapshot = Snapshot(root, listing.commit)
            with suppress(LoadError, OSError):
                path, names = plan_download(self._name, listing.paths or snapshot.paths(), self._access)
                files = [snapshot.folder / each for each in names]
                if listing.failed:  # This one is the model's, so a cached tokenizer often lacks it.
                    files = [file for file in files if file.name != "generation_config.json" or file.exists()]
                if all(map(Path.is_file, files)) and (
                    listing.paths or self._looks_whole(snapshot, path, files)
                ):
                    return Fetched(self._name, listing, snapshot, path, files)
        return None

    def _looks_whole(self, snapshot: Snapshot, path: str, files: list[Path]) -> bool:
        """Return whether files that no listing vouches for can be taken for the whole tokenizer."""
        if (snapshot.folder / path).is_file():
            return True
        # huggingface_hub leaves a marker for a file that the commit does not have.
        absent = snapshot.root / ".no_exist" / snapshot.commit / path
        names = [file.name for file in files]
        has_vocabulary = any(map(file_names.is_vocabulary, names)) or (absent / "tokenizer.json").exists()
        has_config = "tokenizer_config.json" in names or (absent / "tokenizer_config.json").exists()
        # Another subfolder may just be the only one that was downloaded.
        is_meant = self._name.path.startswith(path) or basename(path) == "tokenizer"
        return has_vocabulary and (constants.HF_HUB_OFFLINE or (has_config and is_meant))
