"""How the lower layers speak to the user: an option's name, counted nouns, and progress.

An option is a keyword in Python, a flag on the command line, and a control on the page.
"""

from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Literal

# For the page: the label of each control that is there, by the keyword that it stands for.
Wording = Literal["keywords", "flags"] | Mapping[str, str]

wording: ContextVar[Wording] = ContextVar("wording", default="keywords")


# A progress callback: the step, how much is done, and the total if known. Raising from it cancels the work.
Report = Callable[[str, float, float | None], None]


def option(keyword: str, value: str | bool | None = None) -> str:
    """Return an option as the current user would give it.

    `option("field", "text")` is `field="text"`, `--field text` or `text under “Field”`.
    """
    chosen = wording.get()
    if chosen == "keywords":
        if isinstance(value, str):
            return f'{keyword}="{value}"'
        return f"{keyword}=" if value is None else f"{keyword}={value}"
    if isinstance(chosen, Mapping) and keyword in chosen:
        return (f"{value} under " if isinstance(value, str) else "") + f"“{chosen[keyword]}”"
    flag = f"--{keyword.replace('_', '-')}" + (f" {value}" if isinstance(value, str) else "")
    return flag if chosen == "flags" else f"{flag} on the command line"


def is_offered(keyword: str) -> bool:
    """Return whether the current user has this option. The page has fewer than the command line."""
    chosen = wording.get()
    return not isinstance(chosen, Mapping) or keyword in chosen


def pluralize(number: int, noun: str) -> str:
    """Return the number with its noun, as in `1 row` and `1,200 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """Return a share as a percentage, which is never rounded to none or all.

    >>> percent(0), percent(0.0001), percent(0.5), percent(0.9999)
    ('0%', '<0.1%', '50.0%', '>99.9%')
    """
    if share < 0.001:
        return "<0.1%" if share else "0%"
    return ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def and_more(listed: Sequence[str], count: int, separator: str = ", ") -> str:
    """Return the first of `count` things, as in `a, b and 3 more`."""
    return separator.join(listed) + (f" and {count - len(listed):,} more" if count > len(listed) else "")


def silent(doing: str, done: float, total: float | None) -> None:
    """Ignore progress. It is the `Report` of a caller who does not watch."""
