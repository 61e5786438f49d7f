"""Links that open something in the Tokenize tab. Content goes in the fragment, which reaches no server."""

from collections.abc import Sequence
from urllib.parse import quote, urlencode


def viewer_link(sources: Sequence[str], **content: str) -> str:
    """`content` is `text`, `ids` (comma-separated) or `chat` (JSON), with `against` or `pair` for the second
    box, and switches such as `special="0"`.

    `?tokenizer=gpt2&compare=bytes#text=hi`
    """
    query = urlencode(
        {"tokenizer": sources[0], "compare": list(sources[1:])}, doseq=True, quote_via=quote, safe="/"
    )
    return f"?{query}#{urlencode(content, quote_via=quote, errors='replace')}"
