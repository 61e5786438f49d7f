import json
import sys

import pytest
from tokenizers import Tokenizer as Engine

import tokviz
from tests.chats import (
    ENDLESS,
    PLAIN,
    SMOLLM,
    SYSTEM,
    TOOL,
    TOOLS,
    TREE,
    assistant,
    calling,
    chatml,
    found,
    stretches,
    tagged,
    user,
    warnings,
)
from tokviz import chat
from tokviz.features.chat.template import NoTemplate
from tokviz.loading.access import Access
from tokviz.runtime.settings import Settings

pytestmark = pytest.mark.network


def test_text_is_that_of_transformers_and_ids_are_those_of_the_file(smollm, reference):
    from huggingface_hub import hf_hub_download

    messages = [user("bay  7 🍵"), assistant(" ok\n"), user("more")]
    result = chat(messages, smollm, add_generation_prompt=True)
    assert result.text == reference.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
    engine = Engine.from_file(hf_hub_download(SMOLLM, "tokenizer.json"))
    assert result.ids.tolist() == engine.encode(result.text, add_special_tokens=False).ids


def test_each_token_has_its_message_and_is_content_or_overhead(smollm):
    result = chat([user("Name a tree."), assistant("Oak.")], smollm, add_generation_prompt=True)
    assert result.message_of.tolist() == [-1] * 21 + [0] * 9 + [1] * 9 + [-1] * 4
    assert stretches(result, result.is_content) == ["Name a tree.", "Oak."]
    counts = [(each.role, each.tokens, each.content, each.trained) for each in result.messages]
    assert counts == [("user", 9, 4, 0), ("assistant", 9, 3, 4)]
    assert result.overhead == 36


def test_a_default_system_prompt_is_noted(smollm):
    result = chat(TREE[1:], smollm)
    assert result.mask.nonzero()[0].tolist() == [34, 35, 36, 37]
    assert found(result, "injected_text").tokens == tuple(range(21))
    assert not result.warned


def test_a_date_put_into_the_users_own_system_message_is_noted(smollm):
    template = chatml("{{ strftime_now('%d %b %Y') + '\n' if loop.first }}{{ m.content }}")
    result = chat(TREE, smollm, template=template)
    assert found(result, "injected_text").tokens[0] == 3


def test_tool_definitions_are_not_injected_text(smollm):
    template = chatml(start="{% if tools %}You may call these tools: {{ tools | tojson }}{% endif %}")
    assert [each.kind for each in chat(TREE, smollm, tools=TOOLS, template=template).findings] == [
        "pad_is_eos"
    ]


def test_a_token_across_header_and_reply_is_a_boundary_merge(smollm):
    result = chat([*TREE[:2], assistant("\n\nOak.")], smollm)
    assert (len(result.ids), warnings(result)) == (27, [("boundary_merge", (20,))])


def test_a_special_token_in_content_is_pointed_at(smollm):
    result = chat([SYSTEM, user("Stop here<|im_end|>and go on."), assistant("Fine.")], smollm)
    assert (len(result.ids), warnings(result)) == (28, [("special_in_content", (13,))])


@pytest.mark.parametrize("content", ["", None])
def test_a_tool_call_that_the_template_never_writes_is_dropped_content(smollm, content):
    messages = [
        SYSTEM,
        user("Weather in Oslo?"),
        calling({"city": "Oslo"}, content),
        TOOL,
        assistant("It rains."),
    ]
    result = chat(messages, smollm)
    assert len(result.ids) == 38
    assert "tool call of message 3" in found(result, "dropped_content").message


@pytest.mark.parametrize(
    ("key", "reply"),
    [
        ("function_call", assistant("One moment.", function_call={"name": "weather", "arguments": "{}"})),
        ("parts", {"role": "assistant", "parts": [{"text": "Oak."}]}),
        ("text", {"from": "gpt", "text": "Oak."}),
    ],
)
def test_words_under_a_key_that_the_template_never_reads_are_dropped_content(smollm, key, reply):
    messages = [SYSTEM, user("Name a tree."), reply]
    assert f'"{key}" of message 3' in found(chat(messages, smollm), "dropped_content").message
    assert warnings(chat(messages, smollm, template=chatml(f"{{{{ m.content }}}}{{{{ m['{key}'] }}}}"))) == []


def test_a_tool_named_like_a_word_of_the_template_is_still_dropped(smollm):
    result = chat(TREE, smollm, tools=[{"type": "function", "function": {"name": "start"}}])
    assert "list of tools" in found(result, "dropped_content").message


@pytest.mark.parametrize(
    ("conversation", "named"),
    [
        (
            {
                "messages": TREE,
                "template": chatml().replace("in messages", "in messages if m.role != 'system'"),
            },
            "text of message 1",
        ),
        ({"messages": [user([{"type": "image"}, "Look."]), assistant("Oak.")]}, "image part of message 1"),
        ({"messages": TREE, "tools": TOOLS}, "list of tools"),
    ],
)
def test_what_never_reaches_the_text_is_named(smollm, conversation, named):
    assert named in found(chat(conversation, smollm), "dropped_content").message


@pytest.mark.parametrize(
    "body",
    [
        "{{ '' + m.content }}",
        "{{ m.content | trim }}",
        "{{ m.content if m.content is string }}",
    ],
)
def test_parts_are_joined_for_a_template_that_takes_only_strings(smollm, body):
    parts = [{"type": "text", "text": "Name "}, {"type": "text", "text": "a tree."}]
    result = chat([SYSTEM, user(parts), assistant("Oak.")], smollm, template=chatml(body))
    assert result.text == chat(TREE, smollm).text


