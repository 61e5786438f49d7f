"""A training's options, and the plan made of them: checked as far as can be without the corpus."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

from tokviz.backends import byte_level
from tokviz.backends.split_patterns import BY_NAME
from tokviz.features.train.recipes import (
    DEFAULT_HOLDOUT,
    DEFAULT_RECIPE,
    DEFAULT_SIZE,
    GPT2_SPLIT,
    RECIPES,
    Recipe,
    byte_level_split,
)
from tokviz.runtime.errors import InputError
from tokviz.runtime.numbers import without_thousands
from tokviz.runtime.text_files import DEFAULT_ENCODING
from tokviz.runtime.wording import option

if TYPE_CHECKING:
    from tokviz.features.compare.each_tokenizer import Sources
    from tokviz.features.train.base import Base
    from tokviz.loading.load import Source

# The trainers reserve memory for the size asked for, before they read anything.
MOST_TOKENS = 10_000_000
MOST_SWEEP_SIZES = 32
_LIKELY_SIZES = 100_000  # So `300,400` is two sizes, and `50,100` is asked about.

# In quotes, or else up to a space, comma or semicolon that is outside brackets.
_TYPED_TOKEN = re.compile(r"""["“]([^"“”]+)["”]|['‘]([^'‘’]+)['’]|((?:<[^<>]*>|\[[^][]*\]|[^\s,;])+)""")
_QUOTED_LIST = re.compile(r"""\s*\[\s*(["'].*)\]\s*""", re.DOTALL)
# One escape, one class, a group's opening, a counted repeat, or else one character.
_REGEX_PART = re.compile(
    r"\\[pPxu]\{[^}]*\}|\\x[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4}|\\."
    r"|\[\^?\]?(?:\\.|\[(?:\\.|[^]\\])*+\]|[^]\\])*+\]|\(\?[a-z^-]*|\{\d+(?:,\d*)?\}\+?|.",
    re.DOTALL,
)
_ANCHORS = {"^": r"\A", "$": r"\z"}


@dataclass(frozen=True)
class TrainOptions:
    """What a caller asks for, unchecked: the keywords of `tokviz.train`."""

    recipe: str | None = None
    pattern: str | None = None
    like: "Source | None" = None
    extend: "Source | None" = None
    add: int | None = None
    vocab_size: int | None = None
    min_frequency: int | None = None
    special_tokens: Sequence[str] = ()
    bos: bool = False
    eos: bool = False
    segment: str | None = None
    holdout: float = DEFAULT_HOLDOUT
    sweep: Sequence[int] = ()
    field: str | None = None
    encoding: str = DEFAULT_ENCODING
    plain: bool = False
    out: str | Path | None = None
    name: str | None = None
    force: bool = False
    tokenizers: "Sources" = ()
    # The page's alone. If the default name is taken, or `name` is by the time of saving, take NAME-2.
    rename_if_taken: bool = False


