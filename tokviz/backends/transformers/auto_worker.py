"""Ask `AutoTokenizer` about a folder in a worker process, and cache its answers on disk.

Importing transformers takes seconds, and would stall a server's other threads.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tokviz.core.backend import Profile
from tokviz.runtime.errors import LoadError, TokvizError, Unsupported
from tokviz.runtime.workers.budgets import Budget
from tokviz.runtime.writing import written_whole

_MOST_CACHED = 1000
# Threads with the same request take turns, so one worker answers them all.
_TURNS = [threading.Lock() for _ in range(64)]


@dataclass(frozen=True, kw_only=True)
class AutoWorker:
    """The questions for `AutoTokenizer` about a folder whose `tokenizer.json` tokviz reads itself."""

    folder: Path
    repository: str | None  # transformers treats some repositories specially, by name.
    model_type: str | None
    has_own_code: bool
    may_run_code: bool
    cache: Path  # The folder of the answers.
    budget: Budget

    def complete_profile(self, written: Profile) -> Profile:
        """Return `written` with the type, roles and length that only the transformers class knows.

        Older repositories omit them. Where `AutoTokenizer` cannot load the folder, `written` stands.
        """

        def ask() -> dict[str, Any]:
            from tokviz.backends.transformers.auto_tokenizer import class_profile
            from tokviz.runtime.workers import pool

            profile = pool.run(self.budget, class_profile, self.folder, self.repository)
            return {name: getattr(profile, name) for name in ("type", "roles", "max_length", "usage")}

        try:
            return replace(written, **self._cached((str(self.folder), self.model_type, written), ask))
        except TokvizError:
            return written

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Return the ids that `AutoTokenizer` gives for each text, with the added specials."""
        from importlib.metadata import version

        from tokviz.backends.transformers.auto_tokenizer import READ_SUFFIXES, AutoFolder, class_ids
        from tokviz.runtime.workers import pool

        if self.has_own_code and not self.may_run_code:
            raise Unsupported("its class is the repository's own code, which was not run")
        origin = AutoFolder(self.folder, self.repository, self.has_own_code)

        def ask() -> dict[str, Any]:
            return {"ids": pool.run(self.budget, class_ids, origin, texts)}

        try:
            files = sorted(file for file in self.folder.iterdir() if file.suffix in READ_SUFFIXES)
            statuses = [(file.name, file.stat()) for file in files if file.is_file()]
        except OSError as error:
            raise LoadError(f"Its folder can no longer be read: {error.strerror}. Load it again.") from error
        stamps = [(name, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for name, each in statuses]
        return self._cached((version("tokenizers"), origin, stamps, list(texts)), ask)["ids"]

    def _cached(self, request: object, ask: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        """Return the answer to `request` from the cache, or else from `ask`."""
        from importlib.metadata import version

        digest = hashlib.sha256(ascii((version("transformers"), request)).encode())
        file = self.cache / f"{digest.hexdigest()}.json"
        if answer := _read_answer(file):
            return answer
        with _TURNS[digest.digest()[0] % len(_TURNS)]:
            if not (answer := _read_answer(file)):
                answer = ask()
                with suppress(OSError):  # Without a disk to write to, the next process asks again.
                    _save_answer(file, answer)
        return answer


def _read_answer(file: Path) -> dict[str, Any]:
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError):
        return {}


def _save_answer(file: Path, answer: dict[str, Any]) -> None:
    """Write an answer, and delete the oldest ones beyond `_MOST_CACHED`."""
    with written_whole(file) as stream:
        stream.write(json.dumps(answer).encode("ascii"))
    for old in sorted(file.parent.iterdir(), key=lambda each: each.stat().st_mtime)[:-_MOST_CACHED]:
        old.unlink()
