import json

import pytest
from tokenizers import AddedToken

from tests.chats import CALLS, TOOL, TREE, assistant, byte_folder, calling, chatml, found, kinds, tagged, user
from tokviz import chat

IM = ["<|im_start|>", "<|im_end|>", "<|endoftext|>"]
START, END, END_OF_TEXT = 256, 257, 258


def spelled(result, finding):
    return result.tokens.tokenizer.decode(result.ids[list(finding.tokens)])


def test_markers_that_the_vocabulary_lacks_are_one_warning(tmp_path):
    result = chat(TREE, byte_folder(tmp_path, ["</s>"], eos_token="</s>"), template=chatml())
    finding = found(result, "split_control_token")
    assert (finding.severity, spelled(result, finding)) == ("warning", "<|im_start|><|im_end|>")
    assert "<|im_start|>, but the tokenizer cuts that into 12 plain pieces, and <|im_end|>" in finding.message


def test_split_special_tokens_is_named_as_the_cause_and_no_piece_is_taken_for_the_stop(tmp_path):
    folder = byte_folder(tmp_path, IM, eos_token="<|im_end|>", split_special_tokens=True)
    result = chat(TREE, folder, template=chatml())
    assert kinds(result) == ["split_control_token"]
    assert "split_special_tokens" in result.findings[0].message


@pytest.mark.parametrize(("before", "expected"), [("", ["split_control_token"]), (" ", [])])
def test_a_token_is_reported_only_where_it_really_falls_apart(tmp_path, before, expected):
    folder = byte_folder(tmp_path, [AddedToken("<e>", single_word=True)], eos_token="<e>")
    template = f"{{% for m in messages %}}{{{{ m.content + '{before}' + eos_token }}}} {{% endfor %}}"
    assert kinds(chat([user("a"), assistant("b")], folder, template=template)) == expected


@pytest.mark.parametrize(
    "header", ["[INST]<<SYS>>", "<|user|><|assistant|>", "<think></think>", "{# <|im_start|> #}:"]
)
def test_markers_that_models_know_as_text_or_that_are_never_written_pass(tmp_path, header):
    template = f"{{% for m in messages %}}{header}{{{{ m.content + eos_token }}}}{{% endfor %}}"
    messages = [user("Is <|im_start|> a token?"), assistant("No.")]
    assert kinds(chat(messages, byte_folder(tmp_path, ["</s>"], eos_token="</s>"), template=template)) == []


def stopping_at(folder, stops, file="generation_config.json"):
    byte_folder(folder, IM, eos_token="<|endoftext|>")
    if file:
        (folder / file).write_text(json.dumps({"eos_token_id": stops}))
    return folder


@pytest.mark.parametrize("template", [chatml(), tagged(), tagged(inside="<|im_end|>\n")])
@pytest.mark.parametrize(
    ("file", "severity"), [("generation_config.json", "warning"), ("config.json", "note"), (None, "note")]
)
def test_an_end_of_turn_that_is_no_stop_id_is_said_once(tmp_path, template, file, severity):
    result = chat(
        [*TREE, *TREE[1:], user("More.")], stopping_at(tmp_path, END_OF_TEXT, file), template=template
    )
    finding = found(result, "stop_not_eos")
    assert (finding.severity, spelled(result, finding)) == (severity, "<|im_end|>" * 2)
    assert "<|im_end|> (257)" in finding.message
    assert "<|endoftext|> (258)" in finding.message


def test_stated_stop_ids_overrule_the_eos_token(tmp_path):
    assert kinds(chat(TREE, stopping_at(tmp_path, [END_OF_TEXT, END]), template=chatml())) == []


def test_an_earlier_reply_may_end_otherwise_than_a_generated_one(tmp_path):
    """As in gpt-oss."""
    template = chatml(end="{{ eos_token if loop.last and m.role == 'assistant' else '<|im_end|>' }}")
    assert kinds(chat([*TREE, *TREE[1:]], stopping_at(tmp_path, END_OF_TEXT), template=template)) == []


def test_only_the_last_block_of_a_reply_has_to_end_in_a_stop(tmp_path):
    template = tagged("hm<|endoftext|>{% endgeneration %} {% generation %}{{ m.content }}").replace(
        "{% else %}hm<|endoftext|>{% endgeneration %} {% generation %}", "{% else %}"
    )
    assert kinds(chat(TREE, stopping_at(tmp_path, END), template=template)) == []


@pytest.mark.parametrize(("stops", "expected"), [([END], ["stop_not_eos"]), ([END, END_OF_TEXT], [])])
def test_a_tool_calls_own_stop_has_to_be_known_too(tmp_path, stops, expected):
    template = chatml(CALLS, "{{ eos_token if m.tool_calls else '<|im_end|>' }}")
    messages = [user("Oslo"), calling({}), TOOL, assistant("Wet.")]
    assert kinds(chat(messages, stopping_at(tmp_path, stops), template=template)) == expected


def test_a_stop_that_is_the_next_header_is_named_as_the_one_to_train(tmp_path):
    """As in GLM."""
    template = "{% for m in messages %}<|im_start|>{{ m.role }}:{{ m.content }}{% endfor %}"
    result = chat([*TREE, user("More.")], stopping_at(tmp_path, START), template=template)
    assert "The <|im_start|> that follows is a stop" in found(result, "missing_end_of_turn").message


def test_a_stated_stop_need_not_be_a_special_token(tmp_path):
    folder = byte_folder(tmp_path, IM, [("#", "#")], eos_token="<|endoftext|>")
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": 256}))
    assert kinds(chat(TREE, folder, template=tagged(inside="##\n"))) == []
