"""The results of `Tokenizer.encode`, in columns: the `Tokens` of a text with its segments, and a `Pair`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import regex

from tokviz.core.alignment.ink import PLAIN_INK
from tokviz.core.alignment.placement import Placement, place_tokens
from tokviz.core.arrays import CharacterClass, Flags, Ints, code_points, running_total, text_of
from tokviz.core.backend import Encoded, Layout
from tokviz.core.losses import Loss, Losses
from tokviz.core.notebook import Drawable
from tokviz.core.vocab import decoded_bytes
from tokviz.runtime import lazy
from tokviz.runtime.errors import Unsupported, library_failure

if TYPE_CHECKING:
    from tokviz.core.tokenizer import Tokenizer


# `\X` alone counts back to the start of a run of flags at every flag.
_CLUSTER = regex.compile(r"\p{GCB=Regional_Indicator}{2}(?=\p{GCB=Regional_Indicator})|\X")
# Two neighbors never share a cluster unless one of them is in this class.
_may_join = CharacterClass(r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=LF}\p{GCB=LV}\p{GCB=LVT}]")


@dataclass(frozen=True)
class Segments:
    """The smallest runs of whole grapheme clusters that hold whole tokens. Each is drawn in one color.

    Segment `i` is `text[bounds[i]:bounds[i + 1]]` and holds tokens `firsts[i]` up to `firsts[i + 1]`.
    It holds no token where text is not covered, and no text where a token stands for none.
    """

    bounds: Ints
    firsts: Ints

    def __len__(self) -> int:
        return len(self.bounds) - 1


def segments_of(text: str, starts: Ints, ends: Ints) -> Segments:
    """Group tokens with these spans into segments. Here two split `é`, and none covers the space:

    >>> segments_of("é a", np.array([0, 0, 2]), np.array([1, 1, 3]))
    Segments(bounds=array([0, 1, 2, 3]), firsts=array([0, 2, 2, 3]))
    """
    # Widen each span to whole clusters.
    breaks = cluster_breaks(text)
    if not breaks.all():
        positions, breaks_before = np.flatnonzero(breaks), running_total(breaks)
        starts, ends = positions[breaks_before[starts + 1] - 1], positions[breaks_before[ends]]
    # A token opens a segment if it overlaps no earlier one.
    reach = np.maximum.accumulate(ends)
    opens = np.ones(len(starts), bool)
    opens[1:] = starts[1:] >= reach[:-1]
    firsts = np.append(np.flatnonzero(opens), len(starts))
    bounds = np.append(starts[firsts[:-1]], len(text))
    # Text that no token covers gets a segment of its own.
    covered = np.append(0, reach[firsts[1:] - 1])
    gaps = np.flatnonzero(covered < bounds)
    return Segments(np.insert(bounds, gaps, covered[gaps]), np.insert(firsts, gaps, firsts[gaps]))


def cluster_breaks(text: str) -> Flags:
    """Return, for each of the `len(text) + 1` positions, whether it lies between two grapheme clusters."""
    points = code_points(text)
    joins = _may_join(points)
    near = joins.copy()  # Only these characters and their neighbors need the slow pattern.
    near[1:] |= joins[:-1]
    near[:-1] |= joins[1:]
    characters = np.flatnonzero(near)
    clusters = _CLUSTER.findall(text_of(points[characters]))
    breaks = np.append(~near, True)
    breaks[characters[running_total(np.fromiter(map(len, clusters), np.int32))[:-1]]] = True
    return breaks


@dataclass(frozen=True)
class Token:
    """One token, and its span in the text."""

    id: int
    piece: str
    data: bytes
    start: int
    end: int
    special: bool
    added: bool  # Put there by `add_special`, not typed.


class TokenColumns(Drawable):
    """A sequence of tokens that is stored in columns. Each `Token` is made when it is asked for."""

    tokenizer: "Tokenizer"
    ids: Ints

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, index: int) -> Token: ...
    @overload
    def __getitem__(self, index: slice) -> list[Token]: ...
    def __getitem__(self, index: int | slice) -> Token | list[Token]:
        chosen = range(len(self))[index]
        return self._token_at(chosen) if isinstance(chosen, int) else list(map(self._token_at, chosen))

    def __iter__(self) -> Iterator[Token]:
        return map(self._token_at, range(len(self)))

    @property
    def spans_known(self) -> bool:
        """Whether the spans can be trusted. If not, the tokens must be drawn as chips."""
        return self.tokenizer.backend.spans_known

    @property
    def pieces(self) -> list[str]:
        return list(map(self.tokenizer.vocab.piece, self.ids.tolist()))

    @property
    def is_special(self) -> Flags:
        return self.tokenizer.vocab.is_special[self.ids]

    def _token_at(self, index: int) -> Token:
        raise NotImplementedError


class Tokens(TokenColumns):
    """A tokenized text. `ids`, `starts` and `ends` are NumPy arrays; a span counts code points of `text`."""

    def __init__(
        self,
        tokenizer: "Tokenizer",
        text: str,
        text_ids: Ints,
        add_special: bool,
        parse_special: bool,
        by_chunk: Sequence[tuple[str, Ints]] = (),
    ) -> None:
        self.tokenizer = tokenizer
        self.text = text
        self.text_ids = text_ids  # Without the added specials.
        self.parse_special = parse_special
        self._by_chunk = by_chunk or [(text, text_ids)]
        before, after = tokenizer.added_specials if add_special else ([], [])
        if not tokenizer.backend.repeats_eos and text_ids[-1:].tolist() == after:
            after = []
        self.added_before, self.added_after = len(before), len(after)
        self.ids = _between(before, text_ids, after)

    def _token_at(self, index: int) -> Token:
        vocab, token_id = self.tokenizer.vocab, int(self.ids[index])
        return Token(
            id=token_id,
            piece=vocab.piece(token_id),
            data=vocab.data[token_id],
            start=int(self.starts[index]),
            end=int(self.ends[index]),
            special=token_id in vocab.special_ids,
            added=not self.added_before <= index < len(self) - self.added_after,
        )

    def _blocks(self) -> Any:
        from tokviz.features.show.report import tokens_report

        return tokens_report(self)

    def __repr__(self) -> str:
        return f"<Tokens: {len(self):,} of {len(self.text):,} characters, by {self.tokenizer.source}>"

    @lazy
    def starts(self) -> Ints:
        return self._with_added(self._placement.starts)

    @lazy
    def ends(self) -> Ints:
        return self._with_added(self._placement.ends)

    @lazy
    def decoded(self) -> str:
        """What comes back from the ids, without the added specials."""
        return decoded_bytes(self.tokenizer.vocab, self.text_ids).decode("utf-8", "replace")

    @property
    def exact(self) -> bool:
        """Whether the ids decode to the text."""
        return self.decoded == self.text

    @property
    def losses(self) -> Losses:
        return self._placement.losses

    @property
    def unknown_count(self) -> int:
        """How many unknown tokens hide text. One that was typed by name does not count."""
        unknown_id = self.tokenizer.vocab.unknown_id
        if unknown_id is None or unknown_id not in self.text_ids:
            return 0
        return self._placement.unknown_count

    @property
    def unknown_ratio(self) -> float:
        return self.unknown_count / max(len(self.text_ids), 1)

    @lazy
    def segments(self) -> Segments:
        return segments_of(self.text, self.starts, self.ends)

    def kept_at(self, limit: int) -> int:
        """Return how many of the text's own tokens are left when the model cuts at `limit`."""
        return kept_at(limit, len(self), self.added_before + self.added_after)

    def cut_at(self, limit: int | None) -> range:
        """Return the indexes of the tokens that `limit` takes off. The added specials keep their room."""
        if limit is None or len(self) <= limit:
            return range(0)
        return range(self.added_before + self.kept_at(limit), len(self) - self.added_after)

    def between(self, before: list[int], after: list[int]) -> "Tokens":
        """Return these tokens with other added specials around them, as in a pair."""
        framed = Tokens(self.tokenizer, self.text, self.text_ids, False, self.parse_special, self._by_chunk)
        framed.added_before, framed.added_after = len(before), len(after)
        framed.ids = _between(before, self.text_ids, after)
        return framed

    @lazy
    def _placement(self) -> Placement:
        encoded = Encoded(self.tokenizer.backend, self._by_chunk, self.parse_special)
        return place_tokens(self.text, self.text_ids, self.tokenizer.ink, encoded)

    def _with_added(self, positions: Ints) -> Ints:
        return _between([0] * self.added_before, positions, [len(self.text)] * self.added_after)


