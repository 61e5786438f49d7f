"""How a tokenizer's details and checks read. The viewer's script is sent the same rows and words."""

from typing import Any

from tokviz.core.details import Details, NamedToken
from tokviz.core.findings import NOTE, WARNING
from tokviz.features.info.info import Info
from tokviz.picture.marks import TONES
from tokviz.picture.visible import visible
from tokviz.report.blocks import (
    HTML,
    TERMINAL,
    Block,
    Facts,
    FindingNote,
    Inline,
    Only,
    Paragraph,
    Section,
    Span,
)
from tokviz.runtime.wording import pluralize

_OTHERS_LISTED = 50  # Special tokens without a role.
OTHERS_IN_A_NOTEBOOK = 8
_CHECK_LABELS = {
    "ids_beyond_model": "Model rows",
    "stop_not_eos": "Stop ids",
    "split_control_token": "Chat markers",
    "auto_tokenizer_differs": "AutoTokenizer",
}


def info_report(info: Info, most_others: int = _OTHERS_LISTED) -> Block:
    """Return the report. Its checks are where the eye lands: first in HTML, and last in a terminal."""
    specials: list[tuple[Inline, Inline]] = [
        (role, [token, "  ", Span(token_id, "muted")])
        for role, token, token_id in special_rows(info, most_others)
    ]
    notes = [FindingNote(each.kind, each.severity, each.message) for each in info.findings]
    checks: Block = [Facts(_check_rows(info)), notes]
    return [
        Only(HTML, Section(_checks_summary(info), checks)),
        Section(None, Facts([*fact_rows(info), *specials])),
        Only(TERMINAL, [checks, Paragraph(_checks_summary(info))]),
    ]


def fact_rows(details: Details) -> list[tuple[str, str]]:
    """Return a label and a value for each detail that is known."""
    vocabulary = f"{details.vocab_size:,}"
    if details.base_vocab_size != details.vocab_size:
        vocabulary += f" ({details.base_vocab_size:,} without added tokens)"
    if details.highest_id >= details.vocab_size:
        vocabulary += f"; ids up to {details.highest_id:,}, some unused"
    rows = {
        "Tokenizer": details.tokenizer,
        "Type": details.type,
        "Algorithm": details.algorithm,
        "Read from": f"{details.file}, by {details.library}" if details.file else details.library,
        "Vocabulary": vocabulary,
        "Byte tokens": f"{details.byte_tokens:,}",
        "Max length": _lengths(details),
        "One text": "A, with nothing added" if details.single == "A" else details.single,
        "A pair": details.pair,
        "Chat template": ", ".join(details.chat_templates) or "none",
    }
    return [(label, visible(value)) for label, value in rows.items() if value]


def special_rows(details: Details, most_others: int = _OTHERS_LISTED) -> list[tuple[str, str, str]]:
    """Return each special token's role, spelling and id. Those without a role come last."""
    others = details.other_special_tokens
    rows = [_row(role.removesuffix("_token"), token) for role, token in details.special_tokens.items()]
    rows += [_row("other", token) for token in others[:most_others]]
    if len(others) > most_others:
        rows.append(("other", f"and {len(others) - most_others:,} more", ""))
    return rows


def _check_rows(info: Info) -> list[tuple[str, str]]:
    return [
        (_CHECK_LABELS[check.kind], visible(check.message if check.ran else f"not checked: {check.message}"))
        for check in info.checks
    ]


def _checks_summary(info: Info) -> str:
    warnings = sum(finding.severity == WARNING for finding in info.findings)
    notes, ran = len(info.findings) - warnings, sum(check.ran for check in info.checks)
    if not ran and not info.findings:
        return "No check could run"
    found = pluralize(warnings, "warning") if warnings else "No warning"
    if notes:
        found += f", {pluralize(notes, NOTE)}"
    return f"{found} · {ran} of {len(info.checks)} checks ran"


def checks_drawing(info: Info) -> dict[str, Any]:
    """Return the checks and their findings as JSON for the viewer."""
    return {
        "summary": _checks_summary(info),
        "warned": info.warned,
        "findings": [
            {"tone": TONES[each.severity], "title": each.title, "message": visible(each.message)}
            for each in info.findings
        ],
        "rows": _check_rows(info),
    }


def _lengths(details: Details) -> str:
    stated = f"{details.max_length:,}" if details.max_length else "not stated"
    cut = details.sentence_transformers_max_length
    return f"{stated}; sentence-transformers cuts at {cut:,}" if cut else stated


def _row(role: str, token: NamedToken) -> tuple[str, str, str]:
    return visible(role), visible(token.token), "not in the vocabulary" if token.id is None else str(token.id)
