"""Unicode properties of whole arrays of code points."""

import sys

import numpy as np
import regex

from tokviz.core.arrays import Flags, Ints

CODE_POINTS = sys.maxunicode + 1


class CharacterClass:
    """Which code points match a pattern. Each one is asked about once, when it is first met."""

    def __init__(self, pattern: str) -> None:
        self._match = regex.compile(pattern).match
        self._answers = np.zeros(CODE_POINTS, np.int8)  # 0 not asked yet, 1 yes, -1 no

    def __call__(self, points: Ints) -> Flags:
        answers = self._answers[points]
        if not answers.all():
            new = np.unique(points[answers == 0])
            self._answers[new] = [1 if self._match(chr(point)) else -1 for point in new.tolist()]
            answers = self._answers[points]
        return answers > 0


is_white_space = CharacterClass(r"\p{White_Space}")
