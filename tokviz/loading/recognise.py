"""Recognise a tokenizer file's format by its first bytes, and read it with that format's backend."""

import codecs
import json
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from tokviz.backends.raw_bytes import BytesBackend
from tokviz.core.backend import Backend
from tokviz.runtime.errors import LoadError, damage_to
from tokviz.runtime.text_files import ARCHIVE, PICKLE, binary_kind, fence_or_comment

_HEAD = 64 << 10
_LARGEST = 512 << 20  # Of a file that is read whole. The largest real ones are under a tenth of it.


def recognise(path: Path) -> str | None:
    """Return the name of the file's format, or None. The rest of the file may still be damaged."""
    try:
        return _first_match(_head(path), FORMATS)
    except LoadError:
        return None


def read_file(path: Path, pattern: str | None = None) -> Backend:
    """Read a tokenizer file in any format. `pattern` is the split pattern of an unknown rank file."""
    head = _head(path)
    if not (found := _first_match(head, FORMATS)):
        reason = _why_other_format(path, head) or _first_match(head, _BAD_COPIES) or _why_unknown(head)
        raise LoadError(f"{path} {reason}")
    with damage_to(str(path), found if found.endswith("file") else f"{found} file"):
        return _read_as(found, path, pattern)


def check_copy(path: Path) -> None:
    """Raise LoadError for a bad copy of any format: empty, a Git LFS pointer, UTF-16 or a web page."""
    head = _head(path)
    if (head or path.name != "merges.txt") and (reason := _first_match(head, _BAD_COPIES)):
        raise LoadError(f"{path} {reason}")


def refuse_other_format(path: Path) -> None:
    """Raise a LoadError that names the format, if the file is of one that tokviz does not read."""
    head = _head(path)
    if not _first_match(head, FORMATS) and (reason := _why_other_format(path, head)):
        raise LoadError(f"{path} {reason}")


def _why_other_format(path: Path, head: bytes) -> str | None:
    if reason := _first_match(_unzipped(head), _OTHER_TOKENIZERS):
        return reason
    kind = binary_kind(path.name, head)
    if kind == ARCHIVE:
        return f"is {kind}. Unpack it, and name the tokenizer file inside."
    if kind == PICKLE:
        return f"is {kind}, which is never opened, as it can run code. Use a tokenizer.json."
    return kind and f"is {kind}, which tokviz does not read as a tokenizer. {_NAME_ANOTHER}"


def _unzipped(head: bytes) -> bytes:
    """Return the decompressed start of a gzip file, so that nobody is told to unpack one in vain."""
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head, _HEAD)
    except zlib.error:
        return head


def _why_unknown(head: bytes) -> str:
    if cause := fence_or_comment(head.decode(errors="replace")):
        return cause
    try:
        json.loads(head)
    except (ValueError, RecursionError):
        return f"is not a tokenizer file that tokviz reads, or its start is damaged. {_NAME_ANOTHER}"
    return f"is JSON, but not a tokenizer that tokviz reads. {_NAME_ANOTHER}"


def _first_match(head: bytes, table: Sequence[tuple[bytes, str]]) -> str | None:
    """Return the words beside the first pattern in `table` that the file's head starts with."""
    return next((words for signature, words in table if re.match(signature, head, re.DOTALL)), None)


def _head(path: Path) -> bytes:
    """Return the file's first bytes, without a byte order mark."""
    if path.is_symlink() and not path.exists():
        raise LoadError(
            f"{path} is a link to a file that is gone, as when a Hub cache snapshot is copied without its "
            "blobs. Copy the files themselves (cp -L), or use the Hub name."
        )
    if not path.is_file():  # Opening a pipe would wait for ever.
        raise LoadError(f"{path} is not a regular file. Name a tokenizer's file or folder.")
    try:
        with path.open("rb") as file:
            return file.read(_HEAD).removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise LoadError(f"{path} cannot be read: {error.strerror}. Name a readable file.") from error


