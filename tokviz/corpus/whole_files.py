"""Find the files under folders as git would, read each as one text, and account for all that is left out."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from tokviz.corpus.gitignore import GIT, Gitignore
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import size_in_words
from tokviz.runtime.text_files import (
    IMAGE,
    STDIN,
    Entry,
    binary_kind,
    check_exists,
    open_bytes,
    read_within,
    walk,
)

NOT_IN_ENCODING = "not "  # The start of the reason for a file in another encoding.
# A byte order mark, or ASCII characters with a zero byte each.
_UTF16 = re.compile(rb"\xff\xfe|\xfe\xff|\0?(?:[\t\n\r -~]\0){8}")
_HEAD = 8000  # Bytes. As far as git looks for the NUL that makes a file binary.


@dataclass(frozen=True)
class Skipped:
    """A file that was not counted, and why."""

    path: str
    reason: str
    unread: bool = False  # It may well be text, so a total without it may be too low.


@dataclass(frozen=True)
class Found:
    """The result of searching paths for files."""

    files: list[str]  # `-` is standard input.
    named: set[str]  # Those of them that were named outright.
    skipped: list[Skipped]
    ignored: list[str]  # A folder ends in a separator, and was not walked.


def find_files(paths: Iterable[Path], gitignore: bool = True) -> Found:
    """Return each file once, however often it is named or linked to. What is named is never ignored."""
    search = _Search(gitignore)
    for path in paths:
        search.add(path)
    return search.found()


def texts_of(found: Found, encoding: str, limit: int) -> Iterator[tuple[str, str | Skipped]]:
    """Yield each file's path, and its text or why it was skipped. `limit` is in bytes."""
    for path in found.files:
        try:
            with open_bytes(STDIN if path == "-" else Path(path)) as stream:
                text = _text_in(stream, path, path in found.named, encoding, limit)
        except UnicodeError:
            name = encoding.removesuffix("-sig").upper()
            text = Skipped(path, f"{NOT_IN_ENCODING}{name} text", unread=True)
        except InputError as error:
            if isinstance(cause := error.__cause__, OSError) and cause.errno:
                text = _unreadable(path, cause)
            else:
                text = Skipped(path, "packed, and cannot be unpacked", unread=True)
        yield path, text


def _text_in(stream: IO[bytes], path: str, is_named: bool, encoding: str, limit: int) -> str | Skipped:
    head = stream.read(_HEAD)
    if kind := binary_kind(path, head):
        # Whoever names a PDF or a table wants its text counted. An image has none.
        return Skipped(path, kind, unread=is_named and kind != IMAGE)
    if b"\0" in head and "\0" in head.decode(encoding, "ignore"):  # UTF-16 has zero bytes in any text.
        if _UTF16.match(head):
            raise UnicodeError
        return Skipped(path, "binary data", unread=is_named)
    rest = read_within(stream, limit - len(head)) if len(head) == _HEAD else b""
    if rest is None or len(head) > limit:
        return Skipped(path, f"over the limit of {size_in_words(limit)} for one text", unread=True)
    return (head + rest).decode(encoding)


def _unreadable(path: str, error: OSError) -> Skipped:
    return Skipped(path, f"cannot be read: {error.strerror}", unread=True)


class _Search:
    """Collects files, keyed by their real paths so that folders may overlap."""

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
        listed = self._files.keys() | self._walked
        for key, name in self._links.items():
            if key not in listed:
                self._follow(key, name)
        return Found(
            list(self._files.values()),
            self._named,
            [each for key, each in self._skipped.items() if key not in listed],
            [each for key, each in self._ignored.items() if key not in listed],
        )

    def _follow(self, key: str, name: str) -> None:
        """Add the file that a link leads to, or record why the link is skipped."""
        target = os.path.realpath(key)
        if target in self._files:
            self._skipped[key] = Skipped(name, "a link to a file that is already listed")
        elif os.path.isfile(target):  # noqa: PTH113 - A Path raises where it may not look.
            self._files[target] = name
        elif os.path.isdir(target):  # noqa: PTH112
            self._skipped[key] = Skipped(name, "a link to a folder")
        else:
            self._skipped[key] = Skipped(name, "a link that leads to no file")
