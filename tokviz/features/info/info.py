"""A tokenizer's details, and the checks of it against its model's files."""

from dataclasses import dataclass, field
from typing import Any

from tokviz.core.details import Details
from tokviz.core.findings import WARNING, Finding
from tokviz.core.notebook import Drawable
from tokviz.core.tokenizer import Tokenizer
from tokviz.features.info.checks import (
    AUTO_TOKENIZER,
    MARKERS,
    STOPS,
    Check,
    Outcome,
    check_auto_tokenizer,
    check_model_rows,
    check_template,
    failed,
)
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_with
from tokviz.runtime.errors import TokvizError
from tokviz.runtime.workers import budgets, pool


@dataclass(frozen=True, kw_only=True)
class Info(Details, Drawable):
    """A tokenizer's details, with the checks of it against its model's files."""

    stop_ids: list[int]
    stops_stated_in: str | None
    model_vocab_size: int | None
    checks: list[Check] = field(repr=False)  # Without findings, only those that ran are an all-clear.
    findings: list[Finding]  # Warnings come first.

    @property
    def warned(self) -> bool:
        return any(finding.severity == WARNING for finding in self.findings)

    def _blocks(self) -> Any:
        from tokviz.features.info.report import OTHERS_IN_A_NOTEBOOK, info_report

        return info_report(self, OTHERS_IN_A_NOTEBOOK)


def info(tokenizer: Source, *, access: Access | None = None) -> Info:
    """Describe a tokenizer, and check it against its model's folder or GGUF file."""
    access = access or Access.local()
    loaded = load_with(tokenizer, access)
    profile = loaded.profile
    outcomes = [check_model_rows(loaded), *_probed_safely(loaded, access)]
    findings = [
        *map(_unreadable, profile.unreadable_files),
        *(finding for outcome in outcomes for finding in outcome.findings),
    ]
    return Info(
        **vars(loaded.details),
        stop_ids=list(profile.stop_ids),
        stops_stated_in=profile.stops_stated_in,
        model_vocab_size=profile.model_vocab_size,
        checks=[check for outcome in outcomes for check in outcome.checks],
        findings=sorted(findings, key=lambda finding: finding.severity != WARNING),
    )


def _probed_safely(tokenizer: Tokenizer, access: Access) -> list[Outcome]:
    """Run the checks that encode text; in a worker for an untrusted tokenizer, which may hang."""
    if tokenizer.trusted:
        return _probed(tokenizer, access)
    try:
        return pool.run(budgets.untrusted(access.settings), _probed, tokenizer, access)
    except TokvizError as error:
        return [failed([STOPS, MARKERS, AUTO_TOKENIZER], "The probes did not finish.", error)]


def _probed(tokenizer: Tokenizer, access: Access) -> list[Outcome]:
    return [check_template(tokenizer, access), check_auto_tokenizer(tokenizer, access)]


def _unreadable(name: str) -> Finding:
    return Finding.of(
        "check_failed",
        f"{name} cannot be read: it is no JSON object, or its eos_token_id is not an id or a list of ids. "
        "Fix it, or download it again.",
    )
