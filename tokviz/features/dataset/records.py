"""What `dataset --json` prints."""

from typing import Any

from tokviz.features.dataset.summary import PERCENTILES, Dataset, Example


def dataset_json(summary: Dataset) -> dict[str, Any]:
    def place(example: Example) -> dict[str, Any]:
        return {"file": example.file, "row": example.row, "tokens": example.tokens}

    names = (
        *("rows", "bad_rows", "shapes", "tokens", "trained", "trained_share"),
        *("limit", "over_limit", "tokens_cut", "trained_cut", "unknown", "losses"),
        *("sound_rows", "unread_columns", "estimated", "estimated_rows", "engine"),
    )
    return {name: getattr(summary, name) for name in names} | {
        "percentiles": {percent: summary.limit_for(percent) for percent in PERCENTILES},
        "limit_to_keep": {percent: summary.limit_for(percent) for percent in (95, 99)},
        "histogram": [bar._asdict() for bar in summary.histogram],
        "longest": list(map(place, summary.longest)),
        "findings": [
            {
                "kind": tally.kind,
                "severity": tally.severity,
                "message": tally.message,
                "about": tally.about,
                "count": tally.count,
                "rows": [example.row for example in tally.examples],
                "examples": [place(example) | {"message": example.message} for example in tally.examples],
            }
            for tally in summary.findings
        ],
    }
