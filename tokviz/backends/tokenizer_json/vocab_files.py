"""`vocab.json` with `merges.txt`, and `vocab.txt`, where no configuration says which class reads them.

They are run as GPT-2's class and BERT's run them; `options` are those classes' own, from a configuration.
`check_whole` guards the same files where a class does read them.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer as Engine
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors

from tokviz.backends.tokenizer_json.backend import JsonBackend
from tokviz.core.backend import Backend, Profile
from tokviz.core.details import roles_by_name
from tokviz.runtime.errors import LoadError, damage_to

_HEAD = 16_384
_ID_TABLE = re.compile(rb'\s*\{(\s*"(?:[^"\\]|\\.)*"\s*:\s*\d+\s*,){20}')
_MERGES = re.compile(rb"#version:|(?:\S{1,16} [^\s\d]{1,16}\r?\n){20}")
_UNKNOWN_LINE = re.compile(rb"^\[UNK\]\r?$", re.MULTILINE)
_BPE_SPECIAL = re.compile(r"<\|\w+\|>|</?s>|<(?:pad|unk|mask|bos|eos)>")
_MOST_UNMERGED = 100  # Some vocabularies list their added tokens too, such as runs of spaces.
_LONGEST_PART = 100
_MOST_PADDING = 128
_END = "<|endoftext|>"
_USUAL_NAMES = {"vocab.json": "ids", "merges.txt": "merges", "vocab.txt": "wordpiece"}


def vocab_file_kind(file: Path) -> str | None:
    """Return `ids`, `merges` or `wordpiece`, by content or else by name. Ask this after the other formats."""
    with file.open("rb") as stream:
        head = stream.read(_HEAD).removeprefix(b"\xef\xbb\xbf")
    if _ID_TABLE.match(head):
        return "ids"
    if _MERGES.match(head):
        return "merges"
    return "wordpiece" if _UNKNOWN_LINE.search(head) else _USUAL_NAMES.get(file.name)


def read_byte_level_pair(ids_file: Path, merges_file: Path, options: Mapping[str, Any]) -> Backend:
    """Return the backend for a `vocab.json` and a `merges.txt` of GPT-2's kind."""
    ids = _read_ids(ids_file)
    if not _is_byte_level(ids):
        raise LoadError(
            f"{ids_file} is not a vocabulary of GPT-2's kind, and does not say how text is split. "
            "Put its tokenizer_config.json beside it and name the folder."
        )
    with damage_to(str(merges_file), "merges file"):
        engine = Engine(models.BPE(ids, _read_merges(merges_file, ids)))
    engine.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=bool(options.get("add_prefix_space")))
    engine.decoder = decoders.ByteLevel()
    specials = list(filter(_BPE_SPECIAL.fullmatch, ids))
    engine.add_special_tokens(specials)
    roles = dict.fromkeys(("bos_token", "eos_token", "unk_token"), _END) if _END in ids else {}
    return JsonBackend(engine, Profile("GPT2Tokenizer", roles | roles_by_name(set(specials))))


def read_wordpiece(file: Path, options: Mapping[str, Any]) -> Backend:
    """Return the backend for a `vocab.txt`. By default it lowercases, unless the vocabulary has capitals."""
    ids = {piece.rstrip(): token_id for token_id, piece in enumerate(_read_lines(file))}
    if "[UNK]" not in ids:
        raise LoadError(
            f"{file} has no [UNK] line, so it is cut off or is not a WordPiece vocabulary. "
            "Copy it again, or put its tokenizer_config.json beside it and name the folder."
        )
    cased = any(re.match("[A-Z]", piece) for piece in ids)
    roles = roles_by_name({piece for piece in ids if piece.startswith("[")})
    engine = Engine(models.WordPiece(ids, unk_token="[UNK]"))
    engine.normalizer = normalizers.BertNormalizer(
        lowercase=bool(options.get("do_lower_case", not cased)),
        strip_accents=options.get("strip_accents"),
        handle_chinese_chars=bool(options.get("tokenize_chinese_chars", True)),
    )
    engine.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    engine.decoder = decoders.WordPiece()
    engine.add_special_tokens(list(roles.values()))
    if "[CLS]" in ids and "[SEP]" in ids:
        engine.post_processor = processors.BertProcessing(("[SEP]", ids["[SEP]"]), ("[CLS]", ids["[CLS]"]))
    return JsonBackend(engine, Profile("BertTokenizer", roles))


def check_whole(folder: Path, model_size: Any) -> None:
    """Refuse a `merges.txt` or `vocab.txt` that is cut off: it would load, and silently give other ids."""
    ids_file, merges_file, words = (folder / name for name in _USUAL_NAMES)
    if ids_file.is_file() and merges_file.is_file() and _is_byte_level(ids := _read_ids(ids_file)):
        with damage_to(str(merges_file), "merges file"):
            _read_merges(merges_file, ids)
    if words.is_file() and isinstance(model_size, int):
        with damage_to(str(words), "vocabulary file"):
            data = words.read_bytes()
            # Neither sign is enough alone: models pad their size, and people leave out the last line end.
            if not data.endswith(b"\n") and (count := data.count(b"\n") + 1) < model_size - _MOST_PADDING:
                raise ValueError(f"it stops in line {count:,}, and config.json counts {model_size:,} tokens")


def _read_ids(file: Path) -> dict[str, int]:
    with damage_to(str(file), "vocabulary file"):
        return dict(json.loads(_read_text(file)))


def _is_byte_level(ids: dict[str, int]) -> bool:
    return "Ġ" in ids and not any(piece.endswith("</w>") for piece in ids)


def _read_merges(file: Path, ids: dict[str, int]) -> list[tuple[str, str]]:
    """Return the file's merges. Some are missing if many tokens are two others joined, yet have no merge."""
    lines = [line for line in _read_lines(file) if line and not line.startswith("#version")]
    merges = [(left, right) for left, _, right in (line.partition(" ") for line in lines)]
    unmerged = sum(
        any(piece[:at] in ids and piece[at:] in ids for at in range(1, min(len(piece), _LONGEST_PART)))
        for piece in ids.keys() - map("".join, merges)
    )
    if unmerged > _MOST_UNMERGED:
        raise ValueError(f"it has no merge for {unmerged:,} of the vocabulary's tokens")
    return merges


def _read_lines(file: Path) -> list[str]:
    """Return the file's lines. `splitlines` would also split at U+2028, which may be a piece."""
    return re.split(r"\r\n|\r|\n", _read_text(file).rstrip("\r\n"))


def _read_text(file: Path) -> str:
    """Return the file's text. A tokenizer's files are UTF-8, and no option names another encoding."""
    try:
        return file.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise LoadError(
            f"{file}, line {line:,}, is not UTF-8 text. Download it again, or save it as UTF-8."
        ) from None
