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
# What a mark in a decoded row means, by its kind.
STAND_INS = {
    "masked": "masked: the id that stood here is not known",
    "invalid": "not in the vocabulary",
    "bytes": "bytes that form no character",
}

# Spaces, tabs and line ends have marks of their own.
_may_hide = CharacterClass(r"(?![ \t\n\r])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]")


def own_colors(ids: Ints) -> Ints:
    """Return each id's color, a hash of the id, so that an edit elsewhere does not change it."""
    hashed = ids.astype(np.uint32) * np.uint32(2654435761) >> 16
    return (hashed % COLORS).astype(np.int8)


def colors_of(ids: Ints) -> Ints:
    """Return a color for each id, such that neighbors differ: in a run of one color, every second changes.

    >>> own_colors(np.array([0, 0, 0])).tolist(), colors_of(np.array([0, 0, 0])).tolist()
    ([0, 0, 0], [0, 1, 0])
    """
    colors = own_colors(ids)
    indexes = np.arange(len(ids), dtype=np.int32)
    opens_run = np.diff(colors, prepend=-1) != 0
    run_starts = np.maximum.accumulate(indexes * opens_run)
    repeats = np.flatnonzero((indexes - run_starts) & 1)
    # A repeat takes the next color, or the one after if its right neighbor has that.
    right_neighbors = np.append(colors, -1)[repeats + 1]
    next_colors = (colors[repeats] + 1) % COLORS
    colors[repeats] = (next_colors + (next_colors == right_neighbors)) % COLORS
    return colors


def segment_styles(vocab: Vocab, text: str, ids: Ints, segments: Segments, added: tuple[int, int]) -> Ints:
    """Return each segment's index into STYLES. `added` counts the added specials at the start and the end."""
    token_counts = np.diff(segments.firsts)
    covered = token_counts > 0
    firsts = segments.firsts[:-1][covered]
    first_ids = ids[firsts]

    in_vocab = (first_ids >= 0) & (first_ids < len(vocab.pieces))
    alone = token_counts[covered] == 1
    special = in_vocab & alone & vocab.is_special[first_ids * in_vocab]
    if vocab.unknown_id is not None:
        # The unknown token is special only where it was typed by name. Elsewhere it hides text: a loss.
        unknown = np.flatnonzero(first_ids == vocab.unknown_id)
        starts, ends = segments.bounds[:-1][covered][unknown], segments.bounds[1:][covered][unknown]
        name = vocab.piece(vocab.unknown_id)
        typed = [text[start:end] == name for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
        special[unknown] &= np.array(typed, bool)

    covered_styles = colors_of(first_ids)
    covered_styles[special] = STYLES.index("tv-special")
    covered_styles[(firsts < added[0]) | (firsts >= len(ids) - added[1])] = STYLES.index("tv-added")
    styles = np.full(len(segments), STYLES.index("tv-uncovered"), np.int8)
    styles[covered] = covered_styles
    return styles


def verdict(tokens: Tokens) -> str:
    """Return `exact`, or the text's losses by kind."""
    return loss_words(tokens.losses.counts())


def loss_words(counts: dict[str, int]) -> str:
    """Return `exact`, or the losses by kind: `1 unknown · 3 whitespace`."""
    return " · ".join(f"{count:,} {kind}" for kind, count in counts.items()) or "exact"


def loss_tone(kinds: Iterable[str]) -> str:
    """Return the tone of the worst of these kinds of loss, or `good` if there is none."""
    return next((TONES[KINDS[kind].severity] for kind in worst_first(kinds)), "good")


def unrecorded_spaces(vocab: Vocab, losses: Losses) -> Flags:
    """Return which losses are only the space that decoding puts between words.

    To such a tokenizer, `a,` and `a ,` have the same ids.
    """
    joins_words = vocab.space_before is not None or vocab.space_after is not None
    return (losses.kinds == LOSS_KINDS.index("whitespace")) & (losses.starts == losses.ends) & joins_words


def token_label(vocab: Vocab, token_id: int) -> str:
    """Return the text to draw for a token that stands for none of the user's text."""
    if token_id not in vocab:
        return "?"
    data = vocab.data[token_id]
    return visible(vocab.piece(token_id)) if vocab.space_before is not None or not data else readable(data)


def hidden_offsets(text: str) -> Ints:
    """Return the offsets of the characters that must be drawn as their code points."""
    candidates = np.flatnonzero(_may_hide(code_points(text))).tolist()
    return np.array([offset for offset in candidates if HIDDEN.match(text, offset)], np.int32)


def cut_classes(cut: range, first: int, end: int) -> str:
    """Return the CSS classes, each after a space, that mark a limit's `cut` on tokens[first:end]."""
    flag = " tv-cut" if cut and first <= cut.start < end else ""
    return f"{flag} tv-over" if end - 1 in cut else flag
