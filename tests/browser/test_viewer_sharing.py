"""What is copied or offered is true of what is in the box."""

from playwright.sync_api import expect

from tests.browser.viewer import GPT2, Viewer


def test_a_link_holds_only_our_parameters_and_the_address_keeps_the_others(page, server):
    viewer = Viewer(page, server)
    page.goto(f"{server.url}?__sign=secret&tokenizer=bytes&__theme=dark#text=hi")
    viewer.expect_box("Text", "hi")
    assert viewer.copied("Link") == f"{server.url}?tokenizer=bytes#text=hi"
    assert "__sign=secret" in page.url


def test_a_link_too_long_to_open_is_not_copied(page, server):
    viewer = Viewer(page, server, GPT2, text="")
    viewer.open_file("long.txt", ("— " * 49 + "—\n").encode() * 2200)  # In a link, a dash is nine characters.
    expect(viewer.tokens).to_have_attribute("data-length", "220000")
    page.evaluate("navigator.clipboard.writeText('before')")
    viewer.press("Link")
    expect(page.locator("#notices")).to_contain_text("too long for a link")
    assert page.evaluate("navigator.clipboard.readText()") == "before"


def test_counts_are_marked_as_old_and_not_copied_while_the_server_is_away(page, server):
    viewer = Viewer(page, server, GPT2, text="old")
    page.route("**/viewer/*", lambda route: route.abort())
    viewer.box.fill("Hello world")
    expect(page.get_by_text("Old: waiting for the server")).to_be_visible()
    expect(page.get_by_text("✓ exact")).to_be_hidden()
    expect(page.get_by_role("button", name="Copy ids")).to_be_disabled()
    viewer.choose("Ids")
    viewer.expect_box("Ids", "")
    page.unroute("**/viewer/*")
    viewer.expect_box("Ids", "15496, 995")
    expect(page.get_by_text("Old: waiting for the server")).to_be_hidden()
    assert viewer.copied("Copy ids") == "[15496, 995]"

    viewer.choose("Text")
    viewer.press("+ second text")
    both = page.locator(".tv-both")
    expect(both).to_contain_text("the same")
    page.route("**/viewer/*", lambda route: route.abort())
    page.get_by_role("textbox", name="Second text").fill("Hello you")
    expect(page.get_by_text("Old: waiting for the server").last).to_be_visible()
    expect(both).to_have_css("text-decoration-line", "line-through")
    page.unroute("**/viewer/*")
    expect(both).to_contain_text("Shared prefix: 1 token.")


def test_a_link_keeps_the_whitespace_switch(page, server):
    viewer = Viewer(page, server, "bytes", text="a b")
    switch = page.get_by_label("Whitespace", exact=True)
    switch.uncheck()
    link = viewer.copied("Link")
    switch.check()
    viewer.open_link(link.removeprefix(server.url))
    expect(switch).not_to_be_checked()
