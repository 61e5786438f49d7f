"""A transformers tokenizer written in Python, such as wav2vec2's, ByT5's or Canine's.

These give no offsets and no decoder to read, so how their pieces spell text is found by trying them.
"""

import re
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from tokviz.backends import byte_level
from tokviz.backends.transformers.python_pairs import join_pair
from tokviz.core.alignment.stripping import Stripping
from tokviz.core.arrays import Flags, Ints
from tokviz.core.backend import Backend, Layout, Profile
from tokviz.core.vocab import Vocab, spell
from tokviz.runtime.errors import LoadError
from tokviz.runtime.lazy import lazy

_BYTE_PIECE = re.compile(r"<0x[0-9A-F]{2}>")
_SURROGATES = range(0xD800, 0xE000)
_SAMPLE = "the quick brown tokenizers jump"
_STRIPPED = r"[\p{White_Space}\x1c-\x1f]"  # What `str.strip` takes.
_MOST_IDS = 3_000_000


class PythonBackend(Backend):
    """`reopen` gives the tokenizer again in another process: not every class survives pickling."""

    library = "transformers"

    def __init__(self, tokenizer: Any, reopen: Callable[[], Any], profile: Profile) -> None:
        self._tokenizer = tokenizer
        self._reopen = reopen
        self.profile = profile
        self.layout, self.pair_layout = self._layout("A"), self._layout("A", "B")
        if isinstance(eos := self.layout[-1], int):
            with warnings.catch_warnings(action="ignore"):  # ByT5 warns that it adds none.
                self.repeats_eos = len(tokenizer.build_inputs_with_special_tokens([eos])) == len(self.layout)
        self._style = self._spelling_style()
        self.algorithm = self._algorithm()
        self.spans_known = self._spells_the_text()

    @lazy
    def _tokenizer(self) -> Any:
        return self._reopen()

    def encode(self, texts: Sequence[str], parse_special: bool) -> list[list[int]]:
        return [self._tokenizer.convert_tokens_to_ids(self._cut(text, parse_special)) for text in texts]

    def unknown_texts(self, texts: Sequence[str], parse_special: bool) -> list[list[str]]:
        return [self._behind_unknowns(text, parse_special) for text in texts]

    def stripping(self, parse_special: bool) -> Stripping | None:
        """Where special tokens are read as text, no added token is looked for at all."""
        return self._stripping if parse_special and not self._tokenizer.split_special_tokens else None

    def join_pair(self, first: Ints, second: Ints, add_special: bool) -> tuple[Layout, list[int]]:
        return join_pair(self._tokenizer, first, second, add_special)

    def read_profile(self) -> Profile:
        return self.profile

    def read_vocab(self) -> Vocab:
        tokenizer, style = self._tokenizer, self._style
        by_id = {token_id: piece for piece, token_id in tokenizer.get_vocab().items()}
        if min(by_id) < 0 or max(by_id) >= _MOST_IDS:
            raise LoadError(f"The vocabulary has ids outside 0 to {_MOST_IDS:,}. Renumber them.")
        pieces = list(map(by_id.get, range(max(by_id) + 1)))
        if style == "byte-level":
            pieces = [byte_level.piece_of(piece) if isinstance(piece, bytes) else piece for piece in pieces]
        # Canine has an id for every code point, also for those that are in no text.
        halves = [at for at in _SURROGATES if by_id.get(at) == chr(at)]
        for token_id in halves:
            pieces[token_id] = None
        added = tokenizer.added_tokens_decoder
        special = {token_id for token_id, token in added.items() if token.special}
        special |= set(tokenizer.all_special_ids) - {None}
        data_of = str.encode if style == "plain" else self._data
        data = [data_of(piece) if piece else b"" for piece in pieces]
        spells_bytes = style in ("raw bytes", "byte-level")
        for token_id in special | (set(added) if spells_bytes else set()):
            data[token_id] = (pieces[token_id] or "").encode()
        if style == "delimiter":  # It is listed as special, but stands for a space.
            delimiter = tokenizer.convert_tokens_to_ids(tokenizer.word_delimiter_token)
            if pieces[delimiter] == tokenizer.word_delimiter_token:
                data[delimiter] = b" "
                special.discard(delimiter)
        lone = [token_id for token_id, each in enumerate(data) if len(each) == 1]
        byte_ids = {at for at in lone if spells_bytes or _BYTE_PIECE.fullmatch(pieces[at] or "")}

        def flags(holds: Callable[[str], bool]) -> Flags:
            return np.array([holds(piece or "") for piece in pieces], bool)

        return Vocab(
            pieces=pieces,
            data=data,
            base_size=tokenizer.vocab_size - len(halves),
            special_ids=frozenset(special),
            added_ids=frozenset(added),
            byte_ids=frozenset(byte_ids - special),
            unknown_id=None if spells_bytes else tokenizer.unk_token_id if tokenizer.unk_token else None,
            space_before=flags(lambda piece: not piece.startswith("##"))
            if style in ("##", "words")
            else None,
            space_after=flags(self._ends_word) if style in ("@@", "</w>") else None,
            opening_spaces=int(style == "▁" and "".join(self._cut("a", False)).startswith("▁")),
        )

    @lazy
    def _stripping(self) -> Stripping | None:
        added = self._tokenizer.added_tokens_decoder.items()
        # A space that is itself a token, as wav2vec2's delimiter, stands for no typed name.
        typed = {at: token for at, token in added if self.vocab.data[at] == token.content.encode()}
        left = frozenset(token_id for token_id, token in typed.items() if token.lstrip)
        right = frozenset(token_id for token_id, token in typed.items() if token.rstrip)
        return Stripping(left, right, _STRIPPED) if left or right else None

    def _cut(self, text: str, parse_special: bool) -> list[Any]:
        return _pieces(self._tokenizer, text, parse_special)

    def _layout(self, *names: str) -> Layout:
        placeholders = {-1 - index: name for index, name in enumerate(names)}
        built = self._tokenizer.build_inputs_with_special_tokens(*([each] for each in placeholders))
        return tuple(placeholders.get(token_id, token_id) for token_id in built)

    def _spelling_style(self) -> str:
        """How the pieces write spaces and bytes."""
        cut = self._cut(_SAMPLE, False)
        if any(isinstance(piece, bytes) or "Ġ" in piece for piece in cut):
            return "byte-level"
        if self._cut("é", False) == ["Ã", "©"]:
            return "raw bytes"
        if hasattr(self._tokenizer, "word_delimiter_token"):
            return "delimiter"
        if any(" " in piece for piece in cut):
            return "plain"
        pieces = [*cut, *self._tokenizer.get_vocab()]
        marks = (
            mark for piece in pieces for mark in ("▁", "</w>", "##", "@@") if mark in piece and mark != piece
        )
        return "▁" if "▁" in cut else next(marks, "words")

    def _algorithm(self) -> str:
        if model := getattr(self._tokenizer, "sp_model", None):
            from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

            spec = ModelProto.FromString(model.serialized_model_proto()).trainer_spec
            return {spec.BPE: "BPE", spec.CHAR: "characters", spec.WORD: "WordLevel"}.get(
                spec.model_type, "Unigram"
            )
        by_style = {"raw bytes": "bytes", "byte-level": "byte-level BPE", "##": "WordPiece", "▁": "Unigram"}
        if self._style in by_style:
            return by_style[self._style]
        if self._style in ("@@", "</w>") or hasattr(self._tokenizer, "bpe_ranks"):
            return "BPE"
        return "characters" if all(len(piece) == 1 for piece in self._cut(_SAMPLE, False)) else "WordLevel"

    def _data(self, piece: str) -> bytes:
        match self._style:
            case "byte-level":
                return byte_level.bytes_of(piece)
            case "raw bytes":
                return piece.encode("latin-1", "replace")
            case "▁" if _BYTE_PIECE.fullmatch(piece):
                return bytes([int(piece[3:5], 16)])
            case "▁":
                piece = piece.replace("▁", " ")
            case "##":
                piece = piece.removeprefix("##")
            case "@@" | "</w>":
                piece = piece.removesuffix(self._style)
            case "delimiter" if getattr(self._tokenizer, "do_lower_case", False):
                piece = piece.lower()  # wav2vec2 then encodes in capitals and decodes in small letters.
        return piece.encode()

    def _ends_word(self, piece: str) -> bool:
        return piece.endswith("</w>") if self._style == "</w>" else not piece.endswith("@@")

    def _behind_unknowns(self, text: str, parse_special: bool) -> list[str]:
        cut = _pieces(self._revealing, text, parse_special)
        ids, unknown_id = self._tokenizer.convert_tokens_to_ids(cut), self.vocab.unknown_id
        return [self._data(piece).decode() for piece, at in zip(cut, ids, strict=True) if at == unknown_id]

    @lazy
    def _revealing(self) -> Any:
        """Most classes leave unknown text in its piece. This twin makes a WordPiece stage do so too."""
        twin = object.__new__(type(self._tokenizer))
        vars(twin).update(vars(self._tokenizer))
        for name in ("wordpiece_tokenizer", "subword_tokenizer"):
            if stage := vars(twin).get(name):
                vars(twin)[name] = SimpleNamespace(tokenize=partial(_keeping_words, stage, twin.unk_token))
        return twin

    def _spells_the_text(self) -> bool:
        """Phonemes do not, nor letters with blanks between them. Dropping every letter is still spelling."""
        ids = np.array(self.encode([_SAMPLE], False)[0], np.int32)
        spelled = spell(self.vocab, ids, self._behind_unknowns(_SAMPLE, False)).text
        letters = iter(_SAMPLE)
        return all(letter in letters for letter in spelled.casefold() if not letter.isspace())


def _pieces(tokenizer: Any, text: str, parse_special: bool) -> list[Any]:
    return tokenizer.tokenize(text, split_special_tokens=tokenizer.split_special_tokens or not parse_special)


def _keeping_words(stage: Any, unknown: str, text: str) -> list[str]:
    return [word if piece == unknown else piece for word in text.split() for piece in stage.tokenize(word)]
