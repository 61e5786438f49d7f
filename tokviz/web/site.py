"""What every tab shares: the settings, loading, and pickers that know this browser's tokenizers."""

from dataclasses import replace
from typing import Any

import gradio as gr

from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.access import Access
from tokviz.loading.load import load_with
from tokviz.loading.uploads import label
from tokviz.runtime.settings import Settings
from tokviz.web.assets import asset, script
from tokviz.web.gradio_compat import callers_settings


def scripted(name: str, value: Any = "", **options: Any) -> gr.HTML:
    """The markup of `static/NAME.html`, brought to life by the `start` function of `static/NAME.js`."""
    markup = asset(f"{name}.html")
    return gr.HTML(value, html_template=markup, apply_default_css=False, **script(name), **options)


class Site:
    """Made inside the Blocks, where it draws the masthead."""

    def __init__(self, settings: Settings) -> None:
        self._guest_settings = replace(settings, guest=True)
        # An output: a source sent here is remembered by the browser and joins every picker.
        self.new_source = scripted("masthead", elem_id="masthead")
        self.tabs: dict[str, gr.Tab] = {}

    @property
    def settings(self) -> Settings:
        """In a handler, its caller's settings. Elsewhere, a guest's, so that a slip gives nothing away."""
        return callers_settings() or self._guest_settings

    @property
    def access(self) -> Access:
        return Access(self.settings)

    def load(self, source: str) -> Tokenizer:
        return load_with(source, self.access)

    def label(self, source: str) -> str:
        """What a report calls a source. Plain text, still to be escaped."""
        return label(source, self.access)

    def picker(
        self,
        value: str | list[str] | None = None,
        *,
        label: str | None = None,
        follows_viewer: bool = False,
        **layout: Any,
    ) -> gr.HTML:
        """The viewer's picker. Its value is a source, or with a list as `value`, a list of sources.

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
