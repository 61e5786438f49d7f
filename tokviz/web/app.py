"""Build the page from its five tabs, put the guard and our own routes around it, and launch Gradio."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import gradio as gr
from starlette.middleware import Middleware

from tokviz.loading.access import Access
from tokviz.loading.load import default_tokenizer
from tokviz.report.html import SHARED_SHEETS
from tokviz.runtime import store
from tokviz.runtime.errors import InputError, TokvizError
from tokviz.runtime.settings import Settings
from tokviz.web import gradio_compat
from tokviz.web.http import files
from tokviz.web.http.guard import Guard
from tokviz.web.messages import log_failure
from tokviz.web.site import STATIC, Site, asset
from tokviz.web.tabs import compare, dataset, layout, tokenize, train, vocabulary
from tokviz.web.viewer.drawing import text_drawing
from tokviz.web.viewer.routes import viewer_routes

TABS = {
    "tokenize": tokenize,
    "compare": compare,
    "dataset": dataset,
    "vocabulary": vocabulary,
    "train": train,
}


def build(settings: Settings) -> gr.Blocks:
    """Return the page: a masthead, the tabs and the API."""
    with gr.Blocks(title="tokviz", fill_width=True, analytics_enabled=False) as blocks:
        site = Site(settings)
        with gr.Tabs(elem_id="tabs"):
            for name, tab in TABS.items():
                with gr.Tab(name.capitalize(), id=name, elem_id=f"{name}-tab"):
                    tab.build(site)
        layout.keep_texts(blocks)
        tokenize.publish_api(site)
    return blocks


def launch(settings: Settings, host: str, port: int, key: str | None) -> str:
    """Start the server in a thread, and return the page's address."""
    blocks = build(settings).queue(api_open=False, max_size=settings.max_queued_requests)
    gradio_compat.adapt(blocks, lambda error: log_failure(error, settings))
    try:
        _, url, _ = blocks.launch(
            theme=_theme(),
            css=_page_styles(),
            head=module_preloads() + asset("pwa/head.html"),
            server_name=host,
            server_port=port,
            prevent_thread_lock=True,
            quiet=True,
            pwa=True,
            favicon_path=STATIC / "pwa" / "icon-192.png",
            footer_links=["api"],
            max_file_size=settings.max_upload_bytes,
            state_session_capacity=settings.max_sessions,
            # Each of these could be turned on by a GRADIO_* variable, and would get around the guard.
            share=False,
            ssr_mode=False,
            mcp_server=False,
            num_workers=0,
            run_history=False,
            enable_monitoring=False,
            app_kwargs={
                "middleware": [Middleware(Guard, settings, key)],
                "routes": [*viewer_routes(), *files.routes(settings)],
                "lifespan": _lifespan(blocks, settings),
            },
        )
    except OSError as error:
        raise InputError(f"The server did not start on port {port}. Try again, or another --port.") from error
    # While the browser fetches the page's scripts, the server has nothing else to do.
    threading.Thread(target=_warm_up, args=(settings,), daemon=True).start()
    return url


def _warm_up(settings: Settings) -> None:
    """Load the default tokenizer and draw a text, so that the first visitor does not wait for that."""
    tokenizer, _ = default_tokenizer(Access(settings))
    with suppress(TokvizError):  # The page will meet the same error, and show it.
        text_drawing(tokenizer.encode("Green tea 🍵"))


def _lifespan(blocks: gr.Blocks, settings: Settings) -> Callable[[Any], Any]:
    """Return the app's lifespan, during which unread answers and expired files are removed."""
    chores = (
        gradio_compat.UnreadAnswers(blocks).drop,
        gradio_compat.forget_upload_progress,
        lambda: asyncio.to_thread(store.remove_expired, settings),
    )

    @asynccontextmanager
    async def cleaning(_app: Any) -> AsyncIterator[None]:
        task = asyncio.create_task(clean_forever(chores, settings))
        yield
        task.cancel()

    return cleaning


async def clean_forever(chores: Sequence[Callable[[], Awaitable[None]]], settings: Settings) -> None:
    """Run the chores at intervals. One that fails stops neither the others nor its own next round."""
    while True:
        await asyncio.sleep(min(settings.answer_seconds, settings.upload_seconds))
        for chore in chores:
            try:
                await chore()
            except Exception as error:
                log_failure(error, settings)


def _theme() -> gr.themes.Base:
    """Return Gradio's theme in the palette of tokens.css, with the system's fonts."""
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


def module_preloads() -> str:
    """Return links that fetch the first screen's modules all at once, and not import by import."""
    patterns = ("viewer.js", "masthead.js", "storage.js", "viewer/**/*.js", "picker/*.js")
    paths = [path for pattern in patterns for path in sorted(STATIC.glob(pattern))]
    names = (path.relative_to(STATIC).as_posix() for path in paths)
    return "".join(f'<link rel="modulepreload" href="tokviz/{name}">' for name in names)


def _page_styles() -> str:
    """Return every style sheet, the shared ones first so that a tab's own can override them."""
    own = [*sorted(STATIC.glob("*.css")), *sorted(STATIC.glob("*/*.css"))]
    sheets = dict.fromkeys([*SHARED_SHEETS, STATIC / "page.css", *own])
    return "\n".join(sheet.read_text("utf-8") for sheet in sheets)
