"""Choose which of a repository's files a tokenizer needs, download them, and repair bad downloads."""

import hashlib
import json
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from posixpath import basename, dirname, join
from types import SimpleNamespace
from typing import TYPE_CHECKING, BinaryIO, cast

from tokviz.loading import file_names
from tokviz.loading.access import Access
from tokviz.loading.hub.cache import Snapshot, cached_snapshot, roots
from tokviz.loading.hub.name import HubName, HubUnavailable, PathMissing, impostor
from tokviz.loading.untrusted import disarmed, is_configuration
from tokviz.runtime.errors import LoadError
from tokviz.runtime.writing import written_whole

if TYPE_CHECKING:
    from tokviz.loading.hub.client import HubClient

_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html[\s>]|head>|\?xml)", re.IGNORECASE)
_MOST_FILES = 64
_GGUF_STEP_BYTES = 2 << 20
# llama.cpp does not take these for the model itself.
_DRAFT = re.compile("imatrix|mtp-|eagle3-|dflash-|dspark-")
_PAIRS = ({"vocab.json", "merges.txt"}, {"encoder.json", "vocab.bpe"})


def plan_download(name: HubName, paths: Sequence[str], access: Access) -> tuple[str, list[str]]:
    """Return the file or folder to read, and the files to download for it, among a commit's `paths`.

    AutoTokenizer also needs the vocabulary files that a tokenizer.json otherwise replaces.
    """
    if name.tag:
        file = _tagged_file(name, paths)
        return file, [file]
    target = name.path
    if target in paths and basename(target) in file_names.CONFIGURATION:
        target = dirname(target)
    elif target in paths:
        return target, _files_for_one(name, paths)
    prefix = join(target, "")
    inside = [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]
    if not inside and target:
        raise PathMissing(
            f"{name.repository} has no file or folder {target}. Check the spelling on its page."
        )
    not_gguf = [path for path in inside if not _is_gguf(path)]
    folder = join(prefix, file_names.tokenizer_folder(not_gguf, str(name)), "")
    names = sorted(path.removeprefix(folder) for path in paths if path.startswith(folder))
    top = [each for each in names if "/" not in each]  # The files in the tokenizer's folder itself.
    vocabulary = list(filter(file_names.is_vocabulary, top))
    if (models := _models(names)) and not vocabulary and not access.through_transformers:
        file = join(folder, _default_model(models))
        return file, [file]
    wanted = [
        each
        for each in names
        if each in file_names.CONFIGURATION or dirname(each) == file_names.TEMPLATE_FOLDER
    ]
    if "tokenizer.json" in top and not access.through_transformers:
        wanted.append("tokenizer.json")
    else:
        wanted += [*vocabulary, *(each for each in top if each in file_names.COMPANIONS)]
        if access.runs_code:
            wanted += [each for each in top if each.endswith((".py", ".txt", ".model"))]
    if not wanted:
        raise LoadError(
            f"{name} has no tokenizer files. Use the repository of the model that it is built on."
        )
    if len(wanted) > _MOST_FILES:
        raise LoadError(f"{name} has over {_MOST_FILES} tokenizer files. Name one of them.")
    return folder.rstrip("/"), [join(folder, each) for each in dict.fromkeys(wanted)]


def _files_for_one(name: HubName, paths: Sequence[str]) -> list[str]:
    """Return the files to download for a name that is one file."""
    file = basename(name.path)
    if file_names.is_weights(file):
        raise LoadError(
            f"{name} holds weights, not a tokenizer. Name the repository alone: {name.repository}."
        )
    together = next((pair for pair in _PAIRS if file in pair), {file})
    return [path for each in sorted(together) if (path := join(dirname(name.path), each)) in paths]


def _models(paths: Sequence[str]) -> list[str]:
    """Return the GGUF files of models, without the drafts that serve them."""
    models = sorted(path for path in paths if file_names.is_gguf(basename(path)))
    return [path for path in models if not _DRAFT.search(basename(path))] or models


def _with_tag(models: list[str], tag: str) -> list[str]:
    """Return the files of a quantization. `F16` is not `BF16`, nor is `Q2_K` `Q2_K_L`."""
    return [path for path in models if re.search(rf"(?i)(?<![a-z0-9]){re.escape(tag)}(?!\w)", path)]


def _default_model(models: list[str]) -> str:
    """Return the file that llama.cpp runs when no quantization is named."""
    return (_with_tag(models, "Q4_K_M") or _with_tag(models, "Q8_0") or models)[0]


def _tagged_file(name: HubName, paths: Sequence[str]) -> str:
    if not (models := _models(paths)):
        raise PathMissing(f"{name.repository} has no GGUF file. Leave out :{name.tag}.")
    if name.tag.lower() == "latest":
        return _default_model(models)
    if not (found := _with_tag(models, name.tag)):
        raise PathMissing(
            f"{name.repository} has no GGUF file for {name.tag}. Name one of {file_names.listed(models)}."
        )
    if len(found) > 1:
        raise file_names.several_candidates(str(replace(name, tag="")), found)
    return found[0]


