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
from tokviz.core.alignment.stripping import Stripping
from tokviz.core.arrays import Ints
from tokviz.core.backend import Backend, Layout, Profile
from tokviz.core.vocab import Vocab, spell
from tokviz.runtime import lazy
from tokviz.runtime.errors import LoadError

_BYTE_PIECE = re.compile(r"<0x[0-9A-F]{2}>")
_SURROGATES = range(0xD800, 0xE000)
_SAMPLE = "the quick brown tokenizers jump"
_STRIPPED = r"[\p{White_Space}\x1c-\x1f]"  # What `str.strip` takes.
_MOST_IDS = 3_000_000

_PLACEHOLDERS: dict[int, int | str] = {-1: "A", -2: "B"}


class PythonBackend(Backend):
    """A tokenizer object. `reopen` gives it again in another process: not every class survives pickling."""

    library = "transformers"

    def __init__(self, tokenizer: Any, reopen: Callable[[], Any], profile: Profile) -> None:
        self._tokenizer = tokenizer
        self._reopen = reopen
        self.profile = profile
        self.layout, self.pair_layout = self._layout([-1]), self._layout([-1], [-2])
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

    def library_decode(self, ids: list[int]) -> str:
        return str(self._tokenizer.decode(ids, clean_up_tokenization_spaces=False))

    def unknown_texts(self, texts: Sequence[str], parse_special: bool) -> list[list[str]]:
        return [self._behind_unknowns(text, parse_special) for text in texts]

    def stripping(self, parse_special: bool) -> Stripping | None:
        # Where special tokens are read as text, no added token is looked for at all.
        return self._stripping if parse_special and not self._tokenizer.split_special_tokens else None

    def join_pair(self, first: Ints, second: Ints, add_special: bool) -> tuple[Layout, list[int]]:
        """Return the layout and type ids of a pair.

        The class is asked each time, since it may look at the ids: for an empty text, or one that ends in
        its EOS. A text stands in as a placeholder and its last id, so the cost is the same for any length.
        """
        stand_ins = [[-1, *first[-1:].tolist()], [-2, *second[-1:].tolist()]]
        items = full = _pair_items(self._tokenizer, stand_ins, add_special)
        if not (len(first) and len(second)):  # Ask again with the empty text empty, then put its name back.
            emptied = [each if len(each) > 1 else [] for each in stand_ins]
            items = _pair_items(self._tokenizer, emptied, add_special)
            for index, item in enumerate(full):
                if isinstance(item[0], str) and not len(first if item[0] == "A" else second):
                    items.insert(index, item)
        return tuple(item for item, _ in items), [type_id for _, type_id in items]

    def revealed_pieces(self, text: str, parse_special: bool = False) -> list[Any]:
        """Return the class's pieces, with the text behind an unknown token in place of that token."""
        return _pieces(self._revealing_tokenizer, text, parse_special)

    def with_lower_case(self) -> "PythonBackend":
        """Return a backend whose class has `do_lower_case` set. It takes this one's tokenizer over."""
        reopen = partial(_reopen_lower_case, self._reopen)
        return PythonBackend(_set_lower_case(self._tokenizer), reopen, self.profile)

    def read_vocab(self) -> Vocab:
        tokenizer, style = self._tokenizer, self._style
        by_id = {token_id: piece for piece, token_id in tokenizer.get_vocab().items()}
        if min(by_id) < 0 or max(by_id) >= _MOST_IDS:
            raise LoadError(f"The vocabulary has ids outside 0 to {_MOST_IDS:,}. Renumber them.")
        pieces = list(map(by_id.get, range(max(by_id) + 1)))
        if style == "byte-level":
            pieces = [byte_level.piece_of(piece) if isinstance(piece, bytes) else piece for piece in pieces]
        # Canine has an id for every code point, also for those that are in no text.
        surrogates = [token_id for token_id in _SURROGATES if by_id.get(token_id) == chr(token_id)]
        for token_id in surrogates:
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
        one_byte = [token_id for token_id, each in enumerate(data) if len(each) == 1]
        byte_ids = {
            token_id for token_id in one_byte if spells_bytes or _BYTE_PIECE.fullmatch(pieces[token_id] or "")
        }

        space_before = space_after = None
        if style in ("##", "words"):
            space_before = np.array([not (piece or "").startswith("##") for piece in pieces], bool)
        if style in ("@@", "</w>"):
            space_after = np.array([self._ends_word(piece or "") for piece in pieces], bool)
        return Vocab(
            pieces=pieces,
            data=data,
            base_size=tokenizer.vocab_size - len(surrogates),
            special_ids=frozenset(special),
            added_ids=frozenset(added),
            byte_ids=frozenset(byte_ids - special),
            unknown_id=tokenizer.unk_token_id if tokenizer.unk_token and not spells_bytes else None,
            space_before=space_before,
            space_after=space_after,
            opening_spaces=int(style == "▁" and "".join(self._cut("a", False)).startswith("▁")),
        )

    @lazy
    def _stripping(self) -> Stripping | None:
        added = self._tokenizer.added_tokens_decoder.items()
        # A space that is itself a token, as wav2vec2's delimiter, stands for no typed name.
        typed = {
            token_id: token
            for token_id, token in added
            if self.vocab.data[token_id] == token.content.encode()
        }
        return Stripping.of(typed, _STRIPPED)

    def _cut(self, text: str, parse_special: bool) -> list[Any]:
        return _pieces(self._tokenizer, text, parse_special)

    def _layout(self, *placeholders: list[int]) -> Layout:
        """Return what the class puts around one text or two, by running it on placeholder ids."""
        built = self._tokenizer.build_inputs_with_special_tokens(*placeholders)
        return tuple(_PLACEHOLDERS.get(token_id, token_id) for token_id in built)

    def _spelling_style(self) -> str:
        """Return how the pieces write spaces and bytes: by a mark such as `▁` or `##`, or in a named way."""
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
            from tokviz.backends.sentencepiece import ALGORITHMS, ModelProto

            return ALGORITHMS[ModelProto.FromString(model.serialized_model_proto()).trainer_spec.model_type]
        by_style = {"raw bytes": "bytes", "byte-level": "byte-level BPE", "##": "WordPiece", "▁": "Unigram"}
        if self._style in by_style:
            return by_style[self._style]
        if self._style in ("@@", "</w>") or hasattr(self._tokenizer, "bpe_ranks"):
            return "BPE"
        return "characters" if all(len(piece) == 1 for piece in self._cut(_SAMPLE, False)) else "WordLevel"

    def _data(self, piece: str) -> bytes:
        """Return the bytes that a piece stands for, without its word marks."""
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
        cut = self.revealed_pieces(text, parse_special)
        ids, unknown_id = self._tokenizer.convert_tokens_to_ids(cut), self.vocab.unknown_id
        return [
            self._data(piece).decode()
            for piece, token_id in zip(cut, ids, strict=True)
            if token_id == unknown_id
        ]

    @lazy
    def _revealing_tokenizer(self) -> Any:
        """A copy whose WordPiece stage leaves unknown text in its piece, as most classes do anyway."""
        copy = object.__new__(type(self._tokenizer))
        vars(copy).update(vars(self._tokenizer))
        for name in ("wordpiece_tokenizer", "subword_tokenizer"):
            if stage := vars(copy).get(name):
                vars(copy)[name] = SimpleNamespace(tokenize=partial(_keeping_words, stage, copy.unk_token))
        return copy

    def _spells_the_text(self) -> bool:
        """Return whether a sample's pieces spell its letters in order, or some of them. Phonemes do not."""
        ids = np.array(self.encode([_SAMPLE], False)[0], np.int32)
        spelled = spell(self.vocab, ids, self._behind_unknowns(_SAMPLE, False)).text
        letters = iter(_SAMPLE)
        return all(letter in letters for letter in spelled.casefold() if not letter.isspace())


