"""Reads an inference server's response: as JSON, as a saved stream, or as the objects of its client.

Every format becomes `Choice`s, whose entries have the keys of OpenAI's chat API.
"""

import json
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from tokviz.picture.visible import quoted
from tokviz.runtime.errors import InputError

Entry = dict[str, Any]  # `token`, `bytes`, `logprob`, `top_logprobs` and `id`, any of which may be missing.

_MOST_CHOICES = 10_000
_LOOKS_LIKE_JSON = re.compile(
    r"""
      "(?: (?:choices|output)" \s*:\s* \[ \s* [{\]]
         | (?:done|tokens_predicted|completion_probabilities|error)" \s*:
         | type" \s*:\s* "response\. )
    """,
    re.VERBOSE,
)
_LOOKS_PRINTED = re.compile(r"'choices': \[\{|'done': |choices=\[|output=\[Response|done_reason=")
# The fields of server-sent events, the headers that `curl -i` prints, and Markdown's fences.
_BETWEEN_CHUNKS = re.compile(r"(?:[\s\ufeff]++|data:|\[DONE\]|(?:HTTP/|[\w-]*+:).*+|```\w*+)*+")
_ESCAPED_BYTE = re.compile(rb"\\x([0-9a-f]{2})")


@dataclass
class Choice:
    """One answer in a response, gathered from all its chunks."""

    option: str  # How a request of this kind asks for log probabilities.
    entries: list[Entry] = field(default_factory=list)
    ids: list[int] = field(default_factory=list)  # Where they are listed apart from the entries.
    is_chat_stream: bool = False
    texts: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # By field.
    prompt_ids: list[int] = field(default_factory=list)
    prompt_entries: list[Entry] = field(default_factory=list)
    stop: str | None = None
    count: int = 0  # Of its tokens, by the server's word.

    @property
    def content(self) -> str:
        return "".join(self.texts.get("content", ()))

    @property
    def text(self) -> str:
        """The reasoning, the content and the tool calls, each on a line of its own."""
        return "\n".join("".join(parts) for parts in self.texts.values())

    def add_entries(self, entries: list[Entry] | None) -> None:
        if entries and "prob" in entries[0]:  # llama.cpp's `post_sampling_probs`.
            entries = list(map(_with_logprob, entries))
        self.entries += entries or []

    def add_text(self, name: str, text: str | None) -> None:
        if text:
            self.texts[name].append(text)

    def add_message(self, message: dict[str, Any]) -> None:
        reasoning = message.get("reasoning") or message.get("reasoning_content") or message.get("thinking")
        self.add_text("reasoning", reasoning)
        self.add_text("content", message.get("content") or message.get("refusal"))
        for call in message.get("tool_calls") or ():
            function = call.get("function") or {}
            name, arguments = function.get("name"), function.get("arguments") or ""
            written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
            self.add_text("calls", f"{name} {written}" if name else written)


@dataclass
class Response:
    """One response, or several in a row."""

    notes: list[str] = field(default_factory=list)
    by_index: dict[int, list[Choice]] = field(default_factory=lambda: defaultdict(list))

    @property
    def choices(self) -> list[Choice]:
        """The first response's choices by their index, then the next one's."""
        responses = zip_longest(*(self.by_index[index] for index in sorted(self.by_index)))
        return [choice for choices in responses for choice in choices if choice]

    def choice(self, index: int, option: str) -> Choice:
        """Return the choice that a chunk adds to. After its stop, the same index starts another."""
        choices = self.by_index[index]
        if not choices or choices[-1].stop:
            choices.append(Choice(option))
        return choices[-1]


def is_response(value: Any) -> bool:
    """Return whether this is a response or one chunk of a stream, as a dictionary or a client's object."""
    return _reader_of(_plain(value)) is not None


def read_response(source: Any) -> Response | None:
    """Return the response in pasted text or in a Python object, or None if it is something else."""
    response = Response()
    if isinstance(source, str):
        chunks = _chunks_in(source)
    else:
        chunks = list(source) if isinstance(source, list | tuple) else [source]
    if not any(map(is_response, chunks[:3])):  # A stream may open with a chunk that holds nothing.
        return None
    for chunk in map(_plain, chunks):
        if reader := _reader_of(chunk):
            reader(response, chunk)
    if not response.choices:
        raise InputError(" ".join(response.notes) or "This response has no output. Give a whole one.")
    if len(response.choices) > _MOST_CHOICES:
        raise InputError(f"There are over {_MOST_CHOICES:,} choices. Give fewer responses at a time.")
    return response


