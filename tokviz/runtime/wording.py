"""Words for messages: counted nouns, and an option as its user knows it.

An option is a keyword in Python, a flag on the command line, and a control on the page.
"""

from collections.abc import Callable, Mapping
from contextvars import ContextVar
from typing import Literal

# For the page: the label of each control that is there, by the keyword that it stands for.
Wording = Literal["keywords", "flags"] | Mapping[str, str]

wording: ContextVar[Wording] = ContextVar("wording", default="keywords")


# What it is doing, how much is done, and of how much if that is known. Raising from it cancels the work.
Report = Callable[[str, float, float | None], None]


def option(keyword: str, value: str | bool | None = None) -> str:
    """`option("field", "text")` is `field="text"`, `--field text` or `text under “Field”`."""
    chosen = wording.get()
    if chosen == "keywords":
        return f"{keyword}=" + (
            "" if value is None else f'"{value}"' if isinstance(value, str) else str(value)
        )
    if isinstance(chosen, Mapping) and keyword in chosen:
        return (f"{value} under " if isinstance(value, str) else "") + f"“{chosen[keyword]}”"
    flag = f"--{keyword.replace('_', '-')}" + (f" {value}" if isinstance(value, str) else "")
    return flag if chosen == "flags" else f"{flag} on the command line"


def is_offered(keyword: str) -> bool:
    """A page has fewer options, and a remedy that needs a missing one is best left out."""
    chosen = wording.get()
    return not isinstance(chosen, Mapping) or keyword in chosen


def pluralize(number: int, noun: str) -> str:
    """Return the number with its noun, as in `1 row` and `1,200 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def silent(doing: str, done: float, total: float | None) -> None:
    """The report of a caller who does not watch."""
