"""A recipe with the user's options, checked as far as that can be done without the corpus."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import TYPE_CHECKING

from tokviz.backends import byte_level
from tokviz.features.train.recipes import DEFAULT_SIZE, GPT2_SPLIT, RECIPES, Recipe, byte_level_split
from tokviz.features.train.splits import regex_of
from tokviz.runtime.errors import InputError
from tokviz.runtime.wording import option

if TYPE_CHECKING:
    from tokviz.features.train.base import Base

# The trainers reserve memory for the size asked for, before they read anything.
MOST_TOKENS = 10_000_000
MOST_SWEEP_SIZES = 32

# In quotes, or else up to a space, comma or semicolon that is outside brackets.
_TYPED_TOKEN = re.compile(r"""["“]([^"“”]+)["”]|['‘]([^'‘’]+)['’]|((?:<[^<>]*>|\[[^][]*\]|[^\s,;])+)""")
_QUOTED_LIST = re.compile(r"""\s*\[\s*(["'].*)\]\s*""", re.DOTALL)


@dataclass(frozen=True)
class Plan:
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
    borrowed: Recipe | None = field(default=None, repr=False, metadata={"json": False})

    @property
    def steps(self) -> Recipe:
        steps = self.borrowed or RECIPES[self.recipe]
        if self.pattern is None:
            return steps
        about = "Byte-level BPE with a chosen split. Every text comes back exactly."
        split = GPT2_SPLIT if self.pattern == "gpt2" else byte_level_split(regex_of(self.pattern))
        return replace(steps, about=about, pre_tokenizer=split)

    @property
    def specials(self) -> list[str]:
        # Not through `steps`: a server asks for these, and only a worker may read a visitor's pattern.
        return [*_own_specials(self.borrowed or RECIPES[self.recipe]), *self.special_tokens]

    @property
    def sizes(self) -> list[int]:
        return sorted({*self.sweep, *filter(None, [self.vocab_size, self.add])})

    def sizes_with_room(self, alphabet: int, of: str) -> list[int]:
        """The curve starts where the alphabet allows. The size to be saved is never changed."""
        least = alphabet + len(self.specials)
        if self.vocab_size and self.vocab_size < least:
            raise InputError(
                f"A vocabulary of {self.vocab_size:,} is too small: the alphabet ({alphabet:,} {of}) and the "
                f"special tokens ({len(self.specials):,}) alone take {least:,}. Ask for at least {least}."
            )
        return sorted({max(size, least) for size in self.sizes})


def plan_of(
    recipe: str,
    vocab_size: int | None,
    min_frequency: int | None,
    special_tokens: Sequence[str],
    bos: bool,
    eos: bool,
    segment: str | None,
    holdout: float,
    sweep: Sequence[int],
    pattern: str | None = None,
    base: "Base | None" = None,
    add: int | None = None,
) -> Plan:
    if recipe not in RECIPES:
        raise InputError(f"There is no recipe {recipe!r}. Choose one of: {', '.join(RECIPES)}.")
    steps = base.recipe if base else RECIPES[recipe]
    if segment not in (None, "zh"):
        raise InputError(f"There is no word segmenter for {segment!r}. The only one is zh, for Chinese.")
    if not 0 <= holdout <= 0.5:
        raise InputError(f"The holdout is {holdout:g}. Give a share from 0 to 0.5, such as 0.01 for 1%.")
    sizes = tuple(sorted({_count(size, "A sweep's size") for size in sweep}))
    if len(sizes) > MOST_SWEEP_SIZES:
        raise InputError(f"The sweep has {len(sizes):,} sizes. Give at most {MOST_SWEEP_SIZES}.")
    if steps.takes("add"):
        if add is None and not sizes:
            raise InputError(f"Say how many tokens to add, as in {option('add', '2000')}.")
        add = sizes[-1] if add is None else add
    elif vocab_size is None and steps.learns_pieces:
        vocab_size = max(sizes, default=DEFAULT_SIZE)
    extras = [special_tokens] if isinstance(special_tokens, str) else special_tokens

    plan = Plan(
        recipe=base.way if base else recipe,
        vocab_size=None if vocab_size is None else _count(vocab_size, "The vocabulary size"),
        min_frequency=(
            steps.min_frequency
            if min_frequency is None
            else _count(min_frequency, "The minimum frequency", 0)
        ),
        special_tokens=tuple(token for token in dict.fromkeys(extras) if token not in _own_specials(steps)),
        bos=bos or steps.templates is not None,
        eos=eos or steps.templates is not None,
        segment=segment,
        holdout=holdout if steps.takes("holdout") else 0,
        sweep=sizes,
        pattern=pattern,
        like=base.name if base and base.way == "like" else None,
        extend=base.name if base and base.way == "extend" else None,
        add=None if add is None else _count(add, "The number of tokens to add"),
        borrowed=steps if base else None,
    )
    _check_options_apply(plan, steps)
    for token in plan.special_tokens:
        _check_special(token, steps)
    if steps.model in ("bpe", "bytes") or steps.byte_fallback:
        plan.sizes_with_room(256, "bytes")
    return replace(plan, segment=base.segment) if base and base.segment else plan


def sizes_in(written: str) -> list[int]:
    """The sizes of a sweep, as typed: `1000,2000, 4000`."""
    parts = written.replace(",", " ").split()
    if not all(part.isdecimal() and len(part) < 20 and not part.startswith("0") for part in parts):
        raise InputError(f"The sweep {written!r} is not a list of sizes. Write it like 1000,2000,4000.")
    return list(map(int, parts))


def tokens_in(written: str) -> list[str]:
    """Special tokens, as typed: `<a> <b>`, `<a>, <b>` or `["<a>", "<b>"]`."""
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
    if plan.add and not plan.extend:
        raise InputError(f"{option('add')} is for an extension. Name its tokenizer with {option('extend')}.")
    if plan.extend and plan.vocab_size:
        raise InputError(
            f"An extension has no use for a vocabulary size. Say how many to add, with {option('add')}."
        )
    given = {
        "pattern": plan.pattern is not None and "a split pattern",
        "sweep": plan.sweep and "a sweep",
        "segment": plan.segment and "word segmentation",
        "min_frequency": plan.min_frequency is not None and "a minimum frequency",
        "special_tokens": plan.special_tokens and "more special tokens",
        "bos": plan.bos and not steps.templates and "BOS",
        "eos": plan.eos and not steps.templates and "EOS",
    }
    for name, what in given.items():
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
