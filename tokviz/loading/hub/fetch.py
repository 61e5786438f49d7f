"""Get the tokenizer files of a Hub repository, and no others: from disk, or else from the Hub."""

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
    Note,
    Snapshot,
    cached_snapshot,
    head_file,
    note_file,
    own_root,
    read_note,
    roots,
    save_note,
)
from tokviz.loading.hub.download import Download, is_web_page, plan
from tokviz.loading.hub.name import HubName, HubUnavailable, PathMissing, RevisionMissing
from tokviz.runtime.errors import LoadError
from tokviz.runtime.writing import written_whole

if TYPE_CHECKING:
    from tokviz.loading.hub.client import HubClient


_STEP = 2 << 20

ReadRange = Callable[
    [int, int], tuple[bytes, int]
]  # From a start and an end: the bytes, and the file's size.


@dataclass(frozen=True)
class Fetched:
    name: HubName  # With the revision and the path told apart.
    snapshot: Snapshot
    path: str  # The file or folder to read.
    files: list[str]  # Those that it needs.
    expires: float  # When to look the revision up again.
    backend: Backend | None = None  # Of a GGUF file that is not on disk.


def fetch(name: HubName, access: Access, whole: bool, complaint: str = "") -> Fetched:
    """`whole` asks for the vocabulary files that a tokenizer.json makes needless, for `AutoTokenizer`.

    `complaint` is why the files of an earlier call did not load. Then the Hub is asked, and they are checked.
    """
    lookups = [_Lookup(reading, access, whole) for reading in name.readings()]
    if not complaint and (found := next(filter(None, (each.fresh() for each in lookups)), None)):
        return found
    patient = access.settings.trust.may_hold_up_others and not any(each.is_cached for each in lookups)
    try:
        return _first_on_hub(lookups, patient, complaint)
    except LoadError as error:
        if isinstance(error, HubUnavailable) or access.settings.trust.may_use_hub_account:
            for lookup in lookups:
                if found := lookup.stand_in():
                    return found
        raise


def _first_on_hub(lookups: list["_Lookup"], patient: bool, complaint: str) -> Fetched:
    missing = []
    for lookup in lookups:
        try:
            return lookup.from_hub(patient, complaint)
        except PathMissing as error:
            missing.append(error)
    raise next((each for each in missing if not isinstance(each, RevisionMissing)), missing[-1])


