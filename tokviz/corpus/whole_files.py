"""Files and folders with each file as one text, and an account of all that is left out."""

import codecs
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import size_in_words
from tokviz.runtime.text_files import STDIN, Entry, binary_kind, check_exists, open_bytes, read_within, walk

if TYPE_CHECKING:
    from dulwich.ignore import Pattern

NOT_IN_ENCODING = "not "  # How that reason begins.
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_HEAD = 8000  # Bytes. As far as git looks for the NUL that makes a file binary.

GIT = ".git"


@dataclass(frozen=True)
class Skipped:
    path: str
    reason: str
    unread: bool = False  # It may well be text, so a total without it may be too low.


@dataclass(frozen=True)
class Found:
    files: list[str]  # `-` is standard input.
    named: set[str]  # Those of them that were named outright.
    skipped: list[Skipped]
    ignored: list[str]  # A folder ends in a separator, and was not walked.


def find_files(paths: Iterable[Path], gitignore: bool = True) -> Found:
    """Each file once, however often it is named or linked to. What is named is never ignored."""
    search = _Search(gitignore)
    for path in paths:
        search.add(path)
    return search.found()


def texts_of(found: Found, encoding: str, limit: int) -> Iterator[tuple[str, str | Skipped]]:
    """Each file's path and text, as `tokviz show -f` reads it. `limit` is in bytes."""
    for path in found.files:
        try:
            with open_bytes(STDIN if path == "-" else Path(path)) as stream:
                text = _text_in(stream, path, encoding, limit)
        except UnicodeError:  # Under a folder it may be anything, but what is named is meant as text.
            name = encoding.removesuffix("-sig").upper()
            text = Skipped(path, f"{NOT_IN_ENCODING}{name} text", unread=path in found.named)
        except InputError as error:
            if isinstance(cause := error.__cause__, OSError) and cause.errno:
                text = _unreadable(path, cause)
            else:
                text = Skipped(path, "packed, and cannot be unpacked", unread=True)
        yield path, text


def _text_in(stream: IO[bytes], path: str, encoding: str, limit: int) -> str | Skipped:
    head = stream.read(_HEAD)
    if kind := binary_kind(path, head):
        return Skipped(path, kind)
    # UTF-16 has zero bytes in any text.
    if b"\0" in head and not head.startswith(_UTF16_MARKS) and "\0" in head.decode(encoding, "ignore"):
        return Skipped(path, "binary data")
    rest = read_within(stream, limit - len(head)) if len(head) == _HEAD else b""
    if rest is None or len(head) > limit:
        return Skipped(path, f"over the limit of {size_in_words(limit)} for one text", unread=True)
    return (head + rest).decode(encoding)


def _unreadable(path: str, error: OSError) -> Skipped:
    return Skipped(path, f"cannot be read: {error.strerror}", unread=True)


