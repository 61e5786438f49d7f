"""The keys of a conversation beside its messages' words. transformers renders the expected texts."""

import json

import pytest

import tokviz
from tests.chats import PLAIN, THINKS, TREE, assistant, chatml, found, tagged, trained, user, warnings
from tokviz import InputError, chat

DOCUMENTS = [{"title": "Trees", "text": "An oak is a tree with acorns."}]
RETRIEVAL = chatml(start="{% for each in documents or [] %}{{ each.text }}{% endfor %}")
either_mask = pytest.mark.parametrize("template", [chatml(), tagged()], ids=["derived", "tagged"])


def weighted(*weights):
    return [
        each for n, weight in enumerate(weights) for each in (user("a"), assistant(str(n), weight=weight))
    ]


@pytest.mark.parametrize("documents", [DOCUMENTS, json.dumps(DOCUMENTS)])
def test_documents_are_rendered_and_are_not_the_templates_own_text(smollm, reference, documents):
    result = chat({"messages": TREE, "documents": documents}, smollm, template=RETRIEVAL)
    expected = reference.apply_chat_template(TREE, documents=DOCUMENTS, chat_template=RETRIEVAL)
    assert result.ids.tolist() == expected["input_ids"]
    assert [finding.kind for finding in result.findings] == ["pad_is_eos"]


def test_documents_that_the_template_ignores_are_dropped_content(smollm):
    result = chat({"messages": TREE, "documents": DOCUMENTS}, smollm)
    assert "the list of documents" in found(result, "dropped_content").message


@pytest.mark.parametrize("template", [chatml(), tagged(), chatml("{{ m.content | trim }}")])
@pytest.mark.parametrize("start", ["It is", "It is ", [{"type": "text", "text": "It is"}]])
def test_a_continued_reply_is_left_open_and_needs_no_stop(smollm, reference, template, start):
    result = chat(
        {"messages": [*PLAIN[:4], assistant(start)], "continue_final_message": True},
        smollm,
        template=template,
    )
    joined = [*PLAIN[:4], assistant(start if isinstance(start, str) else "It is")]
    options = {"chat_template": template, "continue_final_message": True, "tokenize": False}
    assert result.text == reference.apply_chat_template(joined, **options)
    assert [each.rstrip() for each in trained(result)] == ["yes<|im_end|>", "It is"]
    assert [kind for kind, _ in warnings(result)] == ["adapted_input"] * isinstance(start, list)


def test_another_field_can_be_continued(smollm):
    messages = [user("a"), assistant("", reasoning_content="First")]
    result = chat(
        {"messages": messages, "continue_final_message": "reasoning_content"}, smollm, template=chatml(THINKS)
    )
    assert (trained(result), warnings(result)) == (["<think>\nFirst"], [])


@pytest.mark.parametrize("last", [[], [assistant("")]])
def test_a_continued_message_with_no_reply_is_a_prompt(smollm, last):
    result = chat({"messages": [user("a"), *last], "continue_final_message": True}, smollm)
    assert (found(result, "no_assistant_tokens").severity, result.warned) == ("note", False)


@either_mask
def test_a_reply_of_weight_0_is_written_but_not_trained(smollm, template):
    result = chat(weighted(0, 1, None, 0.0), smollm, template=template)
    assert result.text == chat(weighted(1, 1, 1, 1), smollm, template=template).text
    assert (trained(result), warnings(result)) == (["1<|im_end|>", "2<|im_end|>"], [])


@either_mask
def test_weights_that_leave_nothing_to_learn_are_named(smollm, template):
    result = chat(weighted(0), smollm, template=template)
    assert "weight 0" in found(result, "no_assistant_tokens").message
    assert result.warned


def test_a_weight_that_cannot_be_traced_leaves_the_mask_unknown(smollm):
    assert (
        chat(weighted(0, 1), smollm, template=tagged("{{ m.content | length }}{{ m.content[:3] }}")).mask
        is None
    )


def test_a_datasets_rows_are_read_in_the_same_way(smollm, tmp_path):
    rows = [
        {"messages": weighted(0, 1)},
        {"messages": weighted(1, 1)},
        {"messages": weighted(1, 1), "continue_final_message": True},
        {"messages": TREE, "documents": DOCUMENTS},
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = tokviz.dataset(tmp_path / "rows.jsonl", smollm, template=RETRIEVAL)
    alone = [chat(row, smollm, template=RETRIEVAL) for row in rows]
    assert result.tokens == sum(len(each.ids) for each in alone)
    assert result.trained == sum(each.trained for each in alone)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        (f"```json\n{json.dumps(TREE)}\n```", "Markdown fence"),
        ({"messages": TREE, "documents": ["An oak."]}, "A document is not an object"),
        (
            {"messages": TREE, "continue_final_message": True, "add_generation_prompt": True},
            "Turn one of them off",
        ),
        ({"messages": TREE, "continue_final_message": "thinking"}, "cannot be continued"),
        (weighted("0"), "The weight of message 2 is not a number"),
    ],
)
def test_a_conversation_that_cannot_be_read_gets_its_cause(smollm, written, cause):
    with pytest.raises(InputError, match=cause):
        chat(written, smollm)
