"""Read a `tokenizers` pipeline: its steps as plain data, and from those what each id decodes to."""

import json
import re
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from tokenizers import Regex, decoders, models, normalizers
from tokenizers import Tokenizer as Engine

from tokviz.backends import byte_level
from tokviz.core.arrays import Flags
from tokviz.core.vocab import Vocab
from tokviz.runtime import lazy
from tokviz.runtime.errors import LoadError

Step = dict[str, Any]

_BYTE_PIECE = re.compile(r"<0x[0-9A-Fa-f]{2}>")
# Ids index tables, so a file may not scatter a few tokens over billions of them.
_MOST_UNUSED_IDS = 2_000_000


@dataclass(frozen=True)
class Parts:
    """The model's type and the steps around it, as `tokenizer.json` holds them, with sequences flattened."""

    model: str
    normalizers: list[Step]
    pre_tokenizers: list[Step]
    decoders: list[Step]

    @classmethod
    def of(cls, engine: Engine) -> "Parts":
        return cls(
            type(engine.model).__name__,
            _steps(engine.normalizer),
            _steps(engine.pre_tokenizer),
            _steps(engine.decoder),
        )

    @property
    def byte_level(self) -> bool:
        return any(step["type"] == "ByteLevel" for step in self.normalizers + self.pre_tokenizers)

    def unmarked(self, normalized: str) -> str:
        """Return normalized text with its space markers as spaces again."""
        return normalized.replace(self.marker, " ")

    @lazy
    def marker(self) -> str:
        """The character that stands for a space in the pieces, such as `▁`."""
        for step in self.decoders:
            if step["type"] == "Metaspace":
                return str(step["replacement"])
            if step["type"] == "Replace" and step["content"] == " " and "String" in step["pattern"]:
                return str(step["pattern"]["String"])
        return " "


def _steps(component: Any) -> list[Step]:
    return _flattened(json.loads(component.__getstate__())) if component else []


def _flattened(step: Step) -> list[Step]:
    if step["type"] != "Sequence":
        return [step]
    inner = step.get("normalizers") or step.get("pretokenizers") or step.get("decoders") or []
    return [each for part in inner for each in _flattened(part)]


def engine_like(
    engine: Engine, model: models.Model, normalizer: normalizers.Normalizer | None, parse_special: bool
) -> Engine:
    """Return an engine with the pre-tokenizer and added tokens of `engine`, and no post-processor."""
    copy = Engine(model)
    copy.normalizer, copy.pre_tokenizer = normalizer, engine.pre_tokenizer
    copy.add_tokens([token for _, token in sorted(engine.get_added_tokens_decoder().items())])
    copy.encode_special_tokens = not parse_special
    return copy


def normalized(engine: Engine, text: str) -> str:
    return engine.normalizer.normalize_str(text) if engine.normalizer else text


def words_of(engine: Engine, normalized: str) -> list[str]:
    """Return the words that the pre-tokenizer cuts a normalized text into."""
    splitter = engine.pre_tokenizer
    words = [word for word, _ in splitter.pre_tokenize_str(normalized)] if splitter else [normalized]
    return list(filter(None, words))


