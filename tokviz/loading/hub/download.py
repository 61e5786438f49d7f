"""Choose which of a repository's files a tokenizer needs, download them, and repair bad downloads."""

import hashlib
import json
import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from posixpath import basename, dirname, join
from typing import TYPE_CHECKING

from tokviz.loading import file_names
from tokviz.loading.access import Access
from tokviz.loading.hub.cache import HASH, Snapshot, cached_snapshot, roots
from tokviz.loading.hub.name import HubName, HubUnavailable, PathMissing, impostor
from tokviz.loading.untrusted import disarmed, is_configuration
from tokviz.runtime.errors import LoadError
from tokviz.runtime.writing import written_whole

if TYPE_CHECKING:
    from tokviz.loading.hub.client import HubClient

_WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*<(!doctype html|html[\s>]|head>|\?xml)", re.IGNORECASE)
_MOST_FILES = 64
# Some classes of transformers read these beside their vocabulary.
_COMPANIONS = ("normalizer.json", "emoji.json", "word_shape.json", "word_pronunciation.json")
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
    folder = join(prefix, file_names.tokenizer_folder(inside, str(name)), "")
    names = sorted(path.removeprefix(folder) for path in paths if path.startswith(folder))
    top = [each for each in names if "/" not in each]  # The files in the tokenizer's folder itself.
    vocabulary = list(filter(file_names.is_vocabulary, top))
    models = list(filter(file_names.is_gguf, top))
    if models and not vocabulary and not access.through_transformers:
        if len(models) > 1:
            raise file_names.several_candidates(
                str(name), [join(folder, each).removeprefix(prefix) for each in models]
            )
        return join(folder, models[0]), []
    wanted = [
        each
        for each in names
        if each in file_names.CONFIGURATION or dirname(each) == file_names.TEMPLATE_FOLDER
    ]
    if "tokenizer.json" in top and not access.through_transformers:
        wanted.append("tokenizer.json")
    else:
        wanted += [*vocabulary, *(each for each in top if each in _COMPANIONS)]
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


def _tagged_file(name: HubName, paths: Sequence[str]) -> str:
    """Return the GGUF file of the name's quantization. `F16` is not `BF16`, nor is `Q2_K` `Q2_K_L`."""
    models = sorted(path for path in paths if file_names.is_gguf(basename(path)))
    if not models:
        raise PathMissing(f"{name.repository} has no GGUF file. Leave out :{name.tag}.")
    is_default = name.tag.lower() == "latest"
    tag = re.compile(rf"(?<![a-z0-9]){re.escape('Q4_K_M' if is_default else name.tag)}(?!\w)", re.IGNORECASE)
    found = list(filter(tag.search, models)) or (models if is_default else [])
    if not found:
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
            self._client.download(self._commit, path, cache)
        if not self._is_damaged(file, path):
            return
        self._client.download(self._commit, path, cache, again=True)
        if _is_junk(file, path) and self._differs_from_hub(file, path):  # Other programs must not find it.
            blob = file.resolve()
            for link in [each for each in snapshot.root.glob("snapshots/**/*") if each.resolve() == blob]:
                link.unlink()
            blob.unlink(missing_ok=True)
            raise impostor(self._name)

    def _into_own_folder(self, snapshot: Snapshot, path: str) -> None:
        """Download a file by way of a scratch cache, so that no configuration is seen undisarmed."""
        file = snapshot.folder / path
        disarm = is_configuration(path) and not self._access.settings.trust.may_run_code
        if file.is_file() and (disarm or not self._is_damaged(file, path)):
            return
        with tempfile.TemporaryDirectory(prefix="tokviz-") as scratch:
            fetched = self._client.download(self._commit, path, Path(scratch))
            if _is_junk(fetched, path) and self._differs_from_hub(fetched, path):
                raise impostor(self._name)
            data = disarmed(path, fetched.read_bytes()) if disarm else fetched.read_bytes()
        with written_whole(file) as stream:
            stream.write(data)

    def _is_damaged(self, file: Path, path: str) -> bool:
        """Return whether a file looks broken and is not the Hub's. One that was only patched is fine."""
        is_blamed = path in self._load_error and file_names.is_vocabulary(basename(path))
        return (is_blamed or _is_junk(file, path)) and self._differs_from_hub(file, path)

    def _differs_from_hub(self, file: Path, path: str) -> bool:
        """Compare a file with the Hub's hash of it, which is Git's or, in LFS, that of its bytes."""
        blob = file.readlink().name if file.is_symlink() else ""
        expected = blob if HASH.fullmatch(blob) else self._client.hash_of(self._commit, path)
        data = file.read_bytes()
        return not any(
            algorithm(prefix + data).hexdigest() == expected
            for algorithm in (hashlib.sha1, hashlib.sha256)
            for prefix in (b"blob %d\0" % len(data), b"")
        )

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
            with suppress(LoadError, OSError):  # The saved listing names the snapshot too.
                self._client.update_ref(paths[0], new.root.parent)


def is_web_page(file: Path) -> bool:
    """Return whether the file is HTML or XML, as a proxy's login page is."""
    with file.open("rb") as stream:
        return bool(_WEB_PAGE.match(stream.read(1024)))


def _is_tokenizer_file(name: str) -> bool:
    return file_names.is_vocabulary(name) or name in file_names.CONFIGURATION


def _is_junk(file: Path, path: str) -> bool:
    """Return whether the file is empty, a web page, or a .json that does not parse."""
    if is_web_page(file) or not file.stat().st_size:
        return True
    if path.endswith(".json"):
        try:
            json.loads(file.read_bytes())
        except (ValueError, RecursionError):
            return True
    return False
