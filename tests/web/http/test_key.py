"""What a local server gives to a caller with its key, and to one without."""

import json
import os
import shutil
import socket
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from gradio_client import Client

from tests.servers import KEY, SERVE, running_server, wait_until
from tests.visitor import Visitor, refusal
from tokviz.web.http.key import server_key


@pytest.fixture(scope="module")
def local(hub, tmp_path_factory):
    earlier = len(hub.requests)
    with running_server("-t", "bytes", env=hub.environment(tmp_path_factory.mktemp("home"))) as running:
        yield running
    del hub.requests[earlier:]  # The public server's tests share the Hub, and look for uses of the token.


@pytest.fixture
def owner(local):
    with Visitor(local) as visitor:
        yield visitor


@pytest.fixture
def guest(local):
    with Visitor(local, key=None) as visitor:
        yield visitor


@pytest.fixture
def secret(tmp_path, words):
    file = tmp_path / "tokenizer.json"
    file.write_bytes(words)
    file.chmod(0o600)
    return str(file)


def ids(visitor, source):
    """The page's route and the API must agree."""
    drawn = list(visitor.draw(source, "green tea")["ids"])
    assert visitor.tokenize(source, "green tea")["ids"] == drawn
    return drawn


def refusals(visitor, source):
    return [refusal(call, source, "green tea") for call in (visitor.draw, visitor.tokenize)]


def test_without_the_key_what_is_not_the_owners_works_at_once(local, hub, guest, words):
    (local.models / "words.json").write_bytes(words)
    hub.add("anyone/open", {"tokenizer.json": words})
    assert guest.get("").status_code == 200
    for source in ("words.json", "anyone/open", guest.upload_tokenizer("tokenizer.json", words)):
        assert ids(guest, source) == [1, 2]
    assert not any(request.token for request in hub.requests if "anyone/open" in request.path)


def test_a_path_needs_the_key_even_once_the_owner_has_loaded_it(owner, guest, secret):
    assert ids(owner, secret) == [1, 2]
    said = refusals(guest, secret)
    assert all("?key=" in message for message in said)
    Path(secret).unlink()
    assert refusals(guest, secret) == said


@pytest.mark.parametrize("lock", ["private", "gated"])
def test_the_owners_token_and_cache_need_the_key(hub, owner, guest, words, lock):
    name = f"owner/{lock}"
    hub.add(name, {"tokenizer.json": words}, **{lock: True})
    assert ids(owner, name) == [1, 2]
    assert all("?key=" in message for message in refusals(guest, name))
    assert name in [source for _, source in owner.call("choices", own=[])["choices"]]
    assert name not in [source for _, source, *_ in guest.call("choices", own=[])["choices"]]


def test_while_the_hub_is_down_a_guest_gets_only_the_well_known_from_the_owners_cache(
    hub, owner, guest, words, monkeypatch
):
    hub.add("openai-community/gpt2", {"tokenizer.json": words})
    hub.add("owner/cached", {"tokenizer.json": words}, private=True)
    assert ids(owner, "openai-community/gpt2") == ids(owner, "owner/cached") == [1, 2]
    monkeypatch.setattr(hub, "intercept", lambda request: (200, {}, b"<html>Sign in</html>"))
    assert ids(guest, "openai-community/gpt2") == [1, 2]
    assert all("?key=" in message for message in refusals(guest, "owner/cached"))


def test_a_guests_repository_cannot_name_a_file_of_the_owners(hub, guest, tmp_path):
    (tmp_path / "secret.txt").write_text("[UNK]\nswordfish\n")
    config = json.dumps({"vocab": str(tmp_path / "secret.txt")})
    files = {"config.json": '{"model_type": "bert"}', "vocab.txt": "[UNK]\ntea\n"}
    hub.add("anyone/pointer", files | {"tokenizer_config.json": config})
    assert guest.tokenize("anyone/pointer", "swordfish tea", False)["ids"] == [0, 1]


def test_the_address_is_traded_for_a_cookie_that_scripts_cannot_read(local, guest, secret):
    answer = guest.get(f"{local.address}&tab=dataset&tokenizer=a%2Fb")
    assert (answer.status_code, answer.headers["Location"]) == (303, "./?tab=dataset&tokenizer=a%2Fb")
    assert "HttpOnly" in answer.headers["Set-Cookie"]
    assert ids(guest, secret) == [1, 2]
    assert KEY not in guest.get("").text + guest.get("config").text + answer.headers["Set-Cookie"]
    assert local.log().count(KEY) == 1


def test_an_editors_frame_gets_a_cookie_that_holds_in_that_frame_alone(local, guest):
    cookie = guest.get(local.address, headers={"Sec-Fetch-Dest": "iframe"}).headers["Set-Cookie"]
    assert {"HttpOnly", "SameSite=None", "Secure", "Partitioned"} <= set(cookie.split("; "))


