"""Where a repository's files are on disk: in huggingface_hub's cache, or else in a folder of tokviz's own.

A cached load reads the cache's layout directly, since importing the library's functions takes longer
than the load.
"""

import hashlib
import json
import math
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from huggingface_hub import constants

from tokviz.loading.access import Access
from tokviz.loading.file_names import is_vocabulary
from tokviz.loading.hub.name import HubName
from tokviz.runtime import store
from tokviz.runtime.writing import written_whole

HASH = re.compile("[0-9a-f]{40}|[0-9a-f]{64}")  # Of a commit or a file.
_FRESH_SECONDS = 86_400
_RETRY_SECONDS = 600


@dataclass(frozen=True)
class Snapshot:
    """One commit of a repository, in the cache folder `root`."""

    root: Path
    commit: str

    @property
    def folder(self) -> Path:
        return self.root / "snapshots" / self.commit

    def paths(self) -> list[str]:
        return [file.relative_to(self.folder).as_posix() for file in self.folder.rglob("*") if file.is_file()]


@dataclass(frozen=True)
class Listing:
    """What the Hub last said about a revision. It is saved in tokviz's folder, not the user's cache."""

    commit: str
    paths: list[str] | None  # Every file of the commit. None if another program cached it.
    failed: bool = False  # The last lookup failed, so it is soon made again.
    only_for: str | None = None  # `paths` has only the usual files of this file or folder.
    written: float = field(default_factory=lambda: time.time())  # Saved as the file's time.

    def expiry(self, revision: str) -> float:
        """Return when to ask the Hub again: never if the revision is this commit, and it was listed."""
        if self.failed:
            return self.written + _RETRY_SECONDS
        if not self.paths:  # Another program may have cached only some files.
            return 0
        return math.inf if revision == self.commit else self.written + _FRESH_SECONDS


def own_root(repository: str, access: Access) -> Path:
    """Return tokviz's folder for a repository: for listings, and files barred from the user's cache."""
    trust = access.settings.trust
    # What the token fetched is out of reach as soon as the owner takes the repository off the list.
    with_token = trust.may_use_token(repository) and not trust.may_use_hub_account
    folder = store.own_folder(access.settings, "guest-hub" if trust.lacks_key else "hub")
    return folder / f"{'token--' if with_token else ''}{_folder(repository)}"


def roots(name: HubName, access: Access) -> list[Path]:
    """Return the folders that may hold a repository's snapshots, the preferred one first."""
    own = own_root(name.repository, access)
    if access.settings.trust.may_use_hub_cache(str(name)):
        return [Path(constants.HF_HUB_CACHE, _folder(name.repository)), own]
    return [own]


def _folder(repository: str) -> str:
    return f"models--{repository.replace('/', '--')}"


def cached_snapshot(root: Path, revision: str = "main") -> Snapshot | None:
    """Return the snapshot that huggingface_hub would use offline. Its folder may be missing."""
    with suppress(OSError, ValueError):
        commit = revision if HASH.fullmatch(revision) else (root / "refs" / revision).read_text().strip()
        if HASH.fullmatch(commit):
            return Snapshot(root, commit)
    return None


def cached_repositories() -> list[str]:
    """Return the repositories of which the machine's owner has a tokenizer cached."""
    caches = (Path(constants.HF_HUB_CACHE), store.own_folder(Access.local().settings, "hub"))
    found = [root for cache in caches for root in cache.glob("models--*") if _has_tokenizer(root)]
    return sorted({root.name.removeprefix("models--").replace("--", "/") for root in found})


def _has_tokenizer(root: Path) -> bool:
    patterns = ("snapshots/*/*", "snapshots/*/tokenizer/*")
    return any(is_vocabulary(file.name) for each in patterns for file in root.glob(each))


def trim_own_cache(used: Path, access: Access) -> None:
    """Delete the repositories that were used longest ago, until the cache fits its limit."""
    if access.settings.trust.may_use_hub_account:  # Nobody else fills it.
        return
    with suppress(OSError):  # Another thread may be trimming too.
        os.utime(used)
    with suppress(OSError):
        total = 0
        for root in sorted(used.parent.iterdir(), key=lambda each: -each.stat().st_mtime):
            total += store.size_of(root)
            if total > access.settings.max_disk_bytes and root != used:
                store.remove(root)


def listing_file(own_root: Path, revision: str) -> Path:
    """Return where a listing is saved. A revision may be long, hold a slash, or differ only in case."""
    return own_root / "notes" / f"{hashlib.sha256(revision.encode()).hexdigest()}.json"


def known_listings(name: HubName, access: Access) -> list[Listing]:
    """Return what tokviz's saved listing and the cache's ref say about a revision, the newer first."""
    own = [own_root(name.repository, access)]
    if access.settings.trust.may_use_hub_cache(str(name)):  # Then the owner's listing is no secret.
        own.append(store.own_folder(access.settings, "hub") / _folder(name.repository))
    known = []
    for file in (listing_file(folder, name.revision) for folder in dict.fromkeys(own)):
        with suppress(OSError, ValueError, TypeError):
            known.append(Listing(**json.loads(file.read_bytes()), written=file.stat().st_mtime))
    known = [each for each in known if each.only_for in (None, name.path)]
    snapshot = cached_snapshot(roots(name, access)[0], name.revision)
    if snapshot and snapshot.commit not in [each.commit for each in known]:
        ref = snapshot.root / "refs" / name.revision
        known.append(Listing(snapshot.commit, None, written=ref.stat().st_mtime if ref.is_file() else 0))
    return sorted(known, key=lambda each: -each.written)


def save_listing(file: Path, listing: Listing) -> None:
    saved = {key: value for key, value in vars(listing).items() if key != "written"}
    with suppress(OSError), written_whole(file) as stream:  # Without a disk, the next process asks again.
        stream.write(json.dumps(saved).encode())
