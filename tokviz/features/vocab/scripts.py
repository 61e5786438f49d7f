"""The Unicode script of characters. `regex` knows the property, but has no list of its values."""

import unicodedata

import regex

NO_SCRIPT = "Common"  # Unicode's name for digits, punctuation, spaces and emoji.
_SHARED = regex.compile(r"[\p{Script=Common}\p{Script=Inherited}\p{Script=Unknown}]")


def script_pattern(name: str) -> regex.Pattern[str] | None:
    """None if there is no such script."""
    try:
        return regex.compile(rf"\p{{Script={name}}}") if regex.fullmatch(r"[A-Za-z _]{1,40}", name) else None
    except regex.error:
        return None


def by_script(characters: str) -> dict[str, str]:
    """The characters that belong to one script, by its name."""
    left = _SHARED.sub("", characters)
    found = {}
    for character in left:
        for name in _candidates(character) if character in left else ():
            if (pattern := script_pattern(name)) and pattern.match(character):
                found[name], left = "".join(pattern.findall(left)), pattern.sub("", left)
                break
    return found | {"Other": left} if left else found


def _candidates(character: str) -> list[str]:
    """Nearly every script opens the names of its letters: GREEK SMALL LETTER PI, OL CHIKI LETTER LA."""
    words = unicodedata.name(character, "").title().split()
    return ["Han", "Canadian Aboriginal", *(" ".join(words[:count]) for count in (1, 2, 3))]
