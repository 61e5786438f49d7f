import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.loading.small import TEA
from tests.mock_hub import MockHub
from tests.servers import CHECKOUT, SERVE, running_server
from tokviz.web.site import STATIC


def failure(*flags):
    ended = subprocess.run([*SERVE, *flags], capture_output=True, text=True, cwd=CHECKOUT, timeout=120)
    assert (ended.returncode, ended.stderr.count("\n")) == (2, 1)
    return ended.stderr


def test_a_busy_port_gets_one_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in failure("--port", str(port))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--host", "http://localhost:7860"), "is not an address of this machine"),
        (("--port", "70000"), "There is no port 70000"),
    ],
)
def test_a_bad_host_or_port_gets_one_message(flags, message):
    assert message in failure(*flags)


def test_under_a_prefix_it_answers_whether_or_not_the_proxy_strips_it(visit):
    with running_server("-t", "bytes", env={"GRADIO_ROOT_PATH": "/tokviz"}) as server:
        visitor = visit(server)
        for prefix in ("", "tokviz/"):
            assert visitor.get(f"{prefix}config").json()["root"] == f"{server.url}tokviz"
            for path in ("", "tokviz/viewer.js", "tokviz/viewer/server.js", "sw.js"):
                assert (path, visitor.get(prefix + path).status_code) == (path, 200)
            assert visitor.get(f"{prefix}gradio_api/deep_link?session_hash=a").status_code == 404


@pytest.mark.parametrize(
    "name",
    [] if sys.platform == "win32" else ["SIGINT", pytest.param("SIGHUP", marks=pytest.mark.exhaustive)],
)
def test_ctrl_c_or_closing_the_terminal_ends_it_quietly_and_removes_uploads(visit, name):
    number = getattr(signal, name)
    before = signal.signal(number, signal.default_int_handler)  # An ignored signal would be inherited.
    try:
        with running_server("-t", "bytes") as server:
            upload = Path(visit(server).upload("a.txt", b"a"))
            server.process.send_signal(number)
            assert server.process.wait(120) == 0
            assert server.log().count("\n") == 1
    finally:
        signal.signal(number, before)
    assert not upload.exists()


def test_app_py_on_a_space_is_public_tokenizes_and_calls_no_other_host(public, visitor):
    assert "(public mode)" in public.log()
    assert visitor.get("config").json()["space_id"] is None  # With it, the page would call the Hub.
    assert visitor.tokenize("bytes", "hi")["ids"] == [1, 108, 109, 2]
    assert set(re.findall("Called host: (.*)", public.log())) == {"127.0.0.1"}


def test_a_system_proxy_gets_the_hubs_requests_and_not_the_servers_own(tmp_path, visit):
    """On Windows and macOS, `getproxies` gives the system's where the environment names none."""
    with MockHub() as hub, MockHub() as proxy:
        proxy.add("org/tea", {"tokenizer.json": TEA})
        script = (
            "import urllib.request as r; from tokviz.cli.main import main;"
            f"r.getproxies = lambda: r.getproxies_environment() or {{'http': '{proxy.url}'}}; main()"
        )
        env = {name: "" for name in os.environ if name.lower().endswith("_proxy")} | hub.environment(tmp_path)
        with running_server("-t", "bytes", command=(sys.executable, "-c", script), env=env) as server:
            assert proxy.requests == []
            assert visit(server).tokenize("org/tea", "green tea")["ids"] == [1, 2]
    assert hub.requests == []


@pytest.mark.exhaustive
def test_an_installed_wheel_serves_the_same_page_and_cleans_up(tmp_path, local, visit):
    source, target = tmp_path / "source", tmp_path / "installed"
    shutil.copytree(CHECKOUT / "tokviz", source / "tokviz")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, source)
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", target, source]
    subprocess.run(install, check=True)  # pip builds the wheel, and installs that.
    static = source / STATIC.relative_to(CHECKOUT)
    files = {path.relative_to(static).as_posix(): path.read_bytes() for path in static.rglob("*.*")}
    shutil.rmtree(source)
    (target / "tokviz" / "web" / "static" / "where.txt").write_text("installed")

    # Gradio starts by calling itself, which a user's proxy must not get.
    with MockHub() as proxy:
        env = {"PYTHONPATH": target, "http_proxy": proxy.url, "no_proxy": ""}
        with running_server("-t", "bytes", env=env, cwd=tmp_path) as server:
            installed, checkout = visit(server), visit(local)
            assert installed.get("tokviz/where.txt").text == "installed"
            assert {name: installed.get(f"tokviz/{name}").content for name in files} == files
            ours, theirs = installed.get("config").json(), checkout.get("config").json()
            assert [ours[key] for key in ("layout", "css", "head")] == [
                theirs[key] for key in ("layout", "css", "head")
            ]
            assert installed.tokenize("bytes", "hi")["ids"] == [1, 108, 109, 2]
            uploads = Path(installed.upload("a.txt", b"a")).parents[2]
    assert proxy.requests == []
    assert sys.platform == "win32" or not uploads.exists()  # Windows ends a process without a signal.
