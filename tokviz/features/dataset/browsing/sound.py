"""The rows of a kept dataset that have no warning, as JSONL."""

from collections.abc import Iterator
from itertools import groupby

from tokviz.core.findings import WARNING
from tokviz.corpus.in_memory import jsonl_of
from tokviz.features.dataset.browsing.kept import Kept
from tokviz.features.dataset.browsing.shelf import Changed, records_at
from tokviz.runtime.errors import InputError


def sound_jsonl(kept: Kept) -> Iterator[bytes]:
    """A batch at a time."""
    warnings = sum(bit for (_, severity), bit in kept.flags.items() if severity == WARNING)
    for block, places in groupby(kept.table.shelved_without(warnings), lambda place: place[0]):
        try:
            yield jsonl_of(records_at(kept.shelf, block, [within for _, within in places]).records)
        except Changed:
            raise InputError(
                "A file no longer has its rows as they were measured. Measure it again."
            ) from None
