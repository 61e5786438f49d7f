import json
import re
import shlex

from playwright.sync_api import expect

from benchmarks.prose import english
from tests.browser.viewer import BERT, GPT2, Viewer, library_ids, viewer_link
from tests.browser.waiting import recorded_requests


def test_the_page_opens_tokenized_follows_typing_and_asks_no_other_host(page, server):
    with recorded_requests(page) as requests:
        viewer = Viewer(page, server, load=True)
        viewer.expect_ids(library_ids(GPT2, viewer.box.input_value()))
        expect(page.locator("#details")).to_contain_text("GPT2Tokenizer")
        expect(page.locator("#details")).to_contain_text("<|endoftext|> 50256")

        viewer.write("")
        expect(viewer.tokens).to_have_attribute("data-count", "0")
        viewer.box.press_sequentially("Hello world")
        viewer.expect_ids([15496, 995])
        composing = {"text": "に", "selectionStart": 1, "selectionEnd": 1}
        page.context.new_cdp_session(page).send("Input.imeSetComposition", composing)
        viewer.expect_ids(library_ids(GPT2, "Hello worldに"))
    assert [each.url for each in requests if not each.url.startswith((server.url, "data:", "blob:"))] == []


def test_tokens_that_split_a_character_are_one_segment_that_tells_how_many(page, server):
    viewer = Viewer(page, server, GPT2, text="tea 🍵!")
    expect(viewer.segments()).to_have_text(["te", "a", " 🍵", "!"])
    expect(viewer.segments().nth(2)).to_have_attribute("data-tokens", "3")
    viewer.segments().nth(2).hover()
    expect(page.locator(".tv-ids .tv-lit")).to_have_text(["12520", "235", "113"])
    viewer.ids().last.hover()
    expect(page.locator(".tv-text .tv-lit")).to_have_text("!")

    viewer.choose("Chips")
    expect(page.locator(".tv-chip small")).to_have_text(list(map(str, library_ids(GPT2, "tea 🍵!"))))
    expect(page.locator(".tv-chip bdi").nth(3)).to_have_text(r"\x8d")


def test_clicks_and_arrow_keys_reach_a_tokens_facts(page, server):
    viewer = Viewer(page, server, GPT2, text="tea 🍵\nend")
    viewer.segments().nth(1).click()
    page.keyboard.press("ArrowRight")
    for fact in ("Token 3 of", "12520", "ĠðŁ", "20 f0 9f", "3 to 5", "U+1F375", "teacup without handle"):
        expect(viewer.inspector).to_contain_text(fact)
    page.keyboard.press("ArrowDown")
    expect(page.locator(".tv-text .tv-selected")).to_have_text("end")
    page.keyboard.press("Home")
    expect(viewer.inspector).to_contain_text("Token 1 of")
    viewer.write("other")
    expect(viewer.inspector).to_contain_text("Click a token")


def test_losses_hidden_characters_and_special_tokens_are_marked_where_they_are(page, server):
    viewer = Viewer(page, server, BERT, text="Hi 🍵 a\u200bb [SEP]")
    expect(page.locator(".tv-view .tv-case")).to_have_text("H")
    expect(page.locator(".tv-view .tv-unknown")).to_have_text("🍵")
    expect(page.locator(".tv-view .tv-unknown")).to_have_attribute("title", re.compile("unknown token"))
    expect(page.locator(".tv-view .tv-dropped")).to_have_text("U+200B")
    expect(page.locator(".tv-view .tv-added")).to_have_text(["[CLS]", "[SEP]"])
    expect(page.locator(".tv-view .tv-special")).to_have_text(["[SEP]"])
    expect(page.locator(".tv-summary")).to_contain_text("1 unknown")

    page.get_by_label("Add special tokens").uncheck()
    page.get_by_label("Parse special tokens").uncheck()
    viewer.write("[SEP]")
    viewer.expect_ids(library_ids(BERT, "[ sep ]")[1:-1])


def test_the_limit_counts_the_added_specials(page, server):
    Viewer(page, server, BERT, text="one two three four")
    page.get_by_label("Limit").fill("4")
    expect(page.locator(".tv-text .tv-over")).to_have_text(["three", "four"])
    expect(page.locator(".tv-cut")).to_have_text("three")
    expect(page.locator(".tv-summary")).to_contain_text("2 over the limit")


