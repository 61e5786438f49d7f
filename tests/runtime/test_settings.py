import re
from dataclasses import fields
from pathlib import Path

import pytest

import tokviz
from tests.servers import CHECKOUT
from tokviz.runtime.errors import InputError
from tokviz.runtime.settings import MB, Settings, size_in_words


@pytest.fixture(autouse=True)
def off_any_space(monkeypatch):
    for name in ("SYSTEM", "SPACE_ID", "GRADIO_SERVER_NAME", "GRADIO_SERVER_PORT"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("flags", "variables", "public"),
    [
        ({}, {}, False),
        ({"host": "localhost"}, {}, False),
        ({"host": "[::1]"}, {}, False),
        ({"public": True}, {}, True),
        ({"host": "0.0.0.0"}, {}, True),
        ({"host": "0.0.0.0", "public": False}, {}, False),
        ({}, {"GRADIO_SERVER_NAME": "0.0.0.0"}, True),
        ({}, {"SYSTEM": "spaces"}, True),
        ({}, {"SPACE_ID": "owner/tokviz"}, True),
        ({}, {"TOKVIZ_PUBLIC": "Yes"}, True),
    ],
)
def test_the_mode_follows_the_host_and_brings_its_limits(monkeypatch, flags, variables, public):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    settings = Settings.resolve(**flags)
    assert (settings.public, settings.max_text_bytes) == (public, MB if public else 10 * MB)


def test_a_flag_beats_a_variable_which_beats_the_mode(monkeypatch):
    monkeypatch.setenv("TOKVIZ_PORT", "1")
    monkeypatch.setenv("TOKVIZ_MAX_TEXT_BYTES", "5_000")
    monkeypatch.setenv("TOKVIZ_TOKEN_REPOS", "a/b, c/d")
    monkeypatch.setenv("TOKVIZ_MODELS", "~/mine")
    settings = Settings.resolve(port=2, public=True, models=None)
    assert (settings.port, settings.max_text_bytes, settings.token_repos) == (2, 5000, ("a/b", "c/d"))
    assert settings.models == Path.home() / "mine"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TOKVIZ_PUBLIC", "maybe"),
        ("TOKVIZ_MAX_JOBS", "-1"),
        ("TOKVIZ_MAX_JOBS", "0"),
        ("TOKVIZ_PORT", "80.5"),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=name):
        Settings.resolve()


def test_a_text_is_measured_in_bytes():
    settings = Settings(max_text_bytes=4)
    settings.check_text_size("🍵")
    with pytest.raises(InputError, match="limit of 4 bytes"):
        settings.check_text_size("a🍵")


def test_the_docs_give_every_setting_and_the_true_limits():
    docs = (CHECKOUT / "docs" / "deployment.md").read_text("utf-8")

    def row(field):
        words = size_in_words if field.name.endswith("bytes") else "{:,}".format
        cells = (words(field.default), words(field.metadata["public"]), field.metadata["about"])
        return f"| `TOKVIZ_{field.name.upper()}` | {' | '.join(cells)} |"

    assert "\n".join(row(each) for each in fields(Settings) if each.metadata) in docs
    variables = {each.name.upper() for each in fields(Settings)} - {"GUEST"} | {"KEY"}
    assert set(re.findall(r"\| `TOKVIZ_(\w+)`", docs)) == variables


@pytest.mark.parametrize(
    "name", ["TOKVIZ_PORT", "GRADIO_SERVER_PORT", "TOKVIZ_PUBLIC", "TOKVIZ_MAX_SESSIONS", "TOKVIZ_MAX_JOBS"]
)
def test_a_servers_variable_matters_only_to_the_server(monkeypatch, run, name):
    monkeypatch.setenv(name, "tcp://10.0.0.7:7860")
    assert len(tokviz.load("bytes").encode("a")) == 3
    assert run("show", "-t", "bytes", "--count", "a").stdout == "3\n"
    assert name in run("serve").stderr


def test_a_flag_stands_in_for_a_bad_variable(monkeypatch):
    monkeypatch.setenv("TOKVIZ_PORT", "tcp://10.0.0.7:7860")
    assert Settings.resolve(port=8000).port == 8000
