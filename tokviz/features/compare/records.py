"""What `--json` prints, and the tables that are saved as CSV."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from tokviz.features.check.check import RoundTrips, Verdict
from tokviz.features.compare import words
from tokviz.features.compare.compare import Comparison, Side
from tokviz.features.compare.each_tokenizer import Failed
from tokviz.features.diff.diff import Difference, Example
from tokviz.features.languages.languages import Cost, Costs
from tokviz.picture.visible import visible
from tokviz.report.export import csv_text

Record = dict[str, Any]


def compare_json(result: Comparison) -> list[Record]:
    records = _records(result.rows, Side)
    for record in records:
        tokens = record.pop("tokens")
        record |= {name: None if tokens is None else getattr(tokens, name) for name in ("ids", "pieces")}
    return records


def compare_csv(result: Comparison) -> str:
    return _csv(_records(result.rows, Side), leave_out="tokens")


def check_json(result: RoundTrips) -> list[Record]:
    return _records(result.rows, Verdict)


def check_csv(result: RoundTrips) -> str:
    """One row per tokenizer. Each probe has a column, which holds `exact` or its losses."""
    records = check_json(result)
    for record in records:
        excerpt, trips = record["excerpt"], {trip.probe: trip for trip in record["probes"] or ()}
        record["written"] = excerpt and excerpt.before + excerpt.written
        record["came_back"] = excerpt and excerpt.before + excerpt.came_back
        record |= {name: trips[name].losses or "exact" if trips else None for name in result.texts}
    return _csv(records, leave_out="excerpt probes")


def diff_json(result: Difference) -> Record:
    return vars(result) | {"examples": list(map(_example, result.examples))}


def diff_csv(result: Difference, empty: bool = False) -> str:
    """A row a group, each with the verdict. Without groups, one row with a count of 0 holds it.

    Scripts take a file without rows for agreement, so the command line asks for an `empty` one then.
    """
    sides = [f"{side}_{what}" for side in ("first", "second") for what in ("ids", "pieces")]
    blank = dict.fromkeys(
        [each.name for each in fields(Example) if not each.name.endswith("_tokens")] + sides
    )
    verdict = {name: getattr(result, name) for name in ("first", "second", "same", "texts", "differing")}
    sentences = " ".join(filter(None, [words.diff_headline(result), words.diff_chats(result)]))
    verdict |= {"verdict": sentences, "added_tokens": words.added_in_words(result)}
    verdict["chats_differ"] = result.chats_differ
    if empty:
        return csv_text([*blank, *verdict], [])
    groups = list(map(_example, result.examples)) or [{"count": 0}]
    return _csv([blank | group | verdict for group in groups])


def languages_json(result: Costs) -> list[Record]:
    shared = {"reference": result.reference, "model_translated": result.model_translated}
    return [record | shared for record in _records(result.rows, Cost)]


def languages_csv(result: Costs) -> str:
    return _csv(languages_json(result))


def _records(rows: Iterable[Any], kind: type) -> list[Record]:
    """Every record has every key: a failed tokenizer's are null but for its name and `error`."""
    blank = dict.fromkeys([*(each.name for each in fields(kind)), "error"])
    return [
        blank | ({"tokenizer": row.tokenizer, "error": row.error} if isinstance(row, Failed) else vars(row))
        for row in rows
    ]


def _example(example: Example) -> Record:
    record = dict(vars(example))
    for side in ("first", "second"):
        tokens = record.pop(f"{side}_tokens")
        record |= {f"{side}_ids": tokens.ids.tolist(), f"{side}_pieces": tokens.pieces}
    return record


def _csv(records: list[Record], leave_out: str = "") -> str:
    header = [name for name in records[0] if name not in leave_out.split()]
    return csv_text(header, ([_cell(record[name]) for name in header] for record in records))


def _cell(value: Any) -> Any:
    if isinstance(value, dict):
        return ", ".join(f"{count} {kind}" for kind, count in value.items())
    if isinstance(value, list):
        return visible(" ".join(map(str, value)))
    return visible(value) if isinstance(value, str) else value
