"""Which of OpenAI's models take chats, and for which of them it has published how a chat is counted."""

import re
from weakref import WeakKeyDictionary

from tokviz.core.tokenizer import Tokenizer

START, END, SEPARATOR = "<|im_start|>", "<|im_end|>", "<|im_sep|>"
API_ROLES = ("system", "developer", "user", "assistant", "tool", "function")

_ID_OF_START = {"cl100k_base": 100264, "o200k_base": 200264}
# Those that the cookbook's "How to count tokens with tiktoken" has named, and their names without a date.
_PUBLISHED = re.compile(
    r"gpt-3\.?5-turbo(-0125|(-16k)?(-0613)?)|gpt-4(-32k)?(-0314|-0613)?"
    r"|gpt-4o(-2024-08-06)?|gpt-4o-mini(-2024-07-18)?"
)
_TAKES_NO_CHATS = re.compile("embedding|davinci|babbage|-instruct|-tts|-transcribe")
_framed: WeakKeyDictionary[Tokenizer, Tokenizer] = WeakKeyDictionary()


def takes_requests(tokenizer: Tokenizer) -> bool:
    """Return whether the tokenizer is that of an OpenAI chat model, or the encoding of one."""
    profile = tokenizer.profile
    if profile.openai_name is None:
        return False
    return profile.type in _ID_OF_START and not _TAKES_NO_CHATS.search(profile.openai_name)


def is_request(tokenizer: Tokenizer, template: str | None) -> bool:
    """Return whether a chat is read as a request to OpenAI's API. A template that the user gives wins."""
    return template in (None, "default") and takes_requests(tokenizer)


def is_chat_model(tokenizer: Tokenizer) -> bool:
    """Return whether the tokenizer names a chat model. A bare encoding serves plain-text models too."""
    return takes_requests(tokenizer) and tokenizer.profile.openai_name != tokenizer.profile.type


def why_no_chats(tokenizer: Tokenizer) -> str | None:
    """Return why an OpenAI tokenizer takes no requests, with a remedy and no last full stop; else None."""
    name = tokenizer.profile.openai_name
    if name is None or takes_requests(tokenizer):
        return None
    if tokenizer.profile.type == "o200k_harmony":
        size = "120b" if "120b" in name else "20b"
        repository = f"openai/gpt-oss-safeguard-{size}" if "safeguard" in name else f"openai/gpt-oss-{size}"
        return f"The chat template of {tokenizer.source} is in its Hub repository. Choose {repository}"
    return f"{tokenizer.source} takes no chats. Tokenize plain text with it, choose a model such as gpt-4o"


def model_caveat(tokenizer: Tokenizer) -> str | None:
    """Return why even a plain chat's count is an estimate with this model, or None if it is not."""
    name = tokenizer.profile.openai_name or ""
    if _PUBLISHED.fullmatch(name):
        return None
    usual = "gpt-4" if tokenizer.profile.type == "cl100k_base" else "gpt-4o"
    if not is_chat_model(tokenizer):
        return f"{name} is an encoding, and the rule depends on the model: name one, such as {usual}."
    if name.endswith("turbo-0301"):
        return f"{name} had an older rule, and is counted here as later versions are."
    return f"OpenAI has published no rule for {name}, so that of {usual} is used."


def framed(tokenizer: Tokenizer) -> Tokenizer:
    """Return the tokenizer with the three tokens that frame a message, which tiktoken's encodings lack."""
    if not takes_requests(tokenizer):
        return tokenizer
    if tokenizer not in _framed:
        backend = tokenizer.backend.with_specials(framing_ids(tokenizer))
        _framed[tokenizer] = Tokenizer(tokenizer.source, backend, tokenizer.file, tokenizer.trusted)
    return _framed[tokenizer]


def framing_ids(tokenizer: Tokenizer) -> dict[str, int]:
    first = _ID_OF_START[tokenizer.profile.type]
    return {START: first, END: first + 1, SEPARATOR: first + 2}
