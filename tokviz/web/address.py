"""Give a local server's address, which holds its key, to its owner and to nobody else."""

import html
import os
import stat
import sys
import tempfile
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path

_SECONDS_TO_OPEN = 60


def make_log_private() -> None:
    """Take away others' access to the file that standard output goes to, if it goes to one."""
    with suppress(OSError):
        mode = os.fstat(sys.stdout.fileno()).st_mode
        if sys.platform != "win32" and stat.S_ISREG(mode):
            os.fchmod(sys.stdout.fileno(), mode & stat.S_IRWXU)


def is_desktop_terminal() -> bool:
    """Return whether a person started tokviz on a machine whose screen they see."""
    if not sys.stdout.isatty() or "SSH_CONNECTION" in os.environ:
        return False
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return sys.platform in ("darwin", "win32") or bool(has_display)


def open_in_browser(address: str) -> None:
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
