"""OpenAI's encodings, by their own names or by a model's."""

import re
import threading
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

from tokviz.runtime.errors import LoadError, library_failure

if TYPE_CHECKING:  # It brings numpy, and every command imports this module.
    from tokviz.core.backend import Backend

DOWNLOAD_SECONDS = 20
# tiktoken goes by a name's start, so it would also claim gpt-5-fans/model and a missing gpt-oss-20b.gguf.
_REPOSITORY_OR_FILE = re.compile(r"[/\\@\s]|\.[A-Za-z]+$")
_FINE_TUNE = re.compile(r"ft:(?P<base>[^:]+)(:[^/\\]*)?")  # As in ft:gpt-4o-2024-08-06:org:suffix:id.


def is_known(name: str) -> bool:
    """Return whether `name` is an OpenAI model or encoding. Plain `gpt2` is not: it is the Hub's."""
    return _encoding_name(name) is not None


def backend_for(name: str) -> "Backend":
    """Return the backend of an OpenAI model or encoding, whose ranks are downloaded once."""
    from tokviz.backends.tiktoken.backend import RankBackend
    from tokviz.backends.tiktoken.rank_files import openai_rules

    encoding_name = _encoding_name(name)
    if encoding_name is None:
        raise LoadError(f"{name} is no OpenAI model or encoding. Try gpt-4o, o200k_base or cl100k_base.")
    message = (
        f"{name} needs the file {encoding_name}.tiktoken, which could not be downloaded from OpenAI "
        "({cause}). Check the connection, set TIKTOKEN_CACHE_DIR to a folder where tiktoken has cached it, "
        "or give the path of a copy."
    )
    with library_failure(LoadError, message):
        parts = _download(encoding_name)
    rules = openai_rules(encoding_name, parts["pat_str"], parts["special_tokens"], _base_model(name))
    return RankBackend(parts["mergeable_ranks"], rules)


def _base_model(name: str) -> str:
    fine_tune = _FINE_TUNE.fullmatch(name)
    return fine_tune["base"] if fine_tune else name


def _encoding_name(name: str) -> str | None:
    # tiktoken's own table of fine-tunes lags behind its models, and takes ft:gpt-4.1 for ft:gpt-4.
    name = _base_model(name)
    if name == "gpt-oss":  # tiktoken knows it only with a size.
        return "o200k_harmony"
    if name == "gpt2" or _REPOSITORY_OR_FILE.search(name):
        return None
    from tiktoken import encoding_name_for_model
    from tiktoken_ext.openai_public import ENCODING_CONSTRUCTORS

    try:
        return name if name in ENCODING_CONSTRUCTORS else encoding_name_for_model(name)
    except KeyError:
        return None


def _download(encoding_name: str) -> dict[str, Any]:
    """Return the encoding's pattern, ranks and special tokens, from tiktoken's cache or from OpenAI.

    tiktoken downloads without a time limit, so it does so in a thread that can be left behind.
    `get_encoding` would hold a lock all that time, and keep the cached encodings from loading too.
    """
    from tiktoken_ext.openai_public import ENCODING_CONSTRUCTORS

    parts: Future[dict[str, Any]] = Future()

    def fetch() -> None:
        try:
            parts.set_result(ENCODING_CONSTRUCTORS[encoding_name]())
        except Exception as error:
            parts.set_exception(error)

    threading.Thread(target=fetch, daemon=True).start()
    try:
        return parts.result(DOWNLOAD_SECONDS)
    except TimeoutError:
        raise OSError(f"it took more than {DOWNLOAD_SECONDS} seconds") from None
    except OSError as error:  # The words of `requests` run to several lines of addresses.
        raise OSError(error.strerror or type(error).__name__) from error
