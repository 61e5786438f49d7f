"""Ids and Chat input, and the explanation of a cut."""

import json

from playwright.sync_api import expect

from tests.browser.viewer import BERT, GPT2, SMOL, Viewer, library_ids, viewer_link
from tests.samples import sample


def test_text_and_ids_carry_their_content_over(page, server):
    viewer = Viewer(page, server, BERT, text="Hello")
    viewer.choose("Ids")
    expect(viewer.box).to_have_value("101, 7592, 102")
    expect(page.locator(".tv-count")).to_have_text("3 ids")
    viewer.choose("Text")
    expect(viewer.box).to_have_value("Hello")
    expect(page.locator(".tv-count")).to_have_text("3 tokens")
    viewer.choose("Ids")
    viewer.box.fill("tensor([[7592, 2088]], device='cuda:0')")
    viewer.expect_ids([7592, 2088])
    viewer.choose("Text")
    expect(viewer.box).to_have_value("hello world")
    expect(page.get_by_label("Add special tokens")).not_to_be_checked()


def test_a_padded_batch_keeps_its_ids_as_text_and_the_next_text_gets_its_special_tokens(page, server):
    viewer = Viewer(page, server, BERT, ids="[[101, 7592, 2088, 102], [101, 7592, 102, 0]]")
    viewer.choose("Text")
    viewer.expect_ids([101, 7592, 2088, 102, 101, 7592, 102, 0])
    expect(page.locator("#flipped")).to_be_visible()
    viewer.write("another text")
    viewer.expect_ids([101, 2178, 3793, 102])
    expect(page.get_by_label("Add special tokens")).to_be_checked()
    expect(page.locator("#flipped")).to_be_hidden()
    viewer.press("Undo")
    viewer.expect_ids([101, 7592, 2088, 102, 101, 7592, 102, 0])


def test_the_ids_of_a_raw_sentencepiece_model_are_kept_as_text(page, server):
    viewer = Viewer(page, server, str(sample("mistral-v1/tokenizer.model")), ids="[1, 22557, 1526, 2]")
    expect(viewer.tokens.locator(".tv-notice")).to_have_count(0)
    viewer.choose("Text")
    expect(page.locator(".tv-count")).to_have_text("4 tokens")
    viewer.expect_ids([1, 22557, 1526, 2])


def test_a_text_that_no_tokenizer_read_carries_no_older_ids_over(page, server):
    viewer = Viewer(page, server, GPT2, text="older")
    viewer.choose("Ids")
    expect(viewer.box).not_to_have_value("")
    viewer.choose("Text")
    viewer.pick("./no/such/tokenizer.json")
    expect(viewer.tokens.get_by_role("alert")).to_be_visible()
    viewer.box.fill("newer")
    viewer.choose("Ids")
    viewer.expect_box("Ids", "")


def test_masked_invalid_and_stray_ids_are_marked_in_their_rows(page, server):
    viewer = Viewer(page, server, GPT2, ids="[[15496, -100, -100], [99999999999, 235]]")
    expect(page.locator(".tv-heading b")).to_have_text(["Row 1", "Row 2"])
    expect(page.locator(".tv-masked")).to_have_text("[masked ×2]")
    expect(page.locator(".tv-bytes")).to_have_text(r"\x8d")
    expect(viewer.tokens.get_by_role("alert")).to_contain_text("has no id 99999999999")
    page.locator(".tv-invalid").click()
    expect(viewer.inspector).to_contain_text("not in the vocabulary")
    viewer.box.fill("tensor([1, 2, ..., 3])")
    expect(viewer.tokens.get_by_role("alert")).to_contain_text("incomplete")


def test_a_link_in_another_tab_opens_a_token_in_the_inspector_without_a_reload(page, server):
    viewer = Viewer(page, server, "bytes", text="")
    page.evaluate("window.stayed = true")
    viewer.follow(viewer_link([GPT2], ids="43453"))
    expect(viewer.inspector).to_be_visible()
    expect(viewer.inspector).to_contain_text("ĠSolidGoldMagikarp")
    expect(viewer.inspector).to_contain_text("Merge 17 of 17")
    assert page.evaluate("window.stayed")


def test_the_merges_of_a_word_far_into_a_text_can_be_stepped_through(page, server):
    viewer = Viewer(page, server, GPT2, text="🍵 word" * 400 + "\n1234567")
    page.focus(".tv-view")
    page.keyboard.press("End")
    slider = page.get_by_label("Merges done")
    slider.fill("0")
    expect(viewer.inspector).to_contain_text("7 symbols, before any merge")
    captions = []
    for _ in range(4):
        page.get_by_label("Next merge").click()
        captions.append(page.locator(".tv-why [role=status]").text_content())
    assert any("4+5 has rank 1,975, before" in caption for caption in captions)
    expect(page.locator(".tv-later")).to_have_count(0)


