"""Start the page's server and keep it running."""

import os
import signal
import socket
import tempfile
import time
from contextlib import suppress

from tokviz.core.errors import InputError
from tokviz.core.settings import Settings


def serve(settings: Settings) -> None:
    """Serve until Ctrl+C or SIGTERM. Uploads and downloads go when the server does."""
    port = _free_port(settings.host, settings.port)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="tokviz-", ignore_cleanup_errors=True) as folder:
        os.environ["GRADIO_TEMP_DIR"] = os.path.realpath(folder)
        os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
        url = _launch(settings, port)
        print(
            f"tokviz is at {url} ({'public' if settings.public else 'local'} mode). Ctrl+C stops it.",
            flush=True,
        )
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(3600)


def _launch(settings: Settings, port: int) -> str:
    from tokviz.web import app

    _, url, _ = app.build(settings).launch(
        **app.appearance(),
        server_name=settings.host,
        server_port=port,
        prevent_thread_lock=True,
        quiet=True,
        share=False,
        ssr_mode=False,
        mcp_server=False,
        run_history=False,
        enable_monitoring=False,
        footer_links=["api"],
        max_file_size=settings.max_upload_bytes,
    )
    return url


def _free_port(host: str, port: int) -> int:
    try:
        with socket.create_server((host, port)) as listener:
            return listener.getsockname()[1]
    except OSError as error:
        raise InputError(f"tokviz cannot listen on {host}:{port}: {error.strerror}.") from error
