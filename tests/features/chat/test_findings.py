import pytest

from tests.chats import PROMPT, THINKS, assistant, byte_folder, calling, chatml, found, kinds, trained, user
from tokviz import chat

OPENS_THINKING = PROMPT + "{{ '<think>\n' if add_generation_prompt }}"


@pytest.fixture
def merging(tmp_path):
    specials = ["<|im_start|>", "<|im_end|>", "<think>", "</think>", "<tool_call>"]
    return byte_folder(tmp_path, specials, [("Ċ", "Ċ"), ("Ġ", "b"), (":", "b")], eos_token="<|im_end|>")


def test_a_merge_in_an_empty_think_block_is_a_note_that_does_not_blame_the_reply(merging):
    """As in Qwen3.5."""
    template = chatml(THINKS, prompt=OPENS_THINKING)
    finding = found(chat([user("a"), assistant("b")], merging, template=template), "boundary_merge")
    assert (finding.severity, "reasoning block is empty" in finding.message) == ("note", True)
    reasoned = chat([user("a"), assistant("b", reasoning_content="hm")], merging, template=template)
    assert kinds(reasoned) == ["prefix_rewritten"]


@pytest.mark.parametrize(
    ("prompt", "header", "reply", "remedy"),
    [
        ("A\n", "A\n", "\nb", "Strip white space"),
        ("A\n", "A\n\n", "b", "Change the template"),
        ("A: ", "A: ", "b", "Take the space off"),
        ("A:", "A:", "b", "End the generation prompt"),
    ],
)
def test_a_merge_gets_the_remedy_for_its_cause(merging, prompt, header, reply, remedy):
    template = (
        f"{{% for m in messages %}}{{{{ ({header!r} if m.role == 'assistant' else '') + m.content }}}}"
        f"<|im_end|>{{% endfor %}}{{{{ {prompt!r} if add_generation_prompt }}}}"
    )
    finding = found(chat([user("a"), assistant(reply)], merging, template=template), "boundary_merge")
    assert (finding.severity, remedy in finding.message) == ("warning", True)


@pytest.mark.parametrize(("prompt", "expected"), [("A", []), ("A ", ["boundary_merge"])])
def test_a_space_before_generation_tags_matters_only_if_the_prompt_has_it(merging, prompt, expected):
    """Mistral's has not."""
    template = (
        "{% for m in messages %}{% if m.role == 'user' %}{{ m.content }}{% else %}{{ 'A ' }}{% generation %}"
        "{{ m.content }}<|im_end|>{% endgeneration %}{% endif %}{% endfor %}"
        f"{{{{ {prompt!r} if add_generation_prompt }}}}"
    )
    assert kinds(chat([user("a"), assistant("b")], merging, template=template)) == expected


def test_an_assistants_own_tags_are_reported_only_where_the_template_doubles_them(merging):
    messages = [user("a"), assistant("<think>hm</think>c<tool_call>")]
    block = "'<think></think>' if m.role == 'assistant'"
    once = chatml(f"{{{{ {block} and '<think>' not in m.content }}}}{{{{ m.content }}}}")
    assert kinds(chat(messages, merging, template=once)) == []
    twice = chat(messages, merging, template=chatml(f"{{{{ {block} }}}}{{{{ m.content }}}}"))
    assert ["reasoning_content" in each.message for each in twice.findings] == [True, True]
    assert kinds(chat([user("<think>"), assistant("c")], merging, template=once)) == ["special_in_content"]


def test_replies_that_the_template_joins_are_one_reply(merging):
    """As in Mistral's newer templates."""
    template = (
        "{% for m in messages %}{% if m.role == 'user' %}<|im_start|>{{ m.content }}<|im_start|>"
        "{% else %}{{ m.content }}{{ eos_token if loop.last else '\n' }}{% endif %}{% endfor %}"
    )
    result = chat([user("a"), assistant("c"), assistant("d")], merging, template=template)
    assert (trained(result), kinds(result)) == (["c\nd<|im_end|>"], [])
    unfinished = chat([user("a"), assistant("c"), assistant("d", weight=0)], merging, template=template)
    assert kinds(unfinished) == ["missing_end_of_turn"]


def test_a_fault_of_the_template_is_told_from_one_of_the_messages(merging):
    result = chat([user("<think>"), assistant("c")], merging, template=chatml(end=""))
    blamed = {each.kind: each.about_tokenizer for each in result.findings}
    assert blamed == {"special_in_content": False, "missing_end_of_turn": True}


def test_the_tag_after_a_prompt_that_is_always_written_is_trained(merging):
    """As in Command R7B."""
    template = chatml(
        "{{ '<think>' if m.role == 'assistant' }}{{ m.content }}", prompt="{{ '<|im_start|>assistant\n' }}"
    )
    assert trained(chat([user("a"), assistant("c")], merging, template=template)) == ["<think>c<|im_end|>"]


@pytest.mark.parametrize(("reply", "noted"), [("c", True), ("<think>\nhm</think>c", False)])
def test_a_generation_prompt_that_no_reply_follows_is_noted(merging, reply, noted):
    result = chat([user("a"), assistant(reply)], merging, template=chatml(prompt=OPENS_THINKING))
    assert ("untrained_prompt" in kinds(result)) == noted


@pytest.mark.parametrize(("before", "expected"), [("'\"' + ", ["escaped_text"]), ("", [])])
def test_text_that_jinja_escapes_as_html_is_a_warning(merging, before, expected):
    calls = f"{{% for c in m.tool_calls or [] %}}{{{{ {before}c.function | tojson | safe }}}}{{% endfor %}}"
    messages = [user("a &amp; c"), calling({"city": "Oslo"})]
    assert kinds(chat(messages, merging, template=chatml("{{ m.content }}" + calls))) == expected


@pytest.mark.parametrize(("read", "dropped"), [("p.text", True), ("p.text or p.value", False)])
def test_a_text_part_with_its_words_under_another_key(merging, read, dropped):
    template = chatml(f"{{% for p in m.content %}}{{{{ {read} }}}}{{% endfor %}}")
    messages = [user([{"type": "text", "value": "a"}]), assistant([{"type": "text", "text": "c"}])]
    assert ("dropped_content" in kinds(chat(messages, merging, template=template))) == dropped
