"""Find and read users' text files: compressed or not, in the stated encoding, with line ends unchanged."""

import codecs
import gzip
import io
import json
import os
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from operator import attrgetter
from pathlib import Path, PurePath
from typing import IO, Any, cast

from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings, size_in_words
from tokviz.runtime.wording import option
from tokviz.runtime.writing import is_descriptor

DEFAULT_ENCODING = "utf-8-sig"
# Compared with `is`, so that no path that a user gives is standard input by accident.
STDIN = Path("stdin")
COMPRESSED_SUFFIXES = (".gz", ".zst", ".zstd")
_GZIP_MAGIC = b"\x1f\x8b"
# A frame, or the skippable one that pzstd puts first.
_ZSTD_MAGICS = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
_COPY_PREFIX = "tokviz-piped-"

PICKLE, ARCHIVE, IMAGE = "a Python pickle", "a compressed archive", "an image"

# Kinds of binary file, so that one is refused for what it is and not as damaged text.
_BY_SIGNATURE = {
    rb"\x93NUMPY": "a NumPy array",
    rb".{4}\0{4}\{\"": "a safetensors file",
    rb"\x80[\x02-\x05]": PICKLE,
    rb"\x89HDF\r\n": "an HDF5 file",
    rb".{3}\0TFL3": "a TensorFlow Lite model",
    rb"(?:lmgg|fmgg|tjgg).{3}\0": "a GGML model, from before GGUF",
    rb"PAR1\x15": "a Parquet table",
    rb"ARROW1\0": "an Arrow table",
    rb"%PDF-\d\.\d *[\r\n%]": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff": IMAGE,
    rb"\x1f\x8b|PK\x03\x04|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY&SY|7z\xbc\xaf|.{257}ustar *\0": ARCHIVE,
}
# These have no signature, or only that of the container that they come in.
_BY_SUFFIX = {
    ".npz": "a file of NumPy arrays",
    ".onnx": "an ONNX model",
    ".msgpack": "a MessagePack file",
    ".mlmodel": "a Core ML model",
    ".bin": "a file of weights or other binary data",
    **dict.fromkeys((".pt", ".pth", ".ckpt"), "a checkpoint"),
}
_SIGNATURE = re.compile(b"|".join(b"(%b)" % start for start in _BY_SIGNATURE), re.DOTALL)
_KINDS, _SUFFIXES = list(_BY_SIGNATURE.values()), tuple(_BY_SUFFIX)
_CONTROL_BYTE = re.compile(rb"[\0-\x08]")

Entry = os.DirEntry[str]


class NotText(InputError):
    """A file is of a kind that holds no text."""

    REMEDY = "Give the text itself."


def files_in(paths: Iterable[str | Path]) -> list[Path]:
    """Return the files named, and those under each folder by name, less hidden ones and its README."""
    files = []
    for path in map(Path, paths):
        check_exists(path)
        if not path.is_dir():
            files.append(path)
            continue
        entries = walk(str(path), lambda folder: not folder.name.startswith("."))
        visible = (Path(each) for each in entries if not (isinstance(each, OSError) or each.name[0] == "."))
        inside = [each for each in visible if each.is_file() and each != path / "README.md"]
        if not inside:
            raise InputError(f"The folder {path} holds no files. Name one that does.")
        files += inside
    return files


def walk(folder: str, enters: Callable[[Entry], bool]) -> Iterator[Entry | OSError]:
    """Yield the entries under a folder in order of name, or the error of a folder that cannot be listed.

    A subfolder is yielded only if `enters` refuses it. A link is never entered, so no walk loops.
    """
    stack = _entries_in_reverse(folder)
    while stack:
        entry = stack.pop()
        if not isinstance(entry, OSError) and entry.is_dir(follow_symlinks=False) and enters(entry):
            stack += _entries_in_reverse(entry.path)
        else:
            yield entry


def _entries_in_reverse(folder: str) -> list[Entry | OSError]:
    try:
        with os.scandir(folder) as entries:
            return [*sorted(entries, key=attrgetter("name"), reverse=True)]
    except OSError as error:
        return [error]


