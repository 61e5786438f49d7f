"""A tokenizer's details and checks as labelled rows, for the terminal and the page alike."""

from typing import Any

from tokviz.core.details import Details, NamedToken
from tokviz.core.findings import NOTE, WARNING
from tokviz.features.compare.html_parts import facts, stack
from tokviz.features.dataset.html import findings_html
from tokviz.features.info.info import Info
from tokviz.picture.marks import TONES
from tokviz.picture.visible import visible
from tokviz.runtime.wording import pluralize

_OTHERS_LISTED = 50
_CHECK_LABELS = {
    "ids_beyond_model": "Model rows",
    "stop_not_eos": "Stop ids",
    "split_control_token": "Chat markers",
    "auto_tokenizer_differs": "AutoTokenizer",
}


def fact_rows(details: Details) -> list[tuple[str, str]]:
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
    """Role, token and id; those without a role come last."""
    others = details.other_special_tokens
    rows = [_row(role.removesuffix("_token"), token) for role, token in details.special_tokens.items()]
    rows += [_row("other", token) for token in others[:most_others]]
    if len(others) > most_others:
        rows.append(("other", f"and {len(others) - most_others:,} more", ""))
    return rows


def check_rows(info: Info) -> list[tuple[str, str]]:
    return [
        (_CHECK_LABELS[check.kind], "not checked: " * (not check.ran) + visible(check.message))
        for check in info.checks
    ]


def checks_summary(info: Info) -> str:
    warnings = sum(finding.severity == WARNING for finding in info.findings)
    notes, ran = len(info.findings) - warnings, sum(check.ran for check in info.checks)
    if not ran and not info.findings:
        return "No check could run"
    found = pluralize(warnings, "warning") if warnings else "No warning"
    return f"{found}{f', {pluralize(notes, NOTE)}' * bool(notes)} · {ran} of {len(info.checks)} checks ran"


def checks_drawing(info: Info) -> dict[str, Any]:
    return {
        "summary": checks_summary(info),
        "warned": info.warned,
        "findings": [
            {"tone": TONES[each.severity], "title": each.title, "message": visible(each.message)}
            for each in info.findings
        ],
        "rows": check_rows(info),
    }


def _lengths(details: Details) -> str:
    stated = f"{details.max_length:,}" if details.max_length else "not stated"
    cut = details.sentence_transformers_max_length
    return f"{stated}; sentence-transformers cuts at {cut:,}" if cut else stated


def _row(role: str, token: NamedToken) -> tuple[str, str, str]:
    return visible(role), visible(token.token), "not in the vocabulary" if token.id is None else str(token.id)


_OTHERS_IN_A_NOTEBOOK = 8


def info_view(info: Info) -> str:
    specials = [
        (role, f"{token} ({token_id})" if token_id else token)
        for role, token, token_id in special_rows(info, _OTHERS_IN_A_NOTEBOOK)
    ]
    return stack(
        f'<section class="tv-card tv-stack"><h3>{checks_summary(info)}</h3>'
        f"{facts(check_rows(info))}{findings_html(info.findings)}</section>",
        f'<section class="tv-card">{facts([*fact_rows(info), *specials])}</section>',
    )
