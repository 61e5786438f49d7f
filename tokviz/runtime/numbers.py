"""Read a typed list of numbers, in which a comma may part two numbers or the thousands of one."""

import re

from tokviz.runtime.errors import InputError

_WITH_THOUSANDS = re.compile(r"(?<!\d)(?<!\d,)[1-9]\d{0,2}(?:,\d{3}){1,3}(?!,?\d)")


def without_thousands(written: str, most: int) -> str:
    """Return the list without its thousands separators, or raise where a comma can be read both ways.

    A single number is not expected to reach `most`.

    >>> [without_thousands(each, 100_000) for each in ("1,500 2,500", "32,000", "300,400", "[50,256]")]
    ['1500 2500', '32000', '300,400', '[50,256]']
    """
    is_spaced = len(written.split()) > 1  # Then white space is what parts the numbers.

    def read(found: re.Match[str]) -> str:
        typed, joined = found[0], found[0].replace(",", "")
        is_likely = int(joined) < most
        if ",0" in typed or (is_spaced and is_likely):
            return joined
        if not is_spaced and not is_likely:
            return typed
        raise InputError(
            f"{typed} may be one number or several. Write it as {joined}, or as {typed.replace(',', ', ')}."
        )

    return written if written.lstrip().startswith("[") else _WITH_THOUSANDS.sub(read, written)
