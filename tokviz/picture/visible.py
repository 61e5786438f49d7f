"""Strings made safe to print and possible to read: nothing in them hides, moves the cursor or reorders."""

import regex

# Controls, format characters (bidi, zero width), odd spaces and fillers. Joiners and variation
# selectors are left inside the words and emoji that they shape, and shown only where they shape nothing.
HIDDEN = regex.compile(
    r"(?V1)[[\p{Cc}\p{Cf}\p{Cs}\p{Z}\p{Default_Ignorable_Code_Point}]"
    r"--[ \u200c\u200d\p{Variation_Selector}\U000e0020-\U000e007f]]"
    r"|(?<=^|[\x00-\u024f])[\u200c\u200d]"
    r"|(?<![\p{Emoji}\p{Han}\p{Mongolian}\p{Sm}])\p{Variation_Selector}"
    r"|(?<!\U0001f3f4[\U000e0020-\U000e007e]{0,6})[\U000e0020-\U000e007f]"
)
_SHORT_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}


def visible(text: str, keep_lines: bool = False) -> str:
    """Return the text with each hidden character as a Python escape."""
    return HIDDEN.sub(lambda found: "\n" if keep_lines and found[0] == "\n" else escape(found[0]), text)


def quoted(text: str, most: int = 40) -> str:
    """Return the start of `text`, visible and in quotation marks."""
    return f'"{visible(shortened(text, most))}"'


def shortened(text: str, most: int) -> str:
    """Return at most `most` characters of `text`, then an ellipsis if there were more."""
    return text[:most] + "…" if len(text) > most else text


def escape(character: str) -> str:
    """Return a character as a Python escape."""
    return _SHORT_ESCAPES.get(character) or character.encode("unicode_escape").decode()


def readable(data: bytes) -> str:
    r"""Return a token's bytes as text, with `\xf0` for each byte that forms no character."""
    return visible(data.decode("utf-8", "backslashreplace"))
