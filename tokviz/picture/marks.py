"""How a text is marked when it is drawn: each segment's style, each loss's tone, and characters that hide."""

from collections.abc import Iterable

import numpy as np

from tokviz.core.arrays import CharacterClass, Flags, Ints, code_points
from tokviz.core.findings import ERROR, KINDS, NOTE, WARNING, worst_first
from tokviz.core.losses import KINDS as LOSS_KINDS
from tokviz.core.losses import Losses
from tokviz.core.tokens import Segments, Tokens
from tokviz.core.vocab import Vocab
from tokviz.picture.visible import HIDDEN, readable, visible

COLORS = 6
STYLES = (*(f"tv-c{color}" for color in range(COLORS)), "tv-special", "tv-added", "tv-uncovered")
TONES = {ERROR: "bad", WARNING: "warn", NOTE: "plain"}
UNRECORDED_SPACE = "the ids do not record whether a space was here, and decoding adds one"
# By the kind of a decoded row's mark.
STAND_INS = {
    "masked": "masked: the id that stood here is not known",
    "invalid": "not in the vocabulary",
    "bytes": "bytes that form no character",
}

# Spaces, tabs and line ends have marks of their own.
_may_hide = CharacterClass(r"(?![ \t\n\r])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]")


def own_colors(ids: Ints) -> Ints:
    """A color comes from the id, so an edit elsewhere does not change it."""
    return ((ids.astype(np.uint32) * np.uint32(2654435761) >> 16) % COLORS).astype(np.int8)


def colors_of(ids: Ints) -> Ints:
    """Neighbors differ: in a run of one color, every second id gets another."""
    colors = own_colors(ids)
    places = np.arange(len(ids), dtype=np.int32)
    opens_run = np.diff(colors, prepend=-1) != 0
    repeats = np.flatnonzero((places - np.maximum.accumulate(places * opens_run)) & 1)
    following = np.append(colors, -1)[repeats + 1]
    others = (colors[repeats] + 1) % COLORS
    colors[repeats] = (others + (others == following)) % COLORS
    return colors


def segment_styles(vocab: Vocab, text: str, ids: Ints, segments: Segments, added: tuple[int, int]) -> Ints:
    """Indexes into STYLES. `added` is how many of the first ids, and of the last, were not typed."""
    covered = np.diff(segments.firsts) > 0
    firsts = segments.firsts[:-1][covered]
    leading = ids[firsts]
    chosen = colors_of(leading)
    known = (leading >= 0) & (leading < len(vocab.pieces))

    alone = np.diff(segments.firsts)[covered] == 1
    special = known & alone & vocab.is_special[leading * known]
    if vocab.unknown_id is not None:  # One that was not typed by name hides text, and is marked as a loss.
        name, unknown = vocab.piece(vocab.unknown_id), np.flatnonzero(leading == vocab.unknown_id)
        starts, ends = (
            bounds[covered][unknown].tolist() for bounds in (segments.bounds[:-1], segments.bounds[1:])
        )
        special[unknown] &= np.array(
            [text[start:end] == name for start, end in zip(starts, ends, strict=True)], bool
        )
    chosen[special] = STYLES.index("tv-special")
    chosen[(firsts < added[0]) | (firsts >= len(ids) - added[1])] = STYLES.index("tv-added")
    styles = np.full(len(segments), STYLES.index("tv-uncovered"), np.int8)
    styles[covered] = chosen
    return styles


def verdict(tokens: Tokens) -> str:
    """Return `exact`, or the text's losses by kind."""
    return loss_words(tokens.losses.counts())


def loss_words(counts: dict[str, int]) -> str:
    """Return `exact`, or the losses by kind: `1 unknown · 3 whitespace`."""
    return " · ".join(f"{count:,} {kind}" for kind, count in counts.items()) or "exact"


def loss_tone(kinds: Iterable[str]) -> str:
    """The tone of the worst of these kinds of loss, or `good` if there is none."""
    return next((TONES[KINDS[kind].severity] for kind in worst_first(kinds)), "good")


def unrecorded_spaces(vocab: Vocab, losses: Losses) -> Flags:
    """Which losses are only the space that decoding puts between words: `a,` and `a ,` have the same ids."""
    joins_words = vocab.space_before is not None or vocab.space_after is not None
    return (losses.kinds == LOSS_KINDS.index("whitespace")) & (losses.starts == losses.ends) & joins_words


def token_label(vocab: Vocab, token_id: int) -> str:
    """A token on its own, where none of the user's text can stand for it."""
    if token_id not in vocab:
        return "?"
    data = vocab.data[token_id]
    return visible(vocab.piece(token_id)) if vocab.space_before is not None or not data else readable(data)


def hidden_places(text: str) -> Ints:
    """Where the text has a character that must be drawn as its code point."""
    candidates = np.flatnonzero(_may_hide(code_points(text))).tolist()
    return np.array([place for place in candidates if HIDDEN.match(text, place)], np.int32)
