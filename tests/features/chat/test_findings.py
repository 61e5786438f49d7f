import pytest

from tests.chats import PROMPT, THINKS, assistant, byte_folder, chatml, found, kinds, user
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
