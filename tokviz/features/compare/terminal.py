"""The four results in a terminal. Each function yields what to print, in order."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from tokviz.core.tokens import Tokens
from tokviz.features.check.check import RoundTrips, Verdict
from tokviz.features.compare import words
from tokviz.features.compare.compare import Comparison, Side
from tokviz.features.compare.each_tokenizer import Failed, short_names
from tokviz.features.diff.diff import Difference
from tokviz.features.languages.languages import SAMPLE_NOTE, Cost, Costs
from tokviz.features.show.report import summary_line
from tokviz.picture.terminal import tokens_text
from tokviz.picture.visible import quoted, visible
from tokviz.report.terminal import inline_text
from tokviz.runtime.wording import pluralize

_COLORS = {"good": "green", "warn": "yellow", "bad": "bold red"}
_MOST_DRAWN = 5_000  # Characters. A longer text would scroll the counts out of sight.
_BAR = 20
_GRID_COLUMNS = 6


def compare_lines(result: Comparison) -> Iterator[RenderableType]:
    drawn = 0 < len(result.text) <= _MOST_DRAWN
    for row in result.rows:
        if isinstance(row, Failed):
            yield _failure(row)
        else:
            yield inline_text(summary_line(row.tokens))
            if drawn:
                yield tokens_text(row.tokens)
        if drawn:
            yield ""
    if sum(isinstance(row, Side) for row in result.rows) > 1:
        yield words.differing_cuts(result)


def check_lines(result: RoundTrips) -> Iterator[RenderableType]:
    for row in result.rows:
        if isinstance(row, Failed):
            yield _failure(row)
        else:
            outcome = "exact" if row.exact else f"not exact: {words.losses_in_words(row.losses)}"
            yield Text.assemble((visible(row.tokenizer), "bold"), "  ", (outcome, _COLORS[words.tone(row)]))
            sides = [
                (label, Text.assemble(same, (rest, "underline")))
                for label, same, rest in words.excerpt_sides(row)
            ]
            yield _facts([*words.verdict_facts(row), *sides])
        yield ""
    verdicts = [row for row in result.rows if isinstance(row, Verdict)]
    if len(result.texts) > 1:
        names = short_names([row.tokenizer for row in verdicts])
        for start in range(0, len(verdicts), _GRID_COLUMNS):
            columns = slice(start, start + _GRID_COLUMNS)
            grid = _table("Probe", *names[columns])
            for trips in zip(*(row.probes for row in verdicts[columns]), strict=True):
                grid.add_row(
                    trips[0].probe, *(Text(words.worst_loss(t), _COLORS[words.tone(t)]) for t in trips)
                )
            yield grid
            yield ""
    yield f"Exact: {sum(row.exact for row in verdicts)} of {pluralize(len(result.rows), 'tokenizer')}."


def diff_lines(result: Difference) -> Iterator[RenderableType]:
    yield _facts(
        [("First", visible(result.first)), ("Second", visible(result.second)), *words.setup_facts(result)]
    )
    for example in result.examples:
        yield ""
        yield Text(f"{pluralize(example.count, 'text')}: {words.group_title(example)}", "bold")
        yield _facts(
            [
                ("Shortest", f"{quoted(example.original)} in {words.origin(example)}"),
                ("Reduced", quoted(example.text)),
                ("First", _with_ids(example.first_tokens)),
                ("Second", _with_ids(example.second_tokens)),
            ]
        )
    for title, sides in words.chat_sides(result):
        yield from ("", Text(title, "bold"), _facts(sides))
    yield ""
    yield from (Text(visible(note)) for note in result.notes)
    if result.not_shown:
        yield f"Not shown: {pluralize(result.not_shown, 'text')} in other groups."
    yield Text(words.diff_headline(result), _COLORS[words.diff_tone(result)])
    if numbering := words.diff_numbering(result):
        yield numbering
    if unreachable := words.diff_unreachable(result):
        yield f"{unreachable} List them with: tokviz vocab --kind unreachable -t SOURCE"
    if chats := words.diff_chats(result):
        yield Text(chats, _COLORS["warn"])


def languages_lines(result: Costs, by_premium: bool) -> Iterator[RenderableType]:
    _, highest = words.PREMIUM.span(result.by_tokenizer)
    several = len(result.by_tokenizer) > 1
    for costs in result.by_tokenizer:
        table = _table("Language", *(measure.title for measure in words.MEASURES), "", "")
        for column in table.columns[1:-2]:
            column.justify = "right"
        for cost in sorted(costs, key=lambda cost: (cost.flagged, cost.tokens)) if by_premium else costs:
            bar = "█" * round(_BAR * (cost.premium or 0) / (highest or 1))
            figures = [measure.text(cost) for measure in words.MEASURES]
            table.add_row(
                visible(cost.name),
                *figures,
                Text(bar, "dim" if cost.flagged else "blue"),
                _remark(cost, several),
            )
        yield Text(visible(costs[0].tokenizer), "bold")
        yield table
        yield ""
    yield from map(_failure, result.failed)
    if result.by_tokenizer:
        yield f"Premium: tokens over those of {visible(result.by_tokenizer[0][0].name)}."
        if any(cost.flagged for costs in result.by_tokenizer for cost in costs):
            yield f"Lost: this share of the characters {words.FLAG_NOTE}."
        if result.model_translated:
            yield SAMPLE_NOTE


def _remark(cost: Cost, several: bool) -> Text:
    if cost.flagged:
        return Text(f"{words.percent(cost.lost_ratio)} lost", _COLORS["bad"])
    return Text("cheapest" * (cost.cheapest and several), _COLORS["good"])


def _with_ids(tokens: Tokens) -> Text:
    return Text.assemble(tokens_text(tokens), "  ", (str(tokens.ids.tolist()), "dim"))


def _failure(row: Failed) -> Text:
    return Text.assemble(
        (visible(row.tokenizer), "bold"), "  ", (f"failed: {visible(row.error)}", _COLORS["bad"])
    )


def _table(*header: str) -> Table:
    table = Table(box=None, pad_edge=False)
    for title in header:
        table.add_column(Text(title), overflow="fold")
    return table


def _facts(facts: Iterable[Sequence[RenderableType]]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for label, value in facts:
        table.add_row(f"  {label}", value)
    return table
