"""A tokenizer's checks and details in a notebook."""

from tokviz.features.compare.html_parts import facts, stack
from tokviz.features.dataset.html import findings_html
from tokviz.features.info.details import check_rows, checks_summary, fact_rows, special_rows
from tokviz.features.info.info import Info

_OTHERS_LISTED = 8


def info_view(info: Info) -> str:
    specials = [
        (role, f"{token} ({token_id})" if token_id else token)
        for role, token, token_id in special_rows(info, _OTHERS_LISTED)
    ]
    return stack(
        f'<section class="tv-card tv-stack"><h3>{checks_summary(info)}</h3>'
        f"{facts(check_rows(info))}{findings_html(info.findings)}</section>",
        f'<section class="tv-card">{facts([*fact_rows(info), *specials])}</section>',
    )