@dataclass(frozen=True)
class Plan:
    """A recipe with the checked options, and their defaults filled in. It is a result's `options`."""

    recipe: str  # Or else `like` or `extend`.
    vocab_size: int | None  # None for as many as the alphabet takes, and for an extension.
    min_frequency: int | None
    special_tokens: tuple[str, ...]  # Besides the recipe's own.
    bos: bool
    eos: bool
    segment: str | None
    holdout: float
    sweep: tuple[int, ...]  # For an extension, numbers of new tokens.
    pattern: str | None = None
    like: str | None = None
    extend: str | None = None
    add: int | None = None
    base_recipe: Recipe | None = field(default=None, repr=False, metadata={"json": False})

    @property
    def steps(self) -> Recipe:
        """The recipe, with the chosen split pattern in it."""
        steps = self.base_recipe or RECIPES[self.recipe]
        if self.pattern is None:
            return steps
        about = "Byte-level BPE with a chosen split. Every text comes back exactly."
        split = GPT2_SPLIT if self.pattern == "gpt2" else byte_level_split(regex_of(self.pattern))
        return replace(steps, about=about, pre_tokenizer=split)

    @property
    def specials(self) -> list[str]:
        """All the special tokens: the recipe's own, then the user's."""
        # Not through `steps`: a server asks for these, and only a worker may read a visitor's pattern.
        return [*_own_specials(self.base_recipe or RECIPES[self.recipe]), *self.special_tokens]

    @property
    def sizes(self) -> list[int]:
        """Every size to train for, ascending."""
        return sorted({*self.sweep, *filter(None, [self.vocab_size, self.add])})

    def sizes_with_room(self, alphabet: int, of: str) -> list[int]:
        """Return `sizes`, each raised to hold the alphabet. A `vocab_size` that is too small is refused."""
        least = alphabet + len(self.specials)
        if self.vocab_size and self.vocab_size < least:
            raise InputError(
                f"A vocabulary of {self.vocab_size:,} is too small: the alphabet ({alphabet:,} {of}) and the "
                f"special tokens ({len(self.specials):,}) alone take {least:,}. Ask for at least {least}."
            )
        return sorted({max(size, least) for size in self.sizes})


def plan_of(options: TrainOptions, base: "Base | None" = None) -> Plan:
    """Return the plan for the options, and refuse those that are out of range or would have no effect."""
    recipe = DEFAULT_RECIPE if options.recipe is None else options.recipe
    if recipe not in RECIPES:
        raise InputError(f"There is no recipe {recipe!r}. Choose one of: {', '.join(RECIPES)}.")
    steps = base.recipe if base else RECIPES[recipe]
    if options.segment not in (None, "zh"):
        raise InputError(
            f"There is no word segmenter for {options.segment!r}. The only one is zh, for Chinese."
        )
    if not 0 <= options.holdout <= 0.5:
        raise InputError(
            f"The holdout is {options.holdout:g}. Give a share from 0 to 0.5, such as 0.01 for 1%."
        )
    sizes = tuple(sorted({_count(size, "A sweep's size") for size in options.sweep}))
    if len(sizes) > MOST_SWEEP_SIZES:
        raise InputError(f"The sweep has {len(sizes):,} sizes. Give at most {MOST_SWEEP_SIZES}.")
    vocab_size, add, min_frequency = options.vocab_size, options.add, steps.min_frequency
    if steps.takes("add"):
        if add is None and not sizes:
            raise InputError(f"Say how many tokens to add, as in {option('add', '2000')}.")
        add = sizes[-1] if add is None else add
    elif vocab_size is None and steps.learns_pieces:
        vocab_size = max(sizes, default=DEFAULT_SIZE)
    if options.min_frequency is not None:
        min_frequency = _count(options.min_frequency, "The minimum frequency", least=0)
    extras = [options.special_tokens] if isinstance(options.special_tokens, str) else options.special_tokens

    plan = Plan(
        recipe=base.way if base else recipe,
        vocab_size=None if vocab_size is None else _count(vocab_size, "The vocabulary size"),
        min_frequency=min_frequency,
        special_tokens=tuple(token for token in dict.fromkeys(extras) if token not in _own_specials(steps)),
        bos=options.bos or steps.templates is not None,
        eos=options.eos or steps.templates is not None,
        segment=options.segment,
        holdout=options.holdout if steps.takes("holdout") else 0,
        sweep=sizes,
        pattern=options.pattern,
        like=base.name if base and base.way == "like" else None,
        extend=base.name if base and base.way == "extend" else None,
        add=None if add is None else _count(add, "The number of tokens to add"),
        base_recipe=steps if base else None,
    )
    _check_options_apply(plan, steps)
    for token in plan.special_tokens:
        _check_special(token, steps)
    if steps.model in ("bpe", "bytes") or steps.byte_fallback:
        plan.sizes_with_room(256, "bytes")
    return replace(plan, segment=base.segment) if base and base.segment else plan


