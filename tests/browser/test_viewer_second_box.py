"""The second box: two prompts against each other, and a pair."""

import json

from playwright.sync_api import expect

from tests.browser.viewer import BERT, GPT2, SMOL, Viewer, library_ids, store_in_session, viewer_link

UNDO = "ControlOrMeta+z"


class TwoBoxes(Viewer):
    def __init__(self, page, server, *sources, **content):
        super().__init__(page, server, *sources, **content)
        self.second = page.get_by_role("textbox", name="Second text")
        self.both = page.locator(".tv-both")
        self.pictures = page.locator(".tv-view")

    def add(self, text):
        self.press("+ second text")
        self.second.fill(text)

    def marked(self, name, picture):
        return self.pictures.nth(picture).locator(f".tv-text > .{name}")


def test_the_shared_prefix_is_marked_in_both_pictures(page, server):
    viewer = TwoBoxes(page, server, GPT2, text="Today is Monday, yes")
    expect(page.locator("#second")).to_be_hidden()
    viewer.press("+ second text")
    expect(viewer.second).to_be_focused()
    expect(viewer.both).to_contain_text("The ids are the same.")
    viewer.second.fill("Today is Friday")
    expect(viewer.both).to_contain_text("Shared prefix: 2 tokens.")
    expect(page.locator(".tv-count")).to_have_text(["5 tokens", "3 tokens"])
    for picture, day in enumerate((" Monday", " Friday")):
        expect(viewer.marked("tv-shared", picture)).to_have_text(["Today", " is"])
        expect(viewer.marked("tv-shared", picture).first).to_have_css("border-top-width", "2px")
        expect(viewer.marked("tv-differs", picture)).to_have_text([day])
    viewer.marked("tv-differs", 1).click()
    expect(viewer.inspector).to_contain_text(f"id{library_ids(GPT2, ' Friday')[0]}")
    expect(viewer.inspector).to_contain_text("the first that differs")
    viewer.press("Close the second box")
    expect(viewer.pictures).to_have_count(1)
    expect(page.locator(".tv-shared, .tv-both")).to_have_count(0)


def test_a_pair_is_one_sequence_with_type_ids_and_spans_in_its_own_text(page, server):
    expected = library_ids(BERT, "is it hot", "very cold")
    viewer = TwoBoxes(page, server, BERT, text="is it hot")
    viewer.add("very cold")
    viewer.choose("Pair")
    expect(viewer.both).to_contain_text("8 tokens as a pair")
    viewer.expect_ids(expected)
    expect(page.locator(".tv-summary")).to_contain_text(["type id 0", "type id 1"])
    assert json.loads(viewer.copied("Copy ids")) == expected
    viewer.pictures.nth(1).get_by_text("cold").click()
    for fact in ("Token 7 of 8", "Type id1", "Span5 to 9", "Why this split?"):
        expect(viewer.inspector).to_contain_text(fact)
    assert viewer.copied("Command") == f"tokviz show -t {BERT} --pair 'very cold' 'is it hot'"
    viewer.choose("Ids")
    viewer.expect_box("Ids", ", ".join(map(str, expected)))
    expect(page.locator("#second")).to_be_hidden()
    viewer.choose("Text")
    viewer.expect_box("Text", "is it hot")
    expect(viewer.both).to_contain_text("8 tokens as a pair")


def test_a_tokenizer_without_a_layout_offers_no_pair_and_draws_none(page, server):
    viewer = TwoBoxes(page, server, "bytes", text="a")
    viewer.add("b")
    viewer.choose("Pair")
    expect(viewer.both).to_contain_text("as a pair")
    viewer.pick("gpt-4o")
    expect(viewer.tokens).to_contain_text("no layout for pairs")
    expect(viewer.both).to_have_count(0)
    viewer.choose("Against")
    expect(page.get_by_role("radio", name="Pair")).to_be_disabled()


def test_the_second_box_is_in_the_one_history_and_outlives_a_reload(page, server):
    viewer = TwoBoxes(page, server, GPT2, text="first")
    viewer.add("my second")
    page.set_input_files("#second-file", {"name": "b.txt", "mimeType": "text/plain", "buffer": b"a\r\nb"})
    expect(page.locator(".tv-sizes").last).to_contain_text("4 characters")
    viewer.press("Close the second box")
    page.reload()
    viewer.press("Undo")
    expect(viewer.second).to_have_value("a\nb")
    expect(page.locator(".tv-sizes").last).to_contain_text("4 characters")
    viewer.second.press(UNDO)
    expect(viewer.second).to_have_value("my second")
    expect(viewer.second).to_be_focused()
    viewer.expect_box("Text", "first")


def test_a_link_holds_the_second_box_and_what_it_replaces_can_be_put_back(page, server):
    viewer = TwoBoxes(page, server, "bytes", text="a")
    viewer.add("mine")
    assert viewer.copied("Link") == f"{server.url}?tokenizer=bytes#text=a&against=mine"
    viewer.open_link(viewer_link(["bytes"], text="a", pair=""))
    expect(viewer.both).to_contain_text("5 tokens as a pair")
    viewer.press("Put it back")
    expect(viewer.second).to_have_value("mine")
    expect(viewer.both).to_contain_text("Shared prefix: 1 token.")
    viewer.open_link(viewer_link(["bytes"], text="alone"))
    expect(viewer.second).to_be_hidden()


def test_the_history_that_release_b4d4262_saved_still_opens_whole(page, server):
    step = {"label": "the edit", "typed": False, "undo": {"mode": "text"}, "redo": {"mode": "text"}}
    # Each box of a version is its neighbor's first and last so many characters, around a middle.
    older = {"text": [0, "old", 2], "secondText": [4, " one", 0], "idsFrom": "", "textFrom": ""}
    older |= {box: [0, "", 0] for box in ("chat", "ids", "secondChat")}
    state = {"sources": ["bytes"], "mode": "text", "text": "newer", "secondText": "that two"}
    kept = {
        "tokviz.viewer": state,
        "tokviz.history": {"versions": [step | {"content": older}, step | {"content": None}], "index": 1},
    }
    store_in_session(page, server, kept)
    viewer = TwoBoxes(page, server)
    viewer.expect_box("Text", "newer")
    viewer.press("Undo")
    viewer.expect_box("Text", "older")
    viewer.press("+ second text")
    expect(viewer.second).to_have_value("that one")


def test_two_chats_are_compared_and_a_broken_second_leaves_the_first_its_picture(page, server):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    viewer = TwoBoxes(page, server, SMOL, chat=json.dumps(messages))
    viewer.press("+ second chat")
    second = page.get_by_role("group", name="Second chat")
    asked = second.get_by_role("textbox", name="Message 2")
    asked.fill("Bye")
    expect(viewer.both).to_contain_text("in message 2 (user)")
    expect(viewer.marked("tv-differs", 0)).to_have_text(["Hi"])
    asked.press(UNDO)
    expect(viewer.both).to_contain_text("The ids are the same.")
    expect(asked).to_be_focused()
    second.get_by_role("button", name="Edit as JSON").click()
    second.get_by_role("textbox").fill("{")
    expect(viewer.sides.nth(1).get_by_role("alert")).to_be_visible()
    expect(viewer.both).to_have_count(0)
    expect(viewer.pictures.first).to_contain_text("Be brief.")
