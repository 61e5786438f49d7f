"""The counted corpora of open Vocabulary tabs. Each is in the store, so it expires and has a disk account."""

import pickle
from contextlib import suppress
from pathlib import Path

from tokviz.core.tokenizer import Tokenizer
from tokviz.features.vocab.usage import Counted, Usage, count_corpus
from tokviz.runtime import store
from tokviz.web.jobs.browsing import Browsing
from tokviz.web.jobs.job import Job
from tokviz.web.site import Site

_FILE = "counts.pickle"


class TokenCounts:
    def __init__(self, site: Site) -> None:
        self._settings, self._folders = site.settings, Browsing(lambda: site.access)

    def add(
        self, job: Job, tokenizer: Tokenizer, paths: list[Path], field: str, encoding: str
    ) -> tuple[str, Usage]:
        """Counts in a worker, and gives the key that the page holds."""
        counted = job.run(count_corpus, tokenizer, paths, field, encoding)
        counted.order  # noqa: B018  Sorted once, and kept with the counts.
        kept = pickle.dumps((tokenizer.key, counted, [Path(path.name) for path in paths]))
        with store.new_entry(self._settings, len(kept)) as folder:
            (folder / _FILE).write_bytes(kept)
        return self._folders.add(folder), counted.usage

    def find(self, key: str | None, tokenizer: Tokenizer) -> tuple[Counted | None, list[Path]]:
        """The counts and their files' names. None once they have expired, or for another tokenizer."""
        if folder := self._folders.folder(key or ""):
            with suppress(FileNotFoundError):
                counted_with, counted, names = pickle.loads((folder / _FILE).read_bytes())
                if counted_with == tokenizer.key:  # A file that is mended keeps its name and its tokens.
                    return counted, names
        return None, []

    def remove(self, key: str | None) -> None:
        self._folders.remove(key or "")
