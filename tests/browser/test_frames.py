"""The page inside another page's frame."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect


@pytest.fixture
def hosted(page, tmp_path):
    """`hosted(host, markup)` opens a page with that markup on that loopback host."""
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as parent:
        threading.Thread(target=parent.serve_forever, daemon=True).start()

        def open_on(host, markup):
            (tmp_path / "index.html").write_text(markup)
            page.goto(f"http://{host}:{parent.server_port}/")
            return page.frame_locator("iframe")

        yield open_on
        parent.shutdown()


@pytest.fixture
def framed(hosted, server):
    """`framed(host)` opens the server's page in a frame of a page on that loopback host."""
    return partial(hosted, markup=f'<iframe src="{server.url}" width="1200" height="800"></iframe>')


def test_the_page_works_where_gradios_element_embeds_it(page, hosted, public_server):
    url = public_server.url
    (script,) = re.findall(r'src="\./(assets/index-[^"]+\.js)"', page.request.get(url).text())
    markup = f'<h1>Blog</h1><script type="module" src="{url}{script}"></script><gradio-app src="{url}">'
    frame = hosted("localhost", markup)
    frame.locator("#text textarea").fill("tea")
    expect(frame.locator(".tv-ids span")).to_have_text(["1", "120", "105", "101", "2"])


def test_another_site_may_not_frame_a_local_server(page, framed):
    with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        framed("other.localhost")  # Chromium takes it for loopback, and for a site of its own.


def test_a_notebook_may_and_a_frame_that_grows_to_fit_the_page_does_not_make_it_grow(page, framed):
    """huggingface.co sizes a Space's frame to its content, so heights in `vh` would feed back."""
    frame, text = framed("localhost"), "tea\n" * 3_000
    expect(frame.locator("#tokens[data-count]")).to_be_visible()
    page.locator("iframe").evaluate("(frame) => (frame.height = 5000)")
    frame.locator("#text textarea").evaluate(
        "(box, text) => { box.value = text; box.dispatchEvent(new Event('input', { bubbles: true })); }", text
    )
    expect(frame.locator("#tokens")).to_have_attribute("data-length", str(len(text)))
    assert frame.locator(".tv-view").bounding_box()["height"] < 2_000


def test_a_phones_inspector_opens_on_the_screen_in_a_frame_that_is_taller(page, framed):
    page.set_viewport_size({"width": 390, "height": 700})
    frame = framed("localhost")
    page.locator("iframe").evaluate("(frame) => Object.assign(frame, { width: 370, height: 3000 })")
    token = frame.locator(".tv-view .tv-text > span").nth(1)
    for edge in ("end", "start"):
        token.evaluate("(token, block) => token.scrollIntoView({ block })", edge)
        token.click()
        expect(frame.locator("#inspector")).to_be_in_viewport(ratio=0.99)
        token.hover()  # The inspector does not cover it.
        frame.get_by_label("Close the inspector").click()
