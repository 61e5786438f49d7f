"""The page's markup and styles, which live in `static/`."""

from pathlib import Path

STATIC = Path(__file__).parent / "static"


def asset(name: str) -> str:
    return (STATIC / name).read_text("utf-8")


def page_styles() -> str:
    """Every style sheet, the shared ones first so that a tab's own can override them."""
    shared = ["tokens.css", "page.css"]
    own = sorted({path.name for path in STATIC.glob("*.css")} - set(shared))
    return "\n".join(map(asset, shared + own))
