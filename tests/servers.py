"""A real server in a subprocess, and Chromium, for tests and benchmarks."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).parent.parent
SERVE = (sys.executable, "-m", "tokviz", "serve")
KEY = "the-tests-own-key"
AS_OWNER = {"Authorization": f"Bearer {KEY}"}


def wait_until(condition, seconds=120):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still false after {seconds} seconds."
        time.sleep(0.02)
    return value


class Server:
    """Listens on a free loopback port. `models` is its own, empty folder of tokenizers."""

    def __init__(self, folder, command, env, cwd):
        self.models = folder / "models"
        self.models.mkdir()
        self.port = 0
        self.log_file = folder / "log.txt"
        self._command, self._cwd = command, cwd
        self._env = {name: value for name, value in os.environ.items() if not name.startswith("GRADIO_")}
        self._env |= {"TOKVIZ_MODELS": str(self.models), "TOKVIZ_KEY": KEY}
        self._env |= {name: str(value) for name, value in env.items()}

    def start(self):
        """After `stop`, it comes back on the same port."""
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                self._command,
                env={"GRADIO_SERVER_PORT": str(self.port)} | self._env,
                cwd=self._cwd,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

        def announced():
            assert self.process.poll() is None, f"The server ended:\n{self.log()}"
            return re.search(r"tokviz is at ((http://\S+:(\d+)/)\S*)", self.log())

        found = wait_until(announced)
        self.address, self.url, self.port = found[1], found[2], int(found[3])

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()

    def log(self):
        return self.log_file.read_text(encoding="utf-8", errors="replace")


@contextmanager
def running_server(*flags, env=None, command=SERVE, cwd=CHECKOUT):
    """`tokviz serve FLAGS`, with more variables in `env`. `url` ends in a slash; `address` adds the key."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        server = Server(Path(folder), [*command, *map(str, flags)], env or {}, cwd)
        try:
            server.start()
            yield server
        finally:
            server.stop()


def chromium_options():
    """The Chromium on PATH, or else Playwright's own full build."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    return {"executable_path": path} if path else {"channel": "chromium"}


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(**chromium_options()) as browser:
        yield browser