def sizes_in(written: str) -> list[int]:
    """Return the sizes of a sweep that was typed as in `1000,2000, 4000`."""
    parts = without_thousands(written, _LIKELY_SIZES).replace(",", " ").split()
    if not all(part.isdecimal() and len(part) < 20 and not part.startswith("0") for part in parts):
        raise InputError(f"The sweep {written!r} is not a list of sizes. Write it like 1000,2000,4000.")
    return list(map(int, parts))


def tokens_in(written: str) -> list[str]:
    """Return the special tokens that were typed as in `<a> <b>`, `<a>, <b>` or `["<a>", "<b>"]`."""
    listed = _QUOTED_LIST.fullmatch(written)
    return ["".join(forms) for forms in _TYPED_TOKEN.findall(listed[1] if listed else written)]


def _count(value: int, what: str, least: int = 1) -> int:
    if not isinstance(value, Integral) or not least <= value <= MOST_TOKENS:
        raise InputError(f"{what} is {value!r}. Give a whole number from {least} to {MOST_TOKENS:,}.")
    return int(value)


def _own_specials(steps: Recipe) -> list[str]:
    if steps.inherited:
        return [token["content"] for token in steps.inherited.added_tokens]
    return list(steps.specials.values())


def _check_options_apply(plan: Plan, steps: Recipe) -> None:
    """Refuse an option that this recipe has no use for."""
    if plan.add and not plan.extend:
        raise InputError(f"{option('add')} is for an extension. Name its tokenizer with {option('extend')}.")
    if plan.extend and plan.vocab_size:
        raise InputError(
            f"An extension has no use for a vocabulary size. Say how many to add, with {option('add')}."
        )
    asked = {
        "pattern": plan.pattern is not None and "a split pattern",
        "sweep": plan.sweep and "a sweep",
        "segment": plan.segment and "word segmentation",
        "min_frequency": plan.min_frequency is not None and "a minimum frequency",
        "special_tokens": plan.special_tokens and "more special tokens",
        "bos": plan.bos and not steps.templates and "BOS",
        "eos": plan.eos and not steps.templates and "EOS",
    }
    for name, what in asked.items():
        if not what or steps.takes(name):
            continue
        if steps.inherited:
            training = f"An extension of {plan.extend}" if plan.extend else f"A training like {plan.like}"
            raise InputError(f"{training} keeps its pipeline, and has no use for {what}. Leave that out.")
        raise InputError(
            f"The recipe {plan.recipe} has no use for {what}. Leave that out, or choose another recipe."
        )


def _check_special(token: str, steps: Recipe) -> None:
    if len(token.strip()) < 2 or not token.isprintable():
        raise InputError(
            f"{token!r} cannot be a special token. Give two or more visible characters, such as <sep>."
        )
    if steps.model == "bpe" and not steps.byte_fallback and byte_level.bytes_of(token) != token.encode():
        raise InputError(
            f"{token!r} cannot be a special token here: a byte-level decoder reads its accented letters as "
            "raw bytes, so it would not come back. Spell it in ASCII."
        )


def regex_of(pattern: str) -> str:
    """Return the regex for `tokenizers` that splits as a name or an expression of tiktoken's does."""
    # As an expression, a misspelled name would match only itself.
    if pattern not in BY_NAME and re.fullmatch(r"[\w./-]{2,}|[\w-]?", pattern):
        raise InputError(f"No split pattern is called {pattern!r}. {pattern_remedy()}")
    return _for_oniguruma(BY_NAME.get(pattern, pattern))


def _for_oniguruma(regex: str) -> str:
    r"""Translate a regex for Oniguruma, where `^` and `$` match at every line and `{1,3}+` repeats.

    >>> print(_for_oniguruma(r"\d{1,3}+|\s+$"))
    (?>\d{1,3})|\s+\z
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


def pattern_remedy() -> str:
    return f"Give {option('pattern')} a regular expression, or one of {', '.join(BY_NAME)}."
