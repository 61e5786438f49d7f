"""How an explanation reads: the pipeline's stages, then each word with its steps and its reason."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from tokviz.core.pipeline import Merge
from tokviz.features.explain.explain import Explanation
from tokviz.features.explain.steps import Part, Stage, Word
from tokviz.picture.marks import colors_of
from tokviz.picture.visible import quoted, visible
from tokviz.report.blocks import (
    HTML,
    TERMINAL,
    Block,
    Facts,
    Inline,
    Notice,
    Only,
    Paragraph,
    Picture,
    Section,
    Span,
    joined,
)
from tokviz.report.html import tag
from tokviz.runtime.wording import pluralize


class Limits(NamedTuple):
    """How much of an explanation is drawn. None is all."""

    words: int | None = None
    parts: int | None = None  # Of a stage, and of a word's tokens.
    steps: int | None = None  # Of a word.


NOTEBOOK_LIMITS = Limits(words=40, parts=200, steps=40)
_NO_LIMITS = Limits()
_OPEN_WORDS = 3  # With more, each starts folded.


def explanation_report(explanation: Explanation, limits: Limits = _NO_LIMITS) -> Block:
    words, folded = explanation.words, len(explanation.words) > _OPEN_WORDS
    stages = [(stage.name, _stage(stage, limits.parts)) for stage in explanation.stages]
    blocks: list[Block] = [
        Facts(stages, css="tv-stages"),
        [_word(word, limits, folded) for word in words[: limits.words]],
        Paragraph(_rest(len(words), limits.words, "more word")),
        Notice(explanation.note),
    ]
    return Section(Only(HTML, f"{explanation.tokenizer} · {explanation.algorithm}"), blocks)


def _stage(stage: Stage, most_parts: int | None) -> Inline:
    parts: Inline = [_part(part) for part in stage.parts[:most_parts]]
    if stage.name != "normalizer":  # Its parts are runs of one text.
        parts = joined([Span(_part(part), css="tv-item") for part in stage.parts[:most_parts]], " ")
    steps: Inline = [Only(TERMINAL, " ("), stage.steps, Only(TERMINAL, ")")]
    return [
        Span(parts, css="tv-text") if stage.parts else Span("none", "muted"),
        _rest(len(stage.parts), most_parts, "more part"),
        Span([" ", steps], "muted") if stage.steps else None,
    ]


def _part(part: Part) -> Inline:
    """Return a part, marked if the stage changed it. A terminal adds brackets, as it may have no color."""
    if part.was is None:
        return _shown(part.text)
    change = f"{_shown(part.was)}→{_shown(part.text)}" if part.was else f"+{_shown(part.text)}"
    return _marked([Only(TERMINAL, "⟦"), change, Only(TERMINAL, "⟧")])


def _word(word: Word, limits: Limits, folded: bool) -> Block:
    tokens = list(zip(word.piece_texts, word.ids, strict=True))[: limits.parts]
    title: list[Inline] = [
        Span(quoted(word.text), isolate=True),
        " → ",
        Only(TERMINAL, "  ".join(f"{_shown(text)} {token_id}" for text, token_id in tokens)),
        Picture(html=partial(_chips, tokens)),
    ]
    steps = list(_steps(word))
    blocks: list[Block] = [
        Paragraph(Span(joined(steps[: limits.steps], "\n"), verbatim=True), css="tv-mono tv-scroll")
        if steps
        else None,
        Paragraph(_rest(len(steps), limits.steps, "more step")),
        Paragraph([Only(TERMINAL, "  "), word.reason], css="tv-muted") if word.reason else None,
    ]
    more = _rest(len(word.ids), limits.parts, "more token")
    return Section(Span(title, css="tv-text"), blocks, aside=more, card=False, folded=folded, css="tv-word")


def _chips(tokens: list[tuple[str, int]]) -> str:
    colors = colors_of(np.array([token_id for _, token_id in tokens], int))
    return "".join(
        tag("span", tag("bdi", _shown(text)), tag("small", token_id), css=f"tv-chip tv-c{color}")
        for (text, token_id), color in zip(tokens, colors, strict=True)
    )


def _steps(word: Word) -> Iterator[Inline]:
    """Yield a line for each merge, score or match. A merge's line has all the word's pieces after it."""
    if word.merges:
        pieces = dict(enumerate(map(_shown, word.symbol_texts)))  # By the index of their first symbol.
        yield Span(f"  {'rank':>8}  {' '.join(pieces.values())}", "muted")
        for merge in word.merges:
            pieces = {at: text for at, text in pieces.items() if not merge.start < at < merge.end}
            pieces[merge.start] = _shown(merge.text)
            before = "".join(f"{text} " for at, text in pieces.items() if at < merge.start)
            after = "".join(f" {text}" for at, text in pieces.items() if at > merge.start)
            yield [f"  {merge.rank:>8}  {before}", _marked(pieces[merge.start]), after, _rivals(merge)]
    for text, score in zip(word.piece_texts, word.scores, strict=False):
        yield f"  {'' if score is None else f'{score:.3f}':>8}  {_shown(text)}"
    for match in word.matches:
        yield f"  {_shown(match.rest)} → {'no piece' if match.piece is None else _shown(match.piece)}"


def _rivals(merge: Merge) -> Inline:
    """Return what a merge joined, and the merges that it came before."""
    note = f"    {_shown(merge.left)}+{_shown(merge.right)}"
    rivals = " and ".join(f"{_shown(rule.left)}+{_shown(rule.right)} ({rule.rank})" for rule in merge.beat)
    return Span(f"{note} before {rivals}" if rivals else note, "muted")


def _marked(content: Inline) -> Span:
    return Span(content, "warn", mark=True)


def _shown(text: str) -> str:
    return visible(text).replace(" ", "·")


def _rest(count: int, most: int | None, noun: str) -> Inline:
    """Return the words for what lies beyond the first `most` of `count` things, or None."""
    if most is None or count <= most:
        return None
    return Span(f" … and {pluralize(count - most, noun)}", "muted")
