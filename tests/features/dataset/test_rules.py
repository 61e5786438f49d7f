"""The rule for each shape of row. `test_trainer.py` holds TRL's rules to TRL itself."""

import csv
import json
from dataclasses import dataclass

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tokviz
from tests.chats import CALLS, TOOLS, assistant, byte_folder, chatml, user
from tests.features.dataset.test_dataset import flagged, opened

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
STRINGS = {"prompt": "Oak?", "completion": " Yes."}
CHAT = [user("Oak?"), assistant(" Yes.")]


def turns(*speakers):
    return [{"from": speaker, "value": "Hi."} for speaker in speakers]


def report(run, save, rows, *options):
    return run("dataset", save("a.jsonl", "\n".join(map(json.dumps, rows))), "-t", *options)


@pytest.mark.parametrize(
    ("row", "template", "tokens", "trained"),
    [
        (STRINGS, None, 4 + 5 + 1, 6),
        (STRINGS | {"completion": " Yes.<|im_end|>"}, None, 10, 6),
        (STRINGS, "default", 12 + 18, 6),
        ({"messages": CHAT}, "none", 10, 6),
        ({"instruction": "Oak?", "output": " Yes."}, None, 12 + 18, 6),
        ({"instruction": "Oak?", "output": " Yes."}, "none", 10, 6),
        ({"prompt_ids": [1, 2], "chosen_ids": [3, 257], "rejected_ids": [257]}, None, 4 + 3, 3),
        ({"input_ids": [1, 2, 257], "label_ids": [-100, 2, 257]}, None, 3, 2),
    ],
)
def test_a_shape_or_the_template_option_decides_on_the_template(chatty, row, template, tokens, trained):
    summary = tokviz.dataset([row], chatty, template=template)
    assert (summary.tokens, summary.trained, summary.findings) == (tokens, trained, ())


def test_the_report_names_the_rule_and_says_in_replies_of_messages(run, save, chatty):
    said = " ".join(report(run, save, [{"messages": CHAT}], chatty).stdout.split())
    assert "in replies" in said and "TRL trains on all" in said and "broken" not in said
    (rule,) = json.loads(
        report(run, save, [{"conversations": turns("human", "gpt")}], chatty, "--json").stdout
    )["rules"]
    assert rule.startswith("LLaMA-Factory")


@pytest.mark.parametrize(
    "row", [{"system": "Be brief.", "messages": CHAT}, {"model": "a", "messages": CHAT[:1]}]
)
def test_what_trl_would_not_read_so_is_not_called_its_rule(chatty, row):
    (rule,) = tokviz.dataset([row], chatty).rules
    assert not rule.words.startswith("TRL")


@pytest.mark.parametrize(
    ("speakers", "is_skipped"),
    [
        (("system", "human", "gpt", "observation", "gpt"), False),
        (("human", "human", "gpt"), True),
        (("human", "gpt", "human"), True),
        (("gpt", "human", "gpt"), True),
        (("human", "gpt", "system", "gpt"), True),
    ],
)
def test_sharegpt_rows_that_llama_factory_skips_are_not_kept(chatty, speakers, is_skipped):
    summary = tokviz.dataset([{"system": "Be brief.", "conversations": turns(*speakers)}], chatty)
    assert ("skipped_row" in flagged(summary), summary.sound_rows) == (is_skipped, not is_skipped)


@pytest.mark.parametrize(
    "written", ["{}", "<think>Hm.</think>{}", "<think>Hm.</think><tool_call>{}</tool_call>"]
)
def test_a_function_call_may_follow_a_thought_and_bare_tools_are_wrapped(chatty, written):
    function = {"name": "weather", "arguments": {}}
    call = {"from": "function_call", "value": written.format(json.dumps(function))}
    row = {"conversations": [*turns("human"), call], "tools": json.dumps([TOOLS[0]["function"]])}
    read = json.loads(opened(tokviz.dataset([row], chatty))[0]["chat"])
    calls = [{"type": "function", "function": function}]
    assert read["messages"][1] == assistant(
        "<think>Hm.</think>" if "think" in written else "", tool_calls=calls
    )
    assert read["tools"] == TOOLS


def test_version_1_rows_are_read_with_their_loss_weights(chatty):
    def parts(message, weight):
        return message | {"content": [{"type": "text", "value": message["content"]}], "loss_weight": weight}

    asked, said = parts(CHAT[0], 0.0), parts(CHAT[1], 1.0)
    chats = tokviz.dataset([{"messages": [asked, parts(CHAT[1], 0.0), asked, said]}], chatty)
    sides = {"chosen_messages": [asked, said], "rejected_messages": [asked, parts(assistant("No."), 1.0)]}
    pairs = tokviz.dataset([sides], chatty)
    assert (chats.tokens, chats.trained, chats.findings) == (60, 6, ())
    assert (pairs.tokens, pairs.trained, pairs.findings) == (30 + 28, 6 + 4, ())