def check_exists(path: Path) -> None:
    """Raise InputError unless the path exists."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise InputError(f"{path} does not exist. Check the name and the working directory.") from None
    except OSError as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"{path} cannot be read: {error.strerror}. Name a readable file.")


def is_pipe(path: Path) -> bool:
    """Return whether the path can be read only once."""
    return path is STDIN or not path.is_file()


def can_be_reopened(path: Path) -> bool:
    """Return whether any process can read the path again from its start.

    On macOS, /dev/stdin goes on from where it was left, even if it is a file.
    """
    return not (is_pipe(path) or is_descriptor(path))


def is_compressed(path: Path) -> bool:
    """Return whether the file starts as gzip or Zstandard does."""
    with open_raw(path) as file:
        return file.peek(4).startswith((_GZIP_MAGIC, *_ZSTD_MAGICS))


def name_of(path: Path) -> str:
    """Return the file's name for messages and reports. A pipe's copy goes by the pipe's name."""
    return path.name if path.parent.name.startswith(_COPY_PREFIX) else str(path)


@contextmanager
def open_raw(path: Path) -> Iterator[io.BufferedReader]:
    """Open a file, or `STDIN`, without decompressing it. A failure to read raises InputError."""
    try:
        if path is not STDIN:
            with path.open("rb") as file:
                yield file
        elif sys.stdin is None:
            raise InputError("Standard input is closed. Pipe something in, or name a file.")
        else:
            yield io.BufferedReader(_Stream(sys.stdin.buffer.read, sys.stdin.buffer))
    except OSError as error:
        raise _unreadable(path, error) from error


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, or `STDIN`, and decompress gzip or Zstandard. A failure to read raises InputError."""
    with open_raw(path) as file:
        opening = file.peek(4)
        if opening.startswith(_ZSTD_MAGICS):
            yield _decompress_zstd(file, name_of(path))
            return
        try:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if opening.startswith(_GZIP_MAGIC) else file
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(
                f"{name_of(path)} is a damaged or cut-off gzip file. Copy or pack it again."
            ) from error


def _decompress_zstd(file: IO[bytes], name: str) -> IO[bytes]:
    import pyarrow

    stream = pyarrow.CompressedInputStream(file, "zstd")

    def read(size: int) -> bytes:
        try:
            return stream.read(size)
        except OSError as error:
            if error.errno:  # From the disk.
                raise
            if "too much memory" in str(error):
                raise InputError(
                    f"{name} was packed with a window of over 128 MiB. Unpack it with zstd -d --long=31."
                ) from error
            raise InputError(
                f"{name} is a damaged or cut-off Zstandard file. Copy or pack it again."
            ) from error

    return io.BufferedReader(_Stream(read, file), 1 << 16)


class _Stream(io.RawIOBase):
    """A raw stream over a `read` function, so that io can buffer it without closing `file`."""

    def __init__(self, read: Callable[[int], bytes], file: IO[bytes]) -> None:
        self._read, self._file = read, file

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def fileno(self) -> int:
        return self._file.fileno()


def read_text(path: Path, encoding: str = DEFAULT_ENCODING) -> str:
    """Return a file's text, with its line ends unchanged."""
    with _open_text(path, encoding) as file:
        return file.read()


@contextmanager
def _open_text(path: Path, encoding: str) -> Iterator[IO[str]]:
    """Open a file as text. Bytes that are not in the encoding raise an InputError that names their line."""
    check_encoding(encoding)
    try:
        with open_bytes(path) as file:
            yield io.TextIOWrapper(file, encoding, newline="")
    except UnicodeError:
        raise undecodable(path, encoding) from None


def read_lines(path: Path, encoding: str = DEFAULT_ENCODING) -> Iterator[str]:
    """Yield a file's lines, each with its own line end."""
    with _open_text(path, encoding) as file:
        yield from file


def read_blocks(path: Path, encoding: str, size: int) -> Iterator[str]:
    """Yield a file's text in blocks of `size` characters, however long its lines are."""
    with _open_text(path, encoding) as file:
        while block := file.read(size):
            yield block


