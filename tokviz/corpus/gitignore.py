"""Tell which files git would ignore: those that an ignore file matches, unless git tracks them."""

import codecs
import io
import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tokviz.runtime.errors import InputError, library_failure
from tokviz.runtime.text_files import Entry

if TYPE_CHECKING:
    from dulwich.ignore import Pattern

GIT = ".git"
_UNREADABLE = (
    "The git repository in {root} is damaged or in an unusual format, so it is unknown which "
    "files it tracks. Name the files to count, as `git ls-files` lists them."
)


class Gitignore:
    """The ignore rules during one walk. The top folder is never ignored, since it was asked for."""

    def __init__(self, folder: str) -> None:
        real = Path(folder).resolve()
        upwards = [real, *real.parents]
        root = next((each for each in upwards if os.path.lexists(each / GIT)), real)
        # As `git init` sets core.ignoreCase: by whether the file system tells the cases apart.
        self._any_case = os.path.lexists(root / GIT.upper())
        top = _Folder([], None, b"")
        for each in reversed(upwards[: upwards.index(root) + 1]):
            top = self._inside(each, top)
        self._folders = {os.path.join(folder, ""): top}  # noqa: PTH118 - The start of its entries' paths.

    def ignores(self, entry: Entry) -> bool:
        """Return whether git would ignore an entry of the top folder, or of one passed to `enter`."""
        if not self._is_excluded(entry):
            return False
        _, repository, prefix, _ = self._folder_of(entry)
        return not (repository and repository.tracks(prefix + os.fsencode(entry.name)))

    def enter(self, folder: Entry) -> None:
        inside = self._inside(Path(folder.path), self._folder_of(folder), self._is_excluded(folder))
        self._folders[folder.path + os.sep] = inside

    def _folder_of(self, entry: Entry) -> "_Folder":
        return self._folders[entry.path.removesuffix(entry.name)]

    def _is_excluded(self, entry: Entry) -> bool:
        """Return whether the patterns exclude the entry, or a folder around it."""
        folder = self._folder_of(entry)
        if folder.excluded:
            return True
        name, is_folder = os.fsencode(entry.name), entry.is_dir(follow_symlinks=False)
        for patterns in folder.rules:
            if pattern := patterns.deciding(folder.prefix, name, is_folder):
                return pattern.is_exclude
        return False

    def _inside(self, folder: Path, around: "_Folder", excluded: bool = False) -> "_Folder":
        """Return what applies in a folder, given its parent's. A nested repository inherits nothing."""
        gitignore = folder / ".gitignore"
        own = [] if gitignore.is_symlink() else [gitignore]  # git follows no link there.
        if os.path.lexists(folder / GIT):
            repository = _Repository(folder, self._any_case)
            return _Folder(self._read(own + repository.exclude_files, b""), repository, b"")
        prefix = around.prefix + os.fsencode(folder.name) + b"/"
        return _Folder(self._read(own, prefix) + around.rules, around.repository, prefix, excluded)

    def _read(self, files: list[Path], prefix: bytes) -> list["_Patterns"]:
        """Return the patterns of ignore files. As in git, an unreadable file has none."""
        rules = []
        for file in files:
            with suppress(OSError):
                if file.is_file():
                    rules.append(_Patterns(file.read_bytes(), prefix, self._any_case))
        return rules


class _Repository:
    """A repository's ignore files besides `.gitignore`, and the paths in its index."""

    def __init__(self, root: Path, any_case: bool) -> None:
        from dulwich.errors import NotGitRepository
        from dulwich.ignore import default_user_ignore_filter_path
        from dulwich.repo import Repo

        self._unreadable, self._any_case = _UNREADABLE.format(root=root), any_case
        self._repo: Repo | None = None
        self.exclude_files: list[Path] = []
        with library_failure(InputError, self._unreadable), suppress(NotGitRepository):
            self._repo = Repo(root)
            of_user = Path(default_user_ignore_filter_path(self._repo.get_config_stack())).expanduser()
            self.exclude_files = [Path(self._repo.commondir(), "info", "exclude"), root / of_user]

    def tracks(self, path: bytes) -> bool:
        """Return whether the index has this file, or any file under this folder."""
        return self._key(path) in self._tracked

    @cached_property
    def _tracked(self) -> set[bytes]:
        if self._repo is None:
            return set()
        with library_failure(InputError, self._unreadable):
            files = list(self._repo.open_index())
        if any(Path(self._repo.controldir()).glob("sharedindex.*")):  # Dulwich reads half of a split index.
            raise InputError(self._unreadable)
        paths: set[bytes] = set()
        for path in map(self._key, files):
            while path and path not in paths:
                paths.add(path)
                path = path.rpartition(b"/")[0]
        return paths

    def _key(self, path: bytes) -> bytes:
        return path.lower() if self._any_case else path


class _Patterns:
    """The patterns of one ignore file. As in git, a malformed one is passed over."""

    def __init__(self, written: bytes, prefix: bytes, any_case: bool) -> None:
        from dulwich.ignore import Pattern, read_ignore_patterns, translate
        from dulwich.wildmatch import MalformedPattern

        self._prefix = prefix  # That of the file's folder.
        self._patterns: list[Pattern] = []
        of_names, of_paths = [b"(?!)"], [b"(?!)"]
        for line in read_ignore_patterns(io.BytesIO(written.removeprefix(codecs.BOM_UTF8))):
            with suppress(MalformedPattern):
                self._patterns.append(Pattern(line, any_case))
                glob = line.removeprefix(b"!").rstrip(b"/")
                regex = translate(b"/" + glob.removeprefix(b"/")).removeprefix(b"(?ms)")
                (of_paths if b"/" in glob else of_names).append(regex)
        # Most entries match nothing, which two searches tell far sooner than one for each pattern.
        flags = re.DOTALL | (re.IGNORECASE if any_case else 0)
        self._names, self._paths = (re.compile(b"|".join(each), flags) for each in (of_names, of_paths))

    def deciding(self, prefix: bytes, name: bytes, is_folder: bool) -> "Pattern | None":
        """Return the last pattern that matches the entry, which decides whether it is ignored."""
        path = prefix.removeprefix(self._prefix) + name
        if not (self._names.match(name) or self._paths.match(path)):
            return None
        return next((each for each in reversed(self._patterns) if each.matches(path, is_folder)), None)


class _Folder(NamedTuple):
    """What decides whether a folder's entries are ignored."""

    rules: list[_Patterns]  # The nearest file first.
    repository: _Repository | None
    prefix: bytes  # From the repository's root to this folder, as in `src/web/`.
    excluded: bool = False  # It is walked only for the files that git tracks.