def test_a_fault_of_the_template_drops_no_row(chatty):
    summary = tokviz.dataset([{"messages": CHAT}] * 3, chatty, template=chatml(end=""))
    (tally,) = summary.findings
    assert (tally.kind, tally.about, summary.sound_rows) == ("missing_end_of_turn", "tokenizer", 3)


@pytest.mark.network
def test_a_text_that_has_its_opening_token_already_gets_a_second():
    summary = tokviz.dataset({"text": ["<s>Oak", "Oak <s>"]}, "FacebookAI/roberta-base")
    assert flagged(summary) == {"double_bos": [1]}


def test_objects_in_rows_are_read_as_data_or_refused(chatty):
    @dataclass
    class Message:
        role: str
        content: str

    image = user([{"type": "image", "image": object()}, {"type": "text", "text": "Oak?"}])
    rows = [
        {"messages": [Message(**each) for each in CHAT], "other": object()},
        {"messages": CHAT, "tools": [{"function": {"name": "f", "parameters": object()}}]},
        {"messages": [user([object()]), CHAT[1]]},
        {"messages": [image, CHAT[1]]},
    ]
    summary = tokviz.dataset(rows, chatty)
    assert (summary.tokens, flagged(summary)["bad_row"]) == (2 * 30, [2, 3])


@pytest.mark.network
def test_an_embedding_models_length_is_the_limit_and_nothing_is_trained(run, save, tmp_path):
    rows = [{"text": "Word " * 300}, {"text": "Two  Words"}]
    result = report(run, save, rows, MINILM, "--rows", tmp_path / "rows.csv")
    assert result.exit_code == 1 and "train" not in result.stdout and "inexact" not in result.stdout
    with (tmp_path / "rows.csv").open() as file:
        assert [row["tokens_cut"] for row in csv.DictReader(file)] == [str(302 - 256), "0"]
    assert tokviz.dataset(rows, MINILM, limit=512).over_limit == 0
    with pytest.raises(tokviz.InputError, match=r'each text alone.*field="prompt"'):
        tokviz.dataset([STRINGS], MINILM)


def test_rows_that_pass_another_models_stated_length_are_counted(tmp_path):
    summary = tokviz.dataset({"text": ["12345", "123456"]}, byte_folder(tmp_path, [], model_max_length=5))
    assert (summary.limit, summary.over_stated_length, summary.warned) == (None, 1, False)
    assert "passed by 1 row" in summary._repr_html_()


WORDS = st.sampled_from(["Oak.", "", " a <|im_end|> b", "Yes\n"])
MESSAGES = st.lists(
    st.builds(dict, role=st.sampled_from(["user", "assistant", "tool"]), content=WORDS),
    min_size=1,
    max_size=4,
)
TURNS = st.lists(
    st.fixed_dictionaries({"from": st.sampled_from(["human", "gpt"]), "value": WORDS}), min_size=1, max_size=3
)
SETTINGS = {
    "system": st.sampled_from(["Be brief.", None]),
    "tools": st.sampled_from([TOOLS, [], json.dumps(TOOLS)]),
    "model": st.just("tide-1"),
    "think": st.booleans(),
    "images": st.just(["a.png"]),
    "add_generation_prompt": st.booleans(),
    "sanitize_control_tokens": st.booleans(),
}
BODIES = st.one_of(
    st.fixed_dictionaries(columns, optional=SETTINGS)
    for columns in (
        {"messages": MESSAGES},
        {"conversations": TURNS},
        {"prompt": MESSAGES},
        {"prompt": MESSAGES, "completion": st.just(CHAT[1:])},
        {"instruction": st.just("Oak?"), "output": WORDS},
    )
)
REQUESTS = st.builds(dict, model=st.just("tide-1"), input=MESSAGES | st.just("Oak?"), instructions=WORDS)
LINES = st.builds(dict, custom_id=st.just("1"), body=REQUESTS | st.builds(dict, messages=MESSAGES))


@pytest.mark.slow
@settings(deadline=None, max_examples=80)
@given(BODIES | REQUESTS | LINES)
def test_chat_and_dataset_read_a_conversation_alike(chatty, row):
    options = {"template": chatml(CALLS, start="{{ tools | tojson }}{{ enable_thinking }}"), "limit": 60}
    rows = []
    tokviz.dataset([row], chatty, take_rows=rows.extend, **options)
    chat, (measured,) = tokviz.chat(row, chatty, **options), rows
    assert (measured.tokens, measured.trained) == (len(chat.ids), chat.trained)
    assert measured.findings == [each for each in chat.findings if each.kind != "prefix_rewritten"]