def test_wordpiece_and_unigram_tell_their_own_reasoning(page, server):
    viewer = Viewer(page, server, BERT, "google-t5/t5-small", text="Unaffable")
    viewer.segments().nth(1).click()
    expect(viewer.inspector).to_contain_text("##ffable")
    expect(page.locator(".tv-changed del").first).to_have_text("U")
    viewer.segments().first.click()
    expect(viewer.inspector).to_contain_text("the post-processor added it")
    viewer.segments(1).first.click()
    expect(viewer.inspector).to_contain_text("Score")


def test_a_chat_is_edited_as_rows_or_json_and_shows_its_mask(page, server):
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi", "name": "kept"}]
    viewer = Viewer(page, server, SMOL, chat=json.dumps(messages))
    page.get_by_role("button", name="+ message").click()
    page.keyboard.type("Hello there")
    turns = (("system", "Be brief."), ("user", "Hi"), ("assistant", "Hello there"))
    text = "".join(f"<|im_start|>{role}\n{content}<|im_end|>\n" for role, content in turns)
    viewer.expect_ids(library_ids(SMOL, text))
    expect(page.locator(".tv-heading b")).to_have_text(["system", "user", "assistant"])
    expect(page.locator(".tv-view .tv-text .tv-trained")).to_have_text(["Hello", " there", "<|im_end|>"])
    expect(page.locator(".tv-view .tv-text .tv-trained").first).to_have_css("border-bottom-width", "3px")
    content = page.locator(".tv-view .tv-text > span:not(.tv-template)")
    assert "".join(content.all_text_contents()) == "Be brief.HiHello there"

    page.get_by_label("Generation prompt").check()
    viewer.expect_ids(library_ids(SMOL, text + "<|im_start|>assistant\n"))
    page.get_by_label("Message 2", exact=True).fill("<|im_start|>")
    finding = page.locator(".tv-notes .tv-warn")
    expect(finding.locator("small")).to_have_text("special_in_content")
    expect(finding.locator("b")).to_contain_text("Warning: ")
    finding.get_by_role("button", name="Show").click()
    expect(page.locator(".tv-text .tv-pointed")).to_have_text("<|im_start|>")

    page.get_by_role("button", name="Edit as JSON").click()
    source = page.get_by_label("The conversation as JSON")
    assert json.loads(source.input_value())["messages"][1]["name"] == "kept"
    source.fill("[{")
    expect(viewer.tokens.get_by_role("alert")).to_contain_text("not JSON")


def test_a_tokenizer_without_a_template_takes_one_with_variables(page, server):
    viewer = Viewer(page, server, GPT2, text="")
    viewer.choose("Chat")
    page.get_by_role("button", name="Supply a template").click()
    page.get_by_role("textbox", name="Template").fill("{{ greeting }}{{ messages[-1].content }}")
    page.get_by_role("button", name="Variables").click()
    page.get_by_role("textbox", name="Variables").fill('{"greeting": "Well: "}')
    viewer.expect_ids(library_ids(GPT2, "Well: There are three."))


def test_switching_to_ids_waits_for_the_answer_that_it_carries_over(page, server):
    viewer = Viewer(page, server, GPT2, text="old")
    held = viewer.hold("tokenize")
    viewer.box.fill("Hello world")
    held.wait()
    viewer.choose("Ids")
    viewer.expect_box("Ids", "")
    expect(viewer.box).not_to_be_editable()
    viewer.choose("Text")
    viewer.expect_box("Text", "Hello world")
    viewer.choose("Ids")
    held.release()
    held.release(1)
    expect(viewer.box).to_have_value(", ".join(map(str, library_ids(GPT2, "Hello world"))))


def test_the_ids_of_a_chat_go_on_to_text_as_that_chat(page, server):
    viewer = Viewer(page, server, SMOL, chat='[{"role": "system", "content": "Hi"}]')
    viewer.choose("Ids")
    expect(page.locator(".tv-count")).to_contain_text("ids")
    viewer.choose("Text")
    expect(viewer.box).to_have_value("<|im_start|>system\nHi<|im_end|>\n")


def test_every_row_of_a_batch_is_headed_and_copied_even_an_empty_one(page, server):
    viewer = Viewer(page, server, GPT2, ids="[[], [15496], []]")
    expect(page.locator(".tv-heading")).to_have_text(["Row 1 0 ids", "Row 2 1 id", "Row 3 0 ids"])
    assert viewer.copied("Copy ids") == "[[], [15496], []]"


def test_editing_rows_keeps_numbers_as_they_were_written(page, server):
    chat = """{"messages": [{"role": "user", "content": "a"}], "variables": {"x": [1.0, 9007199254740993]},
        "template": "{{ x }}{{ messages[0].content }}"}"""
    viewer = Viewer(page, server, GPT2, chat=chat)
    page.get_by_label("Message 1", exact=True).fill("b")
    viewer.expect_ids(library_ids(GPT2, "[1.0, 9007199254740993]b"))


