"""The one published endpoint, `/tokenize`."""

import html
from typing import Any, cast

import gradio as gr
from pydantic import RootModel

from tokviz.core.errors import InputError
from tokviz.web import long_texts
from tokviz.web.api_answer import answer
from tokviz.web.messages import message_for
from tokviz.web.site import Site


def build(site: Site) -> None:
    def tokenize(
        tokenizer: str, text: str, add_special: bool = True, parse_special: bool = True
    ) -> dict[str, Any]:
        """Tokenize a text. The answer is what `tokviz show --json` prints."""
        try:
            if list(map(type, (tokenizer, text, add_special, parse_special))) != [str, str, bool, bool]:
                raise InputError("Give tokenizer and text as strings, and the switches as true or false.")
            site.settings.check_text_size(text)
            arguments = (site.access, tokenizer, text, add_special, parse_special)
            found = long_texts.run(site.settings, text, answer, *arguments)
            # Sent as the same JSON. In a plain dict, Gradio would search every item for files, twice and
            # on the event loop: two seconds for a text of 1 MB.
            return cast(dict[str, Any], RootModel[Any](found))
        except Exception as error:
            message = html.escape(message_for(error, site.settings), quote=False)
            raise gr.Error(message, print_exception=False) from None

    gr.api(tokenize, api_name="tokenize", concurrency_limit=4)