def ink_agrees(tokens: Tokens) -> bool:
    """Return whether the text and what its tokens spell hold the same ink (see `alignment/ink.py`)."""
    if tokens.losses:
        return tokens._placement.ink_agrees
    points = code_points(tokens.text)
    return tokens.tokenizer.ink.of(points).matches(PLAIN_INK.of(points))


def kept_at(limit: int, count: int, added: int) -> int:
    """Return how many of a text's own tokens fit in `limit`, if `added` of its `count` are added specials."""
    return max(min(limit, count) - added, 0)


@dataclass(frozen=True)
class PairLoss(Loss):
    """A loss in the first text of a pair (`text_of` is 0) or in the second (1)."""

    text_of: int


class Pair(TokenColumns):
    """Two texts as one input, as a cross-encoder takes them: the columns of `Tokens`, and `type_ids`.

    A span counts code points of the text that `text_of` names. `parts` has the `Tokens` of each text with
    the added specials next to it: `[CLS] A [SEP]` and `B [SEP]`.
    """

    def __init__(self, first: Tokens, second: Tokens, add_special: bool) -> None:
        """Join two texts' tokens, which are without added specials."""
        self.tokenizer = first.tokenizer
        layout, type_ids = _layout_for(first, second, add_special)
        self._swapped = layout.index("B") < layout.index("A")
        leading, trailing = (second, first) if self._swapped else (first, second)
        around = _added_around_each(layout, self.tokenizer.added_specials[1])
        self._in_order = (leading.between(*around[0]), trailing.between(*around[1]))
        self.parts = (self._in_order[1], self._in_order[0]) if self._swapped else self._in_order
        lengths: dict[int | str, int] = {"A": len(first), "B": len(second)}
        self.ids: Ints = np.concatenate([part.ids for part in self._in_order])
        self.type_ids: Ints = np.array(type_ids, np.int32).repeat([lengths.get(each, 1) for each in layout])

    def _token_at(self, index: int) -> Token:
        leading, trailing = self._in_order
        return leading[index] if index < len(leading) else trailing[index - len(leading)]

    def _blocks(self) -> Any:
        from tokviz.features.show.report import pair_report

        return pair_report(self)

    def __repr__(self) -> str:
        first, second = (len(part.text) for part in self.parts)
        return (
            f"<Pair: {len(self):,} tokens of {first:,} and {second:,} characters, by {self.tokenizer.source}>"
        )

    @lazy
    def text_of(self) -> Ints:
        """0 for a token of the first text, 1 for one of the second."""
        return np.array([self._swapped, not self._swapped], np.int8).repeat(list(map(len, self._in_order)))

    @property
    def slices(self) -> tuple[slice, slice]:
        """The slice of the columns in which each of `parts` lies."""
        middle = len(self._in_order[0])
        head, tail = slice(0, middle), slice(middle, len(self))
        return (tail, head) if self._swapped else (head, tail)

    @lazy
    def starts(self) -> Ints:
        return np.concatenate([part.starts for part in self._in_order])

    @lazy
    def ends(self) -> Ints:
        return np.concatenate([part.ends for part in self._in_order])

    @property
    def exact(self) -> bool:
        return all(part.exact for part in self.parts)

    @property
    def losses(self) -> list[PairLoss]:
        return [
            PairLoss(**vars(loss), text_of=number)
            for number, part in enumerate(self.parts)
            for loss in part.losses
        ]

    @property
    def unknown_count(self) -> int:
        return sum(part.unknown_count for part in self.parts)

    @property
    def unknown_ratio(self) -> float:
        return self.unknown_count / max(sum(len(part.text_ids) for part in self.parts), 1)

    def cuts_at(self, limit: int | None) -> list[range]:
        """Return for each of `parts` the indexes of its tokens that `limit` takes off."""
        limits = (None, None) if limit is None else self.limits_at(limit)
        return [part.cut_at(each) for part, each in zip(self.parts, limits, strict=True)]

    def limits_at(self, limit: int) -> tuple[int, int]:
        """Return how many tokens each of `parts` keeps under `longest_first`, the usual truncation.

        The shorter text has up to half of the room that the added specials leave, and the longer the rest.
        """
        own = [len(part.text_ids) for part in self.parts]
        room = max(limit - (len(self) - sum(own)), 0)
        shorter = min(*own, room // 2)
        longer = min(max(own), room - shorter)
        first, second = (shorter, longer) if own[0] <= own[1] else (longer, shorter)
        return len(self.parts[0]) - own[0] + first, len(self.parts[1]) - own[1] + second


def _layout_for(first: Tokens, second: Tokens, add_special: bool) -> tuple[Layout, list[int]]:
    """Return the layout and type ids of a pair, or say why this tokenizer cannot join one."""
    tokenizer = first.tokenizer
    if tokenizer.backend.pair_layout is None:
        raise Unsupported(
            f"{tokenizer.source} has no layout for pairs: its format does not say how two texts are joined. "
            "Join them into one text, or load the model's tokenizer.json."
        )
    message = f"{tokenizer.source} cannot join a pair ({{cause}}). Join the two into one text."
    with library_failure(Unsupported, message):
        layout, type_ids = tokenizer.backend.join_pair(first.text_ids, second.text_ids, add_special)
        if (layout.count("A"), layout.count("B")) != (1, 1):
            raise ValueError("its layout leaves out a text, or repeats one")
    return layout, type_ids


def _added_around_each(layout: Layout, closing: list[int]) -> list[tuple[list[int], list[int]]]:
    """Return the added ids before and after each text. Of those between, the first gets its `closing`.

    >>> _added_around_each((0, "A", 2, 2, "B", 2), closing=[2])
    [([0], [2]), ([2], [2])]
    """
    one, other = sorted([layout.index("A"), layout.index("B")])
    before, between, after = (
        list(map(int, ids)) for ids in (layout[:one], layout[one + 1 : other], layout[other + 1 :])
    )
    return [(before, between[: len(closing)]), (between[len(closing) :], after)]


def _between(before: list[int], middle: Ints, after: list[int]) -> Ints:
    if not before and not after:
        return middle
    return np.concatenate([np.array(before, np.int32), middle, np.array(after, np.int32)], dtype=np.int32)
