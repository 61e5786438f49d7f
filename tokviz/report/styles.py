"""The style sheets of tokens and reports, which the page and a notebook both need."""

from pathlib import Path

_NAMES = ("../picture/tokens.css", "parts.css", "results.css", "summary.css")
SHARED_SHEETS = [Path(__file__).parent / name for name in _NAMES]
