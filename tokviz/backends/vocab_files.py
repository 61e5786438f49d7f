"""`vocab.json` with `merges.txt`, and `vocab.txt`, where no configuration says which class reads them.

They are run as GPT-2's class and BERT's run them.
"""

import json
import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from tokenizers import Tokenizer as Engine
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors

from tokviz.backends.damage import damage_to
from tokviz.backends.tokenizer_json import JsonBackend
from tokviz.backends.transformers_config import LFS_POINTER
from tokviz.core.backend import Backend, Profile
from tokviz.core.details import roles_by_name
from tokviz.core.errors import LoadError
from tokviz.core.text_files import read_text

_HEAD = 16_384
_ID_TABLE = re.compile(rb'\s*\{(\s*"(?:[^"\\]|\\.)*"\s*:\s*\d+\s*,){20}')
_MERGES = re.compile(rb"#version:|(?:\S{1,16} [^\s\d]{1,16}\r?\n){20}")
_UNKNOWN_LINE = re.compile(rb"^\[UNK\]\r?$", re.MULTILINE)
_BPE_SPECIAL = re.compile(r"<\|\w+\|>|</?s>|<(?:pad|unk|mask|bos|eos)>")
# Every token comes from a merge, but for the bytes, the special tokens and some padding.
_MOST_UNMERGED = 1000
_LEAST_MERGED = 0.95
_END = "<|endoftext|>"
_USUAL_NAMES = {"vocab.json": "ids", "merges.txt": "merges", "vocab.txt": "wordpiece"}


def vocab_file_kind(file: Path) -> str | None:
    """`ids`, `merges` or `wordpiece`, by content or else by name. Ask this after the other formats."""
    with file.open("rb") as stream:
        head = stream.read(_HEAD).removeprefix(b"\xef\xbb\xbf")
    if head.startswith(LFS_POINTER):
        return None
    if _ID_TABLE.match(head):
        return "ids"
    if _MERGES.match(head):
        return "merges"
    return "wordpiece" if _UNKNOWN_LINE.search(head) else _USUAL_NAMES.get(file.name)


def read_byte_level_pair(ids_file: Path, merges_file: Path) -> Backend:
    with damage_to(str(ids_file), "vocabulary file"):
        ids = dict(json.loads(read_text(ids_file)))
    if "Ġ" not in ids or any(piece.endswith("</w>") for piece in ids):
        raise LoadError(
            f"{ids_file} is not a vocabulary of GPT-2's kind, and does not say how text is split. "
            "Put its tokenizer_config.json beside it and name the folder."
        )
    with damage_to(str(merges_file), "merges file"):
        lines = [line for line in _lines(merges_file) if line and not line.startswith("#version")]
        if len(lines) < _LEAST_MERGED * (len(ids) - _MOST_UNMERGED):
            raise ValueError(f"it has {len(lines):,} merges for {len(ids):,} tokens")
        engine = Engine(
            models.BPE(ids, [(left, right) for left, right in (line.split(" ") for line in lines)])
        )
    engine.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    engine.decoder = decoders.ByteLevel()
    specials = list(filter(_BPE_SPECIAL.fullmatch, ids))
    engine.add_special_tokens(specials)
    roles = dict.fromkeys(("bos_token", "eos_token", "unk_token"), _END) if _END in ids else {}
    return JsonBackend(
        engine, partial(replace, Profile("GPT2Tokenizer", roles | roles_by_name(set(specials))))
    )


def read_wordpiece(file: Path) -> Backend:
    """Text is lowercased unless the vocabulary holds capitals, which only a cased model would have."""
    ids = {piece.rstrip(): token_id for token_id, piece in enumerate(_lines(file))}
    if "[UNK]" not in ids:
        raise LoadError(
            f"{file} has no [UNK] line, so it is cut off or is not a WordPiece vocabulary. "
            "Copy it again, or put its tokenizer_config.json beside it and name the folder."
        )
    cased = any(re.match("[A-Z]", piece) for piece in ids)
    roles = roles_by_name({piece for piece in ids if piece.startswith("[")})
    engine = Engine(models.WordPiece(ids, unk_token="[UNK]"))
    engine.normalizer = normalizers.BertNormalizer(lowercase=not cased)
    engine.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    engine.decoder = decoders.WordPiece()
    engine.add_special_tokens(list(roles.values()))
    if "[CLS]" in ids and "[SEP]" in ids:
        engine.post_processor = processors.BertProcessing(("[SEP]", ids["[SEP]"]), ("[CLS]", ids["[CLS]"]))
    return JsonBackend(engine, partial(replace, Profile("BertTokenizer", roles)))


def _lines(file: Path) -> list[str]:
    """Not `splitlines`: a piece may be U+2028, at which it would split too."""
    return re.split(r"\r\n|\r|\n", read_text(file).rstrip("\r\n"))
