"""Work on a visitor's input that could hold up everyone else, and so is done in a worker.

A long text would hold the GIL and the tokenizers' threads. An untrusted tokenizer may be made to hang, or to
fill the memory, on a text that its trial did not have.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.access import Access
from tokviz.runtime.errors import InputError, TokvizError
from tokviz.runtime.settings import size_in_words
from tokviz.runtime.text_files import open_bytes
from tokviz.runtime.wording import Report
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
    """Return `function(*args)`, from a worker if `text` is long or one of the tokenizers is untrusted.

    The function's module should not import gradio, which is slow.
    """
    settings = access.settings
    if not settings.trust.may_hold_up_others and len(text.encode(errors="surrogatepass")) > LONG_BYTES:
        budget = budgets.long_text(settings)
    elif not all(each.trusted for each in tokenizers if isinstance(each, Tokenizer)):
        # A queue of its own, or each keystroke would wait for trials and checks, which may take a minute.
        budget = replace(budgets.untrusted(settings, settings.max_untrusted_seconds), name="texts")
    else:
        return function(*args)
    failure = "This text was too much for this tokenizer. {cause} Use a shorter one."
    return pool.run(replace(budget, failure=failure), function, *args)


def check_unpacked_size(paths: Sequence[Path], limit: int, report: Report) -> None:
    """Refuse compressed files that unpack to more than `limit` bytes in all.

    A file's own word on its size proves nothing, so it is unpacked, no further than the limit.
    """
    size = 0
    for number, path in enumerate(paths):
        report(f"Checking {path.name}", number, len(paths))
        with open_bytes(path) as file:
            while block := file.read(1 << 20):
                size += len(block)
                if size > limit:
                    raise InputError(
                        f"With {path.name}, the files unpack to more than {size_in_words(limit)}. "
                        "Upload less, or use the command line, which has no such limit."
                    )
