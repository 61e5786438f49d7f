"""Read the files that hold a table of ranks: tiktoken's rank files, and Mistral's `tekken.json`.

Meta's and Alibaba's own packages slice a very long text first. That is not copied, so ids can differ there.
"""

import hashlib
import json
import re
from binascii import a2b_base64
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

import regex
import tiktoken

from tokviz.backends import split_patterns
from tokviz.backends.tiktoken.backend import RankBackend, Rules
from tokviz.runtime.errors import LoadError, library_failure
from tokviz.runtime.wording import option

_LINES = re.compile(rb"(?:\s*+[A-Za-z0-9+/=]++[ \t]++\d{1,9}+[ \t]*+(?:[\r\n]|\Z))*+\s*+")
# Ids index tables, so a file may not scatter a few tokens over millions of them.
_MOST_UNUSED_RANKS = 1_000_000

# Tekken files up to version 7 may leave these out.
_EARLY_TEKKEN_SPECIALS = (
    *("<unk>", "<s>", "</s>", "[INST]", "[/INST]", "[AVAILABLE_TOOLS]", "[/AVAILABLE_TOOLS]"),
    *("[TOOL_RESULTS]", "[/TOOL_RESULTS]", "[TOOL_CALLS]", "[IMG]", "<pad>", "[IMG_BREAK]", "[IMG_END]"),
    *("[PREFIX]", "[MIDDLE]", "[SUFFIX]", "[SYSTEM_PROMPT]", "[/SYSTEM_PROMPT]", "[TOOL_CONTENT]"),
)
_TEKKEN_ROLES = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>", "pad_token": "<pad>"}
_MOST_SPECIALS = 100_000
_END = "<|endoftext|>"
_ENCODINGS = ("r50k_base", "p50k_base", "p50k_edit", "cl100k_base", "o200k_base", "o200k_harmony")
_LLAMA_ROLES = {"bos_token": "<|begin_of_text|>", "eos_token": "<|end_of_text|>"}


def read_rank_file(data: bytes, name: str, pattern: str | None = None) -> RankBackend:
    """Return the backend for a rank file: on each line, a token in base64 and its rank.

    `pattern` is for a file that is not known: a regular expression, or the name of a well-known one.
    """
    fields = data.split()
    tokens, numbers = fields[::2], fields[1::2]
    make_rules = _RULES_BY_HASH.get(hashlib.sha256(data).hexdigest())
    if not make_rules:
        _check_lines(data)
        # A known file may have been saved again, with other line ends.
        lines = b"".join(b"%b %b\n" % line for line in zip(tokens, numbers, strict=True))
        make_rules = _RULES_BY_HASH.get(hashlib.sha256(lines).hexdigest())
    ranks = dict(zip(map(a2b_base64, tokens), map(int, numbers), strict=True))
    if len(ranks) < len(tokens):
        raise ValueError("it lists a token twice")
    if max(ranks.values(), default=0) > len(ranks) + _MOST_UNUSED_RANKS:
        raise ValueError(f"it has {len(ranks):,} tokens but ranks up to {max(ranks.values()):,}")
    rules = make_rules() if make_rules else Rules("Rank file", _checked_pattern(pattern, name))
    return RankBackend(ranks, rules)


def _check_lines(data: bytes) -> None:
    valid = _LINES.match(data)
    if valid and valid.end() < len(data):
        number = data.count(b"\n", 0, valid.end()) + 1
        raise ValueError(f"line {number:,} is not a token in base64 and its rank")


def _checked_pattern(pattern: str | None, name: str) -> str:
    """Return the regular expression that the user gave or named for the file `name`."""
    remedy = (
        f"Give {option('pattern')} the tokenizer's regular expression, "
        f"or one of {', '.join(split_patterns.BY_NAME)}."
    )
    if not pattern:
        raise LoadError(
            f"{name} is a rank file, which does not say how to split a text into words, and it is not one "
            f"that tokviz knows (a cut-off copy of one is not, either). {remedy}"
        )
    if pattern in split_patterns.BY_NAME:
        return split_patterns.BY_NAME[pattern]
    if re.fullmatch(r"[\w-]+", pattern):  # As an expression, a misspelled name would match only itself.
        raise LoadError(f"No split pattern for {name} is called {pattern}. {remedy}")
    with library_failure(LoadError, f"The split pattern for {name} is not valid: {{cause}}. {remedy}"):
        tiktoken.Encoding("", pat_str=pattern, mergeable_ranks={b"a": 0}, special_tokens={})
    with suppress(regex.error):  # tiktoken's dialect is not quite Python's.
        if regex.match(pattern, ""):  # tiktoken would panic on a word of no bytes.
            raise LoadError(f"The split pattern for {name} also matches an empty text. {remedy}")
    return pattern


