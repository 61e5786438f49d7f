"""Where a repository's files are on disk: in huggingface_hub's cache, or else in a folder of tokviz's own.

A cached load reads the cache's layout directly, since importing the library's functions takes longer
than the load.
"""

import hashlib
import json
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
    """One commit of a repository."""

    root: Path
    commit: str

    @property
    def folder(self) -> Path:
        return self.root / "snapshots" / self.commit

    def paths(self) -> list[str]:
        return [file.relative_to(self.folder).as_posix() for file in self.folder.rglob("*") if file.is_file()]


def own_root(repository: str, access: Access) -> Path:
    """For notes, and for the files that cannot go into the user's cache."""
    trust = access.settings.trust
    # What the token fetched is out of reach as soon as the owner takes the repository off the list.
    with_token = trust.may_use_token(repository) and not trust.may_use_hub_account
    folder = store.own_folder(access.settings, "guest-hub" if trust.lacks_key else "hub")
    return folder / f"{'token--' if with_token else ''}{_folder(repository)}"


def roots(name: HubName, access: Access) -> list[Path]:
    """Every folder that may hold its snapshots, the preferred one first."""
    own = own_root(name.repository, access)
    if access.settings.trust.may_use_hub_cache(str(name)):
        return [Path(constants.HF_HUB_CACHE, _folder(name.repository)), own]
    return [own]


def _folder(repository: str) -> str:
    return f"models--{repository.replace('/', '--')}"


def cached_snapshot(root: Path, revision: str = "main") -> Snapshot | None:
    """The one that huggingface_hub would use without a network."""
    with suppress(OSError, ValueError):
        commit = revision if HASH.fullmatch(revision) else (root / "refs" / revision).read_text().strip()
        if HASH.fullmatch(commit):
            return Snapshot(root, commit)
    return None


def repository_of(root: Path) -> str:
    return root.name.removeprefix("models--").replace("--", "/")


def cached_repositories() -> list[str]:
    """Those that the machine's owner has a tokenizer of."""
    caches = (Path(constants.HF_HUB_CACHE), store.own_folder(Access.local().settings, "hub"))
    found = [root for cache in caches for root in cache.glob("models--*") if _has_tokenizer(root)]
    return sorted(set(map(repository_of, found)))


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


@dataclass(frozen=True)
class Note:
    commit: str
    paths: list[str] | None  # All that the commit has. Unknown if another program cached it.
    failed: bool = False  # The last lookup did, and the cached files stood in.
    written: float = field(default_factory=lambda: time.time())  # Kept as the file's time.

    @property
    def expires(self) -> float:
        return self.written + (_RETRY_SECONDS if self.failed else _FRESH_SECONDS)


def note_file(own_root: Path, revision: str) -> Path:
    return own_root / "notes" / f"{_digest(revision)}.json"


def head_file(own_root: Path, commit: str, path: str) -> Path:
    """For the start of a GGUF file."""
    return own_root / "heads" / commit / f"{_digest(path)}.head"


def read_note(file: Path) -> Note | None:
    try:
        return Note(**json.loads(file.read_bytes()), written=file.stat().st_mtime)
    except (OSError, ValueError, TypeError):
        return None


def save_note(file: Path, note: Note) -> bool:
    with suppress(OSError):  # Without a disk to write to, the next process asks again.
        with written_whole(file) as stream:
            stream.write(
                json.dumps({"commit": note.commit, "paths": note.paths, "failed": note.failed}).encode()
            )
        os.utime(file, (note.written, note.written))
        return True
    return False


def _digest(name: str) -> str:
    """A name may be long, hold a slash, or differ from another by case alone."""
    return hashlib.sha256(name.encode()).hexdigest()
