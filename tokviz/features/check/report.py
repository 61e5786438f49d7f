"""How round trips read: a card for each tokenizer, and a grid of tokenizers by probes."""

import unicodedata
from collections.abc import Mapping
from dataclasses import replace

import regex

from tokviz.core.findings import worst_first
from tokviz.features.check.check import OWN_TEXT, Excerpt, RoundTrips, Trip, Verdict
from tokviz.features.compare.each_tokenizer import Failed, short_names
from tokviz.features.compare.report import (
    NOTEBOOK_TOKENIZERS,
    Record,
    failure_notice,
    only_the_first,
    records_csv,
    row_records,
)
from tokviz.picture.marks import loss_tone
from tokviz.picture.visible import escape, visible
from tokviz.report.blocks import (
    HTML,
    PAGE,
    TERMINAL,
    Block,
    Column,
    Facts,
    Group,
    Inline,
    Link,
    Only,
    Paragraph,
    Section,
    Span,
    Table,
    viewer_link,
)
from tokviz.runtime.wording import and_more, percent, pluralize

_SIGNS = {"good": "✓ ", "warn": "≈ ", "bad": "✕ "}
_MARKER = regex.compile(r"(\\(?:[nrt]|x\w{2}|u\w{4}|U\w{8})|<[\w|/]+>|\[[A-Z]+\]|⟨end⟩)", regex.ASCII)
_TERMINAL_COLUMNS = 6  # More tokenizers go in a further grid.
_CHARACTERS_LISTED = 40
_LONGEST_LINKED = 4_000  # Characters. Of a longer text, a link opens the part around the first difference.


def check_report(result: RoundTrips, labels: Mapping[str, str] | None = None) -> Block:
    """Return the report. `labels` has what to call each source, since an upload's is a random string."""
    label_of = {row.tokenizer: row.tokenizer for row in result.rows} | dict(labels or {})
    cards = [_card(replace(row, tokenizer=label_of[row.tokenizer])) for row in result.rows]
    verdicts = [row for row in result.rows if isinstance(row, Verdict)]
    names = short_names([label_of[row.tokenizer] for row in verdicts])
    tally = f"Exact: {sum(row.exact for row in verdicts)} of {pluralize(len(result.rows), 'tokenizer')}."

    title: Inline = [tally, " A cell names the worst loss", Only(PAGE, ", and opens the text"), "."]
    whole_grid = Section(title, _grid(result, verdicts, names)) if verdicts else None
    narrow_grids = [
        _grid(result, verdicts[at : at + _TERMINAL_COLUMNS], names[at : at + _TERMINAL_COLUMNS])
        for at in range(0, len(verdicts), _TERMINAL_COLUMNS)
    ]
    return [
        Group([Only(HTML, whole_grid), Group(cards, "tv-stack")], "tv-check"),
        Only(TERMINAL, [narrow_grids if len(result.texts) > 1 else None, Paragraph(tally)]),
    ]


def check_notebook_report(result: RoundTrips) -> Block:
    """Return the report of the first tokenizers, since a notebook saves what it draws."""
    return [
        only_the_first(NOTEBOOK_TOKENIZERS, len(result.rows), "tokenizers"),
        check_report(replace(result, rows=result.rows[:NOTEBOOK_TOKENIZERS])),
    ]


def check_json(result: RoundTrips) -> list[Record]:
    return row_records(result.rows, Verdict)


def check_csv(result: RoundTrips) -> str:
    """Return a row for each tokenizer. Each probe has a column, which holds `exact` or its losses."""
    records = check_json(result)
    for record in records:
        excerpt = record["excerpt"]
        record["written"] = excerpt and excerpt.before + excerpt.written
        record["came_back"] = excerpt and excerpt.before + excerpt.came_back
        record |= dict.fromkeys(result.texts)
        record |= {trip.probe: trip.losses or "exact" for trip in record["probes"] or ()}
    return records_csv(records, leave_out=("excerpt", "probes"))


def _grid(result: RoundTrips, verdicts: list[Verdict], names: list[str]) -> Block:
    rows: list[list[Inline]] = [
        [probe, *(_cell(row.tokenizer, row.probes[index], text) for row in verdicts)]
        for index, (probe, text) in enumerate(result.texts.items())
    ]
    return Table([Column("Probe", header=True), *map(Column, names)], rows, css="tv-probes")