def test_markup_and_a_lone_surrogate_do_no_harm(page, server):
    markup = "<img src=x onerror=window.ran=1>&amp;\"'"
    viewer = Viewer(page, server, GPT2, text=markup)
    assert "".join(viewer.segments().all_text_contents()) == markup
    viewer.box.evaluate("box => { box.value = 'a\\ud83c'; box.dispatchEvent(new Event('input')); }")
    expect(viewer.tokens).to_contain_text("lone surrogate (U+D83C)")
    expect(viewer.segments()).to_have_count(0)
    viewer.write("fine")
    assert page.evaluate("window.ran") is None


def test_an_opened_file_keeps_its_line_ends_also_when_it_is_edited(page, server):
    viewer = Viewer(page, server, "bytes", text="mine", special="0")

    def expect_text(text):
        viewer.expect_ids([byte + 4 for byte in text])

    viewer.open_file("dos.txt", b"\xef\xbb\xbfa\r\n\nb\rc\0\r\n")
    expect_text(b"a\r\n\nb\rc\0\r\n")
    viewer.box.focus()
    viewer.box.evaluate("box => box.setSelectionRange(1, 1)")
    page.keyboard.press("Enter")
    expect_text(b"a\n\r\n\nb\rc\0\r\n")
    page.keyboard.press("Delete")
    expect_text(b"a\n\nb\rc\0\r\n")
    page.keyboard.press("ControlOrMeta+z")
    expect_text(b"a\n\r\n\nb\rc\0\r\n")
    for _ in range(2):
        page.keyboard.press("ControlOrMeta+z")
    expect_text(b"mine")
    viewer.open_file("latin.txt", "café".encode("cp1252"))
    expect(page.locator("#notices")).to_contain_text("latin.txt is not UTF-8")
    expect(viewer.box).to_have_value("mine")


def test_ids_link_and_command_are_copied_and_all_survives_a_reload(page, server, run):
    text = "-it's 1 + 1 & 100% 🍵"
    viewer = Viewer(page, server, BERT, text="from a link")
    page.get_by_label("Add special tokens").uncheck()
    viewer.write(text)
    ids = library_ids(BERT, text)[1:-1]
    viewer.expect_ids(ids)
    assert json.loads(viewer.copied("Copy ids")) == ids
    _, name, *arguments = shlex.split(viewer.copied("Command"))
    assert json.loads(run(name, "--json", *arguments).stdout)["ids"] == ids

    link = viewer.copied("Link")
    page.reload()
    viewer.expect_ids(ids)
    expect(viewer.box).to_have_value(text)

    page.goto(f"{server.url}robots.txt")
    page.evaluate("sessionStorage.clear()")  # As for whoever is sent the link.
    page.goto(link)
    viewer.expect_ids(ids)


def test_a_long_text_is_drawn_only_near_the_window_and_a_selection_is_brought_into_view(page, server):
    text = "First " + english(100_000) + " 🍵 needle haystack " + english(100_000, seed=1) + " last"
    viewer = Viewer(page, server, GPT2, text="")
    viewer.open_file("long.txt", text.encode())
    expect(viewer.tokens).to_have_attribute("data-count", str(len(library_ids(GPT2, text))))
    view = page.locator(".tv-view")
    view.evaluate("view => { view.scrollTop = view.scrollHeight; }")
    expect(viewer.segments().last).to_have_text("last")
    expect(viewer.segments().last).to_be_in_viewport()

    viewer.box.focus()
    viewer.box.evaluate(
        "box => { const at = box.value.indexOf(' needle'); box.setSelectionRange(at, at + 7); }"
    )
    expect(page.locator(".tv-selection")).to_have_text("1 token selected")
    expect(page.locator(".tv-text .tv-in-selection")).to_have_text("needle")
    expect(page.locator(".tv-text .tv-in-selection")).to_be_in_viewport()
    drawn = "".join(viewer.segments().all_text_contents())
    assert len(drawn) > 500 and drawn in text
    assert page.locator("*").count() < 20_000


