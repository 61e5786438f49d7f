"""Load several tokenizers and run the same work on each. One that fails does not stop the others."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_each
from tokviz.loading.objects import name_of
from tokviz.picture.visible import visible
from tokviz.runtime.errors import InputError, LoadError, TokvizError
from tokviz.runtime.wording import Report

Result = TypeVar("Result")
# Tells what share of the work on one tokenizer is done.
Step = Callable[[float], None]


@dataclass(frozen=True)
class Failed:
    """The row of a tokenizer that could not be loaded, or failed on the text."""

    tokenizer: str
    error: str
    # As in a LoadError.
    mistyped: str | None = None
    suggestion: str | None = None


# A source that has already failed to load keeps its row.
Sources = Source | Iterable[Source | Failed]


def load_rows(sources: Sources, access: Access | None) -> list[Tokenizer | Failed]:
    """Load the sources in parallel, and return a tokenizer or a failure for each, in order."""
    listed = list(sources) if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]
    if not listed:
        raise InputError("There is no tokenizer. Name at least one.")
    loaded = iter(load_each([each for each in listed if not isinstance(each, Failed)], access))
    rows = (each if isinstance(each, Failed) else next(loaded) for each in listed)
    return [
        _failed(source, row) if isinstance(row, TokvizError) else row
        for source, row in zip(listed, rows, strict=True)
    ]


def load_all(sources: Sources, access: Access | None) -> list[Tokenizer]:
    """Load the sources in parallel, and raise a `LoadError` if any fails."""
    rows = load_rows(sources, access)
    raise_failures(rows)
    return [row for row in rows if isinstance(row, Tokenizer)]


def raise_failures(rows: Iterable[object]) -> None:
    """Raise one `LoadError` for all the `Failed` rows, if there are any."""
    if failed := [row for row in rows if isinstance(row, Failed)]:
        error = LoadError("\n".join(dict.fromkeys(row.error for row in failed)))
        suggesting = next((row for row in failed if row.suggestion), failed[0])
        error.mistyped, error.suggestion = suggesting.mistyped, suggesting.suggestion
        raise error


def _failed(source: Source, error: TokvizError) -> Failed:
    offer = (error.mistyped, error.suggestion) if isinstance(error, LoadError) else (None, None)
    return Failed(str(source) if isinstance(source, str | Path) else name_of(source), str(error), *offer)


def for_each_tokenizer(
    sources: Sources, access: Access | None, work: Callable[[Tokenizer, Step], Result], report: Report
) -> list[Result | Failed]:
    """Return `work(tokenizer, step)` for each source, or a `Failed` row where loading or the work fails."""
    report("Loading tokenizers", 0, None)
    loaded = load_rows(sources, access)

    def row(index: int, tokenizer: Tokenizer) -> Result | Failed:
        def step(share: float) -> None:
            report(f"Tokenizing with {tokenizer.source}", index + share, len(loaded))

        step(0)
        try:
            return work(tokenizer, step)
        except TokvizError as error:
            return Failed(tokenizer.source, str(error))

    return [each if isinstance(each, Failed) else row(index, each) for index, each in enumerate(loaded)]


def short_names(sources: Sequence[str]) -> list[str]:
    """Return the last part of each source, or all of it where that would be mistaken for another's."""
    lasts = [source.rstrip("/").rpartition("/")[2] for source in sources]
    return [
        visible(last if last and lasts.count(last) == 1 else source)
        for source, last in zip(sources, lasts, strict=True)
    ]
