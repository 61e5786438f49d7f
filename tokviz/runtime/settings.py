"""Everything that can be configured, limits included. Field `x` is set by `TOKVIZ_X`."""

import ipaddress
import os
from collections.abc import Container
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from tokviz.runtime import lazy
from tokviz.runtime.errors import InputError
from tokviz.runtime.trust import DEFAULT_TOKENIZER, Trust

MB = 1_000_000
# What is read outside a server, so that a bad variable meant for a server cannot fail another command.
_FOR_EVERYONE = (
    *("tokenizer", "models", "max_text_bytes", "max_download_bytes", "max_job_seconds", "max_worker_bytes"),
    *("max_template_seconds", "worker_idle_seconds", "max_tokenizers", "max_memory_bytes", "upload_seconds"),
    *("max_input_bytes", "max_unpacked_bytes", "fast_engine", "max_server_seconds"),
)


def _limit(local: int, public: int, about: str) -> Any:
    """Return a limit's field, with its local default, its public default and its line in the docs."""
    return field(default=local, metadata={"public": public, "about": about})


@dataclass(frozen=True)
class Settings:
    """The options and limits of one server, request, command or library call."""

    tokenizer: str = DEFAULT_TOKENIZER
    host: str = "127.0.0.1"
    port: int = 7860
    models: Path = Path("models")
    public: bool = False
    # Hub repositories for which public mode uses the server's token.
    token_repos: tuple[str, ...] = ()
    # Host names under which a local server may be reached, besides its own address.
    allowed_hosts: tuple[str, ...] = ()
    fast_engine: bool = True  # For bulk work; see `core/engine.py`.
    guest: bool = False  # No variable: the server sets it for each request that lacks its key.

    max_text_bytes: int = _limit(10 * MB, MB, "One text on the page or the API")
    max_input_bytes: int = _limit(200 * MB, 200 * MB, "One text on the command line")
    max_upload_bytes: int = _limit(20_000 * MB, 50 * MB, "One upload, of one file or several")
    max_unpacked_bytes: int = _limit(20_000 * MB, 200 * MB, "What an upload unpacks to, or a pipe gives")
    max_download_bytes: int = _limit(1_000 * MB, 100 * MB, "The files of one tokenizer from the Hub")
    max_job_seconds: int = _limit(86_400, 120, "One training, dataset or comparison on the page")
    max_jobs: int = _limit(4, 2, "Such jobs at once")
    max_worker_bytes: int = _limit(64_000 * MB, 4_000 * MB, "Memory of one worker process")
    max_template_seconds: int = _limit(5, 3, "Rendering one chat, or one regular expression search")
    max_server_seconds: int = _limit(10, 10, "One answer of an inference server to `diff`")
    max_untrusted_seconds: int = _limit(20, 20, "In public, a text up to 100 KB with an untrusted tokenizer")
    worker_idle_seconds: int = _limit(60, 60, "How long an idle worker process is kept")
    max_requests_per_minute: int = _limit(60_000, 6_000, "Requests from one address")
    max_open_requests: int = _limit(1_000, 100, "Requests from one address that are open at once")
    max_active_requests: int = _limit(32, 4, "Those of them that are worked on; the others wait")
    max_large_requests: int = _limit(4, 1, "Texts over 100 KB that are worked on at once; the others wait")
    max_queued_requests: int = _limit(1_000, 64, "Jobs and API calls that wait in the queue")
    max_sessions: int = _limit(100, 300, "Open pages whose state the server keeps")
    answer_seconds: int = _limit(60, 10, "How long a queued answer waits to be fetched, at least")
    max_tokenizers: int = _limit(16, 12, "Tokenizers kept in memory")
    max_memory_bytes: int = _limit(4_000 * MB, 2_000 * MB, "Estimated memory of those tokenizers")
    max_disk_bytes: int = _limit(50_000 * MB, 2_000 * MB, "Disk for uploads and downloads")
    upload_seconds: int = _limit(7 * 86_400, 3_600, "How long an upload or a visitor's training is kept")

    @classmethod
    def resolve(cls, **flags: Any) -> "Settings":
        """Return a server's settings: flags that are not None, then variables, then the mode's defaults."""
        from_flags = {name: value for name, value in flags.items() if value is not None}
        chosen = _from_environment({each.name for each in fields(cls)} - {*from_flags, "guest"})
        chosen |= from_flags
        chosen.setdefault("host", os.environ.get("GRADIO_SERVER_NAME") or cls.host)
        if "port" not in chosen and (port := os.environ.get("GRADIO_SERVER_PORT")):
            chosen["port"] = _whole_number("GRADIO_SERVER_PORT", port)
        chosen.setdefault("public", on_space() or not is_loopback(chosen["host"]))
        if chosen["public"]:
            chosen = {each.name: each.metadata["public"] for each in fields(cls) if each.metadata} | chosen
        return cls(**chosen)

    @classmethod
    def without_server(cls, models: Path | None = None) -> "Settings":
        """Return the settings of the library, and of every command but `serve`."""
        settings = cls(**_from_environment(_FOR_EVERYONE))
        return replace(settings, models=models) if models else settings

    @lazy
    def trust(self) -> Trust:
        return Trust(self.public, self.guest, self.tokenizer, self.token_repos)

    def check_text_size(self, text: str) -> None:
        """Raise InputError if the text is over `max_text_bytes`."""
        limit = self.max_text_bytes
        if len(text) > limit or len(text.encode("utf-8", "surrogatepass")) > limit:
            raise InputError(self.text_too_large)

    @property
    def text_too_large(self) -> str:
        return (
            f"The text is over the limit of {size_in_words(self.max_text_bytes)}. Use a shorter text, "
            "or raise TOKVIZ_MAX_TEXT_BYTES where tokviz runs."
        )


def on_space() -> bool:
    """Return whether this process runs in a Hugging Face Space."""
    return os.environ.get("SYSTEM") == "spaces" or "SPACE_ID" in os.environ


def size_in_words(size: int) -> str:
    """Return a number of bytes as people write it, such as `1.5 MB`."""
    for unit, name in ((1_000 * MB, "GB"), (MB, "MB"), (1_000, "KB")):
        if size >= unit:
            return f"{round(size / unit, 1):g} {name}"
    return "1 byte" if size == 1 else f"{size} bytes"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _from_environment(names: Container[str]) -> dict[str, Any]:
    """Return the values of those fields among `names` whose variable is set."""
    values: dict[str, Any] = {}
    for each in fields(Settings):
        variable = f"TOKVIZ_{each.name.upper()}"
        if each.name not in names or not (written := os.environ.get(variable, "").strip()):
            continue
        if each.type is bool:
            values[each.name] = _switch(variable, written)
        elif each.type is int:
            values[each.name] = _whole_number(variable, written)
            if each.metadata and not values[each.name]:
                raise InputError(f"{variable} is 0, which would allow nothing. Set it to 1 or more.")
        elif each.type is Path:
            values[each.name] = Path(written).expanduser()
        elif each.type is str:
            values[each.name] = written
        else:
            values[each.name] = tuple(written.replace(",", " ").split())
    return values


def _switch(variable: str, written: str) -> bool:
    if written.lower() not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise InputError(f"{variable} is {written!r}. Set it to 1 or 0.")
    return written.lower() in ("1", "true", "yes", "on")


def _whole_number(variable: str, written: str) -> int:
    if not written.replace("_", "").isdecimal():
        raise InputError(f"{variable} is {written!r}. Set it to a whole number, such as 1000.")
    return int(written.replace("_", ""))
