"""The page's markup and styles, which live in `static/`."""

import json
from pathlib import Path
from typing import Any

from tokviz.report.html import SHARED_SHEETS

STATIC = Path(__file__).parent / "static"


def asset(name: str) -> str:
    return (STATIC / name).read_text("utf-8")


def script(name: str) -> dict[str, Any]:
    """The arguments that have a `gr.HTML` call the `start` function of `static/NAME.js`."""
    return {"js_on_load": asset("on_load.js"), "module": f"{name}.js"}


def listener_script(module: str, function: str, *arguments: Any) -> str:
    """A listener's `js`: a function of `static/MODULE.js`, given these arguments, then the inputs."""
    imported = f'await import(new URL("tokviz/{module}.js", document.baseURI))'
    return f"async (...values) => ({imported}).{function}(...{json.dumps(arguments)}, values)"


def module_preloads() -> str:
    """Links that fetch the first screen's modules all at once, and not import by import."""
    patterns = ("viewer.js", "masthead.js", "storage.js", "viewer/**/*.js", "picker/*.js")
    paths = [path for pattern in patterns for path in sorted(STATIC.glob(pattern))]
    names = (path.relative_to(STATIC).as_posix() for path in paths)
    return "".join(f'<link rel="modulepreload" href="tokviz/{name}">' for name in names)


def page_styles() -> str:
    """Every style sheet, the shared ones first so that a tab's own can override them."""
    own = [*sorted(STATIC.glob("*.css")), *sorted(STATIC.glob("*/*.css"))]
    sheets = dict.fromkeys([*SHARED_SHEETS, STATIC / "page.css", *own])
    return "\n".join(sheet.read_text("utf-8") for sheet in sheets)
