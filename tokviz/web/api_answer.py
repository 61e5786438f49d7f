"""The work behind `/tokenize`, apart from Gradio so that a worker can do it."""

from typing import Any

from tokviz.loading.access import Access
from tokviz.loading.load import load_with
from tokviz.render.tokens_json import tokens_json


def answer(access: Access, source: str, text: str, add_special: bool, parse_special: bool) -> dict[str, Any]:
    return tokens_json(load_with(source, access).encode(text, add_special, parse_special))
