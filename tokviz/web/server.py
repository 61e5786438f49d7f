"""Start the page's server, give its address (which holds the key) to its owner alone, and wait."""

import errno
import gc
import html
import os
import signal
import socket
import stat
import sys
import tempfile
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from tokviz.runtime import store
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import Settings, on_space
from tokviz.runtime.workers import pool
from tokviz.web.http.key import server_key

_PRIVATE_NETWORKS = "127.0.0.0/8,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,::1,fc00::/7"

_SECONDS_TO_OPEN = 60


def serve(settings: Settings, browser: bool) -> None:
    """Serve until Ctrl+C, SIGTERM or the terminal's end. Uploads and downloads go when the server does."""
    host = f"[{settings.host.strip('[]')}]" if ":" in settings.host else settings.host
    port = _free_port(host, settings.port)
    key = server_key() if settings.trust.takes_key else None
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it.
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    with store.temporary_entries() as folder:
        _prepare_environment(folder)
        # Start-up makes a million objects that stay. Scanning them slows it, and later stalls keystrokes.
        gc.disable()
        from tokviz.web.app import launch

        url = launch(settings, host, port, key)
        gc.freeze()
        gc.enable()
        if key:
            url += f"?key={quote(key, safe='')}"
            _make_log_private()
        with suppress(KeyboardInterrupt):
            print(f"tokviz is at {url} ({settings.trust.mode} mode). Ctrl+C stops it.", flush=True)
            if key and browser and _is_desktop_terminal():
                _open_in_browser(url)
            while True:
                time.sleep(3600)
        pool.shut_down()


def _prepare_environment(folder: Path) -> None:
    """Set the options that Gradio and uvicorn take only from variables, some of them on import."""
    if on_space():
        # A Space's proxies are on private networks; the visitor is the last other X-Forwarded-For entry.
        os.environ.setdefault("FORWARDED_ALLOW_IPS", _PRIVATE_NETWORKS)
        # Seeing a Space, Gradio would start a code reloader, and its page would call the Hub.
        os.environ.pop("SYSTEM", None)
    os.environ.update(
        GRADIO_TEMP_DIR=str(folder),
        GRADIO_ANALYTICS_ENABLED="False",
        HF_HUB_DISABLE_TELEMETRY="1",
        # Even with monitoring off, Gradio would sum up its last 10,000 events with pandas after each one.
        GRADIO_ANALYTICS_MAX_EVENTS="1",
        GRADIO_ANALYTICS_CACHE_FREQUENCY=str(2**62),
    )


def _free_port(host: str, port: int) -> int:
    """Return `port` if it can be listened on, or any free one for 0.

    It is tried here, since Gradio takes seconds to import and then calls every failure a busy port.
    """
    if not 0 <= port <= 65535:
        raise InputError(f"There is no port {port}. Choose one from 1 to 65535, or 0 for any free one.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        with socket.create_server((host.strip("[]"), port), family=family) as listener:
            return listener.getsockname()[1]
    except (OSError, TypeError) as error:  # A name that cannot be encoded is a TypeError.
        code = getattr(error, "errno", None)
    if code == errno.EADDRINUSE:
        raise InputError(
            f"Port {port} is in use, perhaps by another tokviz. Stop that, or choose another --port."
        )
    if code == errno.EACCES:
        raise InputError(f"This user may not listen on port {port}. Choose another --port, above 1023.")
    raise InputError(
        f"{host.strip('[]')} is not an address of this machine. "
        "Give --host 127.0.0.1 for yourself or 0.0.0.0 for everyone, and the port with --port."
    )


def _make_log_private() -> None:
    """Take away others' access to the file that standard output goes to, if it goes to one."""
    with suppress(OSError):
        mode = os.fstat(sys.stdout.fileno()).st_mode
        if sys.platform != "win32" and stat.S_ISREG(mode):
            os.fchmod(sys.stdout.fileno(), mode & stat.S_IRWXU)


def _is_desktop_terminal() -> bool:
    """Return whether a person started tokviz on a machine whose screen they see."""
    if not sys.stdout.isatty() or "SSH_CONNECTION" in os.environ:
        return False
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return sys.platform in ("darwin", "win32") or bool(has_display)


def _open_in_browser(address: str) -> None:
    """Open the address by way of a private file, since every account can read a command's arguments.

    The file lies in the home folder, because a sandboxed browser, such as Ubuntu's, sees no other. It is
    removed after a minute, when this returns.
    """
    with suppress(OSError), tempfile.TemporaryDirectory(prefix="tokviz-opening-", dir=Path.home()) as folder:
        page, link = Path(folder, "tokviz.html"), html.escape(address)
        page.write_text(
            f'<meta http-equiv="refresh" content="0; url={link}"><a href="{link}">Open tokviz</a>'
        )
        # Some browsers' commands return only when the browser is closed.
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        time.sleep(_SECONDS_TO_OPEN)