def test_what_is_drawn_after_edits_in_the_middle_is_what_is_drawn_anew(page, server):
    viewer = Viewer(page, server, BERT, text="The cat, the cat sat.\nOn 🍵 the mat")
    viewer.box.focus()
    viewer.box.evaluate("box => box.setSelectionRange(8, 8)")
    page.keyboard.type(" the cat,\nÉ")
    page.keyboard.press("Backspace")
    viewer.expect_ids(library_ids(BERT, viewer.box.input_value()))
    expect(viewer.tokens).to_have_attribute("aria-busy", "false")
    edited = page.locator(".tv-block").inner_html()
    viewer.open_link(viewer_link([BERT], text=viewer.box.input_value()))  # It is loaded and drawn anew.
    assert page.locator(".tv-block").inner_html() == edited


def test_one_endless_segment_is_cut_short_and_says_so(page, server):
    viewer = Viewer(page, server, BERT, text="")
    viewer.open_file("word.txt", b"a" * 50_000)
    expect(page.locator(".tv-more")).to_have_text("49,400 more characters")


def test_a_phone_needs_no_sideways_scrolling(new_page, server):
    page = new_page(viewport={"width": 390, "height": 800})
    viewer = Viewer(page, server, GPT2, BERT, text="x" * 300 + " مرحبا")
    viewer.segments().first.click()
    expect(viewer.inspector).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_new_and_undone_line_ends_are_the_files_own_until_all_is_replaced(page, server):
    viewer = Viewer(page, server, "bytes", text="a\r\nb", special="0")
    viewer.box.focus()
    for keys, text in [
        (["End", "Delete"], b"ab"),
        (["ControlOrMeta+z"], b"a\r\nb"),
        (["ControlOrMeta+End", "Enter"], b"a\r\nb\r\n"),
        (["ControlOrMeta+a", "c", "Enter"], b"c\n"),
    ]:
        for key in keys:
            page.keyboard.press(key)
        viewer.expect_ids([byte + 4 for byte in text])


def test_a_selection_is_counted_again_when_the_tokenizer_changes(page, server):
    viewer = Viewer(page, server, GPT2, text="🍵\r\nHello world")
    viewer.box.focus()
    viewer.box.evaluate("box => box.setSelectionRange(3, 8)")
    expect(page.locator(".tv-selection")).to_have_text("1 token selected")
    viewer.pick("bytes")
    expect(page.locator(".tv-selection")).to_have_text("5 tokens selected")


def test_chips_run_in_the_direction_of_their_text(page, server):
    Viewer(page, server, "bytes", text="אב 12\nab", special="0", view="chips")
    alef, alef_end, bet, _, _, one, two, _, a, b = (
        chip.bounding_box()["x"] for chip in page.locator(".tv-chip").all()
    )
    assert alef > alef_end > bet > two > one
    assert a < b


def test_the_details_stay_in_sight_beside_the_tokens_or_under_them(page, server):
    viewer = Viewer(page, server, "bytes", text="ab")
    details, tokens = page.locator("#details"), viewer.tokens.bounding_box()
    expect(details).to_be_in_viewport()
    assert details.bounding_box()["x"] > tokens["x"] + tokens["width"]
    viewer.segments().nth(1).click()
    expect(viewer.inspector).to_contain_text("Bytes")
    expect(details).to_be_in_viewport()
    assert details.bounding_box()["x"] == tokens["x"]


def test_a_long_paste_into_the_middle_of_a_text_is_asked_about_once(page, server):
    viewer = Viewer(page, server, GPT2, text="before after")
    pasted = "some words 🍵\n" * 5000
    page.evaluate("text => navigator.clipboard.writeText(text)", pasted)
    viewer.box.evaluate("box => { box.focus(); box.setSelectionRange(6, 7); }")
    count = len(library_ids(GPT2, f"before{pasted}after"))
    with recorded_requests(page) as requests:
        page.keyboard.press("ControlOrMeta+v")
        expect(viewer.tokens).to_have_attribute("data-count", str(count))
    assert sum("some words" in (each.post_data or "") for each in requests) == 1


def test_a_tokenizer_below_the_window_catches_up_with_the_text(new_page, server):
    viewer = Viewer(new_page(viewport={"width": 1280, "height": 300}), server, GPT2, BERT, text="old")
    viewer.write("newer words")
    viewer.expect_ids(library_ids(BERT, "newer words"), side=1)
