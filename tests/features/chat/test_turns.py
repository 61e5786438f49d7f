import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.chats import (
    CALLS,
    NO_THINKING_PROMPT,
    PLAIN,
    PROMPT,
    SYSTEM,
    THINKS,
    TOOL,
    TREE,
    assistant,
    calling,
    chatml,
    found,
    tagged,
    trained,
    user,
    warnings,
)
from tests.engines import small_tokenizer
from tokviz import chat


def test_the_mask_covers_each_reply_through_its_end_of_turn_though_words_repeat(smollm):
    result = chat(PLAIN, smollm)
    assert len(result.ids) == 39
    assert result.mask.nonzero()[0].tolist() == [20, 21, 33, 34, 35, 36, 37]
    assert [each.kind for each in result.findings] == ["pad_is_eos"]
    assert not result.warned


@pytest.mark.parametrize("content", ["<|im_end|>", "a<|im_end|>", "<|im_end|> b", "a<|im_end|>b"])
def test_an_end_token_inside_a_reply_does_not_end_the_mask(smollm, content):
    result = chat([*TREE[:2], assistant(content)], smollm)
    assert trained(result) == [f"{content}<|im_end|>"]
    assert [kind for kind, _ in warnings(result)] == ["special_in_content"]


WORDS = st.lists(
    st.sampled_from(
        ["yes", " ", "\n", "assistant", "<|im_end|>", "<|im_start|>", '"', "🍵", "<think>", "</think>"]
    ),
    max_size=4,
).map("".join)


@pytest.mark.parametrize(
    "body", ["{{ m.content }}", "{{ m.content | trim }}", "{{ m.content.rstrip() }}", THINKS, CALLS]
)
@given(exchanges=st.lists(st.tuples(WORDS, WORDS, st.none() | WORDS), min_size=1, max_size=3))
def test_the_derived_mask_is_the_one_that_generation_tags_give_in_transformers(
    smollm, reference, body, exchanges
):
    messages = [SYSTEM]
    for asked, said, city in exchanges:
        messages += [user(asked), assistant(said) if city is None else calling({"city": city}, said)]
    expected = reference.apply_chat_template(
        messages, chat_template=tagged(body), return_assistant_tokens_mask=True
    )
    result = chat(messages, smollm, template=chatml(body))
    assert result.ids.tolist() == expected["input_ids"]
    assert result.mask.tolist() == expected["assistant_masks"]


def test_reasoning_cut_from_an_earlier_turn_is_a_note_and_the_mask_holds(smollm):
    messages = [
        user("a"),
        assistant("<think>one</think>b"),
        user("b"),
        assistant("c", reasoning_content="two"),
    ]
    result = chat(messages, smollm, template=chatml(THINKS))
    assert trained(result) == ["b<|im_end|>", "<think>\ntwo\n</think>\n\nc<|im_end|>"]
    assert "message 2" in found(result, "dropped_reasoning").message
    assert not result.warned


def test_what_the_generation_prompt_supplies_is_not_trained(smollm):
    template = chatml(THINKS, prompt=NO_THINKING_PROMPT)
    result = chat(PLAIN, smollm, template=template, variables={"enable_thinking": False})
    assert [each.lstrip() for each in trained(result)] == ["yes<|im_end|>", "Again: yes.<|im_end|>"]


@pytest.mark.parametrize(("content", "reply"), [("<think>\nhm</think>b", "hm</think>b"), ("b", "b")])
def test_a_tag_that_the_prompt_opens_is_not_trained_when_the_content_has_it(smollm, content, reply):
    template = chatml(prompt=PROMPT + "{{ '<think>\n' if add_generation_prompt }}")
    assert trained(chat([user("a"), assistant(content)], smollm, template=template)) == [f"{reply}<|im_end|>"]


def test_an_eos_that_follows_every_replys_end_token_is_trained(smollm):
    template = chatml(end="<|endoftext|>{{ eos_token if m.role == 'assistant' }}")
    assert trained(chat(TREE, smollm, template=template)) == ["Oak.<|endoftext|><|im_end|>"]


def test_tool_calls_are_trained_and_their_results_are_not(smollm):
    result = chat(
        [user("Oslo"), calling({"city": "Oslo"}), TOOL, assistant("rain")], smollm, template=chatml(CALLS)
    )
    call = '<call>{"name": "weather", "arguments": {"city": "Oslo"}}</call><|im_end|>'
    assert trained(result) == [call, "rain<|im_end|>"]


@pytest.mark.parametrize("rest", [[], [TOOL, assistant("Wet.")]])
@pytest.mark.parametrize("needs_tools", ["", "{% for tool in tools %}{% endfor %}"])
def test_a_call_with_no_stop_ends_before_the_next_header(smollm, needs_tools, rest):
    """As in Command R+, which also adds a turn of its own at the end."""
    end = "{{ '<|im_end|>' if not m.tool_calls }}"
    template = chatml(CALLS, end, "<|im_start|>tool Act.<|im_end|>" + PROMPT, needs_tools)
    result = chat([user("Oslo"), calling({}), *rest], smollm, template=template, tools=[])
    call = '<call>{"name": "weather", "arguments": {}}</call>'
    assert trained(result) == [call, *["Wet.<|im_end|>"] * bool(rest)]
    assert [kind for kind, _ in warnings(result)] == ["missing_end_of_turn"]


