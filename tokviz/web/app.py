"""The page: five tabs under one masthead."""

import traceback
from importlib import import_module
from typing import Any

import gradio as gr

from tokviz.core.settings import Settings
from tokviz.render.assets import page_styles
from tokviz.web.site import Site

TABS = ("tokenize", "compare", "dataset", "vocabulary", "train")


def build(settings: Settings) -> gr.Blocks:
    with gr.Blocks(title="tokviz", fill_width=True, analytics_enabled=False) as blocks:
        site = Site(settings)
        with gr.Tabs(elem_id="tabs"):
            for name in TABS:
                with gr.Tab(name.capitalize(), id=name, elem_id=f"{name}-tab"):
                    _build(f"{name}_tab", site)
        site.keep_pickers_fresh()
        _build("api", site)
    return blocks


def _build(module: str, site: Site) -> None:
    try:
        import_module(f"tokviz.web.{module}").build(site)
    except ModuleNotFoundError as error:
        print(error)
    except Exception:
        traceback.print_exc()


def appearance() -> dict[str, Any]:
    """The arguments of `launch` that say how the page looks."""
    return {"theme": _theme(), "css": page_styles()}


def _theme() -> gr.themes.Base:
    """Gradio's components in the palette of tokens.css, with the system's fonts."""
    shared = {
        "body_text_color": "var(--tv-ink)",
        "body_text_color_subdued": "var(--tv-muted)",
        "background_fill_primary": "var(--tv-paper)",
        "background_fill_secondary": "var(--tv-shade)",
        "block_background_fill": "var(--tv-paper)",
        "block_info_text_color": "var(--tv-muted)",
        "block_label_text_color": "var(--tv-muted)",
        "block_title_text_color": "var(--tv-muted)",
        "border_color_primary": "var(--tv-line)",
        "input_background_fill": "var(--tv-paper)",
        "input_placeholder_color": "var(--tv-muted)",
        "link_text_color": "var(--tv-accent)",
        "button_primary_background_fill": "*primary_600",
        "button_primary_background_fill_hover": "*primary_700",
        "button_secondary_background_fill": "var(--tv-shade)",
        "button_secondary_background_fill_hover": "var(--tv-line)",
    }
    return gr.themes.Default(
        primary_hue="indigo",
        neutral_hue="slate",
        font=["system-ui", "sans-serif"],
        font_mono=["ui-monospace", "Menlo", "Consolas", "DejaVu Sans Mono", "monospace"],
    ).set(
        **shared,
        **{f"{name}_dark": value for name, value in shared.items()},
        body_background_fill="#ffffff",
        body_background_fill_dark="#11141b",
        block_radius="10px",
        button_large_text_size="*text_md",
        layout_gap="12px",
    )
