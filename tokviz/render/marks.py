"""How a text is marked when it is drawn: the color of each segment, and the characters that would hide."""

import numpy as np

from tokviz.core.arrays import Ints, code_points
from tokviz.core.characters import CharacterClass
from tokviz.core.segments import Segments
from tokviz.render.visible import HIDDEN

COLORS = 6  # tokens.css has a class for each.

# Spaces, tabs and line ends have marks of their own.
_may_hide = CharacterClass(r"(?![ \t\n\r])[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]")


def colors_of(ids: Ints) -> Ints:
    """Neighbors differ. A color comes from the id, so an edit elsewhere does not change it."""
    colors = ((ids.astype(np.uint32) * np.uint32(2654435761) >> 16) % COLORS).astype(np.int8)
    places = np.arange(len(ids), dtype=np.int32)
    opens_run = np.diff(colors, prepend=-1) != 0
    repeats = np.flatnonzero((places - np.maximum.accumulate(places * opens_run)) & 1)
    following = np.append(colors, -1)[repeats + 1]
    others = (colors[repeats] + 1) % COLORS
    colors[repeats] = (others + (others == following)) % COLORS
    return colors


def segment_colors(ids: Ints, segments: Segments) -> Ints:
    """Text that no token covers gets color 0, and is drawn without it."""
    covered = np.diff(segments.firsts) > 0
    colors = np.zeros(len(segments), np.int8)
    colors[covered] = colors_of(ids[segments.firsts[:-1][covered]])
    return colors


def hidden_places(text: str) -> Ints:
    """Where the text has a character that must be drawn as its code point."""
    candidates = np.flatnonzero(_may_hide(code_points(text))).tolist()
    return np.array([place for place in candidates if HIDDEN.match(text, place)], np.int32)