def read_vocab(engine: Engine, parts: Parts) -> Vocab:
    """Return the engine's vocabulary. The decoder's steps tell which bytes each id stands for."""
    added = engine.get_added_tokens_decoder()
    own = {token_id: piece for piece, token_id in engine.get_vocab(with_added_tokens=False).items()}
    by_id = own | {token_id: token.content for token_id, token in added.items()}
    size = max(max(by_id, default=-1) + 1, engine.get_vocab_size(with_added_tokens=False))
    if size > len(by_id) + _MOST_UNUSED_IDS:
        raise LoadError(f"The tokenizer has {len(by_id):,} tokens but ids up to {size - 1:,}. Renumber them.")
    # A Unigram vocabulary can hold one piece under two ids, and get_vocab gives only the last.
    pieces = [by_id[each] if each in by_id else engine.id_to_token(each) for each in range(size)]

    decoded = _DecodedPieces([piece or "" for piece in pieces])
    for step in parts.decoders:
        decoded.apply(step)
    suffix = getattr(engine.model, "end_of_word_suffix", None)
    if suffix and decoded.space_after is None:  # CLIP leaves this step to its Python class.
        decoded.end_words_at(suffix)
    if not parts.decoders:
        decoded.space_before = np.ones(size, bool)

    data = [byte_level.bytes_of(text) if decoded.byte_level else text.encode() for text in decoded.texts]
    byte_ids: set[int] = set()
    if decoded.byte_level:
        for token_id, token in added.items():  # They are matched as plain text, whatever their letters.
            if token_id not in own or not _model_spells(token.content):
                data[token_id] = token.content.encode()
    if parts.byte_level:
        alphabet = (engine.model.token_to_id(letter) for letter in byte_level.piece_of(bytes(range(256))))
        byte_ids.update(token_id for token_id in alphabet if token_id is not None)
    if decoded.byte_fallback:
        for token_id, text in enumerate(decoded.texts):
            if len(text) == 6 and _BYTE_PIECE.fullmatch(text):
                data[token_id] = bytes([int(text[3:5], 16)])
                byte_ids.add(token_id)

    return Vocab(
        pieces=pieces,
        data=data,
        base_size=engine.get_vocab_size(with_added_tokens=False),
        special_ids=frozenset(token_id for token_id, token in added.items() if token.special),
        added_ids=frozenset(added),
        byte_ids=frozenset(byte_ids),
        unknown_id=_unknown_id(engine, parts),
        space_before=decoded.space_before,
        space_after=decoded.space_after,
        opening_spaces=decoded.opening_spaces,
    )


class _DecodedPieces:
    """The text of every piece, as the decoder's steps are applied to the whole vocabulary one by one."""

    def __init__(self, texts: list[str]) -> None:
        self.texts = texts
        self.byte_level = self.byte_fallback = self.fused = False
        self.space_before: Flags | None = None
        self.space_after: Flags | None = None
        self.opening_spaces = 0

    def apply(self, step: Step) -> None:
        match step["type"]:
            case "ByteLevel":
                self.byte_level = self.fused = True
            case "ByteFallback":
                self.byte_fallback = True
            case "Fuse":
                self.fused = True
            case "Metaspace":
                self._replace(step["replacement"], " ")
                self.opening_spaces = 0 if step["prepend_scheme"] == "never" else sys.maxsize
            case "Replace" if "String" in step["pattern"]:
                self._replace(step["pattern"]["String"], step["content"])
            case "Replace":
                self._decode_each(decoders.Replace(Regex(step["pattern"]["Regex"]), step["content"]))
            case "Strip" if self.fused:
                self.opening_spaces = step["start"] if step["content"] == " " else 0
            case "Strip":
                self._decode_each(decoders.Strip(step["content"], step["start"], step["stop"]))
            case "WordPiece":
                self.space_before = ~np.array([text.startswith(step["prefix"]) for text in self.texts], bool)
                self.texts = [text.removeprefix(step["prefix"]) for text in self.texts]
            case "BPEDecoder":
                self.end_words_at(step["suffix"])
            case "CTC":  # Its collapsing of doubles is for a model's output, not for text.
                self._replace(step["word_delimiter_token"], " ")

    def end_words_at(self, suffix: str) -> None:
        self.space_after = np.array([text.endswith(suffix) for text in self.texts], bool)
        self.texts = [text.removesuffix(suffix) for text in self.texts]

    def _replace(self, old: str, new: str) -> None:
        self.texts = [text.replace(old, new) for text in self.texts]

    def _decode_each(self, decoder: decoders.Decoder) -> None:
        self.texts = [decoder.decode([text]) for text in self.texts]


def _model_spells(piece: str) -> bool:
    """Return whether an added token that the model also holds is a byte-level spelling, such as `ĠĠ`."""
    try:
        byte_level.bytes_of(piece).decode()
    except UnicodeDecodeError:
        return False
    return True


def _unknown_id(engine: Engine, parts: Parts) -> int | None:
    if parts.model == "Unigram":
        # The binding has no getter for it, but a model prints it right after its type.
        found = re.search(rb'"unk_id":(\d+)', engine.model.__getstate__()[:100])
        return int(found[1]) if found else None
    name = engine.model.unk_token
    return engine.model.token_to_id(name) if name else None
