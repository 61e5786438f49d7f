import time
from types import SimpleNamespace

import pytest

from tests.mock_hub import MockHub
from tokviz.loading import load
from tokviz.loading.cache import TokenizerCache


@pytest.fixture
def waits(monkeypatch):
    """The seconds that huggingface_hub would have waited before its retries."""
    seconds = []
    clock = SimpleNamespace(**vars(time) | {"sleep": seconds.append})
    monkeypatch.setattr("huggingface_hub.utils._http.time", clock)
    return seconds


@pytest.fixture
def hub(monkeypatch, tmp_path, waits):
    """An empty mock Hub, empty caches, and an empty working directory."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    with MockHub() as mock:
        mock.use(monkeypatch, tmp_path / "home")
        yield mock


@pytest.fixture
def restart(monkeypatch):
    """Call it to forget the tokenizers in memory, as a new process would."""
    return lambda: monkeypatch.setattr(load, "_cache", TokenizerCache())
