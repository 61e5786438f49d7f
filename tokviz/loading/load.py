"""From a source to a Tokenizer."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from tokviz.core.errors import LoadError, TokvizError, library_failure
from tokviz.core.tokenizer import Tokenizer
from tokviz.loading.access import Access

Source = str | Path | Tokenizer


def load(
    source: str | Path,
    *,
    models: str | Path | None = None,
    trust_remote_code: bool = False,
    pattern: str | None = None,
) -> Tokenizer:
    """The tokenizer at a path, under `models/`, built in, or on the Hub."""
    return load_with(source, Access.local(models, trust_remote_code, pattern))


def load_with(source: Source, access: Access | None = None) -> Tokenizer:
    return source if isinstance(source, Tokenizer) else _read(str(source))


def load_each(sources: Sequence[Source], access: Access | None = None) -> list[Tokenizer | TokvizError]:
    """Load in parallel; one that fails has its error in its place."""

    def attempt(source: Source) -> Tokenizer | TokvizError:
        try:
            return load_with(source, access)
        except TokvizError as error:
            return error

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(attempt, sources))


@cache
def _read(source: str) -> Tokenizer:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer as Engine

    from tokviz.backends.raw_bytes import BytesBackend
    from tokviz.backends.tokenizer_json import JsonBackend

    if source == "bytes":
        return Tokenizer(source, BytesBackend())
    with library_failure(LoadError, f"{source} cannot be loaded: {{cause}}."):
        path = Path(source) if Path(source).exists() else Path(hf_hub_download(source, "tokenizer.json"))
        path = path / "tokenizer.json" if path.is_dir() else path
        return Tokenizer(source, JsonBackend(Engine.from_file(str(path))), path.name)
