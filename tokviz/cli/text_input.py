"""Reads a command's text, whole: from an argument, a file or standard input."""

import os.path
import sys
from pathlib import Path
from typing import IO

from tokviz.cli.output import note
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings, size_in_words
from tokviz.runtime.text_files import DEFAULT_ENCODING, decode_text, open_bytes, read_within


def given_text(argument: str | None, file: Path | None, encoding: str) -> str | None:
    """Return the text of the argument, the file or piped standard input; None if there is none of them."""
    if argument is not None and file is not None:
        raise InputError("There is both a text and a file. Give one of them.")
    if argument is not None:
        if os.path.isfile(argument):  # noqa: PTH113 - A Path raises for a text that is too long for a name.
            note(f"{argument} is taken as the text, though a file has that name. To read the file, use -f.")
        return argument
    if file is not None and str(file) != "-":
        if os.path.isdir(file):  # noqa: PTH112
            raise InputError(f"{file} is a folder. Name one file, or use tokviz count for all of them.")
        return whole_file(file, encoding)
    if sys.stdin is None or (file is None and sys.stdin.isatty()):
        return None
    return _read_whole(sys.stdin.buffer, "Standard input", encoding)


def required_text(argument: str | None, file: Path | None, encoding: str) -> str:
    text = given_text(argument, file, encoding)
    if text is None:
        raise InputError("There is no text. Give it as an argument, with -f FILE, or on standard input.")
    return text


def second_text(file: Path, encoding: str, first_is_piped: bool) -> str:
    """Return the text of the file that `--against` or `--pair-file` names."""
    if first_is_piped and str(file) == "-":
        raise InputError("Standard input can give only one of the two. Name a file for the other.")
    return required_text(None, file, encoding)


def whole_file(file: Path, encoding: str = DEFAULT_ENCODING) -> str:
    with open_bytes(file) as stream:
        return _read_whole(stream, str(file), encoding)


def _read_whole(stream: IO[bytes], name: str, encoding: str) -> str:
    limit = Settings.without_server().max_input_bytes
    data = read_within(stream, limit)
    if data is None:
        raise InputError(
            f"{name} is over the limit of {size_in_words(limit)} for one text. Use tokviz dataset, "
            "which reads any size row by row, or raise TOKVIZ_MAX_INPUT_BYTES."
        )
    return decode_text(data, name, encoding)