def read_within(stream: IO[bytes], limit: int) -> bytes | None:
    """Return the rest of the stream, or None if that is over `limit` bytes."""
    data = bytearray()
    while piece := stream.read(1 << 20):  # One read of the whole limit would first reserve as much.
        data += piece
        if len(data) > limit:
            return None
    return bytes(data)


def decode_text(data: bytes, name: str, encoding: str = DEFAULT_ENCODING) -> str:
    """Decode bytes that come from no path, with the errors of `read_text`."""
    check_encoding(encoding)
    try:
        return data.decode(encoding)
    except UnicodeError:
        raise _undecodable(name, io.BytesIO(data), encoding) from None


@contextmanager
def on_disk(read: Callable[[int], bytes], name: str) -> Iterator[Path]:
    """Yield a temporary file with all that `read` gives, so that a pipe can be read twice."""
    limit = Settings.without_server().max_unpacked_bytes
    with tempfile.TemporaryDirectory(prefix=_COPY_PREFIX) as folder:
        try:
            with Path(folder, name).open("wb") as file:
                while piece := read(1 << 20):
                    if file.tell() + len(piece) > limit:
                        raise InputError(
                            f"{name} gives over {size_in_words(limit)}, which is the limit for the copy of "
                            "a pipe. Name a file, or raise TOKVIZ_MAX_UNPACKED_BYTES."
                        )
                    file.write(piece)
        except OSError as error:
            raise InputError(
                f"{name} cannot be copied to a temporary file: {error.strerror}. "
                "Make room, or set TMPDIR to a folder that has some."
            ) from error
        yield Path(folder, name)


def parse_json(text: str, name: str) -> Any:
    """Parse JSON, or raise an InputError that says where `name` is wrong."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if cause := fence_or_comment(text):
            raise InputError(f"{name} {cause}") from None
        position = f"line {error.lineno}, column {error.colno}" if "\n" in text else f"column {error.colno}"
        raise InputError(
            f"{name} is not JSON: {error.msg.removesuffix(' at')} at {position}. Fix it there."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"{name} is nested too deeply, or holds a huge number. Simplify it.") from None


def fence_or_comment(text: str) -> str | None:
    """Return a complaint if JSON starts with a comment or a Markdown fence, to follow its name."""
    if text.lstrip().startswith(("```", "~~~", "//", "/*")):
        return "starts with a comment or a Markdown fence, which JSON cannot hold. Remove it."
    return None


def binary_kind(name: str, head: bytes) -> str | None:
    """Return the kind of a binary file, such as "a NumPy array", or None. `head` is its first kilobyte."""
    signature = _SIGNATURE.match(head)
    found = _KINDS[signature.lastindex - 1] if signature and signature.lastindex else None
    if found in (None, ARCHIVE) and name.lower().endswith(_SUFFIXES) and _CONTROL_BYTE.search(head):
        return _BY_SUFFIX.get(PurePath(name).suffix.lower(), found)
    return found


def refuse_binary(name: str, head: bytes) -> None:
    """Raise NotText if the file is of a known binary kind, with which no encoding would help."""
    if kind := binary_kind(name, head):
        raise NotText(f"{name} is {kind}, not text. {NotText.REMEDY}")


def encoding_remedy() -> str:
    return f"Save it as UTF-8, or name its encoding, such as cp1252 or utf-16, with {option('encoding')}."


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, UnicodeError):
        raise InputError(f"{encoding!r} is no text encoding. Try utf-8, utf-16 or cp1252.") from None


def undecodable(path: Path, encoding: str) -> InputError:
    """Return the error for a file that is not in the encoding, naming its first bad line."""
    with open_bytes(path) as file:
        return _undecodable(name_of(path), file, encoding)


def _undecodable(name: str, file: IO[bytes], encoding: str) -> InputError:
    refuse_binary(name, head := file.read(1024))
    decoder = codecs.getincrementaldecoder(encoding)()
    number = 1
    try:
        for line in chain(head.splitlines(True), iter(lambda: file.readline(1 << 20), b"")):
            number += decoder.decode(line).count("\n")
    except UnicodeError:
        pass
    return InputError(
        f"{name}, line {number}, is not {encoding.removesuffix('-sig').upper()} text. {encoding_remedy()}"
    )
