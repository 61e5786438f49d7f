"""Pasted text keeps its line ends, which a textarea would turn into LF."""

import json

import pytest
from playwright.sync_api import expect

from tests.browser.viewer import GPT2, Viewer, library_ids

DOS = "one\r\ntwo\r\n\r\nthree\r\n"
MIXED = "a\r\nb\nc\rd"


def paste(box, text):
    box.page.evaluate("text => navigator.clipboard.writeText(text)", text)
    box.press("ControlOrMeta+v")


def select(box, start, end):
    box.focus()
    box.evaluate("(box, range) => box.setSelectionRange(...range)", [start, end])


def expect_bytes(viewer, text):
    viewer.expect_ids([byte + 4 for byte in text.encode()])


def sent_by(page, button):
    """The values that a job's button sends to the server."""
    with page.expect_request(lambda request: "/queue/join" in request.url and request.post_data) as sent:
        page.click(button)
    return json.loads(sent.value.post_data)["data"]


def test_a_paste_gives_the_ids_of_the_clipboards_text(page, server):
    viewer = Viewer(page, server, GPT2, text="")
    paste(viewer.box, DOS)
    viewer.expect_ids(library_ids(GPT2, DOS))
    page.reload()
    viewer.expect_ids(library_ids(GPT2, DOS))


def test_edits_undo_and_redo_keep_each_line_end(page, server):
    viewer = Viewer(page, server, "bytes", text="x\ny", special="0")
    select(viewer.box, 2, 2)
    paste(viewer.box, MIXED)
    expect_bytes(viewer, f"x\n{MIXED}y")
    select(viewer.box, 0, 0)
    page.keyboard.type("!")
    expect_bytes(viewer, f"!x\n{MIXED}y")
    select(viewer.box, 4, 7)
    paste(viewer.box, "\nb\r\n")  # The box looks as it did.
    expect_bytes(viewer, "!x\na\nb\r\nc\rdy")
    for text in (f"!x\n{MIXED}y", f"x\n{MIXED}y", "x\ny"):
        page.keyboard.press("ControlOrMeta+z")
        expect_bytes(viewer, text)
    page.keyboard.press("ControlOrMeta+Shift+z")
    expect_bytes(viewer, f"x\n{MIXED}y")


def test_a_typed_line_ends_like_the_others_and_a_pasted_one_as_it_came(page, server):
    viewer = Viewer(page, server, "bytes", text="", special="0")
    paste(viewer.box, "a\r\nb")
    page.keyboard.press("Enter")
    expect_bytes(viewer, "a\r\nb\r\n")
    paste(viewer.box, "c\n")
    expect_bytes(viewer, "a\r\nb\r\nc\n")


def test_what_is_cut_and_pasted_again_keeps_its_line_ends(page, server):
    viewer = Viewer(page, server, "bytes", text=MIXED, special="0")
    select(viewer.box, 0, 4)
    page.keyboard.press("ControlOrMeta+x")
    expect_bytes(viewer, "c\rd")
    page.keyboard.press("ControlOrMeta+End")
    page.keyboard.press("ControlOrMeta+v")
    expect_bytes(viewer, "c\rda\r\nb\n")
    for text in ("c\rd", MIXED):
        page.keyboard.press("ControlOrMeta+z")
        expect_bytes(viewer, text)


def test_dropped_text_keeps_its_line_ends(page, server):
    viewer = Viewer(page, server, "bytes", text="x", special="0")
    area, session = viewer.box.bounding_box(), page.context.new_cdp_session(page)
    data = {"items": [{"mimeType": "text/plain", "data": MIXED}], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        event = {"type": kind, "x": area["x"] + 200, "y": area["y"] + 20, "data": data}
        session.send("Input.dispatchDragEvent", event)
    expect_bytes(viewer, f"x{MIXED}")


def test_a_long_paste_is_counted_as_it_came(page, server):
    viewer, text = Viewer(page, server, GPT2, text=""), DOS * 4000
    paste(viewer.box, text)
    expect(page.locator(".tv-count b")).to_have_text(f"{len(library_ids(GPT2, text)):,}")


def test_the_second_box_keeps_them(page, server):
    Viewer(page, server, GPT2, text="")
    page.get_by_role("button", name="+ second text").click()
    with page.expect_request(lambda request: json.dumps(DOS) in (request.post_data or "")):
        paste(page.get_by_label("Second text", exact=True).and_(page.locator("textarea")), DOS)


def test_a_chats_message_keeps_them(page, server):
    chat = {"messages": [{"role": "assistant", "content": ""}], "template": "{{ messages[0].content }}"}
    viewer = Viewer(page, server, GPT2, chat=json.dumps(chat))
    paste(page.locator("#chat .tv-message > textarea"), DOS)
    viewer.expect_ids(library_ids(GPT2, DOS))


@pytest.mark.parametrize(
    ("tab", "job", "start"),
    [
        ("Compare", "check", "#check-run"),
        pytest.param("Train", "train", "#train-start", marks=pytest.mark.exhaustive),
    ],
)
def test_a_jobs_box_sends_them_also_after_undo_and_a_reload(page, server, tab, job, start):
    Viewer(page, server, "bytes", text="")
    page.get_by_role("tab", name=tab).click()
    box = page.locator(f"#{job}-text textarea")
    paste(box, MIXED)
    page.keyboard.type("e")
    box.press("ControlOrMeta+a")
    paste(box, f"{MIXED}e".replace("\r\n", "\n"))
    box.press("ControlOrMeta+z")
    assert f"{MIXED}e" in sent_by(page, start)
    page.reload()
    page.get_by_role("tab", name=tab).click()
    expect(box).to_have_value("a\nb\nc\nde")
    select(box, 0, 0)
    page.keyboard.type("!")
    assert f"!{MIXED}e" in sent_by(page, start)


def test_a_result_goes_old_when_only_the_line_ends_change(page, server):
    Viewer(page, server, "bytes", text="")
    page.get_by_role("tab", name="Compare").click()
    box, heading = page.locator("#check-text textarea"), page.locator("#check-heading")
    paste(box, "a\nb")
    page.click("#check-run")
    expect(heading).to_contain_text("your text")
    expect(heading).not_to_have_attribute("data-old", "")
    box.press("ControlOrMeta+a")
    paste(box, "a\r\nb")
    expect(heading).to_have_attribute("data-old", "")