class Download:
    """Brings the files of one commit to disk.

    `load_error` is why the cached files did not load. A vocabulary that it names is checked by its hash.
    """

    def __init__(
        self, name: HubName, commit: str, client: "HubClient", access: Access, load_error: str
    ) -> None:
        self._name, self._commit, self._client = name, commit, client
        self._access, self._load_error = access, load_error

    def snapshot_with(self, paths: Sequence[str]) -> Snapshot:
        """Return a snapshot with these files: in the user's cache if possible, else in tokviz's own."""
        *others, own = (Snapshot(root, self._commit) for root in roots(self._name, self._access))
        for shared in others:
            if _is_gguf(paths[0]) and not (shared.folder / paths[0]).is_file():
                continue  # Other programs would take its start for the whole file.
            with suppress(OSError):
                for path in paths:
                    self._into_cache(shared, path)
                self._add_ref(shared)
                return shared
        try:
            for path in paths:
                self._into_own_folder(own, path)
        except OSError as error:
            raise HubUnavailable(
                f"{self._name} is not cached, and the cache cannot be written: {error.strerror}. "
                "Make room, or set HF_ASSETS_CACHE to a folder that can be written."
            ) from error
        return own

    def _into_cache(self, snapshot: Snapshot, path: str) -> None:
        """Download a file into the user's cache, unless an undamaged copy is there."""
        file, cache = snapshot.folder / path, snapshot.root.parent
        if not file.is_file():
            self._client.download(self._commit, path, cache, again=False)
        if not _is_gguf(path) and self._is_damaged(file.read_bytes(), path):
            file.unlink()  # Not every release replaces a file that is no link.
            self._client.download(self._commit, path, cache, again=True)
            if self._is_damaged(file.read_bytes(), path):  # Other programs must not find it.
                blob = file.resolve()
                for link in [each for each in snapshot.root.glob("snapshots/**/*") if each.resolve() == blob]:
                    link.unlink()
                blob.unlink(missing_ok=True)
                raise impostor(self._name)

    def _into_own_folder(self, snapshot: Snapshot, path: str) -> None:
        """Download a file into tokviz's folder, where no stranger's configuration lies undisarmed."""
        file = snapshot.folder / path
        disarm = is_configuration(path) and not self._access.settings.trust.may_run_code
        if file.is_file() and (disarm or not self._is_damaged(file.read_bytes(), path)):
            return
        data = self._gguf_start(path) if _is_gguf(path) else self._client.read(self._commit, path)
        if self._is_damaged(data, path):
            raise impostor(self._name)
        data = disarmed(path, data) if disarm else data
        with written_whole(file) as stream:
            stream.write(data)

    def _gguf_start(self, path: str) -> bytes:
        """Return a GGUF file's start, fetched in ranges for as long as the reader of its metadata asks."""
        from tokviz.backends.gguf.metadata import CannotRun, read_metadata

        data, size = bytearray(), sys.maxsize

        def read(_: int) -> bytes:
            nonlocal size
            if len(data) == size:
                return b""
            block, size = self._client.read_range(self._commit, path, len(data), len(data) + _GGUF_STEP_BYTES)
            data.extend(block)
            return block

        with suppress(ValueError, CannotRun):  # Loading it will say what is wrong.
            read_metadata(cast(BinaryIO, SimpleNamespace(read=read)), size)
        return bytes(data)

    def _is_damaged(self, data: bytes, path: str) -> bool:
        """Return whether a file looks broken and is not the Hub's. One that was only patched is fine."""
        is_blamed = path in self._load_error and file_names.is_vocabulary(basename(path))
        if not (is_blamed or _is_junk(data, path)):
            return False
        # The Hub's hash is Git's or, in LFS, that of the bytes.
        hashes = hashlib.sha1(b"blob %d\0%b" % (len(data), data)), hashlib.sha256(data)
        return self._client.metadata(self._commit, path).etag not in [each.hexdigest() for each in hashes]

    def _add_ref(self, snapshot: Snapshot) -> None:
        """Give the revision a ref if it has none. None is moved, as weights load offline only through it."""
        if not cached_snapshot(snapshot.root, self._name.revision):
            with suppress(OSError), written_whole(snapshot.root / "refs" / self._name.revision) as stream:
                stream.write(snapshot.commit.encode())


def _is_gguf(path: str) -> bool:
    return path.lower().endswith(".gguf")


def _is_junk(data: bytes, path: str) -> bool:
    """Return whether a file is empty, a web page, or a .json that does not parse."""
    try:
        if path.endswith(".json"):
            json.loads(data)
    except (ValueError, RecursionError):
        return True
    return not data or bool(_WEB_PAGE.match(data))
