"""Store, find and remove the tokenizers that visitors upload or train, as `upload:` sources."""

import re
import shutil
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from tokviz.loading import file_names
from tokviz.loading.access import Access, Location, errors_naming
from tokviz.runtime import store
from tokviz.runtime.errors import LoadError, library_failure
from tokviz.runtime.settings import MB, size_in_words
from tokviz.runtime.trust import TRANSFORMERS
from tokviz.runtime.writing import written_whole

PREFIX = "upload:"
_DIGITS_SHOWN = 4  # Of 32: enough to tell uploads apart, and no help in guessing one.
_MOST_FILES = 1000
_LONGEST_LABEL = 80
_LARGEST_CONFIGURATION = 20 * MB
_CODE = (".py", ".pyc", ".pyd", ".so", ".dll", ".dylib")


@dataclass(frozen=True)
class Upload:
    """An entry of the store that holds a tokenizer's files and a label. Nobody can guess its name."""

    root: Path

    @property
    def folder(self) -> Path:
        return self.root / "files"

    @property
    def label(self) -> str:
        return (self.root / "label").read_text("utf-8")

    def location(self, access: Access) -> Location:
        """Return what to read, below any folders that hold nothing else. Its own code is never run."""
        path = self.folder
        while path.is_dir() and len(inside := list(path.iterdir())) == 1:
            path = inside[0]
        return Location(path, replace(access, trust_remote_code=False))


class Stored(NamedTuple):
    source: str
    unused: list[str]  # The files that came with it and are not read.


def find_upload(source: str, access: Access) -> Upload:
    """Return the upload that a source names, or raise LoadError if it is gone."""
    if root := store.lasting_entry(access.settings, source.removeprefix(PREFIX)):
        return Upload(root)
    raise LoadError(
        "This upload has expired, was removed, or was never on this server. Upload or train it again."
    )


def label(source: str, access: Access) -> str:
    """Return a source's name on the page: `tokenizer.json (upload a904)`, or else the source itself."""
    name = source.removeprefix(TRANSFORMERS)
    if name.startswith(PREFIX):
        with suppress(LoadError, OSError):
            upload = find_upload(name, access)
            return f"{source.removesuffix(name)}{upload.label} (upload {upload.root.name[:_DIGITS_SHOWN]})"
    return source


def remove_upload(source: str, access: Access) -> bool:
    """Delete an upload if the caller may, and return whether it is gone.

    Anyone with a link knows the source, so in public only the address that stored it may.
    """
    entry = store.lasting_entry(access.settings, source.removeprefix(PREFIX))
    if entry and (access.settings.trust.may_remove_any_upload or store.is_callers(entry)):
        store.remove(entry)
    return not (entry and entry.exists())


def store_upload(files: Sequence[tuple[str, Path]], access: Access) -> Stored:
    """Store one file, several, or a zip, each given as its name and present path."""
    if not files:
        raise LoadError("No file was uploaded. Drop a tokenizer's file, its several files, or a zip of them.")
    names = [re.split(r"[/\\]", name)[-1] for name, _ in files]
    incoming = [_from_disk(name, path) for name, (_, path) in zip(names, files, strict=True)]
    for file in incoming:
        _check_size(file.path, file.size, access.settings.max_upload_bytes, "TOKVIZ_MAX_UPLOAD_BYTES")
    with incoming[0].open() as stream:
        is_zip = len(files) == 1 and stream.read(2) == b"PK"
    if not is_zip:
        main = min(names, key=lambda name: (name != "tokenizer.json", not file_names.is_vocabulary(name)))
        return _store(incoming, main if len(names) == 1 else f"{main} and {len(names) - 1} more", access)
    damaged = f"{names[0]} is a damaged, cut-off or encrypted zip ({{cause}}). Pack the folder again."
    with library_failure(LoadError, damaged), zipfile.ZipFile(files[0][1]) as archive:
        return _store(_members(archive, names[0], access), names[0], access)


def store_folder(folder: Path, label: str, access: Access) -> str:
    """Store a copy of a folder, such as a visitor's trained tokenizer, and return its source."""
    files = [file for file in sorted(folder.rglob("*")) if file.is_file()]
    incoming = [_from_disk(file.relative_to(folder).as_posix(), file) for file in files]
    return _store(incoming, label, access).source


@dataclass(frozen=True)
class _Incoming:
    """A file to store, from disk or from a zip."""

    path: str
    size: int
    open: Callable[[], IO[bytes]]


def _from_disk(name: str, file: Path) -> _Incoming:
    return _Incoming(name, file.stat().st_size, lambda: file.open("rb"))


