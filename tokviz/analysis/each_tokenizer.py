"""The same work for several tokenizers, where one that fails does not stop the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tokviz.core.errors import InputError, TokvizError
from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_each

Result = TypeVar("Result")
Sources = Source | Sequence[Source]


@dataclass(frozen=True)
class Failed:
    """The row of a tokenizer that could not be loaded, or failed on the text."""

    tokenizer: str
    error: str


def for_each_tokenizer(
    sources: Sources, access: Access | None, work: Callable[[Tokenizer], Result]
) -> list[Result | Failed]:
    """One row a source, in order. The tokenizers load in parallel."""
    listed = [sources] if isinstance(sources, str | Path | Tokenizer) else sources
    if not listed:
        raise InputError("There is no tokenizer. Name at least one.")

    def row(source: Source, loaded: Tokenizer | TokvizError) -> Result | Failed:
        if isinstance(loaded, TokvizError):
            return Failed(str(source), str(loaded))
        try:
            return work(loaded)
        except TokvizError as error:
            return Failed(loaded.source, str(error))

    return list(map(row, listed, load_each(listed, access)))
