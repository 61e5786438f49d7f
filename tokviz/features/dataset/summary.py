"""A dataset's figures. The summaries of shards add up, with `+`, to exactly the summary of the whole."""

import heapq
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, NamedTuple

from tokviz.core.findings import KINDS, WARNING, Finding
from tokviz.core.notebook import Drawable
from tokviz.corpus.rows import COLUMNS_LISTED, listed
from tokviz.runtime.errors import InputError
from tokviz.runtime.wording import option

ROWS_KEPT = 10
BAD_ROW = "bad_row"
UNREAD = "unread_columns"
ESTIMATED = "estimated"
PERCENTILES = (50, 90, 95, 99, 100)
_MOST_BARS = 20
_OF_TOKENIZER = frozenset(name for name, kind in KINDS.items() if kind.about_tokenizer)


class RowFigures(NamedTuple):
    file: str
    row: int  # The line on which it starts or, in a JSON array or Parquet, its place counted from 1.
    shape: str = ""
    tokens: int | None = None  # None for a broken row.
    trained: int | None = None  # None too where the mask cannot be derived.
    trained_cut: int = 0
    unknown: int = 0
    losses: Mapping[str, int] = {}
    findings: Sequence[Finding] = ()
    lengths: tuple[int, ...] = ()  # Where `tokens` adds two sequences, such as a preference row's sides.

    @property
    def length(self) -> int | None:
        """What the limit has to hold."""
        return max(self.lengths) if self.lengths else self.tokens

    @property
    def own_findings(self) -> list[Finding]:
        """Without those that concern the tokenizer."""
        return [finding for finding in self.findings if finding.kind not in _OF_TOKENIZER]

    @property
    def warned(self) -> bool:
        return any(finding.severity == WARNING for finding in self.own_findings)

    def cut_by(self, limit: int | None) -> int:
        return sum(max(length - limit, 0) for length in self.lengths or [self.tokens or 0]) if limit else 0


@dataclass(frozen=True, order=True)
class Example:
    """A row to look at."""

    file: str
    row: int
    tokens: int | None = field(compare=False)  # Its length.
    message: str = ""
    # What the viewer needs to open it, as `text`, `chat` or `ids`. Empty for a broken or a huge row.
    content: Mapping[str, str] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True)
class Tally:
    """One kind of finding: in how many rows, and the first of them."""

    kind: str
    severity: str
    count: int
    examples: tuple[Example, ...]

    @property
    def message(self) -> str:
        return self.examples[0].message

    @property
    def about(self) -> str:
        """`rows`, or what a report speaks of once instead: the `tokenizer` or the `columns`."""
        return "tokenizer" if self.kind in _OF_TOKENIZER else "columns" if self.kind == UNREAD else "rows"


class Bar(NamedTuple):
    shortest: int
    longest: int
    rows: int


