"""Drawing a server's response, with five alternatives for each token."""

import json
import random
from collections.abc import Iterator
from functools import partial
from typing import Any

import tokviz
from benchmarks.figures import Figure, medians
from benchmarks.prose import english
from tokviz.web.viewer.drawing import ids_drawing, to_bytes

_ALTERNATIVES = 5
_CHARACTERS_PER_TOKEN = 8  # More than English needs.


def figures(scale: float) -> Iterator[Figure]:
    tokenizer, count = tokviz.load("openai-community/gpt2"), int(100_000 * scale)
    ids = tokenizer.encode(english(_CHARACTERS_PER_TOKEN * count)).ids[:count].tolist()
    entries = _entries(tokenizer, ids)
    choice = {"message": {"content": tokenizer.decode(ids)}, "logprobs": {"content": entries}}
    whole = json.dumps({"choices": [choice | {"finish_reason": "length"}]})
    deltas = ({"delta": {"content": each["token"]}, "logprobs": {"content": [each]}} for each in entries)
    lines = [json.dumps({"choices": [delta]}) for delta in deltas]
    del entries, choice  # Or every garbage collection would walk them.
    stream = "".join(f"data: {line}\n\n" for line in lines)
    for name, pasted, parts in (("a response", whole, [whole]), ("a stream", stream, lines)):
        baseline = partial(_parse_and_draw, tokenizer, parts, str(ids))
        times = medians(partial(_draw, tokenizer, pasted), baseline, rounds=3)
        yield Figure(
            f"Draw {name} of {len(ids):,} tokens", "parsing its JSON, and drawing its ids", *times, 2
        )


def _entries(tokenizer: tokviz.Tokenizer, ids: list[int]) -> list[dict[str, Any]]:
    """Return llama.cpp's entries for these ids. The alternatives come from the whole vocabulary."""
    draw, vocab = random.Random(0), tokenizer.vocab

    def entry(token_id: int) -> dict[str, Any]:
        data = vocab.data[token_id]
        token = data.decode(errors="replace")
        return {"id": token_id, "token": token, "bytes": list(data), "logprob": -draw.expovariate(1)}

    return [
        own | {"top_logprobs": [own, *map(entry, draw.sample(range(len(vocab)), _ALTERNATIVES - 1))]}
        for own in map(entry, ids)
    ]


def _draw(tokenizer: tokviz.Tokenizer, pasted: str) -> None:
    to_bytes(ids_drawing(tokenizer, tokviz.decode(tokenizer, pasted)))


def _parse_and_draw(tokenizer: tokviz.Tokenizer, parts: list[str], ids: str) -> None:
    list(map(json.loads, parts))
    _draw(tokenizer, ids)
