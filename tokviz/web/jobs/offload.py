"""Work on a text that could hold up everyone who types is done in a worker.

A long text would hold the GIL and the tokenizers' threads. An untrusted tokenizer may be made to hang, or to
fill the memory, on a text that its trial did not have.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.access import Access
from tokviz.runtime.errors import TokvizError
from tokviz.runtime.workers import budgets, pool

Result = TypeVar("Result")
LONG_BYTES = 100_000


def offloaded(
    access: Access,
    tokenizers: Sequence[Tokenizer | TokvizError],
    text: str,
    function: Callable[..., Result],
    *args: Any,
) -> Result:
    """`function(*args)`, which puts the text through the tokenizers. Its module should not import gradio."""
    settings = access.settings
    if not settings.trust.may_hold_up_others and len(text.encode(errors="surrogatepass")) > LONG_BYTES:
        budget = budgets.long_text(settings)
    elif not all(each.trusted for each in tokenizers if isinstance(each, Tokenizer)):
        budget = budgets.untrusted(settings, settings.max_untrusted_seconds)
    else:
        return function(*args)
    failure = "This text was too much for this tokenizer. {cause} Use a shorter one."
    return pool.run(replace(budget, failure=failure), function, *args)
