"""What the same text costs in each language."""

from dataclasses import dataclass, field, replace

import regex

from tokviz.core.arrays import code_points, text_of
from tokviz.core.notebook import Drawable
from tokviz.core.tokenizer import Tokenizer
from tokviz.core.tokens import Tokens
from tokviz.features.compare.each_tokenizer import Failed, Sources, Step, for_each_tokenizer
from tokviz.features.languages.parallel_text import NAMES, Corpus, corpus_texts, reference_among, sample_texts
from tokviz.loading.access import Access
from tokviz.runtime.progress import Report, silent
from tokviz.runtime.text_files import DEFAULT_ENCODING

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")


@dataclass(frozen=True)
class Cost:
    """One tokenizer on one language."""

    tokenizer: str
    language: str
    name: str  # The language's name, or else its code.
    tokens: int
    premium: float | None  # Tokens over those of the reference; None if that has no token.
    bytes_per_token: float | None
    unknown_ratio: float
    lost_ratio: float  # The share of the characters that became unknown or were dropped.
    lost_bytes: int  # Their size as UTF-8.
    flagged: bool  # There are some, so the count is not that of the whole text.
    cheapest: bool = False  # Not flagged, and no tokenizer is known to need fewer tokens.


@dataclass(frozen=True)
class Costs(Drawable):
    reference: str
    model_translated: bool  # True for the built-in sample.
    texts: dict[str, str] = field(repr=False)  # By language, the reference first.
    by_tokenizer: list[list[Cost]]  # Each in the order of `texts`.
    failed: list[Failed]

    @property
    def rows(self) -> list[Cost | Failed]:
        return [*(cost for costs in self.by_tokenizer for cost in costs), *self.failed]

    @property
    def by_language(self) -> list[tuple[Cost, ...]]:
        return list(zip(*self.by_tokenizer, strict=True))


def languages(
    sources: Sources,
    corpus: Corpus | None = None,
    *,
    reference: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    access: Access | None = None,
    report: Report = silent,
) -> Costs:
    """Tokens for each file of a parallel corpus, or else for the model-translated built-in sample."""
    found = sample_texts() if corpus is None else corpus_texts(corpus, encoding)
    base = reference_among(list(found), reference)
    texts = {base: found[base]} | dict(sorted(found.items(), key=lambda item: NAMES.get(item[0], item[0])))

    def costs(tokenizer: Tokenizer, step: Step) -> list[Cost]:
        made: list[Cost] = []
        for code, text in texts.items():
            tokens = tokenizer.encode(text, add_special=False)
            made.append(_cost(code, tokens, made[0].tokens if made else len(tokens)))
            step(len(made) / len(texts))
        return made

    rows = for_each_tokenizer(sources, access, costs, report)
    failed = [row for row in rows if isinstance(row, Failed)]
    return Costs(base, corpus is None, texts, _ranked([row for row in rows if isinstance(row, list)]), failed)


def _cost(code: str, tokens: Tokens, reference_count: int) -> Cost:
    lost = _lost_text(tokens)
    return Cost(
        tokenizer=tokens.tokenizer.source,
        language=code,
        name=NAMES.get(code, code),
        tokens=len(tokens),
        premium=len(tokens) / reference_count if reference_count else None,
        bytes_per_token=len(tokens.text.encode()) / len(tokens) if len(tokens) else None,
        unknown_ratio=tokens.unknown_ratio,
        lost_ratio=len(lost) / len(tokens.text),
        lost_bytes=len(lost.encode()),
        flagged=bool(lost),
    )


def _lost_text(tokens: Tokens) -> str:
    """What a reader would miss. Text in another case or form is still paid for, and is not lost."""
    if tokens.exact:
        return ""
    lost = text_of(code_points(tokens.text)[tokens.losses.loudly_lost(len(tokens.text))])
    return _INVISIBLE.sub("", lost)


def _ranked(by_tokenizer: list[list[Cost]]) -> list[list[Cost]]:
    # One that loses a rare character cannot be cheapest, but it keeps a far dearer one from being called so:
    # it competes with a token for each byte that it lost, which is what byte fallback would take.
    fewest = [
        min(cost.tokens + cost.lost_bytes for cost in costs) for costs in zip(*by_tokenizer, strict=True)
    ]
    return [
        [
            replace(cost, cheapest=not cost.flagged and cost.tokens == least)
            for cost, least in zip(costs, fewest, strict=True)
        ]
        for costs in by_tokenizer
    ]