@dataclass(frozen=True)
class Dataset(Drawable):
    limit: int | None = None
    lengths: Counter[int] = field(default_factory=Counter, repr=False)  # How many rows have each length.
    shapes: Counter[str] = field(default_factory=Counter)
    trained: int = 0  # Every token of a text row, and the assistant's of a conversation.
    trained_cut: int = 0
    unknown: int = 0
    losses: Counter[str] = field(default_factory=Counter)
    findings: tuple[Tally, ...] = ()  # Warnings come first.
    longest: tuple[Example, ...] = ()
    shorter_sides: Counter[int] = field(default_factory=Counter, repr=False)  # Of rows that have two.
    unread_columns: tuple[str, ...] = ()
    sound_rows: int = 0  # Those with no warning of their own.
    # How the ids were had, which makes no figure differ.
    engines: frozenset[str] = field(default=frozenset(), compare=False)

    def __add__(self, other: "Dataset") -> "Dataset":
        if self.limit != other.limit:
            raise InputError("These summaries were made with different limits. Make both with the same one.")
        summary = Dataset(
            self.limit,
            self.lengths + other.lengths,
            self.shapes + other.shapes,
            self.trained + other.trained,
            self.trained_cut + other.trained_cut,
            self.unknown + other.unknown,
            self.losses + other.losses,
            _joined([*self.findings, *other.findings]),
            tuple(heapq.nsmallest(ROWS_KEPT, self.longest + other.longest, _longest_first)),
            self.shorter_sides + other.shorter_sides,
            self.unread_columns,
            self.sound_rows + other.sound_rows,
            self.engines | other.engines,
        )
        return with_unread(summary, other.unread_columns)

    def _blocks(self) -> Any:
        from tokviz.features.dataset.report import dataset_report

        return dataset_report(self)

    @property
    def engine(self) -> str:
        """What gave the ids. Shards may have had several."""
        return ", ".join(sorted(self.engines))

    @property
    def rows(self) -> int:
        """Without the broken ones."""
        return self.lengths.total()

    @property
    def bad_rows(self) -> int:
        return sum(tally.count for tally in self.findings if tally.kind == BAD_ROW)

    @property
    def tokens(self) -> int:
        return sum(length * rows for length, rows in (self.lengths + self.shorter_sides).items())

    @property
    def estimated_rows(self) -> int:
        """Those whose count is not by a template or a published rule."""
        return sum(tally.count for tally in self.findings if tally.kind == ESTIMATED)

    @property
    def estimated(self) -> bool:
        return self.estimated_rows > 0

    @property
    def trained_share(self) -> float:
        return self.trained / max(self.tokens, 1)

    @property
    def over_limit(self) -> int:
        return sum(rows for length, rows in self.lengths.items() if self.limit and length > self.limit)

    @property
    def tokens_cut(self) -> int:
        sides = self.lengths + self.shorter_sides
        return sum(max(length - (self.limit or length), 0) * rows for length, rows in sides.items())

    @property
    def warned(self) -> bool:
        return any(tally.severity == WARNING for tally in self.findings)

    def limit_for(self, percent: int) -> int:
        """The lowest limit that keeps that percentage of the rows whole, which is also the percentile."""
        lengths = sorted(self.lengths)
        kept = list(accumulate(100 * self.lengths[length] for length in lengths))
        return lengths[bisect_left(kept, percent * self.rows)] if lengths else 0

    @property
    def histogram(self) -> list[Bar]:
        """Bars of one round width. A few very long rows share a last, wider one."""
        if not self.lengths:
            return []
        longest = max(self.lengths)
        reach = longest if longest <= 2 * self.limit_for(99) else self.limit_for(99)
        widths = (step * 10**power for power in range(12) for step in (1, 2, 5))
        width = next(width for width in widths if width * _MOST_BARS >= reach)
        last = max(reach - 1, 0) // width
        rows = [0] * (last + 2)
        for length, count in self.lengths.items():
            rows[min(max(length - 1, 0) // width, last + 1)] += count
        bars = [Bar(place * width + 1, (place + 1) * width, count) for place, count in enumerate(rows)]
        bars[0] = bars[0]._replace(shortest=min(1, *self.lengths))
        bars[-1] = bars[-1]._replace(longest=longest)
        first = next(place for place, count in enumerate(rows) if count)
        return bars[first : None if rows[-1] else -1]


def summarize(
    rows: Sequence[RowFigures], limit: int | None, content_of: Callable[[RowFigures], Mapping[str, str]]
) -> Dataset:
    """`rows` are in the order of their file. `content_of` is asked only for the few that are kept."""

    def example(row: RowFigures, message: str = "") -> Example:
        return Example(row.file, row.row, row.length, message, content_of(row))

    flagged: dict[tuple[str, str], dict[int, str]] = {}
    losses: Counter[str] = Counter()
    for place, row in enumerate(rows):
        for finding in row.findings:
            flagged.setdefault((finding.kind, finding.severity), {}).setdefault(place, finding.message)
        if row.losses:
            losses.update(row.losses)
    good = [row for row in rows if row.tokens is not None]
    lengths = [(max(row.lengths) if row.lengths else row.tokens or 0) for row in good]
    least = min(heapq.nlargest(ROWS_KEPT, lengths), default=0)
    longest = (row for row, length in zip(good, lengths, strict=True) if length >= least)
    warnings = (key for key in flagged if key[1] == WARNING and key[0] not in _OF_TOKENIZER)
    return Dataset(
        limit,
        Counter(lengths),
        Counter(row.shape for row in good),
        sum(row.trained or 0 for row in good),
        sum(row.trained_cut for row in good),
        sum(row.unknown for row in good),
        losses,
        _joined(
            Tally(*key, len(found), tuple(example(rows[at], found[at]) for at in list(found)[:ROWS_KEPT]))
            for key, found in flagged.items()
        ),
        tuple(map(example, heapq.nsmallest(ROWS_KEPT, longest, _longest_row_first))),
        Counter(min(row.lengths) for row in good if row.lengths),
        sound_rows=len(rows) - len({place for key in warnings for place in flagged[key]}),
    )


def with_unread(summary: Dataset, columns: Iterable[str], first: RowFigures | None = None) -> Dataset:
    """One finding names them all, at the `first` row in which one holds text or labels."""
    names = tuple(sorted({*summary.unread_columns, *columns})[: COLUMNS_LISTED + 1])
    tallies = [tally for tally in summary.findings if tally.kind != UNREAD]
    places = [example for tally in summary.findings if tally.kind == UNREAD for example in tally.examples]
    places += [Example(first.file, first.row, first.length)] if first else []
    if places:
        message = f"Not read: {listed(names)}. If the model is to see one, name it with {option('field')}."
        tallies.append(Tally(UNREAD, KINDS[UNREAD].severity, 1, (replace(min(places), message=message),)))
    return replace(summary, findings=_joined(tallies), unread_columns=names)


def renumbered(summary: Dataset, before: int) -> Dataset:
    """With `before` added to the number of every row that it names."""

    def moved(examples: Iterable[Example]) -> tuple[Example, ...]:
        return tuple(replace(example, row=example.row + before) for example in examples)

    findings = tuple(replace(tally, examples=moved(tally.examples)) for tally in summary.findings)
    return replace(summary, findings=findings, longest=moved(summary.longest))


def _longest_first(row: Example) -> tuple[int, str, int]:
    return -(row.tokens or 0), row.file, row.row


def _longest_row_first(row: RowFigures) -> tuple[int, str, int]:
    return -(row.length or 0), row.file, row.row


def _joined(tallies: Iterable[Tally]) -> tuple[Tally, ...]:
    by_kind: dict[tuple[str, str], Tally] = {}
    for tally in tallies:
        key = (tally.kind, tally.severity)
        if known := by_kind.get(key):
            tally = Tally(
                *key, known.count + tally.count, tuple(sorted(known.examples + tally.examples)[:ROWS_KEPT])
            )
        by_kind[key] = tally
    return tuple(
        sorted(by_kind.values(), key=lambda tally: (tally.severity != WARNING, -tally.count, tally.kind))
    )
