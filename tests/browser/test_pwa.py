import io

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.servers import chromium_options


def test_chromium_can_install_it_under_its_own_name_and_icons(browser, server, tmp_path):
    # An ordinary context is incognito, where nothing can be installed.
    with browser.browser_type.launch_persistent_context(tmp_path, **chromium_options()) as context:
        page = context.new_page()
        page.goto(server.url)
        tools = context.new_cdp_session(page)
        assert tools.send("Page.getInstallabilityErrors")["installabilityErrors"] == []
        assert tools.send("Page.getAppManifest")["errors"] == []
        manifest = context.request.get(f"{server.url}manifest.json").json()
        assert manifest["name"] == "tokviz"
        for icon in manifest["icons"]:
            image = Image.open(io.BytesIO(context.request.get(server.url + icon["src"]).body()))
            assert "{}x{}".format(*image.size) == icon["sizes"]

        page.goto(f"{server.url}robots.txt")
        assert tools.send("Page.getInstallabilityErrors")["installabilityErrors"] != []


@pytest.mark.exhaustive
def test_while_the_server_is_down_it_says_how_to_start_it_and_then_opens(page, start_server):
    server = start_server("-t", "bytes")
    page.goto(server.url)
    page.wait_for_selector("#tokens[data-count]")
    page.evaluate("navigator.serviceWorker.ready.then(() => true)")
    server.stop()
    page.goto(f"{server.url}?tokenizer=bytes")
    expect(page.locator("#command")).to_have_text(f"tokviz --port {server.port}")
    kept = page.evaluate(
        "async () => (await Promise.all((await caches.keys()).map(async (name) => "
        "(await caches.open(name)).keys()))).flat().map((request) => request.url)"
    )
    assert kept == [f"{server.url}tokviz/pwa/offline.html"]
    server.start()
    expect(page.locator("#tokens[data-count]")).to_be_visible()
