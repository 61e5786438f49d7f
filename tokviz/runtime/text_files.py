"""Reading users' text files: packed or not, in the stated encoding, with line ends kept."""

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
# Told by identity, so that no path that a user gives is standard input by accident.
STDIN = Path("stdin")
COMPRESSED_SUFFIXES = (".gz", ".zst", ".zstd")
_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGICS = (
    b"\x28\xb5\x2f\xfd",
    b"\x50\x2a\x4d\x18",
)  # A frame, or the skippable one that pzstd puts first.
_COPY_PREFIX = "tokviz-piped-"


PICKLE, ARCHIVE = "a Python pickle", "a compressed archive"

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
    rb"\x89PNG|\xff\xd8\xff": "an image",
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
    """The files, and those under any folder in order of name, leaving out hidden ones and its README."""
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
    """What is under it in order of name, with the error in place of a folder that cannot be listed.

    A folder is given itself only if it is not entered. A link is never entered, so no walk goes in a circle.
    """
    waiting = _listed(folder)
    while waiting:
        entry = waiting.pop()
        if not isinstance(entry, OSError) and entry.is_dir(follow_symlinks=False) and enters(entry):
            waiting += _listed(entry.path)
        else:
            yield entry


def _listed(folder: str) -> list[Entry | OSError]:
    try:
        with os.scandir(folder) as entries:
            return [*sorted(entries, key=attrgetter("name"), reverse=True)]
    except OSError as error:
        return [error]


def check_exists(path: Path) -> None:
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise InputError(f"{path} does not exist. Check the name and the working directory.") from None
    except OSError as error:
        raise _unreadable(path, error) from error


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"{path} cannot be read: {error.strerror}. Name a readable file.")


def is_pipe(path: Path) -> bool:
    """Whether it can be read only once."""
    return path is STDIN or not path.is_file()


def can_be_reopened(path: Path) -> bool:
    """From its start, and by any process. On macOS, /dev/stdin goes on from where it was left."""
    return not (is_pipe(path) or is_descriptor(path))


def is_compressed(path: Path) -> bool:
    with open_raw(path) as file:
        return file.peek(4).startswith((_GZIP_MAGIC, *_ZSTD_MAGICS))


def name_of(path: Path) -> str:
    """For messages and reports. A pipe's copy goes by the pipe's name."""
    return path.name if path.parent.name.startswith(_COPY_PREFIX) else str(path)


@contextmanager
def open_raw(path: Path) -> Iterator[io.BufferedReader]:
    """The file's own bytes. A failure to read becomes an InputError."""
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
    """The file's bytes, unpacked if it is gzip or Zstandard. A failure to read becomes an InputError."""
    with open_raw(path) as file:
        opening = file.peek(4)
        if opening.startswith(_ZSTD_MAGICS):
            yield _unpacked_zstd(file, name_of(path))
            return
        try:
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if opening.startswith(_GZIP_MAGIC) else file
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(
                f"{name_of(path)} is a damaged or cut-off gzip file. Copy or pack it again."
            ) from error


def _unpacked_zstd(file: IO[bytes], name: str) -> IO[bytes]:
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
    """Lets io buffer another stream, without closing it."""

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


@contextmanager
def open_text(path: Path, encoding: str = DEFAULT_ENCODING, newline: str = "") -> Iterator[IO[str]]:
    """Bytes that are not in the encoding become an InputError with their line."""
    check_encoding(encoding)
    try:
        with open_bytes(path) as file:
            yield io.TextIOWrapper(file, encoding, newline=newline)
    except UnicodeError:
        raise undecodable(path, encoding) from None


def read_text(path: Path, encoding: str = DEFAULT_ENCODING) -> str:
    with open_text(path, encoding) as file:
        return file.read()


def read_lines(path: Path, encoding: str = DEFAULT_ENCODING) -> Iterator[str]:
    """Each line with its own line end."""
    with open_text(path, encoding) as file:
        yield from file


def read_within(stream: IO[bytes], limit: int) -> bytes | None:
    """All that is left of it, or None if that is over the limit."""
    data = bytearray()
    while piece := stream.read(1 << 20):  # One read of the whole limit would first reserve as much.
        data += piece
        if len(data) > limit:
            return None
    return bytes(data)


def decode_text(data: bytes, name: str, encoding: str = DEFAULT_ENCODING) -> str:
    """For bytes that come from no path, such as standard input."""
    check_encoding(encoding)
    try:
        return data.decode(encoding)
    except UnicodeError:
        raise _undecodable(name, io.BytesIO(data), encoding) from None


@contextmanager
def on_disk(stream: IO[bytes], name: str) -> Iterator[Path]:
    """A copy of what a pipe gives, which can be read twice and takes no memory."""
    limit = Settings.without_server().max_unpacked_bytes
    with tempfile.TemporaryDirectory(prefix=_COPY_PREFIX) as folder:
        try:
            with Path(folder, name).open("wb") as file:
                while piece := stream.read(1 << 20):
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
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        if cause := fence_or_comment(text):
            raise InputError(f"{name} {cause}") from None
        place = f"line {error.lineno}, column {error.colno}" if "\n" in text else f"column {error.colno}"
        raise InputError(
            f"{name} is not JSON: {error.msg.removesuffix(' at')} at {place}. Mend it there."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(f"{name} is nested too deeply, or holds a huge number. Simplify it.") from None


def fence_or_comment(text: str) -> str | None:
    """Why JSON that was copied from a web page or a chat cannot be read, in words that follow its name."""
    if text.lstrip().startswith(("```", "~~~", "//", "/*")):
        return "starts with a comment or a Markdown fence, which JSON cannot hold. Remove it."
    return None


def binary_kind(name: str, head: bytes) -> str | None:
    """As in "a NumPy array". `head` is the file's first kilobyte or more."""
    signature = _SIGNATURE.match(head)
    found = _KINDS[signature.lastindex - 1] if signature and signature.lastindex else None
    if found in (None, ARCHIVE) and name.lower().endswith(_SUFFIXES) and _CONTROL_BYTE.search(head):
        return _BY_SUFFIX.get(PurePath(name).suffix.lower(), found)
    return found


def refuse_binary(name: str, head: bytes) -> None:
    """No encoding would help with such a file."""
    if kind := binary_kind(name, head):
        raise NotText(f"{name} is {kind}, not text. {NotText.REMEDY}")


def encoding_remedy() -> str:
    examples = " or ".join(option("encoding", name) for name in ("cp1252", "utf-16"))
    return f"Save it as UTF-8, or name its encoding, as in {examples}."


def check_encoding(encoding: str) -> None:
    try:
        "".encode(encoding)
    except (LookupError, UnicodeError):
        raise InputError(f"{encoding!r} is no text encoding. Try utf-8, utf-16 or cp1252.") from None


def undecodable(path: Path, encoding: str) -> InputError:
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
