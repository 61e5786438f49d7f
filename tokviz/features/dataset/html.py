"""Findings and text as HTML, for the notebook views that have no report of blocks yet."""

from collections.abc import Sequence

from tokviz.core.findings import Finding
from tokviz.report.blocks import FindingNote
from tokviz.report.html import fragment_html


def findings_html(findings: Sequence[Finding]) -> str:
    return str(fragment_html([FindingNote(each.kind, each.severity, each.message) for each in findings]))


def text_html(text: str) -> str:
    return str(fragment_html(text))
