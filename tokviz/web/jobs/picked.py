"""The tokenizers in a picker of several, loaded for a job."""

from collections.abc import Sequence
from dataclasses import replace

from tokviz.core.tokenizer import Tokenizer
from tokviz.features.compare.each_tokenizer import Failed, load_rows
from tokviz.runtime.errors import InputError, LoadError
from tokviz.web.messages import message_for
from tokviz.web.site import Site


def load_picked(site: Site, sources: Sequence[str] | None) -> list[Tokenizer | Failed]:
    """Loaded here rather than in the worker, so that the server's one cache and its limits apply."""
    if not sources or not all(sources):
        raise InputError("No tokenizer is picked. Pick one, or type its name.")
    return [
        replace(row, error=message_for(LoadError(row.error), site.settings))
        if isinstance(row, Failed)
        else row
        for row in load_rows(list(map(str, sources)), site.access)
    ]


def labels_of(site: Site, sources: Sequence[str]) -> dict[str, str]:
    return {source: site.label(source) for source in map(str, sources)}
