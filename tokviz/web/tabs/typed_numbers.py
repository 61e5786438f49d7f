"""Numbers as people type them into a box."""

import re

from tokviz.runtime.errors import InputError
from tokviz.runtime.wording import option


def typed_number(keyword: str, written: str, example: int | float) -> int | float:
    """Of the example's type. A comma parts thousands in a whole number, and is refused anywhere else."""
    try:
        return int(re.sub(r",(?=\d{3}\b)", "", written)) if isinstance(example, int) else float(written)
    except ValueError:
        raise InputError(f"{option(keyword)} cannot be {written!r}. Write it as in {example}.") from None