def _chunks_in(pasted: str) -> list[Any]:
    """Return the JSON values in a response or a stream."""
    if not _LOOKS_LIKE_JSON.search(pasted):
        if "input_ids" not in pasted and _LOOKS_PRINTED.search(pasted):
            raise InputError(
                "This is a response as Python prints it. Print response.model_dump_json() or "
                "json.dumps(response) instead."
            )
        return []
    chunks: list[Any] = []
    at, decoder = 0, json.JSONDecoder()
    while (between := _BETWEEN_CHUNKS.match(pasted, at)) and between.end() < len(pasted):
        try:
            value, at = decoder.raw_decode(pasted, between.end())
        except json.JSONDecodeError as error:
            raise InputError(
                f"The response is cut off or is not JSON, at line {error.lineno:,}, column {error.colno:,}. "
                "Give all of it, or a stream's whole lines, and nothing else."
            ) from None
        chunks += value if isinstance(value, list) else [value]
    return chunks


def _plain(value: Any) -> Any:
    return value.model_dump(warnings=False) if hasattr(value, "model_dump") else value


def _reader_of(chunk: Any) -> Any:
    """Return the function that reads a chunk of this format, or None."""
    if not isinstance(chunk, dict) or "input_ids" in chunk:
        return None
    if isinstance(chunk.get("choices"), list) and all(isinstance(each, dict) for each in chunk["choices"]):
        return _read_choices
    if chunk.get("object") == "response" or str(chunk.get("type")).startswith("response."):
        return _read_responses_api
    if "tokens_predicted" in chunk or "completion_probabilities" in chunk:
        return _read_llama_cpp
    if "done" in chunk and ("message" in chunk or "response" in chunk):
        return _read_ollama
    return _read_error if chunk.get("error") or chunk.get("type") == "error" else None


def _read_error(response: Response, chunk: dict[str, Any]) -> None:
    error = chunk.get("error") or chunk
    message = error.get("message") if isinstance(error, dict) else error
    response.notes.append(f"The server answered with an error: {quoted(str(message), 300)}.")


def _read_choices(response: Response, chunk: dict[str, Any]) -> None:
    """Read OpenAI's chat or completions format, with what vLLM and llama.cpp add to it."""
    for part in chunk["choices"]:
        message, logprobs = part.get("message") or part.get("delta") or {}, part.get("logprobs") or {}
        says_nothing = not (any(message.values()) or logprobs or part.get("token_ids"))
        if "delta" in part and says_nothing and not part.get("finish_reason"):
            continue
        option = '"logprobs": 5' if "text" in part else '"logprobs": true and "top_logprobs": 5'
        choice = response.choice(part.get("index") or 0, option)
        choice.add_message(message or {"content": part.get("text")})
        choice.add_entries(
            logprobs.get("content") or logprobs.get("refusal") or _completion_entries(logprobs)
        )
        choice.is_chat_stream = "delta" in part
        choice.ids += part.get("token_ids") or []
        choice.prompt_ids = part.get("prompt_token_ids") or chunk.get("prompt_token_ids") or choice.prompt_ids
        if positions := part.get("prompt_logprobs") or chunk.get("prompt_logprobs"):
            choice.prompt_entries = [
                _prompt_entry(*pair) for pair in zip_longest(positions, choice.prompt_ids)
            ]
        choice.stop = part.get("finish_reason")
    usage, timings = chunk.get("usage") or {}, chunk.get("timings") or {}  # llama.cpp's streams lack `usage`.
    count = usage.get("completion_tokens") or timings.get("predicted_n")
    if count and response.by_index.keys() == {0}:  # With several choices, it is their sum.
        response.by_index[0][-1].count = count


def _completion_entries(logprobs: dict[str, Any]) -> list[Entry]:
    """Return the entries of the completions API, which has a list for each key."""
    if not (tokens := logprobs.get("tokens")):
        return []
    tops = logprobs.get("top_logprobs") or [None] * len(tokens)
    return [
        _entry(token, logprob) | {"top_logprobs": [_entry(*pair) for pair in (top or {}).items()]}
        for token, logprob, top in zip(tokens, logprobs["token_logprobs"], tops, strict=True)
    ]


