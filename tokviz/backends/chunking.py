"""Cut a long text where a `tokenizers` pipeline provably cuts too, so that all cores can work on it."""

import re

from tokenizers import Tokenizer as Engine

from tokviz.backends.tokenizer_json_parts import Parts

CHUNK = 4096


def safe_cut(engine: Engine, parts: Parts) -> re.Pattern[str] | None:
    return None


def cut(text: str, place: re.Pattern[str] | None) -> list[str]:
    """Chunks of at least CHUNK characters, each ending where `place` matches."""
    bounds = [0]
    while place and (found := place.search(text, bounds[-1] + CHUNK)):
        bounds.append(found.start())
    return [text[start:end] for start, end in zip(bounds, [*bounds[1:], len(text)], strict=True)]
