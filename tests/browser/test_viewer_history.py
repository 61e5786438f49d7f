"""Undo and redo, also after a reload, and the tabs in the browser's history."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.viewer import BERT, GPT2, SMOL, Viewer, library_ids, store_in_session, viewer_link
from tests.browser.waiting import Held

UNDO, REDO = "ControlOrMeta+z", "ControlOrMeta+Shift+z"


def test_putting_back_what_pasted_ids_replaced_gives_the_prompt(page, server):
    viewer = Viewer(page, server, GPT2, text="")
    expect(page.locator("#undo")).to_be_hidden()
    viewer.write("my prompt")
    viewer.choose("Ids")
    viewer.box.fill("[15496, 995]")
    viewer.choose("Text")
    viewer.expect_box("Text", "Hello world")
    viewer.press("Put it back")
    viewer.expect_box("Text", "my prompt")
    viewer.expect_ids(library_ids(GPT2, "my prompt"))
    viewer.press("Redo")
    viewer.expect_box("Text", "Hello world")
    viewer.choose("Ids")
    viewer.expect_box("Ids", "[15496, 995]")


def test_ids_give_back_their_text_after_a_reload(page, server):
    viewer = Viewer(page, server, BERT, text="")
    viewer.write("My Café")
    viewer.choose("Ids")
    expect(page.locator(".tv-count")).to_have_text("4 ids")
    page.reload()
    viewer.choose("Text")
    viewer.expect_box("Text", "My Café")


def test_a_batch_outlives_a_look_at_its_text_but_not_an_edit_or_another_tokenizer(page, server):
    batch = "[[15496, -100], [995]]"
    viewer = Viewer(page, server, GPT2, ids=batch)
    viewer.choose("Text")
    viewer.expect_box("Text", "Hello\n world")
    viewer.choose("Ids")
    viewer.expect_box("Ids", batch)
    viewer.choose("Text")
    viewer.pick(BERT)
    viewer.choose("Ids")
    viewer.expect_box("Ids", ", ".join(map(str, library_ids(BERT, "Hello\n world"))))
    viewer.press("Put it back")
    viewer.expect_box("Ids", batch)


def test_the_keys_undo_a_file_whole_and_typing_by_runs(page, server):
    viewer = Viewer(page, server, GPT2, text="")
    viewer.box.press_sequentially("typed")
    viewer.open_file("file.txt", b"the file")
    expect(page.locator("#notices")).to_contain_text("Put it back")
    page.keyboard.type("in ")
    expect(page.locator("#notices")).to_be_hidden()
    for key, text in [(UNDO, "the file"), (UNDO, "typed"), (REDO, "the file"), ("Control+y", "in the file")]:
        page.keyboard.press(key)
        viewer.expect_box("Text", text)
    page.keyboard.type("all ")
    viewer.expect_ids(library_ids(GPT2, "in all the file"))


def test_an_edit_after_undoing_loses_nothing_even_across_a_reload(page, server):
    viewer = Viewer(page, server, GPT2, text="first 🍵")
    viewer.open_file("file.txt", "second 🍶\r\n".encode())
    viewer.expect_box("Text", "second 🍶\n")
    viewer.write("second, edited")
    viewer.press("Undo")
    viewer.press("Undo")
    viewer.write("third")
    viewer.press("Undo")
    page.reload()
    viewer.press("Redo")
    for text in ("third", "first 🍵", "second, edited", "second 🍶\r\n"):
        viewer.expect_ids(library_ids(GPT2, text))
        viewer.press("Undo")
    viewer.expect_box("Text", "first 🍵")
    expect(page.locator("#undo")).to_be_disabled()


def test_links_are_undone_in_turn_with_their_tokenizers_and_switches(page, server):
    viewer = Viewer(page, server, GPT2, text="")
    viewer.write("mine")
    viewer.open_link(viewer_link([BERT], text="row one", special="0"))
    viewer.open_link(viewer_link([BERT, "bytes"], text="row two", limit="2"))
    page.goto(server.url + viewer_link(["bytes"], text="from outside"))
    viewer.press("Put it back")
    viewer.expect_ids(library_ids(BERT, "row two"))
    expect(viewer.sides).to_have_count(2)
    viewer.press("Undo")
    viewer.expect_ids(library_ids(BERT, "row one")[1:-1])
    viewer.press("Undo")
    viewer.expect_ids(library_ids(GPT2, "mine"))
    expect(page.get_by_label("Limit")).to_have_value("")


def test_undoing_an_edit_keeps_a_tokenizer_picked_since(page, server):
    viewer = Viewer(page, server, GPT2, text="one")
    viewer.write("three")
    viewer.pick(BERT)
    viewer.press("Undo")
    viewer.expect_ids(library_ids(BERT, "one"))


def test_a_removed_message_and_a_replaced_template_come_back(page, server):
    messages = [{"role": "user", "content": "one"}, {"role": "assistant", "content": "two"}]
    viewer = Viewer(page, server, SMOL, chat=json.dumps(messages))
    viewer.press("Template")
    page.keyboard.type("{{ messages[0].content }}")
    viewer.open_file("other.jinja", b"{{ messages[-1].content }}")
    viewer.expect_ids(library_ids(SMOL, "two"))
    viewer.press("Remove message 2")
    page.keyboard.press(UNDO)
    expect(page.get_by_label("Message 2", exact=True)).to_have_value("two")
    template = page.get_by_role("textbox", name="Template")
    template.press(UNDO)
    expect(template).to_have_value("{{ messages[0].content }}")
    expect(template).to_be_focused()
    viewer.expect_ids(library_ids(SMOL, "one"))


def test_no_amount_of_typing_pushes_out_what_a_file_replaced(page, server):
    viewer = Viewer(page, server, "bytes", text="")
    viewer.box.press_sequentially("mine")
    viewer.open_file("file.txt", b"file")
    viewer.expect_box("Text", "file")
    undone = viewer.box.evaluate(
        """(box) => {
            for (let run = 0; run < 400; run++) {
                box.dispatchEvent(new InputEvent("beforeinput", { inputType: "insertText", bubbles: true }));
                box.value += "x";
                box.dispatchEvent(new Event("input", { bubbles: true }));
                box.setSelectionRange(0, 0);
            }
            return Array.from({ length: 400 }, () => (document.querySelector("#undo").click(), box.value));
        }"""
    )
    distinct = list(dict.fromkeys(undone))
    assert 100 < len(distinct) < 400
    assert distinct[-3:] == ["file", "mine", ""]


@pytest.mark.exhaustive
def test_a_reload_keeps_the_prompt_behind_files_too_long_to_keep(page, server):
    viewer = Viewer(page, server, "bytes", text="mine")
    viewer.hold("tokenize")
    for letter in "ab":
        viewer.open_file(f"{letter}.txt", f"{letter * 999}\n".encode() * 3000)
        expect(page.locator("#undo")).to_have_attribute("title", f"Undo opening {letter}.txt")
    page.reload()
    expect(page.locator("#notices")).to_contain_text("Undo skips")
    assert viewer.box.evaluate("box => [box.value[0], box.value.length]") == ["b", 3_000_000]
    viewer.press("Undo")
    viewer.expect_box("Text", "mine")


def test_what_release_ad04522_kept_still_opens(page, server):
    kept = {"sources": [BERT], "mode": "ids", "text": "My Café", "chat": "[]", "ids": "7592", "limit": 0}
    kept |= {"addSpecial": True, "parseSpecial": True, "whitespace": True, "view": "flow", "forgotten": False}
    store_in_session(page, server, {"tokviz.viewer": kept})
    viewer = Viewer(page, server)
    viewer.expect_ids([7592])
    viewer.choose("Text")
    viewer.expect_box("Text", "hello")
    viewer.press("Put it back")
    viewer.expect_box("Text", "My Café")


def test_back_returns_to_the_report_that_a_probe_or_a_row_was_opened_from(page, server):
    viewer = Viewer(page, server, GPT2, text="mine")
    page.get_by_role("tab", name="Compare").click()
    page.click("#check-run")
    probe = page.locator(".tv-probes tr", has_text="Chinese").locator("a").nth(1)
    probe.click()
    expect(page).to_have_url(f"{server.url}?tokenizer={BERT}")
    page.go_back()
    expect(page).to_have_url(re.compile("tab=compare"))
    expect(probe).to_be_in_viewport()

    page.get_by_role("tab", name="Dataset").click()
    page.click("#dataset-run")
    page.click("#dataset-row-2")
    row = page.get_by_role("link", name="Open in the viewer")
    row.click()
    expect(viewer.tokens).to_be_visible()
    page.go_back()
    expect(row).to_be_in_viewport()
    expect(page.locator("#dataset-heading .job-old")).to_be_hidden()
    page.go_back()
    expect(probe).to_be_visible()
    page.go_forward()
    expect(row).to_be_visible()

    page.reload()
    expect(page.locator("#dataset-tab")).to_be_visible()
    page.get_by_role("tab", name="Tokenize").click()
    viewer.press("Undo")
    viewer.press("Undo")
    viewer.expect_ids(library_ids(GPT2, "mine"))


@pytest.mark.parametrize(
    "link",
    [
        "?tab=train",
        pytest.param("", marks=pytest.mark.exhaustive),
        pytest.param(viewer_link(["bytes"], text="linked"), marks=pytest.mark.exhaustive),
    ],
)
def test_a_tab_that_is_clicked_before_the_script_has_come_stays(page, server, link):
    held = Held(page, "**/tokviz/viewer.js")
    page.goto(server.url + link, wait_until="commit")
    page.get_by_role("tab", name="Dataset").click()
    expect(page.locator("#dataset-tab")).to_be_visible()
    held.release()
    expect(page.locator("#tokens")).to_have_attribute("data-count", re.compile("."))
    expect(page).to_have_url(re.compile("tab=dataset"))
    expect(page.locator("#dataset-tab")).to_be_visible()
    page.go_back()
    expect(page.locator("#train-tab" if "train" in link else "#tokens")).to_be_visible()


def test_an_address_opens_a_tab_that_a_narrow_screen_keeps_in_a_menu(new_page, server):
    page = new_page(viewport={"width": 300, "height": 700})
    page.goto(f"{server.url}?tab=train")
    expect(page.locator("#train-tab")).to_be_visible()
    page.goto(f"{server.url}?tab=none")
    expect(page).to_have_url(f"{server.url}?tokenizer={GPT2}")
    expect(page.locator("#tokens[data-count]")).to_be_visible()


def test_the_first_tokens_wait_for_no_other_tab(page, server):
    Viewer(page, server, GPT2, text="a", load=True).expect_ids(library_ids(GPT2, "a"))
    others = page.locator("#compare-tab *, #dataset-tab *, #vocabulary-tab *, #train-tab *")
    assert others.count() == 0
    page.get_by_role("tab", name="Train").click()
    expect(others.first).to_be_attached()
