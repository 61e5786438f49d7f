"""tiktoken's rank files: on each line, a token in base64 and its rank."""

import hashlib
import re
from binascii import a2b_base64
from contextlib import suppress

import regex
import tiktoken

from tokviz.backends import split_patterns
from tokviz.backends.tiktoken.backend import RankBackend, Rules
from tokviz.backends.tiktoken.families import RULES_BY_HASH
from tokviz.runtime.errors import LoadError, library_failure
from tokviz.runtime.wording import option

_LINES = re.compile(rb"(?:\s*+[A-Za-z0-9+/=]++[ \t]++\d{1,9}+[ \t]*+(?:[\r\n]|\Z))*+\s*+")
# Ids index tables, so a file may not scatter a few tokens over millions of them.
_MOST_UNUSED_RANKS = 1_000_000


def read_rank_file(data: bytes, name: str, pattern: str | None = None) -> RankBackend:
    """`pattern` is for a file that is not known: a regular expression, or the name of a well-known one."""
    fields = data.split()
    tokens, numbers = fields[::2], fields[1::2]
    known = RULES_BY_HASH.get(hashlib.sha256(data).hexdigest())
    if not known:
        _check_lines(data)
        # A known file may have been saved again, with other line ends.
        lines = b"".join(b"%b %b\n" % line for line in zip(tokens, numbers, strict=True))
        known = RULES_BY_HASH.get(hashlib.sha256(lines).hexdigest())
    ranks = dict(zip(map(a2b_base64, tokens), map(int, numbers), strict=True))
    if len(ranks) < len(tokens):
        raise ValueError("it lists a token twice")
    if max(ranks.values(), default=0) > len(ranks) + _MOST_UNUSED_RANKS:
        raise ValueError(f"it has {len(ranks):,} tokens but ranks up to {max(ranks.values()):,}")
    return RankBackend(ranks, known() if known else Rules("Rank file", _checked_pattern(pattern, name)))


def _check_lines(data: bytes) -> None:
    sound = _LINES.match(data)
    if sound and sound.end() < len(data):
        number = data.count(b"\n", 0, sound.end()) + 1
        raise ValueError(f"line {number:,} is not a token in base64 and its rank")


def _checked_pattern(pattern: str | None, name: str) -> str:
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
