"""Put the page, our own routes and the guard together, and start Gradio."""

import threading
from contextlib import suppress

from starlette.middleware import Middleware

from tokviz.loading.access import Access
from tokviz.loading.load import default_tokenizer
from tokviz.runtime.errors import InputError, TokvizError
from tokviz.runtime.settings import Settings
from tokviz.web import app, cleanup, gradio_compat
from tokviz.web.http import files, pwa
from tokviz.web.http.guard import Guard
from tokviz.web.messages import log_failure
from tokviz.web.viewer import routes as viewer
from tokviz.web.viewer.drawing import text_drawing


def launch(settings: Settings, host: str, port: int, key: str | None) -> str:
    """The page's address. The server runs on in a thread."""
    blocks = app.build(settings).queue(api_open=False, max_size=settings.max_queued_requests)
    gradio_compat.adapt(blocks, lambda error: log_failure(error, settings))
    appearance = app.appearance()
    appearance["head"] = appearance.get("head", "") + pwa.HEAD
    try:
        _, url, _ = blocks.launch(
            **appearance,
            server_name=host,
            server_port=port,
            prevent_thread_lock=True,
            quiet=True,
            pwa=True,
            favicon_path=pwa.ICON,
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
                "routes": [*viewer.routes(), *pwa.routes(), *files.routes(settings)],
                "lifespan": cleanup.lifespan(blocks, settings),
            },
        )
    except OSError as error:
        raise InputError(f"The server did not start on port {port}. Try again, or another --port.") from error
    # While the browser fetches the page's scripts, the server has nothing else to do.
    threading.Thread(target=_warm_up, args=(settings,), daemon=True).start()
    return url


def _warm_up(settings: Settings) -> None:
    tokenizer, _ = default_tokenizer(Access(settings))
    with suppress(TokvizError):  # The page will meet the same error, and show it.
        text_drawing(tokenizer.encode("Green tea 🍵"))
