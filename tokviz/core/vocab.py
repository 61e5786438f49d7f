"""A tokenizer's vocabulary as tables indexed by id, and the text that a row of ids spells with it."""

import codecs
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tokviz.core.arrays import Flags, Ints, code_points, running_total, text_of
from tokviz.runtime import lazy

_FIRST_LOW_SURROGATE = 0xDC00
_REPLACEMENT = 0xFFFD
_JOINED_AT_ONCE = 65_536


@dataclass(frozen=True, eq=False)
class Vocab:
    """Every piece, and enough about decoding to locate each one in a text.

    Decoding joins the `data` of the ids, with a space wherever `space_before` or `space_after` asks for
    one between two tokens, and drops up to `opening_spaces` spaces from the first token. Last, a
    `denormalizer` rewrites the text between special tokens.
    """

    pieces: list[str | None]  # The vocabulary's own spelling (`Ġthe`); None where an id is unused.
    data: list[bytes]  # What each id stands for (`b" the"`); a special token stands for its name.
    base_size: int  # Without added tokens.
    special_ids: frozenset[int] = frozenset()
    added_ids: frozenset[int] = frozenset()  # Matched before the model runs; special or not.
    byte_ids: frozenset[int] = frozenset()  # One raw byte each: a byte-level alphabet, or `<0x41>`.
    unknown_id: int | None = None  # What the model emits for text that it cannot spell, if it ever does.
    space_before: Flags | None = None  # WordPiece: the pieces that start a word.
    space_after: Flags | None = None  # The pieces that end in `</w>`.
    opening_spaces: int = 0  # Those that encoding puts before a text, as SentencePiece's dummy prefix.
    # SentencePiece's rules for rewriting decoded text. It returns the new text, and for each of its
    # characters the offset in the old one at which the rule that wrote it began to match.
    denormalizer: Callable[[str], tuple[str, list[int]]] | None = None

    def __len__(self) -> int:
        """Return how many tokens there are. With unused ids, that is less than `len(pieces)`."""
        return int(self.used.sum())

    def __contains__(self, token_id: int) -> bool:
        return 0 <= token_id < len(self.pieces) and self.pieces[token_id] is not None

    def piece(self, token_id: int) -> str:
        return self.pieces[token_id] or ""

    def id_of(self, piece: str) -> int | None:
        return self._ids.get(piece)

    @lazy
    def used(self) -> Flags:
        return np.array([piece is not None for piece in self.pieces], bool)

    @lazy
    def is_special(self) -> Flags:
        flags = np.zeros(len(self.pieces), bool)
        flags[list(self.special_ids)] = True
        return flags

    @lazy
    def lengths(self) -> Ints:
        return np.fromiter(map(len, self.data), np.int32, len(self.data))

    @lazy
    def data_column(self) -> NDArray[np.object_]:
        """`data` as an array, which an array of ids can index."""
        return np.array(self.data, object)

    @lazy
    def flat_data(self) -> tuple[NDArray[np.uint8], Ints]:
        """All of `data` end to end, and the offset at which each id's bytes start."""
        return np.frombuffer(b"".join(self.data), np.uint8), running_total(self.lengths)

    @lazy
    def _ids(self) -> dict[str, int]:
        return {piece: token_id for token_id, piece in enumerate(self.pieces) if piece is not None}


@dataclass(frozen=True)
class Spelling:
    """The text that some ids spell, and each token's range in it.

    A range leaves out a joining space. Tokens that split a character all cover it.
    """

    text: str
    starts: Ints
    ends: Ints


def decoded_bytes(vocab: Vocab, ids: Ints) -> bytes:
    """Return the bytes that `ids` decode to."""
    if vocab.denormalizer:
        return spell(vocab, ids).text[stripped_spaces(vocab, ids) :].encode()
    return _joined(vocab.data_column[ids], joining_spaces(vocab, ids))[stripped_spaces(vocab, ids) :]


def stripped_spaces(vocab: Vocab, ids: Ints) -> int:
    """Return how many spaces decoding drops from the start of the first token."""
    first = vocab.data[ids[0]] if len(ids) else b""
    return min(len(first) - len(first.lstrip(b" ")), vocab.opening_spaces)


def joining_spaces(vocab: Vocab, ids: Ints) -> Flags | None:
    """Return which tokens get a space before them in decoding; None for a vocabulary that adds none."""
    if vocab.space_before is None and vocab.space_after is None:
        return None
    spaces = np.zeros(len(ids), bool)
    if vocab.space_before is not None:
        spaces[1:] |= vocab.space_before[ids[1:]]
    if vocab.space_after is not None:
        spaces[1:] |= vocab.space_after[ids[:-1]]
    return spaces