class _Search:
    """Everything is kept under its real path, so that folders may overlap."""

    def __init__(self, gitignore: bool) -> None:
        self._gitignore = gitignore
        self._files: dict[str, str] = {}
        self._links: dict[str, str] = {}
        self._skipped: dict[str, Skipped] = {}
        self._ignored: dict[str, str] = {}
        self._walked: set[str] = set()
        self._named: set[str] = set()

    def add(self, path: Path) -> None:
        key = str(path)
        if key != "-":
            check_exists(path)
            if path.is_dir():
                self._add_folder(path)
                return
            key = str(path.parent.resolve() / path.name)
        self._named.add(self._files.setdefault(key, str(path)))

    def _add_folder(self, path: Path) -> None:
        folder, real = os.path.join(path, ""), os.path.join(path.resolve(), "")  # noqa: PTH118
        shown = "" if path == Path() else folder
        rules = Gitignore(folder) if self._gitignore else None
        self._walked.add(str(path.resolve()))

        def enters(entry: Entry) -> bool:
            if entry.name == GIT or (rules and rules.ignores(entry)):
                return False
            if rules:
                rules.enter(entry)
            return True

        for entry in walk(folder, enters):
            inside = (entry.filename if isinstance(entry, OSError) else entry.path).removeprefix(folder)
            key, name = real + inside, shown + inside
            if name == "-":  # Bare, it would be standard input.
                name = folder + name
            if isinstance(entry, OSError):
                self._skipped[key] = _unreadable(name or folder, entry)
            elif entry.name == GIT:
                continue
            elif entry.is_dir(follow_symlinks=False):
                self._ignored[key] = name + os.sep
            elif rules and rules.ignores(entry):
                self._ignored[key] = name
            elif entry.is_symlink():
                self._links[key] = name
            elif entry.is_file():
                self._files.setdefault(key, name)
            else:  # Opening a pipe would wait for a writer.
                self._skipped[key] = Skipped(name, "a pipe, socket or device")

    def found(self) -> Found:
        taken = self._files.keys() | self._walked
        for key, name in self._links.items():
            if key not in taken:
                self._follow(key, name)
        return Found(
            list(self._files.values()),
            self._named,
            [each for key, each in self._skipped.items() if key not in taken],
            [each for key, each in self._ignored.items() if key not in taken],
        )

    def _follow(self, key: str, name: str) -> None:
        target = os.path.realpath(key)
        if target in self._files:
            self._skipped[key] = Skipped(name, "a link to a file that is already listed")
        elif os.path.isfile(target):  # noqa: PTH113 - A Path raises where it may not look.
            self._files[target] = name
        elif os.path.isdir(target):  # noqa: PTH112
            self._skipped[key] = Skipped(name, "a link to a folder")
        else:
            self._skipped[key] = Skipped(name, "a link that leads to no file")


class _Patterns:
    """Those of one file. Like git, it passes over a malformed one."""

    def __init__(self, written: bytes, any_case: bool) -> None:
        from dulwich.ignore import Pattern, read_ignore_patterns, translate
        from dulwich.wildmatch import MalformedPattern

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
        path = prefix + name
        if not (self._names.match(name) or self._paths.match(path)):
            return None
        return next((each for each in reversed(self._patterns) if each.matches(path, is_folder)), None)


class _Rules(NamedTuple):
    """One file's patterns, as they apply in one folder."""

    patterns: _Patterns
    prefix: bytes  # From the file's folder to that one, as in `src/web/`.


class Gitignore:
    """For one walk. The folder itself is never ignored, since it was asked for."""

    def __init__(self, folder: str) -> None:
        real = Path(folder).resolve()
        upwards = [real, *real.parents]
        root = next((each for each in upwards if os.path.lexists(each / GIT)), real)
        # As `git init` sets core.ignoreCase: by whether the file system tells the cases apart.
        self._any_case = os.path.lexists(root / GIT.upper())
        rules: list[_Rules] = []
        for each in reversed(upwards[: upwards.index(root) + 1]):
            rules = self._inside(each, rules)
        self._rules = {os.path.join(folder, ""): rules}  # noqa: PTH118 - The start of its entries' paths.

    def ignores(self, entry: Entry) -> bool:
        """The entry's folder is the first one, or one that was entered."""
        name, is_folder = os.fsencode(entry.name), entry.is_dir(follow_symlinks=False)
        for patterns, prefix in self._around(entry):
            if pattern := patterns.deciding(prefix, name, is_folder):
                return pattern.is_exclude
        return False

    def enter(self, folder: Entry) -> None:
        self._rules[folder.path + os.sep] = self._inside(Path(folder.path), self._around(folder))

    def _around(self, entry: Entry) -> list[_Rules]:
        return self._rules[entry.path.removesuffix(entry.name)]

    def _inside(self, folder: Path, around: list[_Rules]) -> list[_Rules]:
        """The nearest file, which overrules the others, comes first. A repository in another starts anew."""
        if os.path.lexists(folder / GIT):
            return self._read(folder / ".gitignore") + self._read(folder / GIT / "info" / "exclude")
        step = os.fsencode(folder.name) + b"/"
        return self._read(folder / ".gitignore") + [_Rules(each, prefix + step) for each, prefix in around]

    def _read(self, file: Path) -> list[_Rules]:
        """Like git, it passes over a link, and a file that it cannot read."""
        with suppress(OSError):
            if file.is_file() and not file.is_symlink():
                return [_Rules(_Patterns(file.read_bytes(), self._any_case), b"")]
        return []
