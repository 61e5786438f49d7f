"""The Tokenize tab, and `/tokenize`, the one published endpoint.

The tab is one `gr.HTML`, whose script (`static/viewer.js`) calls the routes of `web/viewer/`.
"""

import html
from dataclasses import asdict
from typing import Any, cast

import gradio as gr

from tokviz.runtime.errors import InputError
from tokviz.runtime.trust import caller
from tokviz.web.gradio_compat import ready_json
from tokviz.web.http.guard import address_of
from tokviz.web.jobs.offload import offloaded
from tokviz.web.messages import message_for
from tokviz.web.site import Site, scripted
from tokviz.web.viewer.answers import tokens_as_json
from tokviz.web.viewer.lessons import LESSONS
from tokviz.web.viewer.routes import MOST_SIDES


def build(site: Site) -> None:
    scripted(
        "viewer",
        elem_id="viewer",
        lessons=[asdict(lesson) for lesson in LESSONS],
        most_sides=MOST_SIDES,
        most_bytes=site.settings.max_text_bytes,
        too_large=site.settings.text_too_large,
    )


def publish_api(site: Site) -> None:
    """Add the endpoint `/tokenize` to the Blocks that are being built."""

    def tokenize(
        request: gr.Request, tokenizer: str, text: str, add_special: bool = True, parse_special: bool = True
    ) -> dict[str, Any]:
        """Tokenize a text. The answer is what `tokviz show --json` prints."""
        try:
            if list(map(type, (tokenizer, text, add_special, parse_special))) != [str, str, bool, bool]:
                raise InputError("Give tokenizer and text as strings, and the switches as true or false.")
            site.settings.check_text_size(text)
            caller.set(address_of(request.client))
            loaded = site.load(tokenizer)
            found = offloaded(
                site.access, [loaded], text, tokens_as_json, loaded, text, add_special, parse_special
            )
            return cast(dict[str, Any], ready_json(found))
        except Exception as error:
            message = html.escape(message_for(error, site.settings), quote=False)
            message = message.encode(errors="backslashreplace").decode()  # Gradio sends no lone surrogate.
            raise gr.Error(message, print_exception=False) from None

    gr.api(tokenize, api_name="tokenize", concurrency_limit=4)
