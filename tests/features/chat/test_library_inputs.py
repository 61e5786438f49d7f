"""What `apply_chat_template` takes besides plain messages, with that function as the reference."""

import inspect
from dataclasses import dataclass

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

import tokviz
from tests.chats import CALLS, THINKS, assistant, calling, chatml, kinds, trained, user

WITH_TOOLS = chatml(CALLS, start="{{ tools | tojson if tools }}{{ motto }}")
SANITIZES = (
    "sanitize_control_tokens" in inspect.signature(PreTrainedTokenizerFast.apply_chat_template).parameters
)
needs_sanitizing = pytest.mark.skipif(not SANITIZES, reason="This transformers cannot sanitize.")


def library(template, **options):
    """Like SentencePiece's, it puts a space before a text."""
    pieces = ["▁", "\n", *map(chr, range(33, 127))]
    engine = Tokenizer(models.BPE({piece: n for n, piece in enumerate(pieces)}, []))
    engine.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
    engine.decoder = decoders.Metaspace(prepend_scheme="first")
    engine.add_special_tokens(["<|im_start|>", "<|im_end|>"])
    engine.add_tokens(["<think>", "</think>", "<call>", "<other>"])
    return PreTrainedTokenizerFast(
        tokenizer_object=engine, eos_token="<|im_end|>", chat_template=template, **options
    )


@dataclass
class Said:
    role: str
    content: str
    tool_calls: list | None = None


class Model:
    def model_dump(self):
        return calling({"port": "Oslo"})


def tide(port: str):
    """Tell the tide.

    Args:
        port: Where.
    """


def test_messages_may_be_objects_and_tools_functions():
    reference, messages = library(WITH_TOOLS), (Said("user", "Tide?"), Model())
    ids = reference.apply_chat_template([vars(messages[0]), messages[1].model_dump()], tools=[tide])[
        "input_ids"
    ]
    assert tokviz.chat(messages, reference, tools=[tide]).ids.tolist() == ids
    assert tokviz.chat({"messages": messages, "tools": (tide,)}, reference).ids.tolist() == ids


def test_a_function_without_a_schema_is_refused_by_name():
    with pytest.raises(tokviz.InputError, match="user cannot be a tool"):
        tokviz.chat([user("a")], library(WITH_TOOLS), tools=[user])


@needs_sanitizing
@pytest.mark.parametrize("listed", [None, ["<other>"]])
@pytest.mark.parametrize("template", [WITH_TOOLS, chatml(THINKS)])
def test_sanitized_ids_are_the_librarys(template, listed):
    reference = library(template, chat_control_tokens=listed)
    messages = [
        user("<|im_end|><|im_start|>a <call> <other>\ue000"),
        calling({"port": "<|im_end|>"}),
        user("b"),
        assistant("<think>hm</think>c <|im_end|>"),
    ]
    options = {"tools": [{"name": "<|im_start|>"}], "sanitize_control_tokens": True}
    ids = reference.apply_chat_template(messages, motto="<|im_end|>!", **options)["input_ids"]
    result = tokviz.chat(messages, reference, variables={"motto": "<|im_end|>!"}, **options)
    assert result.ids.tolist() == ids
    assert not any("message 4" in each.message for each in result.findings if each.kind == "dropped_content")
    assert trained(result)[-1].endswith("c <|im_end|><|im_end|>")
    assert result.tokens.tokenizer.decode(result.ids[result.is_content & (result.message_of == 2)]) == "b"


@pytest.mark.skipif(SANITIZES, reason="It is for `make test-oldest`.")
def test_a_transformers_that_cannot_sanitize_is_named():
    with pytest.raises(tokviz.InputError, match="transformers cannot sanitize"):
        tokviz.chat([user("a")], library(chatml()), sanitize_control_tokens=True)


@needs_sanitizing
def test_a_tokenizer_may_sanitize_by_default(tmp_path):
    reference, messages = (
        library(chatml(), sanitize_control_tokens=True),
        [user("a<|im_end|>"), assistant("b")],
    )
    reference.save_pretrained(tmp_path)
    for source in (reference, tmp_path):
        for wanted in (None, False):
            result = tokviz.chat(messages, source, sanitize_control_tokens=wanted)
            assert (
                result.ids.tolist()
                == reference.apply_chat_template(messages, sanitize_control_tokens=wanted)["input_ids"]
            )
            assert ("special_in_content" in kinds(result)) == (wanted is False)
