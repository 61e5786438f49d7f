import pytest

import tokviz
from tests.chats import (
    CALLS,
    SYSTEM,
    TOOL,
    TREE,
    assistant,
    byte_folder,
    calling,
    chatml,
    found,
    kinds,
    trained,
    user,
    warnings,
)
from tokviz import chat

CITY = '{"city": "Tromsø"}'
IMAGE_OR_TEXT = "{% for part in m.content %}{{ part.text or '<picture>' }}{% endfor %}"


@pytest.fixture(scope="module")
def bytewise(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bytes")
    return tokviz.load(byte_folder(folder, ["<|im_start|>", "<|im_end|>"], eos_token="<|im_end|>"))


def writing(arguments):
    """`arguments` is Jinja that writes `given`."""
    call = f"{{% set given = call.function.arguments %}}{{{{ call.function.name }}}}({arguments})"
    return chatml(f"{{{{ m.content }}}}{{% for call in m.tool_calls or [] %}}{call}{{% endfor %}}")


@pytest.mark.parametrize("written", ["{{ given | tojson }}", "{{ given | tojson(ensure_ascii=true) }}"])
@pytest.mark.parametrize("arguments", [CITY, "{}", ' {\n"a": 1}\n'])
def test_arguments_that_are_quoted_again_are_pointed_at(bytewise, written, arguments):
    result = chat([user("Rain?"), calling(arguments)], bytewise, template=writing(written))
    pointed_at = bytewise.decode(result.ids[list(found(result, "arguments_as_string").tokens)])
    assert trained(result) == [f"weather({pointed_at})<|im_end|>"]
    assert pointed_at[0] == pointed_at[-1] == '"'


@pytest.mark.parametrize(
    ("written", "arguments"),
    [
        ("{{ given if given is string else given | tojson }}", CITY),
        ('"{{ given }}"', CITY),
        ("{{ given | tojson }}", {"filter": CITY}),
        ("{{ given | tojson }}", "print(1)"),
    ],
)
def test_arguments_that_are_encoded_once_pass(bytewise, written, arguments):
    assert kinds(chat([user("Rain?"), calling(arguments)], bytewise, template=writing(written))) == []


def test_arguments_on_which_the_template_fails_are_shown_parsed(bytewise):
    template = writing("{% for key, value in given | items %}{{ key }}={{ value }}{% endfor %}")
    result = chat([user("Rain?"), calling(CITY)], bytewise, template=template)
    assert (trained(result), kinds(result)) == (["weather(city=Tromsø)<|im_end|>"], ["arguments_as_string"])
    with pytest.raises(tokviz.InputError, match="The template failed"):
        chat([user("Rain?"), calling('{"city": ')], bytewise, template=template)


@pytest.mark.parametrize(
    ("written", "kind"),
    [("{{ given | tojson if given is mapping }}", "arguments_as_string"), ("", "dropped_content")],
)
def test_arguments_that_are_left_out_are_blamed_on_the_string_only_if_an_object_would_do(
    bytewise, written, kind
):
    assert kinds(chat([user("Rain?"), calling(CITY)], bytewise, template=writing(written))) == [kind]


def test_a_template_that_needs_string_arguments_says_so(bytewise):
    """As DeepSeek-V3's does."""
    with pytest.raises(tokviz.InputError, match=r"only as a JSON string.*json\.dumps"):
        chat([user("Rain?"), calling({})], bytewise, template=writing("{{ '' + given }}"))


@pytest.mark.parametrize("content", ["", " \n", None, [], [{"type": "text", "text": ""}]])
def test_an_empty_reply_is_a_warning(bytewise, content):
    result = chat([*TREE, user("More."), assistant(content)], bytewise, template=chatml())
    assert found(result, "empty_reply").message.startswith("Message 5 ")
    assert result.warned


@pytest.mark.parametrize(
    "conversation",
    [
        {"messages": [user("a"), calling({})]},
        {"messages": [user("a"), assistant("", weight=0), user(""), assistant("b")]},
        {"messages": [user("a"), assistant("")], "continue_final_message": True},
    ],
)
def test_a_call_an_untrained_reply_and_an_open_one_may_be_empty(bytewise, conversation):
    assert "empty_reply" not in kinds(chat(conversation, bytewise, template=chatml(CALLS)))


@pytest.mark.parametrize(
    ("role", "severity", "remedy"),
    [
        *((role, "warning", 'Write "assistant"') for role in ("Assistant", "bot", "gpt", "assistant ")),
        *((role, "warning", 'Write "user"') for role in ("User", "human")),
        ("narrator", "note", "If it is a reply"),
    ],
)
def test_an_unknown_role_is_said_once_beside_a_sound_reply(bytewise, role, severity, remedy):
    result = chat([*TREE, *[{"role": role, "content": "Elm."}] * 2], bytewise, template=chatml())
    finding = found(result, "unknown_role")
    assert (finding.severity, set(result.message_of[list(finding.tokens)])) == (severity, {3, 4})
    assert remedy in finding.message


@pytest.mark.parametrize(
    ("role", "template"),
    [
        ("User", chatml().replace("m.role", "m.role | lower")),
        ("context", chatml("{{ '>' if m.role == 'context' }}{{ m.content }}")),
        ("developer", chatml()),
        (
            "bot",
            chatml(
                "{% if m.role == 'bot' %}{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}"
                "{% else %}{{ m.content }}<|im_end|>{% endif %}",
                "",
            ),
        ),
    ],
)
def test_a_role_that_the_template_handles_passes(bytewise, role, template):
    assert (
        kinds(chat([SYSTEM, {"role": role, "content": "Elm."}, *TREE[1:]], bytewise, template=template)) == []
    )


@pytest.mark.parametrize(
    ("part", "named"),
    [({"type": "image"}, "image"), ({"image": "a.png"}, "image"), ({"type": "input_audio"}, "audio")],
)
def test_a_placeholder_is_noted(bytewise, part, named):
    result = chat([user([part, "What?"]), assistant(["Oak."])], bytewise, template=chatml(IMAGE_OR_TEXT))
    assert (kinds(result), result.warned) == (["media_not_counted"], False)
    assert f"The {named} in message 1" in result.findings[0].message


def test_an_image_that_is_never_written_has_no_placeholder(bytewise):
    result = chat([user([{"type": "image"}, "What?"]), assistant("Oak.")], bytewise, template=chatml())
    assert kinds(result) == ["dropped_content", "adapted_input"]


def test_a_template_that_reads_only_parts_asks_for_them(bytewise):
    template = chatml("{% for part in m.content %}{{ part['text'] }}{% endfor %}")
    result = chat([user("What?"), assistant(["Oak."])], bytewise, template=template)
    assert "only lists of parts" in found(result, "dropped_content").message


@pytest.mark.network
@pytest.mark.parametrize("body", ["{{ m.content }}", "{{ '' + m.content }}", "{{ m.content or '' }}"])
@pytest.mark.parametrize("content", [None, "", [{"type": "text", "text": "Look."}]])
def test_input_is_said_to_be_adapted_just_where_transformers_gives_no_such_text(
    smollm, reference, body, content
):
    messages = [user("Rain?"), calling({}, content), TOOL, assistant("Wet.")]
    template = chatml(body + "{{ m.tool_calls[0].function.name if m.tool_calls }}")
    result = chat(messages, smollm, template=template)
    try:
        theirs = reference.apply_chat_template(messages, chat_template=template, tokenize=False)
    except Exception:
        theirs = None
    assert [kind for kind, _ in warnings(result)] == ["adapted_input"] * (theirs != result.text)


def test_parts_in_a_role_that_no_probe_reaches_are_not_said_to_be_adapted(bytewise):
    refusal = "{{ raise_exception('No call.') if m.role == 'tool' and not loop.previtem.tool_calls }}"
    body = "{{ m.content if m.content is string else m.content | map(attribute='text') | join }}"
    template = chatml(refusal + body + "{{ m.tool_calls[0].function.name if m.tool_calls }}")
    messages = [user("Rain?"), calling({}), TOOL | {"content": [{"type": "text", "text": "rain"}]}]
    assert kinds(chat(messages, bytewise, template=template, add_generation_prompt=True)) == []


IN_BRACES = chatml(  # As in Gemma 4.
    "{{ m.content }}{% for call in m.tool_calls or [] %}{% set given = call.function.arguments %}"
    "call:{{ call.function.name + '{' }}{% if given is string %}{{ given }}{% else %}"
    "{% for key, value in given.items() %}{{ key }}:{{ value }}{% endfor %}{% endif %}}{% endfor %}"
)


def test_string_arguments_that_are_written_otherwise_than_an_object_are_a_warning(smollm):
    result = chat([user("a"), calling('{"port": "Oslo"}')], smollm, template=IN_BRACES)
    assert '{{"port": "Oslo"}}' in found(result, "arguments_as_string").message
    assert not chat([user("a"), calling({"port": "Oslo"})], smollm, template=IN_BRACES).warned


@pytest.mark.parametrize("written", ["given", "given if given is string else given | tojson"])
def test_string_arguments_that_differ_only_in_spelling_are_sound(smollm, written):
    body = "{% for call in m.tool_calls or [] %}{% set given = call.function.arguments %}"
    template = chatml("{{ m.content }}" + body + "{{ call.function.name }} {{ " + written + " }}{% endfor %}")
    assert not chat(
        [user("a"), calling('{"port":"Troms\\u00f8","on":true}')], smollm, template=template
    ).warned
