"""A count as HTML."""

from collections.abc import Iterable
from html import escape

from tokviz.features.compare.html_parts import in_order
from tokviz.features.count import report as words
from tokviz.features.count.count import Counts
from tokviz.picture.visible import visible
from tokviz.report.html import page_html


def table_html(header: list[str], rows: Iterable[str]) -> str:
    titles = "".join(f'<th scope="col" class="tv-number">{escape(title)}</th>' for title in header)
    return (
        f'<table class="tv-table"><thead><tr><th scope="col">File</th>{titles}</tr></thead>'
        f"<tbody>{''.join(rows)}</tbody></table>"
    )


def numbers_html(line: words.Line) -> str:
    return "".join(f'<td class="tv-number">{escape(cell)}</td>' for cell in line.cells)


def path_html(path: str) -> str:
    return f'<span class="tv-mono tv-path">{in_order(visible(path))}</span>'


def notices_html(result: Counts) -> str:
    return page_html(words.count_notices(result))