def _set_lower_case(tokenizer: Any) -> Any:
    """Set `do_lower_case` where sentence-transformers 6 does. A class that never reads it keeps capitals."""
    try:
        tokenizer.do_lower_case = True
    except AttributeError:  # It is a property without a setter.
        if hasattr(tokenizer, "basic_tokenizer"):
            tokenizer.basic_tokenizer.do_lower_case = True
        elif not tokenizer.do_lower_case:
            raise LoadError(
                f"sentence_bert_config.json sets do_lower_case, which sentence-transformers 6 cannot apply "
                f"to a {type(tokenizer).__name__}, so the model's ids are not known. Put transformers: "
                "before the source to load the tokenizer without that step."
            ) from None
    return tokenizer


def _reopen_lower_case(reopen: Callable[[], Any]) -> Any:
    return _set_lower_case(reopen())


def _pieces(tokenizer: Any, text: str, parse_special: bool) -> list[Any]:
    return tokenizer.tokenize(text, split_special_tokens=tokenizer.split_special_tokens or not parse_special)


def _keeping_words(stage: Any, unknown: str, text: str) -> list[str]:
    """Run a WordPiece stage, with each unknown token replaced by the word behind it."""
    return [word if piece == unknown else piece for word in text.split() for piece in stage.tokenize(word)]


def _pair_items(tokenizer: Any, stand_ins: list[list[int]], add_special: bool) -> list[tuple[int | str, int]]:
    """Return each added id and each text's name, with its type id."""
    with warnings.catch_warnings(action="ignore"):  # ByT5 warns that it adds no second EOS.
        built = tokenizer.prepare_for_model(
            *stand_ins, add_special_tokens=add_special, return_token_type_ids=True, verbose=False
        )
    ids, type_ids = built["input_ids"], built["token_type_ids"]
    if len(set(type_ids)) == 1:  # ByT5 gives one too many for a text that ends in its EOS.
        type_ids = type_ids[:1] * len(ids)
    if len(ids) != len(type_ids):
        raise ValueError("it gives more or fewer type ids than ids")
    last_ids = {ids.index(each[0]) + 1 for each in stand_ins if len(each) > 1}
    return [
        (_PLACEHOLDERS.get(token_id, token_id), type_ids[index])
        for index, token_id in enumerate(ids)
        if index not in last_ids
    ]
