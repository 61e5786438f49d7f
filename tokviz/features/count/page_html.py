"""A count on the Dataset tab, where each file is a row. `dataset.js` sends back the view in a control."""

from dataclasses import replace

from tokviz.core.tokenizer import Tokenizer
from tokviz.features.chat.report import row_tokens_html
from tokviz.features.count import report as words
from tokviz.features.count.count import Counts
from tokviz.features.count.html import notices_html, numbers_html, path_html, table_html
from tokviz.features.count.kept import KeptCount, tokens_of
from tokviz.features.dataset.browsing.page import PAGE, View
from tokviz.features.dataset.html import view_json
from tokviz.features.dataset.row import LONGEST_TO_OPEN
from tokviz.features.dataset.row_html import MOST_CHARACTERS, MOST_TOKENS, box_html, link_html, only_the_start
from tokviz.features.dataset.table_html import pager_html
from tokviz.picture.marks import verdict
from tokviz.runtime.wording import pluralize


def summary_html(result: Counts) -> str:
    (row,) = result
    figures = {"token": row.total, "file": len(row.files)}
    shown = "".join(
        f"<span><b>{number:,}</b> {name}{'s' * (number != 1)}</span>" for name, number in figures.items()
    )
    return f'<div class="tv-stack"><div class="tv-card tv-figures">{shown}</div>{notices_html(result)}</div>'


def files_html(kept: KeptCount, view: View, opened: str = "") -> str:
    """`opened` is the HTML of the file that is open."""
    lines = words.file_lines(kept.counts)
    rows = [_row(view, place, lines[place], opened) for place in range(len(lines))[view.start :][:PAGE]]
    return (
        '<section class="tv-card dataset-rows dataset-files"><div class="dataset-line">'
        f"<h3>Files, the largest first</h3>{pager_html(view, len(lines))}</div>"
        f"{table_html(['Tokens', 'Share'], rows)}</section>"
    ) * bool(lines)


def file_html(kept: KeptCount, place: int, tokenizer: Tokenizer) -> str:
    """Only for a worker, since it tokenizes the file again."""
    tokens = tokens_of(kept, place, tokenizer)
    said = [f"<b>{pluralize(len(tokens), 'token')}</b>", verdict(tokens)]
    said += only_the_start(len(tokens), tokens.text)
    content = {"text": tokens.text} | ({} if kept.add_special else {"special": "0"})
    link = link_html(kept.source, content if len(tokens.text) <= LONGEST_TO_OPEN else {}, None)
    return box_html(
        said, link, row_tokens_html(tokens, None, [], None, MOST_TOKENS, MOST_CHARACTERS), "Tokens"
    )


def _row(view: View, place: int, line: words.Line, opened: str) -> str:
    is_open = place == view.opened
    toggled = view_json(replace(view, opened=None if is_open else place))
    return (
        f'<tr class="dataset-entry"><th scope="row"><button id="dataset-row-{place}" data-view="{toggled}" '
        f'aria-expanded="{str(is_open).lower()}">{path_html(line.label)}</button></th>{numbers_html(line)}</tr>'
    ) + f'<tr class="dataset-opened"><td colspan="3">{opened}</td></tr>' * is_open
