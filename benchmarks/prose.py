"""Generated text to measure on. A new seed gives text that no cache has seen."""

import re
from functools import cache
from pydoc_data.topics import topics

import numpy as np


def english(size: int, seed: int = 0) -> str:
    """Lines of words drawn, with their punctuation and frequencies, from Python's language reference."""
    random = np.random.default_rng(seed)
    words = random.choice(_words(), size // 4 + 1)
    joints = np.where(random.random(len(words)) < 1 / 40, "\n", " ").astype(object)
    return "".join(words + joints)[:size]


def chinese(size: int, seed: int = 0) -> str:
    """About `size` bytes of Han characters in a Zipf distribution, with punctuation and line ends."""
    random = np.random.default_rng(seed)
    # The first level of GB 2312 holds the 3,755 characters in common use.
    common = [bytes([0xB0 + n // 94, 0xA1 + n % 94]).decode("gb2312") for n in range(3755)]
    alphabet = ["，", "。", *np.random.default_rng(0).permutation(common).tolist()]
    alphabet.insert(20, "。\n")
    weights = 1 / np.arange(5, len(alphabet) + 5)
    return "".join(random.choice(np.array(alphabet, object), size // 3, p=weights / weights.sum()))


@cache
def _words() -> np.ndarray:
    return np.array([word for word in " ".join(topics.values()).split() if re.search("[a-z]", word)], object)
