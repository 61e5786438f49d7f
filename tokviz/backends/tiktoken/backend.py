"""Anything that tiktoken runs: a table of byte strings by merge rank, and the rules around it."""

import copy
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
import regex
import tiktoken

from tokviz.backends import byte_level, replay
from tokviz.backends.cut_places import SEPARATORS, AddedTokenNames, neighborhoods
from tokviz.backends.split_patterns import BY_NAME
from tokviz.backends.typed_specials import PlainTextBackend, TypedSpecials, composed
from tokviz.core.arrays import Ints
from tokviz.core.backend import Profile
from tokviz.core.pipeline import Pipeline, Replay, Split
from tokviz.core.vocab import Vocab
from tokviz.runtime import lazy
from tokviz.runtime.errors import InputError
from tokviz.runtime.workers.cores import CORES

_CHARACTERS_PER_THREAD = 50_000

_NEIGHBORHOOD = neighborhoods(SEPARATORS)


@dataclass(frozen=True)
class Rules:
    """All that a tokenizer needs besides its table of ranks: the split pattern and the special tokens."""

    type: str
    pattern: str
    specials: Mapping[str, int] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    adds_bos: bool = False
    first_id: int = 0  # The id of rank 0.
    nfc: bool = False
    openai_name: str | None = None


class RankBackend(PlainTextBackend):
    """A table of byte strings by merge rank, run by tiktoken.

    tiktoken's own parsing of special tokens would copy their set, up to thousands, at each call.
    """

    library = "tiktoken"
    algorithm = "byte-level BPE"

    def __init__(self, ranks: dict[bytes, int], rules: Rules) -> None:
        # tiktoken panics on either fault: at once, or when a text holds the byte.
        if len(set(ranks.values())) < len(ranks):
            raise ValueError("two tokens have the same rank")
        if missing := [byte for byte in range(256) if bytes([byte]) not in ranks]:
            raise ValueError(f"it has no token for the byte 0x{missing[0]:02X}")
        self._ranks = ranks
        self._rules = rules
        # The special token is never allowed. Without one, tiktoken finds an empty one at every byte.
        self._encoding = tiktoken.Encoding(
            "", pat_str=rules.pattern, mergeable_ranks=ranks, special_tokens={"<|unused|>": 0}
        )
        self.profile = Profile(rules.type, rules.roles, openai_name=rules.openai_name)
        if rules.adds_bos:
            self.layout = (rules.specials[rules.roles["bos_token"]], "A")

    def encode(self, texts: Sequence[str], parse_special: bool) -> list[Ints]:
        return super().encode(list(map(composed, texts)) if self._rules.nfc else texts, parse_special)

    def special_names(self) -> Mapping[str, int]:
        return self._rules.specials

    def read_vocab(self) -> Vocab:
        first_id, specials = self._rules.first_id, self._rules.specials
        size = max(self._encoding.max_token_value + first_id, max(specials.values(), default=0)) + 1
        pieces: list[str | None] = [None] * size
        data = [b""] * size
        for token, rank in self._ranks.items():
            pieces[first_id + rank], data[first_id + rank] = byte_level.piece_of(token), token
        for name, token_id in reversed(list(specials.items())):  # Of two names for an id, the first stands.
            pieces[token_id], data[token_id] = name, name.encode()
        return Vocab(
            pieces=pieces,
            data=data,
            base_size=first_id + len(self._ranks),
            special_ids=frozenset(specials.values()),
            added_ids=frozenset(specials.values()),
            byte_ids=frozenset(first_id + self._ranks[bytes([byte])] for byte in range(256)),
        )

    def cuts(self, text: str) -> Iterator[int]:
        """Yield the positions at which a well-known split pattern ends a word, since merges stay inside one.

        None of these patterns looks behind, and in none does a word go on from a letter into a separator, or
        from a full stop into a space. Composing characters joins nothing to a separator.
        """
        if self._rules.pattern not in BY_NAME.values():
            return
        for found in _NEIGHBORHOOD.finditer(text):
            left, right = found.groups()
            if (left[-1].isalpha() or right[0] == " ") and not self._names.may_touch(left + right):
                yield found.start(2)

    def with_specials(self, specials: Mapping[str, int]) -> "RankBackend":
        extended = copy.copy(self)  # It shares the ranks, and leaves the vocabulary to be read again.
        extended._rules = replace(self._rules, specials={**self._rules.specials, **specials})
        return extended

    def pipeline(self) -> Pipeline:
        return RankPipeline(self._ranks, self._rules, self._typed)

    @lazy
    def _names(self) -> AddedTokenNames:
        return AddedTokenNames(list(self._rules.specials))

    def plain_ids(self, texts: Sequence[str]) -> list[Ints]:
        """Return each text's ids. A large batch is dealt out to threads, as cards are."""
        threads = min(CORES, len(texts), sum(map(len, texts)) // _CHARACTERS_PER_THREAD)
        if threads < 2:
            return self._on_one_core(texts)
        # tiktoken's own batches make a future for each text, which costs more than a short text does.
        with ThreadPoolExecutor(threads) as pool:
            shares = list(pool.map(self._on_one_core, (texts[start::threads] for start in range(threads))))
        return [shares[index % threads][index // threads] for index in range(len(texts))]

    def _on_one_core(self, texts: Sequence[str]) -> list[Ints]:
        encode = self._encoding.encode_to_numpy
        try:
            rows = [encode(text, disallowed_special=()).view(np.int32) for text in texts]
        except ValueError as error:  # Its pattern engine ran out of stack, or of backtracking steps.
            raise InputError(
                "tiktoken cannot split this text into words, as happens with a million spaces in a row. "
                "Shorten the longest run of one kind of character."
            ) from error
        return [row + self._rules.first_id for row in rows] if self._rules.first_id else rows


class RankPipeline(Pipeline):
    """tiktoken's steps: special tokens, a split pattern, then merges ranked by their result."""

    method = "merges"
    pre_tokenizer = "split pattern"

    def __init__(self, ranks: dict[bytes, int], rules: Rules, typed: dict[bool, TypedSpecials]) -> None:
        self._pattern = regex.compile(_for_python(rules.pattern), regex.V1)
        self.patterns = (rules.pattern,)
        self._ranks, self._first_id = ranks, rules.first_id
        self._typed = typed
        self.normalizer = "NFC" if rules.nfc else ""
        self._rules = replay.MergeRules(
            lambda left, right: ranks.get(byte_level.bytes_of(left + right)), self._id, self.readable
        )

    def normalized(self, text: str, parse_special: bool) -> list[Split]:
        text = unicodedata.normalize("NFC", text) if self.normalizer else text
        return self._typed[bool(parse_special)].normalized(text)

    def words(self, text: str, parse_special: bool) -> list[Split]:
        words = []
        for part in self.normalized(text, parse_special):
            if part.added_id is None:
                found = (each[0].encode() for each in self._pattern.finditer(part.text))
                words += [Split(byte_level.piece_of(data)) for data in found if data]
            else:
                words.append(part)
        return words

    def replay(self, word: str) -> Replay:
        merged = Replay(replay.merge(list(word), self._rules))
        whole = byte_level.bytes_of(word) in self._ranks
        return replay.whole_word_lookup(word, self._id(word), merged) if whole else merged

    def bytes_of(self, spelled: str) -> bytes:
        return byte_level.bytes_of(spelled)

    def _id(self, piece: str) -> int:
        return self._ranks[byte_level.bytes_of(piece)] + self._first_id


def _for_python(pattern: str) -> str:
    """Rewrite a Rust pattern for `regex`. In Rust, `$` does not match before a last line end."""
    return regex.sub(r"(?:\\.|\[(?:\\.|[^\]])*\])(*SKIP)(*FAIL)|\$", r"\\Z", pattern)
