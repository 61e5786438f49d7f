"""Candidate positions for cutting a text without changing its ids: at a separator between plain letters.

Each backend that cuts texts still has to prove a candidate safe for its own pipeline.
"""

import re

# Letters that no normalizer removes or joins to a separator: Latin, Greek, Cyrillic, Hebrew, Arabic,
# Devanagari, kana, Han and Hangul.
LETTER = "[A-Za-zα-ωа-яא-תا-غف-يक-हぁ-ん一-龥가-힣]"
SEPARATORS = " \n，。"


def neighborhoods(separators: str) -> re.Pattern[str]:
    """Return a pattern that finds candidates. Its two groups are the text on either side of the cut.

    >>> neighborhoods(" ").search("a green tea").groups()
    ('en', ' te')
    """
    return re.compile(f"({LETTER}{{2}}[.。]?)(?=([{separators}]{LETTER}{{2}}))")


class AddedTokenNames:
    """The texts of the added tokens. They are matched before any step runs, so no cut may be near one."""

    def __init__(self, names: list[str]) -> None:
        # GPT-NeoX and ModernBERT have a token for each indent, which would rule out every cut at a space.
        indents = {name for name in names if len(name) > 1 and not name.strip(" ")}
        self._has_indents = bool(indents)
        self._edges = {edge for name in set(names) - indents for edge in (name[:1], name[-1:])}
        self._joined = "\0".join(names)

    def may_touch(self, neighborhood: str) -> bool:
        """Return whether an added token could begin in `neighborhood`, end in it, or contain it."""
        if self._has_indents and "  " in f" {neighborhood} ":
            return True
        return not self._edges.isdisjoint(neighborhood) or neighborhood in self._joined
