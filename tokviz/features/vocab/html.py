"""A page of a vocabulary, and its make-up, for the Vocabulary tab."""

import json
from html import escape

from tokviz.features.vocab.index import KINDS, MakeUp
from tokviz.features.vocab.terminal import CAUSES, charts, extent
from tokviz.features.vocab.vocab import PAGE, Entry, VocabPage
from tokviz.picture.visible import visible
from tokviz.report.blocks import viewer_link

_MOST_CHARACTERS = 120  # Of a token that is drawn; the inspector has the rest.
_BARS_OPEN = 12
_HEAD = (
    '<thead><tr><th class="tv-number">Id</th><th>Text</th><th>Piece</th>'
    '<th class="tv-number">Length</th>{count}<th>Kind</th></tr></thead>'
)


def vocabulary_html(page: VocabPage) -> str:
    """`static/vocabulary.js` answers its buttons."""
    return (
        f'<div class="vocabulary"><div class="tv-stack">{_logit_bias(page)}{tokens_table_html(page)}</div>'
        f"{_make_up(page.make_up)}</div>"
    )


def tokens_table_html(page: VocabPage) -> str:
    rows = "".join(_row(page.tokenizer, entry) for entry in page.tokens)
    head = _HEAD.format(count='<th class="tv-number">Count</th>' * bool(page.usage))
    table = f'<div class="tv-scroll"><table class="tv-table">{head}<tbody>{rows}</tbody></table></div>'
    nothing = (
        '<p class="tv-muted">No token matches. Change the search, or set “Kind” and “Script” to Any.</p>'
    )
    save = '<button type="button" class="tv-link vocabulary-save">Save CSV</button>' if rows else ""
    return (
        f'<div class="tv-card" id="vocabulary-tokens"><header><h2 role="status">{extent(page)}</h2>'
        f"{save}{_pager(page)}</header>{table if rows else nothing}</div>"
    )


def _pager(page: VocabPage) -> str:
    if page.total <= PAGE:
        return ""
    offsets = {"‹ Previous": page.offset - PAGE, "Next ›": page.offset + PAGE}
    buttons = (
        f'<button type="button" class="tv-button" data-offset="{offset}"'
        f"{' disabled' * (not 0 <= offset < page.total)}>{words}</button>"
        for words, offset in offsets.items()
    )
    return f'<nav aria-label="Pages">{"".join(buttons)}</nav>'


def _logit_bias(page: VocabPage) -> str:
    if not page.logit_bias:
        return ""
    return (
        '<section class="tv-card" id="vocabulary-variants"><h3>logit_bias</h3>'
        f'<code class="tv-mono">{escape(json.dumps(page.logit_bias))}</code></section>'
    )


def _make_up(make_up: MakeUp) -> str:
    parts = (
        f"<h3>{title}</h3>{_chart(counts, fold=counts is make_up.scripts)}"
        for title, counts in charts(make_up).items()
    )
    card = f"<h2>The whole vocabulary</h2>{''.join(parts)}"
    return f'<aside class="tv-card" id="vocabulary-make-up">{card}</aside>'


def _row(source: str, entry: Entry) -> str:
    link = escape(viewer_link([source], ids=str(entry.id)))
    color = "tv-special" if "special" in entry.kinds else f"tv-c{entry.id % 6}"
    text = _short(entry.text).replace(" ", '<i class="tv-space"> </i>')
    kinds = " ".join(f'<span class="tv-badge">{KINDS[kind]}</span>' for kind in entry.kinds if kind in KINDS)
    cause = f' <span class="tv-muted">Unreachable: {CAUSES[entry.cause]}</span>' if entry.cause else ""
    count = "" if entry.count is None else f'<td class="tv-number">{entry.count:,}</td>'
    return (
        f'<tr><td class="tv-number tv-mono">{entry.id}</td>'
        f'<td><a class="tv-text" href="{link}" title="Inspect token {entry.id}">'
        f'<span class="{color}">{text or "&nbsp;"}</span></a></td>'
        f'<td class="tv-mono vocabulary-piece"><bdi>{_short(entry.piece)}</bdi></td>'
        f'<td class="tv-number">{entry.length}</td>{count}<td>{kinds}{cause}</td></tr>'
    )


def _short(text: str) -> str:
    return escape(visible(text[:_MOST_CHARACTERS])) + "…" * (len(text) > _MOST_CHARACTERS)


def _chart(counts: dict[str, int], fold: bool) -> str:
    """A table with bars in it, so that it reads without them too."""
    most = max([1, *counts.values()])
    rows = [
        f'<tr><th scope="row">{name}</th><td><i style="width:{count / most:.1%}"></i></td>'
        f"<td>{count:,}</td></tr>"
        for name, count in counts.items()
    ]
    rest = rows[_BARS_OPEN:] if fold else []
    more = f"<details><summary>{len(rest)} more</summary>{_bars(rest)}</details>" if rest else ""
    return _bars(rows[: len(rows) - len(rest)]) + more


def _bars(rows: list[str]) -> str:
    return f'<table class="vocabulary-bars">{"".join(rows)}</table>'