def _cell(source: str, trip: Trip, text: str) -> Inline:
    """Return a round trip's worst loss, as a link to its text."""
    if len(text) > _LONGEST_LINKED:
        start = max((trip.first_difference or 0) - _LONGEST_LINKED // 10, 0)
        text = text[start : start + _LONGEST_LINKED]
    tone, worst = loss_tone(trip.losses), next(iter(worst_first(trip.losses)), "exact")
    badge = Span([Only(HTML, _SIGNS[tone]), worst], tone, badge=True, title=_loss_counts(trip.losses))
    return Link(badge, viewer_link([source], text=text), keep_text=True)


def _card(row: Verdict | Failed) -> Block:
    if isinstance(row, Failed):
        return failure_notice(row)
    unknown = "none" if row.unknown_token is None else f"{row.unknown_token}, id {row.unknown_id}"
    facts: list[tuple[Inline, Inline]] = [
        ("Algorithm", f"{row.algorithm}, run by {row.library}"),
        ("Byte tokens", str(row.byte_tokens)),
        ("Unknown token", unknown),
        ("Unknown ratio", percent(row.unknown_ratio)),
        ("Tokens", f"{row.count:,}"),
    ]
    if row.missing_characters:
        facts.append(("Cannot represent", _character_list(row.missing_characters)))
    if row.changed_characters:
        facts.append(("Always changes", _character_list(row.changed_characters)))
    if row.excerpt:
        probe = "" if row.excerpt.probe == OWN_TEXT else f" of the probe “{row.excerpt.probe}”"
        facts.append(("First difference", f"at character {row.first_difference:,}{probe}"))
        facts += _excerpt_facts(row.excerpt)
    tone = loss_tone(row.losses)
    outcome: Inline = [
        Only(HTML, _SIGNS[tone]),
        None if row.exact else Only(TERMINAL, "not exact: "),
        _loss_counts(row.losses),
    ]
    name = Span(row.tokenizer, strong=True)
    return Section(name, Facts(facts), aside=Span(outcome, tone, badge=True), css="cmp-verdict")


def _loss_counts(losses: Mapping[str, int]) -> str:
    return ", ".join(f"{losses[kind]:,} {kind}" for kind in worst_first(losses)) or "exact"


def _excerpt_facts(excerpt: Excerpt) -> list[tuple[Inline, Inline]]:
    """Return the text and what came back, each marked from the first difference on."""
    sides = {"Text": excerpt.written, "Came back": excerpt.came_back}
    look_alike = len({unicodedata.normalize("NFKC", rest)[:1] for rest in sides.values()}) == 1
    facts: list[tuple[Inline, Inline]] = []
    for label, rest in sides.items():
        marked = Span(_with_markers_whole(_with_start_spelled_out(rest, look_alike)), mark=True)
        line: Inline = [_with_markers_whole(visible(excerpt.before)), marked]
        facts.append((label, Span(line, mono=True, verbatim=True, isolate=True, css="cmp-side")))
    return facts


def _with_markers_whole(text: str) -> Inline:
    """Isolate each escape and special token, which right-to-left text around it would tear apart."""
    parts = _MARKER.split(text)
    return [Span(part, isolate=True) if index % 2 else part for index, part in enumerate(parts)]


def _with_start_spelled_out(rest: str, look_alike: bool) -> str:
    r"""Return `rest` with its start as an escape if it is a space or a mark, or looks like the other side's.

    >>> print(_with_start_spelled_out(" tea", False), _with_start_spelled_out("été", True))
    ␣tea \xe9té
    """
    if not rest:
        return "⟨end⟩"
    first = regex.findall(r"\X", rest)[0] if look_alike else rest[0]
    spelled = "␣" if first == " " else "".join(map(escape if look_alike else _character, first))
    return spelled + visible(rest[len(first) :])


def _character_list(characters: str) -> str:
    """Return the first of the characters: those that can be read, then those that need an escape."""
    listed = sorted(map(_character, characters), key=lambda each: len(each) > 1)[:_CHARACTERS_LISTED]
    return and_more(listed, len(characters), " ")


def _character(character: str) -> str:
    """Return a character that is to stand alone: a mark, a control or a space becomes an escape."""
    return escape(character) if unicodedata.category(character)[0] in "MCZ" else visible(character)
