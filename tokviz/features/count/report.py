"""How a count reads: a table of the largest files, the verdict on the limit, and what was left out."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tokviz.core.engine import NAME as FAST_ENGINE
from tokviz.corpus.whole_files import NOT_IN_ENCODING
from tokviz.features.compare.each_tokenizer import short_names
from tokviz.features.count.count import Count, Counts
from tokviz.report.blocks import (
    HTML,
    TERMINAL,
    Block,
    Column,
    Inline,
    Notice,
    Only,
    Paragraph,
    Section,
    Span,
    Table,
)
from tokviz.runtime.wording import and_more, is_offered, option, percent, pluralize

_PATHS_NAMED = 5  # In a sentence.


def count_report(result: Counts, most_files: int | None) -> Block:
    """Return the report, with the largest files. If `most_files` is None, no list is cut short."""
    return [Section(None, _table(result, most_files)), count_notices(result, every=most_files is None)]


def count_notices(result: Counts, every: bool = False) -> Block:
    """Return all but the table. The verdicts are first in HTML, and last in a terminal, by the prompt."""
    verdicts: list[Block] = []
    engines: list[Block] = []
    for row, name in zip(result, _names(result), strict=True):
        whose = f"{name}: " if len(result) > 1 else ""
        if result.limit is not None:
            tone, sentence = _verdict(row, result.limit)
            verdicts.append(Notice(whose + sentence, tone))
        if row.engine == FAST_ENGINE:
            engines.append(Paragraph(f"{whose}Counted by {row.engine}, with a sample checked.", "muted"))
    left_out = [Paragraph(sentence) for sentence in _left_out(result, every)]
    return [
        Only(TERMINAL, [left_out, engines, verdicts]),
        Only(HTML, [verdicts, engines, _folded(result, left_out) if left_out else None]),
    ]


def _table(result: Counts, most: int | None) -> Table:
    """Return a line for each of the largest files, in the first tokenizer's order, and the sums."""
    columns = [{each.path: each.tokens for each in row.files} for row in result]
    paths = list(dict.fromkeys(path for column in columns for path in column))

    def cells(counts: Sequence[int | None]) -> list[str]:
        first, *others = ("failed" if each is None else f"{each:,}" for each in counts)
        return [first, share_text(counts[0], result[0].total), *others]

    listed = paths if most is None or len(paths) <= most + 1 else paths[:most]
    rows: list[list[Inline]] = [
        [Span(path, mono=True, css="tv-path"), *cells([column.get(path) for column in columns])]
        for path in listed
    ]
    if rest := paths[len(listed) :]:
        sums = [sum(column.get(path, 0) for path in rest) for column in columns]
        rows.append([[f"{len(rest):,} smaller files", Only(TERMINAL, " (--all lists them)")], *cells(sums)])
    total = [f"Total of {pluralize(len(paths), 'file')}", *cells([row.total for row in result])]
    rows.append([Span(cell, strong=True) for cell in total])
    first, *other_names = _names(result)
    numbers = [Column(title, number=True) for title in (first, "Share", *other_names)]
    return Table([Column("File", path=True), *numbers], rows)


def _left_out(result: Counts, every: bool) -> Iterator[str]:
    """Yield a sentence for each reason why files were not counted, the gravest first."""
    groups: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for each in dict.fromkeys(each for row in result for each in row.skipped):
        groups[not each.unread, each.reason].append(each.path)
    for (_, reason), paths in sorted(groups.items()):
        yield f"Skipped {len(paths):,} ({reason}): {_listed(paths, every)}{_remedy(reason)}"
    if ignored := result[0].ignored:
        folders = [path for path in ignored if path.endswith(os.sep)]
        files = [path for path in ignored if not path.endswith(os.sep)]
        kinds = [pluralize(len(each), noun) for each, noun in ((folders, "folder"), (files, "file")) if each]
        yield f"Ignored {' and '.join(kinds)} (.gitignore): {_listed(folders + files, every)}"


def _folded(result: Counts, left_out: Block) -> Section:
    """Return what was left out, folded away unless it may be text or is all that there is."""
    skipped = {each for row in result for each in row.skipped}
    matters = not result[0].files or any(each.unread for each in skipped)
    amounts = {"skipped": len(skipped), "ignored": len(result[0].ignored)}
    title = " and ".join(f"{number:,} {how}" for how, number in amounts.items() if number)
    return Section(f"Left out: {title}", left_out, folded=not matters, card=False, css="tv-notice")


def _names(result: Counts) -> list[str]:
    return short_names([row.tokenizer for row in result])


def _verdict(row: Count, limit: int) -> tuple[str, str]:
    if row.over_limit:
        return "bad", f"The total is over the limit of {limit:,} by {pluralize(row.total - limit, 'token')}."
    if row.over_limit is None:
        return "warn", f"Some text could not be read, so the total may be over the limit of {limit:,}."
    spare = f"the limit of {limit:,}, with {pluralize(limit - row.total, 'token')} to spare"
    caveat = ", not counting what was skipped" if row.skipped else ""
    return "good", f"The total is within {spare}{caveat}."


def share_text(part: int | None, whole: int) -> str:
    """Return a percentage that is never rounded to none or all, or "" if there is no share."""
    return "" if part is None or not whole else percent(part / whole)


def _listed(paths: list[str], every: bool) -> str:
    return and_more(paths if every else paths[:_PATHS_NAMED], len(paths))


def _remedy(reason: str) -> str:
    if reason.startswith(NOT_IN_ENCODING) and is_offered("encoding"):
        return f". For text in another encoding, name that with {option('encoding')}."
    return ""
