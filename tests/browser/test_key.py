"""A browser presents the server's key once."""

from playwright.sync_api import expect

from tests.servers import KEY


def measure(page, path):
    page.locator("#dataset-path input").fill(str(path))
    page.locator("#dataset-run").click()


def test_a_path_is_read_only_once_the_printed_address_has_been_opened(new_page, server, tmp_path):
    (tmp_path / "diary.csv").write_text("text,mood\nswordfish,calm\n")
    page = new_page(extra_http_headers={})
    page.goto(f"{server.url}?tab=dataset&tokenizer=bytes")
    measure(page, tmp_path / "diary.csv")
    expect(page.locator("#dataset-job")).to_contain_text("?key=")
    assert "swordfish" not in page.content()

    page.goto(f"{server.address}&tab=dataset&tokenizer=bytes")
    measure(page, tmp_path / "missing.csv")
    expect(page.locator("#dataset-job")).to_contain_text(str(tmp_path))
    measure(page, tmp_path / "diary.csv")
    expect(page.locator("#dataset-rows")).to_contain_text("swordfish")
    assert KEY not in page.url + page.content()
    assert page.evaluate("document.cookie") == ""
    (cookie,) = page.context.cookies()
    assert cookie["expires"] > 0  # An installed app has it after the browser is closed.