def _read_as(format_name: str, path: Path, pattern: str | None) -> Backend:
    """Read a file with its format's backend. Only the library that this one needs is imported."""
    if format_name == "GGUF":
        from tokviz.backends.gguf.backend import read_gguf

        with path.open("rb") as file:
            return read_gguf(file, path.stat().st_size, str(path))
    if path.stat().st_size > _LARGEST:
        raise LoadError(f"{path} is over {_LARGEST >> 20} MB, too large for a tokenizer. Name another file.")
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    match format_name:
        case "tokenizer.json":
            from tokviz.backends.tokenizer_json.backend import Engine, JsonBackend

            return JsonBackend(Engine.from_buffer(data))
        case "SentencePiece":
            from tokviz.backends.sentencepiece import SentencePieceBackend

            return SentencePieceBackend(data, str(path))
        case "tekken" | "rank file":
            from tokviz.backends.tiktoken.rank_files import read_rank_file, read_tekken

            return read_tekken(data) if format_name == "tekken" else read_rank_file(data, str(path), pattern)
        case "characters":
            from tokviz.backends.characters import read_characters

            return read_characters(data, str(path))
        case "bytes" if json.loads(data).get("kind") == "byte":
            return BytesBackend()
    raise KeyError("kind")


def _json_with(*entries: bytes) -> bytes:
    """Return a pattern for a JSON object with one of the entries. A space in one is any white space."""
    return rb"\s*\{.*?(?:%b)" % b"|".join(entries).replace(b" ", rb"\s*")


_MODEL = rb'"model" : \{ "(?:type" : "(?:BPE|Unigram|WordPiece|WordLevel)|vocab|merges|unk_id|unk_token)"'
# A piece: field 1 of the model, holding its text as field 1, and then its score, its kind or both.
_PIECE = rb"\n[\x80-\xff]?[\x03-\x7f\x01]\n.{2,300}?(?:\x15.{4}(?:\x18.)?|\x18[\x01-\x06])"
_RANK_LINE = rb"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}[A-Za-z0-9+/=]=|[A-Za-z0-9+/]{4})[ \t]+\d+\s+"

FORMATS = (
    (rb"GGUF", "GGUF"),
    (_json_with(rb'"added_tokens" : \[', _MODEL), "tokenizer.json"),
    (_json_with(rb'"token_bytes" : "', rb'"is_control" : [tf]', rb'"num_vocab_tokens"'), "tekken"),
    (_json_with(rb'"(?:char_to_id|id_to_char)" : [\[{]'), "characters"),
    (_json_with(rb'"kind" : "byte"'), "bytes"),
    (rb"(?:%b){2}" % _PIECE, "SentencePiece"),
    (rb"\s*(?:%b){4}" % _RANK_LINE, "rank file"),
)

# Here and below: a pattern for a file's head, and the words that follow its name in the error.
_BAD_COPIES = (
    (rb"\s*\Z", "is empty. Download or save it again."),
    (
        rb"version https://git-lfs",
        "is a Git LFS pointer, not the file itself. Run `git lfs pull` there, or use the Hub name.",
    ),
    (rb"\xff\xfe|\xfe\xff", "is saved as UTF-16. Save it as UTF-8."),
    (rb"(?i)\s*<(?:!doctype|html)", "is a web page. Download the raw file, not the page that shows it."),
)
_NAME_ANOTHER = (
    "Name a tokenizer.json, a SentencePiece model, a rank file, a tekken.json, a GGUF file, "
    "a character vocabulary, or the model's folder."
)
_OTHER_TOKENIZERS = (
    (
        rb"(?:\d+ b?'.{1,40}?' \d+\r?\n){3}|b'\\x00'\r?\nb'\\x01'",
        "is an RWKV vocabulary, which tokviz does not read. Name a folder or Hub repository of the model "
        "that has a tokenizer.json, or its own tokenizer code if you trust that.",
    ),
    (
        rb'"?bpe_simple_vocab_\w+\.txt#version',
        "is OpenCLIP's list of merges, which tokviz does not read. "
        "The same vocabulary is on the Hub as openai/clip-vit-base-patch32.",
    ),
    (
        rb"(?:[^\t\n]+\t-?0\r?\n)+(?:[^\t\n]+\t-[\d.]+\r?\n){3}",
        "is the list of pieces that SentencePiece writes for people to read. Name the .model file beside it.",
    ),
    (
        rb"minbpe v1\r?\n",
        "is a minbpe model, which tokviz does not read. Export its merges as a tiktoken rank file.",
    ),
)
