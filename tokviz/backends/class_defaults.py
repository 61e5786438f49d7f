"""The type, roles and length that only a transformers class knows, since older repositories omit them.

Importing transformers takes seconds and would stall a server's other threads, so a worker is asked,
and its answer is kept on disk.
"""

import hashlib
import json
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tokviz.core.backend import Profile
from tokviz.core.errors import TokvizError

_SECONDS = 120
_ANSWERS_KEPT = 1000
_NO_LIMIT = 10**12  # transformers writes 1e30 for a length that is not known.


@dataclass(frozen=True)
class ClassDefaults:
    folder: Path
    repository: str | None  # transformers treats some repositories specially, by name.
    model_type: str | None
    answers: Path  # The folder in which answers are kept.
    memory: int

    def complete(self, written: Profile) -> Profile:
        """What `AutoTokenizer` reports, or just what is written where it cannot load the folder."""
        from importlib.metadata import version

        from tokviz.backends.auto_tokenizer import class_profile
        from tokviz.core import workers

        question = (version("transformers"), str(self.folder), self.model_type, written)
        file = self.answers / f"{hashlib.sha256(ascii(question).encode()).hexdigest()}.json"
        with suppress(OSError, ValueError):
            return replace(written, **json.loads(file.read_bytes()))
        try:
            asked = workers.run(
                class_profile, self.folder, self.repository, seconds=_SECONDS, memory=self.memory
            )
        except TokvizError:
            return written
        answer: dict[str, Any] = {"type": asked.type, "roles": asked.roles, "max_length": asked.max_length}
        with suppress(OSError):  # Without a disk to write to, the next process asks again.
            _keep(file, json.dumps(answer))
        return replace(written, **answer)


def length_limit(written: Any) -> int | None:
    return int(written) if isinstance(written, int | float) and 0 < written < _NO_LIMIT else None


def _keep(file: Path, answer: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(uuid.uuid4().hex)
    partial.write_text(answer, "ascii")
    partial.replace(file)
    for old in sorted(file.parent.iterdir(), key=lambda each: each.stat().st_mtime)[:-_ANSWERS_KEPT]:
        old.unlink()