def read_tekken(data: bytes) -> RankBackend:
    """Return the backend for a `tekken.json`, whose ranks are numbered after its special tokens."""
    content = json.loads(data)
    config = content["config"]
    size, special_count = config["default_vocab_size"], config["default_num_special_tokens"]
    if not isinstance(size, int) or not isinstance(special_count, int):
        raise ValueError("the sizes in its config are not whole numbers")
    rank_count = size - special_count
    if not 0 <= special_count <= _MOST_SPECIALS:
        raise ValueError(f"it claims {special_count:,} special tokens")
    ranks = {a2b_base64(entry["token_bytes"]): entry["rank"] for entry in content["vocab"][:rank_count]}
    if len(ranks) != rank_count or list(ranks.values()) != list(range(rank_count)):
        raise ValueError(f"its vocabulary does not hold {rank_count:,} different tokens in order of rank")

    if (listed := content.get("special_tokens")) is not None:
        names = {entry["rank"]: entry["token_str"] for entry in listed}
    elif int(config["version"].removeprefix("v")) <= 7:
        names = dict(enumerate(_EARLY_TEKKEN_SPECIALS))
    else:
        raise KeyError("special_tokens")  # Reported like any other key that the file lacks.
    specials = {str(names.get(rank, f"<SPECIAL_{rank}>")): rank for rank in range(special_count)}
    if len(specials) < special_count or not names.keys() <= set(specials.values()):
        raise ValueError(f"its special tokens are not {special_count:,} different ones")
    "".join(specials).encode()  # Raises for a lone surrogate, which JSON can spell but no text holds.
    roles = {role: name for role, name in _TEKKEN_ROLES.items() if name in specials}
    rules = Rules(
        "Tekken", config["pattern"], specials, roles, adds_bos="bos_token" in roles, first_id=special_count
    )
    return RankBackend(ranks, rules)


def openai_rules(name: str, pattern: str, specials: Mapping[str, int], model: str | None = None) -> Rules:
    """Return the rules of the tiktoken encoding `name`, which is OpenAI's or one that a user made.

    `model`, such as `gpt-4o`, is the OpenAI model that was asked for. It decides how chats are counted.
    """
    roles = {"eos_token": _END} if _END in specials else {}
    return Rules(name, pattern, specials, roles, openai_name=model or (name if name in _ENCODINGS else None))


def _cl100k() -> Rules:
    specials = _numbered(100257, ["endoftext", "fim_prefix", "fim_middle", "fim_suffix"])
    return openai_rules("cl100k_base", split_patterns.CL100K, specials | {"<|endofprompt|>": 100276})


def _o200k() -> Rules:
    return openai_rules("o200k_base", split_patterns.O200K, {_END: 199999, "<|endofprompt|>": 200018})


def _llama3() -> Rules:
    names = [
        *("begin_of_text", "end_of_text", *_reserved("", 0, 2), "finetune_right_pad_id", "step_id"),
        *("start_header_id", "end_header_id", "eom_id", "eot_id", "python_tag", "image"),
        *_reserved("", 2, 246),
    ]
    roles = _LLAMA_ROLES | {"pad_token": "<|finetune_right_pad_id|>"}
    return Rules("Llama 3", split_patterns.LLAMA3, _numbered(128000, names), roles, adds_bos=True)


def _llama4() -> Rules:
    names = [
        *("begin_of_text", "end_of_text", "fim_prefix", "fim_middle", "fim_suffix"),
        *("header_start", "header_end", "eom", "eot", "step", *_reserved("text_post_train_", 0, 6)),
        *("python_start", "python_end", "finetune_right_pad", *_reserved("text_post_train_", 8, 69)),
        *("image_start", "image_end", *_reserved("vision_", 0, 2), "tile_x_separator", "tile_y_separator"),
        *(*_reserved("vision_", 2, 6), "image", *_reserved("vision_", 6, 7), "patch"),
        *_reserved("vision_", 7, 1048),
        *(*_reserved("reasoning_", 0, 8), "reasoning_thinking_start", "reasoning_thinking_end"),
        *_reserved("", 0, 904),
    ]
    roles = _LLAMA_ROLES | {"pad_token": "<|finetune_right_pad|>"}
    return Rules("Llama 4", split_patterns.O200K, _numbered(200000, names), roles, adds_bos=True)


def _qwen() -> Rules:
    names = ["endoftext", "im_start", "im_end", *(f"extra_{number}" for number in range(205))]
    return Rules("Qwen", split_patterns.QWEN, _numbered(151643, names), {"eos_token": _END}, nfc=True)


def _reserved(group: str, start: int, stop: int) -> list[str]:
    return [f"{group}reserved_special_token_{number}" for number in range(start, stop)]


def _numbered(first_id: int, names: Iterable[str]) -> dict[str, int]:
    return {f"<|{name}|>": token_id for token_id, name in enumerate(names, first_id)}


# The well-known rank files, by SHA-256, with the rules that their makers' packages give them.
_RULES_BY_HASH: dict[str, Callable[[], Rules]] = {
    "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930": lambda: openai_rules(
        "r50k_base", split_patterns.R50K, {_END: 50256}
    ),
    "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069": lambda: openai_rules(
        "p50k_base", split_patterns.R50K, {_END: 50256}
    ),
    "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7": _cl100k,
    "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d": _o200k,
    "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55": _llama3,
    "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed": _llama4,
    "b2b1b8dfb5cc5f024bafc373121c6aba3f66f9a5a0269e243470a1de16a33186": _qwen,
}