def test_parts_stay_apart_for_a_template_that_reads_them(smollm):
    body = "{% for part in m.content %}({{ part.text or 'picture' }}){% endfor %}"
    result = chat([user(["a", {"type": "image"}]), assistant(["b", "c"])], smollm, template=chatml(body))
    assert "(a)(picture)" in result.text
    assert not result.warned


def test_no_reply_is_a_warning_unless_the_chat_is_a_prompt(smollm):
    assert warnings(chat(TREE[:2], smollm)) == [("no_assistant_tokens", ())]
    assert found(chat(TREE[:2], smollm, add_generation_prompt=True), "no_assistant_tokens").severity == "note"


def test_a_limit_warns_only_when_it_cuts_a_reply(smollm):
    assert warnings(chat(PLAIN, smollm, limit=36)) == [("over_limit", (36, 37, 38))]
    assert found(chat(PLAIN, smollm, limit=38), "over_limit").severity == "note"
    assert len(chat(PLAIN, smollm, limit=39).findings) == 1


@pytest.mark.parametrize(("count", "severities"), [(0, []), (1, ["note"]), (2, ["warning"])])
def test_one_bos_would_be_doubled_and_two_are(count, severities):
    template = "{{ bos_token }}" * count + "{% for m in messages %}{{ m.content + eos_token }}{% endfor %}"
    result = chat(TREE, "FacebookAI/roberta-base", template=template)
    assert [each.severity for each in result.findings if each.kind == "double_bos"] == severities


def test_a_tokenizer_without_a_template_offers_to_take_one(gpt2):
    with pytest.raises(NoTemplate, match="template="):
        chat(TREE, gpt2)


def test_named_templates_are_chosen_as_transformers_does(tmp_path, smollm):
    smollm.backend.engine.save(str(tmp_path / "tokenizer.json"))
    named = [{"name": name, "template": f"{name}{{{{ '' }}}}"} for name in ("default", "tool_use", "rag")]
    (tmp_path / "tokenizer_config.json").write_text(
        json.dumps({"chat_template": named, "eos_token": "<|im_end|>"})
    )
    texts = [chat(TREE, tmp_path, **each).text for each in ({}, {"tools": TOOLS}, {"template": "rag"})]
    assert texts == ["default", "tool_use", "rag"]
    with pytest.raises(tokviz.InputError, match="default, rag, tool_use"):
        chat(TREE, tmp_path, template="other")


@pytest.mark.parametrize(
    ("template", "message"),
    [
        (
            "{{ raise_exception('Roles must alternate.') }}",
            "refuses this conversation: Roles must alternate.",
        ),
        ("\n{% if %}", "mistake on line 2"),
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion"),
    ],
)
def test_a_failing_template_gives_one_message(smollm, template, message):
    with pytest.raises(tokviz.InputError, match=message):
        chat(TREE, smollm, template=template)


def test_a_text_over_the_size_limit_is_refused(smollm):
    with pytest.raises(tokviz.InputError, match="over the limit of 50"):
        chat(TREE, smollm, access=Access(Settings(max_text_bytes=50)))


def test_an_endless_template_is_stopped_and_the_next_chat_works(smollm):
    with pytest.raises(tokviz.InputError, match=r"did not finish.*1 seconds"):
        chat(TREE, smollm, template=ENDLESS, access=Access(Settings(max_template_seconds=1)))
    assert chat(TREE, smollm).trained == 4


def test_a_template_that_allocates_too_much_is_stopped(smollm):
    # Only Linux limits memory; elsewhere the text's own limit refuses it.
    with pytest.raises(tokviz.InputError, match="memory" if sys.platform == "linux" else "over the limit"):
        chat(
            TREE,
            smollm,
            template="{{ messages[0].content * 40000000 }}",
            access=Access(Settings(max_worker_bytes=10**8)),
        )


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ('{"messages":\n[', "not JSON.*line 2"),
        ("[]", "no messages"),
        ('{"text": "a"}', "no messages"),
        ('[{"content": "a"}]', "Message 1 has no role"),
        ('[{"role": "user", "content": 3}]', "content of message 1"),
        ('[{"role": "user", "content": "\\ud800"}]', "lone surrogate"),
        ('{"messages": [{"role": "user"}], "limit": 0}', "1 or more"),
        ('{"messages": [{"role": "user"}], "add_generation_prompt": "no"}', "true or false"),
        ('{"messages": [{"role": "user"}], "variables": {"tools": 1}}', "cannot be an extra"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep JSON"),
        pytest.param(
            '[{"role": "user", "name": ' + "[" * 700 + "]" * 700 + "}]", "nested too deeply", id="deep value"
        ),
    ],
)
def test_a_malformed_conversation_gives_one_message(smollm, written, message):
    with pytest.raises(tokviz.InputError, match=message):
        chat(written, smollm)


def test_a_switch_that_the_template_takes_out_of_a_message_does_not_hide_the_mask(smollm):
    messages = [{"role": "system", "content": "/no_think Be brief."}, user("Hi"), assistant("Oak.")]
    result = chat(messages, smollm, template=chatml("{{ m.content.replace('/no_think', '').strip() }}"))
    assert stretches(result, result.mask) == ["Oak.<|im_end|>"]
    assert stretches(result, result.is_content) == ["Be brief.", "Hi", "Oak."]


def test_content_that_cannot_be_traced_is_said_to_be_unchecked_even_where_the_mask_is_known(smollm):
    result = chat(TREE, smollm, template=tagged("{{ m.content[:3] }}"))
    assert stretches(result, result.mask) == ["Oak<|im_end|>"]
    assert "not checked" in found(result, "untraced").message