def _members(archive: zipfile.ZipFile, name: str, access: Access) -> list[_Incoming]:
    """Return the files in a zip. zipfile never gives more than a stated size, so those can be trusted."""
    members = []
    for member in archive.infolist():
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile unpacks the other methods with no bound on memory.
            raise LoadError(f"{name} is packed with an unusual method. Pack it as an ordinary zip.")
        path = member.filename.replace("\\", "/").removeprefix("./")
        if path and not path.endswith("/"):
            members.append(_Incoming(path, member.file_size, partial(archive.open, member)))
    unpacked = sum(member.size for member in members if len(members) == 1 or _is_needed(member.path))
    _check_size(
        f"Unpacked, {name}", unpacked, access.settings.max_unpacked_bytes, "TOKVIZ_MAX_UNPACKED_BYTES"
    )
    return members


def _is_needed(path: str) -> bool:
    """Return False for hidden files, code and weights, which nothing reads."""
    return not (_is_hidden(path) or file_names.is_weights(path) or path.lower().endswith(_CODE))


def _is_hidden(path: str) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in path.split("/"))


def _under_original_names(files: list[_Incoming]) -> list[_Incoming]:
    """Rename each copy, such as `tokenizer_config (1).json`, unless its original is there too."""
    paths = {file.path for file in files}
    renamed = [replace(file, path=file_names.without_copy_mark(file.path)) for file in files]
    return [file if new.path in paths else new for file, new in zip(files, renamed, strict=True)]


def _is_read(file: Path, vocabulary: list[Path]) -> bool:
    """Return whether a file holds the vocabulary, or is a configuration or template beside it."""
    folder = vocabulary[0].parent
    is_configuration = file.parent == folder and file.name in file_names.CONFIGURATION
    return file in vocabulary or is_configuration or file.parent == folder / file_names.TEMPLATE_FOLDER


def _store(files: list[_Incoming], label: str, access: Access) -> Stored:
    """Write the files to a new entry, and try the tokenizer in a worker."""
    from tokviz.loading.untrusted import try_in_worker  # It brings NumPy, and resolving a source must not.

    label = label[:_LONGEST_LABEL]
    files = _under_original_names(files)
    _check_names(files, label)
    visible = [file.path for file in files if not _is_hidden(file.path)]
    if len(files) != 1:  # A file that comes alone is judged by its content.
        files = [file for file in files if _is_needed(file.path)]
    try:
        with store.new_entry(access.settings, sum(file.size for file in files), lasting=True) as entry:
            upload = Upload(entry)
            upload.folder.mkdir()
            (entry / "label").write_text(label, "utf-8", "replace")
            for file in files:
                _write(file, upload.folder / file.path)
            location = upload.location(access)
            with errors_naming(upload.label, access, upload.folder, location.path):
                vocabulary = try_in_worker(location)
    except store.NoRoom as error:
        raise LoadError(str(error)) from None
    except OSError as error:  # Its own words would name a path on the server.
        raise LoadError(f"{label} could not be stored: {error.strerror}. Try fewer files.") from error
    unused = [path for path in visible if not _is_read(upload.folder / path, vocabulary)]
    return Stored(PREFIX + entry.name, unused)


def _check_names(files: list[_Incoming], label: str) -> None:
    if len(files) > _MOST_FILES:
        raise LoadError(f"{label} has over {_MOST_FILES:,} files. Upload only the tokenizer's.")
    seen = set()
    for file in files:
        if not file_names.stays_inside(file.path):
            raise LoadError(
                f"The name {file.path[:_LONGEST_LABEL]!r} is no plain file name inside the upload. "
                "Rename or remove it."
            )
        if file.path.casefold() in seen:
            raise LoadError(f"Two files are called {file.path}. Upload one tokenizer at a time.")
        seen.add(file.path.casefold())


def _check_size(what: str, size: int, limit: int, variable: str) -> None:
    if size > limit:
        raise LoadError(
            f"{what} is over the limit of {size_in_words(limit)}. "
            f"Upload only the tokenizer's files, or raise {variable} where tokviz runs."
        )


def _write(file: _Incoming, target: Path) -> None:
    """Copy a file into the store, disarming it if it is a configuration."""
    from tokviz.loading.untrusted import disarmed, is_configuration

    with file.open() as incoming, written_whole(target) as stream:
        if not is_configuration(file.path):
            shutil.copyfileobj(incoming, stream)
        elif file.size > _LARGEST_CONFIGURATION:
            raise LoadError(f"{file.path} is too large to be a configuration. Upload the right file.")
        else:
            stream.write(disarmed(file.path, incoming.read(file.size)))
