"""A long text is asked about by its edits. The picture must be that of a fresh page."""

import random

import pytest
from playwright.sync_api import expect

from benchmarks.prose import english
from tests.browser.viewer import BERT, GPT2, Viewer
from tests.texts import FRAGMENTS

SOURCES = (GPT2, BERT, "google-t5/t5-small")
# Marks out of order change T5's ink, and then the whole text is sent for as long as they are in it.
ODD = [each for each in FRAGMENTS if each not in ("\u0323\u030a", "\u0301")]

# Keeps the calls, and what each side was last given to draw, as only the part near the window becomes HTML.
WATCH = """async () => {
  window.forbidRestart?.();
  const { Server } = await import(new URL("tokviz/viewer/server.js", document.baseURI));
  const { call } = Server.prototype;
  window.calls = [];
  Server.prototype.call = function (name, data) {
    calls.push(name);
    return call.call(this, name, data);
  };
  const { Sides } = await import(new URL("tokviz/viewer/sides.js", document.baseURI));
  const { draw } = Sides.prototype;
  Sides.prototype.draw = function (sides, question, answer, ...rest) {
    draw.call(this, sides, question, answer, ...rest);
    window.drawn = { sides, text: question.content, differing: answer.differing };
  };
}"""
PICTURE = """async () => {
  const { blockHtml } = await import(new URL("tokviz/viewer/blocks.js", document.baseURI));
  const sides = drawn.sides.map(({ drawing, element }) => ({
    html: blockHtml(drawing, 0, drawing.segmentCount).split("</span>"),
    head: element.querySelector(".tv-side-head").textContent,
    spans: [drawing.starts.join(), drawing.ends.join()],
    cameBack: drawing.marks.cameBack,
  }));
  const differing = Object.values(drawn.differing).map((each) => each.join());
  return JSON.stringify({ sides, differing }, null, 1);
}"""

# The blocks in the first side's window were patched node by node. Each must be as if it had been made anew.
BLOCKS_ARE_AS_NEW = """async () => {
  const { blockBounds, blockHtml } = await import(new URL("tokviz/viewer/blocks.js", document.baseURI));
  const [{ drawing, element }] = drawn.sides;
  const bounds = blockBounds(drawing);
  const made = bounds.slice(1).map((to, block) => {
    const anew = document.createElement("template");
    anew.innerHTML = blockHtml(drawing, bounds[block], to);
    return anew.innerHTML;
  });
  const shown = [...element.querySelectorAll(".tv-block")].map((block) => block.innerHTML);
  return shown.length > 0 && made.some((_, first) => shown.every((html, at) => html === made[first + at]));
}"""


class Watched(Viewer):
    def __init__(self, page, server):
        super().__init__(page, server, *SOURCES, text="", limit="2500")
        page.evaluate(WATCH)

    @property
    def calls(self):
        """The viewer's routes that were called since `forget_calls`."""
        return self.page.evaluate("calls")

    def forget_calls(self):
        self.page.evaluate("void (calls = [])")

    def open(self, text):
        self.open_file("long.txt", text.encode())
        self.page.wait_for_function("text => window.drawn?.text === text", arg=text)

    def picture(self):
        expect(self.tokens).to_have_attribute("aria-busy", "false")
        return self.page.evaluate(PICTURE).splitlines()

    def select(self, start, end):
        """In characters of the box."""
        shown = self.box.input_value()
        units = [len(shown[:place].encode("utf-16-le")) // 2 for place in (start, end)]
        self.box.evaluate("(box, units) => { box.focus(); box.setSelectionRange(...units); }", units)

    def assert_as_fresh(self, fresh):
        """`fresh` is emptied first, so that it is sent the whole text."""
        picture, text = self.picture(), self.page.evaluate("drawn.text")
        assert text.replace("\r\n", "\n") == self.box.input_value()
        fresh.open("")
        fresh.open(text)
        assert "edit" not in fresh.calls
        assert (
            next((pair for pair in zip(picture, fresh.picture(), strict=True) if pair[0] != pair[1]), None)
            is None
        )


def sprinkled(chance, size):
    words = english(size, chance.randrange(1000)).split(" ")
    return " ".join(word + chance.choice(ODD) * (chance.random() < 0.1) for word in words)


def edit_at_random(viewer, fresh, chance, *places):
    """Make each kind of edit once, the first ones at these shares of the text. None may send all of it."""
    page, keys = viewer.page, viewer.page.keyboard
    input_method = page.context.new_cdp_session(page)

    def paste(place):
        viewer.select(place, place + chance.choice([0, 50]))
        page.evaluate("text => navigator.clipboard.writeText(text)", sprinkled(chance, 3000))
        keys.press("ControlOrMeta+v")

    def delete_across_chunks(place):
        viewer.select(place, place + 2500)
        keys.press("Delete")

    def swap_an_emoji(place):  # The two share their first UTF-16 unit.
        keys.insert_text("🍵")
        viewer.picture()
        viewer.select(place, place + 1)
        keys.insert_text("🍶")

    def compose(place):
        for text in ("ㅎ", "하", "한"):
            input_method.send(
                "Input.imeSetComposition", {"text": text, "selectionStart": 1, "selectionEnd": 1}
            )
        keys.insert_text("한")

    def type_keys(place):
        for key in ("Enter", "A", "Space", "Backspace", "Backspace", "Backspace", "Backspace", ","):
            keys.press(key)

    viewer.forget_calls()
    edits = chance.sample([paste, delete_across_chunks, swap_an_emoji, compose, type_keys], 5)
    for number, edit in enumerate(edits):
        length = len(viewer.box.input_value())
        place = round(length * (places[number] if number < len(places) else chance.random()))
        viewer.select(place, place)
        edit(place)
        viewer.picture()
    viewer.assert_as_fresh(fresh)  # Each patch builds on the last, so an error stays.
    assert page.evaluate(BLOCKS_ARE_AS_NEW)
    assert viewer.calls.count("edit") >= 5
    assert "tokenize" not in viewer.calls


def test_random_edits_give_the_picture_of_a_fresh_page(new_page, server):
    viewer, fresh, chance = Watched(new_page(), server), Watched(new_page(), server), random.Random(0)
    viewer.open(sprinkled(chance, 12_000))
    edit_at_random(viewer, fresh, chance, 0, 1)


@pytest.mark.exhaustive
def test_edits_go_on_after_a_restart_of_the_server_and_in_chips(new_page, start_server):
    server, chance = start_server(), random.Random(0)
    viewer, fresh = Watched(new_page(), server), Watched(new_page(), server)
    viewer.open(sprinkled(chance, 12_000))
    edit_at_random(viewer, fresh, chance, 0, 1)

    server.stop()
    viewer.page.keyboard.press("x")
    expect(viewer.page.locator("#notices")).to_contain_text("The server does not answer")
    viewer.forget_calls()
    server.start()
    viewer.assert_as_fresh(fresh)
    assert viewer.calls.count("tokenize") == 1
    edit_at_random(viewer, fresh, chance)

    for each in (viewer, fresh):
        each.choose("Chips")
        each.picture()
    edit_at_random(viewer, fresh, chance, 1, 0)
