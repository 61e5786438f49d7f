"""The pytest plugin that marks what each test needs, orders the files, and adds `--quick`.

A marker comes from the test's folder, from a fixture that it uses, or from a line on the test itself.
`--quick` runs the tests that have none, with downloads and servers out of reach, so one that lacks its
marker fails there even on a machine with full caches.
"""

import os
import sys
import tempfile
from pathlib import Path

import pytest

from tests import samples, servers

TESTS = Path(__file__).parent
MARKERS = ("browser", "server", "network", "slow", "exhaustive")
MARKERS_OF_FOLDER = {"browser": ("browser", "server", "network")}
FIXTURES_OF_MARKER = {
    "server": {"public", "local", "visit"},
    "network": {"gpt2", "smollm", "reference"},
    "exhaustive": {"llama_url"},
}
# Long files start first, so that no worker is left with one at the end. A folder stays in one piece, so
# that a worker starts its servers and Chromium once.
FIRST = ("backends/test_conformance.py", "test_docs.py", "browser", "web")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help=f"Leave out tests marked {', '.join(MARKERS)}.")


def pytest_configure(config):
    if config.option.quick:
        _cut_off_downloads_and_servers(config)
    os.environ["TIKTOKEN_CACHE_DIR"] = str(samples.SAMPLES / "tiktoken-cache")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        for marker in _implied_markers(item):
            item.add_marker(marker)
    yield  # `-m` selects here, and pytest groups the tests that share a fixture's parameter.
    config.hook.pytest_deselected(items=[item for item in items if not _is_wanted(item)])
    items[:] = filter(_is_wanted, items)
    items.sort(key=_turn)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("network"):
        samples.fill_tiktoken_cache()


def _implied_markers(item):
    for folder, markers in MARKERS_OF_FOLDER.items():
        if item.path.is_relative_to(TESTS / folder):
            yield from markers
    for marker, fixtures in FIXTURES_OF_MARKER.items():
        if fixtures.intersection(item.fixturenames):
            yield marker


def _is_wanted(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        return False
    if item.get_closest_marker("root") and (sys.platform != "linux" or os.geteuid()):
        return False
    return not (item.config.option.quick and any(map(item.get_closest_marker, MARKERS)))


def _turn(item):
    return next((n for n, path in enumerate(FIRST) if item.path.is_relative_to(TESTS / path)), len(FIRST))


def _cut_off_downloads_and_servers(config):
    empty, patch = tempfile.TemporaryDirectory(prefix="tokviz-quick-"), pytest.MonkeyPatch()
    config.add_cleanup(empty.cleanup)
    config.add_cleanup(patch.undo)
    # huggingface_hub reads its variables when it is imported, which is after this.
    patch.setenv("HF_HUB_OFFLINE", "1")
    for name in ("HF_HOME", "HF_HUB_CACHE", "HF_ASSETS_CACHE"):
        patch.setenv(name, str(Path(empty.name, name)))
    patch.setattr(samples, "SAMPLES", Path(empty.name))
    patch.setattr(samples, "_unpack_wheel", _needs("network"))
    patch.setattr("requests.get", _needs("network"))  # How tiktoken downloads.
    patch.setattr(servers.Server, "start", _needs("server"))


def _needs(marker):
    def refuse(*_, **__):
        raise AssertionError(f"This test needs @pytest.mark.{marker}.")

    return refuse
