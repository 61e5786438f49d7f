"""A count as HTML."""

from collections.abc import Iterable
from html import escape

from tokviz.features.compare.html_parts import in_order
from tokviz.features.count import words
from tokviz.features.count.count import Counts
from tokviz.picture.visible import visible

_MOST_FILES = 50


def count_html(result: Counts) -> str:
    files, sums = words.table(result, _MOST_FILES)
    rows = [f"<tr><td>{path_html(line.label)}</td>{numbers_html(line)}</tr>" for line in files]
    rows += [f"<tr><td><b>{line.label}</b></td>{numbers_html(line)}</tr>" for line in sums]
    table = table_html(words.header(result), rows)
    return f'<div class="tv-stack"><div class="tv-card tv-scroll">{table}</div>{notices_html(result)}</div>'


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
    """What was left out is folded away, unless it may be text or is all that there is."""
    said = "".join(
        f'<p class="tv-notice tv-{tone}">{in_order(sentence)}</p>'
        for tone, sentence in words.verdicts(result)
    )
    said += "".join(f'<p class="tv-muted">{in_order(each)}</p>' for each in words.engines(result))
    if not (left_out := "\n".join(words.left_out(result))):
        return said
    skipped = {each for row in result for each in row.skipped}
    is_open = not result[0].files or any(each.unread for each in skipped)
    amounts = {"skipped": len(skipped), "ignored": len(result[0].ignored)}
    title = " and ".join(f"{number:,} {how}" for how, number in amounts.items() if number)
    return (
        f'{said}<details class="tv-notice"{" open" * is_open}><summary>Left out: {title}</summary>'
        f"{in_order(left_out)}</details>"
    )