def spell(vocab: Vocab, ids: Ints, unknown_texts: Sequence[str] = ()) -> Spelling:
    """Return what the ids spell, with no space stripped. `unknown_texts` stand in for the unknown tokens."""
    spelling = _spell_by_table(vocab, ids, unknown_texts)
    return _denormalized(spelling, vocab, ids) if vocab.denormalizer else spelling


def _spell_by_table(vocab: Vocab, ids: Ints, unknown_texts: Sequence[str]) -> Spelling:
    data, lengths = vocab.data_column[ids], vocab.lengths[ids]
    if unknown_texts:
        unknown_bytes = [text.encode() for text in unknown_texts]
        unknown = ids == vocab.unknown_id
        data[unknown], lengths[unknown] = np.array(unknown_bytes, object), list(map(len, unknown_bytes))
    spaces = joining_spaces(vocab, ids)
    raw = _joined(data, spaces)
    ends = running_total(lengths if spaces is None else lengths + spaces)[1:]
    starts = ends - lengths
    if raw.isascii():
        return Spelling(raw.decode(), starts, ends)
    text, opens_character = _decode(raw)
    # From byte offsets to characters: a token starts at the character that its first byte belongs to.
    characters_before = running_total(opens_character)
    char_ends = characters_before[ends]
    char_starts = np.where(lengths > 0, characters_before[np.minimum(starts + 1, len(raw))] - 1, char_ends)
    return Spelling(text, char_starts, char_ends)


def _denormalized(spelling: Spelling, vocab: Vocab, ids: Ints) -> Spelling:
    """Apply the denormalizer between special tokens. Tokens that one rule rewrites all cover its result."""
    assert vocab.denormalizer
    text, special, stripped = spelling.text, vocab.is_special[ids], stripped_spaces(vocab, ids)
    starts = [stripped, *spelling.ends[special].tolist()]
    ends = [*spelling.starts[special].tolist(), len(text)]
    parts, sources = [text[:stripped]], [np.arange(stripped)]
    for start, end, next_start in zip(starts, ends, [*starts[1:], len(text)], strict=True):
        rewritten, offsets = vocab.denormalizer(text[start:end])
        parts += [rewritten, text[end:next_start]]
        sources += [np.array(offsets[: len(rewritten)], int) + start, np.arange(end, next_start)]
    source = np.concatenate(sources)  # For each new character, where its rule began to match.
    match_starts = np.append(0, source)[source.searchsorted(spelling.starts, "right")]
    new_starts, new_ends = source.searchsorted(match_starts), source.searchsorted(spelling.ends)
    return Spelling("".join(parts), new_starts.astype(np.int32), new_ends.astype(np.int32))


def _joined(data: np.ndarray, spaces: Flags | None) -> bytes:
    """Join the tokens' bytes, with a space before each token that `spaces` marks."""
    if spaces is not None:
        data = np.insert(data, np.flatnonzero(spaces), b" ")
    # In slices, as `join` needs 80 bytes of memory for each part, many times what a token holds.
    slices = (data[start : start + _JOINED_AT_ONCE] for start in range(0, len(data), _JOINED_AT_ONCE))
    return b"".join([b"".join(each.tolist()) for each in slices])


def _decode(raw: bytes) -> tuple[str, Flags]:
    """Decode as `errors="replace"` does. Return the text, and which of the bytes open a character."""
    try:
        return raw.decode(), np.frombuffer(raw, np.uint8) & 0xC0 != 0x80
    except UnicodeDecodeError:
        points = code_points(raw.decode("utf-8", "tokviz.width"))
    broken = (points > _FIRST_LOW_SURROGATE) & (points <= _FIRST_LOW_SURROGATE + 3)
    widths = np.searchsorted([0, 0x80, 0x800, 0x10000], points, side="right")
    widths[broken] = points[broken] - _FIRST_LOW_SURROGATE
    opens = np.zeros(len(raw), bool)
    opens[running_total(widths)[:-1]] = True
    return text_of(np.where(broken, _REPLACEMENT, points)), opens


def _width_as_surrogate(error: UnicodeError) -> tuple[str, int]:
    """Replace a broken sequence by a surrogate, which UTF-8 never holds, that tells its length."""
    assert isinstance(error, UnicodeDecodeError)
    return chr(_FIRST_LOW_SURROGATE + error.end - error.start), error.end


codecs.register_error("tokviz.width", _width_as_surrogate)