def test_editing_rows_keeps_the_order_of_keys_that_are_numbers(page, server):
    arguments = {"title": '{"1": ', "2024": 5, "_7": 0, "2023": {"b": 1, "0": 2}}
    call = {"type": "function", "function": {"name": "plot", "arguments": arguments}}
    messages = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "", "tool_calls": [call]}]
    template = "{{ messages[0].content }}{{ messages[1].tool_calls[0].function.arguments | tojson }}"
    viewer = Viewer(page, server, GPT2, chat=json.dumps({"messages": messages, "template": template}))
    page.get_by_label("Message 1", exact=True).fill("b")
    viewer.expect_ids(library_ids(GPT2, "b" + json.dumps(arguments)))
    box = page.get_by_label("Arguments in tool call 1")
    assert json.dumps(json.loads(box.input_value())) == json.dumps(arguments)
    box.fill('{"z": 1, "9": 2, "1": 3}')
    viewer.expect_ids(library_ids(GPT2, 'b{"z": 1, "9": 2, "1": 3}'))


def test_a_removed_call_takes_its_own_result_with_it(page, server):
    calls = [{"id": name, "type": "function", "function": {"name": name, "arguments": {}}} for name in "ab"]
    results = [{"role": "tool", "tool_call_id": name, "content": f" {name}"} for name in "ba"]
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "tool_calls": calls}, *results]
    template = "{% for m in messages %}{{ m.content or '' }}{% endfor %}"
    viewer = Viewer(page, server, GPT2, chat=json.dumps({"messages": messages, "template": template}))
    viewer.press("Remove tool call 1 of message 2")
    viewer.expect_ids(library_ids(GPT2, "Hi b"))
    viewer.press("Remove message 2")
    viewer.expect_ids(library_ids(GPT2, "Hi"))


def test_a_sharegpt_chat_takes_a_template(page, server):
    viewer = Viewer(page, server, SMOL, chat='{"conversations": [{"from": "human", "value": "Hi"}]}')
    viewer.pick(GPT2)
    viewer.press("Supply a template")
    page.keyboard.type("{{ messages[0].role }}: {{ messages[0].content }}")
    viewer.expect_ids(library_ids(GPT2, "user: Hi"))
    source = page.get_by_label("The conversation as JSON")
    source.fill(source.input_value().replace("Hi", "Bye"))
    page.get_by_role("textbox", name="Template").fill("{{ messages[0].content }}")
    viewer.expect_ids(library_ids(GPT2, "Bye"))


def test_the_limit_that_a_chat_brings_is_shown_and_can_be_cleared(page, server):
    Viewer(page, server, SMOL, chat='{"messages": [{"role": "user", "content": "Hi"}], "limit": 5}')
    expect(page.locator(".tv-summary")).to_contain_text("over the limit")
    expect(page.get_by_label("Limit")).to_have_value("5")
    page.get_by_label("Limit").fill("")
    expect(page.locator(".tv-summary")).to_have_text("✓ exact")


def test_rows_add_a_tool_call_and_its_result(page, server):
    template = (
        "{% for m in messages %}{{ m.content }}{{ m.tool_call_id }}{% for c in m.tool_calls or [] %}"
        " {{ c.function.name }} {{ c.function.arguments.city }} {% endfor %}{% endfor %}"
    )
    chat = {"messages": [{"role": "user", "content": "Hi"}], "template": template}
    viewer = Viewer(page, server, GPT2, chat=json.dumps(chat))
    viewer.press("+ tool call")
    page.keyboard.type("locate")
    arguments = page.get_by_label("Arguments in tool call 1 of message 2")
    arguments.fill('{"city": ')
    expect(page.get_by_text("Not a JSON object")).to_be_visible()
    arguments.fill('{"city": "Oslo"}')
    viewer.press("+ message")
    page.keyboard.type("north ")
    expect(page.get_by_label("Role of message 3")).to_have_value("tool")
    viewer.expect_ids(library_ids(GPT2, "Hi locate Oslo north call00001"))
    viewer.press("Remove tool call 1 of message 2")
    viewer.expect_ids(library_ids(GPT2, "Hi"))


def test_a_long_paste_goes_into_a_chat_box(page, server):
    chat = {"messages": [{"role": "user", "content": ""}], "template": "{{ messages[0].content }}"}
    viewer = Viewer(page, server, GPT2, chat=json.dumps(chat))
    page.evaluate("navigator.clipboard.writeText('some words '.repeat(5000))")
    page.get_by_label("Message 1", exact=True).press("ControlOrMeta+v")
    expect(viewer.tokens).to_have_attribute("data-length", "55000")
