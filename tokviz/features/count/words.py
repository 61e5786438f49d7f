"""A count as a table and sentences, for the terminal and for HTML alike."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tokviz.core.engine import NAME as FAST_ENGINE
from tokviz.corpus.whole_files import NOT_IN_ENCODING
from tokviz.features.compare.each_tokenizer import short_names
from tokviz.features.count.count import Count, Counts
from tokviz.picture.visible import visible
from tokviz.runtime.wording import is_offered, option, pluralize

_NAMED = 5  # Paths in a sentence.


class Line(NamedTuple):
    label: str
    tokens: list[int | None]  # For each tokenizer; None where it failed on the file.
    share: str  # By the first tokenizer.

    @property
    def cells(self) -> list[str]:
        first, *others = ("failed" if each is None else f"{each:,}" for each in self.tokens)
        return [first, self.share, *others]


def header(result: Counts) -> list[str]:
    first, *others = _names(result)
    return [first, "Share", *others]


def file_lines(result: Counts) -> list[Line]:
    """In the first tokenizer's order, each labelled with its path."""
    columns = [{each.path: each.tokens for each in row.files} for row in result]
    paths = dict.fromkeys(path for column in columns for path in column)
    return [_line(result, path, [column.get(path) for column in columns]) for path in paths]


def table(result: Counts, most: int | None) -> tuple[list[Line], list[Line]]:
    """The largest files; then one line for the others, if there are any, and the total."""
    lines = file_lines(result)
    shown = lines if most is None or len(lines) <= most + 1 else lines[:most]
    rest = lines[len(shown) :]
    sums = [_sum(result, f"{len(rest):,} smaller files", rest)] if rest else []
    return shown, [*sums, _sum(result, f"Total of {pluralize(len(lines), 'file')}", lines)]


def left_out(result: Counts, every: bool = False) -> Iterator[str]:
    """A sentence for each reason, the gravest first. With `every`, no list of paths is cut short."""
    groups: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for each in dict.fromkeys(each for row in result for each in row.skipped):
        groups[not each.unread, each.reason].append(each.path)
    for (_, reason), paths in sorted(groups.items()):
        yield f"Skipped {len(paths):,} ({visible(reason)}): {_listed(paths, every)}{_remedy(reason)}"
    if ignored := result[0].ignored:
        folders = [path for path in ignored if path.endswith(os.sep)]
        files = [path for path in ignored if not path.endswith(os.sep)]
        kinds = [pluralize(len(each), noun) for each, noun in ((folders, "folder"), (files, "file")) if each]
        yield f"Ignored {' and '.join(kinds)} (.gitignore): {_listed(folders + files, every)}"


def verdicts(result: Counts) -> Iterator[tuple[str, str]]:
    """With a limit, each tokenizer's tone and sentence."""
    if result.limit is not None:
        for row, name in zip(result, _names(result), strict=True):
            tone, sentence = _verdict(row, result.limit)
            yield tone, f"{name}: {sentence}" if len(result) > 1 else sentence


def engines(result: Counts) -> Iterator[str]:
    """Only where it was not simply the tokenizer's own library."""
    for row, name in zip(result, _names(result), strict=True):
        if row.engine_dropped or row.engine == FAST_ENGINE:
            sentence = visible(row.engine_dropped or f"Counted by {row.engine}, with a sample checked.")
            yield f"{name}: {sentence}" if len(result) > 1 else sentence


def _names(result: Counts) -> list[str]:
    return short_names([row.tokenizer for row in result])


def _verdict(row: Count, limit: int) -> tuple[str, str]:
    if row.over_limit:
        return "bad", f"The total is over the limit of {limit:,} by {pluralize(row.total - limit, 'token')}."
    spare = f"the limit of {limit:,}, with {pluralize(limit - row.total, 'token')} to spare"
    if row.over_limit is None:
        return "warn", f"What was counted is within {spare}, but some of what was skipped may be text."
    return "good", f"The total is within {spare}{', not counting what was skipped' * bool(row.skipped)}."


def _sum(result: Counts, label: str, lines: list[Line]) -> Line:
    return _line(result, label, [sum(line.tokens[at] or 0 for line in lines) for at in range(len(result))])


def _line(result: Counts, label: str, tokens: list[int | None]) -> Line:
    part, whole = tokens[0], result[0].total
    if part is None or not whole:
        return Line(label, tokens, "")
    share = part / whole
    written = "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"
    return Line(label, tokens, written)


def _listed(paths: list[str], every: bool) -> str:
    named = paths if every else paths[:_NAMED]
    return visible(", ".join(named)) + f" and {len(paths) - len(named):,} more" * (len(named) < len(paths))


def _remedy(reason: str) -> str:
    if reason.startswith(NOT_IN_ENCODING) and is_offered("encoding"):
        return f". For text in another encoding, name that with {option('encoding')}."
    return ""