@pytest.mark.parametrize("wrong", ["", "guess", KEY[:-1], "clé"])
def test_a_wrong_key_opens_nothing(guest, secret, wrong):
    answer = guest.get("", params={"key": wrong})
    assert (answer.status_code, dict(guest.cookies)) == (403, {})
    guest.headers = httpx.Headers({"Authorization": f"Bearer {wrong}".strip().encode()})
    assert all("?key=" in message for message in refusals(guest, secret))


def test_gradios_client_can_give_the_key(local, secret):
    client = Client(local.url, headers={"Authorization": f"Bearer {KEY}"}, verbose=False)
    assert client.predict(secret, "green tea", api_name="/tokenize")["ids"] == [1, 2]
    client.close()


def test_a_public_server_has_no_key(public, visit, secret):
    assert "key" not in public.log()
    assert all("reads no paths" in message for message in refusals(visit(public), secret))


@pytest.mark.linux
def test_the_log_that_holds_the_address_is_private(local):
    assert stat.S_IMODE(local.log_file.stat().st_mode) == 0o600


@pytest.mark.linux
def test_the_key_outlives_a_restart_in_a_private_file(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    key, file = server_key(), tmp_path / "tokviz" / "key"
    assert (server_key(), file.read_text(), stat.S_IMODE(file.stat().st_mode)) == (key, key, 0o600)
    assert len(key) >= 32

    file.chmod(0o644)  # Others may have read it by now.
    assert server_key() != key
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    monkeypatch.setenv("TOKVIZ_KEY", "chosen")
    assert server_key() == "chosen"


@pytest.mark.linux
def test_a_key_that_cannot_be_saved_still_guards_this_run(monkeypatch, tmp_path, capsys):
    (tmp_path / "tokviz").touch()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert len(server_key()) >= 32
    assert "TOKVIZ_KEY" in capsys.readouterr().err


@pytest.mark.linux
@pytest.mark.server
def test_from_a_desktops_terminal_the_page_opens_with_no_key_in_any_arguments(tmp_path):
    browser, told = tmp_path / "browser", tmp_path / "told"
    browser.write_text(f'#!/bin/sh\necho "$@" > {told}.new && mv {told}.new {told}\n')
    browser.chmod(0o700)
    desktop = {"DISPLAY": ":0", "BROWSER": str(browser), "HOME": str(tmp_path), "TOKVIZ_KEY": KEY}
    env = {name: value for name, value in os.environ.items() if name != "SSH_CONNECTION"} | desktop
    screen, terminal = os.openpty()
    with subprocess.Popen([*SERVE, "-t", "bytes", "--port", "0"], env=env, stdout=terminal) as server:
        try:
            wait_until(told.exists)
            page = Path(told.read_text().strip().removeprefix("file://"))
            address = os.read(screen, 1000).decode().split()[3]
            assert address.endswith(f"?key={KEY}")
            assert address in page.read_text()
            assert stat.S_IMODE(page.parent.stat().st_mode) == 0o700
        finally:
            server.terminate()
    assert not page.exists()
    os.close(screen)
    os.close(terminal)


@pytest.mark.exhaustive
@pytest.mark.root
def test_another_account_gets_neither_the_file_nor_the_key(tmp_path, secret):
    def as_nobody(*command):
        return subprocess.run(command, user="nobody", cwd="/", capture_output=True, text=True)

    def tokenized_by_nobody(source):
        api, body = f"{server.url}gradio_api/call/tokenize", json.dumps({"data": [source, "tea", True, True]})
        curl = ("curl", "-s", "--noproxy", "*")
        asked = as_nobody(*curl, api, "-H", "Content-Type: application/json", "-d", body)
        return as_nobody(*curl, f"{api}/{json.loads(asked.stdout)['event_id']}").stdout

    with running_server("-t", "bytes", env={"TOKVIZ_KEY": "", "XDG_CONFIG_HOME": tmp_path}) as server:
        assert "event: complete" in tokenized_by_nobody("bytes")
        assert "needs its key" in tokenized_by_nobody(secret)
        key = (tmp_path / "tokviz" / "key").read_text()
        assert key in server.address
        assert key not in as_nobody("sh", "-c", f"cat /proc/{server.process.pid}/cmdline").stdout


@contextmanager
def nginx(folder, upstream):
    """A plain reverse proxy, which tells the server nothing about its callers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    buffers = "".join(
        f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    site = f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {upstream}; }} }}"
    process = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
    (folder / "nginx.conf").write_text(f"{process} http {{ access_log off; {buffers} {site} }}")
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"], stdout=sys.stderr) as proxy:
        try:
            wait_until((folder / "pid").exists)
            yield f"http://127.0.0.1:{port}/"
        finally:
            proxy.terminate()


@pytest.mark.exhaustive
@pytest.mark.linux
def test_behind_nginx_a_path_needs_the_key(local, guest, secret, tmp_path):
    del guest.headers["X-Forwarded-For"]
    with nginx(tmp_path, local.url) as url:
        guest.base_url = url
        assert all("?key=" in message for message in refusals(guest, secret))
        assert guest.get("", params={"key": KEY}, follow_redirects=True).url == url
        assert ids(guest, secret) == [1, 2]
