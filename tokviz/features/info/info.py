"""A tokenizer's details, and the checks of it against its model's files."""

from dataclasses import dataclass, field
from typing import Any

from tokviz.core.details import Details
from tokviz.core.findings import WARNING, Finding
from tokviz.core.notebook import Drawable
from tokviz.features.info.checks import Check, run_checks
from tokviz.loading.access import Access
from tokviz.loading.load import Source, load_with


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
    outcome = run_checks(loaded, access)
    findings = [each for each in outcome if isinstance(each, Finding)]
    return Info(
        **vars(loaded.details),
        stop_ids=list(profile.stop_ids),
        stops_stated_in=profile.stops_stated_in,
        model_vocab_size=profile.model_vocab_size,
        checks=[each for each in outcome if isinstance(each, Check)],
        findings=sorted(findings, key=lambda finding: finding.severity != WARNING),
    )
