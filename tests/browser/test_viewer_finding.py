"""Getting to a place in the tokens, and the inspector once there."""

from playwright.sync_api import expect

from benchmarks.prose import english
from tests.browser.viewer import BERT, GPT2, Viewer, library_ids


def test_find_and_go_to_token_reach_what_is_not_drawn(page, server):
    text = "🍵 (Zyx) " + english(100_000) + " 🍵 (zyx) " + english(100_000, seed=1)
    viewer = Viewer(page, server, GPT2, text="short")
    expect(page.get_by_role("button", name="Find")).to_be_hidden()
    viewer.open_file("long.txt", text.encode())
    ids = library_ids(GPT2, text)
    expect(viewer.tokens).to_have_attribute("data-count", str(len(ids)))
    page.keyboard.press("ControlOrMeta+f")
    page.keyboard.type("(zyx)")
    status, found = page.locator("#find [role=status]"), page.locator(".tv-text .tv-found")
    expect(status).to_have_text("1 of 2")
    page.keyboard.press("Enter")
    expect(status).to_have_text("2 of 2")
    assert "".join(found.all_text_contents()) == " (zyx)"
    expect(found.last).to_be_in_viewport()
    page.keyboard.type("?")
    expect(status).to_have_text("No match")

    page.get_by_label("Go to token").fill("30000")
    page.keyboard.press("Enter")
    expect(viewer.inspector).to_contain_text("Token 30,000 of")
    expect(page.locator(".tv-ids .tv-selected")).to_have_text(str(ids[29_999]))
    expect(page.locator(".tv-text .tv-selected")).to_be_in_viewport()
    page.get_by_label("Go to token").fill(str(len(ids) + 1))
    page.keyboard.press("Enter")
    expect(status).to_have_text(f"Give a token from 1 to {len(ids):,}")
    page.keyboard.press("Escape")
    expect(page.locator(".tv-view")).to_be_focused()


def test_both_steppers_stay_in_view(new_page, server):
    page = new_page(viewport={"width": 1280, "height": 500})
    viewer = Viewer(page, server, GPT2, BERT, "bytes", text="a" + "-" * 64 + " " + english(3_000))
    viewer.sides.last.evaluate("side => side.scrollIntoView()")
    expect(viewer.box).not_to_be_in_viewport()
    expect(page.get_by_label("Next differing cut")).to_be_in_viewport(ratio=1)
    viewer.segments().nth(1).click()
    page.locator(".tv-tree div").first.scroll_into_view_if_needed()
    expect(page.get_by_label("Next merge")).to_be_in_viewport(ratio=1)


def test_the_merge_tree_lights_the_clicked_token_and_closing_returns_the_focus(page, server):
    viewer = Viewer(page, server, GPT2, text="unaffable")
    for place, piece in enumerate(["un", "aff", "able"]):
        viewer.segments().nth(place).click()
        expect(page.locator(".tv-tree [aria-current] bdi")).to_have_text(piece)
    viewer.press("Close the inspector")
    expect(page.locator(".tv-view")).to_be_focused()
    viewer.segments().first.click()
    page.get_by_label("Next merge").press("Escape")
    expect(viewer.inspector).to_contain_text("Click a token")
    expect(page.locator(".tv-view")).to_be_focused()


def test_the_space_that_bert_puts_before_a_comma_is_explained(page, server):
    Viewer(page, server, BERT, text="one,\ntwo")
    added, changed = page.locator(".tv-view .tv-whitespace").all()
    assert added.get_attribute("title").startswith("the ids do not record")
    assert changed.get_attribute("title") == "white space was changed, added or removed: “ ”"


def test_targets_on_a_phone_are_big_enough_to_tap(new_page, server):
    page = new_page(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    viewer = Viewer(page, server, GPT2, BERT, text="unaffable " * 100)
    viewer.press("Find")
    viewer.segments().first.tap()
    expect(page.get_by_label("Next merge")).to_be_attached()
    for mode in ("Text", "Chat"):
        viewer.choose(mode)
        sizes = page.locator("#viewer :is(button, label, select):visible").evaluate_all(
            "all => all.map((each) => [each.textContent, Math.min(each.offsetWidth, each.offsetHeight)])"
        )
        assert len(sizes) > 10
        assert [name for name, size in sizes if size < 44] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_stepping_through_differences_shows_the_place_in_every_tokenizer(new_page, server):
    page = new_page(viewport={"width": 1280, "height": 640})
    viewer = Viewer(page, server, GPT2, BERT, "bytes", text=english(3_000))
    viewer.press("Previous differing cut")
    for side in viewer.sides.all():
        expect(side.locator(".tv-text .tv-pointed").first).to_be_in_viewport(ratio=0.9)
    expect(page.get_by_label("Next differing cut")).to_be_in_viewport(ratio=1)


def test_a_match_and_a_token_put_the_caret_at_their_place(page, server):
    viewer = Viewer(page, server, GPT2, text="🍵 line\r\n" * 300 + "the needle")
    page.keyboard.press("ControlOrMeta+f")
    page.keyboard.type("needle")
    page.locator("#find").get_by_role("button", name="Edit here").click()
    page.keyboard.type("pin")
    expect(viewer.box).to_have_value("🍵 line\n" * 300 + "the pin")
    assert viewer.box.evaluate("box => box.scrollHeight - box.scrollTop < 2 * box.clientHeight")
    viewer.segments().filter(has_text="pin").click()
    viewer.inspector.get_by_role("button", name="Edit here").click()
    page.keyboard.type("!")
    expect(viewer.box).to_have_value("🍵 line\n" * 300 + "the!")


def test_no_fold_makes_selecting_many_lines_take_quadratic_time(page, server):
    viewer = Viewer(page, server, GPT2, text="a")
    viewer.segments().first.click()
    expect(page.locator("#details details")).to_be_visible()
    expect(page.locator("#inspector details")).to_be_visible()
    locked = page.evaluate(
        """[...document.querySelectorAll("*")].filter((each) =>
            getComputedStyle(each, each.matches("details") ? "::details-content" : null)
                .contentVisibility !== "visible").length"""
    )
    assert locked == 0


def test_the_first_edit_moves_nothing(page, server):
    viewer = Viewer(page, server)
    before = viewer.tokens.bounding_box()["y"]
    viewer.write("an edit")
    expect(page.get_by_role("button", name="Undo")).to_be_visible()
    assert viewer.tokens.bounding_box()["y"] == before