class _Lookup:
    def __init__(self, name: HubName, access: Access, whole: bool) -> None:
        self._name, self._access, self._whole = name, access, whole
        self._roots, self._own = roots(name, access), own_root(name.repository, access)
        self._note_file = note_file(self._own, name.revision)
        self._known = self._read_known()

    def _read_known(self) -> list[Note]:
        """The commits that the revision has stood for here, the latest first: by the note and by the ref."""
        known = list(filter(None, [read_note(self._note_file)]))
        root, revision = self._roots[0], self._name.revision
        if (snapshot := cached_snapshot(root, revision)) and not (
            known and known[0].commit == snapshot.commit
        ):
            ref = root / "refs" / revision
            is_newer = known and ref.is_file() and ref.stat().st_mtime > known[0].written
            known.insert(0 if is_newer else 1, Note(snapshot.commit, None, written=0))
        return known

    @property
    def is_cached(self) -> bool:
        return any(next(self._on_disk(note, lenient=True), None) for note in self._known)

    def fresh(self) -> Fetched | None:
        latest = next(iter(self._known), None)
        if not latest or time.time() >= self._expiry(latest):
            return None
        return self._any_from_disk(latest) if latest.failed else self._from_disk(latest, lenient=False)

    def stand_in(self) -> Fetched | None:
        if not self._known:
            return None
        failed = replace(self._known[0], failed=True, written=time.time())
        if (found := self._any_from_disk(failed)) and not constants.HF_HUB_OFFLINE:
            # Spare the next loads the wait, unless they would go on showing part of a tokenizer.
            place = found.snapshot.folder / found.path
            if failed.paths or not place.is_dir() or (place / "tokenizer_config.json").is_file():
                save_note(self._note_file, failed)
        return found

    def _any_from_disk(self, failed: Note) -> Fetched | None:
        notes = (replace(failed, commit=each.commit, paths=each.paths) for each in self._known)
        return next(filter(None, (self._from_disk(note, lenient=True) for note in notes)), None)

    def from_hub(self, patient: bool, complaint: str) -> Fetched:
        client = self._client(patient)
        note = client.listing()
        path, files = plan(self._name, note.paths or [], self._access, self._whole)
        snapshot = Download(self._name, note.commit, client, self._access, complaint).snapshot_with(files)
        found = self._fetched(snapshot, path, files, note, lambda: client)
        save_note(self._note_file, replace(note, written=time.time()))
        return found

    def _client(self, patient: bool = False) -> "HubClient":
        if constants.HF_HUB_OFFLINE:
            raise HubUnavailable(
                f"{self._name} is not cached, and HF_HUB_OFFLINE is set. Unset it to download."
            )
        from tokviz.loading.hub.client import HubClient

        return HubClient(self._name, self._access, patient)

    def _expiry(self, note: Note) -> float:
        is_final = note.commit == self._name.revision and note.paths and not note.failed
        return math.inf if is_final else note.expires

    def _from_disk(self, note: Note, lenient: bool) -> Fetched | None:
        found = next(self._on_disk(note, lenient), None)
        return found and self._fetched(*found, note, cache(self._client))

    def _on_disk(self, note: Note, lenient: bool) -> Iterator[tuple[Snapshot, str, list[str]]]:
        """If `lenient`, whatever another program cached will do, and files about the model may be missing."""
        for snapshot in (Snapshot(root, note.commit) for root in self._roots):
            paths = note.paths or snapshot.paths()
            with suppress(LoadError, OSError):
                path, files = plan(self._name, paths, self._access, self._whole)
                if lenient:
                    files = [
                        each
                        for each in files
                        if not _is_about_model(each) or (snapshot.folder / each).exists()
                    ]
                if any(is_web_page(snapshot.folder / each) for each in files):  # Raises if one is missing.
                    continue
                if self._holds_tokenizer(snapshot, path, files) or (note.paths and files):
                    yield snapshot, path, files

    def _holds_tokenizer(self, snapshot: Snapshot, path: str, files: list[str]) -> bool:
        """A class such as ByT5's needs no vocabulary: then huggingface_hub has noted that there is none."""
        absent = snapshot.root / ".no_exist" / snapshot.commit / join(path, "tokenizer.json")
        return any(file_names.is_vocabulary(basename(each)) for each in files) or any(
            file.is_file()
            for file in (snapshot.folder / path, head_file(self._own, snapshot.commit, path), absent)
        )

    def _fetched(
        self, snapshot: Snapshot, path: str, files: list[str], note: Note, client: Callable[[], "HubClient"]
    ) -> Fetched:
        found = Fetched(self._name, snapshot, path, files, self._expiry(note))
        if not path.lower().endswith(".gguf") or (snapshot.folder / path).exists() or self._whole:
            return found

        def read_range(start: int, end: int) -> tuple[bytes, int]:
            return client().read_range(snapshot.commit, path, start, end)

        name = str(replace(self._name, path=path, tag=""))
        return replace(
            found, backend=read_remote_gguf(head_file(self._own, snapshot.commit, path), read_range, name)
        )


def _is_about_model(path: str) -> bool:
    """Such as generation_config.json. The ids and the chat template are the same without it."""
    return path.endswith("_config.json") and basename(path) != "tokenizer_config.json"


def read_remote_gguf(kept: Path, read_range: ReadRange, name: str) -> Backend:
    """What was fetched is kept, after the file's size, so that the next load needs no network."""
    from tokviz.backends.gguf.backend import read_gguf

    if kept.is_file():
        saved = kept.read_bytes()
        head, size = saved[8:], int.from_bytes(saved[:8])
    else:
        head, size = read_range(0, _STEP)
    file = _GrowingFile(head, size, read_range)
    backend = read_gguf(cast(BinaryIO, file), size, name)
    if not kept.is_file() or len(file.head) > len(head):
        with suppress(OSError), written_whole(kept) as stream:
            stream.write(size.to_bytes(8) + file.head)
    return backend


class _GrowingFile:
    """Read from its start; fetches more whenever a read goes past what it has."""

    def __init__(self, head: bytes, size: int, read_range: ReadRange) -> None:
        self.head = bytearray(head)
        self._size, self._read_range = size, read_range
        self._place = 0

    def read(self, count: int) -> bytes:
        if len(self.head) == self._place < self._size:
            self.head += self._read_range(self._place, min(self._place + _STEP, self._size))[0]
        data = bytes(self.head[self._place : self._place + count])
        self._place += len(data)
        return data