def _entry(token: str, logprob: float | None) -> Entry:
    r"""Return an entry for a token, which is spelled `bytes:\xe2\x80` if it is a part of a character."""
    if token.startswith("bytes:") and r"\x" in token:
        data = _ESCAPED_BYTE.sub(lambda found: bytes([int(found[1], 16)]), token[6:].encode())
        return {"bytes": list(data), "logprob": logprob}
    return {"token": token, "logprob": logprob}


def _prompt_entry(by_id: dict[Any, Any] | None, token_id: int | None) -> Entry:
    """Return the entry for one position of vLLM's `prompt_logprobs`, which lists the prompt's token first."""
    if not by_id:
        return {}
    entries = {
        int(key): {"id": int(key), "token": each.get("decoded_token"), "logprob": each["logprob"]}
        for key, each in by_id.items()
    }
    if token_id is None:
        token_id, ranks = next(iter(entries)), [each.get("rank") or 0 for each in by_id.values()]
        if ranks[1:] != sorted(ranks[1:]):
            raise InputError(
                "The keys of prompt_logprobs were reordered, so the prompt's tokens are not known. "
                'Give the response as it came, or ask with "return_token_ids": true.'
            )
    tops = sorted(entries.values(), key=lambda entry: -entry["logprob"])
    return entries[token_id] | {"top_logprobs": tops}


def _read_responses_api(response: Response, chunk: dict[str, Any]) -> None:
    """Read OpenAI's Responses API. A stream's last event holds the whole response again."""
    kind, whole = chunk.get("type"), chunk.get("response") or chunk
    ended = kind in (None, "response.completed", "response.incomplete", "response.failed")
    if not ended and kind != "response.output_text.delta":
        return
    choice = response.choice(0, '"include": ["message.output_text.logprobs"] and "top_logprobs": 5')
    if not ended:
        choice.add_text("content", chunk["delta"])
        choice.add_entries(chunk.get("logprobs"))
        return
    entries: list[Entry] = []
    if whole.get("output"):
        choice.texts.clear()
    for item in whole.get("output") or ():
        if "arguments" in item:
            choice.add_message({"tool_calls": [{"function": item}]})
        for part in item.get("content") or ():
            name = "reasoning" if item.get("type") == "reasoning" else "content"
            choice.add_text(name, part.get("text") or part.get("refusal"))
            entries += part.get("logprobs") or []
    choice.entries = entries or choice.entries  # Those of the deltas have no bytes.
    choice.stop = (whole.get("incomplete_details") or {}).get("reason") or whole.get("status")
    choice.count = (whole.get("usage") or {}).get("output_tokens") or 0
    if whole.get("error"):
        _read_error(response, whole)


def _read_llama_cpp(response: Response, chunk: dict[str, Any]) -> None:
    """Read llama.cpp's own `/completion`. Only where it is not streamed does `tokens` have every id."""
    choice = response.choice(chunk.get("index") or 0, '"n_probs": 5 and "return_tokens": true')
    if chunk.get("stop", True):
        choice.ids, choice.stop = chunk.get("tokens") or [], chunk.get("stop_type")
    choice.add_entries(chunk.get("completion_probabilities"))
    choice.add_text("content", chunk.get("content"))
    choice.count = chunk.get("tokens_predicted") or 0


def _read_ollama(response: Response, chunk: dict[str, Any]) -> None:
    choice = response.choice(0, '"logprobs": true and "top_logprobs": 5')
    choice.add_message(
        chunk.get("message") or {"thinking": chunk.get("thinking"), "content": chunk["response"]}
    )
    choice.add_entries(chunk.get("logprobs"))
    if chunk["done"]:
        choice.stop, choice.count = chunk.get("done_reason") or "done", chunk.get("eval_count") or 0


def _with_logprob(entry: Entry) -> Entry:
    tops = list(map(_with_logprob, entry.get("top_probs") or ()))
    return entry | {"logprob": math.log(entry["prob"]) if entry["prob"] else None, "top_logprobs": tops}
