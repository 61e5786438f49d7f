"""A dataset's figures. The summaries of shards add up, with `+`, to exactly the summary of the whole."""

import heapq
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, islice, starmap
from typing import TYPE_CHECKING, Any, NamedTuple

from tokviz.core.findings import KINDS, WARNING, Finding
from tokviz.core.notebook import Drawable
from tokviz.corpus.rows import COLUMNS_LISTED, listed
from tokviz.features.dataset.rules import Rule
from tokviz.runtime.errors import InputError
from tokviz.runtime.wording import option

if TYPE_CHECKING:
    from tokviz.features.decode.decode import Decoded

_MOST_EXAMPLES = 10
BAD_ROW = "bad_row"
UNREAD = "unread_columns"
ESTIMATED = "estimated"
PERCENTILES = (50, 90, 95, 99, 100)
_MOST_BARS = 20


class RowFigures(NamedTuple):
    """One row's counts and findings."""

    file: str
    row: int  # The line on which it starts or, in a JSON array or Parquet, its position from 1.
    shape: str = ""
    tokens: int | None = None  # None for a broken row.
    trained: int | None = None  # None too where the mask cannot be derived.
    trained_cut: int = 0
    unknown: int = 0
    losses: Mapping[str, int] = {}
    findings: Sequence[Finding] = ()
    lengths: tuple[int, ...] = ()  # Where `tokens` adds two sequences, such as a preference row's sides.
    was_cut: bool = False  # By a trainer, before it was measured.

    @property
    def length(self) -> int | None:
        """The number of tokens that must fit the limit: of the longer sequence, if it has two."""
        return max(self.lengths) if self.lengths else self.tokens

    @property
    def own_findings(self) -> list[Finding]:
        """Its findings, without those that concern the tokenizer."""
        return [finding for finding in self.findings if not finding.about_tokenizer]

    @property
    def warned(self) -> bool:
        return any(finding.severity == WARNING for finding in self.own_findings)

    def cut_by(self, limit: int | None) -> int:
        """Return how many of its tokens the limit takes off."""
        return sum(max(length - limit, 0) for length in self.lengths or [self.tokens or 0]) if limit else 0


@dataclass(frozen=True, order=True)
class Example:
    """A row that a report names: one of the longest, or one with a finding."""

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
    about: str = "rows"  # Or the `tokenizer`, the `columns` or the `trainer`, which a report names once.

    @property
    def message(self) -> str:
        return self.examples[0].message


class Bar(NamedTuple):
    """One bar of the histogram: a range of lengths, and how many rows are in it."""

    shortest: int
    longest: int
    rows: int


