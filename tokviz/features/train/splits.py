"""The split that `pattern` asks for, and how finely a split cuts a text."""

import os
import re
import string
from collections.abc import Iterator
from contextlib import contextmanager

from tokenizers import Regex, pre_tokenizers
from tokenizers import Tokenizer as Engine

from tokviz.backends.split_patterns import BY_NAME
from tokviz.core.probes import PROBES
from tokviz.runtime.errors import InputError, library_failure
from tokviz.runtime.wording import option
from tokviz.runtime.workers import process

WHOLE_WORDS = "o200k_base"  # It keeps vowel signs and other marks in their word.

# One escape, one class, a group's opening, a counted repeat, or else one character.
_REGEX_PART = re.compile(
    r"\\[pPxu]\{[^}]*\}|\\x[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\."
    r"|\[\^?\]?(?:\\.|\[(?:\\.|[^]\\])*+\]|[^]\\])*+\]|\(\?[a-z^-]*|\{\d+(?:,\d*)?\}\+?|.",
    re.DOTALL,
)
# Oniguruma tries nothing on a text that lacks a character which the expression needs.
_LONG_RUNS = f"{'a' * 40} {'1' * 40}{' ' * 40}{string.punctuation}\n{string.ascii_letters}"
_ANCHORS = {"^": r"\A", "$": r"\z"}


def regex_of(pattern: str) -> str:
    """A name or an expression of tiktoken's, as `tokenizers` has to be given it."""
    # As an expression, a misspelled name would match only itself.
    if pattern not in BY_NAME and re.fullmatch(r"[\w./-]{2,}|[\w-]?", pattern):
        raise InputError(f"No split pattern is called {pattern!r}. {_remedy()}")
    return _for_oniguruma(BY_NAME.get(pattern, pattern))


def try_pattern(pattern: str, texts: list[str]) -> None:
    """A worker's job, since an expression may never finish."""
    with library_failure(InputError, f"The split pattern is not valid ({{cause}}). {_remedy()}"):
        split = pre_tokenizers.Split(Regex(regex_of(pattern)), "isolated")
    with runaway_refused():
        for text in [*PROBES.values(), _LONG_RUNS, *texts]:
            split.pre_tokenize_str(text)


@contextmanager
def runaway_refused() -> Iterator[None]:
    """Oniguruma gives up with a panic, whose backtrace a worker keeps off the terminal."""
    errors = os.dup(2)
    try:
        if process.is_worker():
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), 2)
        yield
    except BaseException as failure:
        if "retry-limit" not in str(failure):
            raise
        raise InputError(
            "The split pattern is too much work on some texts. Avoid a repeat inside a repeat."
        ) from None
    finally:
        os.dup2(errors, 2)
        os.close(errors)


def words_of(engine: Engine, text: str) -> list[str]:
    """What the model is given."""
    text = engine.normalizer.normalize_str(text) if engine.normalizer else text
    return (
        [word for word, _ in engine.pre_tokenizer.pre_tokenize_str(text)] if engine.pre_tokenizer else [text]
    )


def fineness(engine: Engine, texts: list[str]) -> float:
    """How many parts the engine's split makes of the texts, for each that `WHOLE_WORDS` makes."""
    whole = pre_tokenizers.Split(Regex(regex_of(WHOLE_WORDS)), "isolated")
    parts = sum(len(words_of(engine, text)) for text in texts)
    return parts / max(sum(len(whole.pre_tokenize_str(text)) for text in texts), 1)


def _for_oniguruma(regex: str) -> str:
    r"""There `^` and `$` match at every line, and `\d{1,3}+` repeats the repeat.

    `\d{1,3}+|\s+$` becomes `(?>\d{1,3})|\s+\z`.
    """
    parts = _REGEX_PART.findall(regex)
    by_line = any(re.match(r"\(\?[a-z]*m", part) for part in parts)
    written: list[str] = []
    open_groups: list[int] = []
    repeated = 0  # Where the item starts that a repeat would apply to.
    for part in parts:
        if part.startswith("{") and part.endswith("}+"):
            written[repeated:] = ["(?>", *written[repeated:], part[:-1], ")"]
            continue
        repeated = open_groups.pop() if part == ")" and open_groups else len(written)
        if part.startswith("("):
            open_groups.append(len(written))
        if part.startswith("(?"):  # Its `m` is what others call `s`.
            part = part.replace("m", "").replace("s", "m")
        written.append(part if by_line else _ANCHORS.get(part, part))
    return "".join(written).replace("(?)", "") if by_line else "".join(written)


def _remedy() -> str:
    return f"Give {option('pattern')} a regular expression, or one of {', '.join(BY_NAME)}."
