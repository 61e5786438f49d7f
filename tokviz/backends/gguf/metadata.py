"""The keys and values at the head of a GGUF file, read front to back without touching the weights."""

import struct
from typing import Any, BinaryIO

import numpy as np

MAGIC = b"GGUF"
_STRING, _ARRAY = 8, 9
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_BLOCK = 1 << 20
# In a file of 40 GB, a damaged length can be absurd and still fit. Real heads are under 20 MB.
_MOST_BYTES = 128 << 20
_MOST_STRINGS = 4_000_000
_MOST_KEYS = 10_000


class CannotRun(Exception):
    """An intact file that tokviz cannot run as llama.cpp does. Its text follows the file's name."""


def read_metadata(file: BinaryIO, size: int) -> dict[str, Any]:
    """Return the file's keys and values, or raise ValueError. An array is a list of str or a NumPy array."""
    reader = _Reader(file, size)
    if reader.take(4) != MAGIC:
        raise ValueError("it does not start with GGUF")
    version = reader.take(4)
    reader.order = "<" if version[0] else ">"
    if (number := struct.unpack(f"{reader.order}I", version)[0]) == 1:
        raise CannotRun("has version 1 of the GGUF format, which neither tokviz nor llama.cpp reads")
    if number not in (2, 3):
        raise ValueError(f"it claims version {number} of the format, and only 2 and 3 can be read")
    _tensors, keys = reader.number("Q"), reader.number("Q")
    if keys > _MOST_KEYS:
        raise ValueError(f"it claims {keys:,} keys")
    return {reader.strings(1)[0]: reader.value() for _ in range(keys)}


class _Reader:
    """Reads GGUF's values from a stream, through a buffer, and refuses absurd lengths."""

    def __init__(self, file: BinaryIO, size: int) -> None:
        self.order = "<"
        self._file = file
        self._size = size
        self._fetched = 0
        self._buffer = b""
        self._position = 0
        self._strings_left = _MOST_STRINGS

    def take(self, length: int) -> bytes:
        self._fill(length)
        self._position += length
        return self._buffer[self._position - length : self._position]

    def number(self, code: str) -> Any:
        return struct.unpack(self.order + code, self.take(struct.calcsize(self.order + code)))[0]

    def value(self) -> Any:
        kind = self.number("I")
        if kind != _ARRAY:
            return self.strings(1)[0] if kind == _STRING else self.number(_struct_code(kind))
        kind, count = self.number("I"), self.number("Q")
        if kind == _STRING:
            return self.strings(count)
        dtype = np.dtype(self.order + _struct_code(kind))
        return np.frombuffer(self.take(count * dtype.itemsize), dtype)

    def strings(self, count: int) -> list[str]:
        self._strings_left -= count
        if self._strings_left < 0:
            raise ValueError(f"it claims a list of {count:,} strings")
        strings: list[str] = []
        length_at = struct.Struct(f"{self.order}Q").unpack_from
        while len(strings) < count:
            strings.append(self.take(self.number("Q")).decode("utf-8", "backslashreplace"))
            # Nearly all the time goes here, so those that lie whole in the buffer are read without calls.
            buffer, position, end = self._buffer, self._position, len(self._buffer)
            for _ in range(count - len(strings)):
                start = position + 8
                if start > end or (stop := start + length_at(buffer, position)[0]) > end:
                    break
                strings.append(buffer[start:stop].decode("utf-8", "backslashreplace"))
                position = stop
            self._position = position
        return strings

    def _fill(self, length: int) -> None:
        """Read on until the buffer holds `length` unread bytes."""
        missing = self._position + length - len(self._buffer)
        if missing <= 0:
            return
        if self._fetched + missing > self._size:
            raise ValueError("it ends in the middle of its metadata")
        if self._fetched + missing > _MOST_BYTES:
            raise ValueError(f"it claims more than {_MOST_BYTES >> 20} MB of metadata")
        blocks = [self._buffer[self._position :]]
        while missing > 0:
            block = self._file.read(min(max(missing, _BLOCK), self._size - self._fetched))
            if not block:
                raise ValueError("it ends in the middle of its metadata")
            blocks.append(block)
            self._fetched += len(block)
            missing -= len(block)
        self._buffer, self._position = b"".join(blocks), 0


def _struct_code(kind: int) -> str:
    if kind not in _NUMBERS:
        raise ValueError(f"it holds a value of the unknown type {kind}")
    return _NUMBERS[kind]
