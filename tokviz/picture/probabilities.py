"""The scale that shades tokens by their probability, for the page, a notebook and a terminal."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tokviz.core.arrays import Ints, running_total
from tokviz.core.tokens import Segments

Floats = NDArray[np.float64]


class Shade(NamedTuple):
    name: str
    css: str
    style: str  # In a terminal with color.
    sign: str  # After the token, in one without.


SHADES = (
    Shade("≥ 90%", "tv-p0", "#111827 on #e3f1ff", "█"),
    Shade("≥ 50%", "tv-p1", "#111827 on #fdeeb0", "▆"),
    Shade("≥ 10%", "tv-p2", "#111827 on #fcc06b", "▄"),
    Shade("≥ 1%", "tv-p3", "underline #111827 on #f4844c", "▂"),
    Shade("< 1%", "tv-p4", "bold underline #ffffff on #a51d1d", "▁"),
    Shade("no probability", "tv-unscored", "dim italic", "│"),
)
UNSCORED = len(SHADES) - 1
# A segment in which only some tokens have a probability takes its class from the second half.
SEGMENT_CLASSES = (*(each.css for each in SHADES), *(f"{each.css} tv-partly" for each in SHADES))
_FLOORS = np.log([0.9, 0.5, 0.1, 0.01])


def shades_of(logprobs: Floats) -> Ints:
    """Return each token's index into SHADES.

    >>> shades_of(np.log([1, 0.5, 0.001, np.nan])).tolist()
    [0, 1, 4, 5]
    """
    return np.where(np.isnan(logprobs), UNSCORED, np.searchsorted(-_FLOORS, -logprobs)).astype(np.int8)


def segment_shades(logprobs: Floats, segments: Segments) -> Ints:
    """Return each segment's index into SEGMENT_CLASSES. Its least likely token gives the shade."""
    covered = np.diff(segments.firsts) > 0
    lowest = np.full(len(segments), np.nan)
    lowest[covered] = np.fmin.reduceat(logprobs, segments.firsts[:-1][covered])
    partly = (np.diff(running_total(np.isnan(logprobs))[segments.firsts]) > 0) & ~np.isnan(lowest)
    return shades_of(lowest) + partly * np.int8(len(SHADES))


def percent(logprob: float) -> str:
    """Return a probability in words that never round it to all or nothing.

    >>> [percent(each) for each in (0, -1e-6, -0.7, -30)]
    ['100%', '>99.9%', '49.7%', '<0.01%']
    """
    share = math.exp(logprob)
    if share < 0.0001 or 0.999 < share < 1:
        return "<0.01%" if share < 0.5 else ">99.9%"
    return f"{100 * share:.3g}%" if share >= 0.01 else f"{share:.2%}"
