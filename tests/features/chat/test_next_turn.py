import pytest

import tokviz
from tests.chats import NO_THINKING_PROMPT, PLAIN, PROMPT, THINKS, assistant, chatml, found, kinds, user
from tokviz import chat

pytestmark = pytest.mark.network

LIKE_QWEN3 = chatml(THINKS, prompt=NO_THINKING_PROMPT)


def test_a_prompt_that_the_next_turn_rewrites_is_noted_from_where_they_part(smollm):
    options = {"template": LIKE_QWEN3, "variables": {"enable_thinking": False}, "add_generation_prompt": True}
    first = chat([user("a")], smollm, **options)
    second = chat([user("a"), assistant("b"), user("c")], smollm, **options)
    finding = found(first, "prefix_rewritten")
    assert finding.tokens == tuple(range(tokviz.against(first, second).shared_prefix, len(first.ids)))
    assert finding.severity == "note"
    assert "prefix_rewritten" in kinds(second)


def test_a_system_prompt_that_moves_to_the_last_message_is_noted(smollm):
    template = chatml("{{ 'Be brief. ' if loop.last and m.role == 'user' }}{{ m.content }}")
    assert "Be brief." in found(chat(PLAIN, smollm, template=template), "prefix_rewritten").message


KEEPS_REASONING = chatml(
    "{{ '<think>' + m.reasoning_content + '</think>' if m.reasoning_content }}{{ m.content }}",
    prompt=PROMPT + "{{ '<think>' if add_generation_prompt }}",
)
ONE_TURN = chatml(start="{{ raise_exception('Too long') if messages | length > 2 }}")


@pytest.mark.parametrize("template", [None, LIKE_QWEN3, KEEPS_REASONING, ONE_TURN])
def test_a_prompt_that_stays_is_not_noted(smollm, template):
    assert "prefix_rewritten" not in kinds(chat([user("a"), assistant("b")], smollm, template=template))