@pytest.mark.parametrize("content", ["", None])
def test_a_calls_empty_content_may_be_written_after_the_tools_answer(smollm, content):
    """As in Gemma 4."""
    template = (
        "{% for m in messages if m.role != 'tool' %}<|im_start|>{{ m.role }}:"
        "{% if m.tool_calls %}{{ m.tool_calls[0].function.name }}<|endoftext|>"
        "{{ messages[2].content if messages[2:] }}{% endif %}"
        "{{ m.content }}{{ '<|im_end|>' if not m.tool_calls }}{% endfor %}"
    )
    result = chat([user("Oslo"), calling({}, content), TOOL, assistant("Wet.")], smollm, template=template)
    assert trained(result) == ["weather<|endoftext|>", "Wet.<|im_end|>"]
    assert [kind for kind, _ in warnings(result)] == ["stop_not_eos"]  # SmolLM2 stops at <|im_end|> alone.


def test_an_empty_reply_is_found_where_only_a_text_gets_a_line_end_before_it(smollm):
    """As in GLM-4.5."""
    template = chatml("{{ '<r>' if m.role == 'assistant' }}{{ '\n' + m.content if m.content }}")
    result = chat([user("a"), assistant(""), user("b"), assistant("c")], smollm, template=template)
    assert trained(result) == ["<r><|im_end|>", "<r>\nc<|im_end|>"]


@pytest.mark.parametrize("reply", ["the cat", "1 cat", "\nthe cat"])
def test_a_line_end_that_the_header_strips_is_no_boundary_merge(reply):
    """As in Phi-3."""
    template = (
        "{% for m in messages %}{{ '<|' + m.role + '|>\n' + m.content + '<|end|>\n' }}{% endfor %}"
        "{{ '<|assistant|>\n' if add_generation_prompt }}"
    )
    result = chat([user("a"), assistant(reply)], small_tokenizer("stripping tokens"), template=template)
    assert (trained(result), warnings(result)) == ([f"{reply.strip()}<|end|>"], [])


def test_a_calls_name_repeated_in_the_tools_header_is_not_trained(smollm):
    echo = "{{ loop.previtem.tool_calls[0].function.name + ': ' if m.role == 'tool' }}"
    result = chat(
        [user("Oslo"), calling("{}"), TOOL, assistant("Wet.")], smollm, template=chatml(echo + CALLS)
    )
    assert trained(result) == [
        '<call>{"name": "weather", "arguments": "{}"}</call><|im_end|>',
        "Wet.<|im_end|>",
    ]


@pytest.mark.parametrize(
    ("template", "replies"),
    [
        pytest.param(
            chatml(prompt=""), ["yes<|im_end|>", "Again: yes.<|im_end|>"], id="no generation prompt"
        ),
        pytest.param(
            chatml(prompt="<|im_start|>assistant"),
            ["yes<|im_end|>", "Again: yes.<|im_end|>"],
            id="always a prompt",
        ),
        pytest.param(
            chatml(prompt="<|endoftext|>"), ["yes<|im_end|>", "Again: yes.<|im_end|>"], id="a last end token"
        ),
        pytest.param(
            chatml("{{ m.content | upper }}"), ["YES<|im_end|>", "AGAIN: YES.<|im_end|>"], id="altered words"
        ),
        pytest.param(
            "{% for m in messages %}{{ ' ' + m.content + eos_token "
            "if m.role == 'assistant' else '[Q] ' + m.content + ' [A]' }}{% endfor %}",
            [" yes<|im_end|>", " Again: yes.<|im_end|>"],
            id="no header",
        ),
        pytest.param(
            chatml("{{ messages[0].content if loop.revindex == 2 }}{{ m.content }}").replace(
                "in messages", "in messages[1:]"
            ),
            ["yes<|im_end|>", "Again: yes.<|im_end|>"],
            id="system prompt moved to the last user message",
        ),
    ],
)
def test_the_mask_holds_for_other_styles_of_template(smollm, template, replies):
    result = chat(PLAIN, smollm, template=template)
    assert (trained(result), warnings(result)) == (replies, [])


def test_generation_tags_win_and_a_stop_left_outside_them_is_missing(smollm):
    result = chat(TREE, smollm, template=tagged(inside="", outside="<|im_end|>"))
    assert (result.mask_source, trained(result)) == ("generation", ["Oak."])
    assert [kind for kind, _ in warnings(result)] == ["missing_end_of_turn"]
    assert not chat(TREE, smollm, template=tagged()).warned


def test_a_template_with_no_stop_is_missing_its_end_of_turn(smollm):
    result = chat(PLAIN, smollm, template=chatml(end=""))
    assert trained(result) == ["yes", "Again: yes."]
    assert [kind for kind, _ in warnings(result)] == ["missing_end_of_turn"] * 2


@pytest.mark.parametrize(
    "template",
    [
        chatml("{{ m.content[:4] }}"),
        chatml("{{ m.content | reverse }}"),
        chatml(start="{{ messages[-1].content }}"),
    ],
)
def test_a_mask_that_cannot_be_derived_is_said_to_be_unknown(smollm, template):
    result = chat(PLAIN, smollm, template=template)
    assert result.mask is None
    assert [kind for kind, _ in warnings(result)] == ["unknown_mask"]
