import pytest

from tests.chats import PROMPT, SYSTEM, TOOLS, TREE, chatml, stretches, user
from tokviz import chat
from tokviz.features.chat.report import chat_json
from tokviz.web.viewer.drawing import chat_drawing

pytestmark = pytest.mark.network

NAME = "{{ tools[0].function.name }}"
IN_SYSTEM = chatml("{{ m.content }}{% if tools and loop.first %} Tools: " + NAME + "{% endif %}")
OWN_TURN = "<|im_start|>tools " + NAME + "<|im_end|>"


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (IN_SYSTEM, [" Tools: weather"]),
        (chatml(start="{% if tools %}" + OWN_TURN + "{% endif %}"), ["<|im_start|>tools weather<|im_end|>"]),
        (
            "{% for m in messages %}{% if tools and m.role == 'user' %}" + OWN_TURN + "{% endif %}"
            "<|im_start|>{{ m.role }}: {{ m.content }}<|im_end|>{% endfor %}" + PROMPT,
            ["<|im_start|>tools weather<|im_end|>"],
        ),
        (  # As in Llama 3.1.
            chatml(
                start="{% if tools %}Code on.{% endif %} It is May.{% if tools %} Use " + NAME + "{% endif %}"
            ),
            ["Code on.", " Use weather"],
        ),
        (chatml(start="{% for tool in tools %}{{ tool.function.name }}{% endfor %}"), ["weather"]),
    ],
)
def test_the_tools_are_what_the_template_writes_only_with_them(smollm, template, expected):
    result = chat(TREE, smollm, tools=TOOLS, template=template)
    assert stretches(result, result.is_tools) == expected
    assert result.tool_tokens == result.is_tools.sum()


def test_the_tools_are_drawn_apart_and_stay_in_their_message_in_json(smollm):
    result = chat([SYSTEM, user("a")], smollm, tools=TOOLS, template=IN_SYSTEM)
    titles = [each["title"] for each in chat_drawing(result)["headings"]]
    assert titles == ["system", "tools", "system, continued", "user"]
    bare, answer = chat([SYSTEM, user("a")], smollm, template=IN_SYSTEM), chat_json(result)
    system = answer["messages"][0]
    assert system["tokens"] - system["tools"] == bare.messages[0].tokens
    assert (bare.tool_tokens, answer["tool_tokens"]) == (0, len(result.ids) - len(bare.ids))


def test_tools_that_cannot_be_told_apart_are_not_counted_as_none(smollm):
    assert chat(TREE, smollm, tools=TOOLS, template=chatml(start=NAME)).tool_tokens is None
