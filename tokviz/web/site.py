"""What every tab shares: the caller's settings, loading, tokenizer pickers, and the scripts in `static/`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import gradio as gr

from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.access import Access
from tokviz.loading.load import load_with
from tokviz.loading.uploads import label
from tokviz.runtime.settings import Settings
from tokviz.web.gradio_compat import callers_settings

STATIC = Path(__file__).parent / "static"
# For every listener: Gradio draws no progress of its own, and publishes no endpoint.
QUIET: dict[str, Any] = {"show_progress": "hidden", "api_visibility": "private"}


class Site:
    """What a tab is built with. Make it inside the Blocks, where it draws the masthead."""

    def __init__(self, settings: Settings) -> None:
        self._guest_settings = replace(settings, guest=True)
        # An output: a source sent here is remembered by the browser and joins every picker.
        self.new_source = scripted("masthead", elem_id="masthead")

    @property
    def settings(self) -> Settings:
        """The caller's settings in a handler. Elsewhere a guest's, so that a slip gives nothing away."""
        return callers_settings() or self._guest_settings

    @property
    def access(self) -> Access:
        return Access(self.settings)

    def load(self, source: str) -> Tokenizer:
        return load_with(source, self.access)

    def label(self, source: str) -> str:
        """Return what a report calls a source, as plain text."""
        return label(source, self.access)

    def picker(
        self,
        value: str | list[str] | None = None,
        *,
        label: str | None = None,
        follows_viewer: bool = False,
        **layout: Any,
    ) -> gr.HTML:
        """Return a tokenizer picker. Its value is a source, or a list of them if `value` is a list.

        A `label` is shown inside it. With `follows_viewer` it takes the viewer's first tokenizer until the
        user picks another here. `.change` fires for a new value, and `.select` when it first comes into view
        or its tokenizer has been trained anew.
        """
        return scripted(
            "picker/field",
            self.settings.tokenizer if value is None else value,
            label=label or ("Tokenizers" if isinstance(value, list) else "Tokenizer"),
            captioned=label is not None,
            follows_viewer=follows_viewer,
            **layout,
        )


def scripted(name: str, value: Any = "", **options: Any) -> gr.HTML:
    """Return a `gr.HTML` with the markup of `static/NAME.html`, run by `start` of `static/NAME.js`."""
    markup = asset(f"{name}.html")
    return gr.HTML(value, html_template=markup, apply_default_css=False, **script(name), **options)


def script(name: str) -> dict[str, Any]:
    """Return the arguments that make a `gr.HTML` call the `start` function of `static/NAME.js`."""
    return {"js_on_load": asset("on_load.js"), "module": f"{name}.js"}


def listener_script(module: str, function: str, *arguments: Any) -> str:
    """Return a listener's `js`, a call of a function in `static/MODULE.js` with `arguments` and inputs."""
    imported = f'await import(new URL("tokviz/{module}.js", document.baseURI))'
    return f"async (...values) => ({imported}).{function}(...{json.dumps(arguments)}, values)"


def asset(name: str) -> str:
    """Return the text of a file in `static/`."""
    return (STATIC / name).read_text("utf-8")
