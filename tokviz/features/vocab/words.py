"""A corpus's frequent words, counted in bounded memory, and the pieces that a tokenizer cuts them into."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import regex

from tokviz.core.tokenizer import Tokenizer

FREQUENT = 1_000
_LISTED = 20
_MOST_WORDS = 100_000  # Distinct ones. At twice as many, the rarest are forgotten.
_WINDOW = 500_000  # Characters that are counted at a time.
_LONGEST = 60  # Characters of a word.
_LONGEST_UNSPACED = 16  # A longer run of a script without spaces is a phrase.

_HAN = r"\p{Han}"
_UNSPACED = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_SPACED = rf"[\p{{L}}--[{_HAN}\p{{Hiragana}}\p{{Katakana}}ー{_UNSPACED}]]"
# Vowel signs, accents and joiners belong to their word, and so does an apostrophe between letters.
_WORD = regex.compile(
    rf"{_SPACED}[{_SPACED}\p{{M}}]*+(?:['’\u200c\u200d]++[{_SPACED}\p{{M}}]++)*+[\u200c\u200d]?"
    rf"|{_HAN}++|\p{{Hiragana}}[\p{{Hiragana}}\p{{M}}ー]*+|\p{{Katakana}}[\p{{Katakana}}\p{{M}}ー]*+"
    rf"|[[{_UNSPACED}]&&[\p{{L}}\p{{M}}]]++",
    regex.V1,
)
_is_spaced = regex.compile(_SPACED, regex.V1).match
_is_han = regex.compile(_HAN).match
_SPACE = regex.compile(r"\s")


@dataclass(frozen=True)
class Word:
    """A frequent word and its pieces."""

    word: str
    count: int
    text: str  # What gives the pieces: the word, after a space if running text has one that counts.
    pieces: list[str]


class WordCounts:
    """Counts words. The rarest are forgotten when there are too many, so a count can be `error` too low."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.error = 0
        self.between_spaces = 0  # All words, if a word is whatever lies between white space.

    def add(self, text: str) -> None:
        for index, window in enumerate(_windows(text)):
            stretches = window.split()
            goes_on = index > 0 and not window[0].isspace()
            self.between_spaces += len(stretches) - 1 if goes_on else len(stretches)
            # Most stretches between spaces repeat, and splitting is several times as fast as the pattern.
            for stretch, count in Counter(stretches).items():
                for word in _words_in(stretch):
                    self.counts[word] += count
            if len(self.counts) > 2 * _MOST_WORDS:
                floor = int(np.sort(np.fromiter(self.counts.values(), np.int64))[-_MOST_WORDS])
                self.counts = Counter({word: count for word, count in self.counts.items() if count > floor})
                self.error += floor


def most_cut(tokenizer: Tokenizer, counts: Counter[str]) -> list[Word]:
    """Return the words of the most pieces, among the most frequent that occur more than once."""
    words = [_cut(tokenizer, word, count) for word, count in counts.most_common(FREQUENT) if count > 1]
    words.sort(key=lambda each: -len(each.pieces))
    return [each for each in words[:_LISTED] if len(each.pieces) > 1]


def _words_in(stretch: str) -> list[str]:
    """Return the words in a stretch of text without white space.

    >>> _words_in("“l’été”,हिन्दी2我们喜欢コーヒーです")
    ['l’été', 'हिन्दी', '我们', '喜欢', 'コーヒー', 'です']
    """
    if stretch.isascii() and stretch.isalpha():
        return [stretch] if len(stretch) <= _LONGEST else []
    words = []
    for run in _WORD.findall(stretch):
        if _is_han(run):
            import rjieba

            words += rjieba.cut(run)
        elif len(run) <= (_LONGEST if _is_spaced(run) else _LONGEST_UNSPACED):
            words.append(run)
    return words


def _windows(text: str) -> Iterator[str]:
    """Yield the text in parts of a bounded size, cut at white space where there is some."""
    start = 0
    while start < len(text):
        space = _SPACE.search(text, start + _WINDOW, start + 2 * _WINDOW)
        end = space.start() if space else start + 2 * _WINDOW
        yield text[start:end]
        start = end


def _cut(tokenizer: Tokenizer, word: str, count: int) -> Word:
    """Return the word with the pieces that it has in running text."""
    # A tokenizer that puts a space before every text would get two from ` word`, so it is given none.
    rows = tokenizer.batch_ids([word, f" {word}", f"a {word}", "a"])
    bare, spaced, running, before = (list(map(int, row)) for row in rows)
    needs_space = _is_spaced(word) and running != before + bare
    text, ids = (f" {word}", spaced) if needs_space else (word, bare)
    return Word(word, count, text, list(map(tokenizer.vocab.piece, ids)))
