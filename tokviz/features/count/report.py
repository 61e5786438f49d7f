"""How a count reads: a table of the largest files, the verdict on the limit, and what was left out."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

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
from tokviz.runtime.wording import is_offered, option, pluralize

_PATHS_NAMED = 5  # In a sentence.


class Line(NamedTuple):
    """A row of the table: a file, or a sum of files."""

    label: str
    tokens: list[int | None]  # For each tokenizer; None where it failed on the file.
    share: str  # By the first tokenizer.

    @property
    def cells(self) -> list[str]:
        first, *others = ("failed" if each is None else f"{each:,}" for each in self.tokens)
        return [first, self.share, *others]


def count_report(result: Counts, most_files: int | None) -> Block:
    """Return the report, with the largest files. If `most_files` is None, no list is cut short."""
    return [Section(None, _table(result, most_files)), count_notices(result, every=most_files is None)]


def count_notices(result: Counts, every: bool = False) -> Block:
    """Return all but the table. The verdicts are first in HTML, and last in a terminal, by the prompt."""
    verdicts = list(_verdicts(result))
    engines = [Paragraph(sentence, "muted") for sentence in _engines(result)]
    left_out = [Paragraph(sentence) for sentence in _left_out(result, every)]
    return [
        Only(TERMINAL, [left_out, engines, verdicts]),
        Only(HTML, [verdicts, engines, _folded(result, left_out) if left_out else None]),
    ]


def file_lines(result: Counts) -> list[Line]:
    """Return a line for each file, in the first tokenizer's order."""
    columns = [{each.path: each.tokens for each in row.files} for row in result]
    paths = dict.fromkeys(path for column in columns for path in column)
    return [_line(result, path, [column.get(path) for column in columns]) for path in paths]


def _table(result: Counts, most: int | None) -> Table:
    lines = file_lines(result)
    listed = lines if most is None or len(lines) <= most + 1 else lines[:most]
    rows: list[list[Inline]] = [[Span(line.label, mono=True, css="tv-path"), *line.cells] for line in listed]
    if rest := lines[len(listed) :]:
        others = _sum(result, f"{len(rest):,} smaller files", rest)
        rows.append([[others.label, Only(TERMINAL, " (--all lists them)")], *others.cells])
    total = _sum(result, f"Total of {pluralize(len(lines), 'file')}", lines)
    rows.append([Span(cell, strong=True) for cell in (total.label, *total.cells)])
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


def _verdicts(result: Counts) -> Iterator[Notice]:
    """Yield whether each tokenizer's total is within the limit, if there is one."""
    if result.limit is not None:
        for row, name in zip(result, _names(result), strict=True):
            tone, sentence = _verdict(row, result.limit)
            yield Notice(f"{name}: {sentence}" if len(result) > 1 else sentence, tone)


def _engines(result: Counts) -> Iterator[str]:
    """Yield a sentence for each tokenizer that was not simply run by its own library."""
    for row, name in zip(result, _names(result), strict=True):
        if row.engine == FAST_ENGINE:
            sentence = f"Counted by {row.engine}, with a sample checked."
            yield f"{name}: {sentence}" if len(result) > 1 else sentence


def _names(result: Counts) -> list[str]:
    return short_names([row.tokenizer for row in result])


def _verdict(row: Count, limit: int) -> tuple[str, str]:
    if row.over_limit:
        return "bad", f"The total is over the limit of {limit:,} by {pluralize(row.total - limit, 'token')}."
    spare = f"the limit of {limit:,}, with {pluralize(limit - row.total, 'token')} to spare"
    if row.over_limit is None:
        return "warn", f"What was counted is within {spare}, but some of what was skipped may be text."
    caveat = ", not counting what was skipped" if row.skipped else ""
    return "good", f"The total is within {spare}{caveat}."


def _sum(result: Counts, label: str, lines: list[Line]) -> Line:
    return _line(result, label, [sum(line.tokens[at] or 0 for line in lines) for at in range(len(result))])


def _line(result: Counts, label: str, tokens: list[int | None]) -> Line:
    return Line(label, tokens, share_text(tokens[0], result[0].total))


def share_text(part: int | None, whole: int) -> str:
    """Return a percentage that is never rounded to none or all, or "" if there is no share."""
    if part is None or not whole:
        return ""
    share = part / whole
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def _listed(paths: list[str], every: bool) -> str:
    if every or len(paths) <= _PATHS_NAMED:
        return ", ".join(paths)
    return f"{', '.join(paths[:_PATHS_NAMED])} and {len(paths) - _PATHS_NAMED:,} more"


def _remedy(reason: str) -> str:
    if reason.startswith(NOT_IN_ENCODING) and is_offered("encoding"):
        return f". For text in another encoding, name that with {option('encoding')}."
    return ""
