"""The Tokenize tab in Chromium, with real key presses and a real clipboard, until the frame is painted."""

import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, Request

from benchmarks.figures import Figure
from benchmarks.prose import english
from tests.servers import AS_OWNER, CHECKOUT, KEY, chromium
from tokviz.report.blocks import viewer_link

GPT2 = "openai-community/gpt2"
FOUR = (GPT2, "google-bert/bert-base-uncased", "google-t5/t5-small", "FacebookAI/xlm-roberta-base")
TYPED = " the quick brown fox jumps over the lazy dog"
FAR = {"offline": False, "latency": 50, "downloadThroughput": 10e6 / 8, "uploadThroughput": 10e6 / 8}
FRAMES = "two idle frames"
BASELINE = "a button, `AutoTokenizer`, a span a token"


def figures(scale: float) -> Iterator[Figure]:
    size = int(1_000_000 * scale)
    with chromium() as browser:
        with _app("tokviz") as url:
            yield _keystroke(browser, url, [GPT2], 10_000, 1.5)
            yield _keystroke(browser, url, [GPT2], 100_000, 3)
            yield _keystroke(browser, url, FOUR, 10_000, 3)
            yield from _keystrokes_in_the_middle(browser, url, size)
            yield _keystroke_from_afar(browser, url)
            pastes = []
            for seed in range(1, 6):
                with _viewer(browser, url, [GPT2]) as page:
                    pastes.append(_paste(page, english(size, seed)))
                    elements = page.evaluate("mostElementsWhileScrolling()")
        with _app("benchmarks.baseline_app") as url, _page(browser, url) as page:
            baseline = _paste(page, english(size, 1), button="#go")
        # All the tokens arrive in one answer, so the first are on screen when all of them are.
        work, pasted = f"{size / 1e6:g} MB pasted", statistics.median(pastes)
        yield Figure(f"{work}, first tokens", BASELINE, pasted, baseline, 1 / 25)
        yield Figure(f"{work}, complete", BASELINE, pasted, baseline, 1 / 20)
        yield Figure(f"{work}, most elements while scrolling", "the limit", elements, 20_000, 1, "elements")

        starts = [
            (
                _start(browser, "tokviz", "#tokens[data-count]"),
                _start(browser, "benchmarks.empty_app", "#text"),
            )
            for _ in range(3)
        ]
        ours, empty = map(statistics.median, zip(*starts, strict=True))
        yield Figure("Start to first tokens on the page", "an empty Gradio app", ours, empty, 1.3)


def _keystroke(browser: Browser, url: str, sources: Sequence[str], size: int, target: float) -> Figure:
    with _viewer(browser, url, sources) as page:
        _paste(page, english(size))
        frames, taken = page.evaluate("twoIdleFrames()"), _type(page, size)
    work = f"Keystroke to paint, {size // 1000} KB" + f", {len(sources)} tokenizers" * (len(sources) > 1)
    return Figure(work, FRAMES, taken, frames, target, "ms")


def _keystrokes_in_the_middle(browser: Browser, url: str, largest: int) -> Iterator[Figure]:
    for size, name, target in ((100_000, "100 KB", 1.5), (largest, f"{largest / 1e6:g} MB", 3)):
        requests: list[Request] = []
        with _in_the_middle(browser, url, size) as page:
            frames = page.evaluate("twoIdleFrames()")
            page.on("requestfinished", requests.append)
            taken = _type(page, size)
            sent = sum(sum(request.sizes().values()) for request in requests) / len(TYPED)
        yield Figure(f"Keystroke to paint, in the middle of {name}", FRAMES, taken, frames, target, "ms")
    yield Figure("Bytes of that keystroke, both ways, with headers", "the limit", sent / 1000, 40, 1, "KB")


def _keystroke_from_afar(browser: Browser, url: str) -> Figure:
    taken = []
    for size in (100_000, 100):
        with _in_the_middle(browser, url, size) as page:
            network = page.context.new_cdp_session(page)
            network.send("Network.enable")
            network.send("Network.emulateNetworkConditions", FAR)
            taken.append(_type(page, size))
    work = "Keystroke to paint, in 100 KB, with 50 ms of latency and 10 Mbit/s"
    return Figure(work, "the same in 100 B", *taken, 1.3, "ms")


@contextmanager
def _in_the_middle(browser: Browser, url: str, size: int) -> Iterator[Page]:
    with _viewer(browser, url, [GPT2]) as page:
        _paste(page, english(size))
        page.locator("#text textarea").evaluate(
            "(box, place) => box.setSelectionRange(place, place)", size // 2
        )
        yield page


def _type(page: Page, size: int) -> float:
    """The median milliseconds from a key to its picture."""
    times = []
    for typed, key in enumerate(TYPED, 1):
        page.wait_for_timeout(80 + typed % 17)  # A typist's pace, at every phase of a frame.
        page.evaluate("timeUntilDrawn", size + typed)
        page.keyboard.press(key)
        times.append(page.evaluate("timed"))
    return statistics.median(times)


def _paste(page: Page, text: str, button: str | None = None) -> float:
    page.focus("#text textarea")
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.down("ControlOrMeta")
    page.evaluate("timeUntilDrawn", len(text))
    page.keyboard.press("v")
    page.keyboard.up("ControlOrMeta")
    if button:
        page.dispatch_event(button, "click")
    return page.evaluate("timed") / 1000


def _start(browser: Browser, module: str, ready: str) -> float:
    with _page(browser, "about:blank") as page:
        start = time.perf_counter()
        with _app(module) as url:
            page.goto(url, wait_until="commit")
            page.wait_for_function("ready => document.querySelector(ready)", arg=ready)
            return time.perf_counter() - start


@contextmanager
def _viewer(browser: Browser, url: str, sources: Sequence[str]) -> Iterator[Page]:
    with _page(browser, url + viewer_link(sources, text="")) as page:
        page.locator(".tv-count b").nth(len(sources) - 1).wait_for()
        page.locator("#details dl").first.wait_for()
        yield page


@contextmanager
def _page(browser: Browser, url: str) -> Iterator[Page]:
    options = {
        "viewport": {"width": 1280, "height": 900},
        "permissions": ["clipboard-read", "clipboard-write"],
        "extra_http_headers": AS_OWNER,
    }
    with browser.new_context(**options) as context:
        context.set_default_timeout(600_000)
        context.add_init_script(path=Path(__file__).with_name("page_timing.js"))
        page = context.new_page()
        page.goto(url)
        yield page


@contextmanager
def _app(module: str) -> Iterator[str]:
    """Each app is started alike, and is ready when it prints its address."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    env = os.environ | {"GRADIO_SERVER_PORT": str(port), "GRADIO_ANALYTICS_ENABLED": "False"}
    env["TOKVIZ_KEY"] = KEY
    command = [sys.executable, "-u", "-m", module]
    with subprocess.Popen(command, env=env, cwd=CHECKOUT, stdout=subprocess.PIPE, text=True) as process:
        try:
            next(line for line in process.stdout if f":{port}" in line)
            yield f"http://127.0.0.1:{port}/"
        finally:
            process.terminate()