@dataclass(frozen=True)
class Dataset(Drawable):
    """The result of `dataset`: totals, the rows' lengths, and a tally of each kind of finding."""

    limit: int | None = None
    lengths: Counter[int] = field(default_factory=Counter, repr=False)  # How many rows have each length.
    shapes: Counter[str] = field(default_factory=Counter)
    trained: int = 0  # Every token of a text row, and the replies' of a conversation.
    trained_cut: int | None = 0  # None, as is `tokens_cut`, where a trainer has cut rows already.
    unknown: int = 0
    losses: Counter[str] = field(default_factory=Counter)
    findings: tuple[Tally, ...] = ()  # Warnings come first.
    longest: tuple[Example, ...] = ()
    shorter_sides: Counter[int] = field(default_factory=Counter, repr=False)  # Of rows that have two.
    unread_columns: tuple[str, ...] = ()
    sound_rows: int = 0  # Those with no warning of their own.
    rules: frozenset[Rule] = frozenset()
    stated_length: int | None = None  # The longest input that the tokenizer's files allow.
    # Only of a trainer:
    cut_by_trainer: int = 0  # Rows.
    packed_rows: int = 0  # Into how many it packs them all.
    sample: "Decoded | None" = field(default=None, compare=False, repr=False)  # Its first rows.
    # How the ids were had, which makes no figure differ.
    engines: frozenset[str] = field(default=frozenset(), compare=False)

    def __add__(self, other: "Dataset") -> "Dataset":
        if self.limit != other.limit:
            raise InputError("These summaries were made with different limits. Make both with the same one.")
        cuts = [each.trained_cut for each in (self, other) if each.trained_cut is not None]
        summary = Dataset(
            limit=self.limit,
            lengths=self.lengths + other.lengths,
            shapes=self.shapes + other.shapes,
            trained=self.trained + other.trained,
            trained_cut=sum(cuts) if len(cuts) == 2 else None,
            unknown=self.unknown + other.unknown,
            losses=self.losses + other.losses,
            findings=_merge_tallies([*self.findings, *other.findings]),
            longest=tuple(heapq.nsmallest(_MOST_EXAMPLES, self.longest + other.longest, _longest_first)),
            shorter_sides=self.shorter_sides + other.shorter_sides,
            unread_columns=self.unread_columns,
            sound_rows=self.sound_rows + other.sound_rows,
            rules=self.rules | other.rules,
            stated_length=self.stated_length or other.stated_length,
            cut_by_trainer=self.cut_by_trainer + other.cut_by_trainer,
            packed_rows=self.packed_rows + other.packed_rows,
            engines=self.engines | other.engines,
        )
        return with_unread(summary, other.unread_columns)

    def _blocks(self) -> Any:
        from tokviz.features.dataset.report import dataset_report

        return dataset_report(self)

    def __str__(self) -> str:
        """Return the report, for a training script's log."""
        from tokviz.report.terminal import plain_text

        return plain_text(self._blocks())

    @property
    def engine(self) -> str:
        """The name of what gave the ids. Shards may have had several."""
        return ", ".join(sorted(self.engines))

    @property
    def rows(self) -> int:
        """The number of rows, without the broken ones."""
        return self.lengths.total()

    @property
    def bad_rows(self) -> int:
        return sum(tally.count for tally in self.findings if tally.kind == BAD_ROW)

    @property
    def tokens(self) -> int:
        return sum(length * rows for length, rows in (self.lengths + self.shorter_sides).items())

    @property
    def estimated_rows(self) -> int:
        """The number of rows whose count is not by a template or a published rule."""
        return sum(tally.count for tally in self.findings if tally.kind == ESTIMATED)

    @property
    def estimated(self) -> bool:
        return self.estimated_rows > 0

    @property
    def trained_share(self) -> float:
        return self.trained / max(self.tokens, 1)

    @property
    def trained_label(self) -> str:
        """What a report calls the `trained` tokens, or "" where nothing is known to be trained."""
        return " or ".join(sorted({rule.counted for rule in self.rules} - {""}))

    @property
    def over_limit(self) -> int:
        return self.cut_by_trainer + self._longer_than(self.limit)

    @property
    def over_stated_length(self) -> int:
        return self._longer_than(self.stated_length)

    def _longer_than(self, most: int | None) -> int:
        return sum(rows for length, rows in self.lengths.items() if most and length > most)

    @property
    def tokens_cut(self) -> int | None:
        if self.cut_by_trainer:
            return None
        sides = self.lengths + self.shorter_sides
        return sum(max(length - (self.limit or length), 0) * rows for length, rows in sides.items())

    @property
    def warned(self) -> bool:
        return any(tally.severity == WARNING for tally in self.findings)

    def limit_for(self, percent: int) -> int:
        """Return the lowest limit that keeps that percentage of the rows whole: the percentile."""
        lengths = sorted(self.lengths)
        cumulative = list(accumulate(100 * self.lengths[length] for length in lengths))
        return lengths[bisect_left(cumulative, percent * self.rows)] if lengths else 0

    @property
    def histogram(self) -> list[Bar]:
        """The rows by length, in bars of one round width. A few very long rows share a last, wider one."""
        if not self.lengths:
            return []
        longest = max(self.lengths)
        # The bars of equal width reach to the longest row, unless that is far past the 99th percentile.
        reach = longest if longest <= 2 * self.limit_for(99) else self.limit_for(99)
        widths = (step * 10**power for power in range(12) for step in (1, 2, 5))
        width = next(width for width in widths if width * _MOST_BARS >= reach)
        last = max(reach - 1, 0) // width
        rows = [0] * (last + 2)  # One more bar takes all that is longer.
        for length, count in self.lengths.items():
            rows[min(max(length - 1, 0) // width, last + 1)] += count
        bars = [Bar(index * width + 1, (index + 1) * width, count) for index, count in enumerate(rows)]
        bars[0] = bars[0]._replace(shortest=min(1, *self.lengths))
        bars[-1] = bars[-1]._replace(longest=longest)
        first = next(index for index, count in enumerate(rows) if count)
        return bars[first:] if rows[-1] else bars[first:-1]


def summarize(
    rows: Sequence[RowFigures], limit: int | None, content_of: Callable[[int], Mapping[str, str]]
) -> Dataset:
    """Sum up rows of one file, in order. `content_of` is called with the index of each example."""

    def example(index: int, message: str = "") -> Example:
        return Example(rows[index].file, rows[index].row, rows[index].length, message, content_of(index))

    # For each kind, severity and subject: the first message of every row that has it, by the row's index.
    flagged: dict[tuple[str, str, str], dict[int, str]] = {}
    losses: Counter[str] = Counter()
    for index, row in enumerate(rows):
        for finding in row.findings:
            key = (finding.kind, finding.severity, "tokenizer" if finding.about_tokenizer else "rows")
            flagged.setdefault(key, {}).setdefault(index, finding.message)
        if row.losses:
            losses.update(row.losses)
    good = [row for row in rows if row.tokens is not None]
    lengths = {index: length for index, row in enumerate(rows) if (length := row.length) is not None}
    tallies = []
    for (kind, severity, about), messages in flagged.items():
        examples = tuple(starmap(example, islice(messages.items(), _MOST_EXAMPLES)))
        tallies.append(Tally(kind, severity, len(messages), examples, about))
    cut_by_trainer = sum(row.was_cut for row in good)
    return Dataset(
        limit=limit,
        lengths=Counter(lengths.values()),
        shapes=Counter(row.shape for row in good),
        trained=sum(row.trained or 0 for row in good),
        trained_cut=None if cut_by_trainer else sum(row.trained_cut for row in good),
        cut_by_trainer=cut_by_trainer,
        unknown=sum(row.unknown for row in good),
        losses=losses,
        findings=_merge_tallies(tallies),
        longest=tuple(map(example, heapq.nlargest(_MOST_EXAMPLES, lengths, lengths.__getitem__))),
        shorter_sides=Counter(min(row.lengths) for row in good if row.lengths),
        sound_rows=len(rows) - sum(row.warned for row in rows if row.findings),
    )


def with_unread(summary: Dataset, columns: Iterable[str], first: RowFigures | None = None) -> Dataset:
    """Return the summary with more unread columns.

    One finding names them all, at the `first` row in which one holds text or labels.
    """
    names = tuple(sorted({*summary.unread_columns, *columns})[: COLUMNS_LISTED + 1])
    tallies = [tally for tally in summary.findings if tally.kind != UNREAD]
    examples = [example for tally in summary.findings if tally.kind == UNREAD for example in tally.examples]
    examples += [Example(first.file, first.row, first.length)] if first else []
    if examples:
        message = f"Not read: {listed(names)}. If the model is to see one, name it with {option('field')}."
        example = replace(min(examples), message=message)
        tallies.append(Tally(UNREAD, KINDS[UNREAD].severity, 1, (example,), "columns"))
    return replace(summary, findings=_merge_tallies(tallies), unread_columns=names)


def _longest_first(row: Example) -> tuple[int, str, int]:
    return -(row.tokens or 0), row.file, row.row


def _merge_tallies(tallies: Iterable[Tally]) -> tuple[Tally, ...]:
    """Merge the tallies of each kind, and sort them: warnings first, then the most frequent."""
    by_kind: dict[tuple[str, str, str], Tally] = {}
    for tally in tallies:
        key = (tally.kind, tally.severity, tally.about)
        if known := by_kind.get(key):
            examples = sorted(known.examples + tally.examples)[:_MOST_EXAMPLES]
            tally = replace(tally, count=known.count + tally.count, examples=tuple(examples))
        by_kind[key] = tally
    return tuple(
        sorted(
            by_kind.values(),
            key=lambda tally: (tally.severity != WARNING, -tally.count, tally.kind, tally.about),
        )
    )
