"""Choose which of a repository's files a tokenizer needs, download them, and repair bad downloads."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from posixpath import basename, dirname, join
from typing import TYPE_CHECKING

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
# llama.cpp does not take these for the model itself.
_DRAFT = re.compile("imatrix|mtp-|eagle3-|dflash-|dspark-")
_PAIRS = ({"vocab.json", "merges.txt"}, {"encoder.json", "vocab.bpe"})


def plan_download(name: HubName, paths: Sequence[str], access: Access) -> tuple[str, list[str]]:
    """Return the file or folder to read, and the files to download for it, among a commit's `paths`.

    AutoTokenizer also needs the vocabulary files that a tokenizer.json otherwise replaces.
    """
    if name.tag:
        return _tagged_file(name, paths), []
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
    not_gguf = [path for path in inside if not path.lower().endswith(".gguf")]
    folder = join(prefix, file_names.tokenizer_folder(not_gguf, str(name)), "")
    names = sorted(path.removeprefix(folder) for path in paths if path.startswith(folder))
    top = [each for each in names if "/" not in each]  # The files in the tokenizer's folder itself.
    vocabulary = list(filter(file_names.is_vocabulary, top))
    if (models := _models(names)) and not vocabulary and not access.through_transformers:
        return join(folder, _default_model(models)), []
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
    """Return the files to download for a name that is one file. GGUF is read in parts instead."""
    file = basename(name.path)
    if file_names.is_weights(file):
        raise LoadError(
            f"{name} holds weights, not a tokenizer. Name the repository alone: {name.repository}."
        )
    if file.lower().endswith(".gguf"):
        return []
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
            with suppress(OSError):
                for path in paths:
                    self._into_cache(shared, path)
                self._update_ref(shared, paths)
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
        if self._is_damaged(file.read_bytes(), path):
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
        data = self._client.read(self._commit, path)
        if self._is_damaged(data, path):
            raise impostor(self._name)
        data = disarmed(path, data) if disarm else data
        with written_whole(file) as stream:
            stream.write(data)

    def _is_damaged(self, data: bytes, path: str) -> bool:
        """Return whether a file looks broken and is not the Hub's. One that was only patched is fine."""
        is_blamed = path in self._load_error and file_names.is_vocabulary(basename(path))
        if not (is_blamed or _is_junk(data, path)):
            return False
        # The Hub's hash is Git's or, in LFS, that of the bytes.
        hashes = hashlib.sha1(b"blob %d\0%b" % (len(data), data)), hashlib.sha256(data)
        return self._client.metadata(self._commit, path).etag not in [each.hexdigest() for each in hashes]

    def _update_ref(self, new: Snapshot, paths: Sequence[str]) -> None:
        """Point the revision's ref at the new snapshot, unless the old one holds more than a tokenizer.

        Weights in the old snapshot load offline only through the ref.
        """
        old = cached_snapshot(new.root, self._name.revision)
        if not paths or old == new:
            return
        left_behind = set(old.paths()) - set(new.paths()) if old else set()
        folders = {dirname(path) for path in paths if basename(path) == "tokenizer_config.json"}
        if all(dirname(path) in folders and _is_tokenizer_file(basename(path)) for path in left_behind):
            with suppress(OSError), written_whole(new.root / "refs" / self._name.revision) as stream:
                stream.write(new.commit.encode())


def is_web_page(file: Path) -> bool:
    """Return whether the file is HTML or XML, as a proxy's login page is."""
    with file.open("rb") as stream:
        return bool(_WEB_PAGE.match(stream.read(1024)))


def _is_tokenizer_file(name: str) -> bool:
    return file_names.is_vocabulary(name) or name in file_names.CONFIGURATION


def _is_junk(data: bytes, path: str) -> bool:
    """Return whether a file is empty, a web page, or a .json that does not parse."""
    try:
        if path.endswith(".json"):
            json.loads(data)
    except (ValueError, RecursionError):
        return True
    return not data or bool(_WEB_PAGE.match(data))
