"""The one published endpoint, `/tokenize`."""

import html
from typing import TYPE_CHECKING, Any

import gradio as gr

from tokviz.core.errors import InputError
from tokviz.render.tokens_json import tokens_json
from tokviz.web.messages import message_for

if TYPE_CHECKING:
    from tokviz.web.site import Site


def build(site: "Site") -> None:
    def tokenize(
        tokenizer: str, text: str, add_special: bool = True, parse_special: bool = True
    ) -> dict[str, Any]:
        """Tokenize a text. The answer is what `tokviz show --json` prints."""
        try:
            if list(map(type, (tokenizer, text, add_special, parse_special))) != [str, str, bool, bool]:
                raise InputError("Give tokenizer and text as strings, and the switches as true or false.")
            site.settings.check_text_size(text)
            return tokens_json(site.load(tokenizer).encode(text, add_special, parse_special))
        except Exception as error:
            message = html.escape(message_for(error, site.settings), quote=False)
            raise gr.Error(message, print_exception=False) from None

    gr.api(tokenize, api_name="tokenize", concurrency_limit=4)
