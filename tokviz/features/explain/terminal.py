"""An explanation as terminal text."""

from collections.abc import Iterator

from rich.text import Text

from tokviz.core.pipeline import Merge
from tokviz.features.explain.result import Explanation, Part, Stage, Word
from tokviz.picture.terminal import quoted
from tokviz.picture.visible import visible

CHANGED = "#111827 on #ffe0b3"
_NAME_WIDTH = len("post-processor") + 2


def explanation_text(explanation: Explanation) -> Text:
    lines = list(map(_stage_line, explanation.stages))
    for word in explanation.words:
        tokens = zip(word.piece_texts, word.ids, strict=True)
        heading = f"{quoted(word.text)} → " + "  ".join(f"{shown(text)} {each}" for text, each in tokens)
        lines += [Text(), Text(heading, "bold"), *word_lines(word)]
        if word.reason:
            lines.append(Text(f"  {visible(word.reason)}"))
    if explanation.note:
        lines += [Text(), Text(visible(explanation.note))]
    return Text("\n").join(lines)


def _stage_line(stage: Stage) -> Text:
    joint = Text("" if stage.name == "normalizer" else " ")
    parts = joint.join(map(_part, stage.parts)) or Text("none", "dim")
    steps = Text(f"  ({visible(stage.steps)})" if stage.steps else "", "dim")
    return Text.assemble((stage.name.ljust(_NAME_WIDTH), "bold"), parts, steps)


def _part(part: Part) -> Text:
    """Brackets mark a change even where there is no color."""
    if part.was is None:
        return Text(shown(part.text))
    return Text(f"⟦{shown(part.was)}→{shown(part.text)}⟧" if part.was else f"⟦+{shown(part.text)}⟧", CHANGED)


def word_lines(word: Word) -> Iterator[Text]:
    if word.merges:
        row = dict(enumerate(word.symbol_texts))
        yield Text(f"  {'rank':>8}  {' '.join(map(shown, row.values()))}", "dim")
        for merge in word.merges:
            row = {at: text for at, text in row.items() if not merge.start < at < merge.end}
            row[merge.start] = merge.text
            cells = (Text(shown(text), CHANGED if at == merge.start else "") for at, text in row.items())
            yield Text.assemble(f"  {merge.rank:>8}  ", Text(" ").join(cells), (_merge_note(merge), "dim"))
    for text, score in zip(word.piece_texts, word.scores, strict=False):
        yield Text(f"  {'' if score is None else f'{score:.3f}':>8}  {shown(text)}")
    for match in word.matches:
        yield Text(f"  {shown(match.rest)} → {'no piece' if match.piece is None else shown(match.piece)}")


def _merge_note(merge: Merge) -> str:
    rivals = " and ".join(f"{shown(pair.left)}+{shown(pair.right)} ({pair.rank})" for pair in merge.beat)
    return f"    {shown(merge.left)}+{shown(merge.right)}" + (f" before {rivals}" if rivals else "")


def shown(text: str) -> str:
    return visible(text).replace(" ", "·")
