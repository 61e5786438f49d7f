"""The Tokenize tab's examples: links to the viewer, each with what to notice. None needs a login."""

import json
from dataclasses import dataclass

from tokviz.report.blocks import viewer_link

_GPT2 = "openai-community/gpt2"
_BERT = "google-bert/bert-base-uncased"
_SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"

_CHAT = [
    {"role": "system", "content": "Answer in one word."},
    {"role": "user", "content": "What is the capital of France?"},
    {"role": "assistant", "content": "Paris."},
]
# GPT-2's own figures for this text, in the form of a completion.
_CHOICE = {
    "text": " Eiffel Tower is in Rome.",
    "prompt_token_ids": [464],
    "token_ids": [412, 733, 417, 8765, 318, 287, 10598, 13],
    "logprobs": {
        "tokens": [" E", "iff", "el", " Tower", " is", " in", " Rome", "."],
        "token_logprobs": [-7.34, -3.48, -0.004, -0.03, -2.36, -4.15, -6.34, -1.37],
    },
    "finish_reason": "stop",
}


@dataclass(frozen=True)
class Lesson:
    title: str
    sentence: str
    link: str


LESSONS = (
    Lesson(
        "Letters in a word",
        "In the question, “strawberry” is one id: the model never sees its three r's.",
        viewer_link([_GPT2], text="How many r's are in strawberry?\nStrawberry\ns t r a w b e r r y"),
    ),
    Lesson(
        "Digits",
        "GPT-2 cuts numbers unevenly, o200k_base in threes from the left, and SmolLM2 digit by digit.",
        viewer_link([_GPT2, "o200k_base", _SMOL], text="1234567 + 1000000 = 2234567"),
    ),
    Lesson(
        "A trailing space",
        "A space belongs to the next word. At a prompt's end it is left as a token of its own.",
        viewer_link([_GPT2], text="The capital of France is ", against="The capital of France is Paris"),
    ),
    Lesson(
        "What Hindi costs",
        "GPT-2 spells Hindi in bytes, so it needs far more tokens than GPT-4o's o200k_base.",
        viewer_link([_GPT2, "o200k_base"], text="Today the weather is very good.\nआज मौसम बहुत अच्छा है।"),
    ),
    Lesson(
        "Inside an emoji",
        "A token can hold a part of a character, so a reply can stop in the middle of one.",
        viewer_link([_GPT2], text="Tea 🍵 in Japan 🇯🇵", view="chips"),
    ),
    Lesson(
        "What BERT loses",
        "Capitals, accents, indentation and the emoji do not come back from the ids.",
        viewer_link([_BERT], text="Zoë left the US for a café\n    in São Paulo 🍵"),
    ),
    Lesson(
        "A chat's mask",
        "The template adds tokens of its own, and only the underlined reply is trained on.",
        viewer_link([_SMOL], chat=json.dumps({"messages": _CHAT}, indent=2)),
    ),
    Lesson(
        "A response's probabilities",
        "After “Eiff”, GPT-2 is sure of “el Tower”, and gives “Rome” less than 1%.",
        viewer_link([_GPT2], ids=json.dumps({"choices": [_CHOICE]})),
    ),
)
