"""How an explanation reads: the pipeline's stages, then each word with its steps and its reason."""

from collections.abc import Iterator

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
    Section,
    Span,
    joined,
)
from tokviz.runtime.wording import pluralize

_OPEN_WORDS = 3  # With more, each starts folded.


def explanation_report(explanation: Explanation, most: int | None = None) -> Block:
    """Return the report, with no more than `most` words, parts of a stage and steps of a word."""
    words, folded = explanation.words, len(explanation.words) > _OPEN_WORDS
    stages = [(stage.name, _stage(stage, most)) for stage in explanation.stages]
    if any(word.before or word.after for word in words):
        stages += [("split pattern", Span(visible(each), css="tv-mono")) for each in explanation.patterns]
    blocks: list[Block] = [
        Facts(stages, css="tv-stages"),
        [_word(word, most, folded) for word in words[:most]],
        Paragraph(_rest(len(words), most, "more word")),
        Notice(explanation.note),
    ]
    return Section(Only(HTML, f"{explanation.tokenizer} · {explanation.algorithm}"), blocks)


def _stage(stage: Stage, most_parts: int | None) -> Inline:
    parts: Inline = [_part(part) for part in stage.parts[:most_parts]]
    if stage.name != "normalizer":  # Its parts are runs of one text.
        parts = joined([Span(_part(part), css="tv-item") for part in stage.parts[:most_parts]], " ")
    return [
        Span(parts, css="tv-text") if stage.parts else Span("none", "muted"),
        _rest(len(stage.parts), most_parts, "more part"),
        Span(f"  ({stage.steps})", "muted") if stage.steps else None,
    ]


def _part(part: Part) -> Inline:
    """Return a part, marked if the stage changed it. A terminal adds brackets, as it may have no color."""
    if part.was is None:
        return _shown(part.text)
    change = f"{_shown(part.was)}→{_shown(part.text)}" if part.was else f"+{_shown(part.text)}"
    return _marked([Only(TERMINAL, "⟦"), change, Only(TERMINAL, "⟧")])


def _word(word: Word, most_steps: int | None, folded: bool) -> Block:
    chips = [
        Span(
            [Span(_shown(text), isolate=True), " ", Span(str(token_id), css="tv-id")],
            css=f"tv-chip tv-c{color}",
        )
        for text, token_id, color in zip(
            word.piece_texts, word.ids, colors_of(np.array(word.ids)), strict=True
        )
    ]
    title: Inline = [Span(quoted(word.text), isolate=True), " → ", joined(chips, Only(TERMINAL, "  "))]
    steps = list(_steps(word))
    lines = Span(joined(steps[:most_steps], "\n"), verbatim=True)
    blocks: list[Block] = [
        Paragraph(lines, css="tv-mono tv-scroll") if steps else None,
        Paragraph(_rest(len(steps), most_steps, "more step")),
        Paragraph([Only(TERMINAL, "  "), word.reason], css="tv-muted") if word.reason else None,
    ]
    return Section(Span(title, css="tv-text"), blocks, card=False, folded=folded, css="tv-word")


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
