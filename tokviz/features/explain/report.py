"""An explanation as terminal text."""

from collections.abc import Iterator
from html import escape

import numpy as np
from rich.text import Text

from tokviz.core.pipeline import Merge
from tokviz.features.compare import html_parts
from tokviz.features.dataset.html import text_html
from tokviz.features.explain.explain import Explanation
from tokviz.features.explain.steps import Part, Stage, Word
from tokviz.picture.marks import colors_of
from tokviz.picture.visible import quoted, visible
from tokviz.runtime.wording import pluralize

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


_MOST_WORDS = 40
_MOST_PARTS = 200  # Of a stage, and of a word's tokens.
_MOST_STEPS = 40
_OPEN_WORDS = 3


def explanation_view(explanation: Explanation) -> str:
    words = explanation.words[:_MOST_WORDS]
    drawn = "".join(_word(word, len(words) <= _OPEN_WORDS) for word in words)
    note = f'<p class="tv-notice">{text_html(explanation.note)}</p>' if explanation.note else ""
    return (
        f'<div class="tv-card tv-stack"><h3>{text_html(explanation.tokenizer)} · {explanation.algorithm}</h3>'
        f'<dl class="tv-facts tv-stages">{"".join(map(_stage, explanation.stages))}</dl>'
        f"<div>{drawn}{_rest(len(explanation.words) - len(words), 'more word')}</div>{note}</div>"
    )


def _stage(stage: Stage) -> str:
    parts = list(map(_part_html, stage.parts[:_MOST_PARTS]))
    if stage.name != "normalizer":  # Its parts are runs of one text.
        parts = [f'<span class="tv-item">{part}</span> ' for part in parts]
    return (
        f'<dt>{stage.name}</dt><dd><span class="tv-text">{"".join(parts)}</span>'
        f"{_rest(len(stage.parts) - len(parts), 'more part')} "
        f'<span class="tv-muted">{text_html(stage.steps) or "none" * (not parts)}</span></dd>'
    )


def _part_html(part: Part) -> str:
    text = escape(shown(part.text))
    if part.was is None:
        return text
    return f"<mark>{escape(shown(part.was))}→{text}</mark>" if part.was else f"<mark>+{text}</mark>"


def _word(word: Word, opened: bool) -> str:
    ids = word.ids[:_MOST_PARTS]
    chips = "".join(
        f'<span class="tv-chip tv-c{color}"><bdi>{escape(shown(text))}</bdi><small>{token_id}</small></span>'
        for text, token_id, color in zip(word.piece_texts, ids, colors_of(np.array(ids, int)), strict=False)
    )
    lines = list(word_lines(word))
    steps = "\n".join(map(_line, lines[:_MOST_STEPS]))
    return (
        f'<details class="tv-word"{" open" * opened}><summary><span class="tv-text">'
        f"<bdi>{escape(quoted(word.text))}</bdi> → {chips}</span>"
        f"{_rest(len(word.ids) - len(ids), 'more token')}</summary>"
        + f'<pre class="tv-mono tv-scroll">{steps}</pre>'
        * bool(lines)
        + f'{_rest(len(lines) - _MOST_STEPS, "more step")}<p class="tv-muted">{text_html(word.reason)}</p>'
        "</details>"
    )


def _line(line: Text) -> str:
    """A line of the terminal's, with the piece that was just made marked."""
    made = next((span for span in line.spans if span.style == CHANGED), None)
    if not made:
        return html_parts.in_order(line.plain)
    parts = line.plain[: made.start], line.plain[made.start : made.end], line.plain[made.end :]
    return "{}<mark>{}</mark>{}".format(*map(html_parts.in_order, parts))


def _rest(count: int, noun: str) -> str:
    return f'<span class="tv-muted"> … and {pluralize(count, noun)}</span>' if count > 0 else ""
