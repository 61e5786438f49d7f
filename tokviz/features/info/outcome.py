"""What a check gives: whether it could run, and its findings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tokviz.core.findings import Finding
from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.objects import IN_MEMORY


@dataclass(frozen=True)
class Check:
    kind: str  # The kind of finding that it looks for.
    ran: bool
    message: str  # What was compared, or why nothing was.


class Outcome(NamedTuple):
    checks: Sequence[Check]
    findings: Sequence[Finding] = ()


def not_run(kinds: Sequence[str], why: str) -> Outcome:
    """There is nothing to check, which may be fine."""
    return Outcome([Check(kind, False, why) for kind in kinds])


def lacking_files(tokenizer: Tokenizer, why: str) -> str:
    """The folder that an object came from is not read: its model may have been changed in memory too."""
    if tokenizer.source.endswith(IN_MEMORY):
        return "an object has no model files; save it with its model, and name that folder"
    return why


def failed(kinds: Sequence[str], what: str, cause: object) -> Outcome:
    """Something broke. That is a warning, so that it cannot pass a gate."""
    return Outcome(not_run(kinds, "it failed").checks, [Finding.of("check_failed", f"{what} {cause}")])
